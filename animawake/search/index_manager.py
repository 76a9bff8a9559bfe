"""Keeps an entity's search index current through writes, a change of embedder, and the lack of one."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from animawake.errors import Problem, UnavailableError
from animawake.memory.context import EntityContext
from animawake.models.embedding import Embedder
from animawake.search import embedding_cache
from animawake.search.index import SearchIndex

DOWNLOAD_RETRY_SECONDS = 600  # for so long after a failed download, searches don't wait for the network


class IndexManager:
    def __init__(self, entity_context: EntityContext) -> None:
        self._entity_context = entity_context
        self._index: SearchIndex | None = None
        self._lock = threading.Lock()
        self._next_download_time = 0.0  # monotonic

    @contextmanager
    def acquire_index(self) -> Iterator[tuple[SearchIndex, Problem | None]]:
        """Yield the index to one thread at a time, with the problem that limits it to lexical search, if any."""
        entity_store = self._entity_context.entity_store
        embedder, problem = self._load_embedder()
        with self._lock:
            end_position = entity_store.get_position()
            index = self._index
            self._index = None  # so that an index whose update fails is discarded
            if not index or index.embedder is not embedder or index.is_outdated(end_position):
                index = SearchIndex(entity_store, embedder)
            index.advance_to(end_position)
            self._index = index
            if index.unembedded_ids and not problem:
                count = len(index.unembedded_ids)
                problem = Problem(f"Memories that are not embedded yet ({count:,}) are found by words alone")
            yield index, problem

    def _load_embedder(self) -> tuple[Embedder | None, Problem | None]:
        can_download = time.monotonic() >= self._next_download_time
        try:
            return embedding_cache.get_embedder(self._entity_context, download=can_download), None
        except UnavailableError as error:
            if can_download:
                self._next_download_time = time.monotonic() + DOWNLOAD_RETRY_SECONDS
            return None, error.problem
