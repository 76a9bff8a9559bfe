"""Step 1: embed the memories that have no vector from the current model."""

from animawake.dream.context import StepContext
from animawake.dream.counters import StepCounter, StepCounters
from animawake.search import embedding_cache


def run_step(context: StepContext) -> StepCounters:
    return {StepCounter.EMBEDDED: embedding_cache.embed_backlog(context.entity_context, context.report_progress)}
