"""Keeps an entity's memories in sync with the notes of a source, and stores the source's listing between scans."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from pydantic import TypeAdapter

from animawake.memory.commands import store_drafts
from animawake.settings import NotesSource
from animawake.sources.notes import scanner
from animawake.sources.notes.chunks import NoteChunk
from animawake.sources.notes.linter import NotesLinter
from animawake.sources.notes.scanner import Listing
from animawake.store.entity_store import EntityStore
from animawake.store.enums import MemoryStatus
from animawake.store.fields import MEMORY_STATUS_FIELD
from animawake.store.keys import LocalKey
from animawake.store.note_state import StoredChunks, get_forgotten_key, get_listing_key, get_stored_chunks_key
from animawake.store.record_types import TOMBSTONE_RECORD
from animawake.store.writer import Writer

_LISTING_ADAPTER = TypeAdapter(Listing)


class MirrorCounter(StrEnum):
    """The values are stored among the counters of a dream's step."""

    SECTIONS_TAKEN = "sections taken"
    SECTIONS_SUPERSEDED = "sections superseded"


class StoredChunk(NamedTuple):
    """A chunk that became a memory. It stays listed if the memory is forgotten, so that it isn't stored again."""

    memory_id: str  # of the memory
    section_digest: str  # `NoteChunk.section_digest`
    text_digest: str  # `NoteChunk.text_digest`


def load_listing(entity_store: EntityStore, source_name: str) -> Listing:
    return _LISTING_ADAPTER.validate_json(entity_store.local_state.get_value(get_listing_key(source_name)) or "{}")


def save_listing(entity_store: EntityStore, source_name: str, listing: Listing) -> None:
    """Store `listing` without the notes whose chunks are all forgotten, so that their names are not stored again."""
    listing = listing.omit_paths(_load_forgotten_filter(entity_store, source_name))
    entity_store.local_state.set_value(get_listing_key(source_name), _LISTING_ADAPTER.dump_json(listing).decode())


def create_linter(entity_store: EntityStore, source_name: str, source: NotesSource) -> NotesLinter:
    """Scan the source, reading only the notes that changed since the stored listing. Nothing is stored."""
    previous_listing = load_listing(entity_store, source_name)
    listing, stale_paths = scanner.scan_directory(source, previous_listing)
    root = scanner.get_root_directory(source)
    for path in stale_paths:
        scanner.read_note(root, listing, path)
    scanner.detect_moves(previous_listing, listing)
    is_forgotten = _load_forgotten_filter(entity_store, source_name)
    return NotesLinter(source, listing, set(filter(is_forgotten, listing.stamps)))


