"""The sidebar: the list of entities, the schedule and sync status, and the Settings button."""

from functools import partial

from animawake.api.viewmodels.overview import EntityState, Overview
from animawake.desktop.formatting import format_entity_status, format_next_dream, format_sync_status
from animawake.desktop.navigation import Page, Route
from animawake.desktop.tasks import TaskRunner
from animawake.desktop.theme import Color
from animawake.desktop.widgets.controls import (
    create_button,
    create_icon_label,
    create_label,
    create_line_edit,
    create_paragraph,
)
from animawake.desktop.widgets.dialog import open_dialog
from animawake.desktop.widgets.layout import STRETCH, ContentContainer, create_column, create_row
from animawake.desktop.widgets.row_list import ListRow, RowList


class Sidebar(ContentContainer):
    def __init__(self, tasks: TaskRunner) -> None:
        super().__init__()
        self._tasks = tasks
        navigate_to = tasks.signals.route_requested.emit
        self._entity_list = RowList("Entities", max_lines=1)
        self._entity_list.row_selected.connect(lambda name: navigate_to(Route(entity_name=name)))
        self._status_label = create_paragraph("", "small")
        self._settings_button = create_button("Settings", partial(navigate_to, Route(Page.GENERAL)), "nav", "settings")
        self._settings_button.setCheckable(True)
        self._repair_button = create_button("Mend the server link", partial(navigate_to, Route(Page.SERVER)), "link")

        logo = create_icon_label("animawake", 28)
        brand_row = create_row(logo, create_label("animawake", "heading"), STRETCH, spacing=10, margin=(8, 10, 0, 14))
        add_button = create_button("New entity", self._open_create_dialog, "icon", "add")
        title_row = create_row(create_label("ENTITIES", "section_title"), STRETCH, add_button, margin=(11, 0, 0, 0))
        repair_row = create_row(self._repair_button, STRETCH)
        footer = create_column(self._status_label, repair_row, spacing=2, margin=(11, 4, 4, 6))
        self._repair_button.hide()
        items = (brand_row, title_row, (self._entity_list, 1), footer, self._settings_button)
        self.set_content(create_column(*items, spacing=4, margin=12, role="sidebar"))
        self.setFixedWidth(220)
        self.setFocusProxy(self._entity_list)

    def render_overview(
        self, overview: Overview, remote_names: list[str], selected_name: str | None, *, is_settings_open: bool
    ) -> None:
        rows = [
            ListRow(entity.name, entity.name, format_entity_status(entity), _get_dot_color(entity))
            for entity in sorted(overview.entities, key=lambda entity: entity.archived)
        ]
        rows += [ListRow(name, name, "Only on the server", Color.BORDER) for name in remote_names]
        self._entity_list.set_rows(rows, selected_name)
        status_lines = [format_next_dream(overview)]
        if overview.link_status:
            status_lines.append(format_sync_status(overview.link_status))
        self._status_label.setText("\n".join(status_lines))
        self._repair_button.setVisible(bool(overview.permanent_link_problem))
        self._settings_button.setChecked(is_settings_open)

    def _open_create_dialog(self) -> None:
        name_field = create_line_edit("Name", placeholder="ada")
        description_field = create_line_edit("Description", placeholder="What it does (optional)")
        hint = "An entity is one agent's lasting memory. This device dreams for it every night."
        open_dialog(
            self._tasks,
            self,
            "New entity",
            create_paragraph(hint, "muted"),
            name_field,
            description_field,
            confirm_title="Create",
            create_task=lambda: partial(
                self._tasks.workspace.create, name_field.text().strip(), description_field.text().strip()
            ),
            on_success=lambda entity: self._tasks.signals.route_requested.emit(Route(Page.GROWTH, entity.name)),
        )


def _get_dot_color(entity: EntityState) -> Color:
    if entity.active_dream:
        return Color.ACCENT
    if not entity.is_scheduled:
        return Color.BORDER
    if entity.has_failed_dream:
        return Color.ERROR
    return Color.HIGHLIGHT if entity.proposal_count else Color.SUCCESS
