"""Erasure from every file, backups, corrupt stores, file modes and locks. The data is fictional."""

import shutil
import sqlite3
import stat
import sys
from contextlib import ExitStack, closing

import pytest
from filelock import FileLock

from animawake import Animawake
from animawake.api import backups
from animawake.errors import NotFoundError, PermissionDeniedError, StoreError
from animawake.memory.commands import store_drafts
from animawake.memory.draft import Draft
from animawake.paths import AppPaths
from animawake.store.backups import copy_database, is_valid_store
from animawake.store.enums import Actor, MemoryStatus
from animawake.store.writer import begin_write

SECRET = "Zanzibar quokka diagnosis"


def find_files_containing(home, text):
    return [
        path.name for path in home.rglob("*") if path.is_file() and text.lower().encode() in path.read_bytes().lower()
    ]


def test_forgetting_erases_duplicates_and_derived_text_from_every_file(ada, home):
    secret = ada.remember(f"{SECRET}: keep it quiet.", "insight", tags=["quokka"])
    duplicate = ada.remember(f"{SECRET}, again.", "insight")
    ada.remember(f"{SECRET} is a lesson.", "wisdom", origin="dream", evidence=(secret.id,))
    kept = ada.remember("Staging runs PostgreSQL 17.")
    with begin_write(ada.entity_context.entity_store, Actor.DREAM) as writer:
        writer.hide_memory(duplicate.id, MemoryStatus.MERGED, secret.id)
    ada.dream()
    backups.create_backup(AppPaths.from_environment())
    ada.search("quokka")
    assert find_files_containing(home, "quokka")

    assert ada.forget(secret.id) >= 3

    assert find_files_containing(home, "quokka") == []
    assert [memory.id for memory in ada.memories("fact") + ada.memories("insight")] == [kept.id]
    assert "quokka" not in ada.startup().text + str(ada.search("quokka").results) + str(ada.dreams.list())


def test_forgotten_text_can_be_stored_by_a_person_but_not_by_an_import(ada):
    ada.forget(ada.remember(SECRET).id)
    with begin_write(ada.entity_context.entity_store, Actor.PERSON) as writer:
        assert store_drafts(writer, [Draft(text=f" {SECRET.upper()}")]).memories == []
    assert ada.remember(SECRET).status == MemoryStatus.CURRENT


def test_agent_cannot_forget(ada):
    with pytest.raises(PermissionDeniedError):
        ada.as_agent().forget(ada.remember("a").id)


def test_restoring_an_external_copy_applies_the_tombstones(ada, tmp_path, home):
    secret = ada.remember(SECRET)
    kept = ada.remember("kept")
    copy = backups.create_backup(AppPaths.from_environment()).replace(tmp_path / "copy.db")
    ada.forget(secret.id)
    ada.remember("later")
    backups.restore_backup(AppPaths.from_environment(), copy)
    with Animawake() as workspace:
        assert [memory.id for memory in workspace.entity().memories()] == [kept.id]
    assert find_files_containing(home, "quokka") == []


@pytest.mark.parametrize("corrupt_content", [b"", b"rubbish" * 1000, None])
def test_corrupt_store_is_reported_and_can_be_restored(cli, home, corrupt_content):
    cli("entity", "create", "ada")
    cli("remember", "kept")
    cli("backup")
    if corrupt_content is None:
        (home / "memory.db").unlink()
    else:
        (home / "memory.db").write_bytes(corrupt_content)
    assert "animawake restore" in cli("entity", "list", fails=True)
    cli("restore")
    assert cli("entity", "list", "--json")[0]["memories"] == 1


def test_store_from_a_newer_version_is_rejected(workspace, home):
    with closing(sqlite3.connect(home / "memory.db")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StoreError, match="newer"):
        Animawake()


def test_backups_rotate(clock, ada):
    for _ in range(20):
        clock.advance(days=1)
        ada.dream(only=["backup"])
        ada.dream(only=["backup"])
    reasons = [path.stem.rsplit("-")[-1] for path in backups.list_backups(AppPaths.from_environment())]
    assert sorted(reasons) == ["nightly"] * 3 + ["weekly"] * 2


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX modes")
def test_data_files_are_accessible_only_to_their_owner(ada, home):
    ada.remember("a")
    ada.dream()
    assert [path for path in (home, *home.rglob("*")) if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def test_entities_cannot_read_each_others_memories(workspace, ada):
    memory = ada.remember("Ada's own.")
    with pytest.raises(NotFoundError):
        workspace.create("bo").memory(memory.id)


def test_empty_file_with_no_backup_is_reported_as_corrupt(cli, home):
    cli("entity", "create", "ada")
    (home / "memory.db").write_bytes(b"")
    assert "damaged" in cli("entity", "list", fails=True)


def test_forgetting_deletes_partial_backups_and_quarantined_stores(cli, home):
    cli("entity", "create", "ada")
    secret = cli("remember", SECRET, "--json")
    cli("backup")
    store = home / "memory.db"
    store.write_bytes(b"rubbish" + store.read_bytes())
    cli("restore")
    staging_directory = home / "memory-backups" / "killed.part"
    staging_directory.mkdir()
    shutil.copy(store, staging_directory / "copy.db")
    assert len(find_files_containing(home, "quokka")) == 4
    cli("forget", secret["id"], "--yes")
    assert find_files_containing(home, "quokka") == []


def test_lock_acquired_during_a_release_still_excludes_others(workspace, monkeypatch):
    store = workspace.store
    original_release = FileLock.release
    second_results = []
    with ExitStack() as locks:

        def release_and_reacquire(lock, *arguments, **options):
            original_release(lock, *arguments, **options)
            patch.undo()
            second_results.append(locks.enter_context(store.try_lock("dream")))

        with monkeypatch.context() as patch, store.try_lock("dream"):
            patch.setattr(FileLock, "release", release_and_reacquire)
        with store.try_lock("dream") as third_result:
            assert (second_results, third_result) == ([True], False)


def test_a_file_that_cannot_be_checked_is_not_reported_as_corrupt(workspace, ada, tmp_path):
    copy_path = tmp_path / "copy.db"
    copy_database(workspace.home.store_path, copy_path)
    assert is_valid_store(copy_path)
    (tmp_path / "copy.db-wal").mkdir()  # like a full disk, it keeps SQLite from creating a side file
    with pytest.raises(StoreError, match="could not be checked"):
        is_valid_store(copy_path)
