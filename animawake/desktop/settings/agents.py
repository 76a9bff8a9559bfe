"""The Agents tab, which connects the MCP clients that are installed on this machine."""

from dataclasses import dataclass
from functools import partial

from PySide6.QtWidgets import QWidget

from animawake.desktop.tasks import TaskRunner
from animawake.desktop.widgets.controls import Dropdown, create_button, create_checkbox, create_paragraph
from animawake.desktop.widgets.dialog import open_dialog
from animawake.desktop.widgets.layout import create_column, create_setting_row, create_settings_group
from animawake.desktop.widgets.loading import create_live_view
from animawake.errors import AnimawakeError, Problem
from animawake.integrations import client_config, clients
from animawake.integrations.clients import McpClient

DESCRIPTION = "A connected agent stores and searches memories as it works. Its other settings stay as they are."


@dataclass(frozen=True)
class ClientStatus:
    client: McpClient
    connection: client_config.ClientConnection | None = None
    problem: Problem | None = None  # why its configuration can't be read


def create_tab(tasks: TaskRunner) -> QWidget:
    return create_settings_group("Agents on this machine", DESCRIPTION, create_client_list(tasks))


def create_client_list(tasks: TaskRunner) -> QWidget:
    def load_clients() -> tuple[list[ClientStatus], list[str]]:
        statuses = [_read_client_status(client) for client in clients.list_installed_clients()]
        return statuses, [entity.name for entity in tasks.workspace.list_entities()]

    def create_client_rows(statuses: list[ClientStatus], entity_names: list[str]) -> QWidget:
        if not statuses:
            titles = ", ".join(client.title for client in clients.list_known_clients())
            return create_paragraph(f"None was found. Install one of {titles}, and come back.")
        return create_column(*(_create_client_row(tasks, container, status, entity_names) for status in statuses))

    container = create_live_view(tasks, load_clients, lambda loaded: create_client_rows(*loaded))
    return container


def _read_client_status(client: McpClient) -> ClientStatus:
    try:
        return ClientStatus(client, connection=client_config.read_connection(client))
    except AnimawakeError as error:
        return ClientStatus(client, problem=error.problem)


def _create_client_row(tasks: TaskRunner, parent: QWidget, status: ClientStatus, entity_names: list[str]) -> QWidget:
    client = status.client

    def disconnect_client() -> None:
        client_config.apply_changes(client_config.plan_removal(client), tasks.workspace.home)

    if status.problem:
        return create_setting_row(client.title, str(status.problem))
    if status.connection:
        description = f"Connected to {status.connection.entity}"
        button = create_button("Disconnect", partial(tasks.run_action, disconnect_client))
    else:
        description = "Not connected"
        button = create_button("Connect…", partial(_open_connect_dialog, tasks, parent, client, entity_names))
    button.setAccessibleName(f"{button.text()} {client.title}")
    button.setEnabled(not tasks.is_demo and bool(status.connection or entity_names))
    return create_setting_row(client.title, description, button)


def _open_connect_dialog(tasks: TaskRunner, parent: QWidget, client: McpClient, entity_names: list[str]) -> None:
    def connect_client(entity_name: str, *, hooks: bool, capture: bool) -> None:
        home = tasks.workspace.home
        changes = client_config.plan_connection(client, home, entity_name, hooks=hooks, capture=capture)
        client_config.apply_changes(changes, home)

    entity_dropdown = Dropdown("Entity", {name: name for name in entity_names})
    hooks_checkbox = create_checkbox("Start each session with the startup text", checked=bool(client.hooks_file))
    capture_checkbox = create_checkbox("Let dreams read its transcripts")
    config_paths = " and ".join(str(path) for path in (client.config_file, client.hooks_file) if path)
    success_message = f"Connected. Restart {client.title} for it to take effect."
    open_dialog(
        tasks,
        parent,
        f"Connect {client.title}",
        create_setting_row("It remembers as", "", entity_dropdown),
        *((hooks_checkbox, capture_checkbox) if client.hooks_file else ()),
        create_paragraph(f"This adds animawake to {config_paths}.", "small"),
        confirm_title="Connect",
        create_task=lambda: partial(
            connect_client,
            entity_dropdown.selected_value,
            hooks=hooks_checkbox.isChecked(),
            capture=capture_checkbox.isChecked(),
        ),
        on_success=lambda _: tasks.signals.message_posted.emit(success_message),
    )
