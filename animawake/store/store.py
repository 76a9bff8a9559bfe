"""A store: one database at the current schema version, with the entities of all its workspaces."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from sqlalchemy import column, insert, inspect, select, table, text

from animawake import clock
from animawake.errors import ConflictError, InvalidInputError, NotFoundError, StoreError
from animawake.store import backups, planner_statistics, tables
from animawake.store.database import Database
from animawake.store.entity_store import EntityStore
from animawake.store.enums import Actor
from animawake.store.record_types import ENTITY_RECORD, ENTITY_RECORD_ID
from animawake.store.tables import entities
from animawake.store.writer import begin_write

SCHEMA_VERSION = "0001"  # the newest revision in `migrations/`, repeated so that opening needn't import Alembic
MIGRATIONS_DIRECTORY = Path(__file__).with_name("migrations")
LOCAL_WORKSPACE = "local"  # a device's only workspace
COPY_BATCH_SIZE = 5000


class Store(Database):
    def __init__(self, location: Path | str | None, *, is_copy: bool = False) -> None:
        """With `is_copy`, it creates no backups of its own, because forgetting would not reach them."""
        super().__init__(location)
        self._is_copy = is_copy
        try:
            if self._read_schema_version() != SCHEMA_VERSION:
                self._migrate_schema()
        except BaseException:
            self.close()  # or Windows would not let a corrupt file be moved or deleted
            raise

    def list_entity_stores(self, workspace: str | None = None) -> list[EntityStore]:
        """Return the entities of `workspace`, or of all workspaces, ordered by name."""
        query = select(entities).order_by(entities.c.workspace, entities.c.name)
        if workspace is not None:
            query = query.where(entities.c.workspace == workspace)
        return [EntityStore(self, row.key, row.workspace, row.name) for row in self.fetch_rows(query)]

    def get_positions(self) -> dict[EntityStore, int]:
        """Map every entity to the last position of its change log."""
        rows = self.fetch_rows(select(entities))
        return {EntityStore(self, row.key, row.workspace, row.name): row.position for row in rows}

    def find_entity_store(self, workspace: str, name: str) -> EntityStore | None:
        """Return the entity whose name is `name` in any letter case."""
        if not is_valid_name(name):
            return None
        query = select(entities.c.key).where(entities.c.workspace == workspace, entities.c.name == name)
        if key := self.fetch_scalar(query):
            return EntityStore(self, key, workspace, name)
        for entity_store in self.list_entity_stores(workspace):
            if entity_store.name.casefold() == name.casefold():
                return entity_store
        return None

    def get_entity_store(self, workspace: str, name: str) -> EntityStore:
        """Return the result of `find_entity_store`, or raise `NotFoundError`."""
        if entity_store := self.find_entity_store(workspace, name):
            return entity_store
        raise NotFoundError(f"There is no entity named {name[:80]!r}", "`animawake entity list` shows those there are")

    def create_entity(self, workspace: str, name: str, *, key: int | None = None) -> EntityStore:
        """`key` is the entity's primary key; by default the database assigns it."""
        if not is_valid_name(name):
            raise InvalidInputError(
                f"An entity's name is 1 to 64 letters, digits, dots, dashes or underscores, not {name[:80]!r}",
                "choose one such as `ada`",
            )
        with self.begin_transaction():
            self.acquire_global_lock()
            if existing := self.find_entity_store(workspace, name):
                raise ConflictError(f"There is already an entity named {existing.name!r}", "choose another name")
            row = {"workspace": workspace, "name": name, "position": 0} | ({"key": key} if key else {})
            self.execute_write(insert(entities).values(row))
            entity_store = self.get_entity_store(workspace, name)
            with begin_write(entity_store, Actor.PERSON) as writer:
                writer.add_items([ENTITY_RECORD.create_record(ENTITY_RECORD_ID, clock.EPOCH, body={})])
        return entity_store

    def acquire_global_lock(self) -> None:
        """On PostgreSQL, serialize the transactions that call this. SQLite serializes all writes."""
        if not self.is_sqlite:
            self.fetch_rows(text("SELECT pg_advisory_xact_lock(hashtext('animawake'))"))

    def purge_after_forget(self) -> None:
        self.purge_forgotten_text()
        if self.path:
            backups.delete_quarantined_stores(self.path)  # nothing can be erased from a corrupt file

    def purge_forgotten_text(self) -> None:
        """Erase forgotten text from the write-ahead log and from the backups."""
        super().purge_forgotten_text()
        if not self.path or self._is_copy:
            return
        with backups.get_backup_lock(self.path):
            backups.delete_partial_copies(self.path)
            for backup_path in backups.list_backups(self.path):
                try:
                    self.copy_tombstones_to(backup_path)
                except StoreError:
                    backup_path.unlink()  # losing a backup is better than retaining forgotten text

    def copy_tombstones_to(self, copy_path: Path) -> None:
        """Apply each entity's tombstones to the entity with the same workspace and name in `copy_path`."""
        with open_copy(copy_path) as copy:
            sources = {(source.workspace, source.name): source for source in self.list_entity_stores()}
            for target in copy.list_entity_stores():
                if source := sources.get((target.workspace, target.name)):
                    with begin_write(target, Actor.PERSON) as writer:
                        writer.receive_entries(source.list_tombstone_entries())

    def _read_schema_version(self) -> str | None:
        if self.path and not self.path.exists():
            return None
        if self.path and not self.path.stat().st_size:
            raise self.create_corruption_error()  # SQLite would treat it as new, and discard its write-ahead log
        with self.open_connection() as connection:
            if not inspect(connection).has_table("alembic_version"):
                return None
            return connection.scalar(select(column("version_num")).select_from(table("alembic_version")))

    def _migrate_schema(self) -> None:
        from alembic import command, config, script

        alembic_config = config.Config()
        alembic_config.set_main_option("script_location", str(MIGRATIONS_DIRECTORY).replace("%", "%%"))
        # The backup lock is acquired before the write lock, as in a restore.
        backup_lock = backups.get_backup_lock(self.path) if self.path and not self._is_copy else nullcontext()
        with backup_lock, self.acquire_write_lock():
            version = self._read_schema_version()
            migrations = script.ScriptDirectory.from_config(alembic_config).walk_revisions()
            if version and version not in {migration.revision for migration in migrations}:
                raise StoreError(
                    f"This store was written by a newer animawake (schema version {version[:40]!r})",
                    "upgrade to open it",
                )
            if self.path and version is None:
                if backups.list_backups(self.path):
                    raise self.create_corruption_error()  # it once had data, so never replace it with an empty store
                self.create_file()
            elif self.path and version != SCHEMA_VERSION and not self._is_copy:
                backups.create_backup(self.path, backups.BackupReason.UPGRADE)
            with self.begin_transaction() as connection:
                self.acquire_global_lock()
                alembic_config.attributes["connection"] = connection
                command.upgrade(alembic_config, "head")
                if self.is_sqlite:
                    planner_statistics.write_statistics(connection)


