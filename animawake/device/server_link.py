"""This device's link to one workspace on one server."""

import logging
import os
import time
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import datetime

import pydantic_core
from filelock import FileLock, Timeout
from pydantic import BaseModel, Field, ValidationError

from animawake import clock, credentials
from animawake.device.http_client import (
    READ_TIMEOUT_SECONDS,
    ServerClient,
    ServerUnreachableError,
    normalize_server_url,
)
from animawake.errors import (
    AnimawakeError,
    ConflictError,
    InvalidInputError,
    PermissionDeniedError,
    Problem,
    RemedyAction,
    UnavailableError,
)
from animawake.paths import AppPaths, write_atomically
from animawake.store import backups
from animawake.store.entity_store import EntityStore
from animawake.store.store import LOCAL_WORKSPACE, Store
from animawake.sync import client as sync_client
from animawake.sync.membership import Membership, apply_membership, get_membership, stop_sharing
from animawake.sync.protocol import SyncRequest, SyncResponse, TokenAccess

TOKEN_VARIABLE = "ANIMAWAKE_TOKEN"
LINK_FILE = "link.json"
STATUS_FILE = "sync.json"
MEMBERSHIP_FILE = "shared.json"  # a copy of which entities sync, for a restore over a damaged store
BRIEF_TIMEOUT_SECONDS = 10  # the read timeout of an interactive request, and of a sync with a time limit

logger = logging.getLogger(__name__)


class LinkedServer(BaseModel, frozen=True):
    url: str
    workspace: str

    @property
    def key(self) -> str:
        return f"{self.workspace} at {self.url}"

    @property
    def token_name(self) -> str:
        """The name of its token in the keyring."""
        return f"token for {self.key}"


class SyncStatus(BaseModel):
    """The outcome of the latest syncs, by any process."""

    synced_at: datetime | None = None
    failed_at: datetime | None = None
    problem: str | None = None  # with its remedy
    problem_detail: Problem | None = Field(default=None, exclude=True)  # `problem` in parts
    offline: bool = False  # the problem is probably transient


class SyncResult(BaseModel):
    sent: int = 0
    received: int = 0
    requests: int = 0
    left: int = 0  # the count of remaining changes
    omitted: list[str] = []  # the names of this device's entities that don't sync


def create_sync_lock(home: AppPaths) -> FileLock:
    """Create the lock that is held during a sync, a change of the link, and a restore."""
    return FileLock(home.get_data_path("sync.lock"), mode=0o600)


