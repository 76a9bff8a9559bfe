"""Compare each new fact and insight with its nearest older neighbors, then mark conflicts and merge duplicates."""

from animawake.dream import proposer
from animawake.dream.context import SHARED_TIME_SECONDS, StepContext, StepSkippedError
from animawake.dream.counters import StepCounters
from animawake.dream.steps.reconcile.candidates import COMPARED_KINDS
from animawake.dream.steps.reconcile.comparer import MemoryComparer, compare_competing_corrections
from animawake.dream.steps.reconcile.resolution import resolve_open_comparisons
from animawake.errors import UnavailableError
from animawake.models.nli import NliModel
from animawake.review import decisions
from animawake.settings import ChangeKind

BATCH_SIZE = 40
MAX_COMPARISON_SECONDS = SHARED_TIME_SECONDS / 2  # a large import takes several nights, and starves no other step


def run_step(context: StepContext) -> StepCounters:
    if not any(proposer.is_kind_enabled(context, kind) for kind in (ChangeKind.MERGE, ChangeKind.CONFLICT)):
        raise StepSkippedError("Merges and conflicts are both off", "`animawake authority` says why")
    comparer = MemoryComparer(context, NliModel())
    decisions.withdraw_obsolete_proposals(context.entity_context)
    try:
        for batch in context.iter_new_memories(*COMPARED_KINDS, batch_size=BATCH_SIZE):
            if context.get_step_seconds() > MAX_COMPARISON_SECONDS:
                break
            records = [*compare_competing_corrections(context.entity_store, batch), *comparer.compare_batch(batch)]
            with context.begin_write() as writer:
                writer.add_items(records)
    except UnavailableError:
        context.counters.update(resolve_open_comparisons(context))  # stored comparisons need no model
        raise
    return resolve_open_comparisons(context)
