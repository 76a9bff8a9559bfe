"""Erases the names that outlive memories: a session's title, and a note's path in repair records and local state.

A record is never deleted. A record tombstone removes its title and private body, on every store and in every backup.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import PurePosixPath
from typing import TypedDict
from urllib.parse import unquote

from sqlalchemy import update

from animawake import clock
from animawake.settings import ChangeKind
from animawake.store import note_state, tables
from animawake.store.entity_store import EntityStore
from animawake.store.fields import NOTE_PATH_DETAIL, NOTE_SOURCE_DETAIL
from animawake.store.items import Memory, RecordContent, derive_id
from animawake.store.record_types import SESSION_RECORD, TOMBSTONE_RECORD, NoFields, RecordType, Tombstone


class _FileVersion(TypedDict):
    pieces: list[object]  # a string is new text; anything else is a range to copy


class _FileChange(TypedDict):
    path: str
    before: _FileVersion | None
    after: _FileVersion | None


class _ChangeSet(TypedDict):
    files: list[_FileChange]


class _Effect(TypedDict, total=False):
    source: str  # only an effect that edits files has these
    change: _ChangeSet


class _Plan(TypedDict):
    reason: str
    effects: list[_Effect]


# The parts of `review`'s records that can contain a path. The store is below that package, so it can't import them.
_PROPOSAL_RECORD = RecordType[NoFields, _Plan]("proposal")
_FILE_EDIT_RECORD = RecordType[NoFields, _Effect]("edit")


def create_record_tombstone(record_id: str) -> Tombstone:
    subject = _derive_subject(record_id)
    tombstone_id = derive_id(TOMBSTONE_RECORD, subject)
    return TOMBSTONE_RECORD.create_record(tombstone_id, clock.now(), subject=subject, body={"record": record_id})


def find_erased_record_ids(entity_store: EntityStore, records: Iterable[RecordContent]) -> set[str]:
    """Return the ids of those of `records` that have a record tombstone."""
    ids_by_subject = {
        _derive_subject(record.id): record.id for record in records if record.private or record.kind == SESSION_RECORD
    }
    return {ids_by_subject[subject] for subject in entity_store.find_forgotten_ids(ids_by_subject)}


def remove_names(record: RecordContent) -> RecordContent:
    """Return a copy of `record` with no session title and no private body."""
    body = {**record.body, "name": None} if record.kind == SESSION_RECORD else record.body
    return record.model_copy(update={"body": body, "private": None})


def erase_record_names(entity_store: EntityStore, record_ids: Collection[str]) -> None:
    column = tables.records.c
    database = entity_store.database
    for record in entity_store.get_records(record_ids).values():
        statement = update(tables.records).where(column.entity == entity_store.key, column.id == record.id)
        database.execute_write(statement.values(body=remove_names(record).body, private=None))
        database.call_after_commit(database.purge_after_forget)


def find_unused_titles(entity_store: EntityStore, session_ids: Iterable[str] | None = None) -> list[Tombstone]:
    """Return unwritten tombstones for the titled sessions that have no memory, among `session_ids` or among all."""
    column = tables.records.c
    members = entity_store.build_select(tables.memories, tables.memories.c.id)
    has_members = members.where(tables.memories.c.session_id == column.id).exists()
    query = entity_store.build_select(tables.records, column.id, column.body["name"].as_string())
    query = query.where(column.kind == SESSION_RECORD, ~has_members)
    rows = (
        entity_store.database.fetch_rows(query)
        if session_ids is None
        else entity_store.fetch_rows_in(query, column.id, session_ids)
    )
    return [create_record_tombstone(session_id) for session_id, title in rows if title]


def erase_note_paths(entity_store: EntityStore, erased_memories: Iterable[Memory]) -> list[Tombstone]:
    """Erase the paths that only `erased_memories` had; return unwritten tombstones for the repairs that name them."""
    paths_by_source = defaultdict(set)
    for memory in erased_memories:
        source_name = memory.get_detail(NOTE_SOURCE_DETAIL)
        path = memory.get_detail(NOTE_PATH_DETAIL)
        if isinstance(source_name, str) and isinstance(path, str):  # imported details can have any type
            paths_by_source[source_name].add(path)
    tombstones: list[Tombstone] = []
    for source_name, paths in paths_by_source.items():
        stored_paths = note_state.find_stored_paths(entity_store, source_name)
        if unused_paths := paths - stored_paths:
            note_state.erase_paths(entity_store, source_name, unused_paths, stored_paths)
            tombstones += map(create_record_tombstone, _find_repair_ids(entity_store, source_name, unused_paths))
    return tombstones


def _find_repair_ids(entity_store: EntityStore, source_name: str, paths: Collection[str]) -> Iterator[str]:
    """Yield the ids of the file proposals and applied edits that change, describe or add a link to one of `paths`."""
    stem_word_sets = [words for path in paths if (words := _split_words(PurePosixPath(path).stem))]
    for record_id, reason, effect in _iterate_repair_effects(entity_store):
        if effect.get("source") != source_name:
            continue
        files = effect["change"]["files"]
        added_words = _split_words(" ".join(_list_added_texts(files)))
        if (
            any(file["path"] in paths for file in files)
            or any(f" {path}" in reason for path in paths)
            or any(words <= added_words for words in stem_word_sets)
        ):
            yield record_id


def _iterate_repair_effects(entity_store: EntityStore) -> Iterator[tuple[str, str, _Effect]]:
    """Yield each effect of a file proposal or an applied edit, after its record's id and reason."""
    is_file_proposal = tables.records.c.body["kind"].as_string() == ChangeKind.FILE
    for proposal in entity_store.select_records(_PROPOSAL_RECORD, is_file_proposal):
        if plan := proposal.private:
            yield from ((proposal.id, plan.get("reason", ""), effect) for effect in plan.get("effects", []))
    for edit in entity_store.list_records(_FILE_EDIT_RECORD):
        if edit.private:
            yield edit.id, "", edit.private


def _list_added_texts(files: list[_FileChange]) -> list[str]:
    versions = [version for file in files for version in (file["before"], file["after"]) if version]
    return [piece for version in versions for piece in version["pieces"] if isinstance(piece, str)]


def _split_words(text: str) -> set[str]:
    return set(re.findall(r"\w+", unquote(text).casefold()))


def _derive_subject(record_id: str) -> str:
    """Return an id that differs from `record_id`, because a tombstone erases all changes to its subject."""
    return derive_id("record", record_id)
