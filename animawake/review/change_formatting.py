"""Formats entries of the change log as phrases, such as "tagged pottery" or "merged into 1a2b3c4d"."""

from collections.abc import Callable, Iterator, Sequence

from animawake.graph.annotations import ANNOTATION_RECORD
from animawake.memory.decay import DECAY_RECORD
from animawake.memory.siblings import SIBLING_VIEW_RECORD
from animawake.nlp.statements.relation import StatementRelation
from animawake.review.comparisons import COMPARISON_RECORD
from animawake.review.effects import format_hidden_status
from animawake.review.proposals import PROPOSAL_RECORD, ProposalStatus
from animawake.sources.connectors.base import LOOKUP_RECORD
from animawake.store.fields import (
    ACCEPTED_FIELD,
    CONFLICT_FIELD,
    EVIDENCE_FIELD,
    MEMORY_STATUS_FIELD,
    PINNED_FIELD,
    TAG_FIELD,
)
from animawake.store.items import CREATED_FIELD, MEMORY_TOPIC, Change, Memory, Record

type MemoryLabeler = Callable[[str], str]  # from a memory's id to the text that refers to it

_LINK_PHRASES: dict[str, str] = {CONFLICT_FIELD: "disputed by", EVIDENCE_FIELD: "supported by"}
_FLAG_PHRASES: dict[str, tuple[str, str]] = {  # when set, and when cleared
    PINNED_FIELD: ("pinned", "unpinned"),
    ACCEPTED_FIELD: ("accepted from outside", "no longer accepted"),
}
_CREATION_TEMPLATES: dict[str, str] = {
    DECAY_RECORD: "{subject} brought up to date",
    SIBLING_VIEW_RECORD: "new view of {subject}",
    ANNOTATION_RECORD: "linked to its subjects",
}
_RELATION_PHRASES: dict[str, str] = {
    StatementRelation.SAME: "the same claim",
    StatementRelation.LIKELY_SAME: "probably the same claim",
    StatementRelation.NARROWS: "one narrows the other",
    StatementRelation.DIFFERENT_TIMES: "true of different times",
    StatementRelation.SUPERSEDED: "the newer reports a change",
    StatementRelation.UNRESOLVED: "in conflict",
}


def format_changes(changes: Sequence[Change], item: Memory | Record, label_memory: MemoryLabeler) -> str:
    """Return one phrase for `changes`, which were made together to `item`."""
    if item.kind == PROPOSAL_RECORD:
        status = changes[-1].value
        return "proposed" if status == ProposalStatus.WAITING else f"proposal {status or 'made'}"
    if isinstance(item, Record):
        if LOOKUP_RECORD.matches_record(item):
            return "asked {source} ({operation}): {outcome}, {bytes:,} bytes".format_map(item.body)
        if changes[0].field == CREATED_FIELD:
            return format_record_creation(item, label_memory)
    phrases = dict.fromkeys(_format_change(change, item, changes, label_memory) for change in changes)
    prefix = "" if changes[0].topic == MEMORY_TOPIC else f"{item.kind}: "
    return prefix + ", ".join(phrases)


def format_record_creation(record: Record, label_memory: MemoryLabeler) -> str:
    if record.kind == COMPARISON_RECORD:
        return f"judged {' and '.join(map(label_memory, record.memories))}: {_RELATION_PHRASES[str(record.subject)]}"
    if template := _CREATION_TEMPLATES.get(record.kind):
        return template.format(subject=record.subject)
    return f"new {record.kind}"


def iter_linked_memory_ids(changes: Sequence[Change]) -> Iterator[str]:
    """Yield the ids of the conflicting memories, the evidence and the successors that `changes` refer to."""
    for change in changes:
        prefix, _, suffix = change.field.partition(":")
        if prefix in _LINK_PHRASES:
            yield suffix
        elif prefix == MEMORY_STATUS_FIELD and isinstance(change.value, dict) and change.value["successor"]:
            yield change.value["successor"]


def _format_change(change: Change, item: Memory | Record, group: Sequence[Change], label_memory: MemoryLabeler) -> str:
    """Return the same phrase for all the tags, or all the links of one type, that `group` sets to one value."""
    prefix, _, suffix = change.field.partition(":")
    is_cleared = change.value is None
    group_suffixes = [
        other.field.partition(":")[2]
        for other in group
        if other.field.startswith(f"{prefix}:") and other.value == change.value
    ]
    if prefix == CREATED_FIELD:
        return f"new {item.kind}"
    if prefix == TAG_FIELD:
        return f"{'untagged' if is_cleared else 'tagged'} {', '.join(group_suffixes)}"
    if prefix in _LINK_PHRASES:
        target = f"{len(group_suffixes)} memories" if len(group_suffixes) > 1 else label_memory(suffix)
        return f"{'no longer ' if is_cleared else ''}{_LINK_PHRASES[prefix]} {target}"
    if prefix in _FLAG_PHRASES:
        set_phrase, cleared_phrase = _FLAG_PHRASES[prefix]
        return cleared_phrase if is_cleared else set_phrase
    if prefix == MEMORY_STATUS_FIELD:
        return _format_status_change(change, label_memory)
    return f"{prefix} cleared" if is_cleared else f"{prefix.replace('_', ' ')} {change.value}"


def _format_status_change(change: Change, label_memory: MemoryLabeler) -> str:
    if change.value is None:
        return "current again"
    if not isinstance(change.value, dict):  # a record's status
        return str(change.value)
    successor_id = change.value["successor"]
    return format_hidden_status(change.value["status"], successor_id and label_memory(successor_id))
