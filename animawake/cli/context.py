"""Opens the workspace and the entity that a command works on."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from animawake.errors import NotFoundError

if TYPE_CHECKING:
    from animawake.api.entity import Entity
    from animawake.api.workspace import Animawake

DEFAULT_ENTITY_NAME = "assistant"


def open_workspace() -> Animawake:
    from animawake import log
    from animawake.api.workspace import Animawake

    workspace = Animawake()
    log.configure_logging(workspace.home)
    return workspace


@contextmanager
def open_entity(entity_name: str | None) -> Iterator[Entity]:
    with open_workspace() as workspace:
        yield workspace.entity(entity_name)


@contextmanager
def open_owning_entity(entity_name: str | None, look_up: Callable[[Entity], object]) -> Iterator[Entity]:
    """Yield the entity for which `look_up` raises no NotFoundError, so that a command with an id needs no name.

    The last entity is the fallback, for which the command itself reports an unknown id.
    """
    with open_workspace() as workspace:
        entities = [] if entity_name else workspace.list_entities(archived=True)
        *candidates, owning_entity = entities or [workspace.entity(entity_name or None)]
        for entity in candidates:
            with suppress(NotFoundError):
                look_up(entity)
                owning_entity = entity
        yield owning_entity


def get_or_create_first_entity(workspace: Animawake, entity_name: str | None) -> Entity:
    """Return the entity, creating it if the workspace is empty, for the commands that a new user starts with."""
    if not workspace.list_entities(archived=True):
        entity = workspace.create(entity_name or DEFAULT_ENTITY_NAME)
        print(f"Created the entity {entity.name}.", file=sys.stderr)
    return workspace.entity(entity_name)
