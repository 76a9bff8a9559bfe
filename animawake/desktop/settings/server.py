"""The Server tab, which links this device to a server and shows the sync status."""

from functools import partial

from PySide6.QtWidgets import QWidget

from animawake.api.server_link import LinkStatus
from animawake.api.viewmodels.overview import get_sync_problem
from animawake.desktop.formatting import format_problem, format_sync_status
from animawake.desktop.tasks import TaskRunner
from animawake.desktop.widgets.controls import create_button, create_checkbox, create_line_edit, create_paragraph
from animawake.desktop.widgets.dialog import open_dialog
from animawake.desktop.widgets.layout import STRETCH, create_row, create_setting_row, create_settings_group
from animawake.desktop.widgets.loading import create_live_view
from animawake.text.formatting import format_counter

DESCRIPTION = (
    "A server is optional. It shares entities between your devices, and dreams for them while those sleep. "
    "Linking uploads nothing: you choose each entity."
)


def create_tab(tasks: TaskRunner) -> QWidget:
    def create_content(status: LinkStatus | None) -> QWidget:
        if status:
            return _create_linked_group(tasks, container, status)
        link_button = create_button("Link to a server…", partial(_open_link_dialog, tasks, container), "primary")
        return create_settings_group("No server", DESCRIPTION, create_row(link_button, STRETCH))

    container = create_live_view(tasks, tasks.workspace.server.get_status, create_content)
    return container


def _create_linked_group(tasks: TaskRunner, parent: QWidget, status: LinkStatus) -> QWidget:
    def sync_entities() -> str:
        result = tasks.workspace.server.sync_entities()
        omissions = f" Not synced: {', '.join(result.omitted)}." if result.omitted else ""
        return f"Sent {format_counter(result.sent, 'changes')}, and received {result.received:,}.{omissions}"

    problem = get_sync_problem(status)
    unsent_text = f"{format_counter(status.unsent, 'changes')} to send" if status.unsent else "Nothing to send"
    entities_text = ", ".join(status.entities) or "None yet. Upload one from its menu, or deploy one from the sidebar."
    sync_button = create_button("Sync now", partial(tasks.run_action_with_message, sync_entities))
    return create_settings_group(
        "Linked",
        f"To the workspace {status.workspace} at {status.url}",
        create_paragraph(format_problem(problem), "muted" if status.offline else "error") if problem else None,
        create_setting_row(format_sync_status(status), unsent_text, sync_button),
        create_setting_row("Entities that sync", entities_text),
        create_row(
            create_button("Replace the token…", partial(_open_link_dialog, tasks, parent, status.url)),
            create_button("Unlink…", partial(_open_unlink_dialog, tasks, parent)),
            STRETCH,
        ),
    )


def _open_link_dialog(tasks: TaskRunner, parent: QWidget, initial_url: str = "") -> None:
    url_field = create_line_edit("Address", initial_url, placeholder="https://memory.example.org")
    token_field = create_line_edit("Token", placeholder="Token", masked=True)
    http_checkbox = create_checkbox("Allow unencrypted HTTP to another machine")
    open_dialog(
        tasks,
        parent,
        "Link to a server",
        url_field,
        token_field,
        http_checkbox,
        create_paragraph("Whoever runs the server makes the token. It is kept in your keyring.", "small"),
        confirm_title="Link",
        create_task=lambda: partial(
            tasks.workspace.server.link_server,
            url_field.text(),
            token_field.text(),
            plain_http=http_checkbox.isChecked(),
        ),
    )


def _open_unlink_dialog(tasks: TaskRunner, parent: QWidget) -> None:
    open_dialog(
        tasks,
        parent,
        "Unlink from the server?",
        create_paragraph("What is unsent is sent first, if the server answers. Every entity here keeps its memory."),
        confirm_title="Unlink",
        create_task=lambda: tasks.workspace.server.unlink_server,
    )
