"""Under the `autonomous` profile, have the language model decide the waiting proposals that need no person."""

from dataclasses import replace
from typing import Literal

from animawake.dream import proposer
from animawake.dream.context import StepContext, StepSkippedError
from animawake.dream.counters import StepCounter, StepCounters
from animawake.dream.llm import grounding
from animawake.dream.llm.rewriting import TextResponse
from animawake.dream.llm.session import use_llm
from animawake.dream.steps.extract.screening import strip_attribution
from animawake.models.llm.client import LlmClient, ResponseModel
from animawake.models.llm.errors import LlmError
from animawake.review import policy, proposals
from animawake.review.effects import AddMemory, HideMemory
from animawake.review.proposals import PROPOSAL_RECORD, ChangePlan, ProposalStatus
from animawake.settings import AuthorityProfile, ChangeKind, Policy
from animawake.store.enums import Origin
from animawake.store.fields import RECORD_STATUS_FIELD
from animawake.store.keys import StateKey

CURATE_PROMPT = (
    "You are the curator of an AI agent's memory, and someone else proposed this change. Accept it only if the "
    "evidence bears all of it out, it is worth keeping, and nothing true is lost. If its new text would be right with "
    "something taken out, ask to revise, and say what in the objection. Otherwise reject it."
)
REVISE_PROMPT = "Revise the text to meet the objection. Take out or soften what it must; add nothing."

CURATED_FIELD = StateKey[bool]("curated")  # of a proposal that the curator has left for a person


class CuratorResponse(ResponseModel):
    objection: str | None
    decision: Literal["reject", "revise", "accept"]


def run_step(context: StepContext) -> StepCounters:
    is_lowered = context.dream.authority not in (None, AuthorityProfile.AUTONOMOUS)
    if context.settings.review.profile != AuthorityProfile.AUTONOMOUS or is_lowered:
        raise StepSkippedError("The curator only works under the `autonomous` profile")
    with use_llm(context) as client:
        for proposal in context.iter_items(proposals.list_waiting_proposals(context.entity_store)):
            plan = proposals.load_applicable_plan(context.entity_context, proposal)
            if not plan or proposal.get_field(CURATED_FIELD) or not _can_curate(context, plan):
                continue
            try:
                counter = _curate_proposal(context, client, proposal.id, plan)
            except LlmError as error:
                if not error.is_outage:  # otherwise this proposal would block the queue every night
                    with context.begin_write() as writer:
                        writer.set_field(proposal.id, CURATED_FIELD, True)
                raise
            context.counters[counter] += 1
    return {}


def _can_curate(context: StepContext, plan: ChangePlan) -> bool:
    hidden_ids = [effect.memory for effect in plan.effects if isinstance(effect, HideMemory)]
    hidden_memories = context.entity_store.get_memories(hidden_ids).values()
    # Overruling what a person or an agent stored is a conflict, which only a person decides.
    if plan.kind == ChangeKind.AMENDMENT and any(memory.origin != Origin.DREAM for memory in hidden_memories):
        return False
    kind_decision = policy.get_kind_policy(context.entity_context, plan.kind, context.dream.authority, curated=True)
    return policy.restrict_by_plan(context.entity_store, kind_decision, _mark_as_proven(plan)).policy == Policy.AUTO


def _curate_proposal(context: StepContext, client: LlmClient, proposal_id: str, plan: ChangePlan) -> StepCounter:
    """Accept or reject the proposal, after at most one revision, or leave it. Return the counter for the outcome."""
    response = _request_decision(context, client, plan)
    if response and response.decision == "revise" and (revised := _revise_plan(client, plan, response.objection)):
        plan = revised
        response = _request_decision(context, client, plan)
    decision = response.decision if response else None
    if decision == "accept":
        result = proposer.offer_plans(context, [_mark_as_proven(plan)], curated=True)
        return StepCounter.ACCEPTED if result.applied else StepCounter.LEFT_FOR_ANOTHER_NIGHT
    with context.begin_write() as writer:
        status = context.entity_store.resolve_record(PROPOSAL_RECORD, proposal_id).status
        if decision == "reject" and status == ProposalStatus.WAITING:
            writer.set_field(proposal_id, RECORD_STATUS_FIELD, ProposalStatus.REJECTED)
            return StepCounter.REJECTED
        writer.set_field(proposal_id, CURATED_FIELD, True)
    return StepCounter.LEFT_FOR_PERSON


def _request_decision(context: StepContext, client: LlmClient, plan: ChangePlan) -> CuratorResponse | None:
    """Return None if `plan`'s input memories exceed `llm.evidence_characters`."""
    memories = context.entity_store.get_memories(plan.input_ids).values()
    if sum(len(memory.text) for memory in memories) > client.config.evidence_characters:
        return None
    evidence = {
        "evidence": [
            {"id": memory.id[:8], "date": memory.at.date(), "speaker": memory.speaker, "text": memory.text}
            for memory in memories
        ],
        "kind": plan.kind,
        "changes": [
            {**change.model_dump(exclude_none=True), "subject": change.subject[:8]}
            for effect in plan.effects
            for change in effect.describe_changes(context.entity_context)
        ],
    }
    return client.request_response("curate", CURATE_PROMPT, evidence, CuratorResponse)


def _revise_plan(client: LlmClient, plan: ChangePlan, objection: str | None) -> ChangePlan | None:
    """Return `plan` with the model's revision of its new text, provided that the revision only removes content."""
    first_effect = plan.effects[0]
    if not isinstance(first_effect, AddMemory):
        return None
    original = strip_attribution(first_effect.draft.text)
    evidence = {"text": original, "objection": objection}
    revision = client.request_response("revise", REVISE_PROMPT, evidence, TextResponse).text
    drops_hedge = grounding.is_hedged(original) and not grounding.is_hedged(revision)
    is_ungrounded = grounding.check_grounding(revision, [original], min_grounded_fraction=1, names=())
    if drops_hedge or is_ungrounded or grounding.is_directive(revision):
        return None
    attribution = first_effect.draft.text.removeprefix(original)
    draft = replace(first_effect.draft, text=revision + attribution)
    return plan.model_copy(update={"effects": (AddMemory(draft=draft), *plan.effects[1:])})


def _mark_as_proven(plan: ChangePlan) -> ChangePlan:
    return plan.model_copy(update={"proven": True})
