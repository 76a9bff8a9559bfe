"""Accepts, rejects and withdraws proposals. Applying one is atomic, with checks before and after."""

from dataclasses import replace

from animawake.errors import ConflictError, InvalidInputError, PermissionDeniedError, RemedyAction
from animawake.memory import audiences
from animawake.memory.context import EntityContext
from animawake.memory.draft import Draft
from animawake.review import policy, proposals
from animawake.review.effects import AddMemory, Effect, HideMemory
from animawake.review.proposals import FINAL_STATUSES, PROPOSAL_RECORD, ChangePlan, ProposalRecord, ProposalStatus
from animawake.settings import ChangeKind, Policy
from animawake.store.entity_store import EntityStore
from animawake.store.enums import Actor, MemoryKind, MemoryStatus, Origin
from animawake.store.fields import RECORD_STATUS_FIELD, TAG_FIELD
from animawake.store.writer import Writer, begin_write

_APPLIED_STATUSES = (ProposalStatus.ACCEPTED, ProposalStatus.APPLIED)


class VerificationError(Exception):
    """An effect's postcondition is not met. Raising this rolls its transaction back."""


def apply_effects(
    entity_context: EntityContext, writer: Writer, proposal_id: str, effects: tuple[Effect, ...], status: ProposalStatus
) -> None:
    """Apply `effects` in the transaction of `writer`, whose `cause` must be `proposal_id`."""
    writer.set_field(proposal_id, RECORD_STATUS_FIELD, str(status))
    for effect in effects:
        effect.apply_effect(entity_context, writer)
    if not all(effect.check_postcondition(entity_context) for effect in effects):
        raise VerificationError


def accept_proposal(
    entity_context: EntityContext, id_prefix: str, *, text: str | None = None, keep: str | None = None
) -> None:
    """Accept it as a person. `text` replaces the resulting text, and `keep` is the id of the memory to keep."""
    entity_store = entity_context.entity_store
    proposal_id = entity_store.resolve_record(PROPOSAL_RECORD, id_prefix).id
    try:
        with begin_write(entity_store, Actor.PERSON, cause=proposal_id) as writer:
            record = entity_store.resolve_record(PROPOSAL_RECORD, proposal_id)  # reread under the write lock
            if record.status in _APPLIED_STATUSES:
                return
            if not _can_choose_again(record, text):
                _require_waiting(record)
            _require_permission(entity_context, ChangeKind(record.body["kind"]))
            if plan := proposals.load_applicable_plan(entity_context, record):
                effects = plan.effects
                if keep is not None:
                    effects = _build_choice_effects(entity_store, plan, keep, text)
                elif text is not None:
                    effects = _build_edited_effects(entity_store, plan, proposal_id, text)
                apply_effects(entity_context, writer, proposal_id, effects, ProposalStatus.ACCEPTED)
                return
    except VerificationError:
        set_proposal_status(entity_store, [proposal_id], ProposalStatus.FAILED)
        raise ConflictError(
            f"Proposal {proposal_id[:8]} failed verification, so it was rolled back", "nothing has changed"
        ) from None
    set_proposal_status(entity_store, [proposal_id], ProposalStatus.WITHDRAWN)
    raise ConflictError(
        f"An input of proposal {proposal_id[:8]} has changed, so it is withdrawn", "the next dream plans it again"
    )


def reject_proposal(entity_context: EntityContext, id_prefix: str) -> None:
    """Reject it as a person, so that no dream proposes its operation again."""
    entity_store = entity_context.entity_store
    proposal_id = entity_store.resolve_record(PROPOSAL_RECORD, id_prefix).id
    with begin_write(entity_store, Actor.PERSON, cause=proposal_id) as writer:
        record = entity_store.resolve_record(PROPOSAL_RECORD, proposal_id)  # reread under the write lock
        if record.status == ProposalStatus.REJECTED:
            return
        if record.status != ProposalStatus.UNDONE:
            _require_waiting(record)
        writer.set_field(proposal_id, RECORD_STATUS_FIELD, ProposalStatus.REJECTED.value)
        if plan := proposals.load_verified_plan(record):
            for effect in plan.on_reject:
                effect.apply_effect(entity_context, writer)


