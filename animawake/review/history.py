"""Readable views of the change log: what a dream changed, and what happened to a memory."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime
from functools import partial
from itertools import groupby

from pydantic import BaseModel, Field

from animawake import clock
from animawake.memory.views import list_evidence_ids
from animawake.review import comparisons, proposals, queries
from animawake.review.change_formatting import (
    MemoryLabeler,
    format_changes,
    format_record_creation,
    iter_linked_memory_ids,
)
from animawake.review.comparisons import ACTIONABLE_RELATIONS, COMPARISON_RECORD
from animawake.review.proposals import PROPOSAL_RECORD, MemoryQuote, ProposalRecord, ProposalStatus
from animawake.sources.connectors.base import LOOKUP_RECORD
from animawake.store.entity_store import EntityStore
from animawake.store.enums import Actor, MemoryStatus, Origin
from animawake.store.fields import MEMORY_STATUS_FIELD
from animawake.store.items import CREATED_FIELD, UNDO_CAUSE, Change, Memory, Record
from animawake.text.formatting import truncate_text

MAX_EXCERPT_CHARACTERS = 200
MAX_DREAM_QUOTE_CHARACTERS = 60
MAX_WINDOW_QUOTE_CHARACTERS = 48

_ORIGIN_PHRASES: dict[str, str] = {
    Origin.PERSON: "A person recorded it",
    Origin.AGENT: "The agent recorded it",
    Origin.IMPORTED: "It was imported",
    Origin.OUTSIDE: "It came from outside, as tool output or fetched text,",
    Origin.DREAM: "A dream made it",
}


class DreamChange(BaseModel):
    """All that one step or one proposal did to one memory or record."""

    id: str  # the argument of `dream undo`
    step: str  # or the proposal's kind
    subject: str
    action: str
    text: str | None  # an excerpt of the memory, or of the record's reason
    undone: bool
    implied: bool  # another change of the dream describes it better, as a merge describes its comparison


class HistoryEvent(BaseModel):
    at: datetime
    actor: Actor
    action: str
    dream: str | None
    proposal: str | None
    memory_ids: list[str] = Field(default=[], exclude=True)  # the memories that `action` refers to


class MemoryHistory(BaseModel):
    memory: MemoryQuote
    why: str
    sources: list[MemoryQuote]  # its evidence, what it replaced, and what was merged into it
    events: list[HistoryEvent]  # oldest first


def list_dream_changes(
    entity_store: EntityStore, dream_id: str, limit: int | None = None, offset: int | None = None
) -> list[DreamChange]:
    group_keys = queries.list_dream_change_groups(entity_store, dream_id, limit, offset)
    subject_ids = [subject_id for _, subject_id in group_keys]
    groups: dict[tuple[str | None, str], list[Change]] = defaultdict(list)
    undone_ids: set[str] = set()  # of the changes that an undo replaced, and of the items whose status it set
    for change in entity_store.get_history(subject_ids):
        if change.dream == dream_id:
            groups[change.cause, change.subject].append(change)
        elif change.cause == UNDO_CAUSE:
            undone_ids.update(change.replaces)
            if change.field == MEMORY_STATUS_FIELD:
                undone_ids.add(change.subject)

    memories = entity_store.get_memories(subject_ids)
    records = entity_store.get_records(
        item_id for group_key in group_keys for item_id in group_key if item_id and item_id not in memories
    )
    linked_ids = [memory_id for group in groups.values() for memory_id in iter_linked_memory_ids(group)]
    for record in records.values():
        if record.kind == COMPARISON_RECORD or len(record.memories) == 1:
            linked_ids += record.memories
    linked_memories = entity_store.get_memories(linked_ids)
    label_memory = partial(_quote_memory, linked_memories, MAX_DREAM_QUOTE_CHARACTERS, "a forgotten memory")

    dream_changes = []
    for cause, subject_id in group_keys:
        if not (item := memories.get(subject_id) or records.get(subject_id)):
            continue
        group = groups[cause, subject_id]
        undo_targets = (change.subject if change.field == CREATED_FIELD else change.id for change in group)
        dream_changes.append(
            DreamChange(
                id=subject_id if item.kind == PROPOSAL_RECORD else group[0].id,
                step=_get_step_label(cause or "", records),
                subject=subject_id,
                action=format_changes(group, item, label_memory),
                text=_format_excerpt(item, linked_memories),
                undone=not undone_ids.isdisjoint(undo_targets),
                implied=_is_implied(item, group),
            )
        )
    return dream_changes


def build_memory_history(entity_store: EntityStore, memory: Memory, *, for_window: bool = False) -> MemoryHistory:
    """Return the history of `memory`. With `for_window`, its texts quote memories, and have no ids or backticks."""
    changes = entity_store.get_history([memory.id])
    changes.sort(key=lambda change: (change.field != CREATED_FIELD, change.at))
    proposal_records = entity_store.get_records_of_type(PROPOSAL_RECORD, (change.cause or "" for change in changes))

    def label_memory(memory_id: str) -> str:
        if not for_window:
            return memory_id[:8]
        memories = entity_store.get_memories([memory_id])
        return _quote_memory(memories, MAX_WINDOW_QUOTE_CHARACTERS, "another memory", memory_id)

    events = []
    for (actor, dream_id, cause, _), consecutive_changes in groupby(changes, _get_event_key):
        group = list(consecutive_changes)
        events.append(
            HistoryEvent(
                at=group[0].at,
                actor=actor,
                action=format_changes(group, memory, label_memory) + (" (undo)" if cause == UNDO_CAUSE else ""),
                dream=dream_id,
                proposal=cause if cause in proposal_records else None,
                memory_ids=list(iter_linked_memory_ids(group)),
            )
        )
    events += [
        HistoryEvent(
            at=comparison.at,
            actor=Actor.DREAM,
            action=format_record_creation(comparison, label_memory),
            dream=None,
            proposal=None,
            memory_ids=comparison.memories,
        )
        for comparison in comparisons.list_comparisons(entity_store, [memory.id])
    ]

    sources = entity_store.get_memories(list_evidence_ids(memory))
    for predecessor in entity_store.list_memories_by("successor", [memory.id]):
        if predecessor.status != MemoryStatus.CURRENT:
            sources[predecessor.id] = predecessor
    creation = changes[0]
    proposal = proposal_records.get(creation.cause or "")
    return MemoryHistory(
        memory=MemoryQuote.from_memory(memory),
        why=_format_provenance(memory, creation, proposal, label_memory, for_window),
        sources=[MemoryQuote.from_memory(source) for source in sources.values()],
        events=[events[0], *sorted(events[1:], key=lambda event: event.at)],
    )


def _get_event_key(change: Change) -> tuple[Actor, str | None, str | None, int]:
    """Return a key that is equal for the changes that one cause made in one second."""
    return change.actor, change.dream, change.cause, int(change.at.timestamp())


def _format_provenance(
    memory: Memory, creation: Change, proposal: ProposalRecord | None, label_memory: MemoryLabeler, for_window: bool
) -> str:
    clauses = [f"{_ORIGIN_PHRASES[memory.origin]} on {clock.format_date(memory.recorded_at)}"]
    if proposal:
        plan = proposals.load_verified_plan(proposal)
        reason = plan.reason if plan else ""
        outcome = "a person accepted" if creation.actor == Actor.PERSON else "was applied unasked"
        if for_window:
            return f"{clauses[0]}, through proposal, which {outcome}. {reason.replace('`', '')}".strip()
        return f"{clauses[0]}, through proposal {proposal.id[:8]}, which {outcome}. {reason}".strip()
    if creation.dream and for_window:
        clauses.append(f"in step {creation.cause}")
    elif creation.dream:
        clauses.append(f"in step `{creation.cause}` of dream {creation.dream[:8]}")
    if memory.session:
        clauses.append(f"from session {memory.session}")
    if memory.ref:
        clauses.append(memory.ref if memory.session else f"from {memory.ref}")
    if memory.supersedes:
        clauses.append(f"to replace {label_memory(memory.supersedes)}")
    return f"{', '.join(clauses)}."


def _quote_memory(memories: Mapping[str, Memory], max_characters: int, fallback: str, memory_id: str) -> str:
    return f"“{truncate_text(memories[memory_id].text, max_characters)}”" if memory_id in memories else fallback


def _get_step_label(cause: str, records: Mapping[str, Record]) -> str:
    record = records.get(cause)
    return record.body["kind"] if record and PROPOSAL_RECORD.matches_record(record) else cause


def _is_implied(item: Memory | Record, changes: list[Change]) -> bool:
    if isinstance(item, Memory):
        return False
    if item.kind == COMPARISON_RECORD:
        return item.subject in ACTIONABLE_RELATIONS
    return item.kind == PROPOSAL_RECORD and changes[-1].value == ProposalStatus.APPLIED


def _format_excerpt(item: Memory | Record, linked_memories: Mapping[str, Memory]) -> str | None:
    text = item.text if isinstance(item, Memory) else _get_record_text(item, linked_memories)
    return truncate_text(text[: 2 * MAX_EXCERPT_CHARACTERS], MAX_EXCERPT_CHARACTERS) if text else None


def _get_record_text(record: Record, linked_memories: Mapping[str, Memory]) -> str | None:
    """Return the reason of a proposal or a lookup, or else the text of the one memory that `record` is about."""
    if PROPOSAL_RECORD.matches_record(record):
        return record.private.get("reason") if record.private else None
    if LOOKUP_RECORD.matches_record(record):
        return record.private.get("reason") if record.private else None
    if len(record.memories) == 1 and (memory := linked_memories.get(record.memories[0])):
        return memory.text
    return None
