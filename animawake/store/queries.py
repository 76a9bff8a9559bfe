"""Statements that are built once. SQLAlchemy takes several times longer to build one than SQLite takes to run it."""

from functools import cache
from typing import Any

from sqlalchemy import BindParameter, ColumnElement, Row, Select, Table, Update, bindparam, func, select, true, update

from animawake.store.fields import AUDIENCE_DETAIL
from animawake.store.items import CREATED_FIELD
from animawake.store.record_types import TOMBSTONE_RECORD
from animawake.store.tables import changes, entities, memories, records

MAX_BOUND_VALUES = 900  # below the limit of older SQLite versions
MAX_PREFIX_MATCHES = 50

Query = Select[*tuple[Any, ...]]
AnyRow = Row[*tuple[Any, ...]]

ENTITY_PARAMETER = bindparam("entity_key", type_=entities.c.key.type)  # bound by `EntityStore.execute_prepared`
VALUES_PARAMETER: BindParameter[Any] = bindparam("values", expanding=True)  # bound by `execute_in_batches`
AUDIENCE_COLUMN = func.coalesce(memories.c.details[AUDIENCE_DETAIL].as_string(), "")


def filter_by_audiences(audiences: frozenset[str] | None) -> ColumnElement[bool]:
    """Return `MemoryContent.is_visible_to` as a condition on the memories table."""
    return true() if audiences is None else AUDIENCE_COLUMN.in_(["", *audiences])


def prepare_select(table: Table, *columns: Any) -> Query:
    """Return a query for `EntityStore.execute_prepared`, limited to that entity but not to its audiences."""
    return select(*columns or [table]).select_from(table).where(table.c.entity == ENTITY_PARAMETER)


@cache
def prepare_lookup(table: Table, column_name: str) -> Query:
    return prepare_select(table).where(table.c[column_name].in_(VALUES_PARAMETER))


@cache
def prepare_last_positions(topics: tuple[str, ...]) -> Query:
    """Return a query for one row, with the last change log position of each of `topics`."""
    last_position = prepare_select(changes, func.max(changes.c.position))
    return select(*(last_position.where(changes.c.topic == topic).scalar_subquery() for topic in topics))


@cache
def prepare_id_range(table: Table) -> Query:
    is_in_range = (table.c.id >= bindparam("low")) & (table.c.id < bindparam("high"))
    return prepare_select(table).where(is_in_range).limit(MAX_PREFIX_MATCHES)


@cache
def prepare_update(table: Table) -> Update:
    return update(table).where(table.c.entity == ENTITY_PARAMETER, table.c.id == bindparam("subject_id"))


SELECT_FORGOTTEN_IDS = prepare_select(records, records.c.subject).where(
    records.c.kind == TOMBSTONE_RECORD, records.c.subject.in_(VALUES_PARAMETER)
)
SELECT_CREATED_IDS = prepare_select(changes, changes.c.subject).where(
    changes.c.field == CREATED_FIELD, changes.c.subject.in_(VALUES_PARAMETER)
)
SELECT_POSITION = select(entities.c.position).where(entities.c.key == ENTITY_PARAMETER)
LOCK_ENTITY = SELECT_POSITION.with_for_update()
# With no RETURNING, which SQLite 3.34 lacks.
ADVANCE_POSITION = (
    update(entities).where(entities.c.key == ENTITY_PARAMETER).values(position=entities.c.position + bindparam("by"))
)