def withdraw_obsolete_proposals(entity_context: EntityContext) -> int:
    """Withdraw those whose inputs changed, or whose operation was decided under another id, as on another store."""
    entity_store = entity_context.entity_store
    waiting_records = proposals.list_waiting_proposals(entity_store)
    operation_ids = (str(record.subject) for record in waiting_records)
    decided_operation_ids = proposals.find_operations_with_status(entity_store, operation_ids, FINAL_STATUSES)
    obsolete_ids = [
        record.id
        for record in waiting_records
        if record.subject in decided_operation_ids or not proposals.load_applicable_plan(entity_context, record)
    ]
    return set_proposal_status(entity_store, obsolete_ids, ProposalStatus.WITHDRAWN)


def set_proposal_status(entity_store: EntityStore, proposal_ids: list[str], status: ProposalStatus) -> int:
    """Return how many changed. The actor is a dream, so a person's decision on any store takes precedence."""
    with begin_write(entity_store, Actor.DREAM) as writer:
        edits = [RECORD_STATUS_FIELD.create_edit(proposal_id, str(status)) for proposal_id in proposal_ids]
        return len(writer.set_fields(edits))


def _can_choose_again(record: ProposalRecord, text: str | None) -> bool:
    """Return whether this undid a choice between two memories, which a person may then make again."""
    is_choice = record.body["kind"] in (ChangeKind.MERGE, ChangeKind.CONFLICT)
    return record.status == ProposalStatus.UNDONE and is_choice and text is None


def _require_waiting(record: ProposalRecord) -> None:
    if record.status == ProposalStatus.WAITING:
        return
    if record.status in _APPLIED_STATUSES:
        remedy = "`animawake review undo` reverts it"
    else:
        remedy = "`animawake review list` shows the waiting proposals"
    raise ConflictError(
        f"Proposal {record.id[:8]} is already {record.status}", remedy, action=RemedyAction.REVIEW_PROPOSALS
    )


def _require_permission(entity_context: EntityContext, kind: ChangeKind) -> None:
    decision = policy.get_kind_policy(entity_context, kind)
    if decision.policy in (Policy.OFF, Policy.AUDIT):
        raise PermissionDeniedError(
            f"No {kind} may be applied at present, because {decision.because}", action=decision.action
        )


def _build_choice_effects(
    entity_store: EntityStore, plan: ChangePlan, keep: str, text: str | None
) -> tuple[Effect, ...]:
    kept_id = entity_store.resolve_memory(keep).id
    choice = plan.find_memory_choice()
    if not choice or kept_id not in plan.memories or text is not None:
        raise InvalidInputError(
            f"`keep` is {keep[:40]!r}, but it must be one of the two memories of a merge or a conflict, with no `text`",
            "keep one of the two, or else give a new text for both",
        )
    [hidden_id] = set(plan.memories) - {kept_id}
    return (HideMemory(memory=hidden_id, status=choice.status, successor=kept_id),)


def _build_edited_effects(
    entity_store: EntityStore, plan: ChangePlan, proposal_id: str, text: str
) -> tuple[Effect, ...]:
    """Put `text` in the memory that `plan` adds, or else in a new memory that supersedes both of its memories."""
    if addition := plan.find_editable_addition():
        edited_addition = AddMemory(draft=replace(addition.draft, text=text, origin=Origin.PERSON))
        return tuple(edited_addition if effect is addition else effect for effect in plan.effects)
    if not plan.find_memory_choice():
        raise InvalidInputError(
            f"Proposal {proposal_id[:8]} has no single text to edit", "accept it with no `text`, or reject it"
        )
    memories = list(entity_store.get_memories(plan.memories).values())
    draft = Draft(
        id=entity_store.derive_id("edited", proposal_id),
        text=text,
        kind=MemoryKind(memories[0].kind),
        origin=Origin.PERSON,
        project=memories[0].project,
        tags=tuple({tag for memory in memories for tag in memory.list_field_suffixes(TAG_FIELD)}),
        details=audiences.build_audience_details(None, memories),
    )
    return (
        AddMemory(draft=draft),
        *(HideMemory(memory=memory.id, status=MemoryStatus.SUPERSEDED, successor=draft.id) for memory in memories),
    )
