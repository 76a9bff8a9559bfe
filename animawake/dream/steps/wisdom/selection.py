"""Assigns insights to clusters by the similarity of their lessons."""

import base64
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import batched
from typing import TypedDict

import numpy as np

from animawake.dream.context import StepContext
from animawake.dream.llm.session import is_llm_configured
from animawake.dream.steps.wisdom import evidence
from animawake.dream.steps.wisdom.evidence import InsightCluster, parse_lesson
from animawake.dream.steps.wisdom.regrouping import InsightGroup, regroup_insights
from animawake.memory.audiences import get_audience_key
from animawake.models.embedding import Vectors
from animawake.nlp.clustering import cluster_vectors
from animawake.nlp.lessons import Lesson, embed_lessons
from animawake.search import embedding_cache
from animawake.store.entity_store import EntityStore
from animawake.store.enums import MemoryKind
from animawake.store.items import Memory
from animawake.store.keys import LocalKey
from animawake.store.record_types import TOMBSTONE_RECORD


class LessonVectorsData(TypedDict):
    model: str
    ids: list[str]
    data: str  # a float16 matrix in Base64, with a row for each of `ids`


LESSON_VECTORS_KEY = LocalKey[LessonVectorsData]("cache:lessons")

# Mean similarities. A pair of insights, or one insight against a wisdom, is weaker evidence than a whole group.
MIN_GROUP_SIMILARITY = 0.30
MIN_JOIN_SIMILARITY = 0.32
MIN_PAIR_SIMILARITY = 0.34
MAX_CONTRADICTION_SAMPLES = 40  # insights from each of two groups
MAX_INSIGHTS_PER_ROUND = 5000
EMBEDDING_BATCH_SIZE = 200


def iter_cluster_rounds(context: StepContext) -> Iterator[list[InsightCluster]]:
    """Yield the clusters to store, round by round. An insight is new until its vector is cached, after its round."""
    entity_store = context.entity_store
    all_insights = evidence.load_memories_of_kind(entity_store, MemoryKind.INSIGHT)
    if not all_insights:
        return
    embedder = embedding_cache.get_embedder(context.entity_context)
    insights = evidence.select_eligible_insights(entity_store, all_insights)
    tombstone_position = entity_store.get_position(TOMBSTONE_RECORD)
    cached_vectors = _load_lesson_vectors(entity_store, embedder.identity)
    vectors = {insight_id: vector for insight_id, vector in cached_vectors.items() if insight_id in insights}
    unembedded_ids = [insight_id for insight_id in insights if insight_id not in vectors]
    for new_ids in list(batched(unembedded_ids, MAX_INSIGHTS_PER_ROUND, strict=False)) or [()]:
        for batch in context.iter_batches(new_ids, EMBEDDING_BATCH_SIZE):
            lessons = [parse_lesson(insights[insight_id]) for insight_id in batch]
            vectors |= dict(zip(batch, embed_lessons(embedder, lessons).astype(np.float16), strict=True))
        existing_clusters, vetoed_ids = evidence.load_existing_clusters(entity_store, all_insights, insights)
        pool = [insights[insight_id] for insight_id in sorted(vectors.keys() - vetoed_ids)]
        yield [
            cluster
            for audience_clusters, audience_pool in _partition_by_audience(existing_clusters, pool)
            for cluster in _update_clusters(context, audience_clusters, audience_pool, vectors, set(new_ids))
        ]
        with context.begin_write():
            if tombstone_position == entity_store.get_position(TOMBSTONE_RECORD):  # never cache a forgotten insight
                _save_lesson_vectors(entity_store, embedder.identity, vectors)


def _load_lesson_vectors(entity_store: EntityStore, model_identity: str) -> dict[str, Vectors]:
    cached = entity_store.local_state.get_value(LESSON_VECTORS_KEY)
    if not cached or cached["model"] != model_identity or not cached["ids"]:
        return {}
    matrix = np.frombuffer(base64.b64decode(cached["data"]), np.float16).reshape(len(cached["ids"]), -1)
    return dict(zip(cached["ids"], matrix, strict=True))


def _save_lesson_vectors(entity_store: EntityStore, model_identity: str, vectors: Mapping[str, Vectors]) -> None:
    data = base64.b64encode(np.array(list(vectors.values())).tobytes()).decode()
    cached = LessonVectorsData(model=model_identity, ids=list(vectors), data=data)
    entity_store.local_state.set_value(LESSON_VECTORS_KEY, cached)


