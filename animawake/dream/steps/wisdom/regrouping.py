"""Has the language model split and join this dream's groups of insights. Existing wisdoms can only gain insights."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from animawake.dream.context import StepContext
from animawake.dream.counters import RefusalReason, StepCounter
from animawake.dream.llm import classification
from animawake.dream.steps.wisdom.evidence import InsightCluster, parse_lesson
from animawake.models.embedding import Vectors
from animawake.store.items import Memory
from animawake.text.formatting import truncate_text

MAX_INSIGHTS_PER_REQUEST = 12
MAX_NEAREST_WISDOMS = 6
MAX_INSIGHT_LENGTH = 300  # characters
MAX_WISDOM_LENGTH = 200
MIN_PLAUSIBLE_SIMILARITY = 0.15  # the mean similarity to its group below which an insight's assignment is refused


class InsightGroup(NamedTuple):
    insights: list[Memory]
    cluster_index: int | None  # of the existing cluster that the insights join, if any


def regroup_insights(
    context: StepContext,
    groups: Sequence[InsightGroup],
    existing_clusters: Sequence[InsightCluster],
    vectors: Mapping[str, Vectors],
) -> list[InsightGroup]:
    """Return `groups`, which include single insights, with each batch replaced by the model's grouping if plausible."""
    result = [group for group in groups if len(group.insights) > MAX_INSIGHTS_PER_REQUEST]
    remaining = [group for group in groups if len(group.insights) <= MAX_INSIGHTS_PER_REQUEST]
    remaining.sort(key=lambda group: len(group.insights))
    while remaining:
        batch = _pop_batch(remaining, vectors)
        insights = [insight for group in batch for insight in group.insights]
        cluster_indexes = _select_cluster_indexes(batch, existing_clusters, vectors)
        if len(insights) < 2 and not any(
            _compute_similarity(insights, existing_clusters[index].insights, vectors) >= MIN_PLAUSIBLE_SIMILARITY
            for index in cluster_indexes
        ):
            continue
        proposed_groups = _request_groups(context, insights, existing_clusters, cluster_indexes)
        if proposed_groups is None:
            return result + batch + remaining
        if all(_is_plausible(group, existing_clusters, vectors) for group in proposed_groups):
            result += proposed_groups
            context.counters[StepCounter.INSIGHTS_GROUPED_BY_MODEL] += len(insights)
        else:
            result += batch
            context.counters[RefusalReason.DISSIMILAR.counter] += 1
    return result


def _pop_batch(groups: list[InsightGroup], vectors: Mapping[str, Vectors]) -> list[InsightGroup]:
    """Remove and return the last of `groups`, and as many of the groups most similar to it as fit in one request."""
    batch = [groups.pop()]
    insight_count = len(batch[0].insights)
    groups.sort(key=lambda group: _compute_similarity(batch[0].insights, group.insights, vectors))
    while groups and insight_count + len(groups[-1].insights) <= MAX_INSIGHTS_PER_REQUEST:
        batch.append(groups.pop())
        insight_count += len(batch[-1].insights)
    return batch


def _select_cluster_indexes(
    batch: Sequence[InsightGroup], clusters: Sequence[InsightCluster], vectors: Mapping[str, Vectors]
) -> list[int]:
    """Return the indexes of the clusters that `batch` already joins, then of the nearest others."""
    similarities = [
        max(_compute_similarity(group.insights, cluster.insights, vectors) for group in batch) for cluster in clusters
    ]
    nearest_indexes = sorted(range(len(clusters)), key=lambda index: -similarities[index])[:MAX_NEAREST_WISDOMS]
    joined_indexes = [group.cluster_index for group in batch if group.cluster_index is not None]
    return list(dict.fromkeys(joined_indexes + nearest_indexes))


def _request_groups(
    context: StepContext, insights: Sequence[Memory], clusters: Sequence[InsightCluster], cluster_indexes: Sequence[int]
) -> list[InsightGroup] | None:
    insight_texts = [
        truncate_text(f"{insight.lesson} ({insight.text})" if insight.lesson else insight.text, MAX_INSIGHT_LENGTH)
        for insight in insights
    ]
    wisdoms = [clusters[index].wisdom for index in cluster_indexes]
    wisdom_texts = [truncate_text(wisdom.text if wisdom else "", MAX_WISDOM_LENGTH) for wisdom in wisdoms]
    index_groups = classification.group_insights(context, insight_texts, wisdom_texts)
    if index_groups is None:
        return None
    return [
        InsightGroup(
            [insights[index] for index in insight_indexes],
            None if wisdom_index is None else cluster_indexes[wisdom_index],
        )
        for insight_indexes, wisdom_index in index_groups
    ]


def _is_plausible(group: InsightGroup, clusters: Sequence[InsightCluster], vectors: Mapping[str, Vectors]) -> bool:
    """Return whether no two members contradict each other, and each of `group`'s insights resembles the others."""
    members = list(group.insights)
    if group.cluster_index is not None:
        members += clusters[group.cluster_index].insights[:MAX_INSIGHTS_PER_REQUEST]
    if any(first.contradicts_lesson(second) for first, second in combinations(map(parse_lesson, members), 2)):
        return False
    return len(members) < 2 or all(
        _compute_similarity([insight], [other for other in members if other is not insight], vectors)
        >= MIN_PLAUSIBLE_SIMILARITY
        for insight in group.insights
    )


def _compute_similarity(first: Sequence[Memory], second: Sequence[Memory], vectors: Mapping[str, Vectors]) -> float:
    """Return the mean similarity over all pairs, or 0 if either side has no vector."""
    first_vectors = [vectors[insight.id] for insight in first if insight.id in vectors]
    second_vectors = [vectors[insight.id] for insight in second if insight.id in vectors]
    if not first_vectors or not second_vectors:
        return 0
    return float(np.mean(first_vectors, axis=0, dtype=np.float32) @ np.mean(second_vectors, axis=0))
