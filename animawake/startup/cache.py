"""Serves the startup text. A dream caches it in advance, and it is rebuilt only when its inputs change."""

from typing import Any, TypedDict

from animawake.errors import InvalidInputError
from animawake.memory.context import EntityContext
from animawake.memory.decay import DECAY_RECORD
from animawake.memory.siblings import SIBLING_VIEW_RECORD
from animawake.startup.sections import build_introduction, build_sections
from animawake.startup.token_budget import StartupText, render_startup_text
from animawake.store.enums import Actor
from animawake.store.items import MEMORY_TOPIC
from animawake.store.keys import LocalKey
from animawake.store.record_types import ENTITY_RECORD, TOMBSTONE_RECORD
from animawake.store.writer import begin_write


class StartupCacheData(TypedDict):
    key: str
    startup: dict[str, Any]  # a dump of `StartupText`


STARTUP_CACHE_KEY = LocalKey[StartupCacheData]("cache:startup")
FORMAT_VERSION = "v2"  # increment it when the text is rendered differently, so that no stale text is served
MIN_BUDGET_TOKENS = 50
MAX_BUDGET_TOKENS = 10**9  # a larger budget is clamped, so that the row limits derived from it fit an SQL integer
INPUT_TOPICS = (MEMORY_TOPIC, ENTITY_RECORD, SIBLING_VIEW_RECORD, DECAY_RECORD, TOMBSTONE_RECORD)


def get_startup_text(
    entity_context: EntityContext, budget: int | None = None, project: str | None = None
) -> StartupText:
    _, startup = _load_or_render_text(entity_context, budget, project)
    return startup


def cache_startup_text(entity_context: EntityContext) -> StartupText:
    """Store the text for the default budget and no project, for any process to serve."""
    entity_store = entity_context.entity_store
    cache_key, startup = _load_or_render_text(entity_context, None, None)
    with begin_write(entity_store, Actor.DREAM):
        # If the key has changed, the text may quote a memory that was forgotten meanwhile.
        if cache_key == _build_cache_key(entity_context, _resolve_budget(entity_context, None), None):
            data = StartupCacheData(key=cache_key, startup=startup.model_dump())
            entity_store.local_state.set_value(STARTUP_CACHE_KEY, data)
    return startup


def _load_or_render_text(
    entity_context: EntityContext, budget: int | None, project: str | None
) -> tuple[str, StartupText]:
    """Return the cache key and the text: from this process's cache, from the local state, or newly rendered."""
    budget = _resolve_budget(entity_context, budget)
    cache_key = _build_cache_key(entity_context, budget, project)
    process_cache = entity_context.get_cached(_create_process_cache)
    if startup := process_cache.get(cache_key):
        return cache_key, startup
    stored = entity_context.entity_store.local_state.get_value(STARTUP_CACHE_KEY)
    if stored and stored["key"] == cache_key:
        startup = StartupText(**stored["startup"])
    else:
        # The text is for an agent even when a person or a dream requests it.
        agent_context = entity_context.as_agent(entity_context.audiences or frozenset())
        introduction = build_introduction(entity_context.entity_store)
        startup = render_startup_text(introduction, build_sections(agent_context, project, budget), budget)
    process_cache.clear()
    process_cache[cache_key] = startup
    return cache_key, startup


def _resolve_budget(entity_context: EntityContext, budget: int | None) -> int:
    if budget is not None and budget < MIN_BUDGET_TOKENS:
        raise InvalidInputError(f"The startup text needs a budget of {MIN_BUDGET_TOKENS} tokens or more, not {budget}")
    return min(budget or entity_context.settings.startup.budget, MAX_BUDGET_TOKENS)


def _build_cache_key(entity_context: EntityContext, budget: int, project: str | None) -> str:
    position = entity_context.entity_store.get_position(*INPUT_TOPICS)
    return f"{FORMAT_VERSION} {position} {budget} {project} {sorted(entity_context.audiences or ())}"


def _create_process_cache(_: EntityContext) -> dict[str, StartupText]:
    """Create a cache that holds only the last text served."""
    return {}
