"""A list view of short texts, each with a subtitle and a colored dot."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import override

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QPoint, QRect, QSize, QStringListModel, Qt, Signal
from PySide6.QtGui import QFontMetrics, QPainter
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from animawake.desktop.theme import Color, get_color
from animawake.desktop.widgets.controls import MAX_ELIDED_LENGTH

type ModelIndex = QModelIndex | QPersistentModelIndex

# A longer list is loaded as a sliding window of this many rows, which scrolling moves by `OFFSET_STEP`.
MAX_LOADED_ROWS = 150
OFFSET_STEP = 50
HORIZONTAL_PADDING = 40
SCROLL_BAR_WIDTH = 8
MIN_CHARACTER_WIDTH = 3


@dataclass(frozen=True)
class ListRow:
    key: str
    text: str
    subtitle: str
    dot_color: Color = Color.ACCENT


class RowList(QListView):
    row_selected = Signal(str)  # the row's key; emitted only for user input
    offset_requested = Signal(int)  # the offset from which rows should now be loaded

    def __init__(self, accessible_name: str, max_lines: int = 2) -> None:
        super().__init__()
        self.rows: Sequence[ListRow] = []
        self.max_lines = max_lines
        self._model = QStringListModel(self)
        self._is_updating = False
        self._offset = 0
        self.setModel(self._model)
        self.setItemDelegate(_RowDelegate(self))
        self.setAccessibleName(accessible_name)
        self.setUniformItemSizes(max_lines == 1)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setMouseTracking(True)
        self.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.verticalScrollBar().setSingleStep(24)
        self.verticalScrollBar().valueChanged.connect(self._handle_scroll)
        self.clicked.connect(lambda: self.row_selected.emit(self.selected_key))

    @property
    def selected_key(self) -> str | None:
        return self.rows[self.currentIndex().row()].key if self.currentIndex().isValid() else None

    def set_rows(self, rows: Sequence[ListRow], selected_key: str | None, offset: int = 0) -> None:
        """Replace the rows without emitting a signal. If the list is scrolled, its top row keeps its position."""
        scroll_bar = self.verticalScrollBar()
        is_scrolled = bool(scroll_bar.value() or self._offset)
        top_index = self.indexAt(QPoint(1, 1))
        anchor_key = self.rows[top_index.row()].key if top_index.isValid() else None
        anchor_y = self.visualRect(top_index).top()

        self._is_updating = True
        self.rows = rows
        self._offset = offset
        self._model.setStringList([f"{row.text[:300]}. {row.subtitle}" for row in rows])  # for screen readers
        self.setCurrentIndex(self._find_index(selected_key))
        self.doItemsLayout()
        anchor_index = self._find_index(anchor_key)
        if is_scrolled and anchor_index.isValid():
            scroll_bar.setValue(scroll_bar.value() + self.visualRect(anchor_index).top() - anchor_y)
        else:
            scroll_bar.setValue(0)
        self._is_updating = False

    def select_row(self, key: str | None) -> None:
        """Change the selection without emitting `row_selected`."""
        self._is_updating = True
        self.setCurrentIndex(self._find_index(key))
        self._is_updating = False

    @override
    def currentChanged(self, current: ModelIndex, previous: ModelIndex) -> None:
        super().currentChanged(current, previous)
        if current.isValid() and not self._is_updating and (previous.isValid() or self.selectedIndexes()):
            self.row_selected.emit(self.selected_key)

    def _find_index(self, key: str | None) -> QModelIndex:
        return self._model.index(next((index for index, row in enumerate(self.rows) if row.key == key), -1))

    def _handle_scroll(self, position: int) -> None:
        if self._is_updating:
            return
        fraction = position / max(self.verticalScrollBar().maximum(), 1)
        if fraction > 0.8 and len(self.rows) == MAX_LOADED_ROWS:
            self.offset_requested.emit(self._offset + OFFSET_STEP)
        elif fraction < 0.2 and self._offset:
            self.offset_requested.emit(self._offset - OFFSET_STEP)


class _RowDelegate(QStyledItemDelegate):
    def __init__(self, view: RowList) -> None:
        super().__init__(view)
        self._view = view

    @override
    def sizeHint(self, option: QStyleOptionViewItem, index: ModelIndex) -> QSize:
        line_count = len(self._wrap_row_text(index)) + 1
        return QSize(1, (option.fontMetrics.height() + 2) * line_count + 18)

    @override
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        row = self._view.rows[index.row()]
        bounds = option.rect.adjusted(1, 1, -1, -1)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        _paint_background(painter, bounds, option.state)

        line_width = bounds.width() + 2 - HORIZONTAL_PADDING
        line_rect = QRect(bounds.left() + 28, bounds.top() + 8, line_width, option.fontMetrics.height() + 2)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(get_color(row.dot_color))
        painter.drawEllipse(bounds.left() + 11, line_rect.center().y() - 2, 7, 7)

        painter.setPen(get_color(Color.TEXT))
        for line in self._wrap_row_text(index):
            painter.drawText(line_rect, Qt.AlignmentFlag.AlignVCenter, line)
            line_rect.translate(0, line_rect.height())

        font = self._view.font()
        font.setPointSizeF(font.pointSizeF() * 0.9)
        painter.setFont(font)
        painter.setPen(get_color(Color.MUTED))
        [subtitle] = _wrap_text(row.subtitle, QFontMetrics(font), line_width, max_lines=1)
        painter.drawText(line_rect, Qt.AlignmentFlag.AlignVCenter, subtitle)
        painter.restore()

    def _wrap_row_text(self, index: ModelIndex) -> list[str]:
        view = self._view
        # The scroll bar's width is always reserved, so that showing it doesn't rewrap the rows.
        width = view.width() - HORIZONTAL_PADDING - SCROLL_BAR_WIDTH
        return _wrap_text(view.rows[index.row()].text, view.fontMetrics(), width, view.max_lines)


def _paint_background(painter: QPainter, bounds: QRect, state: QStyle.StateFlag) -> None:
    flags = QStyle.StateFlag
    if state & (flags.State_Selected | flags.State_MouseOver):
        has_keyboard_focus = state & flags.State_HasFocus and state & flags.State_KeyboardFocusChange
        painter.setPen(get_color(Color.ACCENT) if has_keyboard_focus else Qt.PenStyle.NoPen)
        painter.setBrush(get_color(Color.SELECTION if state & flags.State_Selected else Color.DIVIDER))
        painter.drawRoundedRect(bounds, 8, 8)


def _wrap_text(text: str, metrics: QFontMetrics, width: int, max_lines: int) -> list[str]:
    """Break `text` into at most `max_lines` lines of `width` pixels, and elide the last."""
    text = " ".join(text[:MAX_ELIDED_LENGTH].split())
    elided_text = metrics.elidedText(text[: width // MIN_CHARACTER_WIDTH], Qt.TextElideMode.ElideRight, width)
    if elided_text == text or max_lines == 1:
        return [elided_text]
    break_index = elided_text.rfind(" ") + 1 or len(elided_text) - 1
    return [text[:break_index], *_wrap_text(text[break_index:], metrics, width, max_lines - 1)]
