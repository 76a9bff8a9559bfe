"""Step 7: lower the accessibility of unused traces. `memory.decay` computes it from the record that this step adds."""

from animawake import clock
from animawake.dream import queries
from animawake.dream.context import StepContext
from animawake.dream.counters import StepCounter, StepCounters
from animawake.memory.decay import DecayAspect, create_decay_record


def run_step(context: StepContext) -> StepCounters:
    night_start = clock.get_night_start(clock.get_current_night())
    with context.begin_write() as writer:
        if not writer.add_items([create_decay_record(context.entity_store, DecayAspect.FADE, night_start)]):
            return {}
    return {StepCounter.TRACES_AGED: queries.count_traces(context.entity_store, before=night_start)}
