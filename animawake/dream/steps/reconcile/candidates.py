"""Finds the older memories that a new one could duplicate or contradict."""

from collections.abc import Iterator, Sequence

from animawake.memory.audiences import get_audience_key
from animawake.memory.context import EntityContext
from animawake.nlp.statements.comparison import is_copy
from animawake.search import embedding_cache
from animawake.search.nearest_neighbors import find_nearest_neighbors
from animawake.store.enums import MemoryKind
from animawake.store.fields import NOTE_SOURCE_DETAIL
from animawake.store.filters import MemoryFilter
from animawake.store.items import Memory

COMPARED_KINDS = (MemoryKind.FACT, MemoryKind.INSIGHT)  # traces are history, and never conflict
MAX_NEIGHBORS = 16
MIN_CANDIDATE_SIMILARITY = 0.4
COPY_SIMILARITY = 0.99
MAX_NOTE_STATEMENT_LENGTH = (
    160  # characters; a longer section of a note is prose, and is compared with no other section
)


def find_candidates(entity_context: EntityContext, batch: Sequence[Memory]) -> Iterator[tuple[Memory, list[Memory]]]:
    """Yield each memory with its candidates, exact copies first. They were all stored earlier, so no pair repeats."""
    if not batch:
        return
    entity_store = entity_context.entity_store
    vectors = embedding_cache.get_vectors(entity_context, batch)
    neighbor_lists = find_nearest_neighbors(entity_context, vectors, COMPARED_KINDS, MAX_NEIGHBORS)
    id_lists = [
        [memory_id for memory_id, similarity in neighbors if similarity >= MIN_CANDIDATE_SIMILARITY]
        for neighbors in neighbor_lists
    ]
    memories = entity_store.get_memories(memory_id for memory_ids in id_lists for memory_id in memory_ids)
    # If even the last neighbor is a copy, there may be more copies than `MAX_NEIGHBORS`.
    repeated_texts = {
        memory.text
        for memory, neighbors in zip(batch, neighbor_lists, strict=True)
        if neighbors and neighbors[-1][1] > COPY_SIMILARITY
    }
    copies = (
        entity_store.list_memories(MemoryFilter(kinds=COMPARED_KINDS, texts=repeated_texts)) if repeated_texts else []
    )
    for memory, neighbor_ids in zip(batch, id_lists, strict=True):
        similar = {copy.id: copy for copy in copies if copy.text == memory.text}
        similar |= {memory_id: memories[memory_id] for memory_id in neighbor_ids if memory_id in memories}
        candidates = [
            other for other in similar.values() if other.position < memory.position and _is_comparable(memory, other)
        ]
        yield memory, sorted(candidates, key=lambda other: not is_copy(other.text, memory.text))


def _is_comparable(memory: Memory, other: Memory) -> bool:
    """Return False for untrusted text, and across audiences, projects, speakers or subjects."""
    if not other.is_trusted or get_audience_key(memory) != get_audience_key(other):
        return False
    are_note_sections = all(side.get_detail(NOTE_SOURCE_DETAIL) is not None for side in (memory, other))
    if are_note_sections and max(len(memory.text), len(other.text)) > MAX_NOTE_STATEMENT_LENGTH:
        return False
    scopes = ((memory.project, other.project), (memory.speaker, other.speaker), (memory.about, other.about))
    return all(first == second or None in (first, second) for first, second in scopes)
