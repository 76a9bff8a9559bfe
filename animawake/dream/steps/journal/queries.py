"""The SQL of the `journal` step."""

from datetime import datetime

from sqlalchemy import func

from animawake.dream.runs import DREAM_RECORD
from animawake.store import filters, tables
from animawake.store.entity_store import EntityStore
from animawake.store.filters import MemoryFilter
from animawake.store.items import Change

BULK_STEPS = ("tags", "salience", "graph", "gather", "sessions")  # the journal reads only their counters


def list_notable_changes(entity_store: EntityStore, dream_id: str) -> list[Change]:
    """Return the dream's changes, except those of `BULK_STEPS`."""
    change = tables.changes.c
    dream_position = entity_store.resolve_record(DREAM_RECORD, dream_id).position
    return entity_store.select_changes(change.dream == dream_id, change.cause.not_in(BULK_STEPS), after=dream_position)


def get_count_and_time_range(
    entity_store: EntityStore, memory_filter: MemoryFilter
) -> tuple[int, datetime, datetime] | None:
    """Return the number of matching memories, with their earliest and latest `at`, or None if there are none."""
    at = tables.memories.c.at
    query = entity_store.build_select(tables.memories, func.count(), func.min(at), func.max(at))
    query = query.where(*filters.build_memory_conditions(memory_filter))
    [(memory_count, earliest_at, latest_at)] = entity_store.database.fetch_rows(query)
    return (memory_count, earliest_at, latest_at) if memory_count else None
