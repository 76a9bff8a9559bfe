"""Finds the versions of a memory: the memories that state the same thing in an earlier or a later text.

Two memories are versions of each other if one names the other in `supersedes`, if one is merged into the other, or
if both were read from one note section or lookup. A memory that lost a conflict is independent of the winner.
A correction that was not allowed to replace a memory is a version of it, but not the reverse.
"""

from collections.abc import Iterable

from animawake.store.entity_store import EntityStore
from animawake.store.enums import Actor, MemoryStatus, Origin
from animawake.store.fields import CONFLICT_FIELD, MEMORY_STATUS_FIELD, StatusAssertionData
from animawake.store.items import Change, Memory

_SOURCE_READING_STEPS = ("gather", "gaps")


def find_version_ids(entity_store: EntityStore, memory_ids: Iterable[str]) -> set[str]:
    """Return `memory_ids` and the ids of all their versions, including ids that have no row in this store."""
    version_ids = set(memory_ids)
    frontier = set(version_ids)
    while frontier:
        frontier = _find_adjacent_ids(entity_store, frontier) - version_ids
        version_ids |= frontier
    return version_ids


def _find_adjacent_ids(entity_store: EntityStore, memory_ids: set[str]) -> set[str]:
    """Return the ids of the versions that are linked directly to one of `memory_ids`."""
    memories = entity_store.get_memories(memory_ids)
    predecessors = entity_store.list_memories_by("successor", memory_ids)
    originals = entity_store.get_memories(memory.supersedes for memory in memories.values() if memory.supersedes)
    adjacent_ids = {memory.id for memory in entity_store.list_memories_by("supersedes", memory_ids)}
    adjacent_ids |= {memory.id for memory in predecessors if memory.status == MemoryStatus.MERGED}
    for memory in memories.values():
        if memory.supersedes and not _is_rejected(memory, originals.get(memory.supersedes)):
            adjacent_ids.add(memory.supersedes)
        if memory.successor and memory.status == MemoryStatus.MERGED:
            adjacent_ids.add(memory.successor)
    ended_ids = [memory.id for memory in predecessors if memory.status != MemoryStatus.CURRENT]
    for change in entity_store.get_history([*memories, *ended_ids]):
        if (successor_id := _get_next_version_id(change)) and memory_ids & {change.subject, successor_id}:
            adjacent_ids |= {change.subject, successor_id}
    return adjacent_ids


def _is_rejected(correction: Memory, original: Memory | None) -> bool:
    """Return whether `correction` only disputes `original`, because of a pin, its origin or its audience."""
    if original is None:
        return False
    if original.successor == correction.id:
        return original.status == MemoryStatus.CURRENT
    if correction.id in original.list_field_suffixes(CONFLICT_FIELD):
        return True
    return original.pinned and correction.origin != Origin.PERSON


def _get_next_version_id(change: Change) -> str | None:
    """Return the successor that `change` names, unless a proposal or an undo caused the change.

    An edit is also recorded in `supersedes`, but that is lost if the edited version was erased on its own.
    """
    if change.field != MEMORY_STATUS_FIELD or not change.value:
        return None
    assertion: StatusAssertionData = change.value
    if assertion["status"] != MemoryStatus.SUPERSEDED:
        return None
    is_edit = change.cause is None and change.actor != Actor.DREAM
    return assertion["successor"] if is_edit or change.cause in _SOURCE_READING_STEPS else None
