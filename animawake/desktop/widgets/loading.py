"""Widgets whose content or progress comes from a background task."""

from collections.abc import Callable
from contextlib import suppress

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from animawake.desktop.tasks import TaskRunner, ViewLoader
from animawake.desktop.widgets.controls import PROGRESS_BAR_STEPS, create_button, create_label, create_progress_bar
from animawake.desktop.widgets.layout import STRETCH, ContentContainer, create_column, create_row
from animawake.errors import Problem

type ProgressCallback = Callable[[int, int], None]  # the completed count and the total count


def create_live_view[T](
    tasks: TaskRunner, load: Callable[[], T], build: Callable[[T], QWidget | None]
) -> ContentContainer:
    """Return a container that is rebuilt whenever the result of `load` changes."""
    container = ContentContainer()
    ViewLoader(tasks, container, load, lambda value: container.set_content(build(value)))
    return container


def create_lazy_view[T](
    tasks: TaskRunner, load: Callable[[], T], build: Callable[[T], QWidget | None]
) -> ContentContainer:
    """Return a container that is built once, when first shown. A form uses it so that a reload can't discard input."""
    container = ContentContainer()

    def render_once(value: T) -> None:
        loader.deleteLater()
        container.set_content(build(value))

    loader = ViewLoader(tasks, container, load, render_once)
    return container


class _JobCancelled(BaseException):
    """Raised from a job's progress callback. It is no `Exception`, so that the task's own handlers don't catch it."""


class JobPanel(ContentContainer):
    """Runs one long task at a time, with a progress bar and a Stop button. It is hidden while idle."""

    idle_changed = Signal(bool)
    _progress_changed = Signal(float)

    def __init__(self, tasks: TaskRunner) -> None:
        super().__init__()
        self.is_running = False
        self._tasks = tasks
        self._is_cancelled = False
        self._progress_bar = create_progress_bar("Progress", None)
        self._progress_changed.connect(self._show_progress)
        self.hide()

    def start_job[T](
        self, title: str, task: Callable[[ProgressCallback], T], on_success: Callable[[T], object] = lambda _: None
    ) -> None:
        def run_task() -> T | _JobCancelled:
            try:
                return task(self._report_progress)
            except _JobCancelled:
                return _JobCancelled()

        def handle_result(result: T | _JobCancelled) -> None:
            self._finish_job()
            if not isinstance(result, _JobCancelled):
                on_success(result)

        def handle_problem(problem: Problem) -> None:
            self._tasks.signals.problem_reported.emit(problem)
            self._finish_job()

        if self.is_running:
            self._tasks.signals.message_posted.emit("Wait for this to finish, or stop it first.")
            return
        self.is_running = True
        self._is_cancelled = False
        self._progress_bar = create_progress_bar(title, None)
        header = create_row(create_label(title, "muted"), STRETCH, create_button("Stop", self.cancel_job, "link"))
        self.set_content(create_column(header, self._progress_bar, spacing=4))
        self.show()
        self.idle_changed.emit(False)
        self._tasks.run_action(run_task, handle_result, handle_problem)

    def cancel_job(self) -> None:
        """Stop the task at its next progress report."""
        self._is_cancelled = True

    def _finish_job(self) -> None:
        self.is_running = False
        self.hide()
        self.idle_changed.emit(True)

    def _report_progress(self, completed_count: int, total_count: int) -> None:
        if self._is_cancelled:
            raise _JobCancelled
        with suppress(RuntimeError):  # the panel was deleted with its page; the task continues
            self._progress_changed.emit(completed_count / max(total_count, 1))

    def _show_progress(self, fraction: float) -> None:
        self._progress_bar.setMaximum(PROGRESS_BAR_STEPS)
        self._progress_bar.setValue(round(PROGRESS_BAR_STEPS * fraction))
