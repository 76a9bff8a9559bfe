"""The single write path, for local writes and for the entries that arrive from another store."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from animawake import clock
from animawake.errors import InvalidInputError
from animawake.store import insertion, merge, name_erasure, queries, tables, tombstones
from animawake.store.entity_store import EntityStore
from animawake.store.enums import Actor, MemoryStatus
from animawake.store.fields import MEMORY_STATUS_FIELD, StatusAssertionData
from animawake.store.items import (
    CREATED_FIELD,
    ERASED_FIELD,
    MEMORY_TOPIC,
    Change,
    Content,
    Entry,
    Memory,
    MemoryContent,
    derive_id,
    generate_id,
    get_topic,
    list_referenced_ids,
)
from animawake.store.keys import FieldEdit, StateKey
from animawake.store.record_types import SESSION_RECORD, TOMBSTONE_RECORD


@dataclass(frozen=True)
class Writer:
    """Each change that it writes is attributed to `actor`, `dream` and `cause`."""

    entity_store: EntityStore
    actor: Actor
    dream: str | None = None
    cause: str | None = None

    @cached_property
    def _unfiltered_store(self) -> EntityStore:
        """State and erasure depend on every memory, whoever writes."""
        return self.entity_store.without_audience_filter()

    def add_items[Item: Content](self, items: Iterable[Item]) -> list[Item]:
        """Store memories or records, and return those that were new. A forgotten memory stays forgotten."""
        items_by_id: dict[str, Item] = {}
        for item in items:
            items_by_id.setdefault(item.id, item)
        rows = self._unfiltered_store.execute_in_batches(queries.SELECT_CREATED_IDS, items_by_id)
        skipped_ids = {row.subject for row in rows} | self._unfiltered_store.find_forgotten_ids(items_by_id)
        new_items = [item for item in items_by_id.values() if item.id not in skipped_ids]
        rejected_ids = self._apply_entries([self._build_creation_entry(item) for item in new_items])
        return [item for item in new_items if item.id not in rejected_ids]

    def set_field[T](self, subject_id: str, key: StateKey[T], value: T | None) -> bool:
        """Return whether the field changed. A `value` of None clears it."""
        return bool(self.set_fields([FieldEdit((subject_id, str(key), value))]))

    def set_fields(self, edits: Iterable[FieldEdit]) -> list[Change]:
        """Apply `edits`, and return the changes that were needed. A dream never overrides a person or an agent."""
        values = {(subject_id, field): value for subject_id, field, value in edits}
        history = self._unfiltered_store.get_history(subject_id for subject_id, _ in values)
        topics = {change.subject: change.topic for change in history if change.field == CREATED_FIELD}
        heads_by_field = merge.get_head_changes(history)
        now = clock.now()
        changes = []
        for (subject_id, field), value in values.items():
            heads = heads_by_field.get((subject_id, field), [])
            if subject_id not in topics or value == (heads[-1].value if heads else None):
                continue
            if self.actor == Actor.DREAM and heads and heads[-1].actor != Actor.DREAM:
                continue
            change = Change(
                id=generate_id(),
                topic=topics[subject_id],
                subject=subject_id,
                field=field,
                value=value,
                actor=self.actor,
                at=now,
                replaces=[head.id for head in heads],
                dream=self.dream,
                cause=self.cause,
            )
            changes.append(change)
        if changes:
            insertion.append_changes(self._unfiltered_store, changes)
            changed_ids = {change.subject for change in changes}
            merge.materialize_state(self._unfiltered_store, [*history, *changes], changed_ids)
        return changes

    def hide_memory(
        self, memory_id: str, status: MemoryStatus, successor: str | None = None, at: datetime | None = None
    ) -> bool:
        """Assert that `memory_id` is no longer current. Clearing its status field restores it."""
        predecessors = self._unfiltered_store.list_memories_by("successor", [memory_id])
        assertion: StatusAssertionData = {
            "status": str(status),
            "successor": successor,
            "at": (at or clock.now()).isoformat(),
            "actor": str(self.actor),
            "twins": sorted(memory.id for memory in predecessors if memory.status == MemoryStatus.MERGED),
        }
        return self.set_field(memory_id, MEMORY_STATUS_FIELD, assertion)

    def forget_memory(self, memory: Memory, *, with_versions: bool = False) -> None:
        """Erase `memory`, its merged duplicates and what was derived from it.

        `with_versions` also erases all its versions, including those that another store has yet to send.
        """
        self.add_items(tombstones.create_tombstones(memory, with_versions=with_versions))
        self.add_items(tombstones.find_forgotten_copies(self._unfiltered_store, [], has_new_tombstones=True))

    def prune_private_bodies(self, record_ids: Iterable[str]) -> None:
        """Erase the private bodies of `record_ids`, in this store only."""
        tombstones.erase_private_bodies(self._unfiltered_store, record_ids)

    def receive_entries(self, entries: Sequence[Entry]) -> int:
        """Merge another store's entries, in any order and any number of times. Return how many were new."""
        for entry in entries:
            _validate_entry(entry)
        entity_store = self._unfiltered_store
        new_entries = _omit_stored_entries(entity_store, entries)
        self._apply_entries(new_entries)
        subject_ids = {entry.change.subject for entry in new_entries}
        merge.materialize_state(entity_store, entity_store.get_history(subject_ids), subject_ids)

        memories = [entry.memory for entry in new_entries if entry.memory]
        has_tombstones = any(entry.change.topic == TOMBSTONE_RECORD for entry in new_entries)
        self.add_items(tombstones.find_forgotten_copies(entity_store, memories, has_new_tombstones=has_tombstones))
        session_ids = [entry.record.id for entry in new_entries if entry.record and entry.record.kind == SESSION_RECORD]
        self.add_items(name_erasure.find_unused_titles(entity_store, session_ids))
        return len(new_entries)

    def _apply_entries(self, entries: Sequence[Entry]) -> set[str]:
        """Log `entries` and store their content, except what is forgotten. Return the ids of the rejected memories."""
        if not entries:
            return set()
        entity_store = self._unfiltered_store
        memories = [entry.memory for entry in entries if entry.memory]
        records = [entry.record for entry in entries if entry.record]
        memory_ids = [entry.change.subject for entry in entries if entry.change.topic == MEMORY_TOPIC]
        for entry in entries:
            if item := entry.memory or entry.record:
                memory_ids += list_referenced_ids(item)
        forgotten_ids = entity_store.find_forgotten_ids(memory_ids)
        orphan_ids = {memory.id for memory in memories if forgotten_ids.intersection(memory.sources)}
        late_version_tombstones = tombstones.find_late_versions(entity_store, memories)
        rejected_ids = forgotten_ids | orphan_ids | {str(tombstone.subject) for tombstone in late_version_tombstones}
        erased_record_ids = name_erasure.find_erased_record_ids(entity_store, records)

        changes = [
            tombstones.erase_change(entry.change) if entry.change.subject in rejected_ids else entry.change
            for entry in entries
        ]
        first_position = insertion.append_changes(entity_store, changes)
        positioned_items: list[tuple[int, Content]] = []
        for position, entry in enumerate(entries, first_position):
            if entry.memory and entry.memory.id not in rejected_ids:
                positioned_items.append((position, entry.memory))
            elif record := entry.record:
                if record.id in erased_record_ids:
                    record = name_erasure.remove_names(record)
                if forgotten_ids.intersection(record.memories):
                    record = record.model_copy(update={"private": None})
                positioned_items.append((position, record))
        insertion.store_items(entity_store, positioned_items)

        new_records = (entry.record for entry in entries if entry.record and not entry.memory)
        new_tombstones = [record for record in new_records if TOMBSTONE_RECORD.matches_content(record)]
        dependents = [*map(tombstones.create_tombstone, sorted(orphan_ids)), *late_version_tombstones]
        dependents += tombstones.apply_tombstones(entity_store, new_tombstones)
        if dependents:
            self.add_items(dependents)
        return rejected_ids

    def _build_creation_entry(self, item: Content) -> Entry:
        change = Change(
            id=derive_id(item.model_dump_json(), self.actor, self.dream, self.cause),
            topic=get_topic(item),
            subject=item.id,
            field=CREATED_FIELD,
            actor=self.actor,
            at=item.recorded_at if isinstance(item, MemoryContent) else item.at,
            dream=self.dream,
            cause=self.cause,
        )
        return Entry.from_creation(change, item)


