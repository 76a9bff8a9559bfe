"""A list of the people, projects and things that memories mention, beside the profile of the selected one."""

from functools import partial

from PySide6.QtWidgets import QStackedWidget, QWidget

from animawake import clock
from animawake.api.entity import Entity
from animawake.api.graph import SubjectProfile
from animawake.desktop.formatting import join_with_dots
from animawake.desktop.memory.quotes import create_quote_section
from animawake.desktop.memory.subject_map import SUBJECT_KIND_COLORS, SubjectMapView
from animawake.desktop.tasks import TaskRunner, ViewLoader
from animawake.desktop.theme import Color
from animawake.desktop.widgets.controls import create_label, create_line_edit, create_paragraph
from animawake.desktop.widgets.layout import (
    STRETCH,
    ClickableTile,
    ContentContainer,
    create_column,
    create_empty_state,
    create_row,
    create_scroll_area,
    create_section,
)
from animawake.desktop.widgets.row_list import ListRow, RowList
from animawake.errors import NotFoundError
from animawake.graph.subject_graph import Edge, Subject, SubjectMap
from animawake.text.formatting import format_counter

MAX_SUBJECTS = 500
MAX_NEIGHBORS = 9


class SubjectBrowser(QStackedWidget):
    def __init__(self, tasks: TaskRunner, entity: Entity) -> None:
        super().__init__()
        self._signals = tasks.signals
        self._graph = entity.graph
        self._query = ""
        self._selected_name = ""
        self._row_list = RowList("Subjects", max_lines=1)
        self._profile_container = ContentContainer()
        search_field = create_line_edit("Find a subject", placeholder="Find a subject")
        list_column = create_column(search_field, self._row_list)
        list_column.setFixedWidth(190)
        profile_card = create_column(create_scroll_area(self._profile_container, margin=20), role="card")
        hint = "Dreams find the people, projects, services and files that memories are about, and map them here."
        self._empty_view = create_empty_state("leaf", "No subjects yet", hint)
        self._results_view = create_row(list_column, (profile_card, 1), spacing=12)
        self.addWidget(self._empty_view)
        self.addWidget(self._results_view)

        self._list_loader = ViewLoader(
            tasks, self, lambda: self._graph.subjects(self._query, MAX_SUBJECTS), self._render_subjects
        )
        self._profile_loader = ViewLoader(tasks, self, self._load_profile, self._render_profile)
        self._row_list.row_selected.connect(self._select_subject)
        search_field.textChanged.connect(self._set_query)

    def _set_query(self, query: str) -> None:
        self._query = query
        self._list_loader.reload_view()

    def _select_subject(self, name: str) -> None:
        self._selected_name = name
        self._row_list.select_row(name)
        self._profile_loader.reload_view()

    def _render_subjects(self, subjects: list[Subject]) -> None:
        self.setCurrentWidget(self._results_view if subjects or self._query else self._empty_view)
        self._row_list.set_rows([_build_subject_row(subject) for subject in subjects], self._selected_name)
        if subjects and not self._row_list.selected_key:
            self._select_subject(subjects[0].name)

    def _load_profile(self) -> tuple[SubjectProfile, SubjectMap] | None:
        name = self._selected_name  # read once, since the GUI thread may change it
        try:
            return (self._graph.about(name), self._graph.map(name, MAX_NEIGHBORS + 1)) if name else None
        except NotFoundError:
            return None  # no current memory mentions it any more

    def _render_profile(self, loaded: tuple[SubjectProfile, SubjectMap] | None) -> None:
        self._profile_container.set_content(self._create_profile_view(*loaded) if loaded else None)

    def _create_profile_view(self, profile: SubjectProfile, subject_map: SubjectMap) -> QWidget:
        subject = profile.subject
        aliases = f"also {', '.join(subject.aliases)}" if subject.aliases else None
        subtitle = join_with_dots(_format_subtitle(subject), aliases)
        return create_column(
            create_column(create_paragraph(subject.name, "heading"), create_paragraph(subtitle, "small"), spacing=2),
            SubjectMapView(subject_map, self._select_subject) if len(subject_map.subjects) > 1 else None,
            create_section("RELATIONS", *(self._create_relation_tile(edge) for edge in profile.edges if edge.stated)),
            create_quote_section(self._signals, "MEMORIES", profile.memories),
            STRETCH,
            spacing=16,
        )

    def _create_relation_tile(self, edge: Edge) -> QWidget:
        start_date = clock.format_date(edge.since)
        period = f"{start_date} to {clock.format_date(edge.until)}" if edge.until else f"since {start_date}"
        relation_label = create_paragraph(str(edge), "muted" if edge.until else "")
        content = create_row((relation_label, 1), create_label(period, "small"))
        return ClickableTile(str(edge), content, partial(self._signals.memory_requested.emit, edge.evidence[0]))


def _build_subject_row(subject: Subject) -> ListRow:
    dot_color = SUBJECT_KIND_COLORS.get(subject.kind, Color.BORDER)
    return ListRow(subject.name, subject.name, _format_subtitle(subject), dot_color)


def _format_subtitle(subject: Subject) -> str:
    return join_with_dots(subject.kind.title(), format_counter(subject.mentions, "memories"))
