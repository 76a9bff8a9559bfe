"""Imports the changes in each notes source."""

from collections import Counter
from datetime import UTC, datetime

from animawake import clock
from animawake.dream.context import StepContext
from animawake.dream.counters import StepCounter, StepCounters
from animawake.errors import UnavailableError
from animawake.settings import NotesSource
from animawake.sources.configured import get_configured_sources
from animawake.sources.notes import exclusion, mirror, scanner
from animawake.sources.notes.chunks import NoteChunk, split_note
from animawake.store.enums import MemoryStatus

BATCH_SIZE = 100  # notes
MIN_TIMESTAMP = 86_400  # Windows has no local time before 1970


def import_notes(context: StepContext) -> StepCounters:
    counters = Counter[str]()
    for source_name, source in get_configured_sources(context.entity_context, NotesSource).items():
        try:
            counters.update(_import_source(context, source_name, source))
        except UnavailableError:
            counters[StepCounter.NOTES_DIRECTORIES_UNAVAILABLE] += 1
    return dict(counters)


def _import_source(context: StepContext, source_name: str, source: NotesSource) -> Counter[str]:
    entity_store = context.entity_store
    exclusion.archive_ignored_notes(entity_store, source_name, source, context.begin_write)
    previous = mirror.load_listing(entity_store, source_name)
    root_directory = scanner.get_root_directory(source)
    listing, changed_paths = scanner.scan_directory(source, previous)
    counters = Counter[str]({StepCounter.NOTES_READ: 0})
    if listing.offline:
        counters[StepCounter.NOTES_DIRECTORIES_UNAVAILABLE] = len(listing.offline)
    if not changed_paths and (listing.stamps, listing.directories) == (previous.stamps, previous.directories):
        return counters
    if not (previous.stamps or listing.list_notes()):  # without an earlier scan, this may be an empty mount point
        return counters
    notes_mirror = mirror.NotesMirror(entity_store, source_name)
    for batch in context.iter_batches(changed_paths, BATCH_SIZE):
        chunks_by_path: dict[str, list[NoteChunk]] = {}
        for path in batch:
            text = scanner.read_note(root_directory, listing, path)
            if text is None:
                counters[StepCounter.NOTES_UNREADABLE] += 1
                continue
            modified_at = _clamp_modification_time(listing.stamps[path][1])
            has_content = listing.pages[path].has_content
            chunks_by_path[path] = (
                split_note(entity_store.name, source_name, path, text, modified_at) if has_content else []
            )
        with context.begin_write() as writer:
            counters.update(+notes_mirror.store_notes(writer, chunks_by_path))
        counters[StepCounter.NOTES_READ] += len(chunks_by_path)
    scanner.detect_moves(previous, listing)
    for batch in context.iter_batches(sorted(notes_mirror.stored_chunks.keys() - listing.stamps.keys()), BATCH_SIZE):
        new_paths = {path: listing.gone.get(path) for path in batch}
        with context.begin_write() as writer:
            counters[StepCounter.SECTIONS_SUPERSEDED] += notes_mirror.hide_notes(
                writer, new_paths, MemoryStatus.SUPERSEDED
            )
    if context.has_time_left():
        with context.begin_write():
            mirror.save_listing(entity_store, source_name, listing)
    return counters


def _clamp_modification_time(nanoseconds: int) -> datetime:
    timestamp = min(nanoseconds / 1e9, clock.now().timestamp())
    return datetime.fromtimestamp(max(timestamp, MIN_TIMESTAMP), UTC)
