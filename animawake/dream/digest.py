"""Selects and formats what both the journal and the weekly reflection mention: themes, salient and fading traces."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

from animawake import clock
from animawake.dream import queries
from animawake.memory.views import MemoryView, build_memory_views
from animawake.nlp.summary import summarize_text
from animawake.store.entity_store import EntityStore
from animawake.store.enums import MemoryKind, Origin
from animawake.store.fields import TAG_FIELD
from animawake.store.filters import MemoryFilter
from animawake.store.items import Memory
from animawake.text.formatting import format_sentence, join_with_and
from animawake.text.sentences import strip_markup

FIRSTHAND_ORIGINS = (Origin.PERSON, Origin.AGENT, Origin.IMPORTED)  # neither derived by a dream nor read from outside
HIGH_SALIENCE = 0.55
MAX_SALIENT_CANDIDATES = 30
MAX_FADING_CANDIDATES = 15
MAX_SPELLING_SAMPLES = 5  # memories per tag
FADING_AGE = timedelta(days=28)
MAX_FADING_ACCESSIBILITY = 0.75
SPEAKER_PRONOUNS = {"assistant": "I", "user": "you"}


@dataclass(frozen=True)
class Remark:
    """A sentence or two of a journal or a reflection, with the memories that it derives from."""

    text: str
    source_ids: tuple[str, ...] = ()

    @classmethod
    def from_memories(cls, text: str, *sources: Memory | MemoryView) -> Self:
        return cls(text, tuple(source.id for source in sources))


def list_source_ids(remarks: Sequence[Remark]) -> list[str]:
    return list(dict.fromkeys(source_id for remark in remarks for source_id in remark.source_ids))


def quote_memory(memory: Memory | MemoryView) -> str:
    return f"“{summarize_text(memory.text, memory.speaker).rstrip('.')}”"


def describe_themes(entity_store: EntityStore, memory_filter: MemoryFilter, *, max_count: int) -> Remark | None:
    """List the most frequent tags of the matching memories, except those that mostly overlap a more frequent one."""
    ids_by_tag = queries.get_memory_ids_by_tag(entity_store, memory_filter)
    themes: list[str] = []
    covered_ids: set[str] = set()
    for tag in sorted(ids_by_tag, key=lambda tag: (-len(ids_by_tag[tag]), tag)):
        memory_ids = ids_by_tag[tag]
        if len(themes) == max_count or len(memory_ids) < 2:
            break
        if 2 * len(covered_ids.intersection(memory_ids)) <= len(memory_ids):
            themes.append(tag)
            covered_ids.update(memory_ids)
    quoted_tags = []
    sources = []
    for tag in themes:
        if samples := list(entity_store.get_memories(ids_by_tag[tag][:MAX_SPELLING_SAMPLES]).values()):
            quoted_tags.append(f"“{_restore_letter_case(tag, samples)}”")
            sources.append(samples[0])
    return Remark.from_memories(join_with_and(quoted_tags), *sources) if sources else None


def select_salient_traces(
    entity_store: EntityStore, memory_filter: MemoryFilter, *, max_count: int, min_salience: float = HIGH_SALIENCE
) -> list[Memory]:
    """Return the most salient of the matching traces, on distinct topics, in chronological order."""
    candidates = queries.list_most_salient_memories(
        entity_store, memory_filter, min_salience=min_salience, limit=MAX_SALIENT_CANDIDATES
    )
    selected: list[Memory] = []
    for trace in candidates:
        if not any(_is_same_topic(trace, other) for other in selected):
            selected.append(trace)
    return sorted(selected[:max_count], key=lambda trace: trace.at)


def format_traces(traces: Sequence[Memory], *, with_dates: bool) -> str:
    """Return sentences such as: On 8 May 2026, Ana said “…”."""
    if not with_dates and not any(trace.speaker for trace in traces):
        return format_sentence(join_with_and([quote_memory(trace) for trace in traces]))
    sentences = []
    previous_date = None
    for trace in traces:
        trace_date = clock.format_date(trace.at)
        date_phrase = "the same day, " if trace_date == previous_date else f"on {trace_date}, "
        attribution = f"{SPEAKER_PRONOUNS.get(trace.speaker, trace.speaker)} said" if trace.speaker else "I noted"
        sentences.append(format_sentence(f"{date_phrase if with_dates else ''}{attribution} {quote_memory(trace)}"))
        previous_date = trace_date
    return " ".join(sentences)


def find_fading_trace(entity_store: EntityStore, period: timedelta) -> Memory | None:
    """Return a salient trace that reached `FADING_AGE` within the last `period`, and has lost accessibility."""
    cutoff = clock.now() - FADING_AGE
    memory_filter = MemoryFilter(
        kinds=[MemoryKind.TRACE], origins=FIRSTHAND_ORIGINS, since=cutoff - period, until=cutoff
    )
    traces = queries.list_most_salient_memories(
        entity_store, memory_filter, min_salience=HIGH_SALIENCE, limit=MAX_FADING_CANDIDATES
    )
    for trace, view in zip(traces, build_memory_views(entity_store, traces), strict=True):
        if (view.accessibility or 1) < MAX_FADING_ACCESSIBILITY:
            return trace
    return None


def _is_same_topic(trace: Memory, other: Memory) -> bool:
    may_be_reply = bool(trace.speaker) and trace.session_id == other.session_id
    return may_be_reply or not set(trace.list_field_suffixes(TAG_FIELD)).isdisjoint(
        other.list_field_suffixes(TAG_FIELD)
    )


def _restore_letter_case(tag: str, memories: Sequence[Memory]) -> str:
    """Return the most frequent spelling of the lowercase `tag`, ignoring capitals that merely start a sentence."""
    pattern = re.compile(rf"(?:(?<=[\w,] )|(?=\w+ (?-i:[A-Z]))){re.escape(tag)}\b", re.IGNORECASE)
    spellings = Counter(
        spelling for memory in memories for spelling in pattern.findall(strip_markup(memory.text, memory.speaker))
    )
    return max(spellings, key=spellings.__getitem__, default=tag)
