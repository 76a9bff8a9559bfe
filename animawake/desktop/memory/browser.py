"""A filterable list of memories, beside the details of the selected one."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QLineEdit, QStackedWidget, QWidget

from animawake import clock
from animawake.api.entity import Entity
from animawake.api.viewmodels.browse import BrowseFilter, BrowseResult, StatusFilter, browse_memories
from animawake.desktop.formatting import format_problem, join_with_dots
from animawake.desktop.memory.detail import MemoryDetailPanel
from animawake.desktop.tasks import TaskRunner, ViewLoader
from animawake.desktop.theme import Color, load_icon
from animawake.desktop.widgets.controls import Dropdown, create_line_edit, create_paragraph
from animawake.desktop.widgets.layout import ContentContainer, create_column, create_empty_state, create_row
from animawake.desktop.widgets.row_list import MAX_LOADED_ROWS, ListRow, RowList
from animawake.memory.views import MemoryView
from animawake.store.enums import MemoryKind, MemoryStatus

SLOW_SEARCH_THRESHOLD_MS = 1000
KIND_COLORS: dict[str, Color] = {
    MemoryKind.TRACE: Color.BORDER,
    MemoryKind.FACT: Color.ACCENT,
    MemoryKind.INSIGHT: Color.SUCCESS,
    MemoryKind.WISDOM: Color.HIGHLIGHT,
    MemoryKind.CONNECTION: Color.HIGHLIGHT,
}
KIND_TITLES: dict[MemoryKind | None, str] = {None: "All kinds", **{kind: kind.title() for kind in MemoryKind}}
MAX_AGE_TITLES = {0: "Any time", 1: "Past day", 7: "Past week", 30: "Past month", 365: "Past year"}  # by days
STATUS_TITLES = {
    StatusFilter.CURRENT: "Current",
    StatusFilter.PINNED: "Pinned",
    StatusFilter.NOT_CURRENT: "No longer current",
}


class MemoryBrowser(ContentContainer):
    """With a `fixed_kind`, it lists only that kind and hides the filter dropdowns."""

    def __init__(
        self,
        tasks: TaskRunner,
        entity: Entity,
        fixed_kind: MemoryKind | None,
        create_no_data_state: Callable[[], QWidget],
    ) -> None:
        super().__init__()
        self._entity = entity
        self._create_no_data_state = create_no_data_state
        self._default_filter = BrowseFilter(kind=fixed_kind)
        self._filter = self._default_filter
        self._should_select_first = True

        self.search_field = create_line_edit("Search", placeholder="Search by meaning, words or time")
        self.search_field.addAction(load_icon("search"), QLineEdit.ActionPosition.LeadingPosition)
        self.search_field.setClearButtonEnabled(True)
        self._kind_dropdown = Dropdown("Kind", KIND_TITLES, fixed_kind)
        self._max_age_dropdown = Dropdown("Time", MAX_AGE_TITLES)
        self._status_dropdown = Dropdown("Status", STATUS_TITLES)
        dropdowns = (self._kind_dropdown, self._max_age_dropdown, self._status_dropdown)
        self._notice_label = create_paragraph("", "small")
        self._notice_label.hide()
        self._row_list = RowList("Memories")
        self._detail_panel = MemoryDetailPanel(tasks, entity)
        self._results_view = create_row((self._row_list, 1), (self._detail_panel, 1), spacing=12)
        self._empty_view = ContentContainer()
        self._stack = QStackedWidget()
        self._stack.addWidget(self._results_view)
        self._stack.addWidget(self._empty_view)
        filter_row = create_row(*dropdowns)
        toolbar = create_row((self.search_field, 1), filter_row)
        self.set_content(create_column(toolbar, self._notice_label, (self._stack, 1)))
        filter_row.setVisible(fixed_kind is None)

        self._loader = ViewLoader(tasks, self, self._load_results, lambda loaded: self._render_results(*loaded))
        self._slow_search_timer = QTimer(self, singleShot=True, interval=SLOW_SEARCH_THRESHOLD_MS)
        self._slow_search_timer.timeout.connect(self._show_slow_search_notice)
        self.search_field.textChanged.connect(self._apply_filter)
        self.search_field.returnPressed.connect(self._row_list.setFocus)
        for dropdown in dropdowns:
            dropdown.currentIndexChanged.connect(self._apply_filter)
        self._row_list.row_selected.connect(self._detail_panel.show_memory)
        self._row_list.offset_requested.connect(self._set_offset)
        self._detail_panel.memory_forgotten.connect(self._loader.invalidate_view)  # selects another memory

    def show_memory(self, memory_id: str) -> None:
        self._should_select_first = False
        self._stack.setCurrentWidget(self._results_view)
        self._detail_panel.show_memory(memory_id)
        self._row_list.select_row(memory_id)

    def _apply_filter(self) -> None:
        max_age_days = self._max_age_dropdown.selected_value
        self._filter = BrowseFilter(
            query=self.search_field.text(),
            kind=self._kind_dropdown.selected_value,
            since=clock.now() - timedelta(days=max_age_days) if max_age_days else None,
            status=self._status_dropdown.selected_value,
        )
        self._should_select_first = True
        self._slow_search_timer.start()
        self._loader.reload_view()

    def _set_offset(self, offset: int) -> None:
        self._filter = replace(self._filter, offset=offset)
        self._loader.reload_view()

    def _show_slow_search_notice(self) -> None:
        if self._loader.is_loading:
            self._notice_label.setText("Searching… The first search reads every memory; the next are quick.")
            self._notice_label.show()

    def _load_results(self) -> tuple[BrowseFilter, BrowseResult]:
        browse_filter = self._filter  # read once, since the GUI thread may change it
        return browse_filter, browse_memories(self._entity, browse_filter, MAX_LOADED_ROWS)

    def _render_results(self, browse_filter: BrowseFilter, result: BrowseResult) -> None:
        if result.memories and (self._should_select_first or not self._detail_panel.memory_id):
            self._detail_panel.show_memory(result.memories[0].id)
            self._row_list.set_rows([], None)  # resets the scroll position
        if browse_filter == self._filter:  # otherwise a newer load follows
            self._slow_search_timer.stop()
            self._should_select_first = False
        rows = [_build_memory_row(memory) for memory in result.memories]
        self._row_list.set_rows(rows, self._detail_panel.memory_id, browse_filter.offset)
        self._notice_label.setText(format_problem(result.degraded_problem) if result.degraded_problem else "")
        self._notice_label.setVisible(bool(result.degraded_problem))
        self._stack.setCurrentWidget(self._results_view if rows else self._empty_view)
        if not rows:
            self._empty_view.set_content(self._create_empty_view(browse_filter))

    def _create_empty_view(self, browse_filter: BrowseFilter) -> QWidget:
        if browse_filter == self._default_filter:
            return self._create_no_data_state()
        return create_empty_state("leaf", "Nothing matches", "Try other words, or widen the filters.")


def _build_memory_row(memory: MemoryView) -> ListRow:
    subtitle = join_with_dots(
        memory.kind.title(),
        clock.format_date(memory.at),
        memory.speaker,
        None if memory.status == MemoryStatus.CURRENT else memory.status,
        "pinned" if memory.pinned else None,
        "disputed" if memory.conflicts_with else None,
        f"{memory.confidence:.0%} confidence" if memory.confidence is not None else None,
    )
    dot_color = Color.ERROR if memory.conflicts_with else KIND_COLORS.get(memory.kind, Color.MUTED)
    return ListRow(memory.id, memory.text, subtitle, dot_color)
