import shutil
import threading
from collections import Counter
from datetime import date, time, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import animawake.settings
from animawake import Animawake
from animawake.clock import get_night
from animawake.device import scheduler as device_scheduler
from animawake.device import worker
from animawake.device.schedule import evaluate_schedule
from animawake.dream import queue
from animawake.dream.runs import DreamRequest, DreamStatus, DreamTrigger


def run_tick(workspace, status=DreamStatus.COMPLETED, reason=None):
    """Enqueue the due dreams, finish them with `status` without running their steps, and return their triggers."""
    device_scheduler.enqueue_due_dreams(workspace.device)
    dreams = workspace.device.list_active_dreams()
    for entity_store, dream in dreams:
        queue.claim_dream(entity_store, dream.id)
        queue.finish_dream(entity_store, dream.id, status, reason)
    return [dream.trigger for _, dream in dreams]


def list_missed_nights(entity):
    return sorted(dream.night for dream in entity.dreams.list() if dream.status == "missed_stale")


def test_every_deployed_entity_dreams_at_the_default_time(clock, workspace, ada):
    workspace.create("bo")
    workspace.undeploy_entity(workspace.create("away").name)
    workspace.create("retired").set_archived()
    clock.set("2026-06-02T02:59Z")
    assert run_tick(workspace) == []
    clock.set("2026-06-02T03:00Z")
    assert run_tick(workspace) == ["scheduled", "scheduled"]
    assert run_tick(workspace) == []


def test_sleep_records_each_missed_night_and_triggers_one_catch_up(clock, workspace, ada):
    clock.set("2026-06-02T02:50Z")
    assert run_tick(workspace) == []
    clock.set("2026-06-02T09:00Z")
    assert run_tick(workspace) + run_tick(workspace) == ["catch_up"]
    clock.advance(days=3)
    assert run_tick(workspace) + run_tick(workspace) == ["catch_up"]
    assert list_missed_nights(ada) == [date(2026, 6, day) for day in (2, 3, 4, 5)]


def test_fifty_wakes_without_new_memories_run_one_dream_and_no_inference(clock, workspace, ada, monkeypatch):
    ada.remember("Something.")
    ada.dream()
    inference_calls = []
    monkeypatch.setattr("onnxruntime.InferenceSession.run", lambda *arguments: inference_calls.append(arguments))
    clock.advance(days=1, minutes=1)
    dreams = []
    for _ in range(50):
        device_scheduler.enqueue_due_dreams(workspace.device)
        dreams += worker.drain_queue(workspace.device)
        clock.advance(minutes=7)
    assert [dream.status for dream in dreams] == ["completed"]
    assert inference_calls == []


def test_catch_up_waits_24_hours_after_the_last_success(clock, workspace, ada):
    clock.set("2026-06-01T20:00Z")
    queue.enqueue_dream(ada.entity_context.entity_store, workspace.device.runner, DreamRequest())
    run_tick(workspace)
    clock.set("2026-06-02T09:00Z")
    assert run_tick(workspace) == []
    clock.set("2026-06-02T20:01Z")
    assert run_tick(workspace) == ["catch_up"]


def test_failed_dream_is_retried_after_a_delay_up_to_three_attempts(clock, workspace, ada):
    clock.set("2026-06-02T03:00Z")
    attempts = []
    for _ in range(60):
        attempts += [(clock.now().minute, trigger) for trigger in run_tick(workspace, "failed")]
        clock.advance(minutes=2)
    assert attempts == [(0, "scheduled"), (6, "catch_up"), (12, "catch_up")]


def test_cancel_suspends_automatic_dreams_until_the_next_night(clock, workspace, ada):
    clock.set("2026-06-02T09:00Z")
    assert run_tick(workspace, "interrupted", "cancelled") == ["catch_up"]
    clock.set("2026-06-03T02:00Z")
    assert run_tick(workspace) == []
    clock.set("2026-06-03T03:01Z")
    assert run_tick(workspace) == ["scheduled"]


def test_clock_correction_withdraws_future_missed_nights(clock, workspace, ada):
    clock.advance(days=400)
    run_tick(workspace)
    assert len(list_missed_nights(ada)) == 90
    clock.set("2026-06-02T03:10Z")
    assert run_tick(workspace) == ["scheduled"]
    assert list_missed_nights(ada) == []


def test_entity_deployed_under_a_wrong_clock_is_scheduled(clock, workspace, ada):
    clock.set("2026-01-01T12:00Z")
    run_tick(workspace)
    clock.set("2026-01-02T03:10Z")
    assert run_tick(workspace) == ["scheduled"]


def test_dream_time_is_configurable(clock, workspace, ada):
    animawake.settings.update_settings(workspace.home, "dream", at=time(1, 30))
    clock.set("2026-06-02T01:31Z")
    assert run_tick(workspace) == ["scheduled"]
    clock.set("2026-06-02T09:00Z")
    assert (run_tick(workspace), list_missed_nights(ada)) == ([], [])


