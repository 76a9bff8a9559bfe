"""Automatic sync: on a thread of a long-lived process, and in a detached process after a short-lived one."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from filelock import FileLock, Timeout

from animawake import clock
from animawake.device import queries
from animawake.device.http_client import ServerUnreachableError
from animawake.device.server_link import ServerLink
from animawake.dream.queue import STUCK_AFTER
from animawake.errors import AnimawakeError
from animawake.timeouts import MonotonicEvent

POLL_INTERVAL_SECONDS = 2.0
INLINE_TIME_LIMIT_SECONDS = 0.2  # a longer sync continues in a detached process, to keep this one light
SYNC_INTERVAL = timedelta(minutes=3)  # by the wall clock, so that a wake from sleep triggers a sync too
MAX_DEBOUNCE = timedelta(seconds=30)  # the longest that continuous writes postpone a sync
EXIT_RETRY_DELAY = timedelta(seconds=30)  # after a failure, `stop` spawns no process for this long
MIN_BACKOFF = timedelta(seconds=4)
MAX_BACKOFF = timedelta(minutes=5)

logger = logging.getLogger(__name__)


class SyncScheduler:
    def __init__(self, link: ServerLink, spawn_process: Callable[[], None]) -> None:
        """`spawn_process` starts a detached process that calls `sync_until_idle`."""
        self._link = link
        self._spawn_process = spawn_process
        self._stop_event = MonotonicEvent()
        self._background_lock = FileLock(link.home.get_data_path("autosync.lock"), mode=0o600)
        self._unsent_count = 0
        self._backoff = timedelta(0)
        self._attempted_at = clock.now()

    def start(self) -> None:
        threading.Thread(target=self._poll_until_stopped, name="sync", daemon=True).start()

    def stop(self) -> None:
        """Leave any due sync to a detached process, so that no command waits for the network."""
        if self._stop_event.is_set():
            return
        self._stop_event.set()
        failed_at = self._link.sync_status.failed_at
        has_just_failed = failed_at and abs(clock.now() - failed_at) < EXIT_RETRY_DELAY
        with suppress(AnimawakeError, OSError):
            if self._is_due() and not has_just_failed:
                self._start_background_sync()

    def sync_until_idle(self) -> None:
        """Sync until nothing is unsent and the server's dream has ended, or until a sync fails."""
        self._stop_event.set()
        with suppress(AnimawakeError, Timeout):
            while self._is_due():  # checked again after the lock's release, so that a concurrent write isn't stranded
                with self._background_lock.acquire(0):
                    while self._is_due():
                        self._link.sync_entities()
                        time.sleep(POLL_INTERVAL_SECONDS)

    def sync_if_due(self) -> None:
        """Poll once, with debouncing during writes and exponential backoff after failures."""
        status = self._link.sync_status
        now = clock.now()
        elapsed = abs(now - self._attempted_at)
        if not status.problem or elapsed > MAX_BACKOFF * 2:
            self._backoff = timedelta(0)  # another process succeeded, or the machine slept and may be online again
        if elapsed < self._backoff:
            return
        previous_count = self._unsent_count
        self._unsent_count = sum(self._link.get_unsent_counts().values())
        has_new_writes = self._unsent_count not in (0, previous_count)
        if (has_new_writes and status.synced_at and elapsed < MAX_DEBOUNCE) or not self._is_due():
            return
        self._attempted_at = now
        try:
            if self._link.sync_entities(time_limit_seconds=INLINE_TIME_LIMIT_SECONDS).left:
                self._start_background_sync()
        except ServerUnreachableError:
            self._backoff = min(max(self._backoff * 2, MIN_BACKOFF), MAX_BACKOFF)
        except AnimawakeError:
            self._backoff = MAX_BACKOFF  # it needs a person, and each attempt at a locked keyring opens a dialog

    def _poll_until_stopped(self) -> None:
        while not self._stop_event.wait(POLL_INTERVAL_SECONDS):
            try:
                if self._link.server:
                    self.sync_if_due()
            except Exception as error:  # the thread must survive a full disk; the message may quote a memory
                logger.error("Sync raised %s", type(error).__name__)
                self._stop_event.wait(MAX_BACKOFF.total_seconds())

    def _is_due(self) -> bool:
        if not (unsent_counts := self._link.get_unsent_counts()):
            return False
        status = self._link.sync_status
        now = clock.now()
        is_stale = not status.synced_at or abs(now - status.synced_at) > SYNC_INTERVAL
        if any(unsent_counts.values()) or status.problem or is_stale:
            return True
        return queries.has_active_server_dream(self._link.store, unsent_counts, requested_after=now - STUCK_AFTER)

    def _start_background_sync(self) -> None:
        """Spawn the process, unless one already holds the lock."""
        with suppress(Timeout):
            with self._background_lock.acquire(0):
                pass
            self._spawn_process()
