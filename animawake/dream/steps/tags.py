"""Step 4: tag new memories with their keywords, preferring the tags that the entity already uses."""

from collections import Counter
from collections.abc import Sequence
from itertools import batched
from typing import TypedDict

from animawake.dream import queries
from animawake.dream.context import StepContext
from animawake.dream.counters import StepCounter, StepCounters
from animawake.memory.commands import get_tag_field
from animawake.nlp.keywords import select_keywords
from animawake.search import embedding_cache
from animawake.store.entity_store import EntityStore
from animawake.store.enums import Actor, MemoryKind
from animawake.store.fields import TAG_FIELD
from animawake.store.items import Memory
from animawake.store.keys import LocalKey
from animawake.store.writer import begin_write
from animawake.text.sentences import strip_markup


class TagCountsData(TypedDict):
    position: int  # of the last change that `counts` includes
    counts: dict[str, int]


TAG_COUNTS_KEY = LocalKey[TagCountsData]("cache:tags")
TAGGED_KINDS = (MemoryKind.TRACE, MemoryKind.FACT, MemoryKind.INSIGHT, MemoryKind.OBSERVATION, MemoryKind.WISDOM)
KEYWORD_BATCH_SIZE = 10_000  # large, because a keyword's score depends on how it recurs within the batch
WRITE_BATCH_SIZE = 1000


def run_step(context: StepContext) -> StepCounters:
    tagged_count = 0
    new_tags: set[str] = set()
    for batch in context.iter_new_memories(*TAGGED_KINDS, batch_size=KEYWORD_BATCH_SIZE):
        memories = [memory for memory in batch if not memory.list_field_suffixes(TAG_FIELD)]
        if not memories:
            continue
        tag_counts = _refresh_tag_counts(context.entity_store)
        tag_lists = _select_tags(context, memories, tag_counts)
        for pairs in batched(zip(memories, tag_lists, strict=True), WRITE_BATCH_SIZE, strict=False):
            edits = [get_tag_field(tag).create_edit(memory.id, True) for memory, tags in pairs for tag in tags]
            with context.begin_write() as writer:
                tagged_count += len({change.subject for change in writer.set_fields(edits)})
        new_tags.update(tag for tags in tag_lists for tag in tags if tag not in tag_counts)
    return {StepCounter.MEMORIES_TAGGED: tagged_count, StepCounter.NEW_TAGS: len(new_tags)}


def _select_tags(context: StepContext, memories: Sequence[Memory], tag_counts: Counter[str]) -> list[list[str]]:
    entity_context = context.entity_context
    texts = [f"{strip_markup(memory.text, memory.speaker)}. {strip_markup(memory.lesson or '')}" for memory in memories]
    speakers = {entity_context.name, *(name for memory in memories if (name := memory.speaker or memory.about))}
    embedder = embedding_cache.get_embedder(entity_context)
    return select_keywords(embedder, texts, embedding_cache.get_vectors(entity_context, memories), tag_counts, speakers)


def _refresh_tag_counts(entity_store: EntityStore) -> Counter[str]:
    """Return how many memories have each tag, after updating the cached counts from the change log."""
    with begin_write(entity_store, Actor.DREAM):
        cached = entity_store.local_state.get_value(TAG_COUNTS_KEY) or TagCountsData(position=0, counts={})
        tag_counts = Counter(cached["counts"]) + queries.count_tag_changes(entity_store, cached["position"])
        updated = TagCountsData(position=entity_store.get_position(), counts=tag_counts)
        entity_store.local_state.set_value(TAG_COUNTS_KEY, updated)
    return tag_counts
