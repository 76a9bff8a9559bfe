"""The dream worker: a short-lived process that drains this device's queue and exits, which frees its memory."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from filelock import Timeout

from animawake.device.dream_host import NO_TIMEOUT, DeviceHost
from animawake.dream import runner
from animawake.dream.runner import NO_CALLBACKS, DreamCallbacks
from animawake.dream.runs import Dream
from animawake.memory.context import EntityContext

NICENESS = 10
LOCK_TIMEOUT_SECONDS = 3


def run_worker(device: DeviceHost) -> None:
    def replace_hung_worker() -> None:
        device.start_worker()  # for the rest of the queue
        os._exit(1)

    _lower_priority()
    with suppress(Timeout):
        drain_queue(device, DreamCallbacks(on_hang=replace_hung_worker), LOCK_TIMEOUT_SECONDS)


def drain_queue(
    device: DeviceHost, callbacks: DreamCallbacks = NO_CALLBACKS, lock_timeout_seconds: float = NO_TIMEOUT
) -> list[Dream]:
    """Run this device's pending dreams, and return them as they ended."""
    finished_dreams = []
    while device.list_active_dreams():  # checked after each release of the lock, so that no new dream is stranded
        with device.acquire_dream_lock(lock_timeout_seconds):
            if active_dreams := device.list_active_dreams():
                entity_store, dream = active_dreams[0]
                finished_dreams.append(runner.run_dream(EntityContext(entity_store, device.home), dream.id, callbacks))
    device.refresh_remote_dreams()
    return finished_dreams


def _lower_priority() -> None:
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    if sys.platform == "linux" and os.getsid(0) == os.getpid():
        with suppress(OSError):  # with "autogroup" in sched(7), a process's niceness counts only within its session
            Path("/proc/self/autogroup").write_text(str(NICENESS))
