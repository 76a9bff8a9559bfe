"""A memory as users see it: its content, its state, and what is computed from its uses and related memories."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import chain

from animawake.memory import decay
from animawake.memory.audiences import list_audiences
from animawake.memory.events import Event, get_event
from animawake.memory.usage import MemoryUsage, aggregate_usage
from animawake.store.entity_store import EntityStore
from animawake.store.enums import MemoryKind, MemoryStatus
from animawake.store.fields import CONFLICT_FIELD, EVIDENCE_FIELD, MEMORY_STATUS_FIELD, TAG_FIELD
from animawake.store.items import Memory, MemoryContent

type _Predecessors = Mapping[str, list[Memory]]  # by successor id; empty for any other id


class MemoryView(MemoryContent):
    status: str
    ended_at: datetime | None  # when it stopped being current
    successor: str | None
    pinned: bool
    tags: list[str]
    audiences: list[str]
    event: Event | None
    evidence: list[str]
    conflicts_with: list[str]
    replaces: list[str]  # what it superseded
    merged: list[str]  # its merged duplicates, whose tags, uses and evidence it includes
    uses: int
    salience: float | None
    accessibility: float | None
    feel: str | None
    confidence: float | None


def build_memory_views(entity_store: EntityStore, memories: Sequence[Memory]) -> list[MemoryView]:
    """Build them in a few queries, however many there are. A view names no memory outside `entity_store.audiences`."""
    if not memories:
        return []
    predecessors = _load_predecessors(entity_store, memories)
    duplicates = {memory.id: _list_duplicates(memory, predecessors) for memory in memories}
    decay_times = decay.get_decay_times(entity_store)
    survivor_ids = {memory.id: memory.id for memory in memories}
    survivor_ids |= {duplicate.id: memory_id for memory_id, group in duplicates.items() for duplicate in group}
    usage_by_id = aggregate_usage(entity_store, survivor_ids, decay_times.confidence)
    evidence_ids = {memory.id: _merge_evidence_ids([memory, *duplicates[memory.id]]) for memory in memories}

    # Unfiltered, because confidence counts all evidence and a chain of conflict marks can pass through any audience.
    unfiltered_store = entity_store.without_audience_filter()
    conflict_ids = _find_conflicts(unfiltered_store, memories, predecessors)
    successor_ids = [memory.successor for memory in memories if memory.successor]
    related = unfiltered_store.get_memories(chain(*evidence_ids.values(), *conflict_ids.values(), successor_ids))
    current_ids = {memory.id for memory in related.values() if memory.status == MemoryStatus.CURRENT}
    hidden_ids = {memory.id for memory in related.values() if not memory.is_visible_to(entity_store.audiences)}
    visible_ids = related.keys() - hidden_ids

    def build_view(memory: Memory) -> MemoryView:
        usage = usage_by_id[memory.id]
        is_trace = memory.kind == MemoryKind.TRACE
        is_current = memory.status == MemoryStatus.CURRENT
        successor_id = None if is_current or memory.successor in hidden_ids else memory.successor
        group = [memory, *duplicates[memory.id]]
        return MemoryView(
            **{**vars(memory), "successor": successor_id},
            tags=sorted({tag for member in group for tag in member.list_field_suffixes(TAG_FIELD)}),
            audiences=list_audiences(memory),
            event=get_event(memory),
            evidence=[evidence_id for evidence_id in evidence_ids[memory.id] if evidence_id in visible_ids],
            conflicts_with=sorted(conflict_ids[memory.id] & current_ids & visible_ids) if is_current else [],
            replaces=sorted(old.id for old in predecessors[memory.id] if old.status == MemoryStatus.SUPERSEDED),
            merged=sorted(duplicate.id for duplicate in duplicates[memory.id]),
            uses=usage.use_count,
            accessibility=_compute_accessibility(memory, usage, decay_times.fade) if is_trace else None,
            feel=decay.get_feel(decay.count_nights(memory.at, decay_times.feel)) if is_trace else None,
            confidence=_compute_confidence(memory, usage, len(current_ids.intersection(evidence_ids[memory.id]))),
        )

    return [build_view(memory) for memory in memories]


def list_evidence_ids(memory: Memory) -> list[str]:
    """Return the sources of `memory`, followed by the evidence that was linked to it later."""
    return list(dict.fromkeys([*memory.sources, *memory.list_field_suffixes(EVIDENCE_FIELD)]))


def _merge_evidence_ids(memories: Sequence[Memory]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(map(list_evidence_ids, memories))))


def _compute_accessibility(trace: Memory, usage: MemoryUsage, faded_at: datetime | None) -> float:
    last_access = max(trace.at, usage.last_used_at or trace.at)
    unused_nights = 0 if trace.pinned else decay.count_nights(last_access, faded_at)
    return round(decay.compute_accessibility(unused_nights, trace.salience), 4)


def _compute_confidence(memory: Memory, usage: MemoryUsage, evidence_count: int) -> float | None:
    if memory.kind not in (MemoryKind.WISDOM, MemoryKind.CONNECTION):
        return None
    return round(decay.compute_confidence(memory.kind, evidence_count, usage.helped_count, usage.misled_count), 4)


def _load_predecessors(entity_store: EntityStore, memories: Sequence[Memory]) -> _Predecessors:
    """Load the memories whose successor is one of `memories`, and follow merges transitively."""
    predecessors = defaultdict(list)
    visited_ids: set[str] = set()
    frontier = {memory.id for memory in memories}
    while frontier:
        batch = entity_store.list_memories_by("successor", frontier)
        for memory in batch:
            predecessors[str(memory.successor)].append(memory)
        visited_ids |= frontier
        frontier = {memory.id for memory in batch if memory.status == MemoryStatus.MERGED} - visited_ids
    return predecessors


def _list_duplicates(memory: Memory, predecessors: _Predecessors) -> list[Memory]:
    """Return the memories that were merged into `memory`, directly or transitively."""
    group = [memory]
    for member in group:
        group += [other for other in predecessors[member.id] if other.status == MemoryStatus.MERGED]
    return group[1:]


def _find_conflicts(
    entity_store: EntityStore, memories: Sequence[Memory], predecessors: _Predecessors
) -> dict[str, set[str]]:
    """Map each memory's id to its marked conflicts, other corrections of the same memory, and blocked corrections."""
    correction_ids = defaultdict(set)
    superseded_ids = (memory.supersedes for memory in memories if memory.supersedes)
    for correction in entity_store.list_memories_by("supersedes", superseded_ids):
        correction_ids[correction.supersedes].add(correction.id)
    conflicts = _find_marked_conflicts(entity_store, memories)
    for memory in memories:
        conflict_ids = conflicts[memory.id]
        conflict_ids |= correction_ids[memory.supersedes]
        conflict_ids |= {old.id for old in predecessors[memory.id] if _has_blocked_correction(old)}
        if _has_blocked_correction(memory):
            conflict_ids.add(str(memory.successor))
        conflict_ids.discard(memory.id)
    return conflicts


