"""Runs a search: filters the shared index for the caller, ranks it, and loads the results."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
from pydantic import BaseModel, Field

from animawake import clock
from animawake.errors import InvalidInputError, Problem
from animawake.memory.commands import get_tag_field
from animawake.memory.context import EntityContext
from animawake.memory.grants import SharedMemory
from animawake.memory.views import MemoryView, build_memory_views
from animawake.search import queries
from animawake.search.columns import Mask
from animawake.search.features import FeatureExtractor
from animawake.search.index import KIND_CODES, SearchIndex
from animawake.search.index_manager import IndexManager
from animawake.search.query_parser import parse_query
from animawake.search.ranking import rank_rows
from animawake.search.shared_memories import search_shared_memories
from animawake.store.entity_store import EntityStore
from animawake.store.enums import MemoryKind, MemoryStatus

MAX_RESULTS = 1000
MAX_DECAY_PENALTY = 0.1  # small, so that accessibility only breaks near ties


@dataclass(frozen=True, kw_only=True)
class SearchQuery:
    text: str
    limit: int = 10
    kind: str | None = None
    tag: str | None = None
    project: str | None = None  # only this project
    near_project: str | None = None  # boost this project
    since: datetime | None = None
    until: datetime | None = None
    as_of: datetime | None = None

    @property
    def has_filters(self) -> bool:
        return any((self.kind, self.tag, self.project, self.since, self.until, self.as_of))


class SearchHit(MemoryView):
    score: float


class SearchResponse(BaseModel):
    results: list[SearchHit]
    shared: list[SharedMemory] = []  # from siblings
    degraded: str | None = None  # why the search was lexical only, for some or all memories
    degraded_problem: Problem | None = Field(default=None, exclude=True)  # `degraded` as a typed value
    weak: bool = False  # no result seems relevant to the query


def search_memories(entity_context: EntityContext, query: SearchQuery) -> SearchResponse:
    _validate_query(query)
    entity_store = entity_context.entity_store
    with entity_context.get_cached(IndexManager).acquire_index() as (index, problem):
        is_allowed = build_filter_mask(index, query)
        if entity_context.audiences is not None:
            is_allowed &= _build_audience_mask(index, entity_context.audiences)
        parsed_query = parse_query(query.text, index, query.as_of or clock.now())
        extractor = FeatureExtractor(index, parsed_query, is_allowed)
        ranking = rank_rows(extractor, is_allowed, query.limit, index.project_codes.get(query.near_project))
        scores = {index.memory_ids[row]: score for row, score in zip(ranking.rows, ranking.scores, strict=True)}

    memories = entity_store.get_memories_in_order(list(scores)[: query.limit])
    memories = [memory for memory in memories if query.as_of or memory.status == MemoryStatus.CURRENT]
    hits = [
        SearchHit(**vars(view), score=_apply_decay_penalty(scores[view.id], view))
        for view in build_memory_views(entity_store, memories)
    ]
    hits.sort(key=lambda hit: -hit.score)
    if not parsed_query.date_ranges:
        hits = _insert_newer_conflicts(entity_store, hits, index, is_allowed)[: query.limit]
    return SearchResponse(
        results=hits,
        shared=[] if query.has_filters else search_shared_memories(entity_context, query.text),
        degraded=str(problem) if problem else None,
        degraded_problem=problem,
        weak=ranking.is_weak,
    )


def build_filter_mask(index: SearchIndex, query: SearchQuery) -> Mask:
    columns = index.rows
    is_allowed: Mask = columns["ended_at"] == np.inf
    if query.as_of:
        is_allowed = (columns["at"] <= query.as_of.timestamp()) & (columns["ended_at"] > query.as_of.timestamp())
    if query.kind:
        is_allowed &= columns["kind"] == KIND_CODES[query.kind]
    else:  # a reflection repeats its week's memories, and would displace them
        is_allowed &= columns["kind"] != KIND_CODES[MemoryKind.REFLECTION]
    if query.project:
        is_allowed &= columns["project"] == index.project_codes.get(query.project, -1)
    if query.since:
        is_allowed &= columns["at"] >= query.since.timestamp()
    if query.until:
        is_allowed &= columns["at"] <= query.until.timestamp()
    if query.tag:
        tagged_ids = queries.find_tagged_ids(index.entity_store, get_tag_field(query.tag))
        tagged_rows = [index.row_by_id[memory_id] for memory_id in tagged_ids if memory_id in index.row_by_id]
        is_allowed &= np.isin(np.arange(len(columns)), tagged_rows)
    return is_allowed


def _build_audience_mask(index: SearchIndex, audiences: frozenset[str]) -> Mask:
    is_visible_by_code = np.array([audience in ("", *audiences) for audience in index.audience_codes])
    is_visible: Mask = is_visible_by_code[index.rows["audience"]]
    return is_visible


def _insert_newer_conflicts(
    entity_store: EntityStore, hits: list[SearchHit], index: SearchIndex, is_allowed: Mask
) -> list[SearchHit]:
    """Put each newer conflicting memory before its hit. They share a topic, however differently they are worded."""
    row_count = len(is_allowed)
    rows = {memory_id: index.row_by_id.get(memory_id, row_count) for hit in hits for memory_id in hit.conflicts_with}
    allowed_ids = (memory_id for memory_id, row in rows.items() if row < row_count and is_allowed[row])
    # Outside text must not displace what it disputes.
    memories = [memory for memory in entity_store.get_memories(allowed_ids).values() if memory.is_trusted]
    conflicts = build_memory_views(entity_store, sorted(memories, key=lambda memory: memory.at, reverse=True))
    hits_by_id: dict[str, SearchHit] = {}
    for hit in hits:
        for conflict in conflicts:
            if conflict.id in hit.conflicts_with and conflict.at > hit.at:
                hits_by_id.setdefault(conflict.id, SearchHit(**vars(conflict), score=hit.score))
        hits_by_id.setdefault(hit.id, hit)
    return list(hits_by_id.values())


def _apply_decay_penalty(score: float, view: MemoryView) -> float:
    return round(score - MAX_DECAY_PENALTY * (1 - (view.accessibility or 1)), 3)


def _validate_query(query: SearchQuery) -> None:
    if not query.text.strip():
        raise InvalidInputError("`query` is blank", "give some words to search for")
    if not 1 <= query.limit <= MAX_RESULTS:
        raise InvalidInputError(f"`limit` {query.limit} is out of range", f"choose 1 to {MAX_RESULTS:,} results")
    if query.kind and query.kind not in KIND_CODES:
        raise InvalidInputError(f"There is no kind {query.kind[:40]!r}", f"use one of {', '.join(MemoryKind)}")
