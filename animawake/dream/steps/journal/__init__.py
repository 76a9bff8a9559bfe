"""Write the dream's journal: what came in, what was learned, and what needs a person."""

from collections.abc import Sequence

from animawake import clock
from animawake.dream import runs
from animawake.dream.context import StepContext
from animawake.dream.counters import StepCounter, StepCounters
from animawake.dream.digest import FIRSTHAND_ORIGINS, Remark, list_source_ids
from animawake.dream.llm.rewriting import rewrite_journal
from animawake.dream.llm.session import is_llm_configured
from animawake.dream.steps.journal import queries, remarks
from animawake.store.filters import MemoryFilter
from animawake.store.record_types import JOURNAL_RECORD
from animawake.text.sanitization import sanitize_text


def run_step(context: StepContext) -> StepCounters:
    entity_store = context.entity_store
    end_position = entity_store.get_position()
    checkpoint = context.get_checkpoint()
    new_filter = MemoryFilter(origins=FIRSTHAND_ORIGINS, after_position=checkpoint)
    changes = queries.list_notable_changes(entity_store, context.dream.id)
    intake = list(remarks.describe_new_memories(entity_store, new_filter))
    learning = remarks.describe_learning(entity_store, changes, checkpoint)
    maintenance = remarks.describe_maintenance(entity_store, changes, runs.get_dream(entity_store, context.dream.id))
    created_at = clock.now()
    paragraphs = [intake, learning, maintenance]
    # The language model may rewrite a night that had new memories, but never the paragraph that asks for action.
    if is_llm_configured(context) and entity_store.list_memories(new_filter, limit=1):
        narrative = rewrite_journal(context, [remark.text for remark in intake + learning])
        if narrative:
            paragraphs = [[Remark(narrative)], maintenance]
    journal = JOURNAL_RECORD.create_record(
        entity_store.derive_id(JOURNAL_RECORD, context.dream.id),
        created_at,
        body={},
        subject=context.dream.id,
        memory_ids=list_source_ids(intake + learning + maintenance),
        private={"text": _format_paragraphs(paragraphs)},
    )
    with context.begin_write() as writer:
        writer.add_items([journal])
        context.set_checkpoint(end_position)
    return {StepCounter.JOURNALS_WRITTEN: 1}


def _format_paragraphs(paragraphs: Sequence[Sequence[Remark]]) -> str:
    texts = [" ".join(remark.text for remark in paragraph) for paragraph in paragraphs if paragraph]
    return sanitize_text("\n\n".join(texts))
