"""The embedding cache: one index entry per memory, stored with the key of the model that encoded it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import batched

import numpy as np

from animawake.memory.context import EntityContext
from animawake.models.embedder import load_embedder
from animawake.models.embedding import (
    BATCH_CHARACTERS,
    Embedder,
    TextEncoding,
    Vectors,
    batch_by_size,
    normalize_vectors,
)
from animawake.nlp.tokenizer import normalize_unicode
from animawake.search import index_entry, queries
from animawake.store.entity_store import EntityStore
from animawake.store.items import MemoryContent, derive_id

BACKLOG_PAGE_SIZE = 900
TEXT_OVERHEAD_CHARACTERS = 70  # the fixed cost of encoding a text, however short


class EmbeddingPrefetch:
    """Encodes a text while it is being stored, so that the two waits overlap. Raises UnavailableError."""

    _executor = ThreadPoolExecutor(1)

    def __init__(self, entity_context: EntityContext, text: str) -> None:
        self._entity_store = entity_context.entity_store
        self._embedder = get_embedder(entity_context)
        self._text = normalize_unicode(text[:BATCH_CHARACTERS])
        self._encodings = self._executor.submit(self._embedder.encode_texts, [self._text])

    def store_entry(self, memory: MemoryContent) -> None:
        """Cache the index entry of `memory`, unless its stored text differs from the encoded one."""
        if index_entry.get_indexed_text(memory) == self._text:
            _store_entries(self._entity_store, self._embedder, [memory], self._encodings.result())


def get_embedder(entity_context: EntityContext, *, download: bool = False) -> Embedder:
    """Return the configured embedder, or raise UnavailableError."""
    return load_embedder(entity_context.settings.models.embedder, download=download)


def get_model_key(embedder: Embedder | None) -> str:
    """Return the key under which entries are cached. Entries with different keys are never compared."""
    return derive_id(index_entry.FORMAT_VERSION, embedder.identity) if embedder else ""


def get_vectors(entity_context: EntityContext, memories: Sequence[MemoryContent]) -> Vectors:
    """Return one unit vector per memory, embedding those that aren't cached."""
    entity_store = entity_context.entity_store
    embedder = get_embedder(entity_context)
    entries = queries.get_entries(entity_store, get_model_key(embedder), (memory.id for memory in memories))
    entries |= embed_memories(entity_store, embedder, [memory for memory in memories if memory.id not in entries])
    return _pool_chunk_vectors([entries[memory.id] for memory in memories], embedder.dimensions)


def embed_memories(
    entity_store: EntityStore, embedder: Embedder, memories: Sequence[MemoryContent]
) -> dict[str, bytes]:
    """Build and cache the index entries of `memories`, and return them by memory id."""
    entries: dict[str, bytes] = {}
    for batch in _batch_memories(memories, BATCH_CHARACTERS):
        entries |= _store_entries(entity_store, embedder, batch, _encode_memories(embedder, batch))
    return entries


def embed_backlog(
    entity_context: EntityContext, on_progress: Callable[[int, int], None], batch_characters: int = BATCH_CHARACTERS
) -> int:
    """Embed the memories of every audience that have no entry from the current model, newest first; return the count.

    `on_progress(done, total)` is called before each batch is stored, and may raise to stop.
    """
    entity_store = entity_context.entity_store.without_audience_filter()
    embedder = get_embedder(entity_context, download=True)
    memory_ids = list_unembedded_ids(entity_store, embedder)
    embedded_count = 0
    with ThreadPoolExecutor(1) as executor:  # encodes the next batch while the current one is stored
        jobs = (
            (batch, executor.submit(_encode_memories, embedder, batch))
            for batch in _iter_unembedded_batches(entity_store, embedder, memory_ids, batch_characters)
        )
        job = next(jobs, None)
        while job:
            on_progress(embedded_count, len(memory_ids))
            batch, encodings = job
            job = next(jobs, None)
            embedded_count += len(_store_entries(entity_store, embedder, batch, encodings.result()))
    return embedded_count


def embed_backlog_in_background(entity_context: EntityContext) -> None:
    """Embed the backlog in small batches, to save memory in a long-lived process. One process does so at a time."""
    entity_store = entity_context.entity_store
    with entity_store.database.try_lock(f"vectors:{entity_store.key}") as is_acquired:
        if is_acquired:
            get_embedder(entity_context)  # raises instead of retrying a download that has just failed
            embed_backlog(entity_context, lambda done, total: None, BATCH_CHARACTERS // 8)


def list_unembedded_ids(entity_store: EntityStore, embedder: Embedder) -> list[str]:
    """Return the ids of the memories that have no entry from `embedder`, newest first."""
    return queries.list_ids_without_entry(entity_store, get_model_key(embedder))


def _iter_unembedded_batches(
    entity_store: EntityStore, embedder: Embedder, memory_ids: list[str], batch_characters: int
) -> Iterator[list[MemoryContent]]:
    """Yield the memories `memory_ids` in batches, skipping those that another process has embedded meanwhile."""
    for page_ids in batched(memory_ids, BACKLOG_PAGE_SIZE):
        entries = queries.get_entries(entity_store, get_model_key(embedder), page_ids)
        memories = entity_store.get_memories(memory_id for memory_id in page_ids if memory_id not in entries)
        yield from _batch_memories(memories.values(), batch_characters)


def _batch_memories(memories: Iterable[MemoryContent], batch_characters: int) -> Iterator[list[MemoryContent]]:
    sized_memories = ((memory, len(memory.text) + TEXT_OVERHEAD_CHARACTERS) for memory in memories)
    return batch_by_size(sized_memories, batch_characters)


def _encode_memories(embedder: Embedder, memories: list[MemoryContent]) -> list[TextEncoding]:
    return embedder.encode_texts([index_entry.get_indexed_text(memory) for memory in memories])


def _store_entries(
    entity_store: EntityStore, embedder: Embedder, memories: list[MemoryContent], encodings: list[TextEncoding]
) -> dict[str, bytes]:
    """Return the entries by memory id. That of a memory forgotten or rewritten during encoding isn't cached."""
    entries = {
        memory.id: index_entry.build_entry(memory, encoding)
        for memory, encoding in zip(memories, encodings, strict=True)
    }
    texts = {memory.id: memory.text for memory in memories}
    queries.replace_entries(entity_store, get_model_key(embedder), entries, texts)
    return entries


def _pool_chunk_vectors(entries: Sequence[bytes], dimensions: int) -> Vectors:
    """Return the normalized sum of each entry's chunk vectors."""
    unpacked = index_entry.unpack_entries(entries, dimensions)
    chunk_vectors = normalize_vectors(unpacked.chunk_vectors)
    if len(chunk_vectors) == len(entries):
        return chunk_vectors
    chunk_counts = unpacked.headers["chunk_count"].astype(np.int64)
    return normalize_vectors(np.add.reduceat(chunk_vectors, np.cumsum(chunk_counts) - chunk_counts))
