"""Line charts of the memory count, the wisdom count and the mean confidence."""

from collections.abc import Callable
from datetime import date, timedelta
from typing import override

import pyqtgraph
from PySide6.QtCore import QEvent, QSize, Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QWidget

from animawake import clock
from animawake.api.viewmodels.growth import TimeSeries, Trends
from animawake.desktop.theme import Color, get_color
from animawake.desktop.widgets.controls import create_elided_label, create_label
from animawake.desktop.widgets.layout import STRETCH, create_card, create_row

CHART_HEIGHT = 72


def create_trend_row(trends: Trends) -> QWidget:
    return create_row(
        (_create_trend_card("Memories", trends.memories, Color.ACCENT, "{:,.0f}".format), 1),
        (_create_trend_card("Wisdom", trends.wisdom, Color.HIGHLIGHT, "{:,.0f}".format), 1),
        (_create_trend_card("Confidence", trends.confidence, Color.SUCCESS, "{:.0%}".format, min_range=0.2), 1),
        spacing=16,
    )


def _create_trend_card(
    title: str, series: TimeSeries, color: Color, format_value: Callable[[float], str], min_range: float = 0
) -> QWidget:
    """A `min_range` is the least extent of the y-axis. Without one, the series starts from zero."""
    title_label = create_label(title.upper(), "section_title")
    if not series:
        return create_card(
            title_label, create_label("–", "title"), create_label("None yet", "small"), STRETCH, spacing=4
        )
    today = clock.now().date()
    first_day, first_value = series[0]
    last_day, current_value = series[-1]

    earlier_values = (value for day, value in reversed(series) if day <= today - timedelta(weeks=1))
    previous_value = next(earlier_values, current_value if min_range else 0)
    change_text = ""
    if format_value(current_value) != format_value(previous_value):
        sign = "+" if current_value > previous_value else "−"
        change_text = f"{sign}{format_value(abs(current_value - previous_value))} this week"
    value_label = create_label(format_value(current_value), "title")
    value_row = create_row(value_label, (create_elided_label(change_text, "small"), 1), spacing=10)

    start_day = first_day - timedelta(days=1)
    default_caption = f"Since {clock.format_date(start_day)}"
    caption_label = create_elided_label(default_caption, "small")

    def show_point(point: tuple[date, float] | None) -> None:
        caption_label.setText(f"{clock.format_date(point[0])}: {format_value(point[1])}" if point else default_caption)

    points = [(start_day, first_value if min_range else 0), *series, (max(today, last_day), current_value)]
    chart = LineChart(points, color, min_range)
    chart.setAccessibleName(f"{title} over time, now {format_value(current_value)}")
    chart.point_hovered.connect(show_point)
    return create_card(title_label, value_row, chart, caption_label, spacing=4)


class LineChart(pyqtgraph.PlotWidget):  # type: ignore[misc]
    point_hovered = Signal(object)  # the day and value nearest to the pointer, or None

    def __init__(self, points: TimeSeries, color: Color, min_range: float) -> None:
        super().__init__(background=None, enableMenu=False)
        self._points = points
        self._color = color
        days = [day.toordinal() for day, _ in points]
        values = [value for _, value in points]
        padding = max(min_range - (max(values) - min(values)), min_range / 4) / 2
        baseline = min(values) - padding
        self._curve = self.plot(days, values, fillLevel=baseline, antialias=True)
        self.setRange(xRange=(days[0], days[-1]), yRange=(baseline, (max(values) + padding) * 1.03), padding=0)
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.getPlotItem().showAxes(False)
        self.getPlotItem().layout.setContentsMargins(0, 0, 0, 0)
        self.setFixedHeight(CHART_HEIGHT)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAcceptDrops(False)
        self._hover_marker = self.plot([], [], symbol="o", symbolSize=8, symbolPen=None)
        self._apply_theme()

    @override
    def sizeHint(self) -> QSize:
        return QSize(120, CHART_HEIGHT)

    @override
    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        x = self.getViewBox().mapSceneToView(event.position()).x()
        day, value = min(self._points, key=lambda point: abs(point[0].toordinal() - x))
        self._hover_marker.setData([day.toordinal()], [value], symbolBrush=get_color(self._color))
        self.point_hovered.emit((day, value))

    @override
    def leaveEvent(self, event: QEvent) -> None:
        self._hover_marker.setData([], [])
        self.point_hovered.emit(None)

    @override
    def wheelEvent(self, event: QEvent) -> None:
        event.ignore()  # so that the page scrolls

    @override
    def changeEvent(self, event: QEvent) -> None:
        # The base constructor also sends this event, before `_curve` exists.
        if event.type() == QEvent.Type.StyleChange and "_curve" in vars(self):
            self._apply_theme()

    def _apply_theme(self) -> None:
        color = get_color(self._color)
        self._curve.setPen(pyqtgraph.mkPen(color, width=2 * self.devicePixelRatioF()))
        color.setAlpha(34)
        self._curve.setBrush(color)
