"""The light and dark themes, selected by the system's color scheme."""

from collections.abc import Mapping
from enum import StrEnum, auto
from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from animawake.paths import get_resource_path


class Color(StrEnum):
    """Each value is also a variable of `window.qss`."""

    BACKGROUND = auto()
    SIDEBAR = auto()
    CARD = auto()
    DIVIDER = auto()
    BORDER = auto()  # of a control
    SELECTION = auto()
    TEXT = auto()
    MUTED = auto()
    ACCENT = auto()
    ACCENT_LIGHT = auto()
    SUCCESS = auto()
    HIGHLIGHT = auto()
    ERROR = auto()
    PRIMARY = auto()  # behind white text
    PRIMARY_HOVER = auto()


LIGHT_COLORS = {
    Color.BACKGROUND: "#f8f7f5",
    Color.SIDEBAR: "#f1efec",
    Color.CARD: "#ffffff",
    Color.DIVIDER: "#e8e5e1",
    Color.BORDER: "#d7d4d0",
    Color.SELECTION: "#e9e7fa",
    Color.TEXT: "#23212e",
    Color.MUTED: "#686577",
    Color.ACCENT: "#564ecb",
    Color.ACCENT_LIGHT: "#cdc9f7",
    Color.SUCCESS: "#1d7a63",
    Color.HIGHLIGHT: "#b8791a",
    Color.ERROR: "#bd3f2c",
    Color.PRIMARY: "#5f57d6",
    Color.PRIMARY_HOVER: "#5049bf",
}
DARK_COLORS = LIGHT_COLORS | {
    Color.BACKGROUND: "#16161e",
    Color.SIDEBAR: "#111118",
    Color.CARD: "#1e1e29",
    Color.DIVIDER: "#2a2a38",
    Color.BORDER: "#3a3a4c",
    Color.SELECTION: "#2c2a4b",
    Color.TEXT: "#e9e8f2",
    Color.MUTED: "#9c9ab0",
    Color.ACCENT: "#aaa4ff",
    Color.ACCENT_LIGHT: "#3b3775",
    Color.SUCCESS: "#62cdb0",
    Color.HIGHLIGHT: "#eebb66",
    Color.ERROR: "#f58f7c",
}
FONT_SCALES = {"small_font": 0.9, "prose_font": 1.1, "heading_font": 1.2, "title_font": 1.7}


def follow_system_theme(app: QApplication) -> None:
    def apply_color_scheme(scheme: Qt.ColorScheme) -> None:
        _apply_colors(app, DARK_COLORS if scheme == Qt.ColorScheme.Dark else LIGHT_COLORS)

    app.setStyle("Fusion")
    app.styleHints().colorSchemeChanged.connect(apply_color_scheme)
    apply_color_scheme(app.styleHints().colorScheme())


def get_color(color: Color) -> QColor:
    """Return `color` in the active theme, for widgets that paint themselves."""
    is_dark = QApplication.palette().window().color().lightness() < 128
    return QColor((DARK_COLORS if is_dark else LIGHT_COLORS)[color])


def load_icon(icon_name: str) -> QIcon:
    return QIcon(str(get_resource_path(f"icons/{icon_name}.svg")))


def _apply_colors(app: QApplication, colors: Mapping[Color, str]) -> None:
    roles = QPalette.ColorRole
    palette = QPalette(QColor(colors[Color.CARD]), QColor(colors[Color.BACKGROUND]))
    for text_role in (roles.WindowText, roles.Text, roles.ButtonText):
        palette.setColor(text_role, QColor(colors[Color.TEXT]))
        palette.setColor(QPalette.ColorGroup.Disabled, text_role, QColor(colors[Color.MUTED]))
    palette.setColor(roles.Base, QColor(colors[Color.CARD]))
    palette.setColor(roles.PlaceholderText, QColor(colors[Color.MUTED]))
    palette.setColor(roles.Highlight, QColor(colors[Color.PRIMARY]))
    app.setPalette(palette)

    variables = {color.value: value for color, value in colors.items()}
    variables |= {name: f"{app.font().pointSizeF() * scale:.1f}pt" for name, scale in FONT_SCALES.items()}
    variables["icon_directory"] = get_resource_path("icons").as_posix()
    template = Template(get_resource_path("window.qss").read_text(encoding="utf-8"))
    app.setStyleSheet(template.substitute(variables))
