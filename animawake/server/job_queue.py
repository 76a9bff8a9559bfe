"""On PostgreSQL, procrastinate dispatches each pending dream to one worker.

The dream's record remains the source of truth: a lost job is submitted again, and a repeated one does nothing.
"""

import importlib.metadata
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import procrastinate
from procrastinate.exceptions import AlreadyEnqueued, ConnectorException
from procrastinate.jobs import Status

from animawake.server import queries
from animawake.server.queries import DreamJob
from animawake.store.entity_store import EntityStore
from animawake.store.store import Store

# Jobs are disposable, so a new version of procrastinate gets a new schema instead of a migration.
SCHEMA_NAME = "animawake_jobs_" + "_".join(importlib.metadata.version("procrastinate").split(".")[:2])
TASK_NAME = "dream"


class JobQueue:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._pool_options: dict[str, Any] = {
            "conninfo": store.engine.url.set(drivername="postgresql").render_as_string(hide_password=False),
            "kwargs": {"options": f"-c search_path={SCHEMA_NAME}"},
            "min_size": 1,
            "max_size": 4,
        }
        self._producer = procrastinate.App(connector=procrastinate.SyncPsycopgConnector(**self._pool_options)).open()
        queries.create_schema_if_missing(store, SCHEMA_NAME, self._producer.schema_manager.get_schema)

    def submit_job(self, job: DreamJob) -> None:
        task = self._producer.configure_task(TASK_NAME, queueing_lock=job.dream_id, priority=int(job.is_manual))
        with suppress(AlreadyEnqueued, ConnectorException):  # `submit_missing_jobs` recovers from the latter
            task.defer(workspace=job.entity_store.workspace, entity=job.entity_store.name, id=job.dream_id)

    def submit_missing_jobs(self, jobs: Iterable[DreamJob]) -> None:
        queued_ids = {job.queueing_lock for job in self._producer.job_manager.list_jobs(status=Status.TODO.value)}
        for job in jobs:
            if job.dream_id not in queued_ids:
                self.submit_job(job)

    async def consume_jobs(self, run_dream: Callable[[EntityStore, str], object]) -> None:
        """Call `run_dream(entity_store, dream_id)` for one job at a time, until the connection is lost."""
        app = procrastinate.App(connector=procrastinate.PsycopgConnector(**self._pool_options))

        @app.task(name=TASK_NAME)
        def run_task(workspace: str, entity: str, id: str) -> None:  # noqa: A002 (jobs store these names)
            run_dream(self._store.get_entity_store(workspace, entity), id)

        with suppress(ConnectorException):
            async with app.open_async():
                for job in await app.job_manager.get_stalled_jobs():
                    with suppress(ConnectorException):  # another worker has just deleted it
                        await app.job_manager.finish_job(job, Status.FAILED, delete_job=True)
                await app.run_worker_async(delete_jobs="always", install_signal_handlers=False)

    def close(self) -> None:
        self._producer.close()