def _partition_by_audience(
    clusters: Sequence[InsightCluster], pool: Sequence[Memory]
) -> list[tuple[list[InsightCluster], list[Memory]]]:
    """Keep audiences apart, since a wisdom that mixed them would be hidden from all of them."""
    clusters_by_audience: dict[str, list[InsightCluster]] = defaultdict(list)
    pools_by_audience: dict[str, list[Memory]] = defaultdict(list)
    for cluster in clusters:
        clusters_by_audience[get_audience_key(cluster.wisdom) if cluster.wisdom else ""].append(cluster)
    for insight in pool:
        pools_by_audience[get_audience_key(insight)].append(insight)
    audience_keys = dict.fromkeys([*clusters_by_audience, *pools_by_audience])
    return [(clusters_by_audience[key], pools_by_audience[key]) for key in audience_keys]


def _update_clusters(
    context: StepContext,
    existing_clusters: list[InsightCluster],
    pool: Sequence[Memory],
    vectors: Mapping[str, Vectors],
    new_ids: set[str],
) -> list[InsightCluster]:
    """Add `pool`'s unassigned insights to `existing_clusters` or to new clusters, and return all the clusters."""
    if not pool:
        return existing_clusters
    matrix = np.array([vectors[insight.id] for insight in pool], np.float32)
    groups = _group_unassigned_insights(existing_clusters, pool, matrix, new_ids)
    if is_llm_configured(context):
        groups = regroup_insights(context, groups, existing_clusters, vectors)
    clusters = list(existing_clusters)
    for insights, cluster_index in groups:
        if cluster_index is not None:
            clusters[cluster_index].insights += insights
            clusters[cluster_index].added_ids.update(insight.id for insight in insights)
        elif len(insights) > 1:
            clusters.append(InsightCluster(None, insights))
    pool_vectors = {insight.id: vector for insight, vector in zip(pool, matrix, strict=True)}
    for cluster in clusters:
        _sort_by_typicality(cluster.insights, pool_vectors)
    return clusters


def _group_unassigned_insights(
    existing_clusters: Sequence[InsightCluster], pool: Sequence[Memory], matrix: Vectors, new_ids: set[str]
) -> list[InsightGroup]:
    """Cluster the rows of `matrix`, one per insight of `pool`. A new insight that joins nothing is a group of one."""
    rows_by_id = {insight.id: row for row, insight in enumerate(pool)}
    cluster_indexes = {
        rows_by_id[insight.id]: index
        for index, cluster in enumerate(existing_clusters)
        for insight in cluster.insights
        if insight.id in rows_by_id
    }
    initial_groups: dict[int, list[int]] = defaultdict(list)
    for row in range(len(pool)):
        initial_groups[cluster_indexes.get(row, len(existing_clusters) + row)].append(row)

    @cache
    def get_lesson(row: int) -> Lesson:
        return parse_lesson(pool[row])

    def can_merge(first_rows: Sequence[int], second_rows: Sequence[int], similarity: float) -> bool:
        wisdom_count = sum(not cluster_indexes.keys().isdisjoint(rows) for rows in (first_rows, second_rows))
        if wisdom_count == 2:  # similarity alone never hides a wisdom
            return False
        if wisdom_count == 1 and similarity < MIN_JOIN_SIMILARITY:
            return False
        return not any(
            get_lesson(first_row).contradicts_lesson(get_lesson(second_row))
            for first_row in first_rows[:MAX_CONTRADICTION_SAMPLES]
            for second_row in second_rows[:MAX_CONTRADICTION_SAMPLES]
        )

    new_rows = (rows_by_id[insight_id] for insight_id in new_ids & rows_by_id.keys())
    groups = []
    for rows in cluster_vectors(matrix, list(initial_groups.values()), new_rows, MIN_GROUP_SIMILARITY, can_merge):
        unassigned = [pool[row] for row in rows if row not in cluster_indexes]
        cluster_index = next((cluster_indexes[row] for row in rows if row in cluster_indexes), None)
        if cluster_index is not None:
            if unassigned:
                groups.append(InsightGroup(unassigned, cluster_index))
        elif len(rows) > 2 or (len(rows) == 2 and matrix[rows[0]] @ matrix[rows[1]] >= MIN_PAIR_SIMILARITY):
            groups.append(InsightGroup(unassigned, None))
        else:
            groups += [InsightGroup([insight], None) for insight in unassigned if insight.id in new_ids]
    return groups


def _sort_by_typicality(insights: list[Memory], vectors: Mapping[str, Vectors]) -> None:
    """Sort `insights` in place, by descending similarity to the sum of their vectors."""
    member_vectors = {insight.id: vectors[insight.id] for insight in insights if insight.id in vectors}
    total = np.sum(list(member_vectors.values()), axis=0)
    scores = {insight_id: round(float(vector @ total), 4) for insight_id, vector in member_vectors.items()}
    insights.sort(key=lambda insight: (-scores.get(insight.id, 0), insight.id))