def _find_marked_conflicts(entity_store: EntityStore, memories: Sequence[Memory]) -> dict[str, set[str]]:
    """Map each memory's id to the ids in its conflict marks, and to their later versions that inherited the mark."""
    conflicts = {memory.id: set(memory.list_field_suffixes(CONFLICT_FIELD)) for memory in memories}
    pairs = [(memory_id, other_id) for memory_id, other_ids in conflicts.items() for other_id in other_ids]
    while pairs:
        others = entity_store.get_memories(other_id for _, other_id in pairs)
        next_pairs = []
        for memory_id, other_id in pairs:
            other = others.get(other_id)
            if other and memory_id in other.list_field_suffixes(CONFLICT_FIELD):
                conflicts[memory_id].add(other_id)
                if other.status == MemoryStatus.SUPERSEDED and other.successor:
                    next_pairs.append((memory_id, other.successor))
        pairs = next_pairs
    return conflicts


def _has_blocked_correction(memory: Memory) -> bool:
    """Return whether `memory` is still current although it was superseded, as when it is pinned."""
    assertion = memory.get_field(MEMORY_STATUS_FIELD)
    if assertion is None or memory.status != MemoryStatus.CURRENT:
        return False
    return assertion["status"] == MemoryStatus.SUPERSEDED
