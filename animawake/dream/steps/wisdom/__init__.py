"""Step 2: cluster related insights, and distill each cluster into one wisdom. Later insights join it as evidence."""

from collections import Counter
from collections.abc import Sequence

from animawake.dream.context import StepContext
from animawake.dream.counters import StepCounters
from animawake.dream.steps.wisdom import distillation, queries
from animawake.dream.steps.wisdom.evidence import InsightCluster
from animawake.dream.steps.wisdom.selection import iter_cluster_rounds
from animawake.store.enums import MemoryStatus

BATCH_SIZE = 100  # clusters per transaction


def run_step(context: StepContext) -> StepCounters:
    entity_store = context.entity_store
    end_position = entity_store.get_position()
    if not queries.has_relevant_changes(entity_store, context.get_checkpoint()):
        return {}
    counters = Counter[str]()
    forgotten_fingerprints = set(entity_store.get_forgotten_fingerprints())
    for clusters in iter_cluster_rounds(context):
        for batch in context.iter_batches(clusters, BATCH_SIZE):
            counters += _store_batch(context, batch, forgotten_fingerprints)
    context.set_checkpoint(end_position)
    return dict(counters)


def _store_batch(
    context: StepContext, clusters: Sequence[InsightCluster], forgotten_fingerprints: set[str | None]
) -> Counter[str]:
    """Draft the texts outside the transaction, then store the clusters whose insights are all still current."""
    drafts = [distillation.draft_wisdom(context, cluster) for cluster in clusters]
    counters = Counter[str]()
    with context.begin_write() as writer:
        insights = context.entity_store.get_memories(insight.id for cluster in clusters for insight in cluster.insights)
        current_ids = {insight.id for insight in insights.values() if insight.status == MemoryStatus.CURRENT}
        for cluster, draft in zip(clusters, drafts, strict=True):
            is_current = all(insight.id in current_ids for insight in cluster.insights)
            if is_current and not (draft and distillation.is_forgotten(cluster, forgotten_fingerprints)):
                counters += distillation.store_cluster(writer, cluster, draft)
    return counters
