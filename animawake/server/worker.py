"""A worker enqueues the due dreams, and runs dreams one at a time. It is safe to kill at any time."""

import asyncio
import logging
import os
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import NoReturn

from animawake.dream import queue
from animawake.dream.runner import DreamCallbacks
from animawake.dream.runs import DreamStatus
from animawake.errors import AnimawakeError, UnavailableError
from animawake.memory.context import EntityContext
from animawake.paths import build_own_command
from animawake.search import embedding_cache
from animawake.server import queries, schedule
from animawake.server.dream_host import DATABASE_VARIABLE, ServerHost
from animawake.server.queries import DreamJob
from animawake.store.entity_store import EntityStore
from animawake.timeouts import MonotonicEvent

TICK_INTERVAL_SECONDS = 10
POLL_INTERVAL_SECONDS = 0.25
QUEUE_REFRESH_SECONDS = 2  # on SQLite, how often a busy worker rereads the queue, to put manual dreams first
RESTART_DELAY_SECONDS = 2

logger = logging.getLogger(__name__)


def run_worker(server: ServerHost) -> NoReturn:
    job_queue = None if server.store.is_sqlite else server.job_queue  # opened before the threads share it
    for task in (partial(run_tick, server), partial(embed_new_memories, server, {})):
        threading.Thread(target=_run_periodically, args=[task], daemon=True).start()
    if job_queue:
        with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as loop:  # psycopg rejects Windows's default loop
            loop.run(job_queue.consume_jobs(partial(_run_job, server)))
        raise AnimawakeError(
            "The worker lost its connection to PostgreSQL", "check that it is running, and start the worker again"
        )
    while True:
        if not drain_queue(server):
            time.sleep(POLL_INTERVAL_SECONDS)


def run_tick(server: ServerHost) -> None:
    """Recover from dead processes and lost jobs, then enqueue the due dreams."""
    server.reap_dead_dreams()
    if not server.store.is_sqlite and (pending_jobs := _list_pending_jobs(server)):
        server.job_queue.submit_missing_jobs(pending_jobs)
    for job in schedule.enqueue_due_dreams(server.store):
        server.dispatch_job(job)


def embed_new_memories(server: ServerHost, embedded_positions: dict[EntityStore, int]) -> None:
    """Make uploads searchable by meaning before their first dream, unless a dream is pending.

    `embedded_positions` records, between calls, the change log position up to which each entity is embedded.
    """
    for entity_store, position in server.store.get_positions().items():
        if embedded_positions.get(entity_store) != position:
            if _list_pending_jobs(server):
                return
            embedded_positions[entity_store] = position
            with suppress(UnavailableError):
                embedding_cache.embed_backlog_in_background(EntityContext(entity_store, server.home))


def drain_queue(server: ServerHost) -> int:
    """Run the pending dreams that no other worker has locked, and return their count."""
    total_count = 0
    while True:
        run_count = 0
        refresh_time = time.monotonic() + QUEUE_REFRESH_SECONDS
        for job in _list_pending_jobs(server):
            run_count += _run_job(server, job.entity_store, job.dream_id)
            if run_count and time.monotonic() > refresh_time:
                break
        if not run_count:
            return total_count
        total_count += run_count


@contextmanager
def supervise_worker(server: ServerHost) -> Iterator[None]:
    """Keep one worker running beside the API. As a separate process, it can't slow a response, and can be killed."""
    stop_event = MonotonicEvent()
    process: subprocess.Popen[bytes] | None = None
    environment = {**os.environ, **server.home.get_environment(), DATABASE_VARIABLE: server.database or ""}

    def restart_until_stopped() -> None:
        nonlocal process
        while not stop_event.is_set():
            command = build_own_command("server", "worker", "--embedded")
            with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment) as process:
                process.wait()
            stop_event.wait(RESTART_DELAY_SECONDS)

    threading.Thread(target=restart_until_stopped, daemon=True).start()
    try:
        yield
    finally:
        stop_event.set()
        if process:
            process.kill()


def exit_with_parent() -> None:
    """Exit when standard input closes: the parent holds its other end, which closes however the parent ends."""
    # On Windows, importing NumPy hangs while a thread is reading standard input, so the pipe is moved off it.
    pipe_descriptor = os.dup(0)
    null_descriptor = os.open(os.devnull, os.O_RDONLY)
    os.dup2(null_descriptor, 0)
    os.close(null_descriptor)

    def exit_on_eof() -> None:
        os.read(pipe_descriptor, 1)
        os._exit(0)

    threading.Thread(target=exit_on_eof, daemon=True).start()


def _list_pending_jobs(server: ServerHost) -> list[DreamJob]:
    return queries.list_dream_jobs(server.store, [DreamStatus.PENDING])


def _run_job(server: ServerHost, entity_store: EntityStore, dream_id: str) -> bool:
    """Run a dream, or return False if another worker holds its lock. A hung step ends the process."""
    entity_context = EntityContext(entity_store, server.home)  # a new one, so that its index is freed afterwards
    entity_path = f"{entity_store.workspace}/{entity_store.name}"
    try:
        dream = server.try_run_dream(entity_context, dream_id, DreamCallbacks(on_hang=lambda: os._exit(1)))
    except Exception as error:
        logger.error("Dream %s of %s raised %s", dream_id, entity_path, type(error).__name__)
        queue.finish_dream(entity_store, dream_id, DreamStatus.FAILED, f"an unexpected {type(error).__name__}")
        return True
    if dream:
        logger.info("Dream %s of %s is %s", dream_id, entity_path, dream.status)
    return dream is not None


def _run_periodically(task: partial[None]) -> NoReturn:
    while True:
        try:
            task()
        except Exception as error:  # an unexpected error's message may quote a memory
            description = error if isinstance(error, AnimawakeError) else type(error).__name__
            logger.error("%s raised %s", task.func.__name__, description)
        time.sleep(TICK_INTERVAL_SECONDS)
