"""Timed waits don't use `threading`'s timeouts, which stall on some builds when the clock is set back."""

import threading
from datetime import timedelta

import pytest

from animawake import clock
from animawake.device import scheduler, sync_scheduler
from animawake.timeouts import MonotonicEvent, MonotonicTimer, wait_until


@pytest.fixture(autouse=True)
def stall_wall_clock_timeouts(monkeypatch):
    wait = threading.Condition.wait
    monkeypatch.setattr(threading.Condition, "wait", lambda self, timeout=None: wait(self, timeout and timeout + 3600))


def test_event_and_timer_time_out():
    event = MonotonicEvent()
    assert not event.wait(0.01)
    MonotonicTimer(0.01, event.set).start()
    assert event.wait(10)


def test_dream_scheduler_keeps_ticking(workspace, monkeypatch):
    ticks = []
    monkeypatch.setattr(scheduler, "TICK_INTERVAL_SECONDS", 0.1)
    dream_scheduler = scheduler.Scheduler(workspace.device, ticks.append)
    dream_scheduler.start()
    try:
        dream_scheduler._background_scheduler.modify_job("tick", next_run_time=clock.now() + timedelta(hours=1))
        assert wait_until(lambda: len(ticks) > 2, 10, 0.02)
    finally:
        dream_scheduler.stop()


def test_sync_scheduler_keeps_polling(workspace, monkeypatch):
    polls = []
    monkeypatch.setattr(sync_scheduler, "POLL_INTERVAL_SECONDS", 0.01)
    monkeypatch.setattr(type(workspace.device.server_link), "server", property(lambda _: polls.append(None)))
    syncer = sync_scheduler.SyncScheduler(workspace.device.server_link, lambda: None)
    syncer.start()
    assert wait_until(lambda: len(polls) > 5, 10, 0.02)
    syncer.stop()
