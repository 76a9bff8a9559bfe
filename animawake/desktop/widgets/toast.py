"""The message overlay at the bottom of the window."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from animawake.desktop.tasks import TaskRunner
from animawake.desktop.widgets.banner import create_banner, create_error_banner
from animawake.desktop.widgets.controls import create_button
from animawake.desktop.widgets.layout import ContentContainer, create_row
from animawake.errors import Problem

TIMEOUT_MS = 8000
WIDTH = 520
MIN_HEIGHT = 48
BOTTOM_MARGIN = 88


class Toast(ContentContainer):
    """Shows the latest message from `AppSignals`. A warning or a problem stays until it is dismissed."""

    def __init__(self, tasks: TaskRunner, window: QWidget, sidebar: QWidget) -> None:
        super().__init__()
        self._tasks = tasks
        self._sidebar = sidebar
        self._hide_timer = QTimer(self, singleShot=True, interval=TIMEOUT_MS)
        self._hide_timer.timeout.connect(self.hide)
        self.setParent(window)
        self.hide()
        tasks.signals.message_posted.connect(self._show_message)
        tasks.signals.undoable_message_posted.connect(self._show_undoable_message)
        tasks.signals.warning_posted.connect(self._show_warning)
        tasks.signals.problem_reported.connect(self._show_problem)

    def update_position(self) -> None:
        """Center the toast in the area beside the sidebar."""
        window = self.window()
        height = max(self.heightForWidth(WIDTH), MIN_HEIGHT)
        left = (window.width() + self._sidebar.width() - WIDTH) // 2
        self.setGeometry(left, window.height() - height - BOTTOM_MARGIN, WIDTH, height)

    def _show_message(self, message: str) -> None:
        self._show_banner(create_banner(self._tasks.signals, message))

    def _show_undoable_message(self, message: str, undo_task: Callable[[], str]) -> None:
        banner = create_banner(self._tasks.signals, message)
        undo_button = create_button("Undo", partial(self._tasks.run_action_with_message, undo_task), "link")
        self._show_banner(banner, undo_button)

    def _show_warning(self, message: str) -> None:
        self._show_banner(create_banner(self._tasks.signals, message), is_error=True)

    def _show_problem(self, problem: Problem) -> None:
        self._show_banner(create_error_banner(self._tasks.signals, problem, role=""), is_error=True)

    def _show_banner(self, banner: QWidget, undo_button: QWidget | None = None, *, is_error: bool = False) -> None:
        dismiss_button = create_button("Dismiss", self.hide, "icon", "close")
        role = "error_toast" if is_error else "toast"
        self.set_content(create_row((banner, 1), undo_button, dismiss_button, margin=(16, 8, 8, 8), role=role))
        self.show()
        self.raise_()
        QTimer.singleShot(0, self, self.update_position)  # after the new content is laid out
        if is_error:
            self._hide_timer.stop()
        else:
            self._hide_timer.start()
