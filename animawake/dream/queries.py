"""The SQL of the dream engine and of the single-file steps. A step package has a `queries.py` of its own."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from itertools import batched

from sqlalchemy import select

from animawake.memory.events import EVENT_DETAIL
from animawake.review.proposals import PROPOSAL_RECORD, ProposalStatus
from animawake.store import filters, tables
from animawake.store.entity_store import EntityStore
from animawake.store.enums import MemoryKind, MemoryStatus
from animawake.store.fields import TAG_FIELD
from animawake.store.filters import MemoryFilter
from animawake.store.items import Memory, Record
from animawake.store.queries import MAX_BOUND_VALUES
from animawake.store.record_types import RecordType
from animawake.store.store import Store

_memory = tables.memories.c
_record = tables.records.c
_change = tables.changes.c
_TAG_PREFIX = TAG_FIELD.with_suffix("")


def list_records_of_all_entities(
    store: Store, kind: str, statuses: Collection[str]
) -> list[tuple[EntityStore, Record]]:
    """Return them oldest first, each with the store of its entity."""
    entity = tables.entities.c
    query = select(tables.records, entity.workspace, entity.name).join_from(tables.records, tables.entities)
    rows = store.fetch_rows(query.where(_record.kind == kind, _record.status.in_(statuses)).order_by(_record.at))
    return [(EntityStore(store, row.entity, row.workspace, row.name), Record(**row._asdict())) for row in rows]


def get_records_by_subject[Body: Mapping[str, object], Private: Mapping[str, object]](
    entity_store: EntityStore, record_type: RecordType[Body, Private], subjects: Iterable[str]
) -> dict[str | None, Record[Body, Private]]:
    """Map each of `subjects` to its record, for a `record_type` that has at most one per subject."""
    return {
        record.subject: record
        for batch in batched(subjects, MAX_BOUND_VALUES, strict=False)
        for record in entity_store.select_records(record_type, _record.subject.in_(batch))
    }


def list_prunable_proposal_ids(entity_store: EntityStore, created_before: datetime) -> list[str]:
    """Return the ids of the proposals that no longer wait and still have a private body."""
    has_private_body = _record.private["kind"].as_string().is_not(None)
    conditions = (_record.at < created_before, _record.status != ProposalStatus.WAITING, has_private_body)
    return [record.id for record in entity_store.select_records(PROPOSAL_RECORD, *conditions)]


def get_kinds_by_position(entity_store: EntityStore, first_position: int, last_position: int) -> dict[int, str]:
    """Map the change log position of each memory in the inclusive range to its kind, in ascending order."""
    query = entity_store.build_select(tables.memories, _memory.position, _memory.kind)
    query = query.where(_memory.position.between(first_position, last_position)).order_by(_memory.position)
    return {position: kind for position, kind in entity_store.database.fetch_rows(query)}


def list_memories_at_positions(entity_store: EntityStore, positions: Collection[int]) -> list[Memory]:
    """Return the memories of any status that were stored at `positions`."""
    in_range = _memory.position.between(min(positions), max(positions))  # lets the planner scan one index range
    return entity_store.select_memories(in_range, _memory.position.in_(positions))


def list_event_memory_ids(entity_store: EntityStore, after_position: int) -> list[str]:
    """Return the ids of the memories that were stored as events after `after_position`."""
    is_event = _memory.details[str(EVENT_DETAIL)].as_string().is_not(None)
    return [memory.id for memory in entity_store.select_memories(_memory.position > after_position, is_event)]


def count_traces(entity_store: EntityStore, *, before: datetime, since: datetime | None = None) -> int:
    """Count the current traces whose `at` is in the half-open range from `since` to `before`."""
    conditions = [_memory.kind == MemoryKind.TRACE, _memory.status == MemoryStatus.CURRENT, _memory.at < before]
    if since:
        conditions.append(_memory.at >= since)
    return entity_store.count_rows(tables.memories, *conditions)


def list_most_salient_memories(
    entity_store: EntityStore, memory_filter: MemoryFilter, *, min_salience: float, limit: int
) -> list[Memory]:
    conditions = [*filters.build_memory_conditions(memory_filter), _memory.salience >= min_salience]
    return entity_store.select_memories(*conditions, order=_memory.salience.desc(), limit=limit)


def get_memory_ids_by_tag(entity_store: EntityStore, memory_filter: MemoryFilter) -> dict[str, list[str]]:
    query = entity_store.build_select(tables.memories, _memory.id, _memory.state)
    rows = entity_store.database.fetch_rows(query.where(*filters.build_memory_conditions(memory_filter)))
    ids_by_tag: dict[str, list[str]] = {}
    for memory_id, state in rows:
        for field in state:
            if field.startswith(_TAG_PREFIX):
                ids_by_tag.setdefault(field.removeprefix(_TAG_PREFIX), []).append(memory_id)
    return ids_by_tag


def count_tag_changes(entity_store: EntityStore, after_position: int) -> Counter[str]:
    """Return, for each tag, how often it was set after `after_position`, minus how often it was cleared."""
    query = entity_store.build_select(tables.changes, _change.field, _change.value)
    query = query.where(_change.position > after_position, _change.field.startswith(_TAG_PREFIX))
    deltas = Counter[str]()
    for field, value in entity_store.database.fetch_rows(query):
        deltas[field.removeprefix(_TAG_PREFIX)] += 1 if value else -1
    return deltas
