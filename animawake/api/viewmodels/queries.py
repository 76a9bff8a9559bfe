"""The SQL of the view models."""

from collections.abc import Collection, Sequence
from datetime import date, datetime
from typing import NamedTuple

from sqlalchemy import func, select

from animawake.store.database import Database
from animawake.store.entity_store import EntityStore
from animawake.store.enums import MemoryStatus
from animawake.store.fields import PROGRESS_KEY
from animawake.store.tables import entities, local_state, memories

_SELECT_ENTITY_VERSIONS = select(entities.c.position, entities.c.deployed_at, local_state.c.value).outerjoin_from(
    entities, local_state, (local_state.c.entity == entities.c.key) & (local_state.c.key == PROGRESS_KEY)
)


class DailyCount(NamedTuple):
    day: date
    kind: str
    memory_count: int


def list_entity_versions(database: Database) -> list[tuple[object, ...]]:
    """Return the change log position, deployment time and dream progress of every entity."""
    return [tuple(row) for row in database.fetch_rows(_SELECT_ENTITY_VERSIONS)]


def count_current_memories_by_day(entity_store: EntityStore) -> list[DailyCount]:
    column = memories.c
    query = entity_store.build_select(memories, func.date(column.at), column.kind, func.count())
    query = query.where(column.status == MemoryStatus.CURRENT).group_by(column.kind, func.date(column.at))
    rows = entity_store.database.fetch_rows(query)
    return [DailyCount(date.fromisoformat(str(day)), kind, count) for day, kind, count in rows]


def list_newest_memory_ids(
    entity_store: EntityStore,
    *,
    kinds: Collection[str],
    substrings: Sequence[str],
    since: datetime | None,
    is_current: bool,
    pinned_only: bool,
    limit: int,
    offset: int,
) -> list[str]:
    """Return one page of the memories that contain all of `substrings`, ignoring case."""
    column = memories.c
    query = entity_store.build_select(memories, column.at, column.position, column.id)
    query = query.where(*(column.text.icontains(substring, autoescape=True) for substring in substrings))
    if since:
        query = query.where(column.at >= since)
    if pinned_only:
        query = query.where(column.pinned)
    query = query.where(column.status == MemoryStatus.CURRENT if is_current else column.status != MemoryStatus.CURRENT)
    query = query.order_by(column.at.desc(), column.position.desc()).limit(offset + limit)
    # One query per kind, because the index orders by kind before time.
    rows = [row for kind in kinds for row in entity_store.database.fetch_rows(query.where(column.kind == kind))]
    return [row.id for row in sorted(rows, reverse=True)[offset : offset + limit]]
