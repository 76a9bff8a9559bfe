"""Lint each notes directory, count its issues, and propose repairs if the source opts in."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count

from animawake import clock
from animawake.dream import proposer
from animawake.dream.context import StepContext, StepSkippedError
from animawake.dream.counters import StepCounter, StepCounters
from animawake.dream.local_keys import UNSAFE_REPAIRS_KEY
from animawake.errors import Problem, UnavailableError
from animawake.review import proposals
from animawake.review.file_effects import EditFiles
from animawake.review.proposals import FINAL_STATUSES, PROPOSAL_RECORD, ChangePlan, ProposalStatus, Risk
from animawake.settings import ChangeKind, NotesSource
from animawake.sources.configured import get_configured_sources
from animawake.sources.notes import mirror, repairs
from animawake.sources.notes.chunks import find_chunk_line
from animawake.sources.notes.linter import LintIssueKind, NotesLinter
from animawake.sources.notes.repairs import Repair, RepairOperation
from animawake.store.entity_store import EntityStore
from animawake.store.fields import NOTE_PATH_DETAIL, NOTE_SOURCE_DETAIL

MAX_WAITING_REPAIRS = 30  # per source; a longer queue would only become stale
COUNTERS_BY_ISSUE_KIND = {
    LintIssueKind.BROKEN_LINK: StepCounter.LINKS_BROKEN,
    LintIssueKind.ORPHAN: StepCounter.DOCUMENTS_ORPHANED,
    LintIssueKind.DUPLICATE: StepCounter.PAGES_DUPLICATED,
    LintIssueKind.RULE: StepCounter.RULES_BROKEN,
    LintIssueKind.OVERGROWN: StepCounter.PAGES_OVERGROWN,
    LintIssueKind.UNREAD: StepCounter.NOTES_UNREADABLE,
}
# Merges come first: after any other repair to one of two copies, they would no longer be detected as copies.
USEFULNESS_BY_OPERATION = {
    RepairOperation.MERGE_PAGES: 0.55,
    RepairOperation.FIX_LINKS: 0.5,
    RepairOperation.MARK_CONFLICT: 0.4,
    RepairOperation.LIST_ORPHANS: 0.2,
    RepairOperation.REMOVE_WHITESPACE: 0.1,
}
DEFAULT_USEFULNESS = 0.3
MEDIUM_RISK_OPERATIONS = (RepairOperation.MOVE_PAGE, RepairOperation.MERGE_PAGES, RepairOperation.SPLIT_PAGE)


def run_step(context: StepContext) -> StepCounters:
    sources = get_configured_sources(context.entity_context, NotesSource)
    counters = Counter[str]()
    problems: list[Problem] = []
    for source_name, source in sources.items():
        try:
            linter = mirror.create_linter(context.entity_store, source_name, source)
        except UnavailableError as error:
            problems.append(error.problem)
            continue
        counters.update(COUNTERS_BY_ISSUE_KIND[issue.kind] for issue in linter.find_issues())
        if source.repairs and not linter.listing.offline and proposer.is_kind_enabled(context, ChangeKind.FILE):
            counters[StepCounter.REPAIRS_PROPOSED] += _propose_repairs(context, source_name, linter)
    if problems and len(problems) == len(sources):
        raise StepSkippedError.from_problems(problems)
    return dict(counters)


def _propose_repairs(context: StepContext, source_name: str, linter: NotesLinter) -> int:
    """Return the number of repairs queued. No two waiting repairs share a file, so none invalidates another."""
    entity_store = context.entity_store
    waiting_plans = [
        plan
        for record in proposals.list_waiting_proposals(entity_store)
        if (plan := proposals.load_applicable_plan(context.entity_context, record))
    ]
    waiting_edits = [
        effect
        for plan in waiting_plans
        for effect in plan.effects
        if isinstance(effect, EditFiles) and effect.source == source_name
    ]
    reserved_paths = {file.path for effect in waiting_edits for file in effect.change.files}
    quota = min(
        proposer.get_remaining_proposal_quota(context, ChangeKind.FILE), MAX_WAITING_REPAIRS - len(waiting_edits)
    )
    unsafe_key = UNSAFE_REPAIRS_KEY.with_suffix(source_name)
    unsafe_ids = set(entity_store.local_state.get_value(unsafe_key) or ())  # saves reading their files every night
    queued_count = 0
    for repair in _list_repairs_by_priority(context, source_name, linter, waiting_plans):
        if queued_count >= quota or not context.has_time_left():
            break
        if reserved_paths.intersection(repair.paths) or not (plan := _create_plan(entity_store, source_name, repair)):
            continue
        digests = [linter.pages[path].digest for path in repair.paths]
        attempt_id = entity_store.derive_id(plan.operation_id, repair.summary, digests)
        if attempt_id in unsafe_ids or not (change := repairs.build_change_set(linter, repair)):
            unsafe_ids.add(attempt_id)
        elif reserved_paths.isdisjoint(changed_paths := {file.path for file in change.files}):
            plan = plan.model_copy(update={"effects": (EditFiles(source=source_name, change=change),)})
            queued_count += len(proposer.offer_plans(context, [plan]).queued)
            reserved_paths |= changed_paths
    context.set_local_value(unsafe_key, sorted(unsafe_ids) or None)
    return queued_count


def _list_repairs_by_priority(
    context: StepContext, source_name: str, linter: NotesLinter, waiting_plans: Sequence[ChangePlan]
) -> list[Repair]:
    """Order the repairs by how well they match the dream's focus, then by usefulness."""
    focus_words = (context.dream.focus or "").casefold().split()
    callouts = _create_conflict_callouts(context.entity_store, source_name, linter, waiting_plans)
    return sorted(
        [*repairs.find_repairs(linter), *callouts],
        key=lambda repair: (-sum(word in repair.summary.casefold() for word in focus_words), -_get_usefulness(repair)),
    )


