"""Write the night's flourishing report. For an entity that syncs with a server, the server's dream writes it."""

from dataclasses import asdict
from datetime import date, datetime, timedelta

from animawake import clock
from animawake.dream.context import StepContext, StepSkippedError
from animawake.dream.counters import StepCounter, StepCounters
from animawake.dream.report import (
    REPORT_RECORD,
    Figure,
    FigureName,
    FlourishingReport,
    Highlight,
    HighlightName,
    ReportBody,
    list_reports,
)
from animawake.dream.steps.report import assessment, queries
from animawake.memory.usage import UseOutcome
from animawake.store.entity_store import EntityStore
from animawake.store.enums import MemoryStatus
from animawake.store.fields import SYNC_STATE_KEY

WEEK = timedelta(days=7)
MAX_BASELINE_CANDIDATES = 9  # reports
MAX_HIGHLIGHT_CANDIDATES = 10  # memories
HIGHLIGHTED_OUTCOMES = {
    HighlightName.HELPED_MOST: UseOutcome.HELPED,
    HighlightName.MISLED_MOST: UseOutcome.MISLED,
    HighlightName.RECALLED_MOST: UseOutcome.USE,
}


def run_step(context: StepContext) -> StepCounters:
    entity_store = context.entity_store
    if entity_store.local_state.get_value(SYNC_STATE_KEY):
        raise StepSkippedError("The server writes this entity's report")
    report_id = entity_store.derive_id(REPORT_RECORD, context.dream.night)
    if entity_store.get_records([report_id]):
        return {}
    now = clock.now()
    record = REPORT_RECORD.create_record(
        report_id, now, body=_build_report_body(entity_store, context.dream.night, now)
    )
    with context.begin_write() as writer:
        return {StepCounter.REPORT_WRITTEN: len(writer.add_items([record]))}


def _build_report_body(entity_store: EntityStore, night: date, now: datetime) -> ReportBody:
    """Return the report as it is stored: counts and ids, never a memory's text."""
    since = now - WEEK
    baseline = _find_baseline(entity_store, night)
    figures = queries.compute_figures(entity_store, since, now)
    for baseline_figure in baseline.figures if baseline else ():
        if figure := figures.get(baseline_figure.name):
            figure.before = baseline_figure.value
    highlight_ids = _find_highlight_ids(entity_store, figures, since, now)
    standing, advice = assessment.assess_week(figures, highlight_ids)
    body = ReportBody(
        night=night.isoformat(),
        since=since.isoformat().replace("+00:00", "Z"),
        standing=standing,
        summary=assessment.format_summary(figures),
        advice=str(advice),
        compared_with=baseline.night.isoformat() if baseline else None,
        figures=[figure.model_dump(mode="json") for figure in figures.values()],
        highlights=[Highlight(name=name, id=memory_id).model_dump() for name, memory_id in highlight_ids.items()],
    )
    if advice.action:
        body["advice_problem"] = asdict(advice)
    return body


def _find_baseline(entity_store: EntityStore, night: date) -> FlourishingReport | None:
    """Return the latest report from at least a week before `night`, or else the oldest recent one."""
    earlier = [report for report in list_reports(entity_store, limit=MAX_BASELINE_CANDIDATES) if report.night < night]
    return next((report for report in earlier if report.night <= night - WEEK), earlier[-1] if earlier else None)


def _find_highlight_ids(
    entity_store: EntityStore, figures: dict[str, Figure], since: datetime, until: datetime
) -> dict[HighlightName, str]:
    """Map each highlight to the id of its best candidate that is still current."""
    rankings = {HighlightName.NEWLY_LEARNED: figures[FigureName.WISDOMS_FORMED].ids[:1]}
    for name, outcome in HIGHLIGHTED_OUTCOMES.items():
        use_counts = queries.count_uses(entity_store, outcome, since, until)
        rankings[name] = [memory_id for memory_id, _ in use_counts.most_common(MAX_HIGHLIGHT_CANDIDATES)]
    highlight_ids: dict[HighlightName, str] = {}
    for name, memory_ids in rankings.items():
        for memory in entity_store.get_memories_in_order(memory_ids):
            if memory.status == MemoryStatus.CURRENT:
                highlight_ids.setdefault(name, memory.id)
    return highlight_ids
