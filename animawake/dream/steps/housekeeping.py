"""Withdraw obsolete proposals, prune old ones, and count what is still open."""

from datetime import timedelta

from animawake import clock
from animawake.dream import queries
from animawake.dream.context import StepContext
from animawake.dream.counters import StepCounter, StepCounters
from animawake.review import comparisons, decisions, policy, proposals
from animawake.store.entity_store import EntityStore
from animawake.store.enums import MemoryStatus

PLAN_RETENTION = timedelta(days=30)  # after a proposal's last change


def run_step(context: StepContext) -> StepCounters:
    entity_store = context.entity_store
    withdrawn_count = decisions.withdraw_obsolete_proposals(context.entity_context)
    expired_ids = _list_expired_proposal_ids(entity_store)
    with context.begin_write() as writer:
        writer.prune_private_bodies(expired_ids)  # undo reads the change log, and doesn't need them
    relations = _list_open_relations(entity_store)
    return {
        StepCounter.PROPOSALS_WAITING: proposals.count_waiting_proposals(entity_store),
        StepCounter.CONFLICTS_OPEN: sum(relation in comparisons.CONFLICT_RELATIONS for relation in relations),
        StepCounter.DUPLICATES_OPEN: sum(relation in comparisons.DUPLICATE_RELATIONS for relation in relations),
        StepCounter.KINDS_PAUSED: len(policy.list_paused_kinds(entity_store)),
        StepCounter.WITHDRAWN: withdrawn_count,
        StepCounter.PRUNED: len(expired_ids),
    }


def _list_expired_proposal_ids(entity_store: EntityStore) -> list[str]:
    cutoff = clock.now() - PLAN_RETENTION
    proposal_ids = queries.list_prunable_proposal_ids(entity_store, cutoff)
    recently_changed_ids = {change.subject for change in entity_store.get_history(proposal_ids) if change.at >= cutoff}
    return [proposal_id for proposal_id in proposal_ids if proposal_id not in recently_changed_ids]


def _list_open_relations(entity_store: EntityStore) -> list[str | None]:
    """Return the relation of each open comparison whose memories are both current."""
    records = comparisons.list_open_comparisons(entity_store)
    memories = entity_store.get_memories(memory_id for record in records for memory_id in record.memories)
    current_ids = {memory.id for memory in memories.values() if memory.status == MemoryStatus.CURRENT}
    return [record.subject for record in records if current_ids.issuperset(record.memories)]
