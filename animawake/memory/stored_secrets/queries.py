"""The SQL of the secret scan, and the only updates that modify stored content in place."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import update

from animawake.store.entity_store import EntityStore
from animawake.store.enums import Origin
from animawake.store.items import Change, Memory, Record
from animawake.store.tables import changes, memories, mentions, records


class MemoryMention(NamedTuple):
    memory_id: str
    item_id: str  # of the record or derived memory that names it
    topic: str
    at: datetime


def has_private_key_armor(entity_store: EntityStore) -> bool:
    return bool(entity_store.select_memories(memories.c.text.like("%-----%PRIVATE KEY%-----%"), limit=1))


def list_memories_in_range(
    entity_store: EntityStore,
    after_position: int,
    end_position: int,
    *,
    excluded_origin: Origin | None = None,
    limit: int | None = None,
) -> list[Memory]:
    """Return the memories of any status in change log order. `end_position` is inclusive."""
    conditions = [memories.c.position > after_position, memories.c.position <= end_position]
    if excluded_origin:
        conditions.append(memories.c.origin != excluded_origin)
    return entity_store.select_memories(*conditions, limit=limit)


def list_records_in_range(
    entity_store: EntityStore, after_position: int, end_position: int, *, excluded_kinds: Collection[str]
) -> list[Record]:
    """Return the records with their private bodies, whatever the audiences. `end_position` is inclusive."""
    query = entity_store.build_select(records).where(records.c.position.between(after_position + 1, end_position))
    rows = entity_store.database.fetch_rows(query.where(records.c.kind.not_in(excluded_kinds)))
    return [Record(**row._asdict()) for row in rows]


def list_mentions(entity_store: EntityStore, memory_ids: Iterable[str]) -> list[MemoryMention]:
    query = entity_store.build_select(mentions, *mentions.c["memory", "by", "topic", "at"])
    return [MemoryMention(*row) for row in entity_store.fetch_rows_in(query, mentions.c.memory, memory_ids)]


def find_subjects_with_fields(entity_store: EntityStore, fields: Iterable[str]) -> set[str]:
    """Return the ids of the items that have a change to one of `fields`."""
    query = entity_store.build_select(changes, changes.c.subject)
    return {row.subject for row in entity_store.fetch_rows_in(query, changes.c.field, fields)}


def overwrite_change_value(entity_store: EntityStore, change: Change, value: object) -> None:
    statement = update(changes).where(changes.c.entity == entity_store.key, changes.c.id == change.id)
    entity_store.database.execute_write(statement.values(value=value))


def overwrite_record(entity_store: EntityStore, record_id: str, *, body: object, state: object) -> None:
    statement = update(records).where(records.c.entity == entity_store.key, records.c.id == record_id)
    entity_store.database.execute_write(statement.values(body=body, state=state))