@contextmanager
def begin_write(
    entity_store: EntityStore, actor: Actor, dream: str | None = None, cause: str | None = None
) -> Iterator[Writer]:
    """Open one short transaction. Never wait for a model or the network inside it."""
    with entity_store.database.begin_transaction():
        entity_store.acquire_lock()
        yield Writer(entity_store, actor, dream, cause)


def _omit_stored_entries(entity_store: EntityStore, entries: Sequence[Entry]) -> list[Entry]:
    entries_by_id = {entry.change.id: entry for entry in entries}
    id_column = tables.changes.c.id
    query = entity_store.build_select(tables.changes, id_column)
    stored_ids = {row.id for row in entity_store.fetch_rows_in(query, id_column, entries_by_id)}
    return [entry for change_id, entry in entries_by_id.items() if change_id not in stored_ids]


def _validate_entry(entry: Entry) -> None:
    change = entry.change
    item = entry.memory or entry.record
    if change.field == CREATED_FIELD:
        is_valid = item is not None and item.id == change.subject and get_topic(item) == change.topic
    else:
        is_valid = item is None and (change.field == ERASED_FIELD or merge.is_valid_change(change))
    if not is_valid:
        raise InvalidInputError(
            f"The change {change.id[:40]!r} is malformed", "take it from an unedited export or store"
        )
