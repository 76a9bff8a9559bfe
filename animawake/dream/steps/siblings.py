"""Step 3: summarize this entity's observations of each sibling in a private view."""

from collections import defaultdict
from collections.abc import Sequence

from animawake.dream.context import StepContext
from animawake.dream.counters import StepCounter, StepCounters
from animawake.dream.llm import rewriting
from animawake.memory.siblings import SIBLING_VIEW_RECORD
from animawake.models.embedding import Vectors
from animawake.nlp.lessons import Lesson
from animawake.search import embedding_cache
from animawake.store.enums import MemoryKind, RecordStatus
from animawake.store.fields import RECORD_STATUS_FIELD
from animawake.store.filters import MemoryFilter, MemoryOrder
from animawake.store.items import Memory
from animawake.text.formatting import format_count, format_sentence, truncate_text

MAX_OBSERVATIONS = 100  # the newest, per sibling
MAX_GROUPS = 5
MIN_DUPLICATE_SIMILARITY = 0.8
MIN_CONTRADICTION_SIMILARITY = 0.7
MAX_OBSERVATION_LENGTH = 200  # characters
MAX_REWRITTEN_VIEW_LENGTH = 400


def run_step(context: StepContext) -> StepCounters:
    observations_by_sibling: dict[str, list[Memory]] = defaultdict(list)
    memory_filter = MemoryFilter(kinds=[MemoryKind.OBSERVATION])
    for observation in context.entity_store.list_memories(memory_filter, order=MemoryOrder.NEWEST):
        if observation.is_trusted and observation.about:
            observations_by_sibling[observation.about.strip().lower()].append(observation)
    updated_count = sum(
        _update_view(context, sibling, observations[:MAX_OBSERVATIONS])
        for sibling, observations in observations_by_sibling.items()
    )
    return {StepCounter.VIEWS_UPDATED: updated_count}


def _update_view(context: StepContext, sibling: str, observations: Sequence[Memory]) -> bool:
    """Make the view of `observations`, which are newest first, the current one. Return whether that changed it."""
    entity_store = context.entity_store
    view_id = entity_store.derive_id(SIBLING_VIEW_RECORD, sibling, [observation.id for observation in observations])
    current_views = entity_store.list_records(SIBLING_VIEW_RECORD, subject=sibling, status=RecordStatus.CURRENT)
    if [view.id for view in current_views] == [view_id]:
        return False
    groups = _group_observations(observations, embedding_cache.get_vectors(context.entity_context, observations))
    text = " ".join(map(_format_group, groups))
    if not entity_store.get_records([view_id]):
        sources = [f"{observations[0].about}: {text}"]
        text = rewriting.rewrite_sources(context, rewriting.SIBLING_PROMPT, sources, MAX_REWRITTEN_VIEW_LENGTH) or text
    new_view = SIBLING_VIEW_RECORD.create_record(
        view_id,
        observations[0].at,
        body={},
        subject=sibling,
        memory_ids=[observation.id for group in groups for observation in group],
        private={"text": text},
    )
    with context.begin_write() as writer:
        # The record already exists if a retraction has brought back an earlier set of observations.
        is_updated = bool(writer.add_items([new_view])) or writer.set_field(view_id, RECORD_STATUS_FIELD, None)
        if entity_store.resolve_record(SIBLING_VIEW_RECORD, view_id).status == RecordStatus.CURRENT:
            replaced_ids = [view.id for view in current_views if view.id != view_id]
            writer.set_fields(RECORD_STATUS_FIELD.create_edit(old_id, RecordStatus.REPLACED) for old_id in replaced_ids)
    return is_updated


def _group_observations(observations: Sequence[Memory], vectors: Vectors) -> list[list[Memory]]:
    """Group similar `observations`, which are newest first, and drop those that a newer one contradicts.

    Return the group of the newest observation, then the largest of the others.
    """
    groups: dict[int, list[Memory]] = {}  # by the index of the group's newest observation
    lessons = [Lesson.from_insight(observation.text, observation.text) for observation in observations]
    for index, observation in enumerate(observations):
        similarities = {group_index: vectors[group_index] @ vectors[index] for group_index in groups}
        is_contradicted = any(
            similarity >= MIN_CONTRADICTION_SIMILARITY and lessons[index].contradicts_lesson(lessons[group_index])
            for group_index, similarity in similarities.items()
        )
        if not is_contradicted:
            matches = (group_index for group_index in groups if similarities[group_index] >= MIN_DUPLICATE_SIMILARITY)
            groups.setdefault(next(matches, index), []).append(observation)
    ranked_indexes = sorted(groups, key=lambda group_index: (group_index > 0, -len(groups[group_index])))
    return [groups[group_index] for group_index in ranked_indexes[:MAX_GROUPS]]


def _format_group(group: Sequence[Memory]) -> str:
    frequency = {1: "", 2: " (seen twice)"}.get(len(group), f" (seen {format_count(len(group), 'time')})")
    return format_sentence(truncate_text(group[0].text, MAX_OBSERVATION_LENGTH).rstrip(".") + frequency)
