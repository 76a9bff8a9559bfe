"""Step 10: build the startup text in advance, and cache it."""

from animawake.dream.context import StepContext
from animawake.dream.counters import StepCounter, StepCounters
from animawake.startup.cache import cache_startup_text


def run_step(context: StepContext) -> StepCounters:
    startup_text = cache_startup_text(context.entity_context)
    return {
        StepCounter.TOKENS: startup_text.tokens,
        StepCounter.MEMORIES_SHOWN: len(startup_text.sources),
        StepCounter.LEFT_OUT: startup_text.left_out,
    }
