"""A calendar of nights, each colored by its outcome."""

from collections.abc import Callable
from datetime import date, timedelta
from functools import partial

from PySide6.QtCore import QLocale, Qt
from PySide6.QtWidgets import QGridLayout, QWidget

from animawake import clock
from animawake.api.viewmodels.growth import NightOutcome, NightSummary
from animawake.desktop.widgets.controls import configure_widget, create_button, create_label
from animawake.desktop.widgets.layout import STRETCH, ContentContainer, create_card, create_row

WEEKS_PER_PAGE = 5
OUTCOME_TITLES = {
    NightOutcome.DREAMT: "Dreamt",
    NightOutcome.CAUGHT_UP: "Caught up",
    NightOutcome.SERVER: "On the server",
    NightOutcome.MISSED: "Missed",
    NightOutcome.FAILED: "Failed",
}


class NightCalendar(ContentContainer):
    def __init__(self, open_dream: Callable[[str], None]) -> None:
        super().__init__()
        self._open_dream = open_dream
        self._summaries: dict[date, NightSummary] = {}
        self._page_index = 0  # 0 is the latest page
        self._grid_container = ContentContainer()
        self._title_label = create_label("", "section_title")
        self._later_button = create_button("Later nights", partial(self._move_page, -1), "icon", "forward")
        earlier_button = create_button("Earlier nights", partial(self._move_page, 1), "icon", "back")
        legend_items = [
            create_row(create_label("", f"legend {outcome}"), create_label(title, "small"), spacing=5)
            for outcome, title in OUTCOME_TITLES.items()
        ]
        card = create_card(
            create_row(self._title_label, STRETCH, earlier_button, self._later_button, spacing=0),
            self._grid_container,
            STRETCH,
            create_row(*legend_items[:3], STRETCH, spacing=10),
            create_row(*legend_items[3:], STRETCH, spacing=10),
            spacing=6,
        )
        self.set_content(card)
        self._render_page()

    def set_nights(self, summaries: dict[date, NightSummary]) -> None:
        self._summaries = summaries
        self._render_page()

    def _move_page(self, delta: int) -> None:
        self._page_index += delta
        self._render_page()

    def _render_page(self) -> None:
        current_night = clock.get_current_night()
        days_into_week = (current_night.isoweekday() - QLocale().firstDayOfWeek().value) % 7
        first_night = current_night - timedelta(days=days_into_week, weeks=WEEKS_PER_PAGE * (self._page_index + 1) - 1)
        nights = [first_night + timedelta(days=offset) for offset in range(7 * WEEKS_PER_PAGE)]
        self._later_button.setEnabled(self._page_index > 0)
        self._title_label.setText(f"NIGHTS · {first_night:%b} – {nights[-1]:%b %Y}".upper())

        grid = QWidget()
        layout = QGridLayout(grid)
        layout.setContentsMargins(0, 0, 0, 8)
        layout.setSpacing(5)
        for index, night in enumerate(nights):
            week, weekday = divmod(index, 7)
            if week == 0:
                layout.addWidget(create_label(f"{night:%a}"[0], "small"), 0, weekday, Qt.AlignmentFlag.AlignCenter)
            if night <= current_night:
                layout.addWidget(self._create_cell(night), 1 + week, weekday, Qt.AlignmentFlag.AlignCenter)
        self._grid_container.set_content(grid)

    def _create_cell(self, night: date) -> QWidget:
        summary = self._summaries.get(night)
        description = f"{night.day} {night:%B}: {OUTCOME_TITLES[summary.outcome] if summary else 'No dream'}"
        cell = create_button(str(night.day), lambda: self._open_dream(summary.dream_id) if summary else None)
        configure_widget(cell, f"day {summary.outcome}" if summary else "day", description)
        cell.setToolTip(description)
        cell.setEnabled(summary is not None and summary.outcome != NightOutcome.MISSED)
        cell.setFixedSize(30, 30)
        return cell
