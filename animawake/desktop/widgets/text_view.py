"""Read-only, selectable text. It is inserted as plain characters, so it is never interpreted as markup."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import override

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QColor, QFont, QTextBlockFormat, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QSizePolicy, QTextEdit, QWidget

from animawake.desktop.widgets.controls import MAX_LABEL_LENGTH, configure_widget, create_text_edit

type Span = tuple[str, QTextCharFormat]
type Highlighter = Callable[[str], Iterable[Span]]  # splits one line into spans

LINE_HEIGHT_PERCENT = 122
BLANK_LINE_HEIGHT_PERCENT = 55

PLAIN_FORMAT = QTextCharFormat()
QUOTE_FORMAT = QTextCharFormat()
QUOTE_FORMAT.setFontWeight(QFont.Weight.Medium)
JOURNAL_QUOTE_FORMAT = QTextCharFormat(QUOTE_FORMAT)
JOURNAL_QUOTE_FORMAT.setForeground(QColor("white"))
DATE_FORMAT = QTextCharFormat()
DATE_FORMAT.setForeground(QColor("#9492ad"))
DIFFERENCE_FORMAT = QTextCharFormat()
DIFFERENCE_FORMAT.setBackground(QColor(238, 187, 102, 90))


def create_text_view(text: str, role: str = "prose", highlighter: Highlighter | None = None) -> QWidget:
    """Return a view as tall as `text`; above `MAX_LABEL_LENGTH`, a scrolling one with no highlighting."""
    if len(text) <= MAX_LABEL_LENGTH:
        return configure_widget(_AutoHeightTextEdit(text, highlighter), role, text[:80])
    text_edit = create_text_edit("Text", text, read_only=True)
    text_edit.setMinimumHeight(280)
    return text_edit


def create_journal_view(journal: str) -> QWidget:
    """Return a text view in the colors for a `night_sky` background."""
    return create_text_view(journal, "journal", partial(highlight_quotes, quote_format=JOURNAL_QUOTE_FORMAT))


def highlight_quotes(line: str, quote_format: QTextCharFormat = QUOTE_FORMAT) -> Iterator[Span]:
    """Emphasize quotations, and dim parenthesized dates."""
    for fragment in re.split(r"(“[^“”]*”|\(\d+ \w+ \d{4}\))", line):
        if fragment.startswith("“"):
            yield fragment, quote_format
        elif fragment.startswith("(") and fragment.endswith(")"):
            yield fragment, DATE_FORMAT
        else:
            yield fragment, PLAIN_FORMAT


def create_diff_highlighter(other_text: str) -> Highlighter:
    """Return a highlighter that marks the words that are not in `other_text`."""
    other_words = set(re.findall(r"\w+", other_text.casefold()))

    def highlight_differences(line: str) -> Iterator[Span]:
        for index, fragment in enumerate(re.split(r"(\w+)", line)):
            is_word = index % 2 == 1
            yield fragment, DIFFERENCE_FORMAT if is_word and fragment.casefold() not in other_words else PLAIN_FORMAT

    return highlight_differences


class _AutoHeightTextEdit(QTextEdit):
    """Sized like a word-wrapped `QLabel`, which has no line spacing and can't break inside a long URL."""

    def __init__(self, text: str, highlighter: Highlighter | None) -> None:
        super().__init__(readOnly=True)
        self.setAcceptDrops(False)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.document().setDocumentMargin(0)
        self._insert_lines(text.splitlines(), highlighter)
        size_policy = QSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Minimum)
        size_policy.setHeightForWidth(True)
        self.setSizePolicy(size_policy)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._sizing_document = self.document().clone(self)

    @override
    def heightForWidth(self, width: int) -> int:
        self.ensurePolished()
        self._sizing_document.setDefaultFont(self.font())
        self._sizing_document.setDocumentMargin(0)
        self._sizing_document.setTextWidth(width)
        return math.ceil(self._sizing_document.size().height())

    @override
    def sizeHint(self) -> QSize:
        return QSize(1, self.fontMetrics().height())

    @override
    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def _insert_lines(self, lines: Iterable[str], highlighter: Highlighter | None) -> None:
        cursor = QTextCursor(self.document())
        block_format = QTextBlockFormat()
        for index, line in enumerate(lines):
            line_height = LINE_HEIGHT_PERCENT if line else BLANK_LINE_HEIGHT_PERCENT
            block_format.setLineHeight(line_height, QTextBlockFormat.LineHeightTypes.ProportionalHeight.value)
            if index == 0:
                cursor.setBlockFormat(block_format)
            else:
                cursor.insertBlock(block_format)
            for fragment, char_format in highlighter(line) if highlighter else [(line, PLAIN_FORMAT)]:
                cursor.insertText(fragment, char_format)
