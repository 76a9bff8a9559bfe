"""How the unnumbered steps change memories: each plan passes the policy, earlier vetoes, quotas and budgets here."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto

from animawake.dream.context import StepContext
from animawake.dream.counters import StepCounter, StepCounters
from animawake.review import decisions, policy, proposals
from animawake.review.effects import HideMemory
from animawake.review.proposals import (
    FINAL_STATUSES,
    PROPOSAL_RECORD,
    ChangePlan,
    ProposalContent,
    ProposalRecord,
    ProposalStatus,
    Risk,
)
from animawake.settings import ChangeKind, Policy
from animawake.store.enums import MemoryStatus
from animawake.store.fields import RECORD_STATUS_FIELD

MAX_CONNECTIONS_PER_NIGHT = 3
MAX_WAITING_PROPOSALS = 100  # proposals; an unattended review queue stops growing here


class _OfferOutcome(Enum):
    APPLIED = auto()
    QUEUED = auto()
    DEFERRED = auto()
    FAILED = auto()
    IGNORED = auto()  # obsolete, vetoed, already waiting, or of a kind that is off


@dataclass
class OfferResult:
    applied: list[ChangePlan] = field(default_factory=list)
    queued: list[ChangePlan] = field(default_factory=list)
    deferred: list[ChangePlan] = field(default_factory=list)  # over a quota or a budget; offer them in a later dream
    failed: list[ChangePlan] = field(default_factory=list)

    @property
    def counters(self) -> StepCounters:
        plans_by_counter = {
            StepCounter.APPLIED: self.applied,
            StepCounter.PROPOSED: self.queued,
            StepCounter.DEFERRED: self.deferred,
            StepCounter.ROLLED_BACK: self.failed,
        }
        return {counter: len(plans) for counter, plans in plans_by_counter.items() if plans}


@dataclass
class _ChangeBudget:
    """What the dream may still apply without review."""

    change_count: int
    byte_count: int
    high_risk_count: int

    def can_afford(self, proposal: ProposalContent) -> bool:
        change_count, byte_count, high_risk_count = _compute_cost(proposal)
        return (
            change_count <= self.change_count
            and byte_count <= self.byte_count
            and high_risk_count <= self.high_risk_count
        )

    def deduct_cost(self, proposal: ProposalContent) -> None:
        change_count, byte_count, high_risk_count = _compute_cost(proposal)
        self.change_count -= change_count
        self.byte_count -= byte_count
        self.high_risk_count -= high_risk_count


def is_kind_enabled(context: StepContext, kind: ChangeKind) -> bool:
    """Return False if `kind` is off or paused, so that a step can skip its work."""
    return policy.get_kind_policy(context.entity_context, kind, context.dream.authority).policy != Policy.OFF


def get_remaining_proposal_quota(context: StepContext, kind: ChangeKind) -> int:
    """Return how many more proposals of `kind` can be queued tonight."""
    queued_counts = Counter(record.body["kind"] for record in proposals.list_queued_tonight(context.entity_store))
    nightly_limit = context.settings.review.proposals_a_night
    quotas = [
        nightly_limit - queued_counts.total(),
        max(MAX_WAITING_PROPOSALS, nightly_limit) - proposals.count_waiting_proposals(context.entity_store),
    ]
    if kind == ChangeKind.CONNECTION:
        quotas.append(MAX_CONNECTIONS_PER_NIGHT - queued_counts[kind])
    return max(0, min(quotas))


def offer_plans(context: StepContext, plans: Iterable[ChangePlan], *, curated: bool = False) -> OfferResult:
    """Apply the plans that the policy allows and queue the rest, most useful first. A repeated offer adds nothing."""
    result = OfferResult()
    budget = _load_budget(context)
    exhausted_groups: set[tuple[ChangeKind, bool]] = set()
    for plan in sorted(plans, key=lambda plan: (-plan.proven, -plan.usefulness, plan.operation_id)):
        if (plan.kind, plan.proven) in exhausted_groups:
            result.deferred.append(plan)
            continue
        match _try_offer_plan(context, plan, budget, curated=curated):
            case _OfferOutcome.APPLIED:
                result.applied.append(plan)
            case _OfferOutcome.QUEUED:
                result.queued.append(plan)
            case _OfferOutcome.FAILED:
                result.failed.append(plan)
            case _OfferOutcome.DEFERRED:
                result.deferred.append(plan)
                if not plan.proven or budget.change_count <= 0:
                    exhausted_groups.add((plan.kind, plan.proven))
    return result


def list_applied_proposals(context: StepContext) -> list[ProposalRecord]:
    """Return the proposals that this dream applied, and that are still applied."""
    changes = context.entity_store.list_changes(
        dream=context.dream.id, topic=PROPOSAL_RECORD, field=RECORD_STATUS_FIELD
    )
    applied_ids = [change.subject for change in changes if change.value == ProposalStatus.APPLIED]
    records = context.entity_store.get_records_of_type(PROPOSAL_RECORD, applied_ids)
    return [record for record in records.values() if record.status == ProposalStatus.APPLIED]


def _try_offer_plan(context: StepContext, plan: ChangePlan, budget: _ChangeBudget, *, curated: bool) -> _OfferOutcome:
    """Offer `plan`. If its effects fail verification, roll them back and store it as a failed proposal."""
    try:
        return _offer_plan(context, plan, budget, curated=curated)
    except decisions.VerificationError:
        with context.begin_write() as writer:
            proposal = proposals.create_proposal_record(context.entity_store, plan, queued=False)
            writer.add_items([proposal])
            writer.set_field(proposal.id, RECORD_STATUS_FIELD, ProposalStatus.FAILED)
        return _OfferOutcome.FAILED


def _offer_plan(context: StepContext, plan: ChangePlan, budget: _ChangeBudget, *, curated: bool) -> _OfferOutcome:
    entity_context = context.entity_context
    entity_store = context.entity_store
    with context.begin_write():
        earlier_proposals = entity_store.list_records(PROPOSAL_RECORD, subject=plan.operation_id)
        if any(record.status in FINAL_STATUSES for record in earlier_proposals) or not _is_applicable(context, plan):
            return _OfferOutcome.IGNORED
        kind_decision = policy.get_kind_policy(entity_context, plan.kind, context.dream.authority, curated=curated)
        plan_policy = policy.restrict_by_plan(entity_store, kind_decision, plan).policy
        is_automatic = plan_policy == Policy.AUTO
        proposal = proposals.create_proposal_record(entity_store, plan, queued=not is_automatic)
        waiting = [record for record in earlier_proposals if record.status == ProposalStatus.WAITING]
        if plan_policy == Policy.OFF:
            return _OfferOutcome.IGNORED
        if not is_automatic and any(proposals.load_applicable_plan(entity_context, record) for record in waiting):
            return _OfferOutcome.IGNORED
        if not (budget.can_afford(proposal) if is_automatic else get_remaining_proposal_quota(context, plan.kind)):
            return _OfferOutcome.DEFERRED
        replaced_ids = [record.id for record in waiting if record.id != proposal.id]
        decisions.set_proposal_status(entity_store, replaced_ids, ProposalStatus.WITHDRAWN)
        with context.begin_write(cause=proposal.id) as writer:
            writer.add_items([proposal])
            if not is_automatic:
                writer.set_field(proposal.id, RECORD_STATUS_FIELD, ProposalStatus.WAITING)
                return _OfferOutcome.QUEUED
            decisions.apply_effects(entity_context, writer, proposal.id, plan.effects, ProposalStatus.APPLIED)
    budget.deduct_cost(proposal)
    return _OfferOutcome.APPLIED


def _is_applicable(context: StepContext, plan: ChangePlan) -> bool:
    """Return whether `plan`'s inputs exist, its preconditions hold, and no successor that it names is hidden."""
    if len(context.entity_store.get_memories(plan.input_ids)) != len(plan.input_ids):
        return False
    if not all(effect.check_precondition(context.entity_context) for effect in plan.effects):
        return False
    successor_ids = [effect.successor for effect in plan.effects if isinstance(effect, HideMemory) and effect.successor]
    successors = context.entity_store.get_memories(successor_ids).values()
    return all(successor.status == MemoryStatus.CURRENT for successor in successors)


def _load_budget(context: StepContext) -> _ChangeBudget:
    limits = context.settings.review
    budget = _ChangeBudget(limits.max_changes, limits.max_bytes, limits.max_high_risk)
    for proposal in list_applied_proposals(context):
        budget.deduct_cost(proposal)
    return budget


def _compute_cost(proposal: ProposalContent) -> tuple[int, int, int]:
    """Return the proposal's number of effects, their size in bytes, and 1 if its risk is high."""
    effects = proposal.private["effects"] if proposal.private else []
    return len(effects), len(str(effects).encode()), int(proposal.body["risk"] == Risk.HIGH)
