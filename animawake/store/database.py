"""Connections, transactions and locks, on SQLite or PostgreSQL."""

import sqlite3
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import pydantic_core
from filelock import FileLock, Timeout
from sqlalchemy import (
    URL,
    Connection,
    Engine,
    Executable,
    StaticPool,
    create_engine,
    event,
    func,
    make_url,
    select,
    text,
)
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import OperationalError

from animawake.errors import InvalidInputError, RemedyAction, StoreError
from animawake.store.items import derive_id
from animawake.store.queries import AnyRow

LOCK_TIMEOUT_SECONDS = 60
WRITE_ERROR_CODES = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN)
# On macOS, only `fullfsync` flushes a commit from the drive's cache.
PRAGMAS = ("foreign_keys=ON", "synchronous=FULL", "fullfsync=ON", "secure_delete=ON", "journal_size_limit=16000000")


class _ThreadTransaction(threading.local):
    connection: Connection | None = None
    commit_callbacks: list[Callable[[], None]]


class Database:
    """Within a thread's transaction, reads see its writes and an inner transaction joins it."""

    def __init__(self, location: Path | str | None) -> None:
        """`location` is a SQLite file or a database URL. None creates an in-memory database."""
        url = make_url(location) if isinstance(location, str) else URL.create("sqlite", database=str(location or ""))
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.path = Path(url.database) if self.is_sqlite and url.database else None
        self.engine = self._create_engine(url)
        # Some SQLite versions corrupt a WAL file when two connections write and checkpoint at once.
        self._file_lock = FileLock(f"{self.path}.lock", mode=0o600) if self.path else None
        self._thread_lock = threading.RLock()  # so that one thread polls the file lock, and the others block
        self._transaction = _ThreadTransaction()

    def open_connection(self) -> AbstractContextManager[Connection]:
        """Return the connection of this thread's transaction, or else one from the pool."""
        connection = self._transaction.connection
        return nullcontext(connection) if connection else self.engine.connect()

    def fetch_rows(self, statement: Executable, parameters: Mapping[str, Any] | None = None) -> Sequence[AnyRow]:
        with self.open_connection() as connection:
            return connection.execute(statement, parameters).all()

    def fetch_scalar(self, statement: Executable) -> Any:
        rows = self.fetch_rows(statement)
        return rows[0][0] if rows else None

    def execute_write(self, statement: Executable, rows: Sequence[Mapping[str, Any]] | None = None) -> None:
        """Execute `statement` once, or once for each of `rows`."""
        if rows is None or rows:
            with self.begin_transaction() as connection:
                connection.execute(statement, rows)

    @contextmanager
    def begin_transaction(self, *, durable: bool = True) -> Iterator[Connection]:
        """Without `durable`, the commit doesn't wait for the disk and can be lost, which suits a cache."""
        if self._transaction.connection:
            yield self._transaction.connection
            return
        with self.acquire_write_lock(), self.engine.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql(f"PRAGMA synchronous={'FULL' if durable else 'NORMAL'}")
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self.is_sqlite else "BEGIN")
            self._transaction.connection = connection
            self._transaction.commit_callbacks = []
            try:
                yield connection
                connection.commit()
            except BaseException:
                connection.rollback()
                raise
            finally:
                self._transaction.connection = None
        for callback in self._transaction.commit_callbacks:
            callback()

    def call_after_commit(self, callback: Callable[[], None]) -> None:
        """Call `callback` once when this thread's transaction has committed, however often it is registered."""
        if callback not in self._transaction.commit_callbacks:
            self._transaction.commit_callbacks.append(callback)

    @contextmanager
    def acquire_write_lock(self) -> Iterator[None]:
        """Exclude every other writer of the SQLite file, in any process."""
        with ExitStack() as locks:
            try:
                if self._file_lock:
                    if not self._thread_lock.acquire(timeout=LOCK_TIMEOUT_SECONDS):
                        raise Timeout(self._file_lock.lock_file)
                    locks.callback(self._thread_lock.release)
                    locks.enter_context(self._file_lock.acquire(LOCK_TIMEOUT_SECONDS, poll_interval=0.002))
            except Timeout:
                raise StoreError(
                    f"Another process has held the store {self.path} for {LOCK_TIMEOUT_SECONDS} seconds",
                    "close it and try again",
                ) from None
            except OSError as error:
                raise self.create_write_error(error.strerror) from None
            yield

    def try_lock(self, lock_name: str) -> AbstractContextManager[bool]:
        """Yield whether the lock was acquired, without blocking. It is released however its process ends."""
        return self._try_file_lock(lock_name) if self.is_sqlite else self._try_advisory_lock(lock_name)

    def execute_pragma(self, pragma: str) -> None:
        if self.path:
            with self.acquire_write_lock(), self.engine.connect() as connection:
                connection.exec_driver_sql(f"PRAGMA {pragma}").all()

    def purge_forgotten_text(self) -> None:
        """Truncate the write-ahead log, which retains erased rows until then."""
        self.execute_pragma("wal_checkpoint(TRUNCATE)")

    def purge_after_forget(self) -> None:
        """Run after each commit that erased something."""
        self.purge_forgotten_text()

    def create_file(self) -> None:
        """Create the file atomically with its header, so that an empty file always indicates corruption."""
        if self.path and not self.path.exists():
            temporary_path = self.path.with_suffix(".new")
            temporary_path.touch(0o600)  # SQLite gives its side files the same mode
            with closing(Database(temporary_path)) as database:
                database.fetch_rows(text("PRAGMA journal_mode=WAL"))
            temporary_path.replace(self.path)

    def close(self) -> None:
        self.engine.dispose()

    def create_write_error(self, cause: object) -> StoreError:
        return StoreError(f"The store {self.path} can't be written ({cause})", "check its disk's space and permissions")

    def create_corruption_error(self) -> StoreError:
        return create_corrupt_file_error(self.path)

    def _create_engine(self, url: URL) -> Engine:
        options: dict[str, object] = {}
        if self.is_sqlite:
            options["connect_args"] = {"timeout": LOCK_TIMEOUT_SECONDS, "check_same_thread": False}
            options |= {"max_overflow": -1} if self.path else {"poolclass": StaticPool, "pool_reset_on_return": None}
        else:
            url = url.set(drivername="postgresql+psycopg")
            options["max_overflow"] = 15
        try:
            # `begin_transaction` issues BEGIN itself: the SQLite driver's transactions would lose concurrent updates.
            engine = create_engine(
                url,
                isolation_level="AUTOCOMMIT",
                hide_parameters=True,
                json_serializer=lambda value: pydantic_core.to_json(value).decode(),
                json_deserializer=pydantic_core.from_json,
                **options,
            )
        except ModuleNotFoundError:
            raise InvalidInputError(
                "PostgreSQL needs its driver", "install animawake with the `postgres` extra"
            ) from None
        event.listen(engine, "handle_error", self._translate_error)
        if self.is_sqlite:
            event.listen(engine, "connect", _apply_pragmas)
        return engine

    @contextmanager
    def _try_file_lock(self, lock_name: str) -> Iterator[bool]:
        lock = FileLock(f"{self.path}.{derive_id(lock_name)}.claim", mode=0o600)
        with suppress(Timeout):
            lock.acquire(0)
        try:
            yield lock.is_locked
        finally:
            if lock.is_locked:
                # After the release, another process may own the file. On Windows this fails, and `release` deletes it.
                with suppress(OSError):
                    Path(lock.lock_file).unlink()
                lock.release()

    @contextmanager
    def _try_advisory_lock(self, lock_name: str) -> Iterator[bool]:
        key = func.hashtextextended(lock_name, 0)
        with self.engine.connect() as connection:
            is_acquired = bool(connection.scalar(select(func.pg_try_advisory_lock(key))))
            try:
                yield is_acquired
            finally:
                if is_acquired:
                    connection.scalar(select(func.pg_advisory_unlock(key)))

    def _translate_error(self, context: ExceptionContext) -> None:
        """Raise `StoreError` for the driver errors that a user can act on."""
        error = context.original_exception
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise self.create_corruption_error()
        if code in WRITE_ERROR_CODES:
            raise self.create_write_error(error)
        if not self.is_sqlite and isinstance(context.sqlalchemy_exception, OperationalError):
            raise StoreError(f"PostgreSQL failed ({str(error).splitlines()[0]})", "check that it is running")


def create_corrupt_file_error(store_path: Path | None) -> StoreError:
    return StoreError(
        f"The store {store_path} is damaged",
        "run `animawake restore` to go back to a backup",
        action=RemedyAction.RESTORE_BACKUP,
    )


def _apply_pragmas(connection: sqlite3.Connection, _: object) -> None:
    for pragma in PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
