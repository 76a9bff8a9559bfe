"""A summary of this device's state, cheap enough for the tray to poll continuously."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from animawake import clock
from animawake.api.entity import Entity
from animawake.api.server_link import LinkStatus
from animawake.api.viewmodels import queries
from animawake.api.workspace import Animawake, EntityInfo
from animawake.device.schedule import get_next_dream_time
from animawake.dream.runs import Dream, DreamStatus
from animawake.errors import AnimawakeError, Problem
from animawake.settings import Settings


class EntityState(EntityInfo):
    dream: Dream | None  # the active one, or else the latest
    proposal_count: int  # those that await review

    @property
    def active_dream(self) -> Dream | None:
        return self.dream if self.dream and self.dream.is_active else None

    @property
    def has_failed_dream(self) -> bool:
        return bool(self.dream and self.dream.has_failed)

    @property
    def is_scheduled(self) -> bool:
        """Whether this device runs its nightly dream."""
        return self.deployed and not self.archived and not self.paused


@dataclass(frozen=True)
class Overview:
    current_minute: datetime
    entities: list[EntityState]
    next_dream_at: datetime
    settings: Settings
    link_status: LinkStatus | None

    @property
    def scheduled_entities(self) -> list[EntityState]:
        return [entity for entity in self.entities if entity.is_scheduled]

    @property
    def active_dreams(self) -> list[Dream]:
        """The running dreams, then the pending ones."""
        dreams = [entity.active_dream for entity in self.entities if entity.active_dream]
        return sorted(dreams, key=lambda dream: dream.status == DreamStatus.PENDING)

    @property
    def permanent_link_problem(self) -> Problem | None:
        """A sync failure that a retry won't fix, such as a revoked token."""
        return get_sync_problem(self.link_status) if self.link_status and not self.link_status.offline else None

    @property
    def proposal_count(self) -> int:
        return sum(entity.proposal_count for entity in self.entities if not entity.archived)


class RemoteEntityCache:
    """Requests the server's entities at most once a minute, and keeps the last response if a request fails."""

    def __init__(self, workspace: Animawake) -> None:
        self._workspace = workspace
        self._cache_key: object = None
        self._names: list[str] = []

    def list_names(self) -> list[str]:
        server = self._workspace.device.server_link.server
        if not server:
            return []
        cache_key = (server, _get_current_minute())
        if cache_key != self._cache_key:
            self._cache_key = cache_key
            with suppress(AnimawakeError):
                self._names = [entity.name for entity in self._workspace.server.list_entities() if not entity.archived]
        return self._names


def load_overview(workspace: Animawake) -> Overview:
    entities = [_load_entity_state(workspace, entity) for entity in workspace.list_entities(archived=True)]
    settings = workspace.settings
    return Overview(
        current_minute=_get_current_minute(),
        entities=entities,
        next_dream_at=get_next_dream_time(clock.now(), settings.dream.at),
        settings=settings,
        link_status=workspace.server.get_status(),
    )


def get_change_token(workspace: Animawake) -> object:
    """Return a value that changes whenever any process may have changed the data of a view."""
    server_link = workspace.device.server_link
    return (
        _get_current_minute(),
        workspace.settings,
        queries.list_entity_versions(workspace.store),
        server_link.sync_status if server_link.server else None,
    )


def get_sync_problem(link_status: LinkStatus) -> Problem | None:
    """Return why the latest sync failed, if it did. A stored status may have only the `problem` text."""
    return link_status.problem_detail or (Problem(link_status.problem) if link_status.problem else None)


def _load_entity_state(workspace: Animawake, entity: Entity) -> EntityState:
    return EntityState(
        **vars(workspace.get_entity_info(entity)),
        dream=entity.dreams.get_latest(),
        proposal_count=entity.review.count_waiting(),
    )


def _get_current_minute() -> datetime:
    return clock.now().replace(second=0, microsecond=0)
