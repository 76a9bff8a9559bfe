"""A workspace and its entities."""

import os
import threading
from typing import TYPE_CHECKING, Self, override

from animawake import clock, settings
from animawake.api.dreams import DreamHost
from animawake.api.entity import Entity
from animawake.api.results import EntityInfo, EntityLocation
from animawake.device.dream_host import DeviceHost
from animawake.errors import InvalidInputError, NotFoundError, StoreError
from animawake.memory.context import EntityContext
from animawake.paths import AppPaths
from animawake.settings import Settings
from animawake.sources.notes.apply import recover_interrupted_edits
from animawake.store.entity_store import EntityStore
from animawake.store.enums import RecordStatus
from animawake.store.fields import DESCRIPTION_FIELD, PAUSED_FIELD, SYNC_STATE_KEY
from animawake.store.store import LOCAL_WORKSPACE, Store

if TYPE_CHECKING:
    from animawake.api.llm import LlmApi
    from animawake.api.server_link import ServerLinkApi, SyncCallback
    from animawake.api.stored_secrets import StoredSecretsApi

__all__ = ["Animawake", "EntityInfo", "Workspace"]

_MAX_LISTED_NAMES = 20


class Workspace:
    """The entities of one workspace, on a device or on a server."""

    def __init__(self, home: AppPaths, store: Store, name: str, host: DreamHost) -> None:
        self.home = home
        self.store = store
        self.name = name
        self.host = host
        self._entity_contexts: dict[int, EntityContext] = {}

    @property
    def settings(self) -> Settings:
        return settings.load_settings(self.home)

    @property
    def llm(self) -> LlmApi:
        from animawake.api.llm import LlmApi

        return LlmApi(self.home)

    @property
    def secrets(self) -> StoredSecretsApi:
        from animawake.api.stored_secrets import StoredSecretsApi

        return StoredSecretsApi(self.store.path, self._list_entity_stores)

    def entity(self, name: str | None = None) -> Entity:
        """Return the entity called `name`, which may be omitted when the workspace has only one."""
        if name is not None:
            return self._build_entity(self.store.get_entity_store(self.name, name))
        match self.list_entities():
            case [entity]:
                return entity
            case []:
                raise NotFoundError("There is no entity yet", "create one with `animawake entity create NAME`")
            case entities:
                names = ", ".join(entity.name for entity in entities[:_MAX_LISTED_NAMES])
                raise InvalidInputError(
                    f"The workspace has {len(entities):,} entities", f"choose one with --entity: {names}"
                )

    def list_entities(self, *, archived: bool = False) -> list[Entity]:
        """Return the active entities and, if `archived`, the archived ones too."""
        return [
            self._build_entity(entity_store)
            for entity_store in self.store.list_entity_stores(self.name)
            if archived or entity_store.get_entity_record().status != RecordStatus.ARCHIVED
        ]

    def create(self, name: str, description: str | None = None) -> Entity:
        with self.store.begin_transaction():
            entity = self._build_entity(self.store.create_entity(self.name, name))
            entity.set_description(description)
        return entity

    def get_entity_info(self, entity: Entity) -> EntityInfo:
        entity_store = entity.entity_context.entity_store
        counts_by_kind = entity_store.count_memories_by_kind()
        entity_record = entity_store.get_entity_record()
        deployed_at = None
        location = EntityLocation.SERVER
        if self.name == LOCAL_WORKSPACE:
            deployed_at = entity_store.get_deployed_at()
            is_synced = entity_store.local_state.get_value(SYNC_STATE_KEY)
            location = EntityLocation.BOTH if is_synced else EntityLocation.DEVICE
        return EntityInfo(
            name=entity.name,
            description=entity_record.get_field(DESCRIPTION_FIELD),
            deployed=deployed_at is not None,
            deployed_at=deployed_at,
            archived=entity_record.status == RecordStatus.ARCHIVED,
            paused=bool(entity_record.get_field(PAUSED_FIELD)),
            memories=sum(counts_by_kind.values()),
            kinds=counts_by_kind,
            where=location,
        )

    def _build_entity(self, entity_store: EntityStore) -> Entity:
        entity_context = self._entity_contexts.setdefault(entity_store.key, EntityContext(entity_store, self.home))
        return Entity(entity_context, self.host)

    def _list_entity_stores(self, entity_name: str | None) -> list[EntityStore]:
        entities = [self.entity(entity_name)] if entity_name else self.list_entities(archived=True)
        return [entity.entity_context.entity_store for entity in entities]


class Animawake(Workspace):
    """This device's workspace. `home` is the directory for all data and settings; by default, the user's own.

    Background sync starts at the first use (`with`, an entity, `device` or `server`), and stops at `close`.
    """

    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        paths = AppPaths.from_environment(home)
        settings.load_settings(paths)  # report an invalid file now, not halfway through an operation
        try:
            store = Store(paths.store_path)
        except OSError as error:
            raise StoreError(
                f"The data directory {paths.data_directory} can't be used ({error.strerror})", "check its permissions"
            ) from None
        recover_interrupted_edits(paths)
        self._device = DeviceHost(paths, store)
        self._sync_start_lock = threading.Lock()
        self._is_sync_started = False
        super().__init__(paths, store, LOCAL_WORKSPACE, self._device)

    @property
    def device(self) -> DeviceHost:
        self._ensure_sync_started()
        return self._device

    @property
    def server(self) -> ServerLinkApi:
        from animawake.api.server_link import ServerLinkApi

        return ServerLinkApi(self.device.server_link)

    @override
    def entity(self, name: str | None = None) -> Entity:
        self._ensure_sync_started()
        return super().entity(name)

    @override
    def list_entities(self, *, archived: bool = False) -> list[Entity]:
        self._ensure_sync_started()
        return super().list_entities(archived=archived)

    @override
    def create(self, name: str, description: str | None = None) -> Entity:
        """Create an entity, and deploy it to this device."""
        with self.store.begin_transaction():
            super().create(name, description)
            return self.deploy_entity(name)

    def deploy_entity(self, name: str, progress: SyncCallback = lambda _: None) -> Entity:
        """Schedule the entity's dreams on this device. An entity that is on the server is pulled first."""
        if self.device.server_link.server:
            self.server.pull_entity(name, progress)
        entity = self.entity(name)
        _ = self.device.runner  # evaluate it first: on a new device, it resets every deployment time
        entity_store = entity.entity_context.entity_store
        if not entity_store.get_deployed_at():
            entity_store.set_deployed_at(clock.now())
        return entity

    def undeploy_entity(self, name: str) -> Entity:
        """Stop scheduling the entity's dreams on this device, after sending its unsent changes. Its memory stays."""
        entity = self.entity(name)
        entity_store = entity.entity_context.entity_store
        if self.device.server_link.get_unsent_counts().get(entity_store):
            self.server.sync_entities()
        entity_store.set_deployed_at(None)
        return entity

    def close(self) -> None:
        self._device.sync_scheduler.stop()
        self.store.close()

    def __enter__(self) -> Self:
        self._ensure_sync_started()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ensure_sync_started(self) -> None:
        """Start the sync thread once, even with no link: another process may link the device later."""
        with self._sync_start_lock:
            if not self._is_sync_started:
                self._device.sync_scheduler.start()
                self._is_sync_started = True
