"""The Growth tab's dashboard, and the switch between it and the page of one dream."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QStackedWidget, QWidget

from animawake import clock
from animawake.api.entity import Entity
from animawake.api.viewmodels import growth
from animawake.desktop import formatting
from animawake.desktop.growth import charts, dream_page, report
from animawake.desktop.growth.calendar import NightCalendar
from animawake.desktop.growth.history import DreamHistory
from animawake.desktop.growth.steps import create_progress_card
from animawake.desktop.growth.wisdom_graph import MAX_STARS, WisdomGraph
from animawake.desktop.tasks import TaskRunner, ViewLoader
from animawake.desktop.widgets.banner import create_error_banner
from animawake.desktop.widgets.controls import create_button, create_elided_label, create_label, create_paragraph
from animawake.desktop.widgets.layout import (
    STRETCH,
    ContentContainer,
    ResponsiveRow,
    create_column,
    create_row,
    create_scroll_area,
)
from animawake.desktop.widgets.loading import create_live_view
from animawake.desktop.widgets.text_view import create_journal_view
from animawake.dream.runs import Dream, DreamStatus
from animawake.memory.views import MemoryView
from animawake.store.enums import MemoryKind

MAX_REFLECTIONS = 104  # two years of weekly reflections


class GrowthTab(QStackedWidget):
    def __init__(self, tasks: TaskRunner, entity: Entity) -> None:
        super().__init__()
        self._tasks = tasks
        self._entity = entity
        self._journal_container = ContentContainer()
        self._dream_container = ContentContainer()
        self._calendar = NightCalendar(self.show_dream)
        self._history = DreamHistory(self.show_dream)
        self.addWidget(create_scroll_area(self._create_dashboard()))
        self.addWidget(self._dream_container)
        ViewLoader(tasks, self, self._load_finished_dreams, self._render_finished_dreams)

    def show_dream(self, dream_id: str) -> None:
        page = dream_page.create_dream_page(self._tasks, self._entity, dream_id, self.show_dashboard)
        self._dream_container.set_content(page)
        self.setCurrentWidget(self._dream_container)

    def show_preview(self) -> None:
        page = dream_page.create_preview_page(self._tasks, self._entity, self.show_dashboard)
        self._dream_container.set_content(page)
        self.setCurrentWidget(self._dream_container)

    def show_dashboard(self) -> None:
        self._dream_container.set_content(None)
        self.setCurrentIndex(0)

    def _create_dashboard(self) -> QWidget:
        tasks = self._tasks
        entity = self._entity
        load_wisdom = partial(entity.memories, MemoryKind.WISDOM, limit=MAX_STARS)
        load_reflections = partial(entity.memories, MemoryKind.REFLECTION, limit=MAX_REFLECTIONS)
        wisdom_view = self._create_optional_view(load_wisdom, self._create_wisdom_graph)
        return create_column(
            self._create_optional_view(entity.dreams.get_latest, create_progress_card),
            create_row((self._journal_container, 7), (wisdom_view, 3), spacing=24, margin=24, role="night_sky"),
            create_live_view(tasks, partial(growth.compute_trends, entity), charts.create_trend_row),
            ResponsiveRow(780, self._calendar, (self._history, 1)),
            self._create_optional_view(
                partial(entity.list_reports, 1),
                lambda reports: report.create_report_card(tasks.signals, reports[0]) if reports else None,
            ),
            self._create_optional_view(load_reflections, report.create_reflection_pager),
            create_live_view(
                tasks,
                lambda: (growth.compute_totals(entity), tasks.workspace.llm.get_status()),
                lambda loaded: report.create_totals_card(*loaded),
            ),
            STRETCH,
            spacing=16,
        )

    def _create_optional_view[T](self, load: Callable[[], T], build: Callable[[T], QWidget | None]) -> ContentContainer:
        """Return a live view that is hidden, and so adds no spacing, while `build` returns None."""

        def render_value(value: T) -> None:
            content = build(value)
            container.set_content(content)
            container.setVisible(bool(content))

        container = ContentContainer()
        container.hide()
        ViewLoader(self._tasks, self, load, render_value)
        return container

    def _create_wisdom_graph(self, wisdoms: list[MemoryView]) -> QWidget | None:
        return WisdomGraph(wisdoms, self._tasks.signals.memory_requested.emit) if wisdoms else None

    def _load_finished_dreams(self) -> list[Dream]:
        return [dream for dream in self._entity.dreams.list() if not dream.is_active]

    def _render_finished_dreams(self, dreams: list[Dream]) -> None:
        self._calendar.set_nights(growth.summarize_nights(dreams))
        self._history.set_dreams(dreams)
        attempted_dreams = [dream for dream in dreams if dream.status != DreamStatus.MISSED_STALE]
        self._journal_container.set_content(self._create_latest_journal(attempted_dreams))

    def _create_latest_journal(self, dreams: list[Dream]) -> QWidget:
        """`dreams` are newest first."""
        error_banner = None
        if dreams and dreams[0].has_failed and (problem := formatting.get_dream_problem(dreams[0])):
            problem = formatting.prefix_problem("The last dream didn't finish.", problem)
            error_banner = create_error_banner(self._tasks.signals, problem)

        dream = next((dream for dream in dreams if dream.journal and not dream.undone), None)
        if not dream:
            hint = (
                "Each night, a dream turns the day's memories into wisdom, and leaves its journal here. "
                "Choose Dream now to have one at once."
            )
            heading = create_paragraph("No journal yet", "heading")
            return create_column(heading, create_paragraph(hint, "muted"), error_banner, spacing=6)

        title = "LAST NIGHT" if dream.night == clock.get_current_night() else "THE LATEST JOURNAL"
        subtitle = formatting.join_with_dots(
            formatting.format_dream_outcome(dream), formatting.format_timestamp(dream.began_at)
        )
        return create_column(
            create_row(create_label(title, "section_title"), (create_elided_label(subtitle, "small"), 1), spacing=12),
            error_banner,
            create_journal_view(dream.journal or ""),
            STRETCH,
            create_row(create_button("See what changed", partial(self.show_dream, dream.id), "link"), STRETCH),
            spacing=10,
        )