def _create_plan(entity_store: EntityStore, source_name: str, repair: Repair) -> ChangePlan | None:
    """Return a plan without effects. An accepted repair may be needed again; a rejected or undone one gives None."""
    for accepted_count in count():
        plan = ChangePlan(
            kind=ChangeKind.FILE,
            memories=repair.memory_ids,
            key=entity_store.derive_id(source_name, repair.operation, repair.subject, accepted_count),
            reason=f"{repair.summary}.",
            effects=(),
            risk=Risk.MEDIUM if repair.operation in MEDIUM_RISK_OPERATIONS else Risk.LOW,
            usefulness=_get_usefulness(repair),
        )
        decided = entity_store.list_records(PROPOSAL_RECORD, subject=plan.operation_id, status=FINAL_STATUSES)
        if not decided:
            return plan
        if repair.memory_ids or any(proposal.status != ProposalStatus.ACCEPTED for proposal in decided):
            break
    return None


def _create_conflict_callouts(
    entity_store: EntityStore, source_name: str, linter: NotesLinter, waiting_plans: Sequence[ChangePlan]
) -> Iterator[Repair]:
    """Yield a callout for each waiting conflict, on the older of its memories that come from this source's notes."""
    for plan in waiting_plans:
        if plan.kind != ChangeKind.CONFLICT or len(plan.memories) != 2:
            continue
        pair = sorted(entity_store.get_memories(plan.memories).values(), key=lambda memory: memory.at)
        paths = {
            memory.id: memory.get_detail(NOTE_PATH_DETAIL)
            for memory in pair
            if memory.get_detail(NOTE_SOURCE_DETAIL) == source_name
        }
        for memory, other in (pair, pair[::-1]):
            if (path := paths.get(memory.id)) and path in linter.pages:
                other_location = paths.get(other.id) or f"the memory {other.id[:8]} of {clock.format_date(other.at)}"
                find_line = partial(find_chunk_line, memory.id, entity_store.name, source_name, path)
                yield repairs.create_conflict_callout(linter, path, find_line, other_location, plan.memories)
                break


def _get_usefulness(repair: Repair) -> float:
    return USEFULNESS_BY_OPERATION.get(repair.operation, DEFAULT_USEFULNESS)
