"""Archives the memories of the notes that an `ignore` pattern now excludes."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from itertools import batched

from animawake.settings import NotesSource
from animawake.sources.notes import mirror, queries
from animawake.sources.notes.ignore import IgnoreRules
from animawake.store import note_state, versions
from animawake.store.entity_store import EntityStore
from animawake.store.enums import MemoryStatus
from animawake.store.fields import NOTE_SOURCE_DETAIL
from animawake.store.items import derive_id
from animawake.store.writer import Writer

BATCH_SIZE = 100


def archive_ignored_notes(
    entity_store: EntityStore,
    source_name: str,
    source: NotesSource,
    open_writer: Callable[[], AbstractContextManager[Writer]],
) -> None:
    """Archive every version of the ignored notes, if `source.ignore` has changed since the previous call.

    Each memory ends at its own start time, so a search as of an earlier date does not return it either.
    """
    listing = mirror.load_listing(entity_store, source_name)
    ignore_digest = derive_id(source.ignore) if source.ignore else None
    if ignore_digest == listing.ignore_digest:
        return
    rules = IgnoreRules(source.path.expanduser().resolve(), source.ignore)
    listing = listing.omit_paths(rules.excludes_file)
    with open_writer():  # first, so that a note is read again if its pattern is removed after an interruption
        mirror.save_listing(entity_store, source_name, listing)

    ignored_paths = set(filter(rules.excludes_file, note_state.find_stored_paths(entity_store, source_name)))
    notes_mirror = mirror.NotesMirror(entity_store, source_name)
    for paths in batched(sorted(ignored_paths & notes_mirror.stored_chunks.keys()), BATCH_SIZE, strict=False):
        with open_writer() as writer:
            notes_mirror.hide_notes(writer, dict.fromkeys(paths), MemoryStatus.ARCHIVED)

    ignored_ids = queries.find_note_memory_ids(entity_store, source_name, ignored_paths)
    for memory_ids in batched(sorted(versions.find_version_ids(entity_store, ignored_ids)), BATCH_SIZE, strict=False):
        with open_writer() as writer:
            for memory in entity_store.get_memories(memory_ids).values():
                is_from_source = memory.get_detail(NOTE_SOURCE_DETAIL) == source_name
                if memory.id in ignored_ids or (is_from_source and memory.status == MemoryStatus.SUPERSEDED):
                    writer.hide_memory(memory.id, MemoryStatus.ARCHIVED, memory.successor, memory.at)

    listing.ignore_digest = ignore_digest
    with open_writer():
        mirror.save_listing(entity_store, source_name, listing)
