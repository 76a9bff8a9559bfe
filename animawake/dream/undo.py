"""Selects the changes that an undo reverts: those of a whole dream, one change of a dream, or those of a proposal."""

from animawake.dream import runs
from animawake.errors import ConflictError, NotFoundError, RemedyAction
from animawake.memory.context import EntityContext
from animawake.review.proposals import PROPOSAL_RECORD, ProposalStatus
from animawake.review.undo import UndoResult, revert_changes
from animawake.store.entity_store import MIN_ID_PREFIX_LENGTH
from animawake.store.enums import Actor
from animawake.store.fields import CONFLICT_FIELD
from animawake.store.items import UNDO_CAUSE, Change
from animawake.store.writer import begin_write

UNDOABLE_STATUSES = (ProposalStatus.APPLIED, ProposalStatus.ACCEPTED, ProposalStatus.UNDONE)


def undo_dream(entity_context: EntityContext, dream_id: str, change_id: str | None = None) -> UndoResult:
    """Revert the whole dream, or only the change whose id starts with `change_id`, in one transaction."""
    entity_store = entity_context.entity_store
    with begin_write(entity_store, Actor.PERSON, cause=UNDO_CAUSE) as writer:
        dream = runs.get_dream(entity_store, dream_id)
        if dream.is_active:
            raise ConflictError(
                f"The dream {dream.id[:8]} is still {dream.status}",
                "wait for it, or stop it with `animawake dream cancel`",
                action=RemedyAction.INSPECT_DREAMS,
            )
        changes = entity_store.list_changes(dream=dream.id)
        if change_id is not None:
            return revert_changes(entity_context, writer, _find_change_group(changes, change_id.strip().lower()))
        writer.set_field(dream.id, runs.UNDONE_FIELD, True)
        return revert_changes(entity_context, writer, changes)


def undo_proposal(entity_context: EntityContext, proposal_id: str) -> UndoResult:
    entity_store = entity_context.entity_store
    with begin_write(entity_store, Actor.PERSON, cause=UNDO_CAUSE) as writer:
        proposal = entity_store.resolve_record(PROPOSAL_RECORD, proposal_id)
        if proposal.status not in UNDOABLE_STATUSES:
            raise ConflictError(
                f"The proposal {proposal.id[:8]} is {proposal.status}, so it has changed nothing that could be undone"
            )
        first_position = entity_store.get_history([proposal.id])[0].position
        changes = entity_store.list_changes(cause=proposal.id, after_position=first_position - 1)
        return revert_changes(entity_context, writer, changes)


def _find_change_group(changes: list[Change], id_prefix: str) -> list[Change]:
    """Return the change or proposal that `id_prefix` names, with the changes that must be reverted together with it.

    A proposal's changes form one group. So do a new memory's changes and the hiding of the memories that it replaced.
    """
    matches = [
        change
        for change in changes
        if change.id.startswith(id_prefix) or (change.topic == PROPOSAL_RECORD and change.subject.startswith(id_prefix))
    ]
    if len(id_prefix) < MIN_ID_PREFIX_LENGTH or len({change.subject for change in matches}) != 1:
        raise NotFoundError(
            f"That dream has no single change with the id {id_prefix[:40]!r}",
            "`animawake dream show` lists their ids",
            action=RemedyAction.INSPECT_DREAMS,
        )
    cause = matches[0].cause
    same_cause = [change for change in changes if change.cause == cause]
    if any(change.topic == PROPOSAL_RECORD and change.subject == cause for change in changes):
        return same_cause
    return [change for change in same_cause if _is_change_about(change, matches[0].subject)]


def _is_change_about(change: Change, subject_id: str) -> bool:
    is_replaced_by_subject = isinstance(change.value, dict) and change.value.get("successor") == subject_id
    is_conflict_with_subject = change.field == CONFLICT_FIELD.with_suffix(subject_id)
    return change.subject == subject_id or is_replaced_by_subject or is_conflict_with_subject
