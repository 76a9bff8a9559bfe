"""Imports the queued transcripts whose size has changed since the last dream."""

from datetime import timedelta
from pathlib import Path

from animawake import clock
from animawake.dream.context import StepContext
from animawake.dream.counters import StepCounter, StepCounters
from animawake.dream.runs import RunnerLocation
from animawake.memory.context import EntityContext
from animawake.sources.importers.files import ImportFile
from animawake.sources.transcript_queue import QueuedTranscript, list_transcripts
from animawake.store.keys import LocalKey

IMPORTED_SIZES_KEY = LocalKey[dict[str, int]]("transcripts")  # each transcript's size at its last import
QUEUE_RETENTION = timedelta(days=30)  # a hook enqueues the transcript again if its session is resumed later


def list_entity_transcripts(entity_context: EntityContext) -> list[QueuedTranscript]:
    """Return the queued transcripts that name this entity, or that name none if it is the only entity."""
    is_only_entity = not entity_context.entity_store.has_siblings()
    return [
        queued
        for queued in list_transcripts(entity_context.home)
        if (queued.entity_name.lower() == entity_context.name.lower() if queued.entity_name else is_only_entity)
    ]


def import_transcripts(context: StepContext) -> StepCounters:
    if context.dream.where != RunnerLocation.DEVICE:
        return {}
    queued_transcripts = list_entity_transcripts(context.entity_context)
    if not queued_transcripts:
        return {}
    from animawake.sources.importers.importer import Importer

    excluded_names = {Path(name).name.casefold() for name in context.settings.transcripts.leave_out}

    def is_allowed(*names: str | None) -> bool:
        return excluded_names.isdisjoint(name.casefold() for name in names if name)

    importer = Importer(
        context.entity_store,
        context.begin_write,
        lambda *_: context.raise_if_stopped(),
        lambda draft: is_allowed(draft.project),
    )
    queue_ids = {queued.entry_path.stem for queued in queued_transcripts}
    saved_sizes = context.entity_store.local_state.get_value(IMPORTED_SIZES_KEY) or {}
    sizes = {queue_id: size for queue_id, size in saved_sizes.items() if queue_id in queue_ids}
    for queued in context.iter_items(queued_transcripts):
        file = (
            ImportFile.from_path(queued.transcript_path, is_explicit=True) if queued.transcript_path.is_file() else None
        )
        if file and is_allowed(*queued.project_names) and file.size != sizes.get(queued.entry_path.stem):
            importer.import_files([file])
            sizes[queued.entry_path.stem] = file.size
            context.set_local_value(IMPORTED_SIZES_KEY, sizes)
        is_expired = clock.now() - (file or ImportFile.from_path(queued.entry_path)).modified_at > QUEUE_RETENTION
        if (is_expired or not is_allowed(*queued.project_names)) and not context.is_preview:
            queued.entry_path.unlink(missing_ok=True)
    return {
        StepCounter.TRANSCRIPTS_READ: importer.result.files,
        StepCounter.TURNS_STORED: importer.result.added,
        StepCounter.SECRETS_REDACTED: importer.result.redacted,
        StepCounter.TRANSCRIPT_LINES_SKIPPED: importer.result.skipped,
    }
