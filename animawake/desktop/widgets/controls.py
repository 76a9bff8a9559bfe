"""Factories for labels, inputs and buttons. `role` selects a style in `window.qss`."""

from collections.abc import Callable, Iterator, Mapping
from typing import override

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QPainter, QPaintEvent, QShortcut
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QLabel,
    QLineEdit,
    QMenu,
    QPlainTextEdit,
    QProgressBar,
    QPushButton,
    QSizePolicy,
    QWidget,
)

from animawake.desktop import theme

type Callback = Callable[[], object]

MAX_LABEL_LENGTH = 3000  # in characters; laying out more would block the GUI thread
MAX_ELIDED_LENGTH = 400
PROGRESS_BAR_STEPS = 1000


def configure_widget[W: QWidget](widget: W, role: str = "", accessible_name: str = "") -> W:
    widget.setProperty("role", role)
    widget.setAccessibleName(accessible_name)
    return widget


def ignore_wheel_events[W: QWidget](field: W) -> W:
    """Make the mouse wheel scroll the page instead of changing the value of `field`."""
    field.wheelEvent = lambda event: event.ignore()  # type: ignore[method-assign]
    field.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
    return field


def iter_tab_stops(widget: QWidget) -> Iterator[QWidget]:
    """Yield the focusable descendants in layout order. Qt's default is creation order, which reloading changes."""
    if not widget.isVisible():
        return
    if widget.focusPolicy() & Qt.FocusPolicy.TabFocus and not widget.focusProxy():
        yield widget
        return
    children = widget.findChildren(QWidget, options=Qt.FindChildOption.FindDirectChildrenOnly)
    layout = widget.layout()
    for child in sorted(children, key=layout.indexOf) if layout else children:
        if not child.isWindow():
            yield from iter_tab_stops(child)


def add_shortcut(owner: QWidget, key_sequence: str, callback: Callback) -> None:
    """Add a shortcut that is active while `owner` is visible."""
    QShortcut(QKeySequence(key_sequence), owner, autoRepeat=False).activated.connect(callback)


def create_label(text: str, role: str = "") -> QLabel:
    """Return a single-line label that never interprets `text` as markup."""
    label = configure_widget(QLabel(), role)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setText(text)
    return label


def create_paragraph(text: str, role: str = "") -> QLabel:
    """Return a word-wrapped label that never widens its page."""
    label = create_label(text if len(text) <= MAX_LABEL_LENGTH else f"{text[:MAX_LABEL_LENGTH]}…", role)
    label.setWordWrap(True)
    label.setMinimumWidth(1)
    return label


def create_elided_label(text: str, role: str = "") -> QLabel:
    """Return a single-line label that fills the remaining width, and elides `text` to fit."""
    single_line = " ".join(text[:MAX_ELIDED_LENGTH].split())
    label = configure_widget(_ElidedLabel(single_line, textFormat=Qt.TextFormat.PlainText), role)
    label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    return label


def create_icon_label(icon_name: str, size: int) -> QLabel:
    label = QLabel()
    label.setPixmap(theme.load_icon(icon_name).pixmap(size, size))
    return label


def create_text_edit(accessible_name: str, text: str = "", *, read_only: bool = False) -> QPlainTextEdit:
    text_edit = configure_widget(QPlainTextEdit(text), accessible_name=accessible_name)
    text_edit.setReadOnly(read_only)
    text_edit.setTabChangesFocus(True)
    return text_edit


def create_line_edit(accessible_name: str, text: str = "", placeholder: str = "", *, masked: bool = False) -> QLineEdit:
    line_edit = configure_widget(QLineEdit(text), accessible_name=accessible_name)
    line_edit.setPlaceholderText(placeholder)
    line_edit.setEchoMode(QLineEdit.EchoMode.Password if masked else QLineEdit.EchoMode.Normal)
    return line_edit


def create_checkbox(title: str, *, checked: bool = False) -> QCheckBox:
    checkbox = configure_widget(QCheckBox(escape_mnemonics(title)), accessible_name=title)
    checkbox.setChecked(checked)
    return checkbox


def create_button(title: str, on_click: Callback, role: str = "", icon_name: str = "") -> QPushButton:
    """Return a button. With the role `icon`, `title` is only its tooltip and accessible name."""
    is_icon_only = role == "icon"
    caption = f" {title}" if icon_name else title
    button = configure_widget(QPushButton("" if is_icon_only else escape_mnemonics(caption)), role, title)
    if icon_name:
        button.setIcon(theme.load_icon(icon_name))
    button.setToolTip(title if is_icon_only else "")
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    button.setAutoDefault(False)
    button.setCursor(Qt.CursorShape.PointingHandCursor)
    button.clicked.connect(lambda: on_click())  # drops the signal's `checked` argument
    return button


def create_menu_button(title: str, icon_name: str, actions: Mapping[str, Callback]) -> QPushButton:
    button = create_button(title, lambda: None, "icon", icon_name)
    button.setMenu(QMenu(button))
    for action_title, callback in actions.items():
        button.menu().addAction(action_title, callback)
    return button


def create_progress_bar(accessible_name: str, fraction: float | None) -> QProgressBar:
    """Return a progress bar, which is indeterminate if `fraction` is None."""
    progress_bar = configure_widget(QProgressBar(), accessible_name=accessible_name)
    progress_bar.setRange(0, 0 if fraction is None else PROGRESS_BAR_STEPS)
    progress_bar.setValue(round(PROGRESS_BAR_STEPS * (fraction or 0)))
    return progress_bar


def escape_mnemonics(text: str) -> str:
    return text.replace("&", "&&")


class Dropdown[T](QComboBox):
    """A combo box with typed values. They are kept in Python, since Qt's item data turns a `StrEnum` into a `str`."""

    def __init__(self, accessible_name: str, titles: Mapping[T, str], selected_value: T | None = None) -> None:
        super().__init__()
        ignore_wheel_events(configure_widget(self, accessible_name=accessible_name))
        self._values = list(titles)
        self.addItems(list(titles.values()))
        self.setCurrentIndex(next((index for index, value in enumerate(titles) if value == selected_value), 0))

    @property
    def selected_value(self) -> T:
        return self._values[self.currentIndex()]


class _ElidedLabel(QLabel):
    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        elided_text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width())
        QPainter(self).drawText(self.rect(), Qt.AlignmentFlag.AlignVCenter, elided_text)
