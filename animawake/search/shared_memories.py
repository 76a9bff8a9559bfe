"""Search over the memories that an entity's siblings have shared."""

from contextlib import suppress
from dataclasses import replace

from animawake.errors import UnavailableError
from animawake.memory.context import EntityContext
from animawake.memory.grants import GRANT_RECORD, SharedMemory, list_shared_memories
from animawake.models.embedding import Vectors
from animawake.nlp.tokenizer import hash_term, normalize_unicode, tokenize_text
from animawake.search import embedding_cache, queries
from animawake.store.entity_store import EntityStore
from animawake.store.enums import RecordStatus

MIN_COSINE = 0.4
ALL_TERMS_SCORE = 0.6  # for containing every term of the query; on the scale of a cosine
MAX_SHARED_RESULTS = 3
MAX_QUERY_LENGTH = 1000


class _GrantIndex:
    """Terms and vectors of one sibling's granted memories, with no text. Matches need `list_shared_memories`."""

    def __init__(self, owner_context: EntityContext) -> None:
        entity_store = owner_context.entity_store
        self._owner_context = owner_context
        self.position = entity_store.get_position(GRANT_RECORD)
        grants = entity_store.list_records(GRANT_RECORD, status=RecordStatus.CURRENT)
        memories = entity_store.get_memories(str(grant.subject) for grant in grants)
        self._term_hashes = {memory.id: _hash_content_terms(memory.text) for memory in memories.values()}
        self._vectors_by_model: dict[str, tuple[list[str], Vectors]] = {}  # with the memory id of each vector

    def score_memories(self, query_text: str) -> dict[str, float]:
        """Return the score of each memory that is relevant to `query_text`, by id."""
        query_hashes = _hash_content_terms(query_text)
        scores = {
            memory_id: ALL_TERMS_SCORE
            for memory_id, term_hashes in self._term_hashes.items()
            if query_hashes and query_hashes <= term_hashes
        }
        with suppress(UnavailableError):
            embedder = embedding_cache.get_embedder(self._owner_context)
            if embedder.identity not in self._vectors_by_model:
                memories = self._owner_context.entity_store.get_memories(self._term_hashes)
                vectors = embedding_cache.get_vectors(self._owner_context, list(memories.values()))
                self._vectors_by_model[embedder.identity] = list(memories), vectors
            memory_ids, vectors = self._vectors_by_model[embedder.identity]
            cosines = vectors @ embedder.embed_texts([query_text])[0]
            for memory_id, cosine in zip(memory_ids, cosines.tolist(), strict=True):
                if cosine >= max(MIN_COSINE, scores.get(memory_id, 0)):
                    scores[memory_id] = cosine
        return scores


def search_shared_memories(entity_context: EntityContext, query_text: str) -> list[SharedMemory]:
    """Return up to `MAX_SHARED_RESULTS` relevant memories within the caller's audiences, best first."""
    indexes = entity_context.get_cached(_create_index_cache)
    matches: list[tuple[float, str, EntityStore]] = []
    for sibling in queries.list_sharing_siblings(entity_context.entity_store):
        if sibling.key not in indexes or indexes[sibling.key].position != sibling.get_position(GRANT_RECORD):
            indexes[sibling.key] = _GrantIndex(EntityContext(sibling, entity_context.home))
        scores = indexes[sibling.key].score_memories(query_text[:MAX_QUERY_LENGTH])
        matches += [(score, memory_id, sibling) for memory_id, score in scores.items()]

    results: list[SharedMemory] = []
    for _, memory_id, sibling in sorted(matches, key=lambda match: -match[0]):
        if len(results) == MAX_SHARED_RESULTS:
            break
        grants = sibling.list_records(GRANT_RECORD, subject=memory_id, status=RecordStatus.CURRENT)
        results += list_shared_memories(replace(sibling, audiences=entity_context.audiences), grants)
    return results


def _create_index_cache(_: EntityContext) -> dict[int, _GrantIndex]:
    """Create the cache of grant indexes, by the sibling's key."""
    return {}


def _hash_content_terms(text: str) -> set[int]:
    return {hash_term(token.term) for token in tokenize_text(normalize_unicode(text)) if token.is_content}
