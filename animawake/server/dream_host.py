"""The server's shared state: its store, tokens and workspaces, and the dreams that it runs."""

import threading
from functools import cached_property
from typing import TYPE_CHECKING

from animawake import clock, settings
from animawake.api.entity import Entity
from animawake.api.workspace import Workspace
from animawake.dream import queue, runs
from animawake.dream.runner import DreamCallbacks, run_dream
from animawake.dream.runs import RUNNING_STATUSES, Dream, DreamRequest, StopReason
from animawake.errors import InvalidInputError
from animawake.memory.context import EntityContext
from animawake.paths import AppPaths
from animawake.server import queries
from animawake.server.queries import DreamJob
from animawake.server.tokens import TokenStore
from animawake.store.enums import Actor
from animawake.store.store import Store

if TYPE_CHECKING:
    from animawake.server.job_queue import JobQueue

DATABASE_VARIABLE = "ANIMAWAKE_DATABASE"
DATABASE_URL_PREFIXES = ("postgresql://", "postgres://", "postgresql+psycopg://", "sqlite:///")
MAX_CACHED_ENTITIES = 32  # whose search indexes stay in memory


def get_server_paths(home: AppPaths) -> AppPaths:
    """Return the paths of the server's store and backups, which are separate from a device's in the same home."""
    return AppPaths(home.get_data_path("server"), home.config_file)


class ServerHost:
    runner = queue.SERVER_RUNNER

    def __init__(self, home: AppPaths, database: str | None = None) -> None:
        settings.load_settings(home)  # so that invalid settings fail at startup
        if database and not database.startswith(DATABASE_URL_PREFIXES):
            raise InvalidInputError(  # without the value, which may contain a password
                "`--database` is not a supported URL",
                "give one such as postgresql://user@host/name or sqlite:////path/to/file.db",
            )
        self.home = home
        self.database = database
        self.store = Store(database or get_server_paths(home).store_path)
        self.tokens = TokenStore(self.store)
        self._workspaces: dict[str, Workspace] = {}
        self._cached_contexts: dict[EntityContext, None] = {}  # least recently used first
        self._cache_lock = threading.Lock()

    @cached_property
    def job_queue(self) -> JobQueue:
        """Available only on PostgreSQL."""
        from animawake.server.job_queue import JobQueue

        return JobQueue(self.store)

    def get_workspace(self, name: str) -> Workspace:
        return self._workspaces.setdefault(name, Workspace(self.home, self.store, name, self))

    def create_entity(self, workspace: str, name: str, description: str | None = None) -> Entity:
        """Create an entity, whose first dream is at the next scheduled time."""
        with self.store.begin_transaction():
            entity = self.get_workspace(workspace).create(name, description)
            entity.entity_context.entity_store.set_deployed_at(clock.now())
        return entity

    def mark_recently_used(self, entity_context: EntityContext) -> None:
        """Keep this entity's caches, and clear those of the least recently used beyond `MAX_CACHED_ENTITIES`."""
        with self._cache_lock:
            self._cached_contexts.pop(entity_context, None)
            self._cached_contexts[entity_context] = None
            evicted_contexts = list(self._cached_contexts)[:-MAX_CACHED_ENTITIES]
            for evicted_context in evicted_contexts:
                del self._cached_contexts[evicted_context]
        for evicted_context in evicted_contexts:
            evicted_context.clear_cache()

    def close(self) -> None:
        if "job_queue" in vars(self):  # reading the property would open it
            self.job_queue.close()
        self.store.close()

    # The `DreamHost` protocol

    def trigger_dream(self, entity_context: EntityContext, request: DreamRequest) -> Dream:
        self.reap_dead_dreams()
        dream = queue.enqueue_dream(entity_context.entity_store, self.runner, request)
        self.dispatch_job(DreamJob(entity_context.entity_store, dream.id, is_manual=True))
        return dream

    def cancel_dream(self, entity_context: EntityContext, dream_id: str, actor: Actor) -> Dream:
        return queue.cancel_dream(entity_context.entity_store, self.runner, dream_id, actor)

    def run_dream(self, entity_context: EntityContext, request: DreamRequest, callbacks: DreamCallbacks) -> Dream:
        self.reap_dead_dreams()
        dream = queue.enqueue_dream(entity_context.entity_store, self.runner, request, limited=False)
        self.try_run_dream(entity_context, dream.id, callbacks)
        return runs.get_dream(entity_context.entity_store, dream.id)

    def reap_dead_dreams(self) -> bool:
        """Interrupt each running dream whose lock is free, since its process died. No worker needs starting."""
        for job in queries.list_dream_jobs(self.store, RUNNING_STATUSES):
            with self.store.try_lock(job.dream_id) as is_acquired:
                if is_acquired:
                    queue.interrupt_dream(job.entity_store, job.dream_id, StopReason.PROCESS_DIED)
        return False

    def refresh_remote_dreams(self) -> None:
        """Do nothing: devices upload their dreams when they sync."""

    # For workers

    def dispatch_job(self, job: DreamJob) -> None:
        """Submit `job` to the job queue. On SQLite there is none, and workers poll the store."""
        if not self.store.is_sqlite:
            self.job_queue.submit_job(job)

    def try_run_dream(self, entity_context: EntityContext, dream_id: str, callbacks: DreamCallbacks) -> Dream | None:
        """Run a pending dream, or return None if another worker holds its lock."""
        with self.store.try_lock(dream_id) as is_acquired:
            return run_dream(entity_context, dream_id, callbacks) if is_acquired else None
