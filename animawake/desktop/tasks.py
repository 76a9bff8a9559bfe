"""Runs every workspace call on a worker thread, and delivers its result on the GUI thread."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import override

from PySide6.QtCore import QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QWidget
from shiboken6 import isValid

from animawake import log
from animawake.api.viewmodels.overview import get_change_token
from animawake.api.workspace import Animawake
from animawake.errors import AnimawakeError, Problem, format_os_error

WORKER_THREAD_COUNT = 8
# A view waits this multiple of its last load's duration before it reloads, so that a slow load can't occupy a core.
COOLDOWN_FACTOR = 5
MAX_COOLDOWN_SECONDS = 3
# Before a queued reload, so that the previous result is painted without contention for the GIL.
REPAINT_DELAY_MS = 40


class AppSignals(QObject):
    """The application-wide events that any widget may emit or handle."""

    data_changed = Signal()  # by this process or any other
    message_posted = Signal(str)
    warning_posted = Signal(str)
    undoable_message_posted = Signal(str, object)  # the message, and the task that undoes the action
    problem_reported = Signal(object)  # a `Problem`
    memory_requested = Signal(str)  # a memory id
    route_requested = Signal(object)  # a `Route`


class TaskRunner(QObject):
    """Runs tasks on a thread pool, and polls `workspace` for changes."""

    _task_finished = Signal(object)  # the callback to run on the GUI thread

    def __init__(self, workspace: Animawake, poll_interval_seconds: float = 0.5, *, is_demo: bool = False) -> None:
        super().__init__()
        self.workspace = workspace
        self.is_demo = is_demo
        self.signals = AppSignals(self)
        self.pending_task_count = 0
        self._executor = ThreadPoolExecutor(WORKER_THREAD_COUNT)
        self._task_finished.connect(self._run_callback, Qt.ConnectionType.QueuedConnection)

        poller = ViewLoader(
            self, self, partial(get_change_token, workspace), lambda _: self.signals.data_changed.emit()
        )
        self._poll_timer = QTimer(self)
        self._poll_timer.timeout.connect(poller.reload_view)
        self._poll_timer.start(int(poll_interval_seconds * 1000))

    def run_action[T](
        self,
        task: Callable[[], T],
        on_success: Callable[[T], object] = lambda _: None,
        on_failure: Callable[[Problem], object] | None = None,
    ) -> None:
        """Run a `task` that may write, then reload every visible view. By default a failure is shown in a toast."""
        on_failure = on_failure or self.signals.problem_reported.emit
        self.run_query(task, on_success, on_failure, self.signals.data_changed.emit)

    def run_action_with_message(self, task: Callable[[], str | None]) -> None:
        """Run `task` as an action, and show the message that it returns, if any."""
        self.run_action(task, lambda message: self.signals.message_posted.emit(message) if message else None)

    def run_query[T](
        self,
        task: Callable[[], T],
        on_success: Callable[[T], object],
        on_failure: Callable[[Problem], object],
        on_finish: Callable[[], object],
    ) -> None:
        def deliver_result(future: Future[T]) -> None:
            try:
                if task_error := future.exception():
                    on_failure(convert_to_problem(task_error))
                else:
                    on_success(future.result())
            except RuntimeError as error:
                # PySide has no exception type for a deleted widget, which means that the user left the page.
                if "already deleted" not in str(error):
                    raise
            finally:
                on_finish()

        if self._is_closed:
            return  # a timer can still fire after `close`
        self.pending_task_count += 1
        future = self._executor.submit(task)
        future.add_done_callback(lambda completed: self._task_finished.emit(partial(deliver_result, completed)))

    def close(self) -> None:
        """Wait for the running tasks, such as an import, and discard their results."""
        self._poll_timer.stop()
        self._task_finished.disconnect()
        self._executor.shutdown()

    @property
    def _is_closed(self) -> bool:
        return not self._poll_timer.isActive()

    def _run_callback(self, callback: Callable[[], None]) -> None:
        self.pending_task_count -= 1
        if not self._is_closed:
            callback()


class ViewLoader[T](QObject):
    """Reloads a view while `owner` is visible. `load` runs on a worker thread; `render` gets only changed values."""

    def __init__(self, tasks: TaskRunner, owner: QObject, load: Callable[[], T], render: Callable[[T], object]) -> None:
        super().__init__(owner)
        self.is_loading = False
        self._tasks = tasks
        self._owner = owner
        self._load = load
        self._render = render
        self._rendered: tuple[T] | None = None  # wrapped, because None is a valid value
        self._last_problem: Problem | None = None
        self._is_reload_queued = False
        self._cooldown_end = 0.0
        self._reload_timer = QTimer(self, singleShot=True)
        self._reload_timer.timeout.connect(self.reload_view)
        if owner is not tasks:  # the runner's own poller is the source of this signal
            tasks.signals.data_changed.connect(self._schedule_reload)
        if isinstance(owner, QWidget):
            owner.installEventFilter(self)

    def reload_view(self) -> None:
        self._is_reload_queued = self.is_loading
        is_hidden = isinstance(self._owner, QWidget) and not self._owner.isVisible()
        if self.is_loading or is_hidden:
            return
        self.is_loading = True
        on_finish = partial(self._finish_load, time.monotonic())
        self._tasks.run_query(self._load, self._render_if_changed, self._report_problem, on_finish)

    def invalidate_view(self) -> None:
        """Reload, and render even an unchanged value. Call it after modifying the view directly."""
        self._rendered = None
        self.reload_view()

    @override
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Show:
            self._reload_timer.start(0)
        return False

    def _schedule_reload(self) -> None:
        if not self._reload_timer.isActive():
            delay_seconds = min(max(0, self._cooldown_end - time.monotonic()), MAX_COOLDOWN_SECONDS)
            self._reload_timer.start(int(1000 * delay_seconds))

    def _render_if_changed(self, value: T) -> None:
        self._last_problem = None
        if isValid(self) and self._rendered != (value,):
            self._rendered = (value,)
            self._render(value)

    def _report_problem(self, problem: Problem) -> None:
        if isValid(self) and problem != self._last_problem:
            self._last_problem = problem
            self._rendered = None
            self._tasks.signals.problem_reported.emit(problem)

    def _finish_load(self, start_time: float) -> None:
        now = time.monotonic()
        self.is_loading = False
        self._cooldown_end = now + COOLDOWN_FACTOR * (now - start_time)
        if self._is_reload_queued and isValid(self):
            self._reload_timer.start(REPAINT_DELAY_MS)


def convert_to_problem(error: BaseException) -> Problem:
    """Return what to show for `error`. An unexpected error is logged, since its message may contain memory text."""
    if isinstance(error, AnimawakeError):
        return error.problem
    if isinstance(error, OSError):
        return Problem(format_os_error(error))
    log.log_unexpected_error("The app", error)
    return Problem(f"An unexpected {type(error).__name__}", "try again, and see Health in Settings if it goes on")
