"""Merges duplicate wisdoms, which arise when stores dream separately and each distills the same lesson."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping

from animawake.memory.audiences import get_audience_key
from animawake.memory.commands import can_replace
from animawake.memory.views import build_memory_views
from animawake.store.enums import MemoryKind, MemoryStatus, Origin
from animawake.store.filters import MemoryFilter
from animawake.store.items import Memory
from animawake.store.keys import LocalKey
from animawake.store.writer import Writer

_CHECKPOINT_KEY = LocalKey[int]("twins checked")  # the change log position up to which no wisdom has a duplicate


def group_duplicate_wisdoms(wisdoms: Iterable[Memory], evidence: Mapping[str, Collection[str]]) -> list[list[Memory]]:
    """Return groups of a survivor and the later wisdoms that have its text, or share most of their evidence with it."""
    groups: list[list[Memory]] = []
    group_evidence: list[set[str]] = []
    indexes_by_key: dict[str, set[int]] = defaultdict(set)  # of `groups`, by evidence id and by text key
    for wisdom in sorted(wisdoms, key=lambda wisdom: (wisdom.recorded_at, wisdom.id)):
        evidence_ids = set(evidence[wisdom.id])
        text_key = f"{get_audience_key(wisdom)}\n{wisdom.text}"
        overlap_counts = Counter(index for evidence_id in evidence_ids for index in indexes_by_key[evidence_id])
        candidates = indexes_by_key[text_key] | {
            index
            for index, overlap_count in overlap_counts.items()
            if 2 * overlap_count > max(2, min(len(evidence_ids), len(group_evidence[index])))
        }
        matches = [index for index in candidates if _can_merge(groups[index][0], wisdom)]
        index = min(matches, default=len(groups))
        if index == len(groups):
            groups.append([])
            group_evidence.append(set())
        groups[index].append(wisdom)
        group_evidence[index] |= evidence_ids
        for key in (*evidence_ids, text_key):
            indexes_by_key[key].add(index)
    return groups


def merge_duplicate_wisdoms(writer: Writer) -> None:
    """Merge them if any wisdom is new in this store. This needs no model, so a sync can do it before the next dream."""
    entity_store = writer.entity_store.without_audience_filter()  # the checkpoint covers all audiences
    checkpoint = entity_store.local_state.get_value(_CHECKPOINT_KEY) or 0
    if not entity_store.count_memories(MemoryFilter(kinds=[MemoryKind.WISDOM], after_position=checkpoint)):
        return
    wisdoms = entity_store.list_memories(MemoryFilter(kinds=[MemoryKind.WISDOM]))
    evidence = {view.id: view.evidence for view in build_memory_views(entity_store, wisdoms)}
    for survivor, *duplicates in group_duplicate_wisdoms(wisdoms, evidence):
        for duplicate in duplicates:
            writer.hide_memory(duplicate.id, MemoryStatus.MERGED, survivor.id)
    entity_store.local_state.set_value(_CHECKPOINT_KEY, entity_store.get_position())


def _can_merge(survivor: Memory, duplicate: Memory) -> bool:
    if duplicate.origin != Origin.DREAM or duplicate.pinned:
        return False
    return can_replace(survivor, duplicate) and can_replace(duplicate, survivor)
