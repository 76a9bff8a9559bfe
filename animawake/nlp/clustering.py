"""Incremental average-linkage clustering, which starts from the new rows and never holds all pairs in memory.

The mean similarity between two clusters is the dot product of their centroids, so a centroid and a size suffice.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched

import numpy as np

from animawake.models.embedding import Vectors

NEIGHBOR_COUNT = 12
BATCH_SIZE = 256
STALE_SIMILARITY_TOLERANCE = 0.005

type MergePredicate = Callable[[Sequence[int], Sequence[int], float], bool]  # two clusters' rows, and their similarity


def cluster_vectors(
    vectors: Vectors,
    initial_clusters: Sequence[Sequence[int]],
    new_rows: Iterable[int],
    min_similarity: float,
    can_merge: MergePredicate,
) -> list[list[int]]:
    """Merge clusters of rows, most similar first, starting from those with any of `new_rows`. Return all clusters."""
    clusters = [list(rows) for rows in initial_clusters]
    centroids = np.array([vectors[rows[0]] if len(rows) == 1 else vectors[rows].mean(axis=0) for rows in clusters])
    parents = list(range(len(clusters)))  # a union-find forest

    def find_root(index: int) -> int:
        while parents[index] != index:
            parents[index] = parents[parents[index]]
            index = parents[index]
        return index

    def merge_clusters(target: int, source: int) -> None:
        source_weight = len(clusters[source]) / (len(clusters[target]) + len(clusters[source]))
        centroids[target] += source_weight * (centroids[source] - centroids[target])
        centroids[source] = 0
        clusters[target] += clusters[source]
        clusters[source] = []
        parents[source] = target

    new_row_set = set(new_rows)
    changed_clusters = {index for index, rows in enumerate(clusters) if not new_row_set.isdisjoint(rows)}
    while changed_clusters:
        heap = sorted(_find_similar_pairs(centroids, sorted(changed_clusters), min_similarity))
        changed_clusters = set()
        rejected_pairs = set()
        while heap:
            negated_similarity, first, second = heapq.heappop(heap)
            first, second = sorted((find_root(first), find_root(second)))
            if first == second or (first, second) in rejected_pairs:
                continue
            similarity = float(centroids[first] @ centroids[second])
            if similarity < min_similarity:
                continue
            if similarity < -negated_similarity - STALE_SIMILARITY_TOLERANCE:  # a cluster grew after this was queued
                heapq.heappush(heap, (-similarity, first, second))
            elif can_merge(clusters[first], clusters[second], similarity):
                merge_clusters(first, second)
                changed_clusters.discard(second)
                changed_clusters.add(first)
            else:
                rejected_pairs.add((first, second))
    return [rows for rows in clusters if rows]


def _find_similar_pairs(
    centroids: Vectors, indexes: list[int], min_similarity: float
) -> Iterator[tuple[float, int, int]]:
    """Yield (negated similarity, index, neighbor) for the nearest neighbors of each of `indexes`."""
    count = min(NEIGHBOR_COUNT + 1, len(centroids))  # each centroid is its own nearest neighbor
    for batch in batched(indexes, BATCH_SIZE):
        similarities = centroids[list(batch)] @ centroids.T
        nearest = np.argpartition(-similarities, count - 1, axis=1)[:, :count]
        for index, scores, neighbors in zip(batch, similarities, nearest.tolist(), strict=True):
            for neighbor in neighbors:
                if scores[neighbor] >= min_similarity:
                    yield -float(scores[neighbor]), index, neighbor
