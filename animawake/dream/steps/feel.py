"""Step 8: move traces from vivid through recent and settled to distant. `memory.decay` computes it by age."""

from datetime import timedelta

from animawake import clock
from animawake.dream import queries
from animawake.dream.context import StepContext
from animawake.dream.counters import StepCounter, StepCounters
from animawake.memory import decay
from animawake.memory.decay import DecayAspect

COUNTERS_BY_FEEL = {  # oldest first
    "distant": StepCounter.NOW_DISTANT,
    "settled": StepCounter.NOW_SETTLED,
    "recent": StepCounter.NOW_RECENT,
}


def run_step(context: StepContext) -> StepCounters:
    entity_store = context.entity_store
    night_start = clock.get_night_start(clock.get_current_night())
    last_run_at = decay.get_decay_times(entity_store).feel
    with context.begin_write() as writer:
        if not writer.add_items([decay.create_decay_record(entity_store, DecayAspect.FEEL, night_start)]):
            return {}
    counters: StepCounters = {}
    older_feel_cutoff = None
    for feel, counter in COUNTERS_BY_FEEL.items():
        min_age = timedelta(days=decay.FEEL_START_NIGHTS[feel] - 1)
        cutoff = night_start - min_age
        previous_cutoff = last_run_at - min_age if last_run_at else None
        # Count the traces that reached `min_age` since the last run, and have not yet reached an older feel.
        since = max(filter(None, (previous_cutoff, older_feel_cutoff)), default=None)
        counters[counter] = queries.count_traces(entity_store, since=since, before=cutoff)
        older_feel_cutoff = cutoff
    return counters
