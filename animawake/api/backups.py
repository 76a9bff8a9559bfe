"""Creates and restores backups of this device's store. A restore works even when the store can't be opened."""

from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from animawake.device.server_link import ServerLink, create_sync_lock
from animawake.errors import InvalidInputError, NotFoundError, StoreError
from animawake.memory.grants import GRANT_RECORD
from animawake.paths import AppPaths
from animawake.store import backups
from animawake.store.backups import BackupReason
from animawake.store.enums import Actor
from animawake.store.fields import RECORD_STATUS_FIELD
from animawake.store.store import Store
from animawake.store.writer import begin_write


def list_backups(home: AppPaths) -> list[Path]:
    """Return their paths, newest first."""
    return backups.list_backups(home.store_path)


def create_backup(home: AppPaths) -> Path:
    with closing(Store(home.store_path)), backups.get_backup_lock(home.store_path):
        return backups.create_backup(home.store_path, BackupReason.MANUAL)


def restore_backup(home: AppPaths, backup_path: Path | None = None) -> Path:
    """Restore `backup_path`, or the newest valid backup. The same entities sync afterwards as before."""
    with create_sync_lock(home):  # a sync in progress would write its cursors into the restored store
        return replace_store(home, backup_path, lambda staged_store: ServerLink(home, staged_store).prepare_restore())


def replace_store(home: AppPaths, backup_path: Path | None, prepare: Callable[[Store], None]) -> Path:
    """Replace the store with a copy of `backup_path` that `prepare` has edited, and return the backup's path.

    Tombstones and grant revocations that are newer than the backup still apply.
    """
    backup_path = _resolve_backup(home, backup_path)
    with backups.get_backup_lock(home.store_path), backups.stage_copy(home.store_path, backup_path) as staged_path:
        with closing(Store(staged_path, is_copy=True)) as staged_store:  # migrates it, or rejects a newer schema
            prepare(staged_store)
        for source_path in [home.store_path, *list_backups(home)[:1]]:
            with suppress(StoreError), closing(Store(source_path, is_copy=source_path != home.store_path)) as store:
                store.copy_tombstones_to(staged_path)
                _copy_grant_revocations(store, staged_path)
        if backups.is_valid_store(home.store_path):
            with closing(Store(home.store_path)) as store, store.acquire_write_lock():
                backups.create_backup(home.store_path, BackupReason.RESTORE)
                backups.copy_database(staged_path, home.store_path)
        else:
            backups.quarantine_store(home.store_path)
            staged_path.replace(home.store_path)
    return backup_path


def _resolve_backup(home: AppPaths, backup_path: Path | None) -> Path:
    backup_path = backup_path or next(filter(backups.is_valid_store, list_backups(home)), None)
    if backup_path is None:
        raise NotFoundError("There is no valid backup to restore", "name a file, or import an export into a new home")
    if not backup_path.exists():
        raise NotFoundError(f"There is no backup at {backup_path}", "check the path, or omit it for the newest backup")
    if not backups.is_valid_store(backup_path):
        raise InvalidInputError(f"{backup_path} is not a valid animawake backup", "choose another")
    return backup_path


def _copy_grant_revocations(source: Store, target_path: Path) -> None:
    source_stores = {(store.workspace, store.name): store for store in source.list_entity_stores()}
    with closing(Store(target_path, is_copy=True)) as target:
        for target_store in target.list_entity_stores():
            if source_store := source_stores.get((target_store.workspace, target_store.name)):
                revocations = source_store.list_changes(topic=GRANT_RECORD, field=RECORD_STATUS_FIELD)
                with begin_write(target_store, Actor.PERSON) as writer:
                    writer.receive_entries(source_store.build_entries(revocations))
