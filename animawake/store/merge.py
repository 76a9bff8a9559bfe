"""Computes state from changes. It depends on the set of changes, never their order, so synced stores converge."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ValidationError
from sqlalchemy import Table

from animawake.store import queries, tables
from animawake.store.entity_store import EntityStore
from animawake.store.enums import Actor, MemoryStatus, RecordStatus
from animawake.store.fields import MEMORY_STATUS_FIELD, PINNED_FIELD, RECORD_STATUS_FIELD, SALIENCE_FIELD
from animawake.store.items import CREATED_FIELD, ERASED_FIELD, MEMORY_TOPIC, Change, Memory

ACTOR_RANKS = {Actor.DREAM: 0, Actor.AGENT: 1, Actor.PERSON: 2}

type _State = dict[str, object]


class StatusAssertion(BaseModel):
    """The value of a memory's `status` field, which asserts that it should no longer be current."""

    status: Literal[MemoryStatus.SUPERSEDED, MemoryStatus.MERGED, MemoryStatus.ARCHIVED]
    successor: str | None
    at: AwareDatetime
    actor: Actor
    twins: list[str]  # the duplicates that were merged into it at the time, which stay hidden with it


def get_head_changes(history: Iterable[Change]) -> dict[tuple[str, str], list[Change]]:
    """Map each (subject, field) to the changes that no other replaces, the winning one last."""
    changes = [change for change in history if change.field not in (CREATED_FIELD, ERASED_FIELD)]
    replaced_ids = {change_id for change in changes for change_id in change.replaces}
    heads = defaultdict(list)
    for change in sorted(changes, key=lambda change: (ACTOR_RANKS[change.actor], change.at, change.id)):
        if change.id not in replaced_ids:
            heads[change.subject, change.field].append(change)
    return heads


def is_valid_change(change: Change) -> bool:
    """Return whether a received value has the right type, for the fields that the store itself reads."""
    if change.value is None:
        return True
    if change.field == MEMORY_STATUS_FIELD and change.topic == MEMORY_TOPIC:
        try:
            StatusAssertion.model_validate(change.value)
        except ValidationError:
            return False
        return True
    if change.field == SALIENCE_FIELD:
        return isinstance(change.value, int | float)
    return change.field != RECORD_STATUS_FIELD or isinstance(change.value, str)


def materialize_state(entity_store: EntityStore, history: list[Change], subject_ids: Collection[str]) -> None:
    """Update the rows of `subject_ids` from `history`, which must contain all their changes."""
    history = [change for change in history if change.subject in subject_ids]
    topics = {change.subject: change.topic for change in history if change.field == CREATED_FIELD}
    memory_states: dict[str, _State] = {}
    record_states: dict[str, _State] = {}
    asserted_ids = set()  # the memories whose status field was ever set
    for (subject_id, field), heads in sorted(get_head_changes(history).items()):
        winner = heads[-1]
        if topics.get(subject_id) != winner.topic:
            continue  # its content has not arrived yet
        is_memory = winner.topic == MEMORY_TOPIC
        state = (memory_states if is_memory else record_states).setdefault(subject_id, {})
        if winner.value is not None:
            state[field] = winner.value
        if is_memory and field == MEMORY_STATUS_FIELD:
            asserted_ids.add(subject_id)

    stale_ids: set[str] = set()
    for memory in entity_store.get_memories(asserted_ids).values():
        state = memory_states[memory.id]
        is_same_assertion = memory.get_field(MEMORY_STATUS_FIELD) == MEMORY_STATUS_FIELD.read_value(state)
        if not is_same_assertion or memory.pinned != bool(PINNED_FIELD.read_value(state)):
            stale_ids.update(filter(None, [memory.id, memory.successor]))  # the old assertion may have closed a cycle

    memory_rows = {memory_id: _build_memory_columns(state) for memory_id, state in memory_states.items()}
    record_rows = {record_id: _build_record_columns(state) for record_id, state in record_states.items()}
    _update_rows(entity_store, tables.memories, memory_rows)
    _update_rows(entity_store, tables.records, record_rows)

    # A merge takes effect when its survivor arrives.
    memory_ids = (subject_id for subject_id, topic in topics.items() if topic == MEMORY_TOPIC)
    predecessors = entity_store.execute_in_batches(queries.prepare_lookup(tables.memories, "successor"), memory_ids)
    stale_ids.update(row.id for row in predecessors if row.status == MemoryStatus.CURRENT)
    _update_statuses(entity_store, stale_ids)


