"""The exporters' SQL. It selects only ids and times where it can, so that an export is streamed."""

from datetime import datetime

from animawake.store import tables
from animawake.store.entity_store import EntityStore
from animawake.store.enums import MemoryKind, MemoryStatus
from animawake.store.items import Memory
from animawake.store.record_types import TOMBSTONE_RECORD


def list_memory_ids(entity_store: EntityStore) -> list[str]:
    """Return them in recording order, which is the same on every store."""
    column = tables.memories.c
    query = entity_store.build_select(tables.memories, column.id).order_by(column.recorded_at, column.id)
    return [row.id for row in entity_store.database.fetch_rows(query)]


def list_record_ids(entity_store: EntityStore) -> list[str]:
    """Return those of the tombstones and then the others, each oldest first."""
    column = tables.records.c
    query = entity_store.build_select(tables.records, column.id)
    query = query.order_by(column.kind != TOMBSTONE_RECORD, column.at, column.id)
    return [row.id for row in entity_store.database.fetch_rows(query)]


def list_trace_times(entity_store: EntityStore) -> list[datetime]:
    """Return the `at` of each current trace, oldest first."""
    column = tables.memories.c
    query = entity_store.build_select(tables.memories, column.at)
    query = query.where(column.status == MemoryStatus.CURRENT, column.kind == MemoryKind.TRACE).order_by(column.at)
    return [row.at for row in entity_store.database.fetch_rows(query)]


def list_noncurrent_memories(entity_store: EntityStore) -> list[Memory]:
    return entity_store.select_memories(tables.memories.c.status != MemoryStatus.CURRENT)
