"""Timeouts on the monotonic clock.

On a Python built without `sem_clockwait`, the timeouts of `threading`, `queue` and `concurrent.futures` are wall-clock
deadlines, so setting the clock back by an hour extends them by an hour. `time.sleep` is monotonic on every build.
"""

import threading
import time
from collections.abc import Callable

POLL_INTERVAL_SECONDS = 0.5


def wait_until(predicate: Callable[[], bool], timeout: float, poll_interval: float = POLL_INTERVAL_SECONDS) -> bool:
    """Poll `predicate` for at most `timeout` seconds, and return its last result."""
    deadline = time.monotonic() + timeout
    while not (is_met := predicate()) and (remaining_seconds := deadline - time.monotonic()) > 0:
        time.sleep(min(remaining_seconds, poll_interval))
    return is_met


class MonotonicEvent(threading.Event):
    """A stop flag for a background thread. A `wait` with a timeout sees `set` within `POLL_INTERVAL_SECONDS`."""

    def wait(self, timeout: float | None = None) -> bool:
        return super().wait() if timeout is None else wait_until(self.is_set, timeout)


class MonotonicTimer(threading.Timer):
    def __init__(self, interval: float, function: Callable[[], object]) -> None:
        super().__init__(interval, function)
        self.finished = MonotonicEvent()