def recompute_statuses(entity_store: EntityStore, memory_ids: Collection[str]) -> None:
    """Recompute the statuses of `memory_ids`, whose successors were erased, and of any cycle that this opened."""
    ancestor_ids = set(memory_ids)
    frontier = set(memory_ids)
    while frontier := {memory.id for memory in entity_store.list_memories_by("successor", frontier)} - ancestor_ids:
        ancestor_ids |= frontier
    _update_statuses(entity_store, ancestor_ids)


def resolve_statuses(memories: Mapping[str, Memory]) -> dict[str, tuple[MemoryStatus, datetime | None]]:
    """Map each id of `memories` to its effective status and the time at which it stopped being current.

    Only a person hides a pinned memory, no cycle hides all its members, and a merge requires its survivor.
    """
    assertions = {}
    for memory_id, memory in memories.items():
        if value := memory.get_field(MEMORY_STATUS_FIELD):
            assertion = StatusAssertion.model_validate(value)
            if assertion.actor == Actor.PERSON or not memory.pinned:
                assertions[memory_id] = assertion
    _break_cycles(assertions)

    def is_effective(memory_id: str, assertion: StatusAssertion) -> bool:
        if assertion.status != MemoryStatus.MERGED:
            return True
        if survivor_assertion := assertions.get(assertion.successor or ""):
            return survivor_assertion.status == MemoryStatus.MERGED or memory_id in survivor_assertion.twins
        return assertion.successor in memories

    statuses: dict[str, tuple[MemoryStatus, datetime | None]] = dict.fromkeys(memories, (MemoryStatus.CURRENT, None))
    for memory_id, assertion in assertions.items():
        if is_effective(memory_id, assertion):
            statuses[memory_id] = (assertion.status, assertion.at)
    return statuses


def _break_cycles(assertions: dict[str, StatusAssertion]) -> None:
    """Delete from `assertions` the lowest id of each cycle of successors."""
    visited_ids: set[str] = set()
    for start_id in sorted(assertions):
        path = []
        memory_id = start_id
        while memory_id in assertions and memory_id not in visited_ids:
            visited_ids.add(memory_id)
            path.append(memory_id)
            memory_id = assertions[memory_id].successor or ""
        if memory_id in path:
            del assertions[min(path[path.index(memory_id) :])]


def _update_statuses(entity_store: EntityStore, memory_ids: Collection[str]) -> None:
    """Update every status that depends on the assertions of `memory_ids`.

    A status depends only on the memory's assertion, its successor's, and the cycles through either. So this reads
    the transitive successors and their direct predecessors, and never the earlier part of a chain of corrections.
    """
    related: dict[str, Memory] = {}
    frontier = entity_store.get_memories(memory_ids)
    while frontier:
        related |= frontier
        successor_ids = [memory.successor for memory in frontier.values() if memory.successor]
        frontier = entity_store.get_memories(memory_id for memory_id in successor_ids if memory_id not in related)
    related |= {memory.id: memory for memory in entity_store.list_memories_by("successor", related)}
    changed_rows = {
        memory_id: {"status": status, "ended_at": ended_at}
        for memory_id, (status, ended_at) in resolve_statuses(related).items()
        if (status, ended_at) != (related[memory_id].status, related[memory_id].ended_at)
    }
    _update_rows(entity_store, tables.memories, changed_rows)


def _build_memory_columns(state: _State) -> dict[str, object]:
    assertion = MEMORY_STATUS_FIELD.read_value(state)
    return {
        "state": state,
        "pinned": bool(PINNED_FIELD.read_value(state)),
        "salience": SALIENCE_FIELD.read_value(state),
        "successor": assertion["successor"] if assertion else None,
    }


def _build_record_columns(state: _State) -> dict[str, object]:
    return {"state": state, "status": state.get(RECORD_STATUS_FIELD, RecordStatus.CURRENT)}


def _update_rows(entity_store: EntityStore, table: Table, columns_by_id: Mapping[str, Mapping[str, object]]) -> None:
    rows = [
        {"entity_key": entity_store.key, "subject_id": subject_id, **columns}
        for subject_id, columns in columns_by_id.items()
    ]
    entity_store.database.execute_write(queries.prepare_update(table), rows)
