"""Evaluates the schedule often enough to notice a wake from sleep, records missed nights and enqueues due dreams."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache

from animawake import clock, log, settings
from animawake.device import remote_dreams
from animawake.device.dream_host import DeviceHost
from animawake.device.schedule import LOOKBACK_NIGHTS, ScheduleDecision, evaluate_schedule
from animawake.dream import queue, runs
from animawake.dream.pipeline import DEVICE_STEPS
from animawake.dream.runs import DREAM_RECORD, Dream, DreamBody, DreamRequest, DreamStatus, DreamTrigger, RunnerLocation
from animawake.dream.steps import gather
from animawake.errors import AnimawakeError, ConflictError
from animawake.memory.context import EntityContext
from animawake.store.entity_store import EntityStore
from animawake.store.enums import Actor, RecordStatus
from animawake.store.fields import PAUSED_FIELD, RECORD_STATUS_FIELD
from animawake.store.items import RecordContent
from animawake.store.keys import StateKey
from animawake.store.record_types import ENTITY_RECORD, ENTITY_RECORD_ID, NoFields
from animawake.store.writer import begin_write
from animawake.timeouts import MonotonicEvent

TICK_INTERVAL_SECONDS = 20
TICK_JOB_ID = "tick"
SYNC_RETRY_DELAYS_SECONDS = (1, 3)  # just after a wake, the network is often not up yet

MISSED_FIELD = StateKey[bool]("missed")  # of a missed night's record; suffix: the id of a device that missed it
WITHDRAWN_STATUS = "withdrawn"  # of a missed night's record, once no device marks it

logger = logging.getLogger(__name__)


class Scheduler:
    """Ticks when started, every `TICK_INTERVAL_SECONDS`, and at the configured dream time."""

    def __init__(self, device: DeviceHost, on_tick: Callable[[AnimawakeError | None], None] = lambda _: None) -> None:
        from apscheduler.schedulers.background import BackgroundScheduler

        self._device = device
        self._on_tick = on_tick
        self._background_scheduler = BackgroundScheduler(
            timezone=UTC, job_defaults={"coalesce": True, "misfire_grace_time": None}
        )
        self._dream_time: time | None = None
        self._stop_event = MonotonicEvent()
        self._tick_lock = threading.Lock()

    def start(self) -> None:
        self._background_scheduler.add_job(
            self._run_tick, "interval", seconds=TICK_INTERVAL_SECONDS, id=TICK_JOB_ID, next_run_time=clock.now()
        )
        self._background_scheduler.start()
        threading.Thread(target=self._correct_clock_jumps, daemon=True).start()

    def stop(self) -> None:
        """Wait for a running tick here: APScheduler would wait holding the lock that the tick's `add_job` needs."""
        self._stop_event.set()
        with self._tick_lock:
            self._background_scheduler.shutdown(wait=False)

    def _correct_clock_jumps(self) -> None:
        """Reschedule the tick after a jump of the wall clock, which APScheduler would wait out, however long."""
        while not self._stop_event.wait(TICK_INTERVAL_SECONDS / 2):
            job = self._background_scheduler.get_job(TICK_JOB_ID)
            if job and abs(job.next_run_time - clock.now()) > timedelta(seconds=TICK_INTERVAL_SECONDS):
                job.modify(next_run_time=clock.now())

    def _run_tick(self) -> None:
        with self._tick_lock:
            if self._stop_event.is_set():
                return
            try:
                self._update_nightly_job()
                start_due_dreams(self._device)
            except AnimawakeError as error:
                logger.warning("%s", error)
                self._on_tick(error)
            except Exception as error:
                log.log_unexpected_error("A tick of the schedule", error)
                cause = f"The schedule failed with {type(error).__name__}"
                self._on_tick(AnimawakeError(cause, "the log has the details"))
            else:
                self._on_tick(None)

    def _update_nightly_job(self) -> None:
        dream_time = settings.load_settings(self._device.home).dream.at
        if dream_time != self._dream_time:
            cron_fields = {"hour": dream_time.hour, "minute": dream_time.minute, "second": dream_time.second}
            self._background_scheduler.add_job(
                self._run_tick, "cron", id="night", replace_existing=True, timezone=UTC, **cron_fields
            )
            self._dream_time = dream_time


@dataclass(frozen=True)
class _ScheduleHistory:
    is_inactive: bool  # the entity is paused or archived, and so misses no nights
    activation_times: list[datetime]  # when its pause or its status changed
    dreams: list[Dream]
    marked_nights: set[date]  # those that this device has recorded as missed


def start_due_dreams(device: DeviceHost) -> None:
    """Enqueue the due dreams, and start a worker if any dream needs one."""
    if enqueue_due_dreams(device) or device.reap_dead_dreams():
        device.start_worker()


def enqueue_due_dreams(device: DeviceHost) -> list[Dream]:
    """Record the missed nights, then enqueue and return the due dreams. The caller must run them."""
    device.reap_dead_dreams()
    dream_time = settings.load_settings(device.home).dream.at
    entity_stores = [
        entity_store for entity_store in device.get_deployment_times() if _has_work(device, entity_store, dream_time)
    ]
    if entity_stores and device.server_link.get_unsent_counts().keys() & entity_stores:
        # Another store may have run a dream meanwhile.
        remote_dreams.try_brief_sync(device.server_link, SYNC_RETRY_DELAYS_SECONDS)
    dreams = []
    for entity_store in entity_stores:
        # Evaluated again under the write lock, since other processes tick too.
        with begin_write(entity_store, Actor.DREAM), suppress(ConflictError):
            if dream := _apply_schedule(device, entity_store, dream_time):
                dreams.append(dream)
    return dreams


