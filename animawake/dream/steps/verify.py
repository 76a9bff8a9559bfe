"""Recheck the proposals that this dream applied, now that its other changes are committed. Revert those that fail."""

from animawake.dream import proposer
from animawake.dream.context import StepContext
from animawake.dream.counters import StepCounter, StepCounters
from animawake.review.proposals import ChangePlan, ProposalStatus, load_verified_plan
from animawake.review.undo import revert_changes
from animawake.store.entity_store import EntityStore
from animawake.store.enums import Actor
from animawake.store.fields import RECORD_STATUS_FIELD


def run_step(context: StepContext) -> StepCounters:
    verified_count = 0
    reverted_count = 0
    for batch in context.iter_batches(proposer.list_applied_proposals(context), 100):
        with context.begin_write() as writer:
            for proposal in batch:
                plan = load_verified_plan(proposal)
                if plan is None or all(effect.check_postcondition(context.entity_context) for effect in plan.effects):
                    verified_count += 1
                elif not _has_later_edits(context.entity_store, proposal.id, plan):
                    changes = context.entity_store.list_changes(dream=context.dream.id, cause=proposal.id)
                    revert_changes(context.entity_context, writer, changes)
                    writer.set_field(proposal.id, RECORD_STATUS_FIELD, ProposalStatus.FAILED)
                    reverted_count += 1
    return {StepCounter.CHANGES_VERIFIED: verified_count, StepCounter.ROLLED_BACK: reverted_count}


def _has_later_edits(entity_store: EntityStore, proposal_id: str, plan: ChangePlan) -> bool:
    """Return whether a person or an agent has since changed `plan`'s inputs, which is no failure of the proposal."""
    applied_position = entity_store.get_history([proposal_id])[-1].position
    return any(
        change.position > applied_position and change.actor != Actor.DREAM
        for change in entity_store.get_history(plan.input_ids)
    )
