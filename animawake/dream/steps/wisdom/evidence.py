"""Determines which insights count as evidence, and which of them each existing wisdom rests on."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from animawake.memory import audiences
from animawake.memory.commands import can_replace
from animawake.memory.duplicates import group_duplicate_wisdoms
from animawake.memory.views import build_memory_views, list_evidence_ids
from animawake.nlp.lessons import Lesson
from animawake.review.comparisons import find_duplicate_ids
from animawake.store.entity_store import EntityStore
from animawake.store.enums import Actor, MemoryKind, MemoryStatus, Origin
from animawake.store.fields import CONFLICT_FIELD, MEMORY_STATUS_FIELD
from animawake.store.filters import MemoryFilter
from animawake.store.items import Memory
from animawake.store.keys import DetailKey

INITIAL_EVIDENCE_DETAIL = DetailKey[list[str]]("founders")  # the ids of the insights that a wisdom was created from


@dataclass
class InsightCluster:
    wisdom: Memory | None  # None for a new cluster
    insights: list[Memory]  # its evidence, most typical first
    added_ids: set[str] = field(default_factory=set)  # of the insights that are new to `wisdom`
    removed_ids: set[str] = field(default_factory=set)  # of former evidence that is no longer eligible
    duplicates: list[Memory] = field(default_factory=list)  # wisdoms to merge into `wisdom`


def parse_lesson(insight: Memory) -> Lesson:
    return Lesson.from_insight(insight.text, insight.lesson)


def load_memories_of_kind(entity_store: EntityStore, kind: MemoryKind) -> dict[str, Memory]:
    """Return those of any status, by id."""
    return {memory.id: memory for memory in entity_store.list_memories(MemoryFilter(status=None, kinds=[kind]))}


def select_eligible_insights(entity_store: EntityStore, all_insights: Mapping[str, Memory]) -> dict[str, Memory]:
    """Return the current insights that are trusted, not written by a dream, and not disputed."""
    insights = [
        insight
        for insight in all_insights.values()
        if insight.status == MemoryStatus.CURRENT and insight.is_trusted and insight.origin != Origin.DREAM
    ]
    possibly_disputed = [
        insight
        for insight in insights
        if insight.list_field_suffixes(CONFLICT_FIELD) or insight.successor or insight.supersedes
    ]
    views = build_memory_views(entity_store, possibly_disputed)
    conflicting = entity_store.get_memories(other_id for view in views for other_id in view.conflicts_with)
    # Without `can_replace`, outside text or another audience could retire a wisdom by disputing its evidence.
    disputed_ids = {
        view.id
        for view in views
        if any(can_replace(conflicting[other_id], all_insights[view.id]) for other_id in view.conflicts_with)
    }
    return {insight.id: insight for insight in insights if insight.id not in disputed_ids}


def load_existing_clusters(
    entity_store: EntityStore, all_insights: Mapping[str, Memory], eligible_insights: Mapping[str, Memory]
) -> tuple[list[InsightCluster], set[str]]:
    """Return a cluster for each current wisdom and its duplicates, and the ids of the vetoed insights.

    An insight is vetoed if a person or an agent removed its wisdom, and it supports no current one.
    """
    wisdoms = load_memories_of_kind(entity_store, MemoryKind.WISDOM)
    evidence_ids: dict[str, set[str]] = defaultdict(set)  # by the id of a current wisdom
    vetoed_ids: set[str] = set()
    for wisdom in wisdoms.values():
        latest = _follow_successors(wisdom, wisdoms, (MemoryStatus.MERGED, MemoryStatus.SUPERSEDED))
        insight_ids = _resolve_evidence_ids(wisdom, latest, all_insights)
        if latest.status == MemoryStatus.CURRENT:
            evidence_ids[latest.id] |= insight_ids
        elif (assertion := latest.get_field(MEMORY_STATUS_FIELD)) and assertion["actor"] != Actor.DREAM:
            vetoed_ids.update(insight_ids, wisdom.get_detail(INITIAL_EVIDENCE_DETAIL) or ())
    vetoed_ids |= find_duplicate_ids(entity_store, vetoed_ids)  # undoing a dream also reverts its merges of insights
    eligible_ids = {
        wisdom_id: insight_ids & eligible_insights.keys() for wisdom_id, insight_ids in evidence_ids.items()
    }
    clusters = []
    for wisdom, *duplicates in group_duplicate_wisdoms(
        (wisdoms[wisdom_id] for wisdom_id in eligible_ids), eligible_ids
    ):
        pooled_ids = eligible_ids[wisdom.id].union(*(eligible_ids[duplicate.id] for duplicate in duplicates))
        insights = [eligible_insights[insight_id] for insight_id in sorted(pooled_ids)]
        removed_ids = evidence_ids[wisdom.id] - eligible_ids[wisdom.id]
        clusters.append(InsightCluster(wisdom, insights, removed_ids=removed_ids, duplicates=duplicates))
    return clusters, vetoed_ids.difference(*eligible_ids.values())


def _resolve_evidence_ids(wisdom: Memory, latest_version: Memory, all_insights: Mapping[str, Memory]) -> set[str]:
    """Return `wisdom`'s evidence after merges, without the insights that are more private than `latest_version`."""
    insight_ids = set()
    for insight_id in list_evidence_ids(wisdom):
        if insight_id not in all_insights:
            insight_ids.add(insight_id)
            continue
        insight = _follow_successors(all_insights[insight_id], all_insights, (MemoryStatus.MERGED,))
        if audiences.is_as_public(insight, latest_version):
            insight_ids.add(insight.id)
    return insight_ids


def _follow_successors(memory: Memory, memories: Mapping[str, Memory], statuses: Collection[MemoryStatus]) -> Memory:
    while memory.status in statuses and memory.successor and memory.successor in memories:
        memory = memories[memory.successor]
    return memory
