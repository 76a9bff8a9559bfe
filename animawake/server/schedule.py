"""The server's nightly schedule. What is due follows from the stored dreams, so any process may evaluate it."""

import logging
from collections.abc import Iterator, Sequence
from datetime import datetime, time, timedelta

from animawake import clock
from animawake.dream import queue, runs
from animawake.dream.runs import Dream, DreamRequest, DreamStatus, DreamTrigger, StopReason
from animawake.errors import ConflictError
from animawake.server import queries
from animawake.server.queries import DreamJob
from animawake.store.entity_store import EntityStore
from animawake.store.enums import Actor
from animawake.store.store import Store
from animawake.store.writer import begin_write

DREAM_TIME = time(6)  # UTC
GRACE_PERIOD = timedelta(hours=1)  # a dream that starts within it counts as scheduled
RETRY_DELAY = timedelta(minutes=5)
MAX_ATTEMPTS_PER_NIGHT = 3

logger = logging.getLogger(__name__)


def get_last_scheduled_time(now: datetime) -> datetime:
    return clock.get_time_in_night(clock.get_latest_night(now, DREAM_TIME), DREAM_TIME)


def get_due_trigger(now: datetime, created_at: datetime | None, dreams: Sequence[Dream]) -> DreamTrigger | None:
    """Decide for one entity. `dreams` are its server dreams since the last scheduled time, oldest first."""
    scheduled_at = get_last_scheduled_time(now)
    attempt_count = sum(dream.trigger != DreamTrigger.MANUAL for dream in dreams)
    has_live_dream = any(dream.is_active and not queue.is_stuck(dream) for dream in dreams)
    if has_live_dream or attempt_count >= MAX_ATTEMPTS_PER_NIGHT:
        return None
    last_dream = dreams[-1] if dreams else None
    if last_dream and last_dream.status != DreamStatus.COMPLETED and last_dream.stop_reason != StopReason.CANCELLED:
        elapsed = abs(now - (last_dream.finished_at or scheduled_at))
        can_retry = last_dream.stop_reason == StopReason.PROCESS_DIED or elapsed >= RETRY_DELAY
        return DreamTrigger.CATCH_UP if can_retry and last_dream.status != DreamStatus.PENDING else None
    is_new_entity = created_at and scheduled_at < created_at <= now + clock.CLOCK_SKEW
    if attempt_count or is_new_entity:
        return None
    return DreamTrigger.SCHEDULED if now - scheduled_at <= GRACE_PERIOD else DreamTrigger.CATCH_UP


def enqueue_due_dreams(store: Store) -> Iterator[DreamJob]:
    """Enqueue each due dream, and yield it once it is committed. One entity's failure doesn't affect the others."""
    for entity_store in _find_due_triggers(store):
        try:
            dream = _enqueue_if_due(store, entity_store)
        except ConflictError:
            continue  # a dream from before the scheduled time is still running
        except Exception as error:
            logger.error(
                "Queueing a dream for %s/%s raised %s", entity_store.workspace, entity_store.name, type(error).__name__
            )
            continue
        if dream:
            yield DreamJob(entity_store, dream.id, is_manual=False)


def _enqueue_if_due(store: Store, entity_store: EntityStore) -> Dream | None:
    """Evaluate the schedule again under the write lock, since other processes evaluate it too."""
    with begin_write(entity_store, Actor.DREAM):
        trigger = _find_due_triggers(store, entity_store.key).get(entity_store)
        if not trigger:
            return None
        request = DreamRequest(trigger=trigger)
        night = clock.get_latest_night(clock.now(), DREAM_TIME)
        return queue.enqueue_dream(entity_store, queue.SERVER_RUNNER, request, limited=False, night=night)


def _find_due_triggers(store: Store, entity_key: int | None = None) -> dict[EntityStore, DreamTrigger]:
    now = clock.now()
    entities = queries.list_active_entities(store, get_last_scheduled_time(now), clock.get_max_valid_time(), entity_key)
    triggers = {}
    for entity in entities:
        entity_store = entity.entity_store
        try:
            dreams = [runs.build_dream_summary(entity_store, record) for record in entity.dream_records]
            if trigger := get_due_trigger(now, entity.deployed_at, dreams):
                triggers[entity_store] = trigger
        except ValueError, TypeError:
            logger.error("A dream record of %s/%s is malformed", entity_store.workspace, entity_store.name)
    return triggers
