"""Step 5: adjust each wisdom's confidence by how often it helped or misled."""

from animawake import clock
from animawake.dream.context import StepContext
from animawake.dream.counters import StepCounter, StepCounters
from animawake.memory import decay
from animawake.memory.decay import DecayAspect
from animawake.memory.usage import USE_RECORDS, UseOutcome
from animawake.memory.views import build_memory_views


def run_step(context: StepContext) -> StepCounters:
    entity_store = context.entity_store
    now = clock.now()
    last_run_at = decay.get_decay_times(entity_store).confidence or clock.EPOCH
    new_uses = [
        use
        for outcome in (UseOutcome.HELPED, UseOutcome.MISLED)
        for use in entity_store.list_records(USE_RECORDS[outcome], since=last_run_at, until=now)
        if use.at > last_run_at
    ]
    if not new_uses:
        return {}
    memories = list(entity_store.get_memories(memory_id for use in new_uses for memory_id in use.memories).values())
    views_before = build_memory_views(entity_store, memories)
    last_use_at = max(use.at for use in new_uses)
    with context.begin_write() as writer:
        writer.add_items([decay.create_decay_record(entity_store, DecayAspect.CONFIDENCE, last_use_at)])
    deltas = [
        (after.confidence or 0) - (before.confidence or 0)
        for before, after in zip(views_before, build_memory_views(entity_store, memories), strict=True)
    ]
    return {
        StepCounter.USES_WEIGHED: len(new_uses),
        StepCounter.STRENGTHENED: sum(delta > 0 for delta in deltas),
        StepCounter.WEAKENED: sum(delta < 0 for delta in deltas),
    }
