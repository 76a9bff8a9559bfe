"""The Sources tab: the notes directories, repositories and databases that each entity reads."""

from functools import partial

from PySide6.QtWidgets import QFileDialog, QWidget

from animawake.api.entity import Entity
from animawake.api.source_locations import SourceKind
from animawake.api.sources import SourceInfo
from animawake.desktop.tasks import TaskRunner
from animawake.desktop.widgets.controls import (
    Dropdown,
    create_button,
    create_checkbox,
    create_line_edit,
    create_paragraph,
)
from animawake.desktop.widgets.dialog import open_dialog
from animawake.desktop.widgets.layout import (
    STRETCH,
    create_column,
    create_row,
    create_setting_row,
    create_settings_group,
)
from animawake.desktop.widgets.loading import create_live_view
from animawake.text.formatting import format_counter

DESCRIPTION = (
    "Each dream takes in what changed in a folder of Markdown notes, such as an Obsidian vault. "
    "No file is written unless you turn on repairs, and then accept one."
)
CONNECTOR_KIND_TITLES = {
    SourceKind.GIT: "A git repository on this machine",
    SourceKind.GITHUB: "A GitHub repository",
    SourceKind.POSTGRES: "A PostgreSQL database",
}
MAX_LISTED_ISSUES = 8


def create_tab(tasks: TaskRunner) -> QWidget:
    def load_sources() -> list[tuple[Entity, list[SourceInfo]]]:
        return [(entity, list(entity.sources.list())) for entity in tasks.workspace.list_entities()]

    def create_content(entity_sources: list[tuple[Entity, list[SourceInfo]]]) -> QWidget:
        groups = [_create_entity_group(tasks, container, entity, sources) for entity, sources in entity_sources]
        return create_column(create_paragraph(DESCRIPTION, "muted"), *groups, spacing=16)

    container = create_live_view(tasks, load_sources, create_content)
    return container


def _create_entity_group(tasks: TaskRunner, parent: QWidget, entity: Entity, sources: list[SourceInfo]) -> QWidget:
    button_row = create_row(
        create_button("Follow a notes folder…", partial(_add_notes_directory, tasks, parent, entity)),
        create_button("Add another source…", partial(_open_connector_dialog, tasks, parent, entity)),
        STRETCH,
    )
    source_rows = [_create_source_row(tasks, entity, source) for source in sources]
    return create_settings_group(entity.name, "" if sources else "It reads nothing yet.", *source_rows, button_row)


def _create_source_row(tasks: TaskRunner, entity: Entity, source: SourceInfo) -> QWidget:
    def save_repairs(is_enabled: bool) -> None:
        tasks.run_action(partial(entity.sources.add_source, source.where, repairs=is_enabled))

    repairs_checkbox = None
    if source.kind == SourceKind.NOTES:
        repairs_checkbox = create_checkbox("Propose repairs", checked=source.repairs)
        repairs_checkbox.toggled.connect(save_repairs)
    return create_setting_row(
        source.name,
        source.where,
        repairs_checkbox,
        create_button("Check", lambda: tasks.run_action_with_message(partial(_check_source, entity, source.name))),
        create_button("Remove", lambda: tasks.run_action(partial(entity.sources.remove_source, source.name))),
    )


def _check_source(entity: Entity, source_name: str) -> str:
    """Return the result as a message."""
    [result] = entity.sources.check_sources(source_name)
    if result.problem:
        return result.problem
    if result.notes is None:
        return "It can be read."
    lines = [f"{format_counter(result.notes, 'notes')}, {format_counter(len(result.findings), 'findings')}."]
    lines += [f"{issue.path}: {issue.kind} ({issue.detail})" for issue in result.findings[:MAX_LISTED_ISSUES]]
    return "\n".join(lines)


def _add_notes_directory(tasks: TaskRunner, parent: QWidget, entity: Entity) -> None:
    if directory := QFileDialog.getExistingDirectory(parent.window(), "Follow a notes folder"):
        tasks.run_action(
            partial(entity.sources.add_source, directory),
            lambda _: tasks.signals.message_posted.emit("The next dream reads it."),
        )


def _open_connector_dialog(tasks: TaskRunner, parent: QWidget, entity: Entity) -> None:
    kind_dropdown = Dropdown("Kind", CONNECTOR_KIND_TITLES)
    location_field = create_line_edit("Address", placeholder="Its folder or address")
    secret_field = create_line_edit("Secret", placeholder="A token or a password, if it needs one", masked=True)
    open_dialog(
        tasks,
        parent,
        "Add a read-only source",
        create_paragraph("Where a memory names something that it doesn't explain, a dream looks it up here.", "muted"),
        kind_dropdown,
        location_field,
        secret_field,
        confirm_title="Add",
        create_task=lambda: partial(
            entity.sources.add_source,
            location_field.text(),
            kind=kind_dropdown.selected_value,
            secret=secret_field.text() or None,
        ),
    )
