"""A modal dialog with one action. If the action fails, it stays open with the error, so that no input is lost."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QVBoxLayout, QWidget

from animawake.desktop.formatting import format_problem
from animawake.desktop.tasks import TaskRunner
from animawake.desktop.widgets.controls import add_shortcut, create_button, create_paragraph
from animawake.desktop.widgets.layout import STRETCH, LayoutItem, create_column, create_row
from animawake.errors import Problem


def open_dialog[T](
    tasks: TaskRunner,
    parent: QWidget,
    title: str,
    *items: LayoutItem,
    confirm_title: str,
    create_task: Callable[[], Callable[[], T]],
    on_success: Callable[[T], object] = lambda _: None,
    is_destructive: bool = False,
) -> None:
    """`create_task` runs on the GUI thread, where it reads the input fields; the task that it returns does not."""
    dialog = QDialog(parent.window())
    error_label = create_paragraph("", "error")
    error_label.hide()

    def submit_form() -> None:
        confirm_button.setEnabled(False)
        tasks.run_action(create_task(), accept_result, show_problem)

    def accept_result(result: T) -> None:
        on_success(result)
        dialog.accept()

    def show_problem(problem: Problem) -> None:
        confirm_button.setEnabled(True)
        error_label.setText(format_problem(problem))
        error_label.show()
        adjust_height()

    def adjust_height() -> None:
        """Resize explicitly, because Qt ignores word-wrapped text when it sizes a window."""
        dialog.resize(dialog.width(), body.heightForWidth(dialog.width()))

    confirm_button = create_button(confirm_title, submit_form, "danger" if is_destructive else "primary")
    confirm_button.setDefault(not is_destructive)
    add_shortcut(dialog, "Ctrl+Return", confirm_button.click)
    button_row = create_row(STRETCH, create_button("Cancel", dialog.reject), confirm_button, margin=(0, 8, 0, 0))
    body = create_column(create_paragraph(title, "heading"), *items, error_label, button_row, margin=24)
    layout = QVBoxLayout(dialog)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.addWidget(body)
    dialog.setWindowTitle("animawake")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setMinimumWidth(500)
    dialog.open()
    adjust_height()