def _has_work(device: DeviceHost, entity_store: EntityStore, dream_time: time) -> bool:
    decision, missed_marks = _evaluate_entity(device, entity_store, dream_time)
    return bool(decision.trigger or missed_marks) or _is_deployed_in_future(entity_store)


def _is_deployed_in_future(entity_store: EntityStore) -> bool:
    """Return whether it was deployed while the clock was wrong."""
    return (entity_store.get_deployed_at() or clock.now()) > clock.get_max_valid_time()


def _apply_schedule(device: DeviceHost, entity_store: EntityStore, dream_time: time) -> Dream | None:
    if _is_deployed_in_future(entity_store):
        entity_store.set_deployed_at(clock.now())
    decision, missed_marks = _evaluate_entity(device, entity_store, dream_time)
    _write_missed_marks(entity_store, device.runner.store_id, dream_time, missed_marks)
    if not decision.trigger:
        return None
    request = DreamRequest(trigger=decision.trigger, only=list(DEVICE_STEPS) if decision.gather_only else None)
    return queue.enqueue_dream(entity_store, device.runner, request, limited=False, night=decision.night)


def _evaluate_entity(
    device: DeviceHost, entity_store: EntityStore, dream_time: time
) -> tuple[ScheduleDecision, dict[date, bool]]:
    """Return the decision, and the nights whose mark as missed must be set (True) or cleared (False)."""
    now = clock.now()
    device_id = device.runner.store_id
    position = entity_store.get_position(DREAM_RECORD, ENTITY_RECORD)
    history = _load_history(entity_store, device_id, clock.get_night(now), position)
    if history.is_inactive:
        return ScheduleDecision(frozenset(), clock.get_night(now)), {}
    activation_times = [timestamp for timestamp in history.activation_times if timestamp <= now]
    active_since = max([entity_store.get_deployed_at() or now, *activation_times])
    decision = evaluate_schedule(now, dream_time, active_since, device_id, history.dreams)
    if decision.gather_only and not gather.has_sources(EntityContext(entity_store, device.home)):
        decision = ScheduleDecision(decision.missed_nights, decision.last_night)
    new_marks = dict.fromkeys(decision.missed_nights - history.marked_nights, True)
    invalid_marks = {night: False for night in history.marked_nights if night > decision.last_night}
    return decision, new_marks | invalid_marks


@lru_cache(maxsize=64)
def _load_history(entity_store: EntityStore, device_id: str, night: date, _position: int) -> _ScheduleHistory:
    """Read the history. `_position` is part of the cache key, so that an idle tick reads almost nothing."""
    entity_record = entity_store.get_entity_record()
    entity_changes = entity_store.get_history([ENTITY_RECORD_ID])
    since = clock.get_night_start(night) - timedelta(days=LOOKBACK_NIGHTS + 2)
    records = entity_store.list_records(DREAM_RECORD, since=since)
    return _ScheduleHistory(
        is_inactive=entity_record.status == RecordStatus.ARCHIVED or bool(entity_record.get_field(PAUSED_FIELD)),
        activation_times=[
            change.at for change in entity_changes if change.field in (PAUSED_FIELD, RECORD_STATUS_FIELD)
        ],
        dreams=[runs.build_dream_summary(entity_store, record) for record in records if record.subject],
        marked_nights={
            date.fromisoformat(record.body["night"])
            for record in records
            if device_id in record.list_field_suffixes(MISSED_FIELD)
        },
    )


def _write_missed_marks(
    entity_store: EntityStore, device_id: str, dream_time: time, missed_marks: dict[date, bool]
) -> None:
    """Set or clear this device's field on each night's record. Every device derives the same record for a night."""
    nights_by_id = {entity_store.derive_id("missed", night): night for night in sorted(missed_marks)}
    device_field = MISSED_FIELD.with_suffix(device_id)
    with begin_write(entity_store, Actor.DREAM) as writer:
        writer.add_items(
            _create_missed_record(record_id, night, dream_time) for record_id, night in nights_by_id.items()
        )
        writer.set_fields(
            device_field.create_edit(record_id, missed_marks[night] or None)
            for record_id, night in nights_by_id.items()
        )
        status_edits = []
        for record in entity_store.get_records(nights_by_id).values():
            status = DreamStatus.MISSED_STALE if record.list_field_suffixes(MISSED_FIELD) else WITHDRAWN_STATUS
            status_edits.append(RECORD_STATUS_FIELD.create_edit(record.id, status))
        writer.set_fields(status_edits)


def _create_missed_record(record_id: str, night: date, dream_time: time) -> RecordContent[DreamBody, NoFields]:
    body = DreamBody(trigger=DreamTrigger.SCHEDULED, where=RunnerLocation.DEVICE, runner="", night=night.isoformat())
    return DREAM_RECORD.create_record(record_id, clock.get_time_in_night(night, dream_time), body=body)
