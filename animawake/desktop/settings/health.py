"""The Health tab: the results of the health checks, and the backup and secret-erasure actions."""

from functools import partial

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QWidget

from animawake.api import backups
from animawake.api.health import HealthCheckResult
from animawake.api.stored_secrets import StoredSecret
from animawake.desktop.formatting import uppercase_first_letter
from animawake.desktop.tasks import AppSignals, TaskRunner
from animawake.desktop.widgets.banner import create_error_banner
from animawake.desktop.widgets.controls import create_button, create_label, create_paragraph, create_text_edit
from animawake.desktop.widgets.dialog import open_dialog
from animawake.desktop.widgets.layout import (
    STRETCH,
    ContentContainer,
    align_top,
    create_column,
    create_row,
    create_settings_group,
)
from animawake.desktop.widgets.loading import create_lazy_view
from animawake.errors import Problem, RemedyAction
from animawake.integrations.diagnostics import run_diagnostics
from animawake.text.formatting import format_counter

# The remedies that a button on this tab performs, by the check's name and whether it passed.
BUTTON_REMEDIES = {
    ("backups", False): "choose Back up now",
    ("secrets", False): "choose Find secrets, which lists them and asks first",
    ("secrets", True): "choose Find secrets to check them all",
}
RESTORE_REMEDY = "choose Restore to go back to a backup"


class HealthTab(ContentContainer):
    def __init__(self, tasks: TaskRunner) -> None:
        super().__init__()
        self._tasks = tasks
        self._home = tasks.workspace.home
        self._run_checks()

    def _run_checks(self) -> None:
        view = create_lazy_view(self._tasks, partial(run_diagnostics, self._home), self._create_results_group)
        self.set_content(view)
        description = "The store, the models, the keyring, the server and the agents."
        view.set_content(create_settings_group("Checking…", description))

    def _create_results_group(self, results: list[HealthCheckResult]) -> QWidget:
        failure_count = sum(not result.ok for result in results)
        title = f"{format_counter(failure_count, 'things')} to fix" if failure_count else "All is well"
        check_row = create_row(
            create_button("Check again", self._run_checks), create_button("Find secrets…", self._find_secrets), STRETCH
        )
        backup_row = create_row(
            create_button("Back up now", self._create_backup),
            create_button("Restore…", self._open_restore_dialog),
            create_button("Open the data folder", self._open_data_directory),
            STRETCH,
        )
        failures_first = sorted(results, key=lambda result: result.ok)
        result_rows = [_create_result_row(self._tasks.signals, result) for result in failures_first]
        return create_settings_group(title, "", create_column(check_row, backup_row, spacing=8), *result_rows)

    def _open_data_directory(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(self._home.data_directory))

    def _create_backup(self) -> None:
        self._tasks.run_action(partial(backups.create_backup, self._home), lambda _: self._run_checks())

    def _open_restore_dialog(self) -> None:
        hint = "The store as it is now is kept beside it, and what was forgotten stays forgotten."
        success_message = "Restored. Quit animawake and start it again, and any connected agent too."
        open_dialog(
            self._tasks,
            self,
            "Go back to the latest backup?",
            create_paragraph(hint, "muted"),
            confirm_title="Restore",
            create_task=lambda: partial(backups.restore_backup, self._home),
            on_success=lambda _: self._tasks.signals.message_posted.emit(success_message),
            is_destructive=True,
        )

    def _find_secrets(self) -> None:
        self._tasks.run_action(self._tasks.workspace.secrets.scan, self._open_erase_dialog)

    def _open_erase_dialog(self, secrets: list[StoredSecret]) -> None:
        if not secrets:
            self._tasks.signals.message_posted.emit("No stored secret was found.")
            return
        hint = "Each will read as shown. The secrets also leave backups and synced stores, for good."
        open_dialog(
            self._tasks,
            self,
            f"Erase the secrets in {format_counter(len(secrets), 'items')}?",
            create_paragraph(hint, "muted"),
            create_text_edit("Items after erasing", "\n\n".join(map(_format_secret, secrets)), read_only=True),
            confirm_title="Erase",
            create_task=lambda: partial(self._tasks.workspace.secrets.erase, ids=[secret.id for secret in secrets]),
            on_success=self._report_erasure,
            is_destructive=True,
        )

    def _report_erasure(self, secrets: list[StoredSecret]) -> None:
        self._tasks.signals.message_posted.emit(f"Erased the secrets in {format_counter(len(secrets), 'items')}.")
        self._run_checks()


def _format_secret(secret: StoredSecret) -> str:
    return f"{secret.entity}, {secret.kind} ({', '.join(secret.fields)})\n{secret.excerpt}".rstrip()


def _create_result_row(signals: AppSignals, result: HealthCheckResult) -> QWidget:
    marker_label = create_label("✓", "success") if result.ok else create_label("✕", "error")
    marker_label.setFixedWidth(16)
    name_label = create_label(uppercase_first_letter(result.name), "strong")
    banner = create_error_banner(signals, _get_displayed_problem(result), "muted")
    return create_row(align_top(marker_label), (create_column(name_label, banner, spacing=2), 1))


def _get_displayed_problem(result: HealthCheckResult) -> Problem:
    """Return the result's problem. A remedy that would link to this tab names the tab's own button instead."""
    problem = result.problem or Problem(result.detail)
    if problem.action == RemedyAction.RESTORE_BACKUP:
        return Problem(problem.cause, RESTORE_REMEDY)
    if problem.action == RemedyAction.CHECK_HEALTH:
        return Problem(problem.cause, BUTTON_REMEDIES.get((result.name, result.ok), problem.remedy))
    return problem
