"""Creates and applies tombstones, which are the only way that a memory is deleted from a store."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from sqlalchemy import Delete, Table, Update, bindparam, delete, update

from animawake import clock
from animawake.store import merge, name_erasure, tables, versions
from animawake.store.entity_store import EntityStore
from animawake.store.enums import MemoryStatus, Origin
from animawake.store.fields import PLAIN_TEXT_DETAIL
from animawake.store.filters import MemoryFilter
from animawake.store.items import (
    ERASED_FIELD,
    MEMORY_TOPIC,
    Change,
    Content,
    Memory,
    MemoryContent,
    compute_fingerprint,
    derive_id,
    list_referenced_ids,
)
from animawake.store.record_types import TOMBSTONE_RECORD, Tombstone, TombstoneBody

ERASED_COLUMNS: Mapping[str, object] = {"field": ERASED_FIELD, "value": None, "replaces": []}


def create_tombstone(memory_id: str, text: str | None = None) -> Tombstone:
    """Return an unwritten tombstone. With `text`, it also stops imports and dreams from storing that under a new id."""
    return _build_tombstone(memory_id, {"fingerprint": compute_fingerprint(text)} if text else {})


def create_chain_tombstone(memory_id: str) -> Tombstone:
    """Return the tombstone that also covers the versions of `memory_id`, on any store and whenever they arrive."""
    return _build_tombstone(memory_id, {"versions": True})


def create_tombstones(memory: MemoryContent, *, with_versions: bool = False) -> list[Tombstone]:
    """Return one tombstone for each text of `memory`. A chain tombstone goes first, since it reads the row."""
    texts = filter(None, [memory.text, memory.get_detail(PLAIN_TEXT_DETAIL)])
    chain_tombstones = [create_chain_tombstone(memory.id)] if with_versions else []
    return [*chain_tombstones, *(create_tombstone(memory.id, str(text)) for text in texts)]


def find_forgotten_chain_ids(entity_store: EntityStore, memory_ids: Iterable[str]) -> set[str]:
    """Return those of `memory_ids` that were forgotten with their versions."""
    column = tables.records.c
    query = entity_store.build_select(tables.records, column.subject, column.body)
    rows = entity_store.fetch_rows_in(query.where(column.kind == TOMBSTONE_RECORD), column.subject, memory_ids)
    return {memory_id for memory_id, body in rows if _covers_versions(body)}


def find_late_versions(entity_store: EntityStore, incoming: Sequence[MemoryContent]) -> list[Tombstone]:
    """Return tombstones for those of `incoming` that supersede a memory that was forgotten with its versions."""
    superseded_ids = (memory.supersedes for memory in incoming if memory.supersedes)
    forgotten_ids = find_forgotten_chain_ids(entity_store, superseded_ids)
    late_edits = (memory for memory in incoming if memory.supersedes in forgotten_ids)
    return [tombstone for memory in late_edits for tombstone in create_tombstones(memory, with_versions=True)]


def find_forgotten_copies(
    entity_store: EntityStore, received: Sequence[MemoryContent], *, has_new_tombstones: bool
) -> list[Tombstone]:
    """Return tombstones for forgotten text under another id: a dream's, or imported before the tombstone synced."""
    candidates = [memory for memory in received if memory.origin not in (Origin.PERSON, Origin.AGENT)]
    if has_new_tombstones:
        candidates += entity_store.list_memories(MemoryFilter(status=None, origins=[Origin.DREAM]))
    if not candidates or not (forget_times := entity_store.get_forgotten_fingerprints()):
        return []
    tombstones = []
    for memory in candidates:
        forgotten_at = forget_times.get(compute_fingerprint(memory.text))
        if forgotten_at and (memory.origin == Origin.DREAM or memory.recorded_at > forgotten_at):
            tombstones.append(create_tombstone(memory.id))
    return tombstones


def apply_tombstones(entity_store: EntityStore, tombstones: Sequence[Tombstone]) -> list[Tombstone]:
    """Erase what the stored `tombstones` cover, and return the unwritten tombstones that follow from them."""
    record_ids = [str(tombstone.body["record"]) for tombstone in tombstones if "record" in tombstone.body]
    name_erasure.erase_record_names(entity_store, record_ids)
    memory_ids = [str(tombstone.subject) for tombstone in tombstones if "record" not in tombstone.body]
    if not memory_ids:
        return []
    chain_ids = [str(tombstone.subject) for tombstone in tombstones if _covers_versions(tombstone.body)]
    version_ids = versions.find_version_ids(entity_store, chain_ids)
    version_ids -= find_forgotten_chain_ids(entity_store, version_ids)
    stored_versions = entity_store.get_memories(version_ids)
    dependents: list[Tombstone] = []
    for memory in stored_versions.values():
        dependents += create_tombstones(memory, with_versions=True)
    dependents += map(create_chain_tombstone, sorted(version_ids - stored_versions.keys()))
    dependents += erase_memories(entity_store, memory_ids)
    dependents += name_erasure.find_unused_titles(entity_store)
    return dependents


