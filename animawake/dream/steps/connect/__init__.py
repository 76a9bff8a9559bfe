"""Propose a few connections between memories of different sessions and topics. Precision matters more than recall."""

import heapq
from collections.abc import Iterator

from animawake.dream import proposer
from animawake.dream.context import StepContext, StepSkippedError
from animawake.dream.counters import StepCounter, StepCounters
from animawake.dream.steps.connect import queries
from animawake.dream.steps.connect.candidates import CONNECTED_KINDS, MemoryProfile
from animawake.dream.steps.connect.planning import plan_connection
from animawake.dream.steps.connect.selection import find_ranked_candidates, select_candidates
from animawake.errors import RemedyAction
from animawake.review.proposals import ProposalStatus
from animawake.settings import ChangeKind

MAX_SEEDS = 100  # the most salient new memories, from which candidates are searched
MAX_WAITING_CONNECTIONS = 6
MAX_EARLIER_PROPOSALS = 200  # that influence the selection


def run_step(context: StepContext) -> StepCounters:
    if not proposer.is_kind_enabled(context, ChangeKind.CONNECTION):
        raise StepSkippedError("Connections are off", "`animawake authority` says why")
    earlier_proposals = queries.list_connection_proposals(context.entity_store, MAX_EARLIER_PROPOSALS)
    waiting_count = sum(proposal.status == ProposalStatus.WAITING for proposal in earlier_proposals)
    nightly_quota = proposer.get_remaining_proposal_quota(context, ChangeKind.CONNECTION)
    quota = min(nightly_quota, MAX_WAITING_CONNECTIONS - waiting_count)
    seeds = heapq.nlargest(MAX_SEEDS, _iter_new_profiles(context, quota), key=lambda seed: seed.salience)
    if not seeds:
        return {}
    candidates = find_ranked_candidates(context.entity_context, seeds)
    selected = select_candidates(context.entity_store, candidates, earlier_proposals)[:quota]
    result = proposer.offer_plans(context, [plan_connection(context, candidate) for candidate in selected])
    return {StepCounter.CONNECTIONS_PROPOSED: len(result.queued)}


def _iter_new_profiles(context: StepContext, quota: int) -> Iterator[MemoryProfile]:
    """Yield the eligible new memories. Without `quota`, skip the step before its checkpoint passes any of them."""
    for batch in context.iter_new_memories(*CONNECTED_KINDS):
        if quota <= 0:
            raise StepSkippedError(
                "Enough proposals wait for now",
                "`animawake review list` shows them",
                action=RemedyAction.REVIEW_PROPOSALS,
            )
        yield from (profile for profile in map(MemoryProfile.from_memory, batch) if profile.is_eligible)
