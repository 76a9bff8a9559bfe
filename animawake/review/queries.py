"""The review package's SQL."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from sqlalchemy import func

from animawake.store import tables
from animawake.store.entity_store import EntityStore
from animawake.store.enums import RecordStatus
from animawake.store.items import ERASED_FIELD, Record
from animawake.store.record_types import RecordType


def list_current_records[Body: Mapping[str, object], Private: Mapping[str, object]](
    entity_store: EntityStore, record_type: RecordType[Body, Private], subjects: Collection[str]
) -> list[Record[Body, Private]]:
    """Return those whose subject is among the few `subjects`, newest first."""
    has_subject = tables.records.c.subject.in_(subjects)
    return entity_store.select_records(record_type, has_subject, status=RecordStatus.CURRENT)


def list_referring_record_ids(
    entity_store: EntityStore, record_type: RecordType[Any, Any], memory_ids: Iterable[str]
) -> list[str]:
    """Return the ids of the records of `record_type` whose `memories` include any of `memory_ids`."""
    column = tables.mentions.c
    query = entity_store.build_select(tables.mentions, column.by).where(column.topic == record_type)
    return [row.by for row in entity_store.fetch_rows_in(query, column.memory, memory_ids)]


def find_subjects_with_status(
    entity_store: EntityStore, record_type: RecordType[Any, Any], subjects: Iterable[str], statuses: Collection[str]
) -> set[str]:
    """Return those of `subjects` that have a record of `record_type` with one of `statuses`."""
    column = tables.records.c
    query = entity_store.build_select(tables.records, column.subject)
    query = query.where(column.kind == record_type, column.status.in_(statuses))
    return {row.subject for row in entity_store.fetch_rows_in(query, column.subject, subjects)}


def list_dream_change_groups(
    entity_store: EntityStore, dream_id: str, limit: int | None, offset: int | None
) -> list[tuple[str | None, str]]:
    """Return each distinct (cause, subject id) of the dream's changes, in the order of its first change."""
    column = tables.changes.c
    query = entity_store.build_select(tables.changes, column.cause, column.subject)
    query = query.where(column.dream == dream_id, column.field != ERASED_FIELD)
    query = query.group_by(column.cause, column.subject).order_by(func.min(column.position))
    return [(row.cause, row.subject) for row in entity_store.database.fetch_rows(query.limit(limit).offset(offset))]
