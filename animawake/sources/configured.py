"""The sources that this device reads for an entity. They are settings, so they never sync."""

import re

from animawake.memory.context import EntityContext
from animawake.settings import Source
from animawake.store.store import LOCAL_WORKSPACE


def get_configured_sources[T: Source](entity_context: EntityContext, *source_types: type[T]) -> dict[str, T]:
    """Return the entity's sources of `source_types`, by name. Entities in a server's workspaces have none."""
    if entity_context.entity_store.workspace != LOCAL_WORKSPACE:
        return {}
    entity_name = entity_context.name.casefold()
    return {
        source_name: source
        for source_name, source in entity_context.settings.sources.items()
        if source.entity.casefold() == entity_name and isinstance(source, source_types)
    }


def get_secret_names(source_name: str) -> tuple[str, str]:
    """Return the name of the source's keyring entry, and of the environment variable that can replace it."""
    return f"source {source_name}", "ANIMAWAKE_SOURCE_" + re.sub(r"\W", "_", source_name).upper()
