"""Draws each wisdom as a star whose radius grows with its confidence, linked to a dot for each of its insights."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from random import Random
from typing import override

from PySide6.QtCore import QEvent, QObject, QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QRadialGradient
from PySide6.QtWidgets import QWidget

from animawake.desktop.widgets.controls import configure_widget, create_button, create_label, create_paragraph
from animawake.desktop.widgets.layout import ContentContainer, create_column
from animawake.memory.views import MemoryView
from animawake.text.formatting import truncate_text

MAX_STARS = 12
MAX_INSIGHT_DOTS = 7  # per star
BACKGROUND_DOT_COUNT = 46
GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))  # spreads any number of points evenly
STAR_COLOR = QColor("#f6c56e")
DOT_COLOR = QColor("#cfcbff")


class WisdomGraph(ContentContainer):
    """The caption describes the star that was last hovered or focused, and initially the newest."""

    def __init__(self, wisdoms: Sequence[MemoryView], open_memory: Callable[[str], None]) -> None:
        super().__init__()
        self._canvas = QWidget()
        self._wisdom_by_button: dict[QWidget, MemoryView] = {}
        for wisdom in sorted(wisdoms, key=lambda wisdom: wisdom.at):
            button = create_button("", partial(open_memory, wisdom.id))
            configure_widget(button, "star", f"Wisdom: {wisdom.text[:200]}")
            button.setParent(self._canvas)
            button.setFixedSize(30, 30)
            button.installEventFilter(self)
            self._wisdom_by_button[button] = wisdom
        self._canvas.installEventFilter(self)
        self._canvas.setMinimumSize(180, 190)

        self._caption_label = create_paragraph("", "star")
        self._caption_label.setFixedHeight(3 * self.fontMetrics().lineSpacing() + 2)
        self._confidence_label = create_label("", "small")
        for label in (self._caption_label, self._confidence_label):
            label.setAlignment(Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignBottom)
        self.set_content(create_column((self._canvas, 1), self._caption_label, self._confidence_label, spacing=3))
        self._highlight_star(list(self._wisdom_by_button)[-1])

    @override
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if watched is self._canvas:
            if event.type() == QEvent.Type.Resize:
                self._position_stars()
        elif event.type() in (QEvent.Type.Enter, QEvent.Type.FocusIn) and isinstance(watched, QWidget):
            self._highlight_star(watched)
        return False

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        rng = Random(3)  # a fixed seed, so that every repaint is identical
        for _ in range(BACKGROUND_DOT_COUNT):
            position = QPointF(rng.random() * self._canvas.width(), rng.random() * self._canvas.height())
            _draw_circle(painter, position, rng.uniform(0.5, 1), _apply_opacity(DOT_COLOR, rng.uniform(0.12, 0.4)))
        for button, wisdom in self._wisdom_by_button.items():
            center = QPointF(button.geometry().center()) + QPointF(1, 1)
            _draw_star(painter, center, wisdom, is_highlighted=button is self._highlighted_button)

    def _position_stars(self) -> None:
        """Arrange the stars on a spiral that fills the canvas."""
        bounds = self._canvas.rect()
        for index, button in enumerate(self._wisdom_by_button):
            relative_radius = math.sqrt((index + 0.4) / len(self._wisdom_by_button))
            angle = index * GOLDEN_ANGLE + 2.4
            x = math.cos(angle) * (bounds.width() / 2 - 36)
            y = math.sin(angle) * (bounds.height() / 2 - 34)
            button.move(bounds.center() + (QPointF(x, y) * relative_radius).toPoint() - button.rect().center())

    def _highlight_star(self, button: QWidget) -> None:
        self._highlighted_button = button
        wisdom = self._wisdom_by_button[button]
        self._caption_label.setText(truncate_text(wisdom.text, 70))
        self._confidence_label.setText(f"Wisdom · {wisdom.confidence or 0:.0%} confidence")
        self.update()


def _draw_star(painter: QPainter, center: QPointF, wisdom: MemoryView, *, is_highlighted: bool) -> None:
    rng = Random(wisdom.text)
    dot_count = min(len(wisdom.evidence), MAX_INSIGHT_DOTS)
    start_angle = rng.uniform(0, math.tau)
    for index in range(dot_count):
        angle = start_angle + math.tau * (index + rng.uniform(-0.2, 0.2)) / max(dot_count, 3)
        dot_center = center + QPointF(math.cos(angle), math.sin(angle)) * rng.uniform(23, 37)
        painter.setPen(_apply_opacity(DOT_COLOR, 0.6 if is_highlighted else 0.25))
        painter.drawLine(center, dot_center)
        _draw_circle(painter, dot_center, 2, _apply_opacity(DOT_COLOR, 1 if is_highlighted else 0.8))
    radius = 1.5 + 5 * (wisdom.confidence or 0)
    glow = QRadialGradient(center, radius * (6 if is_highlighted else 3.6))
    glow.setStops([(stop, _apply_opacity(STAR_COLOR, opacity)) for stop, opacity in ((0, 0.55), (0.35, 0.16), (1, 0))])
    _draw_circle(painter, center, glow.radius(), glow)
    _draw_circle(painter, center, radius, STAR_COLOR.lighter(125) if is_highlighted else STAR_COLOR)


def _draw_circle(painter: QPainter, center: QPointF, radius: float, fill: QColor | QRadialGradient) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(fill)
    painter.drawEllipse(center, radius, radius)


def _apply_opacity(color: QColor, opacity: float) -> QColor:
    return QColor(color.red(), color.green(), color.blue(), round(255 * opacity))
