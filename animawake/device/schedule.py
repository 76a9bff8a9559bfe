"""Decides which dream is due on a device, as a pure function. Timers stop during sleep, so it relies on none."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta

from animawake import clock
from animawake.dream.runs import Dream, DreamStatus, DreamTrigger, RunnerLocation, StopReason

GRACE_PERIOD = timedelta(hours=1)  # a dream that starts within it counts as scheduled
MIN_CATCH_UP_INTERVAL = timedelta(hours=24)  # after a successful dream
RETRY_DELAY = timedelta(minutes=5)
MAX_ATTEMPTS_PER_NIGHT = 3
LOOKBACK_NIGHTS = 90


@dataclass(frozen=True)
class ScheduleDecision:
    missed_nights: frozenset[date]  # by this device, whether or not they are recorded yet
    last_night: date  # the latest whose grace period is over; only a wrong clock can have marked a later one as missed
    trigger: DreamTrigger | None = None  # None if no dream is due
    night: date | None = None
    gather_only: bool = False  # the server's dream covered `night`, but couldn't read this device's sources


def evaluate_schedule(
    now: datetime, dream_time: time, deployed_at: datetime, device_id: str, dreams: Sequence[Dream]
) -> ScheduleDecision:
    """Decide for one entity. `dream_time` is in UTC, and `dreams` are the entity's recent ones, from every store."""
    dreams = [
        dream
        for dream in dreams
        if dream.status != DreamStatus.MISSED_STALE and dream.requested_at <= now + clock.CLOCK_SKEW
    ]
    local_dreams = [dream for dream in dreams if dream.runner == device_id]
    scheduled_nights = {dream.night for dream in local_dreams if dream.trigger == DreamTrigger.SCHEDULED}

    def needs_scheduled_dream(night: date) -> bool:
        return night not in scheduled_nights and clock.get_time_in_night(night, dream_time) >= deployed_at

    last_night = clock.get_latest_night(now - GRACE_PERIOD - timedelta.resolution, dream_time)
    past_nights = (last_night - timedelta(days=days) for days in range(LOOKBACK_NIGHTS))
    nothing_due = ScheduleDecision(frozenset(filter(needs_scheduled_dream, past_nights)), last_night)

    current_night = clock.get_night(now)
    night_start = clock.get_night_start(current_night)
    is_cancelled_tonight = any(
        dream.stop_reason == StopReason.CANCELLED and dream.finished_at and dream.finished_at >= night_start
        for dream in dreams
    )
    if is_cancelled_tonight or any(dream.is_active for dream in local_dreams):
        return nothing_due

    latest_night = clock.get_latest_night(now, dream_time)
    if latest_night > last_night and needs_scheduled_dream(latest_night):
        return replace(nothing_due, trigger=DreamTrigger.SCHEDULED, night=latest_night)

    last_success_at = max((dream.began_at for dream in dreams if dream.has_succeeded), default=None)
    failures = [
        dream
        for dream in local_dreams
        if dream.has_failed and not dream.only and (not last_success_at or dream.began_at >= last_success_at)
    ]
    failure_times_tonight = [
        dream.finished_at for dream in failures if dream.finished_at and dream.finished_at >= night_start
    ]
    failed_attempt_count = sum(
        dream.has_failed and dream.trigger != DreamTrigger.MANUAL and dream.requested_at >= night_start
        for dream in local_dreams
    )
    is_backing_off = any(now - failed_at < RETRY_DELAY for failed_at in failure_times_tonight)
    if failed_attempt_count >= MAX_ATTEMPTS_PER_NIGHT or is_backing_off:
        return nothing_due

    has_uncovered_night = any(
        not last_success_at or clock.get_time_in_night(night, dream_time) > last_success_at
        for night in nothing_due.missed_nights
    )
    can_catch_up = not last_success_at or now - last_success_at >= MIN_CATCH_UP_INTERVAL
    if failure_times_tonight or (can_catch_up and (failures or has_uncovered_night)):
        return replace(nothing_due, trigger=DreamTrigger.CATCH_UP, night=current_night)

    if server_night := _find_ungathered_night(dreams, local_dreams):
        night = max(server_night, current_night)
        return replace(nothing_due, trigger=DreamTrigger.CATCH_UP, night=night, gather_only=True)
    return nothing_due


def get_next_dream_time(now: datetime, dream_time: time) -> datetime:
    return clock.get_time_in_night(clock.get_latest_night(now, dream_time) + timedelta(days=1), dream_time)


def _find_ungathered_night(dreams: Sequence[Dream], local_dreams: Sequence[Dream]) -> date | None:
    """Return the night of the server's latest successful dream, unless this device has completed a dream since."""
    server_nights = (dream.night for dream in dreams if dream.has_succeeded and dream.where == RunnerLocation.SERVER)
    night = max(server_nights, default=None)
    if night and any(dream.status == DreamStatus.COMPLETED and dream.night >= night for dream in local_dreams):
        return None
    return night
