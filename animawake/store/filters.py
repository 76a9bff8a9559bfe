"""Conditions on memories and records, for callers that don't write SQL."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from typing import Any, TypedDict

from sqlalchemy import ColumnElement

from animawake.store import tables
from animawake.store.enums import MemoryKind, MemoryStatus, Origin


class MemoryOrder(Enum):
    FIRST_STORED = auto()  # by change log position
    LAST_STORED = auto()
    OLDEST = auto()  # by `at`
    NEWEST = auto()


@dataclass(frozen=True, kw_only=True)
class MemoryFilter:
    """All conditions must hold. None means any value, and the bounds of a time range are inclusive."""

    status: MemoryStatus | None = MemoryStatus.CURRENT
    kinds: Collection[MemoryKind] | None = None
    origins: Collection[Origin] | None = None
    memory_ids: Collection[str] | None = None
    texts: Collection[str] | None = None
    session_id: str | None = None
    pinned: bool | None = None
    since: datetime | None = None
    until: datetime | None = None
    recorded_since: datetime | None = None
    recorded_until: datetime | None = None
    after_position: int | None = None


class RecordFilter(TypedDict, total=False):
    """As `MemoryFilter`, given as keyword arguments."""

    subject: str | None
    status: str | Collection[str] | None
    since: datetime | None
    until: datetime | None
    after_position: int | None


def build_memory_conditions(memory_filter: MemoryFilter) -> Iterator[ColumnElement[bool]]:
    column = tables.memories.c
    yield from _match_values(column.status, memory_filter.status)
    yield from _match_values(column.kind, memory_filter.kinds)
    yield from _match_values(column.origin, memory_filter.origins)
    yield from _match_values(column.id, memory_filter.memory_ids)
    yield from _match_values(column.text, memory_filter.texts)
    yield from _match_values(column.session_id, memory_filter.session_id)
    yield from _match_range(column.at, memory_filter.since, memory_filter.until)
    yield from _match_range(column.recorded_at, memory_filter.recorded_since, memory_filter.recorded_until)
    if memory_filter.pinned is not None:
        yield column.pinned if memory_filter.pinned else ~column.pinned
    if memory_filter.after_position is not None:
        yield column.position > memory_filter.after_position


def build_record_conditions(record_filter: RecordFilter) -> Iterator[ColumnElement[bool]]:
    column = tables.records.c
    yield from _match_values(column.subject, record_filter.get("subject"))
    yield from _match_values(column.status, record_filter.get("status"))
    yield from _match_range(column.at, record_filter.get("since"), record_filter.get("until"))
    if (position := record_filter.get("after_position")) is not None:
        yield column.position > position


def get_order_column(order: MemoryOrder) -> ColumnElement[Any]:
    column = tables.memories.c.at if order in (MemoryOrder.OLDEST, MemoryOrder.NEWEST) else tables.memories.c.position
    return column.desc() if order in (MemoryOrder.NEWEST, MemoryOrder.LAST_STORED) else column


def _match_values(column: ColumnElement[Any], values: str | Collection[str] | None) -> Iterator[ColumnElement[bool]]:
    if values is not None:
        yield column == values if isinstance(values, str) else column.in_(values)


def _match_range(
    column: ColumnElement[Any], since: datetime | None, until: datetime | None
) -> Iterator[ColumnElement[bool]]:
    if since is not None:
        yield column >= since
    if until is not None:
        yield column <= until
