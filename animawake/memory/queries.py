"""The SQL of this package that `EntityStore`'s filters can't express. None of it returns memory text."""

from collections.abc import Iterable
from datetime import datetime
from functools import cache
from typing import NamedTuple

from sqlalchemy import bindparam, case, func, select

from animawake import clock
from animawake.store.entity_store import EntityStore
from animawake.store.enums import RecordStatus
from animawake.store.queries import VALUES_PARAMETER, Query, prepare_select
from animawake.store.tables import memories, mentions, records


class MentionCount(NamedTuple):
    """How many records of one kind name one memory."""

    memory_id: str
    record_kind: str
    total_count: int
    latest_at: datetime
    count_before_cutoff: int


def list_memory_ids(entity_store: EntityStore) -> list[str]:
    """Return the ids of the memories of any status."""
    return [row.id for row in entity_store.database.fetch_rows(entity_store.build_select(memories, memories.c.id))]


def get_latest_memory_times(entity_store: EntityStore, session_ids: Iterable[str]) -> dict[str, datetime]:
    """Map each of `session_ids` that has a memory to the latest valid `at` among them."""
    query = entity_store.build_select(memories, memories.c.session_id, func.max(memories.c.at))
    query = query.where(memories.c.at <= clock.get_max_valid_time()).group_by(memories.c.session_id)
    return {session_id: at for session_id, at in entity_store.fetch_rows_in(query, memories.c.session_id, session_ids)}


def list_record_subjects(entity_store: EntityStore, record_kind: str) -> list[str]:
    """Return the distinct subjects, sorted."""
    query = entity_store.build_select(records, records.c.subject).where(records.c.kind == record_kind).distinct()
    return sorted(subject for (subject,) in entity_store.database.fetch_rows(query))


def get_latest_record_times(
    entity_store: EntityStore, record_kind: str, subjects: tuple[str, ...]
) -> list[datetime | None]:
    """Return, for each of `subjects`, the latest valid time of a current record."""
    statement = _prepare_latest_record_times(record_kind, subjects)
    [row] = entity_store.execute_prepared(statement, max_valid_time=clock.get_max_valid_time())
    return list(row)


def count_mentions(
    entity_store: EntityStore, memory_ids: Iterable[str], record_kinds: tuple[str, ...], cutoff: datetime
) -> list[MentionCount]:
    """Count the records of `record_kinds` that name each of `memory_ids`. `cutoff` is inclusive."""
    statement = _prepare_mention_counts(record_kinds)
    max_valid_time = clock.get_max_valid_time()
    rows = entity_store.execute_in_batches(statement, memory_ids, cutoff=cutoff, max_valid_time=max_valid_time)
    return [MentionCount(*row) for row in rows]


@cache
def _prepare_latest_record_times(record_kind: str, subjects: tuple[str, ...]) -> Query:
    column = records.c
    latest_time = (
        prepare_select(records, column.at)
        .where(column.kind == record_kind, column.status == RecordStatus.CURRENT)
        .where(column.at <= bindparam("max_valid_time"))
        .order_by(column.at.desc())
        .limit(1)
    )
    return select(*(latest_time.where(column.subject == subject).scalar_subquery() for subject in subjects))


@cache
def _prepare_mention_counts(record_kinds: tuple[str, ...]) -> Query:
    column = mentions.c
    count_before_cutoff = func.count(case((column.at <= bindparam("cutoff"), 1)))
    return (
        prepare_select(mentions, column.memory, column.topic, func.count(), func.max(column.at), count_before_cutoff)
        .where(column.memory.in_(VALUES_PARAMETER), column.topic.in_(record_kinds))
        .where(column.at <= bindparam("max_valid_time"))
        .group_by(column.memory, column.topic)
    )
