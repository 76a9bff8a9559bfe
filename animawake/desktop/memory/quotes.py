"""Excerpts of memories that link to their details."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QWidget

from animawake import clock
from animawake.desktop.formatting import join_with_dots
from animawake.desktop.tasks import AppSignals
from animawake.desktop.widgets.controls import create_label, create_paragraph
from animawake.desktop.widgets.layout import ClickableTile, create_column, create_section
from animawake.memory.views import MemoryView
from animawake.review.proposals import MemoryQuote
from animawake.store.enums import MemoryStatus
from animawake.text.formatting import truncate_text

MAX_QUOTES = 12
MAX_EXCERPT_LENGTH = 300


def create_quote_section(
    signals: AppSignals, title: str, memories: Sequence[MemoryQuote | MemoryView]
) -> QWidget | None:
    """Return None if `memories` is empty."""
    tiles = [_create_quote_tile(signals, memory) for memory in memories[:MAX_QUOTES]]
    omitted_count = len(memories) - len(tiles)
    overflow_label = create_label(f"and {omitted_count:,} more", "small") if omitted_count else None
    return create_section(title, *tiles, overflow_label)


def _create_quote_tile(signals: AppSignals, memory: MemoryQuote | MemoryView) -> QWidget:
    status = None if memory.status == MemoryStatus.CURRENT else memory.status
    subtitle = join_with_dots(memory.kind.title(), clock.format_date(memory.at), status)
    excerpt = truncate_text(memory.text, MAX_EXCERPT_LENGTH)
    content = create_column(create_paragraph(excerpt), create_label(subtitle, "small"), spacing=3)
    return ClickableTile(excerpt, content, partial(signals.memory_requested.emit, memory.id))
