"""Simulates a year on a laptop that is usually asleep at 03:00, and whose owner never opens the review queue."""

import random
import statistics
import time
from datetime import timedelta

from animawake import Animawake, clock, log
from animawake.device import scheduler, worker
from animawake.store import backups
from benchmarks.faults import harness

MEMORIES_PER_DAY = 30
MAX_GROWTH_RATE_RATIO = 1.2  # bytes a day over the whole period, against its first quarter
MAX_WAITING_PROPOSALS = 100


def simulate_day(agent, generator):
    session_id = agent.open_session()
    for _ in range(MEMORIES_PER_DAY):
        agent.remember(**harness.generate_memory(generator), session_id=session_id)
    agent.record_use(memory.id for memory in agent.search(harness.generate_memory(generator)["text"]).results)


def run_due_dreams(workspace):
    """Return the CPU seconds of this tick, once for each dream that it ran."""
    start_time = time.process_time()
    scheduler.enqueue_due_dreams(workspace.device)
    dreams = worker.drain_queue(workspace.device)
    assert all(dream.status == "completed" for dream in dreams), dreams
    return [time.process_time() - start_time] * len(dreams)


def simulate_year(home, night_count, seed):
    generator = random.Random(seed)
    start_time = clock.get_night_start(clock.get_current_night()) - timedelta(days=night_count + 1)
    bytes_per_day = []  # at the end of each quarter
    dream_seconds = []
    with Animawake(home) as workspace:
        store_path = workspace.home.store_path
        log.configure_logging(workspace.home)
        with clock.override_time(start_time + timedelta(hours=7)):
            agent = workspace.create("ada").as_agent()
        for day in range(1, night_count + 1):
            with clock.override_time(start_time + timedelta(days=day - 1, hours=9)):
                simulate_day(agent, generator)
            wake_offset = timedelta(days=day, hours=generator.choice([0, 5, 5]), minutes=day / 10)
            with clock.override_time(start_time + wake_offset):
                dream_seconds += run_due_dreams(workspace)
                if day * 4 // night_count > len(bytes_per_day):
                    workspace.store.execute_pragma("wal_checkpoint(TRUNCATE)")
                    store_bytes = store_path.stat().st_size
                    bytes_per_day.append(store_bytes / day)
                    waiting_count = len(workspace.entity().review.list())
                    yield (
                        f"night {day}: {day * MEMORIES_PER_DAY:,} memories, store {store_bytes / 1e6:.1f} MB, "
                        f"{len(backups.list_backups(store_path))} backups, {waiting_count} proposals waiting, "
                        f"log {(home / 'animawake.log').stat().st_size:,} bytes, "
                        f"median dream {statistics.median(dream_seconds):.2f} s of CPU"
                    )
                    dream_seconds = []
    assert bytes_per_day[-1] <= MAX_GROWTH_RATE_RATIO * bytes_per_day[0], (
        f"the store's growth rate rose: {bytes_per_day}"
    )
    assert waiting_count <= MAX_WAITING_PROPOSALS, f"{waiting_count} proposals are waiting"
    harness.check_integrity(store_path)
