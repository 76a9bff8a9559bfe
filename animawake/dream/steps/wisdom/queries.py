"""The SQL of the `wisdom` step."""

from animawake.store import tables
from animawake.store.entity_store import EntityStore
from animawake.store.enums import MemoryKind
from animawake.store.fields import TAG_FIELD
from animawake.store.items import MEMORY_TOPIC
from animawake.store.record_types import TOMBSTONE_RECORD


def has_relevant_changes(entity_store: EntityStore, after_position: int) -> bool:
    """Return whether, after `after_position`, a memory was forgotten or an insight or wisdom changed (tags aside)."""
    change = tables.changes.c
    memory = tables.memories.c
    subjects = entity_store.build_select(tables.memories, memory.id).where(
        memory.id == change.subject, memory.kind.in_([MemoryKind.INSIGHT, MemoryKind.WISDOM])
    )
    is_tag_change = change.field.startswith(TAG_FIELD.with_suffix(""))
    is_relevant = (change.topic == MEMORY_TOPIC) & ~is_tag_change & subjects.exists()
    query = entity_store.build_select(tables.changes, change.position).where(change.position > after_position).limit(1)
    return bool(entity_store.database.fetch_rows(query.where(is_relevant | (change.topic == TOMBSTONE_RECORD))))
