"""Backups of a SQLite store, in a directory beside its file."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from animawake import clock
from animawake.errors import StoreError
from animawake.store.database import LOCK_TIMEOUT_SECONDS, WRITE_ERROR_CODES, create_corrupt_file_error


class BackupReason(StrEnum):
    NIGHTLY = "nightly"
    WEEKLY = "weekly"
    MANUAL = "manual"
    UPGRADE = "upgrade"
    RESTORE = "restore"


RETAINED_COUNTS = {
    BackupReason.NIGHTLY: 3,
    BackupReason.WEEKLY: 2,
    BackupReason.MANUAL: 5,
    BackupReason.UPGRADE: 2,
    BackupReason.RESTORE: 2,
}


def list_backups(store_path: Path | None, reason: BackupReason | None = None) -> list[Path]:
    """Return them newest first. A store with no file has none."""
    if store_path is None:
        return []
    return sorted(_get_backup_directory(store_path).glob(f"*-{reason or '*'}.db"), reverse=True)


def get_backup_time(backup_path: Path) -> datetime:
    return datetime.fromisoformat(backup_path.name.rsplit("-", 1)[0])


def get_backup_lock(store_path: Path) -> FileLock:
    """Return the lock that lets one process at a time create or modify backups."""
    return FileLock(f"{store_path}.backups.lock", mode=0o600, is_singleton=True)


def create_backup(store_path: Path, reason: BackupReason) -> Path:
    """Return the new backup's path, after deleting the oldest ones beyond `RETAINED_COUNTS[reason]`."""
    backup_path = _get_backup_directory(store_path) / f"{clock.now():%Y%m%dT%H%M%S.%f}Z-{reason}.db"
    with stage_copy(store_path, store_path) as staged_path:
        if not is_valid_store(staged_path):  # or it would displace a valid backup
            raise create_corrupt_file_error(store_path)
        staged_path.replace(backup_path)
    other_paths = [path for path in list_backups(store_path, reason) if path != backup_path]
    for path in other_paths[RETAINED_COUNTS[reason] - 1 :]:
        path.unlink()
    return backup_path


@contextmanager
def stage_copy(store_path: Path, source_path: Path) -> Iterator[Path]:
    """Yield a copy of `source_path` in the backup directory. It is deleted on exit, unless it was moved."""
    backup_directory = _get_backup_directory(store_path)
    backup_directory.mkdir(mode=0o700, exist_ok=True)
    with TemporaryDirectory(".part", dir=backup_directory) as staging_directory:
        staged_path = Path(staging_directory, "copy.db")
        copy_database(source_path, staged_path)
        yield staged_path


def delete_partial_copies(store_path: Path) -> None:
    """Delete the staged copies that killed processes left behind."""
    for staging_directory in _get_backup_directory(store_path).glob("*.part"):
        shutil.rmtree(staging_directory)


def quarantine_store(store_path: Path) -> None:
    """Move a corrupt store and its side files to a directory where they can be salvaged."""
    directory = _get_quarantine_directory(store_path)
    directory.mkdir(mode=0o700, exist_ok=True)
    target_path = directory / f"{clock.now():%Y%m%dT%H%M%S}.db"
    for suffix in ("", "-wal", "-shm"):
        with suppress(FileNotFoundError):
            Path(f"{store_path}{suffix}").replace(f"{target_path}{suffix}")


def delete_quarantined_stores(store_path: Path) -> None:
    shutil.rmtree(_get_quarantine_directory(store_path), ignore_errors=True)


def copy_database(source_path: Path, target_path: Path) -> None:
    """Copy with SQLite's backup API, which is safe while either file is in use."""
    try:
        target_path.touch(0o600)
        with (
            closing(sqlite3.connect(source_path)) as source,
            closing(sqlite3.connect(target_path, timeout=LOCK_TIMEOUT_SECONDS)) as target,
        ):
            source.backup(target)
    except (sqlite3.Error, OSError) as error:
        raise StoreError(
            f"{source_path} could not be copied ({error})", "check the disk's space and permissions"
        ) from None


def is_valid_store(path: Path) -> bool:
    """Return whether the file has a schema version and passes SQLite's `quick_check`.

    Raise `StoreError` if the check can't run, as on a full disk, because that says nothing about the file.
    """
    if not path.is_file():
        return False
    try:
        with closing(sqlite3.connect(path)) as connection:  # not by URI, which SQLite rejects for a network share
            has_version = bool(connection.execute("SELECT 1 FROM alembic_version").fetchall())
            return has_version and connection.execute("PRAGMA quick_check").fetchall() == [("ok",)]
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", 0)  # absent if Python's module raised it
        if code & 0xFF in WRITE_ERROR_CODES and code != sqlite3.SQLITE_IOERR_READ:
            raise StoreError(
                f"{path} could not be checked ({error})", "check the disk's space and permissions"
            ) from None
        return False


def _get_backup_directory(store_path: Path) -> Path:
    return store_path.with_name(f"{store_path.stem}-backups")


def _get_quarantine_directory(store_path: Path) -> Path:
    return store_path.with_name(f"{store_path.stem}-damaged")
