"""The memory browser's list, and the details of one memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto

from animawake.api.entity import Entity
from animawake.api.viewmodels import queries
from animawake.errors import Problem
from animawake.memory import decay
from animawake.memory.grants import GRANT_RECORD
from animawake.memory.views import MemoryView, build_memory_views
from animawake.review.history import MemoryHistory, build_memory_history
from animawake.store.entity_store import EntityStore
from animawake.store.enums import MemoryKind, RecordStatus

MAX_SEARCH_RESULTS = 50
MAX_QUERY_WORDS = 50
FORECAST_NIGHTS = 30


class StatusFilter(Enum):
    CURRENT = auto()
    PINNED = auto()
    NOT_CURRENT = auto()


@dataclass(frozen=True)
class BrowseFilter:
    query: str = ""
    kind: MemoryKind | None = None
    since: datetime | None = None
    status: StatusFilter = StatusFilter.CURRENT
    offset: int = 0


@dataclass(frozen=True)
class BrowseResult:
    memories: list[MemoryView]
    degraded_problem: Problem | None = None  # why the search used keywords only


@dataclass(frozen=True)
class MemoryDetails:
    memory: MemoryView
    history: MemoryHistory
    conflicting_memories: list[MemoryView]
    successors: list[MemoryView]
    is_shared: bool  # with the siblings
    accessibility_forecast: float | None  # of a trace, after `FORECAST_NIGHTS` more nights with no use


def browse_memories(entity: Entity, browse_filter: BrowseFilter, limit: int) -> BrowseResult:
    """Return search results if there is a query and `status` is CURRENT; otherwise the newest substring matches."""
    words = browse_filter.query.split()
    if words and browse_filter.status is StatusFilter.CURRENT:
        response = entity.search(
            browse_filter.query, MAX_SEARCH_RESULTS, kind=browse_filter.kind, since=browse_filter.since
        )
        return BrowseResult(list(response.results), response.degraded_problem)
    entity_store = entity.entity_context.entity_store
    memory_ids = queries.list_newest_memory_ids(
        entity_store,
        kinds=[browse_filter.kind] if browse_filter.kind else list(MemoryKind),
        substrings=words[:MAX_QUERY_WORDS],
        since=browse_filter.since,
        is_current=browse_filter.status is not StatusFilter.NOT_CURRENT,
        pinned_only=browse_filter.status is StatusFilter.PINNED,
        limit=limit,
        offset=browse_filter.offset,
    )
    return BrowseResult(_load_memory_views(entity_store, memory_ids))


def get_memory_details(entity: Entity, memory_id: str) -> MemoryDetails | None:
    """Return None if the memory has been forgotten."""
    entity_store = entity.entity_context.entity_store
    memory = entity_store.get_memories([memory_id]).get(memory_id)
    if not memory:
        return None
    [view] = build_memory_views(entity_store, [memory])
    return MemoryDetails(
        memory=view,
        history=build_memory_history(entity_store, memory, for_window=True),
        conflicting_memories=_load_memory_views(entity_store, view.conflicts_with),
        successors=_load_memory_views(entity_store, [view.successor] if view.successor else []),
        is_shared=entity_store.count_records(GRANT_RECORD, subject=memory_id, status=RecordStatus.CURRENT) > 0,
        accessibility_forecast=_forecast_accessibility(view),
    )


def _load_memory_views(entity_store: EntityStore, memory_ids: Sequence[str]) -> list[MemoryView]:
    """Keep the order of `memory_ids`, and omit forgotten memories."""
    return build_memory_views(entity_store, entity_store.get_memories_in_order(memory_ids))


def _forecast_accessibility(memory: MemoryView) -> float | None:
    if not memory.accessibility:
        return memory.accessibility
    retained_fraction = decay.compute_accessibility(FORECAST_NIGHTS, memory.salience)
    return max(decay.MIN_ACCESSIBILITY, memory.accessibility * retained_fraction)