class NotesMirror:
    def __init__(self, entity_store: EntityStore, source_name: str) -> None:
        self._entity_store = entity_store
        self._source_name = source_name
        self.stored_chunks = _load_stored_chunks(entity_store, get_stored_chunks_key(source_name))  # by path
        forgotten_prefix = get_forgotten_key(source_name)
        self._forgotten_notes = {  # the notes whose chunks are all forgotten, by `get_forgotten_key`
            forgotten_prefix + path_digest: chunks
            for path_digest, chunks in _load_stored_chunks(entity_store, forgotten_prefix).items()
        }
        self._forgotten_ids = {tombstone.subject for tombstone in entity_store.list_records(TOMBSTONE_RECORD)}
        self._forgotten_by_text_digest = {
            chunk.text_digest: chunk
            for chunks in (self.stored_chunks | self._forgotten_notes).values()
            for chunk in self._filter_forgotten(chunks)
        }

    def store_notes(self, writer: Writer, notes: Mapping[str, Sequence[NoteChunk]]) -> Counter[MirrorCounter]:
        """Make the chunks of `notes`, which is keyed by path, current, and supersede those notes' other memories."""
        chunks_by_path = {}
        drafts = []
        for path, chunks in notes.items():
            existing_ids = {chunk.memory_id for chunk in self.stored_chunks.get(path, ())}
            allowed_chunks, forgotten_chunks = self._partition_chunks(path, chunks, existing_ids)
            drafts += [chunk.draft for chunk in allowed_chunks if chunk.draft.id not in existing_ids]
            chunks_by_path[path] = forgotten_chunks + [
                StoredChunk(str(chunk.draft.id), chunk.section_digest, chunk.text_digest) for chunk in allowed_chunks
            ]

        new_memories = store_drafts(writer, drafts).memories
        # A draft that was stored before belongs to a reverted edit, so its memory becomes current again.
        reverted_ids = {str(draft.id) for draft in drafts} - {memory.id for memory in new_memories}
        restorations = writer.set_fields(MEMORY_STATUS_FIELD.create_edit(memory_id, None) for memory_id in reverted_ids)
        counters = Counter({MirrorCounter.SECTIONS_TAKEN: len(new_memories) + len(restorations)})
        for path, stored_chunks in chunks_by_path.items():
            counters[MirrorCounter.SECTIONS_SUPERSEDED] += self._hide_outdated_chunks(
                writer, self.stored_chunks.get(path, []), stored_chunks, MemoryStatus.SUPERSEDED
            )
        self._save_chunks(chunks_by_path)
        return counters

    def hide_notes(self, writer: Writer, moves: Mapping[str, str | None], status: MemoryStatus) -> int:
        """Hide the memories of missing notes, and return how many. `moves` maps each path to its new path, if any."""
        hidden_count = 0
        chunks_by_path: dict[str, list[StoredChunk]] = {}
        for old_path, new_path in moves.items():
            moved_chunks = self.stored_chunks.get(new_path or "", [])
            hidden_count += self._hide_outdated_chunks(writer, self.stored_chunks[old_path], moved_chunks, status)
            forgotten_chunks = self._filter_forgotten(self.stored_chunks[old_path])
            if new_path and forgotten_chunks:
                chunks_by_path[old_path] = []
                chunks_by_path[new_path] = moved_chunks + forgotten_chunks
            else:
                chunks_by_path[old_path] = forgotten_chunks
        self._save_chunks(chunks_by_path)
        return hidden_count

    def _filter_forgotten(self, chunks: list[StoredChunk]) -> list[StoredChunk]:
        return [chunk for chunk in chunks if chunk.memory_id in self._forgotten_ids]

    def _partition_chunks(
        self, path: str, chunks: Sequence[NoteChunk], existing_ids: set[str]
    ) -> tuple[list[NoteChunk], list[StoredChunk]]:
        """Return those of `chunks` that may be memories, and the entries that keep the forgotten ones out."""
        allowed_chunks = []
        forgotten_chunks = self._find_forgotten_chunks(path, chunks)
        forgotten_ids_by_section = {chunk.section_digest: chunk.memory_id for chunk in forgotten_chunks}
        for chunk in chunks:
            if chunk.text_digest in self._forgotten_by_text_digest:
                continue
            if chunk.draft.id in existing_ids or chunk.section_digest not in forgotten_ids_by_section:
                allowed_chunks.append(chunk)
            else:  # an edit of a forgotten section, whose current text identifies it after a move
                forgotten_id = forgotten_ids_by_section[chunk.section_digest]
                forgotten_chunks.append(StoredChunk(forgotten_id, chunk.section_digest, chunk.text_digest))
        return allowed_chunks, forgotten_chunks

    def _find_forgotten_chunks(self, path: str, chunks: Sequence[NoteChunk]) -> list[StoredChunk]:
        """Return the forgotten chunks of the note at `path`, which may be a forgotten note under a new path."""
        forgotten_key = get_forgotten_key(self._source_name, path)
        if stored_chunks := self.stored_chunks.get(path) or self._forgotten_notes.get(forgotten_key):
            return self._filter_forgotten(stored_chunks)
        if all(chunk.text_digest in self._forgotten_by_text_digest for chunk in chunks):
            return [self._forgotten_by_text_digest[chunk.text_digest] for chunk in chunks]
        return []

    def _hide_outdated_chunks(
        self, writer: Writer, old_chunks: list[StoredChunk], new_chunks: list[StoredChunk], status: MemoryStatus
    ) -> int:
        """Hide the memories of the `old_chunks` that are not among `new_chunks`, and return how many."""
        new_ids = {chunk.memory_id for chunk in new_chunks}
        outdated_chunks = [chunk for chunk in old_chunks if chunk.memory_id not in new_ids]
        if not outdated_chunks:
            return 0
        # A duplicate that was merged into one of them still has its own source, so it becomes current again.
        predecessors = self._entity_store.list_memories_by("successor", (chunk.memory_id for chunk in outdated_chunks))
        duplicate_ids = [memory.id for memory in predecessors if memory.status == MemoryStatus.MERGED]
        writer.set_fields(MEMORY_STATUS_FIELD.create_edit(memory_id, None) for memory_id in duplicate_ids)

        added_chunks = [
            chunk for chunk in new_chunks if chunk not in old_chunks and chunk.memory_id not in self._forgotten_ids
        ]
        ids_by_text = {chunk.text_digest: chunk.memory_id for chunk in added_chunks}
        ids_by_section = {
            chunk.section_digest: chunk.memory_id for chunk in reversed(added_chunks)
        }  # the first chunk of each section
        similar_ids = self._match_by_lines(outdated_chunks, added_chunks)
        hidden_count = 0
        for chunk in outdated_chunks:
            successor_id = (
                ids_by_text.get(chunk.text_digest)
                or similar_ids.get(chunk.memory_id)
                or ids_by_section.get(chunk.section_digest)
            )
            hidden_count += writer.hide_memory(chunk.memory_id, status, successor_id)
        return hidden_count

    def _match_by_lines(self, outdated_chunks: list[StoredChunk], added_chunks: list[StoredChunk]) -> dict[str, str]:
        """Map each outdated id to the added id that has most of its text, for edits that move chunk boundaries."""
        if not added_chunks:
            return {}
        memories = self._entity_store.get_memories(chunk.memory_id for chunk in (*outdated_chunks, *added_chunks))
        lines_by_id = {memory.id: memory.text.partition(": ")[2].splitlines() for memory in memories.values()}
        added_chunks_by_line = {line: chunk for chunk in added_chunks for line in lines_by_id.get(chunk.memory_id, ())}
        similar_ids = {}
        for chunk in outdated_chunks:
            lines = lines_by_id.get(chunk.memory_id, [])
            shared_lengths = Counter[StoredChunk]()
            for line in lines:
                if line in added_chunks_by_line:
                    shared_lengths[added_chunks_by_line[line]] += len(line)
            for match, shared_length in shared_lengths.most_common(1):
                if match.section_digest == chunk.section_digest or 2 * shared_length > sum(map(len, lines)):
                    similar_ids[chunk.memory_id] = match.memory_id
        return similar_ids

    def _save_chunks(self, chunks_by_path: Mapping[str, list[StoredChunk]]) -> None:
        values: dict[LocalKey[StoredChunks], StoredChunks | None] = {}
        for path, chunks in chunks_by_path.items():
            self.stored_chunks[path] = chunks
            path_key = get_stored_chunks_key(self._source_name, path)
            forgotten_key = get_forgotten_key(self._source_name, path)
            if not chunks:
                values[path_key] = None
            elif all(chunk.memory_id in self._forgotten_ids for chunk in chunks):
                values |= {path_key: None, forgotten_key: chunks}
            else:
                values |= {path_key: chunks, forgotten_key: None}
        self._entity_store.local_state.set_values(values)


def _load_forgotten_filter(entity_store: EntityStore, source_name: str) -> Callable[[str], bool]:
    """Return a predicate that is true for the path of a note whose chunks are all forgotten."""
    prefix = get_forgotten_key(source_name)
    keys = {prefix + path_digest for path_digest in entity_store.local_state.get_values(prefix)}
    return lambda path: bool(keys) and get_forgotten_key(source_name, path) in keys


def _load_stored_chunks(entity_store: EntityStore, prefix: LocalKey[StoredChunks]) -> dict[str, list[StoredChunk]]:
    rows_by_key = entity_store.local_state.get_values(prefix)
    return {key: [StoredChunk(*row) for row in rows] for key, rows in rows_by_key.items()}
