"""The dialog that reports a startup failure when there is no terminal."""

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QMessageBox

from animawake.api import backups
from animawake.desktop.formatting import format_problem
from animawake.desktop.tasks import convert_to_problem
from animawake.errors import AnimawakeError, RemedyAction, StoreError
from animawake.paths import AppPaths


def show_startup_error(home: AppPaths, error: AnimawakeError) -> None:
    """Offer to restore a backup if that is the remedy, and otherwise to open the directory that needs attention."""
    if error.problem.action == RemedyAction.RESTORE_BACKUP and backups.list_backups(home):
        if _show_message(f"animawake can't start.\n\n{format_problem(error.problem)}", "Restore the latest backup"):
            _restore_backup(home)
    elif _show_message(f"animawake can't start.\n\n{error}", "Open the folder"):
        directory = home.data_directory if isinstance(error, StoreError) else home.config_file.parent
        QDesktopServices.openUrl(QUrl.fromLocalFile(directory))


def _restore_backup(home: AppPaths) -> None:
    try:
        backup_path = backups.restore_backup(home)
    except (AnimawakeError, OSError) as error:
        _show_message(str(convert_to_problem(error)))
    else:
        _show_message(f"{backup_path.name} is restored. Start animawake again.")


def _show_message(message: str, action_title: str | None = None) -> bool:
    """Block until the message box closes, and return whether its action button was clicked."""
    message_box = QMessageBox(QMessageBox.Icon.Warning, "animawake", message, QMessageBox.StandardButton.Close)
    message_box.setTextFormat(Qt.TextFormat.PlainText)
    if action_title:
        message_box.addButton(action_title, QMessageBox.ButtonRole.AcceptRole)
    message_box.exec()
    return message_box.buttonRole(message_box.clickedButton()) == QMessageBox.ButtonRole.AcceptRole
