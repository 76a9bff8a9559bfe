"""Classifies pairs of memories, and builds the comparison records of those that aren't simply compatible."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from animawake import clock
from animawake.dream.context import StepContext
from animawake.dream.counters import StepCounter
from animawake.dream.llm import classification
from animawake.dream.steps.reconcile.candidates import find_candidates
from animawake.memory.commands import can_replace
from animawake.memory.views import build_memory_views
from animawake.models.nli import NliModel
from animawake.nlp.statements.comparison import Comparison, PairSide, compare_statements, has_relative_time, is_copy
from animawake.nlp.statements.relation import StatementRelation
from animawake.review.comparisons import (
    CONFLICT_RELATIONS,
    DUPLICATE_RELATIONS,
    create_comparison_record,
    derive_comparison_id,
)
from animawake.search import embedding_cache
from animawake.store.entity_store import EntityStore
from animawake.store.fields import CONFLICT_FIELD
from animawake.store.items import Memory, RecordContent

MAX_COMPARISONS_PER_MEMORY = 4


@dataclass
class MemoryComparer:
    """Tracks the merges and conflicts that its comparisons imply, since none is applied until all are done."""

    context: StepContext
    nli_model: NliModel
    _duplicate_ids: set[str] = field(default_factory=set)  # memories that a merge will hide
    _disputed_ids: set[str] = field(default_factory=set)

    def compare_batch(self, batch: Sequence[Memory]) -> Iterator[RecordContent]:
        entity_store = self.context.entity_store
        trusted = [memory for memory in batch if memory.is_trusted]
        for memory, candidates in find_candidates(self.context.entity_context, trusted):
            record_ids = {other.id: derive_comparison_id(entity_store, memory, other) for other in candidates}
            existing_records = entity_store.get_records(record_ids.values())  # from another store's dream
            remaining = [other for other in candidates if other.id not in self._duplicate_ids]
            for other in remaining[:MAX_COMPARISONS_PER_MEMORY]:
                if record_ids[other.id] in existing_records or memory.id in self._duplicate_ids:
                    continue
                older, newer = sorted((memory, other), key=lambda side: (side.at, side.recorded_at, side.id))
                if record := self._compare_pair(older, newer):
                    yield record

    def _compare_pair(self, older: Memory, newer: Memory) -> RecordContent | None:
        embedder = embedding_cache.get_embedder(self.context.entity_context)
        comparison = compare_statements(older.text, newer.text, self.nli_model, embedder)
        comparison = classification.recheck_conflict(self.context, older, newer, comparison)
        self.context.counters[StepCounter.PAIRS_JUDGED] += 1
        relation = _adjust_for_metadata(comparison.relation, older, newer)
        if relation == StatementRelation.COMPATIBLE:
            return None
        kept = self._choose_kept_memory(comparison, older, newer)
        if relation == StatementRelation.SAME:
            self._duplicate_ids |= {older.id, newer.id} - {kept.id}
        if relation.value in CONFLICT_RELATIONS:
            self._disputed_ids.add(older.id)
        return create_comparison_record(self.context.entity_store, older, newer, relation, comparison.strength, kept)

    def _choose_kept_memory(self, comparison: Comparison, older: Memory, newer: Memory) -> Memory:
        """Return the memory that a merge of the pair would keep."""
        if bool(older.lesson) != bool(newer.lesson):
            return older if older.lesson else newer
        if comparison.more_specific_side:
            return older if comparison.more_specific_side == PairSide.OLDER else newer
        if older.id in self._disputed_ids or older.list_field_suffixes(CONFLICT_FIELD):
            return newer  # it was restated after a contradiction, which makes it the latest statement
        return min(older, newer, key=lambda memory: (memory.recorded_at, memory.id))


def compare_competing_corrections(entity_store: EntityStore, batch: Sequence[Memory]) -> Iterator[RecordContent]:
    """Compare two corrections of one memory, or a pinned memory and its correction. Unless copies, they conflict."""
    corrections = [memory for memory in batch if memory.supersedes]
    for correction, view in zip(corrections, build_memory_views(entity_store, corrections), strict=True):
        unmarked_ids = set(view.conflicts_with) - set(correction.list_field_suffixes(CONFLICT_FIELD))
        for other in entity_store.get_memories(unmarked_ids).values():
            if not (can_replace(correction, other) and can_replace(other, correction)):
                continue  # resolving it could hide a memory in favor of outside text, or of another audience's memory
            older, newer = sorted((correction, other), key=lambda memory: (memory.recorded_at, memory.id))
            relation = StatementRelation.SAME if is_copy(older.text, newer.text) else StatementRelation.UNRESOLVED
            yield create_comparison_record(entity_store, older, newer, relation, 1, older)


def _adjust_for_metadata(relation: StatementRelation, older: Memory, newer: Memory) -> StatementRelation:
    """Weaken the `relation` of the two texts where the memories' dates, kinds, lessons or scopes differ."""
    is_same_date = clock.format_date(older.at) == clock.format_date(newer.at)
    if not is_same_date and has_relative_time(older.text) and has_relative_time(newer.text):
        return StatementRelation.COMPATIBLE
    if relation.value not in DUPLICATE_RELATIONS:
        return relation
    if older.kind != newer.kind or (older.lesson and newer.lesson and not is_copy(older.lesson, newer.lesson)):
        return StatementRelation.COMPATIBLE
    is_same_scope = older.project == newer.project and older.speaker == newer.speaker
    return relation if is_same_scope else StatementRelation.LIKELY_SAME
