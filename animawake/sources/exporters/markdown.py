"""Renders an entity's memory as Markdown pages, for a person to read."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from animawake import clock
from animawake.memory.views import MemoryView, build_memory_views
from animawake.sources.exporters import queries
from animawake.store.entity_store import EntityStore
from animawake.store.enums import MemoryKind, RecordStatus
from animawake.store.fields import DESCRIPTION_FIELD
from animawake.store.filters import MemoryFilter
from animawake.store.items import Memory
from animawake.store.record_types import JOURNAL_RECORD
from animawake.text.formatting import truncate_text
from animawake.text.sanitization import sanitize_text

MAX_EVIDENCE_LENGTH = 200  # characters
_PAGE_TITLES = {
    MemoryKind.FACT: "Facts",
    MemoryKind.WISDOM: "Wisdom",
    MemoryKind.INSIGHT: "Insights",
    MemoryKind.OBSERVATION: "Observations",
    MemoryKind.CONNECTION: "Connections",
    MemoryKind.REFLECTION: "Reflections",
}
# An underscore between two alphanumeric characters is not emphasis, so snake_case stays readable.
_INLINE_MARKER = re.compile(r"[\\`*\[~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w{1,32};)")
_BEFORE_BLOCK_MARKER = re.compile(r"^(?:(?=[-+=#>|:])|\d{1,9}(?=[.)](?:\s|$)))")


class _ExportPage(NamedTuple):
    path: str
    title: str
    lines: list[str]


def render_pages(entity_store: EntityStore) -> Iterator[tuple[str, str]]:
    """Yield the relative path and text of each non-empty page, and lastly of the index page."""
    links = []
    for page in _build_pages(entity_store):
        if page.lines:
            links.append(f"- [{page.title}]({page.path})")
            yield page.path, "\n".join([f"# {page.title}", "", *page.lines, ""]).replace("\n\n\n", "\n\n")
    description = entity_store.get_entity_record().get_field(DESCRIPTION_FIELD)
    introduction = escape_text(description or f"Exported on {clock.format_date(clock.now())}.")
    heading = f"# The memory of {_escape_field(entity_store.name)}"
    yield "README.md", "\n".join([heading, "", introduction, "", *links, ""])


def escape_text(text: str, indent: str = "  ") -> str:
    """Return Markdown that renders as `text`, with no markup of its own. `indent` keeps it inside its list item."""
    return f"\n{indent}".join(map(_escape_line, sanitize_text(text).strip().split("\n")))


def _build_pages(entity_store: EntityStore) -> Iterator[_ExportPage]:
    for kind, title in _PAGE_TITLES.items():
        memories = entity_store.list_memories(MemoryFilter(kinds=[kind]))
        yield _ExportPage(f"{title.lower()}.md", title, _format_memories(entity_store, memories))
    journals = [
        f"\n## {clock.format_date(record.at)}\n\n{escape_text(record.private['text'], indent='')}"
        for record in entity_store.list_records(JOURNAL_RECORD, status=RecordStatus.CURRENT)
        if record.private
    ]
    yield _ExportPage("journal.md", "Dream journal", journals)
    for month, group in groupby(queries.list_trace_times(entity_store), lambda at: f"{clock.to_local_time(at):%Y-%m}"):
        times = list(group)
        traces = entity_store.list_memories(MemoryFilter(kinds=[MemoryKind.TRACE], since=times[0], until=times[-1]))
        lines = _format_sessions(_build_sorted_views(entity_store, traces))
        yield _ExportPage(f"sessions/{month}.md", f"Sessions of {month}", lines)
    memories = queries.list_noncurrent_memories(entity_store)
    yield _ExportPage("past.md", "No longer current", _format_memories(entity_store, memories))


def _build_sorted_views(entity_store: EntityStore, memories: list[Memory]) -> list[MemoryView]:
    return build_memory_views(entity_store, sorted(memories, key=lambda memory: (memory.at, memory.recorded_at)))


def _format_sessions(traces: Iterable[MemoryView]) -> list[str]:
    lines_by_session: dict[tuple[str, str | None], list[str]] = {}
    for trace in traces:
        title = " · ".join(filter(None, (clock.format_date(trace.at), trace.project, trace.session)))
        lines = lines_by_session.setdefault((title, trace.session_id), [f"\n## {_escape_field(title)}\n"])
        lines.append(f"- {clock.to_local_time(trace.at):%H:%M} {_format_text(trace)}")
    return [line for lines in lines_by_session.values() for line in lines]


def _format_memories(entity_store: EntityStore, memories: list[Memory]) -> list[str]:
    lines = []
    for memory in _build_sorted_views(entity_store, memories):
        lines.append(f"- {_format_text(memory)} *({_format_metadata(memory)})*")
        if memory.lesson:
            lines.append(f"  - Lesson: {escape_text(memory.lesson, indent=' ' * 4)}")
        for evidence in entity_store.get_memories(memory.evidence).values():
            lines.append(f"  - From: {escape_text(truncate_text(evidence.text, MAX_EVIDENCE_LENGTH))}")
    return lines


def _format_metadata(memory: MemoryView) -> str:
    parts = [
        clock.format_date(memory.at),
        memory.id[:8],
        "pinned" if memory.pinned else None,
        memory.project,
        f"about {memory.about}" if memory.about else None,
        *(f"#{tag}" for tag in memory.tags),
        f"confidence {memory.confidence:.0%}" if memory.confidence is not None else None,
        *(f"disputed by {memory_id[:8]}" for memory_id in memory.conflicts_with),
        f"{memory.status} on {clock.format_date(memory.ended_at)}" if memory.ended_at else None,
        f"see {memory.successor[:8]}" if memory.successor else None,
    ]
    return _escape_field(", ".join(filter(None, parts)))


def _format_text(memory: MemoryView) -> str:
    text = escape_text(memory.text.removeprefix(f"{memory.speaker}:"))
    return f"**{_escape_field(memory.speaker)}:** {text}" if memory.speaker else text


def _escape_field(text: str) -> str:
    """Return `text` escaped, on one line."""
    return escape_text(" ".join(text.split()))


def _escape_line(line: str) -> str:
    line = line.rstrip().expandtabs(4)
    content = line.lstrip()
    indentation = "\N{NO-BREAK SPACE}" * (len(line) - len(content))  # spaces would open a code block
    content = _INLINE_MARKER.sub(r"\\\g<0>", content).replace("<", "&lt;")
    return indentation + _BEFORE_BLOCK_MARKER.sub(r"\g<0>\\", content)
