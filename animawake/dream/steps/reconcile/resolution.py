"""Turns stored comparisons into conflict marks, merges and proposals."""

from collections.abc import Sequence

from animawake.dream import proposer
from animawake.dream.context import StepContext
from animawake.dream.counters import StepCounter, StepCounters
from animawake.review import comparisons, policy
from animawake.review.proposals import FINAL_STATUSES, ChangePlan, ProposalStatus, find_operations_with_status
from animawake.settings import ChangeKind, Policy
from animawake.store.enums import Actor, MemoryStatus, RecordStatus
from animawake.store.fields import CONFLICT_FIELD, RECORD_STATUS_FIELD
from animawake.store.writer import begin_write

DECIDED_STATUSES = frozenset(FINAL_STATUSES) - {ProposalStatus.FAILED}  # `dream resume` retries a failed proposal


def resolve_open_comparisons(context: StepContext) -> StepCounters:
    """Offer a plan for each open comparison. Every dream does so, until a person or a merge resolves it."""
    plans = _plan_open_comparisons(context)
    marked_count = _mark_conflicts(context, plans)
    proven_result = proposer.offer_plans(context, [plan for plan in plans if plan.proven])
    if proven_result.applied:
        plans = _plan_open_comparisons(context)
    unproven_plans = {plan.operation_id: plan for plan in plans if not plan.proven}
    waiting_ids = find_operations_with_status(context.entity_store, unproven_plans, [ProposalStatus.WAITING])
    unproven_result = proposer.offer_plans(
        context, [plan for operation_id, plan in unproven_plans.items() if operation_id not in waiting_ids]
    )
    counters = {
        StepCounter.DUPLICATES_MERGED: len(proven_result.applied),
        StepCounter.CONFLICTS_MARKED: marked_count,
        StepCounter.PROPOSALS_MADE: len(proven_result.queued + unproven_result.queued),
        StepCounter.PROPOSALS_DEFERRED: len(proven_result.deferred + unproven_result.deferred),
        StepCounter.CHANGES_ROLLED_BACK: len(proven_result.failed),
    }
    return {counter: count for counter, count in counters.items() if count}


def _plan_open_comparisons(context: StepContext) -> list[ChangePlan]:
    """Return a plan for each undecided comparison of two current memories, and close the other open comparisons."""
    entity_store = context.entity_store
    records = comparisons.list_open_comparisons(entity_store)
    memories = entity_store.get_memories(memory_id for record in records for memory_id in record.memories)
    current_ids = {memory.id for memory in memories.values() if memory.status == MemoryStatus.CURRENT}
    plans = {
        record.id: comparisons.plan_resolution(record, *(memories[memory_id] for memory_id in record.memories))
        for record in records
        if current_ids.issuperset(record.memories)
    }
    operation_ids = [plan.operation_id for plan in plans.values()]
    decided_ids = find_operations_with_status(entity_store, operation_ids, DECIDED_STATUSES)
    plans = {record_id: plan for record_id, plan in plans.items() if plan.operation_id not in decided_ids}
    edits = [
        RECORD_STATUS_FIELD.create_edit(record.id, RecordStatus.CLOSED) for record in records if record.id not in plans
    ]
    with begin_write(entity_store, Actor.DREAM) as writer:  # without the dream's id, so that undo ignores it
        context.raise_if_stopped()
        writer.set_fields(edits)
    return list(plans.values())


def _mark_conflicts(context: StepContext, plans: Sequence[ChangePlan]) -> int:
    """Set the conflict field on both memories of each conflict, and return the number of newly marked pairs."""
    decision = policy.get_kind_policy(context.entity_context, ChangeKind.CONFLICT, context.dream.authority)
    if decision.policy in (Policy.OFF, Policy.AUDIT):
        return 0
    edits = [
        CONFLICT_FIELD.with_suffix(other_id).create_edit(memory_id, True)
        for plan in plans
        if plan.kind == ChangeKind.CONFLICT
        for memory_id, other_id in (plan.memories, plan.memories[::-1])
    ]
    with context.begin_write() as writer:
        return len(writer.set_fields(edits)) // 2
