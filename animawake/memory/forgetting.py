"""Forgets a memory on request, or previews which memories that would erase."""

from contextlib import suppress
from enum import StrEnum

from animawake.memory import queries
from animawake.memory.views import MemoryView, build_memory_views
from animawake.store import versions
from animawake.store.entity_store import EntityStore
from animawake.store.enums import Actor
from animawake.store.record_types import TOMBSTONE_RECORD
from animawake.store.writer import begin_write


class AffectedRelation(StrEnum):
    """How a memory that would be erased relates to the requested one."""

    REQUESTED = "requested"
    VERSION = "version"  # includes a merged duplicate
    DERIVED = "derived"


class AffectedMemory(MemoryView):
    relation: AffectedRelation


class _RollbackError(Exception):
    """Aborts the transaction of a preview."""


def forget_memory(entity_store: EntityStore, memory_id: str, *, keep_versions: bool = False) -> set[str]:
    """Erase the memory whose id starts with `memory_id`, and return the ids of all memories that were erased."""
    with begin_write(entity_store, Actor.PERSON) as writer:
        memory = entity_store.resolve_memory(memory_id)
        start_position = entity_store.get_position()
        stored_ids = set(queries.list_memory_ids(entity_store))
        writer.forget_memory(memory, with_versions=not keep_versions)
        tombstones = entity_store.list_records(TOMBSTONE_RECORD, after_position=start_position)
        return stored_ids.intersection(tombstone.subject for tombstone in tombstones)


def preview_forget(entity_store: EntityStore, memory_id: str, *, keep_versions: bool = False) -> list[AffectedMemory]:
    """Return what `forget_memory` would erase, the requested memory first. It runs that, and rolls it back."""
    memory_id = entity_store.resolve_memory(memory_id).id
    with suppress(_RollbackError), entity_store.database.begin_transaction():
        erased_ids = forget_memory(entity_store, memory_id, keep_versions=keep_versions)
        raise _RollbackError
    relations = dict.fromkeys(versions.find_version_ids(entity_store, [memory_id]), AffectedRelation.VERSION)
    relations[memory_id] = AffectedRelation.REQUESTED
    memories = sorted(
        entity_store.get_memories(erased_ids).values(),
        key=lambda memory: (memory.id != memory_id, memory.id not in relations, memory.recorded_at),
    )
    return [
        AffectedMemory(**vars(view), relation=relations.get(view.id, AffectedRelation.DERIVED))
        for view in build_memory_views(entity_store, memories)
    ]
