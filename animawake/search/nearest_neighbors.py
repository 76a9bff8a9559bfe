"""Nearest-neighbor search by embedding alone, over every audience."""

from collections.abc import Sequence

import numpy as np

from animawake.memory.context import EntityContext
from animawake.models.embedding import Vectors
from animawake.search.columns import find_top_sorted
from animawake.search.index import KIND_CODES
from animawake.search.index_entry import compute_hamming_similarities, pack_signs
from animawake.search.index_manager import IndexManager

EXTRA_CANDIDATE_COUNT = 200  # beyond 4 * limit, the chunks that Hamming similarity selects for an exact cosine


def find_nearest_neighbors(
    entity_context: EntityContext, query_vectors: Vectors, kinds: Sequence[str], limit: int
) -> list[list[tuple[str, float]]]:
    """Return, for each query vector, the ids and cosines of the nearest current memories of `kinds`, nearest first."""
    neighbors = []
    with entity_context.get_cached(IndexManager).acquire_index() as (index, _):
        has_kind = np.isin(list(KIND_CODES), kinds).take(index.rows["kind"])
        is_allowed = has_kind & (index.rows["ended_at"] == np.inf)
        chunk_indexes = np.flatnonzero(is_allowed.take(index.chunks["row"]))
        chunk_bits = index.chunks["bits"].take(chunk_indexes, axis=0)
        for query_vector, query_bits in zip(query_vectors, pack_signs(query_vectors), strict=True):
            similarities = compute_hamming_similarities(query_bits[None], chunk_bits)[0]
            candidates = chunk_indexes[find_top_sorted(similarities, EXTRA_CANDIDATE_COUNT + 4 * limit)]
            cosines = index.compute_cosines(query_vector, candidates)
            cosine_by_id: dict[str, float] = {}
            for candidate_index in find_top_sorted(cosines, len(cosines)):
                row = index.chunks["row"][candidates[candidate_index]]
                cosine_by_id.setdefault(index.memory_ids[row], float(cosines[candidate_index]))
                if len(cosine_by_id) == limit:
                    break
            neighbors.append(list(cosine_by_id.items()))
    return neighbors
