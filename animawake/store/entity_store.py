"""Reads of one entity's memories, records and change log. Writes go through `writer.begin_write`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import batched
from typing import Any, Unpack

from sqlalchemy import ColumnElement, Executable, Table, func, select, update

from animawake.errors import InvalidInputError, NotFoundError
from animawake.store import filters, queries, tables
from animawake.store.database import Database
from animawake.store.enums import MemoryStatus
from animawake.store.fields import PAUSED_FIELD
from animawake.store.filters import MemoryFilter, MemoryOrder, RecordFilter
from animawake.store.items import CREATED_FIELD, MEMORY_TOPIC, Change, Entry, Memory, Record, derive_id, strip_state
from animawake.store.local_state import LocalState
from animawake.store.queries import MAX_BOUND_VALUES, AnyRow, Query
from animawake.store.record_types import ENTITY_RECORD_ID, TOMBSTONE_RECORD, RecordType
from animawake.store.tables import entities

type Where = ColumnElement[bool]

MIN_ID_PREFIX_LENGTH = 6


@dataclass(frozen=True)
class EntityStore:
    """Reads omit the memories outside `audiences`, their changes, and the private body of a record that names one.

    `audiences` is None for a person or a dream. The methods that take SQL are for `queries.py` modules.
    """

    database: Database
    key: int
    workspace: str
    name: str
    audiences: frozenset[str] | None = field(default=None, compare=False)

    def without_audience_filter(self) -> EntityStore:
        return self if self.audiences is None else replace(self, audiences=None)

    @property
    def local_state(self) -> LocalState:
        return LocalState(self.database, self.key)

    def acquire_lock(self) -> None:
        """On PostgreSQL, serialize this entity's writers until the commit, so that positions commit in order."""
        if not self.database.is_sqlite:
            self.execute_prepared(queries.LOCK_ENTITY)

    def derive_id(self, *inputs: object) -> str:
        """Return an id that is equal on every store, whatever the letter case of the entity's name."""
        return derive_id(self.name.casefold(), *inputs)

    def has_siblings(self) -> bool:
        query = select(entities.c.key).where(entities.c.workspace == self.workspace, entities.c.key != self.key)
        return bool(self.database.fetch_rows(query.limit(1)))

    def get_deployed_at(self) -> datetime | None:
        query = select(entities.c.deployed_at).where(entities.c.key == self.key)
        deployed_at: datetime | None = self.database.fetch_scalar(query)
        return deployed_at

    def set_deployed_at(self, deployed_at: datetime | None) -> None:
        self.database.execute_write(update(entities).where(entities.c.key == self.key).values(deployed_at=deployed_at))

    # Memories

    def list_memories(
        self,
        memory_filter: MemoryFilter,
        *,
        order: MemoryOrder = MemoryOrder.FIRST_STORED,
        limit: int | None = None,
        offset: int | None = None,
    ) -> list[Memory]:
        conditions = filters.build_memory_conditions(memory_filter)
        return self.select_memories(*conditions, order=filters.get_order_column(order), limit=limit, offset=offset)

    def count_memories(self, memory_filter: MemoryFilter) -> int:
        return self.count_rows(tables.memories, *filters.build_memory_conditions(memory_filter))

    def count_memories_by_kind(self) -> dict[str, int]:
        """Count only the current ones."""
        column = tables.memories.c
        query = self.build_select(tables.memories, column.kind, func.count())
        query = query.where(column.status == MemoryStatus.CURRENT).group_by(column.kind)
        return {kind: count for kind, count in self.database.fetch_rows(query)}

    def list_memories_by(self, column_name: str, values: Iterable[str]) -> list[Memory]:
        """Return the memories of any status whose indexed column `column_name` is among `values`."""
        rows = self.execute_in_batches(queries.prepare_lookup(tables.memories, column_name), values)
        return self._build_memories(rows)

    def get_memories(self, memory_ids: Iterable[str]) -> dict[str, Memory]:
        """Return those of `memory_ids` that exist, whatever their status."""
        return {memory.id: memory for memory in self.list_memories_by("id", memory_ids)}

    def get_memories_in_order(self, memory_ids: Sequence[str]) -> list[Memory]:
        memories = self.get_memories(memory_ids)
        return [memories[memory_id] for memory_id in memory_ids if memory_id in memories]

    def resolve_memory(self, id_prefix: str) -> Memory:
        """Return the only memory whose id starts with `id_prefix`."""
        matches = self._build_memories(self._fetch_by_id_prefix(tables.memories, id_prefix))
        return _require_single_match(matches, "memory", id_prefix)

    def has_hidden_memories(self) -> bool:
        """Return whether any memory is outside `audiences`."""
        if self.audiences is None:
            return False
        is_hidden = ~queries.filter_by_audiences(self.audiences)
        return bool(self.without_audience_filter().select_memories(is_hidden, limit=1))

    def find_hidden_ids(self, memory_ids: Iterable[str]) -> set[str]:
        """Return those of `memory_ids` that exist, but outside `audiences`."""
        if self.audiences is None:
            return set()
        memories = self.without_audience_filter().get_memories(memory_ids).values()
        return {memory.id for memory in memories if not memory.is_visible_to(self.audiences)}

    def find_forgotten_ids(self, memory_ids: Iterable[str]) -> set[str]:
        return {row.subject for row in self.execute_in_batches(queries.SELECT_FORGOTTEN_IDS, memory_ids)}

    def get_forgotten_fingerprints(self) -> dict[str | None, datetime]:
        """Map the fingerprint of each forgotten text to the time when it was first forgotten."""
        return {tombstone.body.get("fingerprint"): tombstone.at for tombstone in self.list_records(TOMBSTONE_RECORD)}

    # Records

    def list_records[Body: Mapping[str, object], Private: Mapping[str, object]](
        self,
        record_type: RecordType[Body, Private],
        *,
        limit: int | None = None,
        offset: int | None = None,
        **record_filter: Unpack[RecordFilter],
    ) -> list[Record[Body, Private]]:
        """Return them newest first."""
        return self.select_records(record_type, limit=limit, offset=offset, **record_filter)

    def count_records(self, record_type: RecordType[Any, Any], **record_filter: Unpack[RecordFilter]) -> int:
        conditions = filters.build_record_conditions(record_filter)
        return self.count_rows(tables.records, tables.records.c.kind == record_type, *conditions)

    def get_records(self, record_ids: Iterable[str]) -> dict[str, Record]:
        """Return those of `record_ids` that exist, whatever their kind."""
        rows = self.execute_in_batches(queries.prepare_lookup(tables.records, "id"), record_ids)
        return {record.id: record for record in self._build_records(rows)}

    def get_records_of_type[Body: Mapping[str, object], Private: Mapping[str, object]](
        self, record_type: RecordType[Body, Private], record_ids: Iterable[str]
    ) -> dict[str, Record[Body, Private]]:
        records = self.get_records(record_ids).values()
        return {record.id: record for record in records if record_type.matches_record(record)}

    def resolve_record[Body: Mapping[str, object], Private: Mapping[str, object]](
        self, record_type: RecordType[Body, Private], id_prefix: str
    ) -> Record[Body, Private]:
        """Return the only record of `record_type` whose id starts with `id_prefix`."""
        rows = [row for row in self._fetch_by_id_prefix(tables.records, id_prefix) if row.kind == record_type]
        return _require_single_match(self._build_records(rows), record_type, id_prefix)

    def get_entity_record(self) -> Record:
        """Return the record whose fields are the entity's own: its status, description and pause."""
        return self.get_records([ENTITY_RECORD_ID])[ENTITY_RECORD_ID]

    def is_paused(self) -> bool:
        return bool(self.get_entity_record().get_field(PAUSED_FIELD))

    # The change log

    def get_position(self, *topics: str) -> int:
        """Return the position of the last change, or of the last change to any of `topics`."""
        [positions] = self.execute_prepared(
            queries.prepare_last_positions(topics) if topics else queries.SELECT_POSITION
        )
        return max(position or 0 for position in positions)

    def list_changes(
        self,
        *,
        after_position: int = 0,
        dream: str | None = None,
        cause: str | None = None,
        topic: str | None = None,
        field: str | None = None,
    ) -> list[Change]:
        """Return the changes that have all the given values, in change log order."""
        values = {"dream": dream, "cause": cause, "topic": topic, "field": field}
        conditions = [tables.changes.c[name] == value for name, value in values.items() if value is not None]
        return self.select_changes(*conditions, after=after_position)

    def get_history(self, subject_ids: Iterable[str]) -> list[Change]:
        """Return every change to the memories or records `subject_ids`, in change log order."""
        rows = self.execute_in_batches(queries.prepare_lookup(tables.changes, "subject"), subject_ids)
        return sorted(self._build_changes(rows), key=lambda change: change.position)

    def build_entries(self, changes: Sequence[Change]) -> list[Entry]:
        """Attach to each creation its content, as another store's `Writer.receive_entries` needs it."""
        creations = [change for change in changes if change.field == CREATED_FIELD]
        memories = self.get_memories(change.subject for change in creations if change.topic == MEMORY_TOPIC)
        records = self.get_records(change.subject for change in creations if change.topic != MEMORY_TOPIC)
        items: dict[str, Memory | Record] = {**memories, **records}
        entries = []
        for change in changes:
            if change.field != CREATED_FIELD:
                entries.append(Entry(change=change))
            elif change.subject in items:  # otherwise it was forgotten after `changes` were read
                entries.append(Entry.from_creation(change, strip_state(items[change.subject])))
        return entries

    def list_tombstone_entries(self) -> list[Entry]:
        return self.build_entries(self.list_changes(topic=TOMBSTONE_RECORD))

    # SQL

    def build_select(self, table: Table, *columns: Any) -> Query:
        """Return a query on this entity's rows of `table`; on the memories table, within `audiences` too."""
        query = select(*columns or [table]).select_from(table).where(table.c.entity == self.key)
        if table is tables.memories and self.audiences is not None:
            return query.where(queries.filter_by_audiences(self.audiences))
        return query

    def select_memories(
        self,
        *conditions: Where,
        order: Any = tables.memories.c.position,
        limit: int | None = None,
        offset: int | None = None,
    ) -> list[Memory]:
        query = self.build_select(tables.memories).where(*conditions).order_by(order, tables.memories.c.id)
        return _build_models(Memory, self.database.fetch_rows(query.limit(limit).offset(offset)))

    def select_records[Body: Mapping[str, object], Private: Mapping[str, object]](
        self,
        record_type: RecordType[Body, Private],
        *conditions: Where,
        limit: int | None = None,
        offset: int | None = None,
        **record_filter: Unpack[RecordFilter],
    ) -> list[Record[Body, Private]]:
        column = tables.records.c
        query = self.build_select(tables.records).where(column.kind == record_type, *conditions)
        query = query.where(*filters.build_record_conditions(record_filter)).order_by(column.at.desc(), column.id)
        return self._build_records(self.database.fetch_rows(query.limit(limit).offset(offset)))

    def select_changes(self, *conditions: Where, after: int = 0, limit: int | None = None) -> list[Change]:
        position = tables.changes.c.position
        query = self.build_select(tables.changes).where(position > after, *conditions).order_by(position)
        return self._build_changes(self.database.fetch_rows(query.limit(limit)))

    def count_rows(self, table: Table, *conditions: Where) -> int:
        return int(self.database.fetch_scalar(self.build_select(table, func.count()).where(*conditions)))

    def fetch_rows_in(self, query: Query, column: ColumnElement[Any], values: Iterable[Any]) -> Iterator[AnyRow]:
        """Yield the rows of `query` whose `column` is among `values`, of which there may be any number."""
        for batch in batched(dict.fromkeys(values), MAX_BOUND_VALUES, strict=False):
            yield from self.database.fetch_rows(query.where(column.in_(batch)))

    def execute_prepared(self, statement: Executable, **parameters: Any) -> Sequence[AnyRow]:
        """Run a statement from `queries.prepare_select`. It must apply any audience filter itself."""
        return self.database.fetch_rows(statement, {"entity_key": self.key, **parameters})

    def execute_in_batches(self, statement: Executable, values: Iterable[Any], **parameters: Any) -> list[AnyRow]:
        """As `execute_prepared`, with `values` bound to `queries.VALUES_PARAMETER`."""
        batches = batched(dict.fromkeys(values), MAX_BOUND_VALUES, strict=False)
        return [row for batch in batches for row in self.execute_prepared(statement, values=batch, **parameters)]

    def _fetch_by_id_prefix(self, table: Table, id_prefix: str) -> Sequence[AnyRow]:
        prefix = id_prefix.strip().lower()
        if len(prefix) < MIN_ID_PREFIX_LENGTH or not (prefix.isascii() and prefix.isalnum()):
            return []
        return self.execute_prepared(queries.prepare_id_range(table), low=prefix, high=f"{prefix}z")

    def _build_memories(self, rows: Sequence[AnyRow]) -> list[Memory]:
        return [memory for memory in _build_models(Memory, rows) if memory.is_visible_to(self.audiences)]

    def _build_changes(self, rows: Sequence[AnyRow]) -> list[Change]:
        changes = _build_models(Change, rows)
        hidden_ids = self.find_hidden_ids(change.subject for change in changes if change.topic == MEMORY_TOPIC)
        return [change for change in changes if change.subject not in hidden_ids] if hidden_ids else changes

    def _build_records(self, rows: Sequence[AnyRow]) -> list[Record[Any, Any]]:
        records: list[Record[Any, Any]] = _build_models(Record, rows)
        named_ids = (memory_id for record in records if record.private for memory_id in record.memories)
        if not (hidden_ids := self.find_hidden_ids(named_ids)):
            return records
        return [
            record if hidden_ids.isdisjoint(record.memories) else record.model_copy(update={"private": None})
            for record in records
        ]


def _build_models[T](model: Callable[..., T], rows: Sequence[AnyRow]) -> list[T]:
    column_names = rows[0]._fields if rows else ()
    return [model(**dict(zip(column_names, row, strict=True))) for row in rows]


def _require_single_match[T](matches: list[T], item_kind: str, id_prefix: str) -> T:
    if not matches:
        raise NotFoundError(
            f"There is no {item_kind} with the id {id_prefix[:40]!r}", "check the id, and give six characters or more"
        )
    if len(matches) > 1:
        raise InvalidInputError(
            f"More than one {item_kind} has an id that starts with {id_prefix!r}", "give more of it"
        )
    return matches[0]