class ServerLink:
    def __init__(self, home: AppPaths, store: Store) -> None:
        self.home = home
        self.store = store
        self._sync_lock = create_sync_lock(home)
        self._cached_client: tuple[LinkedServer, ServerClient] | None = None

    @property
    def server(self) -> LinkedServer | None:
        return self._read_model(LINK_FILE, LinkedServer)

    @property
    def sync_status(self) -> SyncStatus:
        return self._read_model(STATUS_FILE, SyncStatus) or SyncStatus()

    def get_unsent_counts(self) -> dict[EntityStore, int]:
        """Return the count of unsent changes for each entity that syncs."""
        server = self.server
        return sync_client.get_unsent_counts(self.store, server.key) if server else {}

    def link_server(self, url: str, token: str, *, plain_http: bool = False) -> LinkedServer:
        """Verify and store `token`. Nothing is uploaded."""
        url = normalize_server_url(url, plain_http=plain_http)
        token = token.strip()
        access = ServerClient(url, token).send_request(
            "GET", "/access", TokenAccess, timeout_seconds=BRIEF_TIMEOUT_SECONDS
        )
        if access.agent:
            raise PermissionDeniedError(
                "That is an agent's token, which can't sync", "make one with neither --entity nor --agent"
            )
        server = LinkedServer(url=url, workspace=access.workspace)
        with self._sync_lock:
            previous_server = self.server
            if previous_server and previous_server != server:
                raise ConflictError(
                    f"This device is linked to {previous_server.key}",
                    "run `animawake unlink` first",
                    action=RemedyAction.CONFIGURE_SERVER,
                )
            try:
                credentials.store_secret(self.home, server.token_name, TOKEN_VARIABLE, token)
            except UnavailableError:
                if os.environ.get(TOKEN_VARIABLE, "").strip() != token:
                    raise
            if not previous_server:
                self._stop_sharing_all()  # a store that was copied here may contain sync cursors
            self._write_model(LINK_FILE, server)
            self._save_membership(server)
            self._save_status(SyncStatus(synced_at=self.sync_status.synced_at))
            self.close()
        return server

    def unlink_server(self) -> None:
        """Stop syncing every entity, and delete the link and its token."""
        with self._sync_lock:
            self._stop_sharing_all()
            server = self.server
            for filename in (LINK_FILE, STATUS_FILE, MEMBERSHIP_FILE):
                self.home.get_data_path(filename).unlink(missing_ok=True)
            self.close()
            if server:
                credentials.delete_secret(self.home, server.token_name, "This device is unlinked")

    def prepare_restore(self) -> None:
        """Make `self.store`, the copy that is about to replace the home's store, sync the same entities as that."""
        if not (server := self.server):
            self._stop_sharing_all()
            return
        if backups.is_valid_store(self.home.store_path):
            with closing(Store(self.home.store_path)) as current_store:
                self._write_model(MEMBERSHIP_FILE, get_membership(current_store, server.key))
        saved_membership = self._read_model(MEMBERSHIP_FILE, Membership)
        apply_membership(self.store, saved_membership or get_membership(self.store, server.key))
        self._save_status(self.sync_status.model_copy(update={"synced_at": None}))  # so that a sync is due

    def require_server(self) -> LinkedServer:
        if server := self.server:
            return server
        raise InvalidInputError(
            "This device isn't linked to a server",
            "link it with `animawake link URL`",
            action=RemedyAction.CONFIGURE_SERVER,
        )

    def get_client(self) -> ServerClient:
        server = self.require_server()
        if cached := self._cached_client:  # read once, since another thread may call `close`
            cached_server, client = cached
            if cached_server == server:
                return client
        if not (token := credentials.read_secret(self.home, server.token_name, TOKEN_VARIABLE)):
            raise UnavailableError(f"There is no token for {server.url} here", f"link again, or set {TOKEN_VARIABLE}")
        client = ServerClient(server.url, token.strip(), server.workspace)
        self._cached_client = server, client
        return client

    def sync_entities(
        self, progress: Callable[[SyncResult], None] = lambda _: None, time_limit_seconds: float | None = None
    ) -> SyncResult:
        """Sync every shared entity, or stop after the batch during which `time_limit_seconds` elapse."""
        deadline = None if time_limit_seconds is None else time.monotonic() + time_limit_seconds
        try:
            with self._sync_lock.acquire(-1 if time_limit_seconds is None else time_limit_seconds):
                return self._exchange_changes(progress, deadline)
        except Timeout:
            return SyncResult(left=1)  # another process is syncing

    def close(self) -> None:
        self._cached_client = None

    def _exchange_changes(self, progress: Callable[[SyncResult], None], deadline: float | None) -> SyncResult:
        self._save_membership(self.require_server())
        shared_stores = list(self.get_unsent_counts())
        all_stores = self.store.list_entity_stores(LOCAL_WORKSPACE)
        result = SyncResult(
            omitted=[entity_store.name for entity_store in all_stores if entity_store not in shared_stores]
        )
        timeout_seconds = BRIEF_TIMEOUT_SECONDS if deadline else READ_TIMEOUT_SECONDS
        try:
            client = self.get_client()

            def send_batch(request: SyncRequest) -> SyncResponse:
                return client.send_request("POST", "/sync", SyncResponse, request, timeout_seconds)

            if not shared_stores:  # only verify the token
                client.send_request("GET", "/access", TokenAccess, timeout_seconds=timeout_seconds)
                result.requests = 1
            for sync_round in sync_client.run_sync_rounds(shared_stores, send_batch):
                result.sent += sync_round.sent
                result.received += sync_round.received
                result.requests += 1
                result.left = sync_round.remaining
                progress(result)
                if result.left and deadline and time.monotonic() > deadline:
                    return result
        except AnimawakeError as error:
            self._record_failure(error)
            raise
        self._save_status(SyncStatus(synced_at=clock.now()))
        return result

    def _record_failure(self, error: AnimawakeError) -> None:
        is_offline = isinstance(error, ServerUnreachableError)
        if not is_offline:
            self.close()  # so that the next attempt reads the token again
        previous_status = self.sync_status
        if error.problem != previous_status.problem_detail:
            logger.warning("%s", error)
        status = SyncStatus(
            synced_at=previous_status.synced_at,
            failed_at=clock.now(),
            problem=str(error),
            problem_detail=error.problem,
            offline=is_offline,
        )
        self._save_status(status)

    def _stop_sharing_all(self) -> None:
        stop_sharing(self.store.list_entity_stores(LOCAL_WORKSPACE))

    def _save_membership(self, server: LinkedServer) -> None:
        membership = get_membership(self.store, server.key)
        if membership != self._read_model(MEMBERSHIP_FILE, Membership):
            self._write_model(MEMBERSHIP_FILE, membership)

    def _save_status(self, status: SyncStatus) -> None:
        """Include `problem_detail`, which other processes need but `model_dump` omits."""
        fields = status.model_dump()
        if status.problem_detail:
            fields["problem_detail"] = status.problem_detail
        write_atomically(self.home.get_data_path(STATUS_FILE), pydantic_core.to_json(fields))

    def _read_model[T: BaseModel](self, filename: str, model_type: type[T]) -> T | None:
        with suppress(FileNotFoundError, ValidationError):
            return model_type.model_validate_json((self.home.data_directory / filename).read_bytes())
        return None

    def _write_model(self, filename: str, model: BaseModel) -> None:
        write_atomically(self.home.get_data_path(filename), model.model_dump_json().encode())
