"""The stored results of comparing two memories, and the plans that resolve them. Compatible pairs have no record."""

from collections.abc import Iterable
from typing import TypedDict

from animawake import clock
from animawake.nlp.statements.relation import StatementRelation
from animawake.review import queries
from animawake.review.effects import HideMemory, SetField
from animawake.review.proposals import ChangePlan, Risk
from animawake.settings import ChangeKind
from animawake.store.entity_store import EntityStore
from animawake.store.enums import MemoryStatus
from animawake.store.fields import CONFLICT_FIELD, MEMORY_STATUS_FIELD
from animawake.store.items import Memory, Record, RecordContent
from animawake.store.record_types import NoFields, RecordType


class ComparisonBody(TypedDict):
    strength: float
    keep: str  # the id of the memory that a merge keeps


# subject: the `StatementRelation`; memories: the older, then the newer
COMPARISON_RECORD = RecordType[ComparisonBody, NoFields]("verdict")
type ComparisonRecord = Record[ComparisonBody, NoFields]

DUPLICATE_RELATIONS = (StatementRelation.SAME, StatementRelation.LIKELY_SAME)
CONFLICT_RELATIONS = (StatementRelation.SUPERSEDED, StatementRelation.UNRESOLVED)
ACTIONABLE_RELATIONS = DUPLICATE_RELATIONS + CONFLICT_RELATIONS


def derive_comparison_id(entity_store: EntityStore, first: Memory, second: Memory) -> str:
    return entity_store.derive_id(COMPARISON_RECORD, sorted([first.id, second.id]))


def create_comparison_record(
    entity_store: EntityStore, older: Memory, newer: Memory, relation: StatementRelation, strength: float, keep: Memory
) -> RecordContent[ComparisonBody, NoFields]:
    """Return an unwritten record. A merge would keep `keep`."""
    return COMPARISON_RECORD.create_record(
        derive_comparison_id(entity_store, older, newer),
        clock.now(),
        subject=str(relation),
        body={"strength": round(strength, 2), "keep": keep.id},
        memory_ids=[older.id, newer.id],
    )


def list_open_comparisons(entity_store: EntityStore) -> list[ComparisonRecord]:
    """Return the duplicates and conflicts that are not yet closed."""
    return queries.list_current_records(entity_store, COMPARISON_RECORD, ACTIONABLE_RELATIONS)


def list_comparisons(entity_store: EntityStore, memory_ids: Iterable[str]) -> list[ComparisonRecord]:
    """Return the comparisons, of any status, that involve any of `memory_ids`."""
    record_ids = queries.list_referring_record_ids(entity_store, COMPARISON_RECORD, memory_ids)
    return list(entity_store.get_records_of_type(COMPARISON_RECORD, record_ids).values())


def find_duplicate_ids(entity_store: EntityStore, memory_ids: Iterable[str]) -> set[str]:
    """Return the ids in each pair that includes one of `memory_ids` and was ever proven the same."""
    return {
        memory_id
        for comparison in list_comparisons(entity_store, memory_ids)
        if comparison.subject == StatementRelation.SAME
        for memory_id in comparison.memories
    }


def plan_resolution(comparison: RecordContent[ComparisonBody, NoFields], older: Memory, newer: Memory) -> ChangePlan:
    if comparison.subject in CONFLICT_RELATIONS:
        return _plan_supersession(comparison, older, newer)
    return _plan_merge(comparison, older, newer)


def _plan_supersession(comparison: RecordContent[ComparisonBody, NoFields], older: Memory, newer: Memory) -> ChangePlan:
    on_reject = [
        SetField(memory=older.id, field=CONFLICT_FIELD.with_suffix(newer.id), value=None),
        SetField(memory=newer.id, field=CONFLICT_FIELD.with_suffix(older.id), value=None),
    ]
    if older.successor == newer.id:
        cause = "The agent corrected a pinned memory, which only a person can replace"
        on_reject.append(SetField(memory=older.id, field=MEMORY_STATUS_FIELD, value=None))
    elif comparison.subject == StatementRelation.SUPERSEDED:
        cause = "The newer claim reports a change"
    else:
        cause = "These can't both be true"
    return ChangePlan(
        kind=ChangeKind.CONFLICT,
        memories=(older.id, newer.id),
        reason=f"{cause}. Accept to keep only the newer; reject if both hold.",
        effects=(HideMemory(memory=older.id, status=MemoryStatus.SUPERSEDED, successor=newer.id),),
        on_reject=tuple(on_reject),
        risk=Risk.HIGH if older.pinned else Risk.MEDIUM,
        usefulness=0.7 + 0.2 * comparison.body["strength"] + 0.1 * (older.pinned or newer.pinned),
    )


def _plan_merge(comparison: RecordContent[ComparisonBody, NoFields], older: Memory, newer: Memory) -> ChangePlan:
    kept, hidden = (older, newer) if comparison.body["keep"] == older.id else (newer, older)
    if hidden.pinned and not kept.pinned and hidden.text == kept.text:
        kept, hidden = hidden, kept
    is_proven = comparison.subject == StatementRelation.SAME
    kept_label = "older" if kept is older else "newer"
    unpinned_risk = Risk.LOW if is_proven else Risk.MEDIUM
    return ChangePlan(
        kind=ChangeKind.MERGE,
        memories=(older.id, newer.id),
        reason=f"These {'say' if is_proven else 'seem to say'} the same, so the {kept_label} can stand for both.",
        effects=(HideMemory(memory=hidden.id, status=MemoryStatus.MERGED, successor=kept.id),),
        risk=Risk.HIGH if hidden.pinned else unpinned_risk,
        usefulness=0.4 + 0.25 * comparison.body["strength"],
        proven=is_proven,
    )