def erase_change(change: Change) -> Change:
    """Return `change` with no field or value. It keeps its id and position, which sync cursors rely on."""
    return change.model_copy(update=ERASED_COLUMNS)


def erase_memories(entity_store: EntityStore, memory_ids: Sequence[str]) -> list[Tombstone]:
    """Delete the rows of `memory_ids`; return unwritten tombstones for their duplicates and derived memories."""
    memories = entity_store.get_memories(memory_ids).values()
    predecessors = entity_store.list_memories_by("successor", memory_ids)
    duplicates = _find_duplicates(entity_store, memories, predecessors)
    mention_query = entity_store.build_select(tables.mentions)
    mentions = list(entity_store.fetch_rows_in(mention_query, tables.mentions.c.memory, memory_ids))

    erase_private_bodies(entity_store, (row.by for row in mentions if row.topic != MEMORY_TOPIC))
    delete_mentions(entity_store, memories)
    _delete_rows(entity_store, tables.mentions, "memory", memory_ids)
    _delete_rows(entity_store, tables.memories, "id", memory_ids)
    _execute_for_ids(entity_store, update(tables.changes).values(dict(ERASED_COLUMNS)), "subject", memory_ids)
    delete_caches(entity_store, memory_ids)
    repair_tombstones = name_erasure.erase_note_paths(entity_store, memories)
    merge.recompute_statuses(entity_store, [memory.id for memory in predecessors])
    entity_store.database.call_after_commit(entity_store.database.purge_after_forget)

    derived_tombstones = [create_tombstone(row.by) for row in mentions if row.topic == MEMORY_TOPIC]
    duplicate_tombstones = [create_tombstone(duplicate.id, duplicate.text) for duplicate in duplicates]
    return [*duplicate_tombstones, *derived_tombstones, *repair_tombstones]


def erase_private_bodies(entity_store: EntityStore, record_ids: Iterable[str]) -> None:
    _execute_for_ids(entity_store, update(tables.records).values(private=None), "id", record_ids)


def delete_caches(entity_store: EntityStore, memory_ids: Iterable[str]) -> None:
    """Delete the vectors of `memory_ids`, and all local state whose key starts with `cache:`."""
    _delete_rows(entity_store, tables.vectors, "memory", memory_ids)
    column = tables.local_state.c
    statement = delete(tables.local_state).where(column.entity == entity_store.key, column.key.startswith("cache:"))
    entity_store.database.execute_write(statement)


def delete_mentions(entity_store: EntityStore, items: Iterable[Content]) -> None:
    """Delete the rows that record which memories `items` refer to."""
    rows = [{"memory_id": memory_id, "item_id": item.id} for item in items for memory_id in list_referenced_ids(item)]
    if rows:
        column = tables.mentions.c
        is_match = (column.memory == bindparam("memory_id")) & (column.by == bindparam("item_id"))
        statement = delete(tables.mentions).where(column.entity == entity_store.key, is_match)
        entity_store.database.execute_write(statement, rows)


def _build_tombstone(memory_id: str, body: TombstoneBody) -> Tombstone:
    tombstone_id = derive_id(TOMBSTONE_RECORD, memory_id, body)
    return TOMBSTONE_RECORD.create_record(tombstone_id, clock.now(), subject=memory_id, body=body)


def _covers_versions(body: TombstoneBody) -> bool:
    return bool(body.get("versions"))


def _find_duplicates(
    entity_store: EntityStore, memories: Collection[Memory], predecessors: Collection[Memory]
) -> list[Memory]:
    """Return those of `predecessors` that were merged into `memories`, and what `memories` were merged into."""
    survivor_ids = (
        memory.successor for memory in memories if memory.successor and memory.status == MemoryStatus.MERGED
    )
    merged = [memory for memory in predecessors if memory.status == MemoryStatus.MERGED]
    return [*merged, *entity_store.get_memories(survivor_ids).values()]


def _delete_rows(entity_store: EntityStore, table: Table, column_name: str, row_ids: Iterable[str]) -> None:
    _execute_for_ids(entity_store, delete(table), column_name, row_ids)


def _execute_for_ids(
    entity_store: EntityStore, statement: Update | Delete, column_name: str, row_ids: Iterable[str]
) -> None:
    """Run `statement` on the entity's rows whose `column_name` is among `row_ids`."""
    column = statement.table.c
    statement = statement.where(column.entity == entity_store.key, column[column_name] == bindparam("erased_id"))
    entity_store.database.execute_write(statement, [{"erased_id": row_id} for row_id in row_ids])
