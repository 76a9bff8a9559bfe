"""The SQL behind the report's figures."""

from collections import Counter
from collections.abc import Collection
from datetime import datetime

from sqlalchemy import String, cast, exists, func

from animawake.dream.report import Figure, FigureName, ReportSection
from animawake.dream.runs import DREAM_RECORD, STOP_REASON_FIELD, UNSUCCESSFUL_STATUSES, DreamStatus, StopReason
from animawake.memory.usage import UseOutcome
from animawake.memory.views import build_memory_views
from animawake.review.proposals import PROPOSAL_RECORD, ProposalStatus
from animawake.store import tables
from animawake.store.entity_store import EntityStore, Where
from animawake.store.enums import MemoryKind, MemoryStatus
from animawake.store.fields import CONFLICT_FIELD
from animawake.store.queries import Query
from animawake.store.record_types import SESSION_RECORD

MAX_IDS_PER_FIGURE = 50
STORED_KINDS = (MemoryKind.TRACE, MemoryKind.FACT, MemoryKind.INSIGHT, MemoryKind.OBSERVATION)
DISPUTABLE_KINDS = (MemoryKind.FACT, MemoryKind.INSIGHT)

_memory = tables.memories.c
_record = tables.records.c
_mention = tables.mentions.c


def compute_figures(entity_store: EntityStore, since: datetime, until: datetime) -> dict[str, Figure]:
    """Return the figures by name, in the order of the report."""
    figures: dict[str, Figure] = {}
    for section, section_queries in _build_figure_queries(entity_store, since, until).items():
        for name, query in section_queries.items():
            ids = [row.id for row in entity_store.database.fetch_rows(query.limit(MAX_IDS_PER_FIGURE))]
            value = len(ids)
            if value == MAX_IDS_PER_FIGURE:
                value = entity_store.database.fetch_scalar(query.with_only_columns(func.count()).order_by(None))
            figures[name] = Figure(section=section, name=name, value=value, ids=ids)
    return figures


def count_uses(entity_store: EntityStore, outcome: UseOutcome, since: datetime, until: datetime) -> Counter[str]:
    """Count each memory's uses with `outcome`. The most recently used come first, which breaks ties."""
    query = entity_store.build_select(tables.records, _record.memories)
    query = query.where(_record.kind == outcome, _record.at.between(since, until)).order_by(_record.at.desc())
    return Counter(memory_id for row in entity_store.database.fetch_rows(query) for memory_id in row.memories)


def _build_figure_queries(
    entity_store: EntityStore, since: datetime, until: datetime
) -> dict[ReportSection, dict[FigureName, Query]]:
    """Return, for each figure, a query for the ids that it counts, newest first."""

    def query_memories(kinds: Collection[MemoryKind], *conditions: Where) -> Query:
        query = entity_store.build_select(tables.memories, _memory.id).order_by(_memory.at.desc())
        return query.where(_memory.kind.in_(kinds), _memory.status == MemoryStatus.CURRENT, *conditions)

    def query_records(kind: str, *conditions: Where) -> Query:
        query = entity_store.build_select(tables.records, _record.id).order_by(_record.at.desc())
        return query.where(_record.kind == kind, *conditions)

    is_recent_memory = _memory.recorded_at.between(since, until)
    is_recent_record = _record.at.between(since, until)
    is_used = exists().where(
        _mention.entity == _memory.entity,
        _mention.memory == _memory.id,
        _mention.at >= since,
        _mention.topic.in_(tuple(UseOutcome)),
    )
    is_disputed = _memory.id.in_(_list_disputed_ids(entity_store))
    # The dream that writes this report is still integrating, and counts as completed.
    has_completed = _record.status.in_((DreamStatus.COMPLETED, DreamStatus.INTEGRATING))
    stop_reason = _record.state[str(STOP_REASON_FIELD)].as_string()
    has_failed = _record.status.in_(UNSUCCESSFUL_STATUSES) & (stop_reason != StopReason.CANCELLED)
    return {
        ReportSection.ACTIVITY: {
            FigureName.MEMORIES_STORED: query_memories(STORED_KINDS, is_recent_memory),
            FigureName.SESSIONS: query_records(SESSION_RECORD, is_recent_record),
            FigureName.RECALLS: query_records(UseOutcome.USE, is_recent_record),
        },
        ReportSection.LEARNING: {
            FigureName.INSIGHTS_RECORDED: query_memories([MemoryKind.INSIGHT], is_recent_memory),
            FigureName.WISDOMS_FORMED: query_memories([MemoryKind.WISDOM], is_recent_memory),
            FigureName.TOTAL_WISDOMS: query_memories([MemoryKind.WISDOM]),
        },
        ReportSection.WISDOM_IN_USE: {
            FigureName.WISDOMS_USED: query_memories([MemoryKind.WISDOM], is_used),
            FigureName.TIMES_HELPED: query_records(UseOutcome.HELPED, is_recent_record),
            FigureName.TIMES_MISLED: query_records(UseOutcome.MISLED, is_recent_record),
        },
        ReportSection.MEMORY_HEALTH: {
            FigureName.DISPUTED_MEMORIES: query_memories(DISPUTABLE_KINDS, is_disputed),
            FigureName.PROPOSALS_WAITING: query_records(PROPOSAL_RECORD, _record.status == ProposalStatus.WAITING),
            FigureName.DREAMS_COMPLETED: query_records(DREAM_RECORD, is_recent_record, has_completed),
            FigureName.DREAMS_FAILED: query_records(DREAM_RECORD, is_recent_record, has_failed),
        },
    }


def _list_disputed_ids(entity_store: EntityStore) -> list[str]:
    has_conflict_field = cast(_memory.state, String).like(f'%"{CONFLICT_FIELD}:%')
    may_conflict = has_conflict_field | _memory.supersedes.is_not(None) | _memory.successor.is_not(None)
    candidates = entity_store.select_memories(
        _memory.status == MemoryStatus.CURRENT, _memory.kind.in_(DISPUTABLE_KINDS), may_conflict
    )
    return [view.id for view in build_memory_views(entity_store, candidates) if view.conflicts_with]
