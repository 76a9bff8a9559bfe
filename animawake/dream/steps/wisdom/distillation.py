"""Words the wisdom of a cluster, and writes the cluster's changes."""

from collections import Counter
from dataclasses import replace

from animawake.dream.context import StepContext
from animawake.dream.counters import StepCounter
from animawake.dream.llm import rewriting
from animawake.dream.steps.wisdom.evidence import INITIAL_EVIDENCE_DETAIL, InsightCluster, parse_lesson
from animawake.memory.commands import store_drafts
from animawake.memory.draft import Draft
from animawake.nlp.lessons import Lesson
from animawake.store.enums import MemoryKind, MemoryStatus, Origin
from animawake.store.fields import EVIDENCE_FIELD, MEMORY_STATUS_FIELD, PLAIN_TEXT_DETAIL
from animawake.store.items import Memory, compute_fingerprint
from animawake.store.writer import Writer
from animawake.text.formatting import format_sentence

MAX_REWRITE_SOURCES = 8  # insights


def draft_wisdom(context: StepContext, cluster: InsightCluster) -> Draft | None:
    """Return a draft if `cluster` needs a new text: the language model's, or else that of its clearest insight."""
    if not _needs_new_text(cluster):
        return None
    lessons = [parse_lesson(insight) for insight in cluster.insights]
    _, clearest = min(
        zip(lessons, cluster.insights, strict=True),
        key=lambda pair: (not pair[0].is_explicit, not pair[0].is_self_contained),
    )
    draft = Draft(text=_get_plain_text(clearest), kind=MemoryKind.WISDOM, origin=Origin.DREAM, evidence=(clearest.id,))
    sources = cluster.insights[:MAX_REWRITE_SOURCES]
    source_texts = [f"{insight.text}\n{insight.lesson or ''}".strip() for insight in sources]
    text = rewriting.rewrite_sources(context, rewriting.WISDOM_PROMPT, source_texts)
    if not text or any(Lesson.from_insight(text, text).contradicts_lesson(lesson) for lesson in lessons):
        return draft
    evidence = tuple(insight.id for insight in sources)
    return replace(draft, text=text, evidence=evidence, details=PLAIN_TEXT_DETAIL.build_dict(draft.text))


def is_forgotten(cluster: InsightCluster, forgotten_fingerprints: set[str | None]) -> bool:
    """Return whether a wisdom worded from any of `cluster`'s insights was forgotten."""
    return any(compute_fingerprint(_get_plain_text(insight)) in forgotten_fingerprints for insight in cluster.insights)


def store_cluster(writer: Writer, cluster: InsightCluster, draft: Draft | None) -> Counter[str]:
    """Retire, create, reword or strengthen `cluster`'s wisdom, and merge its duplicates. Return the counters."""
    counters = Counter[str]()
    wisdom = cluster.wisdom
    if wisdom and wisdom.origin == Origin.DREAM and cluster.removed_ids and len(cluster.insights) < 2:
        counters[StepCounter.RETIRED] += writer.hide_memory(wisdom.id, MemoryStatus.ARCHIVED)
        return counters
    if draft:
        wisdom_id, is_stored = _store_draft(writer, cluster, draft)
        counters[StepCounter.REWORDED if wisdom else StepCounter.DISTILLED] += is_stored
    elif wisdom:
        wisdom_id = wisdom.id
        additions = writer.set_fields(
            EVIDENCE_FIELD.with_suffix(insight_id).create_edit(wisdom_id, True) for insight_id in cluster.added_ids
        )
        writer.set_fields(
            EVIDENCE_FIELD.with_suffix(insight_id).create_edit(wisdom_id, None) for insight_id in cluster.removed_ids
        )
        counters[StepCounter.STRENGTHENED] += bool(additions)
    else:
        return counters
    for duplicate in cluster.duplicates:
        counters[StepCounter.DUPLICATE_WISDOMS_MERGED] += writer.hide_memory(
            duplicate.id, MemoryStatus.MERGED, wisdom_id
        )
    return counters


def _store_draft(writer: Writer, cluster: InsightCluster, draft: Draft) -> tuple[str, bool]:
    """Return the wisdom's id, and whether this call created or restored it."""
    insight_ids = sorted(insight.id for insight in cluster.insights)
    projects = {insight.project for insight in cluster.insights}
    superseded_id = cluster.wisdom.id if cluster.wisdom else None
    wisdom_id = writer.entity_store.derive_id("wisdom", insight_ids, superseded_id)
    draft = replace(
        draft,
        id=wisdom_id,
        project=projects.pop() if len(projects) == 1 else None,
        supersedes=superseded_id,
        details=draft.details | INITIAL_EVIDENCE_DETAIL.build_dict(insight_ids),
    )
    # The id already exists if the wisdom was retired for lack of evidence that has since been restored.
    is_stored = bool(store_drafts(writer, [draft]).memories) or writer.set_field(wisdom_id, MEMORY_STATUS_FIELD, None)
    other_ids = [insight_id for insight_id in insight_ids if insight_id not in draft.evidence]
    writer.set_fields(EVIDENCE_FIELD.with_suffix(insight_id).create_edit(wisdom_id, True) for insight_id in other_ids)
    return wisdom_id, is_stored


def _needs_new_text(cluster: InsightCluster) -> bool:
    """Return whether the cluster is new, or its wisdom was worded from an insight that is no longer evidence."""
    wisdom = cluster.wisdom
    if len(cluster.insights) < 2:
        return False
    if not wisdom:
        return True
    has_lost_source = wisdom.origin == Origin.DREAM and not cluster.removed_ids.isdisjoint(wisdom.sources)
    return has_lost_source and wisdom.text not in map(_get_plain_text, cluster.insights)


def _get_plain_text(insight: Memory) -> str:
    """Return the text that a wisdom takes from `insight` without a language model."""
    lesson = parse_lesson(insight)
    return format_sentence(lesson.advice) if lesson.is_explicit or lesson.is_self_contained else insight.text
