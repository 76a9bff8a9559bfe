"""Decides which changes a dream may apply or propose. Each restriction can only lower the policy before it."""

from collections import Counter
from dataclasses import dataclass

from animawake.errors import InvalidInputError, RemedyAction
from animawake.memory import grants
from animawake.memory.context import EntityContext
from animawake.review.effects import AddMemory, HideMemory, SetField
from animawake.review.proposals import PROPOSAL_RECORD, ChangePlan, ProposalStatus
from animawake.settings import AuthorityProfile, ChangeKind, Policy
from animawake.store import merge
from animawake.store.entity_store import EntityStore
from animawake.store.enums import Actor, RecordStatus
from animawake.store.fields import MEMORY_STATUS_FIELD
from animawake.store.items import Memory

POLICIES_BY_AUTHORITY = tuple(Policy)  # ascending
MAX_POLICY_BY_PROFILE: dict[str, Policy] = {
    AuthorityProfile.AUDIT: Policy.AUDIT,
    AuthorityProfile.REVIEW: Policy.REVIEW,
    AuthorityProfile.DEFAULT: Policy.AUTO,
    AuthorityProfile.AUTONOMOUS: Policy.AUTO,
}
AUTOMATIC_KINDS = (ChangeKind.MERGE, ChangeKind.FACT)  # when proven; the other kinds default to review
PERSON_ONLY_KINDS = (ChangeKind.CONFLICT, ChangeKind.CONNECTION, ChangeKind.LESSON, ChangeKind.RULE, ChangeKind.FILE)
FAILURES_TO_PAUSE = 3


@dataclass(frozen=True)
class PolicyDecision:
    policy: Policy
    because: str  # a clause that follows "because"
    action: RemedyAction | None = None  # set if `because` names a command

    def restrict_to(self, max_policy: Policy, because: str, action: RemedyAction | None = None) -> PolicyDecision:
        if POLICIES_BY_AUTHORITY.index(max_policy) < POLICIES_BY_AUTHORITY.index(self.policy):
            return PolicyDecision(max_policy, because, action)
        return self


def validate_profile(name: str | None) -> None:
    if name is not None and name not in AuthorityProfile:
        raise InvalidInputError(f"There is no authority {name[:40]!r}", f"choose from {', '.join(AuthorityProfile)}")


def get_kind_policy(
    entity_context: EntityContext, kind: ChangeKind, run_profile: str | None = None, *, curated: bool = False
) -> PolicyDecision:
    """Return the policy for `kind`. `run_profile` is the `AuthorityProfile` that limits one dream, if any."""
    settings = entity_context.settings.review
    person_only_reason = "only a person decides this kind"
    if kind in settings.policy:
        decision = PolicyDecision(settings.policy[kind], f"`review.policy.{kind}` says so")
    elif curated:
        decision = PolicyDecision(Policy.AUTO, "the curator accepted it")
    elif kind in PERSON_ONLY_KINDS:
        decision = PolicyDecision(Policy.REVIEW, person_only_reason)
    else:
        decision = PolicyDecision(Policy.AUTO if kind in AUTOMATIC_KINDS else Policy.REVIEW, "that is the default")

    if kind in PERSON_ONLY_KINDS:
        decision = decision.restrict_to(Policy.REVIEW, person_only_reason)
    decision = decision.restrict_to(MAX_POLICY_BY_PROFILE[settings.profile], f"the profile is `{settings.profile}`")
    if run_profile in MAX_POLICY_BY_PROFILE:
        decision = decision.restrict_to(MAX_POLICY_BY_PROFILE[run_profile], "this run's authority is lowered")
    if kind in list_paused_kinds(entity_context.entity_store):
        pause_reason = "it failed verification three times, and waits for `animawake dream resume`"
        decision = decision.restrict_to(Policy.OFF, pause_reason, RemedyAction.RESUME_DREAMING)
    return decision


def restrict_by_memory(
    entity_store: EntityStore, decision: PolicyDecision, memory: Memory, field: str = MEMORY_STATUS_FIELD
) -> PolicyDecision:
    """Return `decision`, lowered to review if only a person may set `field` of `memory`."""
    if memory.pinned:
        decision = decision.restrict_to(Policy.REVIEW, "the memory is pinned")
    grant_records = entity_store.list_records(grants.GRANT_RECORD, subject=memory.id, status=RecordStatus.CURRENT)
    if grants.list_shared_memories(entity_store, grant_records):
        decision = decision.restrict_to(Policy.REVIEW, "the memory is shared with siblings")
    if not memory.is_trusted:
        decision = decision.restrict_to(Policy.REVIEW, "the memory came from outside")
    head_changes = merge.get_head_changes(entity_store.get_history([memory.id])).get((memory.id, field))
    if head_changes and (actor := head_changes[-1].actor) != Actor.DREAM:
        decision = decision.restrict_to(Policy.REVIEW, f"a dream never overrules the {actor} who set its {field}")
    return decision


def restrict_by_plan(entity_store: EntityStore, decision: PolicyDecision, plan: ChangePlan) -> PolicyDecision:
    """Return `decision`, which is for the kind of `plan`, lowered to review if its inputs or effects require that."""
    if not plan.proven:
        decision = decision.restrict_to(Policy.REVIEW, "it is likely, but not proven")
    if not all(memory.is_trusted for memory in entity_store.get_memories(plan.input_ids).values()):
        decision = decision.restrict_to(Policy.REVIEW, "it rests on text from outside")
    for effect in plan.effects:
        if isinstance(effect, HideMemory | SetField):
            field = effect.field if isinstance(effect, SetField) else MEMORY_STATUS_FIELD
            decision = restrict_by_memory(entity_store, decision, entity_store.resolve_memory(effect.memory), field)
        elif not isinstance(effect, AddMemory):
            decision = decision.restrict_to(Policy.REVIEW, "it changes the user's files")
        elif effect.draft.supersedes:
            decision = restrict_by_memory(entity_store, decision, entity_store.resolve_memory(effect.draft.supersedes))
    return decision


def list_paused_kinds(entity_store: EntityStore) -> list[str]:
    failed_records = entity_store.list_records(PROPOSAL_RECORD, status=ProposalStatus.FAILED)
    failure_counts = Counter(record.body["kind"] for record in failed_records)
    return sorted(kind for kind, count in failure_counts.items() if count >= FAILURES_TO_PAUSE)
