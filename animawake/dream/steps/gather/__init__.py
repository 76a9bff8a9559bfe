"""Import what is new on this device: transcripts and notes."""

from animawake.dream.context import StepContext
from animawake.dream.counters import StepCounters
from animawake.dream.steps.gather import transcripts
from animawake.memory.context import EntityContext
from animawake.settings import Source
from animawake.sources.configured import get_configured_sources


def run_step(context: StepContext) -> StepCounters:
    from animawake.dream.steps.gather import notes  # its parsers take 5 MB, and every scheduler imports this package

    return transcripts.import_transcripts(context) | notes.import_notes(context)


def has_sources(entity_context: EntityContext) -> bool:
    """Return whether this device has any input for the entity that a server's dream can't read."""
    return bool(get_configured_sources(entity_context, Source) or transcripts.list_entity_transcripts(entity_context))
