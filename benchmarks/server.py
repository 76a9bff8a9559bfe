"""The server's nightly pass and a first sync, with real processes and generated memories. Unix only.

`pass` needs an empty PostgreSQL cluster in the PG* variables: run it under `pg_virtualenv`.
"""

import argparse
import multiprocessing
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from itertools import batched
from pathlib import Path

from sqlalchemy import func, select

from animawake import Animawake
from animawake.memory.commands import store_drafts
from animawake.memory.draft import Draft
from animawake.paths import AppPaths
from animawake.server.dream_host import ServerHost
from animawake.store.enums import Actor, MemoryKind
from animawake.store.tables import records
from animawake.store.writer import begin_write
from benchmarks.processes import measure_command, start_command, wait_for_usage

NAMES = ["Ana", "Bo", "Chidi", "Dara", "Emil", "Farah", "Goran", "Hana"]
VERBS = ["fixed", "reviewed", "deployed", "measured", "documented", "reverted", "profiled", "migrated"]
OBJECTS = ["the billing service", "the login page", "a flaky test", "the search index", "the backup job", "the cache"]
LESSONS = ["Back up the database before a migration.", "Measure before you optimise.", "Keep pull requests small."]
KIND_CYCLE = (MemoryKind.FACT, *[MemoryKind.INSIGHT] * 2, *[MemoryKind.TRACE] * 7)


def generate_drafts(generator, count):
    for index in range(count):
        text = f"{generator.choice(NAMES)} {generator.choice(VERBS)} {generator.choice(OBJECTS)} for ticket {index}."
        kind = KIND_CYCLE[index % len(KIND_CYCLE)]
        yield Draft(text=text, kind=kind, lesson=generator.choice(LESSONS) if kind == MemoryKind.INSIGHT else None)


def store_generated_memories(entity_store, generator, count):
    for batch in batched(generate_drafts(generator, count), 2000):
        with begin_write(entity_store, Actor.AGENT) as writer:
            store_drafts(writer, batch)


def seed_device(home, memory_count):
    with Animawake(home) as workspace:
        store_generated_memories(workspace.create("ada").entity_context.entity_store, random.Random(1), memory_count)


def format_usage(process):
    return "{} s of CPU, peak {} MB".format(*wait_for_usage(process))


def wait_for_dreams(server, dream_count, workers):
    """Return how many completed, once `dream_count` dreams have ended."""
    query = select(records.c.status, func.count()).where(records.c.kind == "dream").group_by(records.c.status)
    while all(worker.poll() is None for worker in workers):
        counts = dict(server.store.fetch_rows(query))
        if sum(counts.get(status, 0) for status in ("completed", "failed", "interrupted")) >= dream_count:
            return counts.get("completed", 0)
        time.sleep(0.5)
    sys.exit("A worker exited; run `animawake server worker` to see why.")


def measure_nightly_pass(directory, entity_count):
    """Each entity has ten new memories. The time includes starting the workers, and queueing."""
    import psycopg

    app_paths = AppPaths.from_environment(directory)
    generator = random.Random(1)
    seconds = {}
    with psycopg.connect(autocommit=True) as cluster:
        cluster.execute("CREATE DATABASE seed TEMPLATE template0 ENCODING 'UTF8'")
        with closing(ServerHost(app_paths, "postgresql:///seed")) as server:
            for index in range(entity_count):
                store_generated_memories(server.store.create_entity("bench", f"e{index}"), generator, 10)
        for worker_count in (1, 2):
            cluster.execute(f"CREATE DATABASE run{worker_count} TEMPLATE seed")
            url = f"postgresql:///run{worker_count}"
            start_time = time.perf_counter()
            arguments = ("server", "worker", "--database", url)
            workers = [start_command(directory, *arguments, stderr=subprocess.DEVNULL) for _ in range(worker_count)]
            try:
                with closing(ServerHost(app_paths, url)) as server:
                    completed_count = wait_for_dreams(server, entity_count, workers)
                seconds[worker_count] = time.perf_counter() - start_time
            finally:
                for worker in workers:
                    worker.kill()
            usages = "; ".join(map(format_usage, workers))
            print(
                f"Workers: {worker_count}. {completed_count} dreams in {seconds[worker_count]:.1f} s ({usages})",
                flush=True,
            )
    print(f"Speed-up: {seconds[1] / seconds[2]:.2f}x on {os.cpu_count()} cores")


def measure_idle_sync(home):
    durations = []
    with Animawake(home) as workspace:
        for _ in range(21):
            start_time = time.perf_counter()
            result = workspace.server.sync_entities()
            durations.append(time.perf_counter() - start_time)
    print(f"Nothing new: {result.requests} request, {statistics.median(durations) * 1000:.1f} ms")


def measure_first_sync(directory, memory_count):
    os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
    server_home, first_home, second_home = (
        directory / f"{name}{memory_count}" for name in ("server", "first", "second")
    )
    # A child's peak memory includes its parent's at the fork, so this process must stay small.
    seeding = multiprocessing.get_context("spawn").Process(target=seed_device, args=(first_home, memory_count))
    seeding.start()
    seeding.join()
    token = measure_command(server_home, "server", "token", "create", "--workspace", "bench").output["token"]
    os.environ["ANIMAWAKE_TOKEN"] = token
    server = start_command(server_home, "server", "run", "--port", "0", "--no-worker", stderr=subprocess.PIPE)
    try:
        url = server.stderr.readline().split()[-1]
        for home, command in ((first_home, "upload"), (second_home, "deploy")):
            measure_command(home, "link", url)
            result = measure_command(home, "entity", command, "ada")
            cost = f"{result.seconds:.1f} s, {result.cpu_seconds} s of CPU, peak {result.peak_mb} MB"
            print(f"{command}: {result.output['memories']:,} memories in {cost}", flush=True)
        measure_idle_sync(second_home)
    finally:
        server.kill()
    print(f"Server: {format_usage(server)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["pass", "sync"])
    parser.add_argument(
        "count", nargs="?", type=int, help="entities in the pass (1,000), or memories to sync (100,000)"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        if arguments.part == "pass":
            measure_nightly_pass(Path(directory), arguments.count or 1000)
        else:
            memory_count = arguments.count or 100_000
            for count in (memory_count // 10, memory_count):  # two sizes show whether memory use grows
                measure_first_sync(Path(directory), count)
