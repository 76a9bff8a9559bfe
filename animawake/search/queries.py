"""The SQL of search. The index and the embedding cache serve every audience, so nothing here filters by one."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import and_, bindparam, delete, insert, select

from animawake.memory.grants import GRANT_RECORD
from animawake.store import tables
from animawake.store.entity_store import EntityStore
from animawake.store.enums import MemoryKind, MemoryStatus, RecordStatus
from animawake.store.fields import MEMORY_STATUS_FIELD, PINNED_FIELD
from animawake.store.items import CREATED_FIELD, MEMORY_TOPIC, UNDO_CAUSE
from animawake.store.keys import StateKey
from animawake.store.queries import AUDIENCE_COLUMN, VALUES_PARAMETER, prepare_select
from animawake.store.record_types import TOMBSTONE_RECORD

PAGE_SIZE = 500  # larger pages are no faster, and leave the heap larger


class IndexedMemory(NamedTuple):
    id: str
    kind: str
    at: datetime
    recorded_at: datetime
    status: str
    ended_at: datetime  # undefined while the memory is current
    speaker: str | None
    project: str | None
    audience: str
    session_id: str | None
    position: int
    entry: bytes | None


class IndexedChange(NamedTuple):
    topic: str
    subject: str
    field: str


_cache = tables.vectors.c
_memory = tables.memories.c
_change = tables.changes.c
_record = tables.records.c
_entity = tables.entities.c

_IS_FROM_MODEL = _cache.model == bindparam("model")
_IS_ENTRY_OF_MEMORY = and_(_cache.entity == _memory.entity, _cache.memory == _memory.id, _IS_FROM_MODEL)
_SELECT_ENTRIES = prepare_select(tables.vectors, _cache.memory, _cache.data).where(
    _IS_FROM_MODEL, _cache.memory.in_(VALUES_PARAMETER)
)
_SELECT_UNEMBEDDED_IDS = (
    prepare_select(tables.memories, _memory.id)
    .outerjoin(tables.vectors, _IS_ENTRY_OF_MEMORY)
    .where(_cache.memory.is_(None))
    .order_by(_memory.position.desc())
)
_SELECT_TEXTS = prepare_select(tables.memories, _memory.id, _memory.text).where(_memory.id.in_(VALUES_PARAMETER))
_DELETE_ENTRY = delete(tables.vectors).where(_cache.entity == bindparam("entity"), _cache.memory == bindparam("memory"))
_INSERT_ENTRY = insert(tables.vectors)
_HAS_NO_UNDO_FLAG = _memory.state[MEMORY_STATUS_FIELD][UNDO_CAUSE].as_boolean().is_(None)
_SELECT_PAGE = (
    prepare_select(
        tables.memories, *_memory["id", "kind", "at", "recorded_at", "status", "ended_at", "speaker", "project"]
    )
    .add_columns(AUDIENCE_COLUMN, _memory.session_id, _memory.position, _cache.data)
    .outerjoin(tables.vectors, _IS_ENTRY_OF_MEMORY)
    .where(_memory.position > bindparam("after"), _memory.position <= bindparam("end"))
    .where((_memory.status != MemoryStatus.ARCHIVED) | _HAS_NO_UNDO_FLAG)
    .order_by(_memory.position)
    .limit(PAGE_SIZE)
)
_SELECT_CHANGES = prepare_select(tables.changes, _change.topic, _change.subject, _change.field).where(
    _change.topic.in_((MEMORY_TOPIC, TOMBSTONE_RECORD)),
    _change.field.in_((CREATED_FIELD, MEMORY_STATUS_FIELD, PINNED_FIELD)),
    _change.position > bindparam("after"),
    _change.position <= bindparam("end"),
)
_SELECT_STATUS_CHANGES = _SELECT_CHANGES.where(_change.field == MEMORY_STATUS_FIELD).add_columns(_change.cause)
_SELECT_SHARING_SIBLINGS = select(_entity.key, _entity.name).where(
    _entity.workspace == bindparam("workspace"),
    _entity.key != bindparam("entity_key"),
    select(_record.id)
    .where(_record.kind == GRANT_RECORD, _record.status == RecordStatus.CURRENT, _record.entity == _entity.key)
    .exists(),
)


def get_entries(entity_store: EntityStore, model_key: str, memory_ids: Iterable[str]) -> dict[str, bytes]:
    """Return the cached index entries of `memory_ids` that have `model_key`, by memory id."""
    rows = entity_store.execute_in_batches(_SELECT_ENTRIES, memory_ids, model=model_key)
    return {memory_id: entry for memory_id, entry in rows}


def replace_entries(
    entity_store: EntityStore, model_key: str, entries: Mapping[str, bytes], expected_texts: Mapping[str, str]
) -> None:
    """Cache `entries` by memory id, except where the memory no longer has its text in `expected_texts`."""
    with entity_store.database.begin_transaction(durable=False):
        entity_store.acquire_lock()
        rows = [
            {"entity": entity_store.key, "model": model_key, "memory": memory_id, "data": entries[memory_id]}
            for memory_id, text in entity_store.execute_in_batches(_SELECT_TEXTS, expected_texts)
            if text == expected_texts[memory_id]
        ]
        entity_store.database.execute_write(_DELETE_ENTRY, rows)
        entity_store.database.execute_write(_INSERT_ENTRY, rows)


def list_ids_without_entry(entity_store: EntityStore, model_key: str) -> list[str]:
    return [row.id for row in entity_store.execute_prepared(_SELECT_UNEMBEDDED_IDS, model=model_key)]


def list_memory_page(
    entity_store: EntityStore, model_key: str, after_position: int, end_position: int
) -> list[IndexedMemory]:
    """Return the next `PAGE_SIZE` memories in change log order, omitting those that an undo archived."""
    rows = entity_store.execute_prepared(_SELECT_PAGE, after=after_position, end=end_position, model=model_key)
    return list(map(IndexedMemory._make, rows))


def list_indexed_changes(entity_store: EntityStore, after_position: int, end_position: int) -> list[IndexedChange]:
    """Return the changes that can affect the index: creations, tombstones, statuses and pins."""
    rows = entity_store.execute_prepared(_SELECT_CHANGES, after=after_position, end=end_position)
    return list(map(IndexedChange._make, rows))


def list_status_changes(
    entity_store: EntityStore, after_position: int, end_position: int
) -> list[tuple[str, str | None]]:
    """Return the memory id and the cause of each status change."""
    rows = entity_store.execute_prepared(_SELECT_STATUS_CHANGES, after=after_position, end=end_position)
    return [(row.subject, row.cause) for row in rows]


def get_end_times(entity_store: EntityStore) -> dict[str, datetime]:
    """Return `ended_at` of every memory that isn't current, by id."""
    ended_statuses = (MemoryStatus.SUPERSEDED, MemoryStatus.MERGED, MemoryStatus.ARCHIVED)
    query = entity_store.without_audience_filter().build_select(tables.memories, _memory.id, _memory.ended_at)
    # Listing every kind lets the database use the index `memory_by_kind`.
    query = query.where(_memory.kind.in_(tuple(MemoryKind)), _memory.status.in_(ended_statuses))
    return {memory_id: ended_at for memory_id, ended_at in entity_store.database.fetch_rows(query)}


def find_tagged_ids(entity_store: EntityStore, tag_field: StateKey[bool]) -> set[str]:
    """Return the ids of the memories that have `tag_field`, and of those into which they were merged."""
    entity_store = entity_store.without_audience_filter()
    ever_tagged = entity_store.build_select(tables.changes, _change.subject).where(_change.field == tag_field)
    query = entity_store.build_select(tables.memories, *_memory["id", "state", "status", "successor"])
    candidates = entity_store.database.fetch_rows(query.where(_memory.id.in_(ever_tagged)))
    rows = [row for row in candidates if tag_field in row.state]
    memory_ids = {row.id for row in rows}
    while successor_ids := {row.successor for row in rows if row.status == MemoryStatus.MERGED} - memory_ids:
        memory_ids |= successor_ids
        rows = list(entity_store.fetch_rows_in(query, _memory.id, successor_ids))
    return memory_ids


def list_sharing_siblings(entity_store: EntityStore) -> list[EntityStore]:
    """Return the stores of the siblings that have a current grant."""
    rows = entity_store.execute_prepared(_SELECT_SHARING_SIBLINGS, workspace=entity_store.workspace)
    return [EntityStore(entity_store.database, key, entity_store.workspace, name) for key, name in rows]
