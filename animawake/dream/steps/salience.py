"""Step 9: score the salience of new traces. A decision or a life event scores high, and a greeting low."""

from animawake.dream.context import StepContext
from animawake.dream.counters import StepCounter, StepCounters
from animawake.nlp.salience import score_salience
from animawake.search import embedding_cache
from animawake.store.enums import MemoryKind
from animawake.store.fields import SALIENCE_FIELD
from animawake.text.sentences import strip_markup


def run_step(context: StepContext) -> StepCounters:
    scored_count = 0
    for batch in context.iter_new_memories(MemoryKind.TRACE):
        traces = [trace for trace in batch if trace.salience is None]
        if not traces:
            continue
        embedder = embedding_cache.get_embedder(context.entity_context)
        texts = [strip_markup(trace.text, trace.speaker) for trace in traces]
        scores = score_salience(embedder, texts, embedding_cache.get_vectors(context.entity_context, traces))
        edits = [SALIENCE_FIELD.create_edit(trace.id, score) for trace, score in zip(traces, scores, strict=True)]
        with context.begin_write() as writer:
            scored_count += len(writer.set_fields(edits))
    return {StepCounter.TRACES_SCORED: scored_count}
