"""Kills a real process at a random time during its work, and checks the store that it leaves.

A trial is a generator. It prepares a store, yields the work to kill, and is sent the writes that were acknowledged.
"""

import multiprocessing
import random
import shutil
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from pathlib import Path
from unittest.mock import patch

from animawake import Animawake
from animawake.device import worker
from animawake.errors import UnavailableError
from animawake.store import backups, store
from animawake.store.database import Database
from animawake.store.fields import TAG_FIELD
from animawake.store.filters import MemoryFilter
from benchmarks.faults import harness

SLOW_MIGRATION = f"""
from alembic import op
revision, down_revision = "trial", {store.SCHEMA_VERSION!r}
def upgrade():
    op.execute("ALTER TABLE memory ADD COLUMN trial TEXT")
    for _ in range(30):
        op.execute("UPDATE memory SET trial = hex(randomblob(200))")
    op.execute("ALTER TABLE memory DROP COLUMN trial")
"""


@dataclass
class TrialContext:
    home: Path
    generator: random.Random
    server: harness.ServerProcess
    kill_instead: Callable[[], None] | None = None  # kills another process than the one that does the work

    def write_import_file(self, memory_count):
        path = self.home.parent / f"{self.generator.getrandbits(40):x}.jsonl"
        return harness.write_memories(path, self.generator, memory_count)


def list_all_memories(entity):
    return entity.entity_context.entity_store.list_memories(MemoryFilter(status=None))


def take_snapshot(entity):
    return {memory.id: (memory.text, memory.status, sorted(memory.state)) for memory in list_all_memories(entity)}


def write_memories(home, seed, acknowledge):
    entity = Animawake(home).entity()
    generator = random.Random(seed)
    memory = None
    for index in range(40):
        superseded_id = memory.id if index % 5 == 4 else None
        memory = entity.remember(**harness.generate_memory(generator), tags=["trial"], supersedes=superseded_id)
        acknowledge((memory.id, memory.text))


def run_write_trial(context):
    acknowledged = yield partial(write_memories, context.home, context.generator.random())
    with Animawake(context.home) as workspace:
        memories = workspace.entity().entity_context.entity_store.get_memories(dict(acknowledged))
    assert {memory.id: memory.text for memory in memories.values()} == dict(acknowledged)
    assert all("trial" in memory.list_field_suffixes(TAG_FIELD) for memory in memories.values())
    assert all(memories[memory.supersedes].status == "superseded" for memory in memories.values() if memory.supersedes)


def import_file(home, path, _acknowledge):
    Animawake(home).entity().transfer.import_files(path)


def run_import_trial(context):
    path = context.write_import_file(memory_count := 700)
    yield partial(import_file, context.home, path)
    with Animawake(context.home) as workspace:
        entity = workspace.entity()
        entity.transfer.import_files(path)
        assert sum(memory.ref.startswith(path.stem) for memory in list_all_memories(entity)) == memory_count


def run_dream(home, _acknowledge):
    Animawake(home).entity().dream()


def run_dream_trial(context):
    with Animawake(context.home) as workspace:
        entity = workspace.entity()
        entity.transfer.import_files(context.write_import_file(80))
        before = take_snapshot(entity)
        yield partial(run_dream, context.home)
        after = take_snapshot(entity)
        for memory_id, (text, status, _) in before.items():
            assert after[memory_id][:2] in ((text, status), (text, "merged"))
        worker.drain_queue(workspace.device)  # as the scheduler does, if the dream was queued and never started
        assert not any(dream.is_active or dream.status == "failed" for dream in entity.dreams.list())


def undo_dream(home, dream_id, _acknowledge):
    Animawake(home).entity().dreams.undo(dream_id)


def run_undo_trial(context):
    with Animawake(context.home) as workspace:
        entity = workspace.entity()
        entity.transfer.import_files(context.write_import_file(80))
        dream_id = entity.dream().id
        after_dream = take_snapshot(entity)
        yield partial(undo_dream, context.home, dream_id)
        after_kill = take_snapshot(entity)
        was_undone = entity.dreams.get_dream(dream_id).undone
        entity.dreams.undo(dream_id)
        after_undo = take_snapshot(entity)
    assert after_kill == (after_undo if was_undone else after_dream) and after_undo != after_dream


def sync_device(home, token, _acknowledge):
    with patch.dict("os.environ", ANIMAWAKE_TOKEN=token), suppress(UnavailableError):
        Animawake(home).server.sync_entities()


