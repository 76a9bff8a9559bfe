"""The list of finished dreams, newest first. Consecutive missed nights share one row."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QLabel, QWidget

from animawake.api.viewmodels.growth import group_missed_nights, summarize_dream
from animawake.desktop.formatting import (
    format_dream_outcome,
    format_timestamp,
    get_dream_problem,
    uppercase_first_letter,
)
from animawake.desktop.widgets.controls import create_button, create_elided_label, create_label
from animawake.desktop.widgets.layout import STRETCH, ClickableTile, ContentContainer, create_column, create_row
from animawake.dream.runs import Dream, DreamStatus
from animawake.text.formatting import format_counter

INITIAL_ROW_COUNT = 8
ROW_COUNT_INCREMENT = 20


class DreamHistory(ContentContainer):
    def __init__(self, open_dream: Callable[[str], None]) -> None:
        super().__init__()
        self._open_dream = open_dream
        self._row_limit = INITIAL_ROW_COUNT
        self._groups: list[list[Dream]] = []

    def set_dreams(self, dreams: list[Dream]) -> None:
        self._groups = group_missed_nights(dreams)
        self._render_rows()

    def _show_more_rows(self) -> None:
        self._row_limit += ROW_COUNT_INCREMENT
        self._render_rows()

    def _render_rows(self) -> None:
        rows = [self._create_group_row(group) for group in self._groups[: self._row_limit]]
        if not rows:
            rows.append(create_row(create_elided_label("No dream yet.", "muted"), margin=(11, 0, 0, 10)))
        if len(self._groups) > self._row_limit:
            more_button = create_button("Show earlier dreams", self._show_more_rows, "link")
            rows.append(create_row(more_button, STRETCH, margin=10))
        header = create_row(create_label("HISTORY", "section_title"), margin=11)
        self.set_content(create_column(header, *rows, STRETCH, spacing=0, margin=10, role="card"))

    def _create_group_row(self, group: list[Dream]) -> QWidget:
        dream = group[0]
        if dream.status == DreamStatus.MISSED_STALE:
            missed_label = create_elided_label(f"Slept through {format_counter(len(group), 'nights')}", "small")
            return create_row(_create_time_label(""), (missed_label, 1), margin=(11, 0, 0, 0))
        start_time = uppercase_first_letter(format_timestamp(dream.began_at))
        problem = get_dream_problem(dream)
        content = create_row(
            _create_time_label(start_time),
            (create_elided_label(str(problem) if problem else summarize_dream(dream), "muted"), 1),
            create_label(format_dream_outcome(dream), "error" if dream.has_failed else "small"),
        )
        return ClickableTile(f"Dream of {start_time}", content, partial(self._open_dream, dream.id), "list_item")


def _create_time_label(text: str) -> QLabel:
    """Return a label as wide as a full timestamp, so that the rows align."""
    label = create_label(text)
    label.setFixedWidth(label.fontMetrics().horizontalAdvance("28 May 2026 at 00:00") + 8)
    return label
