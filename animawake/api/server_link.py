"""Links this device to a server, and selects the entities that sync with it."""

from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import quote

from animawake.api.results import EntityInfo
from animawake.device.server_link import BRIEF_TIMEOUT_SECONDS, ServerLink, SyncResult, SyncStatus
from animawake.errors import AnimawakeError, ConflictError, NotFoundError
from animawake.store.entity_store import EntityStore
from animawake.store.store import LOCAL_WORKSPACE
from animawake.sync.client import start_sharing

PAGE_SIZE = 1000

type SyncCallback = Callable[[SyncResult], None]


class LinkStatus(SyncStatus):
    url: str
    workspace: str
    entities: list[str]  # the names of those that sync
    unsent: int  # a count of changes


@dataclass(frozen=True)
class ServerLinkApi:
    """`get_status` reads only local state. The other methods wait for the network."""

    link: ServerLink

    def get_status(self) -> LinkStatus | None:
        """Return None if this device isn't linked."""
        server = self.link.server
        if not server:
            return None
        unsent_counts = self.link.get_unsent_counts()
        return LinkStatus(
            **vars(server),
            **vars(self.link.sync_status),
            entities=[entity_store.name for entity_store in unsent_counts],
            unsent=sum(unsent_counts.values()),
        )

    def link_server(self, url: str, token: str, *, plain_http: bool = False) -> None:
        """Link without uploading anything. Linking again to the same workspace replaces the token."""
        self.link.link_server(url, token, plain_http=plain_http)

    def unlink_server(self) -> int:
        """Sync if the server is reachable, then unlink. Return the count of changes that were not sent."""
        self.link.require_server()
        try:
            self.link.sync_entities()
        except AnimawakeError:
            unsent_count = sum(self.link.get_unsent_counts().values())
        else:
            unsent_count = 0
        self.link.unlink_server()
        return unsent_count

    def sync_entities(self, progress: SyncCallback = lambda _: None) -> SyncResult:
        return self.link.sync_entities(progress)

    def list_entities(self) -> list[EntityInfo]:
        """Fetch the workspace's entities from the server."""
        entities: list[EntityInfo] = []
        while True:
            path = f"/entities?limit={PAGE_SIZE}&offset={len(entities)}"
            page = self.link.get_client().send_request(
                "GET", path, list[EntityInfo], timeout_seconds=BRIEF_TIMEOUT_SECONDS
            )
            entities += page
            if len(page) < PAGE_SIZE:
                return entities

    def upload_entity(self, name: str, *, join: bool = False, progress: SyncCallback = lambda _: None) -> SyncResult:
        """Start syncing a local entity. `join` permits a permanent merge with a server's entity of the same name."""
        entity_store = self.link.store.get_entity_store(LOCAL_WORKSPACE, name)
        server = self.link.require_server()
        if entity_store not in self.link.get_unsent_counts():
            try:
                self.link.get_client().send_request("POST", "/entities", EntityInfo, {"name": entity_store.name})
            except ConflictError:
                if not join:
                    raise ConflictError(
                        f"The server has an entity named {entity_store.name!r} too",
                        "to merge the two permanently, add --join",
                    ) from None
            start_sharing(entity_store, server.key)
        return self.link.sync_entities(progress)

    def pull_entity(self, name: str, progress: SyncCallback = lambda _: None) -> None:
        """Download one of the server's entities. A local entity of that name that doesn't sync is left unchanged."""
        try:
            entity_store = self.link.store.get_entity_store(LOCAL_WORKSPACE, name)
        except NotFoundError:
            entity_store = self._create_replica(name)
        if entity_store in self.link.get_unsent_counts():
            self.link.sync_entities(progress)

    def _create_replica(self, name: str) -> EntityStore:
        """Create an empty local entity that syncs with the server's entity `name`."""
        path = f"/entities/{quote(name, safe='')}"
        try:
            remote_entity = self.link.get_client().send_request(
                "GET", path, EntityInfo, timeout_seconds=BRIEF_TIMEOUT_SECONDS
            )
        except NotFoundError:
            raise NotFoundError(
                f"There is no entity named {name[:64]!r} here or on the server", "see `animawake entity list`"
            ) from None
        with self.link.store.begin_transaction():
            entity_store = self.link.store.create_entity(LOCAL_WORKSPACE, remote_entity.name)
            start_sharing(entity_store, self.link.require_server().key)
        return entity_store
