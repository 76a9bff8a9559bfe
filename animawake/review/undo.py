"""Reverts changes, using only the change log.

A person's undo takes precedence over every dream's value, on every store, so no dream redoes what was undone.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import BaseModel

from animawake import clock
from animawake.errors import ConflictError
from animawake.memory.context import EntityContext
from animawake.review.file_effects import FILE_EDIT_RECORD, EditFiles
from animawake.review.proposals import PROPOSAL_RECORD, ProposalStatus
from animawake.sources.connectors.base import LOOKUP_RECORD
from animawake.store import merge
from animawake.store.enums import Actor, MemoryStatus, RecordStatus
from animawake.store.fields import MEMORY_STATUS_FIELD, RECORD_STATUS_FIELD
from animawake.store.items import CREATED_FIELD, ERASED_FIELD, MEMORY_TOPIC, UNDO_CAUSE, Change
from animawake.store.keys import FieldEdit, StateKey
from animawake.store.record_types import TOMBSTONE_RECORD
from animawake.store.writer import Writer
from animawake.text.formatting import format_counter

IRREVERSIBLE_TOPICS = (TOMBSTONE_RECORD, LOOKUP_RECORD)  # neither forgetting nor an outside read can be reverted
_UNDOABLE_STATUSES = (ProposalStatus.WAITING, ProposalStatus.APPLIED, ProposalStatus.ACCEPTED)
_ACTOR_LABELS = {Actor.PERSON: "a person", Actor.AGENT: "the agent", Actor.DREAM: "a later dream"}


class SkippedRevert(BaseModel):
    subject: str  # the id of a memory or a record
    reason: str


class UndoResult(BaseModel):
    undone: int  # how many memories and records were reverted
    left: list[SkippedRevert]

    @property
    def summary(self) -> str:
        summary = f"Took back {format_counter(self.undone, 'changes')}." if self.undone else "Nothing to take back."
        return f"{summary} Left {len(self.left):,} alone, because of later edits." if self.left else summary


def revert_changes(entity_context: EntityContext, writer: Writer, changes: Sequence[Change]) -> UndoResult:
    """Archive what `changes` created, and restore the previous value of each field that they set."""
    changes = [change for change in changes if change.field != ERASED_FIELD and change.topic not in IRREVERSIBLE_TOPICS]
    change_ids = {change.id for change in changes}
    created_topics = {change.subject: change.topic for change in changes if change.field == CREATED_FIELD}
    histories: dict[str, list[Change]] = defaultdict(list)
    for change in entity_context.entity_store.get_history(change.subject for change in changes):
        histories[change.subject].append(change)

    skip_reasons: dict[str, str] = {}
    edits: list[FieldEdit] = []
    # Created items come first: whether a memory is restored depends on whether its successor is skipped.
    for subject_id in sorted(histories, key=lambda subject_id: subject_id not in created_topics):
        history = histories[subject_id]
        if history[0].topic == PROPOSAL_RECORD:
            if _can_undo_proposal(subject_id, history, change_ids):
                edits.append(RECORD_STATUS_FIELD.create_edit(subject_id, ProposalStatus.UNDONE.value))
        elif subject_id not in created_topics:
            edits += _restore_fields(subject_id, history, change_ids, skip_reasons)
        elif not any(change.cause == UNDO_CAUSE for change in history):
            if created_topics[subject_id] == FILE_EDIT_RECORD:
                skip_reason = _revert_file_edit(entity_context, subject_id)
            else:
                skip_reason = _describe_later_edit(history, change_ids)
            if skip_reason:
                skip_reasons[subject_id] = skip_reason
            else:
                edits.append(_create_archive_edit(subject_id, created_topics[subject_id], writer.actor))

    written_changes = writer.set_fields(edits)
    reverted_ids = {change.subject for change in written_changes if change.topic != PROPOSAL_RECORD}
    return UndoResult(
        undone=len(reverted_ids) or len(written_changes),  # proposals count only if nothing else was reverted
        left=[SkippedRevert(subject=subject_id, reason=reason) for subject_id, reason in skip_reasons.items()],
    )


def _restore_fields(
    subject_id: str, history: list[Change], change_ids: set[str], skip_reasons: dict[str, str]
) -> Iterator[FieldEdit]:
    """Yield an edit for each field that `change_ids` set, or add to `skip_reasons` why it keeps its value."""
    for (_, field), head_changes in merge.get_head_changes(history).items():
        winner = head_changes[-1]
        field_history = [change for change in history if change.field == field]
        changes_to_revert = [change for change in field_history if change.id in change_ids]
        if not changes_to_revert or winner.cause == UNDO_CAUSE:
            continue
        replaced_changes = [change for change in field_history if change.id in changes_to_revert[0].replaces]
        previous_heads = merge.get_head_changes(replaced_changes).get((subject_id, field))
        previous_value = previous_heads[-1].value if previous_heads else None
        if winner.value == previous_value and winner.actor != Actor.DREAM:
            continue
        # Another store's dream may have made the same change concurrently, which doesn't count as a later edit.
        is_replaced = not any(change.id in change_ids for change in head_changes)
        reverted_value = changes_to_revert[-1].value
        if is_replaced or _is_overriding_edit(winner, change_ids):
            skip_reasons[subject_id] = (
                f"its {_get_field_prefix(winner)} was changed again, by {_ACTOR_LABELS[winner.actor]}"
            )
        elif isinstance(reverted_value, dict) and reverted_value.get("successor") in skip_reasons:
            skip_reasons[subject_id] = "what replaced it stays"
        else:
            yield StateKey[object](field).create_edit(subject_id, previous_value)


def _can_undo_proposal(proposal_id: str, history: list[Change], change_ids: set[str]) -> bool:
    """Return False if a person decided it after `change_ids`, or if they only withdrew it."""
    head_changes = merge.get_head_changes(history)[proposal_id, RECORD_STATUS_FIELD]
    if _is_overriding_edit(head_changes[-1], change_ids):
        return False
    return any(change.id in change_ids and change.value in _UNDOABLE_STATUSES for change in head_changes)


def _is_overriding_edit(change: Change, change_ids: set[str]) -> bool:
    return change.id not in change_ids and change.actor != Actor.DREAM


def _describe_later_edit(history: list[Change], change_ids: set[str]) -> str | None:
    """Return why a created item can't be archived, if it can't. A later dream's tags and links don't count."""
    for change in history:
        if change.id in change_ids or change.field == CREATED_FIELD:
            continue
        if change.actor != Actor.DREAM or (change.field == MEMORY_STATUS_FIELD and change.topic == MEMORY_TOPIC):
            return f"its {_get_field_prefix(change)} was set later, by {_ACTOR_LABELS[change.actor]}"
    return None


def _revert_file_edit(entity_context: EntityContext, record_id: str) -> str | None:
    """Restore the files and return None, or return why they can't be restored."""
    record = entity_context.entity_store.get_records_of_type(FILE_EDIT_RECORD, [record_id])[record_id]
    if record.private is None:
        return "it names a note that was forgotten"
    try:
        EditFiles.model_validate(record.private).revert_effect(entity_context)
    except ConflictError:
        return "one of its files has been edited since"
    return None


def _create_archive_edit(subject_id: str, topic: str, actor: Actor) -> FieldEdit:
    if topic != MEMORY_TOPIC:
        return RECORD_STATUS_FIELD.create_edit(subject_id, RecordStatus.ARCHIVED.value)
    assertion = merge.StatusAssertion(
        status=MemoryStatus.ARCHIVED, successor=None, at=clock.now(), actor=actor, twins=[]
    )
    assertion_data: Any = assertion.model_dump(mode="json") | {UNDO_CAUSE: True}
    return MEMORY_STATUS_FIELD.create_edit(subject_id, assertion_data)


def _get_field_prefix(change: Change) -> str:
    return change.field.partition(":")[0]
