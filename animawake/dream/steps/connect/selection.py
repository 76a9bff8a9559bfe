"""Ranks the candidate connections, and selects those that are strong and not yet proposed."""

from collections.abc import Sequence

from animawake.dream.steps.connect.candidates import (
    CONNECTED_KINDS,
    ConnectionCandidate,
    MemoryProfile,
    create_candidate,
    find_shared_tags,
)
from animawake.memory.context import EntityContext
from animawake.review.proposals import ProposalRecord, ProposalStatus
from animawake.search import embedding_cache
from animawake.search.nearest_neighbors import find_nearest_neighbors
from animawake.store.entity_store import EntityStore

MAX_NEIGHBORS = 40
MIN_STRENGTH = 0.6
MAX_RECENT_DECISIONS = 10
REJECTION_PENALTY = 0.1  # the fraction by which each net rejection raises `MIN_STRENGTH`


def find_ranked_candidates(entity_context: EntityContext, seeds: Sequence[MemoryProfile]) -> list[ConnectionCandidate]:
    """Return the candidates between each of `seeds` and its nearest neighbors, strongest first."""
    vectors = embedding_cache.get_vectors(entity_context, [seed.memory for seed in seeds])
    neighbor_lists = find_nearest_neighbors(entity_context, vectors, CONNECTED_KINDS, MAX_NEIGHBORS)
    neighbor_ids = [memory_id for neighbors in neighbor_lists for memory_id, _ in neighbors]
    memories = entity_context.entity_store.get_memories(neighbor_ids)
    profiles = {memory_id: MemoryProfile.from_memory(memory) for memory_id, memory in memories.items()}
    candidates = []
    for seed, neighbors in zip(seeds, neighbor_lists, strict=True):
        scored_profiles = [
            (profiles[memory_id], similarity) for memory_id, similarity in neighbors if memory_id in profiles
        ]
        neighborhood = [profile for profile, _ in scored_profiles]
        for profile, similarity in scored_profiles:
            if candidate := create_candidate(seed, profile, similarity, neighborhood):
                candidates.append(candidate)
    return sorted(
        candidates, key=lambda candidate: (-candidate.strength, candidate.older.memory.id, candidate.newer.memory.id)
    )


def select_candidates(
    entity_store: EntityStore, candidates: Sequence[ConnectionCandidate], earlier_proposals: Sequence[ProposalRecord]
) -> list[ConnectionCandidate]:
    """Return the candidates that reuse no memory or tag pair of another connection, and no tag of a rejected one."""
    memories = entity_store.get_memories(
        memory_id for proposal in earlier_proposals for memory_id in proposal.body["memories"]
    )
    used_ids = set(memories)
    used_tag_sets: list[set[str]] = []
    rejected_tags: set[str] = set()
    for proposal in earlier_proposals:
        pair = [memories[memory_id] for memory_id in proposal.body["memories"] if memory_id in memories]
        if len(pair) == 2:
            tags = set(find_shared_tags(*map(MemoryProfile.from_memory, pair)))
            used_tag_sets.append(tags)
            if proposal.status == ProposalStatus.REJECTED:
                rejected_tags |= tags
    min_strength = _compute_min_strength(earlier_proposals)
    selected = []
    for candidate in candidates:
        memory_ids = {candidate.older.memory.id, candidate.newer.memory.id}
        tags = set(candidate.shared_tags)
        is_repeat = memory_ids & used_ids or any(len(tags & used_tags) > 1 for used_tags in used_tag_sets)
        if candidate.strength >= min_strength and not is_repeat and rejected_tags.isdisjoint(tags):
            selected.append(candidate)
            used_ids |= memory_ids
            used_tag_sets.append(tags)
    return selected


def _compute_min_strength(earlier_proposals: Sequence[ProposalRecord]) -> float:
    decided_statuses = (ProposalStatus.ACCEPTED, ProposalStatus.REJECTED)
    statuses = [proposal.status for proposal in earlier_proposals if proposal.status in decided_statuses]
    recent_statuses = statuses[:MAX_RECENT_DECISIONS]
    net_rejections = recent_statuses.count(ProposalStatus.REJECTED) - recent_statuses.count(ProposalStatus.ACCEPTED)
    return MIN_STRENGTH * (1 + REJECTION_PENALTY * max(0, net_rejections))
