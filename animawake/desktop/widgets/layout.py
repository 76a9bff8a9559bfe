"""Rows, columns and the other containers that lay out a page."""

from collections.abc import Mapping, Sequence
from typing import override

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QResizeEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QScrollArea,
    QSizePolicy,
    QStackedWidget,
    QTabBar,
    QVBoxLayout,
    QWidget,
)

from animawake.desktop.widgets.controls import (
    Callback,
    configure_widget,
    create_icon_label,
    create_label,
    create_paragraph,
)

# A widget, a widget with its stretch factor, `STRETCH`, or None, which is skipped.
type LayoutItem = QWidget | tuple[QWidget, int] | int | None
type Margin = int | tuple[int, int, int, int]  # all sides, or left, top, right and bottom

STRETCH = 1  # an expanding spacer


def create_row(*items: LayoutItem, spacing: int = 8, margin: Margin = 0, role: str = "") -> QFrame:
    frame = configure_widget(QFrame(), role)
    _install_layout(frame, QBoxLayout.Direction.LeftToRight, items, spacing, margin)
    return frame


def create_column(*items: LayoutItem, spacing: int = 12, margin: Margin = 0, role: str = "") -> QFrame:
    frame = configure_widget(QFrame(), role)
    _install_layout(frame, QBoxLayout.Direction.TopToBottom, items, spacing, margin)
    return frame


def align_top(widget: QWidget | None) -> QFrame:
    return create_column(widget, STRETCH, spacing=0)


def create_card(*items: LayoutItem, spacing: int = 12) -> QFrame:
    return create_column(*items, spacing=spacing, margin=20, role="card")


def create_section(title: str, *items: LayoutItem) -> QFrame | None:
    """Return a titled column, or None if all of `items` are None."""
    return create_column(create_label(title, "section_title"), *items, spacing=6) if any(items) else None


def create_settings_group(title: str, description: str, *items: LayoutItem) -> QFrame:
    description_label = create_paragraph(description, "muted") if description else None
    header = create_column(create_label(title, "heading"), description_label, spacing=4)
    return create_card(header, *items, spacing=14)


def create_setting_row(title: str, description: str, *controls: LayoutItem) -> QFrame:
    title_label = create_paragraph(title)
    description_label = create_paragraph(description, "small") if description else None
    return create_row((create_column(title_label, description_label, spacing=2), 1), *controls)


def create_separator() -> QFrame:
    return configure_widget(QFrame(), "separator")


def create_empty_state(icon_name: str, title: str, hint: str, *buttons: QWidget) -> QFrame:
    """Return the placeholder for a view with no data. `hint` says what to do next."""
    labels = [create_icon_label(icon_name, 56), create_paragraph(title, "heading"), create_paragraph(hint, "muted")]
    for label in labels:
        label.setAlignment(Qt.AlignmentFlag.AlignCenter)
    button_row = create_row(STRETCH, *buttons, STRETCH, margin=(0, 8, 0, 0))
    content = create_column(STRETCH, *labels, button_row, STRETCH, spacing=8)
    content.setMaximumWidth(400)
    return create_row(STRETCH, (content, 100), STRETCH, margin=16)


def create_scroll_area(
    content: QWidget, max_width: int = 1240, margin: Margin = 24, *, centered: bool = False
) -> QScrollArea:
    content.setMaximumWidth(max_width)
    scroll_area = QScrollArea()
    scroll_area.setWidgetResizable(True)
    scroll_area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    scroll_area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    leading_item = STRETCH if centered else None
    scroll_area.setWidget(create_row(leading_item, (content, 10_000), STRETCH, spacing=0, margin=margin))
    return scroll_area


def create_tabs(accessible_name: str, pages: Mapping[str, QWidget], role: str = "") -> tuple[QTabBar, QStackedWidget]:
    tab_bar = configure_widget(QTabBar(), role, accessible_name)
    tab_bar.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    stack = QStackedWidget()
    for title, page in pages.items():
        tab_bar.addTab(title)
        stack.addWidget(page)
    tab_bar.currentChanged.connect(stack.setCurrentIndex)
    return tab_bar, stack


def create_tabbed_page(title_area: QWidget, tab_bar: QTabBar, stack: QStackedWidget) -> QFrame:
    header = create_column(title_area, tab_bar, spacing=10, margin=(24, 18, 24, 0), role="header")
    return create_column(header, (stack, 1), spacing=0)


class ContentContainer(QFrame):
    """Holds at most one widget, which can be replaced."""

    def __init__(self, content: QWidget | None = None) -> None:
        super().__init__()
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._content: QWidget | None = None
        self.set_content(content)

    def set_content(self, content: QWidget | None) -> None:
        """Delete the old content. If it had the focus, the new widget with the same accessible name gets it."""
        focus_widget = self.focusWidget()
        focused_name = focus_widget.accessibleName() if focus_widget and focus_widget.hasFocus() else None
        if self._content:
            self._content.hide()
            self._content.deleteLater()
        self._content = content
        if not content:
            return
        self._layout.addWidget(content)
        if focused_name:
            for child in content.findChildren(QWidget):
                if child.accessibleName() == focused_name:
                    child.setFocus()


class ResponsiveRow(QFrame):
    """A row that becomes a column when it is narrower than `breakpoint_width`."""

    def __init__(self, breakpoint_width: int, *items: LayoutItem) -> None:
        super().__init__()
        self._breakpoint_width = breakpoint_width
        self._layout = _install_layout(self, QBoxLayout.Direction.LeftToRight, items, spacing=16, margin=0)
        self.setMinimumWidth(1)

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        is_wide = self.width() >= self._breakpoint_width
        self._layout.setDirection(QBoxLayout.Direction.LeftToRight if is_wide else QBoxLayout.Direction.TopToBottom)


class ClickableTile(ContentContainer):
    """Makes any `content` act as a button."""

    def __init__(self, accessible_name: str, content: QWidget, on_click: Callback, role: str = "tile") -> None:
        super().__init__(content)
        configure_widget(self, role, accessible_name)
        self._on_click = on_click
        self._layout.setContentsMargins(10, 8, 10, 8)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    @override
    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._on_click()

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self._on_click()
        else:
            super().keyPressEvent(event)


def _install_layout(
    frame: QFrame, direction: QBoxLayout.Direction, items: Sequence[LayoutItem], spacing: int, margin: Margin
) -> QBoxLayout:
    layout = QBoxLayout(direction, frame)
    layout.setSpacing(spacing)
    layout.setContentsMargins(*((margin,) * 4 if isinstance(margin, int) else margin))
    for item in items:
        if isinstance(item, int):
            layout.addStretch(item)
        elif isinstance(item, tuple):
            layout.addWidget(*item)
        elif item:
            layout.addWidget(item)
    return layout