def run_sync_trial(context):
    """Two devices have both written. Either the one that syncs or the server is killed."""
    server = context.server
    with (
        patch.dict("os.environ", ANIMAWAKE_TOKEN=server.token),
        Animawake(context.home) as first,
        Animawake(context.home.with_name("second")) as second,
    ):
        for workspace in (first, second):
            workspace.device.sync_scheduler.stop()
            workspace.server.link_server(server.url, server.token)
        first.server.upload_entity(entity_name := first.entity().name)
        second.deploy_entity(entity_name)
        for workspace in (first, second):
            workspace.entity().transfer.import_files(context.write_import_file(100))
        written_ids = take_snapshot(first.entity()).keys() | take_snapshot(second.entity()).keys()
        second.server.sync_entities()
        context.kill_instead = context.generator.choice([None, server.close])
        yield partial(sync_device, context.home, server.token)
        if server.process.poll() is not None:
            server.start_process()
        for workspace in (first, second):
            workspace.server.sync_entities()
        snapshot = take_snapshot(first.entity())
        assert snapshot == take_snapshot(second.entity()) and snapshot.keys() == written_ids
        first.server.unlink_server()
    harness.check_integrity(server.home / "server" / "memory.db")


def patch_schema(migrations_directory):
    return patch.multiple(store, MIGRATIONS_DIRECTORY=migrations_directory, SCHEMA_VERSION="trial")


def migrate_stores(home, migrations_directory, _acknowledge=None):
    with patch_schema(migrations_directory):
        Animawake(home.with_name("new")).close()
        Animawake(home).close()


def run_migration_trial(context):
    """A later version creates a new store, and then migrates this one."""
    migrations_directory = shutil.copytree(store.MIGRATIONS_DIRECTORY, context.home.with_name("migrations"))
    (migrations_directory / "versions" / "trial.py").write_text(SLOW_MIGRATION)
    with Animawake(context.home) as workspace:
        before = take_snapshot(workspace.entity())
    yield partial(migrate_stores, context.home, migrations_directory)
    migrate_stores(context.home, migrations_directory)
    store_path = workspace.home.store_path
    with patch_schema(migrations_directory), Animawake(context.home) as workspace:
        assert take_snapshot(workspace.entity()) == before
        assert backups.is_valid_store(backups.list_backups(store_path, backups.BackupReason.UPGRADE)[0])
    # The migration changed no table, so resetting the version lets today's code open the store again.
    with closing(Database(store_path)) as database, database.begin_transaction() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = ?", (store.SCHEMA_VERSION,))


TRIALS = {
    "writes": run_write_trial,
    "imports": run_import_trial,
    "dreams": run_dream_trial,
    "undos": run_undo_trial,
    "syncs": run_sync_trial,
    "migrations": run_migration_trial,
}


def run_kills(directory, kill_count, seed):
    generator = random.Random(seed)
    kill_counts = Counter()
    acknowledged_count = 0
    full_durations = {}  # of each trial's work, when it is not killed
    with closing(harness.ServerProcess(directory / "server")) as server:
        for index, name in enumerate(cycle(TRIALS)):
            if kill_counts.total() == kill_count:
                break
            if kill_counts[name] > min(kill_counts[other_name] for other_name in TRIALS):
                continue
            context = TrialContext(directory / "trial" / "home", generator, server)
            with Animawake(context.home) as workspace:
                workspace.create(f"ada{index}").transfer.import_files(context.write_import_file(40))
            trial = TRIALS[name](context)
            work = next(trial)
            delay = generator.uniform(0, full_durations[name]) if name in full_durations else None
            acknowledged, duration = _kill_after_delay(work, delay, context.kill_instead)
            harness.check_integrity(context.home / "memory.db")
            with suppress(StopIteration):
                trial.send(acknowledged)
            if duration is None:
                kill_counts[name] += 1
                acknowledged_count += len(acknowledged)
                with Animawake(context.home) as workspace:
                    dream = workspace.entity().dream()
                assert dream.status == "completed", (name, dream.steps)
            else:
                full_durations[name] = duration
            shutil.rmtree(context.home.parent)
    yield f"{kill_counts.total()} kills ({', '.join(f'{count} in {name}' for name, count in kill_counts.items())})"
    yield f"all {acknowledged_count:,} acknowledged writes exist, every store is valid, and every next dream completed"


def _kill_after_delay(work, delay, kill_instead):
    """Return what `work` acknowledged, and its duration if it ended before the kill."""
    process_context = multiprocessing.get_context("forkserver")
    process_context.set_forkserver_preload([__name__, "animawake.api.transfer", "alembic.command"])
    receiver, sender = process_context.Pipe(duplex=False)
    process = process_context.Process(target=_run_work, args=(work, sender))
    process.start()
    sender.close()
    receiver.recv()
    start_time = time.monotonic()
    process.join(delay)
    duration = None if process.is_alive() else time.monotonic() - start_time
    if duration is None:
        (kill_instead or process.kill)()
    process.join()
    assert process.exitcode in (0, -9), f"the work exited with {process.exitcode} before it was killed"
    acknowledged = []
    with suppress(EOFError):
        while True:
            acknowledged.append(receiver.recv())
    return acknowledged, duration


def _run_work(work, sender):
    sender.send("ready")
    work(sender.send)