def test_copied_home_is_a_new_device_without_missed_nights(clock, workspace, ada, home, tmp_path):
    clock.set("2026-06-02T03:00Z")
    run_tick(workspace)
    clock.advance(hours=5)
    workspace.close()
    with Animawake(shutil.copytree(home, tmp_path / "copy")) as copy:
        assert (run_tick(copy), list_missed_nights(copy.entity())) == ([], [])
        assert copy.device.runner != workspace.device.runner


def test_server_dream_leaves_only_gathering_due_on_the_device(clock, workspace, ada):
    deployed_at = clock.now()
    entity_store = ada.entity_context.entity_store
    clock.set("2026-06-02T06:00Z")
    dream = queue.enqueue_dream(entity_store, queue.SERVER_RUNNER, DreamRequest(trigger=DreamTrigger.SCHEDULED))
    queue.claim_dream(entity_store, dream.id)
    queue.finish_dream(entity_store, dream.id, DreamStatus.COMPLETED)
    clock.set("2026-06-02T09:00Z")
    assert run_tick(workspace) == []
    assert evaluate_schedule(
        clock.now(), time(3), deployed_at, workspace.device.runner.store_id, ada.dreams.list()
    ).gather_only


@pytest.mark.parametrize("jump_days", [3, -3])
def test_scheduler_keeps_ticking_after_a_wall_clock_jump(workspace, ada, monkeypatch, jump_days):
    """Simulate the jump by moving the tick's next run time by days."""
    tick_semaphore = threading.Semaphore(0)
    monkeypatch.setattr(device_scheduler, "TICK_INTERVAL_SECONDS", 0.2)
    scheduler = device_scheduler.Scheduler(workspace.device, lambda _: tick_semaphore.release())
    scheduler.start()
    try:
        scheduler._background_scheduler.modify_job(
            device_scheduler.TICK_JOB_ID, next_run_time=animawake.clock.now() + timedelta(days=jump_days)
        )
        assert all(tick_semaphore.acquire(timeout=10) for _ in range(3))
    finally:
        scheduler.stop()


def test_scheduler_stops_during_its_first_tick(workspace, monkeypatch):
    scheduler = device_scheduler.Scheduler(workspace.device)
    tick_started = threading.Event()
    load_settings = animawake.settings.load_settings

    def load_until_stopped(home):
        tick_started.set()
        scheduler._stop_event.wait(10)
        threading.Event().wait(0.1)
        return load_settings(home)

    monkeypatch.setattr(animawake.settings, "load_settings", load_until_stopped)
    scheduler.start()
    assert tick_started.wait(10)
    stop_thread = threading.Thread(target=scheduler.stop, daemon=True)
    stop_thread.start()
    stop_thread.join(10)
    assert not stop_thread.is_alive()


EVENTS = st.one_of(
    st.tuples(st.just("sleep"), st.integers(1, 5 * 24 * 60)),
    st.tuples(st.just("sleep"), st.integers(1, 30)),
    st.tuples(st.just("until three"), st.integers(0, 70)),
    st.tuples(st.just("wrong clock"), st.integers(-200, 200)),
)
OUTCOMES = st.sampled_from(
    [("completed", None)] * 3 + [("failed", None), ("interrupted", "process_died"), ("interrupted", "cancelled")]
)


@settings(max_examples=5)
@given(st.lists(st.tuples(EVENTS, OUTCOMES), min_size=40, max_size=60))
def test_schedule_invariants_hold_through_sleeps_crashes_cancels_and_wrong_clocks(clock, tmp_path_factory, events):
    clock.set("2026-06-01T12:00Z")
    with Animawake(tmp_path_factory.mktemp("home")) as workspace:
        ada = workspace.create("ada")
        for (event, amount), outcome in events:
            if event == "wrong clock":
                clock.advance(days=amount)
                run_tick(workspace, *outcome)
                clock.advance(days=-amount)
            elif event == "sleep":
                clock.advance(minutes=amount)
            else:
                clock.set(f"{get_night(clock.now()) + timedelta(days=1)}T03:00Z")
                clock.advance(minutes=amount)
            run_tick(workspace, *outcome)
            assert run_tick(workspace) == [], "a second tick at the same time must enqueue nothing"
            nights = list_missed_nights(ada)
            assert len(set(nights)) == len(nights)
            assert all(night <= get_night(clock.now()) for night in nights)
        dreams = [dream for dream in ada.dreams.list() if dream.status != "missed_stale"]
        assert max(Counter(dream.night for dream in dreams if dream.trigger == "scheduled").values(), default=0) <= 1

        # After any history, a laptop that wakes each morning dreams again, and never twice in a day.
        start_time = clock.now()
        for _ in range(4):
            clock.advance(days=1, minutes=1)
            assert len(run_tick(workspace)) <= 1
        assert any(
            dream.has_succeeded and start_time < dream.requested_at <= clock.now() for dream in ada.dreams.list()
        )
