"""Restores the server's SQLite store, only while no process uses it, and without reviving a revoked token."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import ReadWriteLock, Timeout

from animawake.api import backups
from animawake.errors import ConflictError
from animawake.paths import AppPaths
from animawake.server.tokens import TokenStore
from animawake.store.backups import is_valid_store
from animawake.store.store import Store


@contextmanager
def prevent_restore(store: Store) -> Iterator[None]:
    """Make `restore_store` fail until the block or the process ends. Waits for a restore that is in progress."""
    if store.path is None:
        yield
        return
    with closing(_create_lock(store.path)) as lock, lock.read_lock():
        yield


def restore_store(home: AppPaths, backup_path: Path | None = None) -> Path:
    """Restore `backup_path`, or the newest valid one, and return its path. The tokens stay as they are now."""

    def keep_current_tokens(staged_store: Store) -> None:
        source_path = next(filter(is_valid_store, [home.store_path, *backups.list_backups(home)]), None)
        if source_path:
            with closing(Store(source_path, is_copy=source_path != home.store_path)) as source_store:
                TokenStore(staged_store).replace_tokens(source_store)
        TokenStore(staged_store).delete_revoked_tokens(home.store_path)

    with closing(_create_lock(home.store_path)) as lock:
        try:
            lock.acquire_write(blocking=False)
        except Timeout:
            raise ConflictError(
                f"A server, a worker or another restore is using the store {home.store_path}",
                "stop every `server run` and `server worker`, then restore again",
            ) from None
        return backups.replace_store(home, backup_path, keep_current_tokens)


def _create_lock(store_path: Path) -> ReadWriteLock:
    path = Path(f"{store_path}.running.lock")
    path.touch(0o600)
    return ReadWriteLock(path, is_singleton=False)