def is_valid_name(name: str) -> bool:
    return bool(re.fullmatch(r"\w[\w.-]{0,63}", name))


@contextmanager
def open_copy(path: Path) -> Iterator[Store]:
    """Open a backup or a staged copy, and delete its lock file afterwards."""
    copy = Store(path, is_copy=True)
    try:
        yield copy
    finally:
        copy.close()
        Path(f"{path}.lock").unlink(missing_ok=True)


def copy_to_memory(entity_store: EntityStore) -> EntityStore:
    """Return an in-memory copy of the entity, with all its audiences. Writes to it leave the original unchanged."""
    copy = Store(None)
    database = entity_store.database
    with database.acquire_write_lock() if database.is_sqlite else database.begin_transaction():
        entity_store.acquire_lock()
        for source_table in tables.metadata.sorted_tables:
            key_column = entities.c.key if source_table is entities else source_table.c.get("entity")
            if key_column is None or not (source_table is entities or key_column.references(entities.c.key)):
                continue
            with database.open_connection() as connection:
                result = connection.execute(select(source_table).where(key_column == entity_store.key))
                for rows in result.partitions(COPY_BATCH_SIZE):
                    copy.execute_write(insert(source_table), [row._asdict() for row in rows])
    return EntityStore(copy, entity_store.key, entity_store.workspace, entity_store.name)
