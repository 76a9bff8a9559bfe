import shutil
import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from animawake import Animawake
from animawake.store import backups, store, tables

NEXT_MIGRATION = """
from alembic import op
revision, down_revision = "next", {schema!r}
def upgrade():
    op.execute("CREATE TABLE added (x)")
    {last_statement}
"""


@pytest.fixture
def install_next_version(tmp_path, monkeypatch):
    """A function that adds one migration, as a later version would."""

    def install_migration(last_statement="pass"):
        directory = shutil.copytree(store.MIGRATIONS_DIRECTORY, tmp_path / "migrations")
        (directory / "versions" / "next.py").write_text(
            NEXT_MIGRATION.format(schema=store.SCHEMA_VERSION, last_statement=last_statement)
        )
        monkeypatch.setattr(store, "MIGRATIONS_DIRECTORY", directory)
        monkeypatch.setattr(store, "SCHEMA_VERSION", "next")

    return install_migration


def get_table_names(path):
    with closing(sqlite3.connect(path)) as connection:
        return {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_migrations_produce_the_declared_schema(database, request):
    assert ScriptDirectory(store.MIGRATIONS_DIRECTORY).get_current_head() == store.SCHEMA_VERSION
    location = request.getfixturevalue("postgres_url") if database == "postgres" else None
    with closing(store.Store(location)) as migrated_store, migrated_store.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_migration_creates_a_backup_that_forgetting_erases_from(ada, home, install_next_version):
    secret = ada.remember("Zanzibar quokka")
    install_next_version()
    with Animawake() as upgraded:
        [backup] = backups.list_backups(home / "memory.db", backups.BackupReason.UPGRADE)
        assert get_table_names(home / "memory.db") - get_table_names(backup) == {"added"}
        upgraded.entity().forget(secret.id)
    assert backup.exists()
    assert not any(b"quokka" in path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_failed_migration_is_rolled_back(ada, home, install_next_version):
    expected_names = get_table_names(home / "memory.db")
    install_next_version(last_statement="raise KeyboardInterrupt")
    with pytest.raises(KeyboardInterrupt):
        Animawake()
    assert get_table_names(home / "memory.db") == expected_names


def test_migration_backup_is_created_under_the_backup_lock(ada, install_next_version, monkeypatch):
    lock_states = []
    monkeypatch.setattr(
        backups, "create_backup", lambda path, _: lock_states.append(backups.get_backup_lock(path).is_locked)
    )
    install_next_version()
    Animawake().close()
    assert lock_states == [True]
