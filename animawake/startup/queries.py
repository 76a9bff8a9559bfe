"""The SQL of the startup text. Each query is bounded by the token budget, not by the size of the store."""

from collections.abc import Collection

from sqlalchemy import func, or_, true

from animawake.store import tables
from animawake.store.entity_store import EntityStore, Where
from animawake.store.enums import MemoryKind, MemoryStatus, Origin
from animawake.store.items import Memory
from animawake.store.record_types import SESSION_RECORD

DEFAULT_SALIENCE = 0.5  # until a dream scores the trace
RECENT_TRACE_COUNT = 1000
MIN_REQUEST_LENGTH = 26  # characters
USER_SPEAKER = "user"

_memory = tables.memories.c
_record = tables.records.c

_NEWEST_FIRST = _memory.at.desc()
_SALIENCE = func.coalesce(_memory.salience, DEFAULT_SALIENCE)
_IS_CURRENT = _memory.status == MemoryStatus.CURRENT
_IS_TRACE = _memory.kind == MemoryKind.TRACE


def list_pinned_memories(entity_store: EntityStore) -> list[Memory]:
    """Return the current ones, newest first."""
    # With no condition on the status, the database uses the index `memory_by_pin`.
    memories = entity_store.select_memories(_memory.pinned == true(), order=_NEWEST_FIRST)
    return [memory for memory in memories if memory.status == MemoryStatus.CURRENT]


def list_unpinned_memories(entity_store: EntityStore, kind: MemoryKind, limit: int) -> list[Memory]:
    """Return the newest current ones of `kind`."""
    return _select_newest(entity_store, kind, limit)


def list_unpinned_facts(
    entity_store: EntityStore, project: str | None, preferred_origins: Collection[Origin], limit: int
) -> list[Memory]:
    """Return the newest `limit` current facts from `preferred_origins`, then as many from the other origins."""
    is_preferred = _memory.origin.in_(preferred_origins)
    return [
        *_select_newest(entity_store, MemoryKind.FACT, limit, is_preferred, *_match_project(project)),
        *_select_newest(entity_store, MemoryKind.FACT, limit, ~is_preferred, *_match_project(project)),
    ]


def list_recent_session_ids(entity_store: EntityStore, project: str | None, limit: int) -> list[str]:
    """Return the ids of the newest sessions that contain a visible, unpinned trace."""
    traces = entity_store.build_select(tables.memories, _memory.id)
    conditions: list[Where] = [traces.where(_memory.session_id == _record.id, *_match_traces(project)).exists()]
    if project:
        conditions.append(or_(_record.subject == project, _record.subject.is_(None)))
    return [session.id for session in entity_store.select_records(SESSION_RECORD, *conditions, limit=limit)]


def list_top_session_traces(
    entity_store: EntityStore, project: str | None, session_id: str, limit: int
) -> list[Memory]:
    """Return the session's most salient traces."""
    conditions = _match_session_traces(project, session_id)
    return entity_store.select_memories(*conditions, order=_SALIENCE.desc(), limit=limit)


def find_first_request(entity_store: EntityStore, project: str | None, session_id: str) -> Memory | None:
    """Return the session's first trace by the user that has at least `MIN_REQUEST_LENGTH` characters."""
    is_request = (_memory.speaker == USER_SPEAKER, func.length(_memory.text) >= MIN_REQUEST_LENGTH)
    requests = entity_store.select_memories(*_match_session_traces(project, session_id), *is_request, limit=1)
    return requests[0] if requests else None


def list_sessionless_traces(entity_store: EntityStore, project: str | None, limit: int) -> list[Memory]:
    """Return the newest of the recent traces that have no session."""
    conditions = _match_recent_traces(entity_store, project)
    return entity_store.select_memories(*conditions, _memory.session_id.is_(None), order=_NEWEST_FIRST, limit=limit)


def list_salient_traces(
    entity_store: EntityStore, project: str | None, min_salience: float, limit: int
) -> list[Memory]:
    """Return the most salient of the recent traces."""
    conditions = _match_recent_traces(entity_store, project)
    return entity_store.select_memories(*conditions, min_salience <= _SALIENCE, order=_SALIENCE.desc(), limit=limit)


def _select_newest(entity_store: EntityStore, kind: MemoryKind, limit: int, *conditions: Where) -> list[Memory]:
    return entity_store.select_memories(
        _memory.kind == kind, _IS_CURRENT, ~_memory.pinned, *conditions, order=_NEWEST_FIRST, limit=limit
    )


def _match_project(project: str | None) -> list[Where]:
    """Match the memories of `project` and those of no project. If `project` is None, match all."""
    return [or_(_memory.project == project, _memory.project.is_(None))] if project else []


def _match_traces(project: str | None) -> list[Where]:
    return [_IS_TRACE, _IS_CURRENT, ~_memory.pinned, *_match_project(project)]


def _match_session_traces(project: str | None, session_id: str) -> list[Where]:
    return [_memory.session_id == session_id, _memory.origin != Origin.OUTSIDE, *_match_traces(project)]


def _match_recent_traces(entity_store: EntityStore, project: str | None) -> list[Where]:
    # The subquery only bounds the cost, which an audience filter would defeat. The outer query has that filter.
    recent_ids = entity_store.without_audience_filter().build_select(tables.memories, _memory.id)
    recent_ids = recent_ids.where(_IS_TRACE, _IS_CURRENT).order_by(_NEWEST_FIRST).limit(RECENT_TRACE_COUNT)
    return [_memory.id.in_(recent_ids.correlate(None)), *_match_traces(project)]
