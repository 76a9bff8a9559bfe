"""Runs dreams on this device: one at a time, under a file lock that a crash releases."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property

from filelock import FileLock, Timeout

from animawake import clock
from animawake.device import remote_dreams
from animawake.device.server_link import ServerLink
from animawake.device.sync_scheduler import SyncScheduler
from animawake.dream import queue, runs
from animawake.dream.queue import Runner
from animawake.dream.runner import DreamCallbacks, run_dream
from animawake.dream.runs import Dream, DreamRequest, DreamStatus, RunnerLocation, StopReason
from animawake.errors import ConflictError, NotFoundError, UnavailableError
from animawake.memory.context import EntityContext
from animawake.paths import AppPaths, build_own_command, write_atomically
from animawake.store.entity_store import EntityStore
from animawake.store.enums import Actor
from animawake.store.items import generate_id
from animawake.store.store import LOCAL_WORKSPACE, Store

DEVICE_FILE = "device.json"
NO_TIMEOUT = -1


class DeviceHost:
    def __init__(self, home: AppPaths, store: Store) -> None:
        self.home = home
        self.store = store
        self.server_link = ServerLink(home, store)
        self.sync_scheduler = SyncScheduler(self.server_link, lambda: self._spawn_detached("sync", "--background"))
        self._dream_lock = FileLock(home.get_data_path("dream.lock"), mode=0o600)

    @cached_property
    def runner(self) -> Runner:
        """This device's identity. A copy of the data directory is a new device, which has missed no nights."""
        path = self.home.get_data_path(DEVICE_FILE)
        directory_identity = [str(self.home.data_directory), self.home.data_directory.stat().st_ino]
        with self.store.acquire_write_lock():
            with suppress(FileNotFoundError, ValueError, LookupError, TypeError):
                saved = json.loads(path.read_bytes())
                if saved["folder"] == directory_identity:
                    return Runner(RunnerLocation.DEVICE, saved["id"])
            for entity_store in self.get_deployment_times():
                entity_store.set_deployed_at(clock.now())
            device_id = generate_id()
            write_atomically(path, json.dumps({"id": device_id, "folder": directory_identity}).encode())
        return Runner(RunnerLocation.DEVICE, device_id)

    def get_deployment_times(self) -> dict[EntityStore, datetime]:
        """Return `deployed_at` for each entity that is deployed on this device."""
        return {
            entity_store: deployed_at
            for entity_store in self.store.list_entity_stores(LOCAL_WORKSPACE)
            if (deployed_at := entity_store.get_deployed_at())
        }

    def trigger_dream(self, entity_context: EntityContext, request: DreamRequest) -> Dream:
        """Enqueue a dream: on the server if the entity syncs and the server is available, and otherwise here."""
        entity_store = entity_context.entity_store
        self._require_no_active_dream(entity_store)
        notice = None
        if self._is_synced(entity_store):
            try:
                return remote_dreams.trigger_remote_dream(self.server_link, entity_store.name)
            except UnavailableError as error:
                notice = f"It dreams on this device instead. {error}"
        dream = queue.enqueue_dream(entity_store, self.runner, request)
        self.start_worker()
        return dream.model_copy(update={"notice": notice})

    def cancel_dream(self, entity_context: EntityContext, dream_id: str, actor: Actor) -> Dream:
        entity_store = entity_context.entity_store
        dream = runs.get_dream(entity_store, dream_id)
        notice = None
        if dream.is_active and dream.runner != self.runner.store_id and self._is_synced(entity_store):
            try:
                return remote_dreams.cancel_remote_dream(self.server_link, dream.id)
            except (UnavailableError, NotFoundError) as error:
                notice = f"It will be asked to stop at the next sync. {error}"
        return queue.cancel_dream(entity_store, self.runner, dream_id, actor).model_copy(update={"notice": notice})

    def refresh_remote_dreams(self) -> None:
        remote_dreams.try_brief_sync(self.server_link)

    def run_dream(self, entity_context: EntityContext, request: DreamRequest, callbacks: DreamCallbacks) -> Dream:
        """Run a dream in this process, after waiting for any running dream of another entity."""
        try:
            self._require_no_active_dream(entity_context.entity_store)
            with self.acquire_dream_lock():
                dream = queue.enqueue_dream(entity_context.entity_store, self.runner, request, limited=False)
                return run_dream(entity_context, dream.id, callbacks)
        finally:
            if self.list_active_dreams():  # a worker may have timed out on the lock and exited
                self.start_worker()

    def list_active_dreams(self) -> list[tuple[EntityStore, Dream]]:
        """Return this device's pending and running dreams, oldest first."""
        return [
            (entity_store, dream)
            for entity_store, dream in runs.list_all_active_dreams(self.store)
            if dream.runner == self.runner.store_id
        ]

    @contextmanager
    def acquire_dream_lock(self, timeout_seconds: float = NO_TIMEOUT) -> Iterator[None]:
        """Hold the lock, or raise `filelock.Timeout`. A dream still marked as running has lost its process."""
        with self._dream_lock.acquire(timeout_seconds, poll_interval=0.1):
            for entity_store, dream in self.list_active_dreams():
                if dream.status != DreamStatus.PENDING:
                    queue.interrupt_dream(entity_store, dream.id, StopReason.PROCESS_DIED)
            yield

    def reap_dead_dreams(self) -> bool:
        """Interrupt the dreams whose process died. Return whether dreams are pending with no worker running."""
        if self.list_active_dreams() and not self._dream_lock.is_locked:
            with suppress(Timeout), self.acquire_dream_lock(timeout_seconds=0):
                return bool(self.list_active_dreams())
        return False

    def start_worker(self) -> None:
        """Spawn a worker, which exits if another one is already draining the queue."""
        self._spawn_detached("worker")

    def _is_synced(self, entity_store: EntityStore) -> bool:
        return entity_store in self.server_link.get_unsent_counts()

    def _require_no_active_dream(self, entity_store: EntityStore) -> None:
        self.reap_dead_dreams()
        if any(not queue.is_stuck(dream) for dream in queue.list_active_dreams(entity_store, self.runner)):
            raise ConflictError(queue.ALREADY_ACTIVE_MESSAGE)

    def _spawn_detached(self, *arguments: str) -> None:
        """Start `animawake *arguments` as a process that outlives this one and inherits none of its streams."""
        creation_flags = 0
        if sys.platform == "win32":  # with DETACHED_PROCESS, a virtual environment's launcher would open a console
            creation_flags = subprocess.CREATE_NO_WINDOW | subprocess.BELOW_NORMAL_PRIORITY_CLASS
        process = subprocess.Popen(
            build_own_command(*arguments),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=self.home.data_directory,
            env={**os.environ, **self.home.get_environment(), "PYINSTALLER_RESET_ENVIRONMENT": "1"},
            start_new_session=True,
            creationflags=creation_flags,
        )
        threading.Thread(target=process.wait, daemon=True).start()  # so that it doesn't remain a zombie
