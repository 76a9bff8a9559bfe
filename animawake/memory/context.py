"""One entity as one caller sees it: its store, the caller's authority, the settings and the in-process caches."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Any

from animawake import settings
from animawake.paths import AppPaths
from animawake.settings import Settings
from animawake.store.entity_store import EntityStore
from animawake.store.enums import Actor
from animawake.store.writer import Writer, begin_write


@dataclass(frozen=True, eq=False)
class EntityContext:
    """Reads through `entity_store` are limited to the caller's audiences. Derived contexts share one cache."""

    entity_store: EntityStore
    home: AppPaths
    actor: Actor = Actor.PERSON
    _cache: dict[Callable[[EntityContext], Any], Any] = field(default_factory=dict, repr=False)
    _cache_lock: threading.RLock = field(default_factory=threading.RLock, repr=False)

    @property
    def name(self) -> str:
        return self.entity_store.name

    @property
    def audiences(self) -> frozenset[str] | None:
        """None for a person or a dream, who read every audience."""
        return self.entity_store.audiences

    @property
    def settings(self) -> Settings:
        return settings.load_settings(self.home)

    def as_agent(self, audiences: frozenset[str]) -> EntityContext:
        return replace(self, entity_store=replace(self.entity_store, audiences=audiences), actor=Actor.AGENT)

    def without_audience_filter(self) -> EntityContext:
        return replace(self, entity_store=self.entity_store.without_audience_filter())

    def begin_write(self) -> AbstractContextManager[Writer]:
        return begin_write(self.entity_store, self.actor)

    def get_cached[T](self, build: Callable[[EntityContext], T]) -> T:
        """Return the one result of `build` for this entity. All callers share it, so it is built unfiltered."""
        with self._cache_lock:
            if build not in self._cache:
                self._cache[build] = build(self.without_audience_filter())
            value: T = self._cache[build]
        return value

    def clear_cache(self) -> None:
        with self._cache_lock:
            self._cache.clear()
