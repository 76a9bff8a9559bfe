"""The Growth tab's data: the outcome of each night, time series and totals."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from enum import StrEnum, auto
from itertools import accumulate, groupby

from animawake import clock
from animawake.api.entity import Entity
from animawake.api.viewmodels import queries
from animawake.dream.counters import StepCounter
from animawake.dream.runs import Dream, DreamStatus, DreamTrigger, RunnerLocation
from animawake.memory import decay
from animawake.memory.usage import USE_RECORDS, UseOutcome
from animawake.store.enums import MemoryKind, MemoryStatus
from animawake.text.formatting import format_counter

type TimeSeries = list[tuple[date, float]]  # a point for each day on which the value changed, oldest first

# The keys of both are a step's name and one of its counters.
TOTAL_TITLES = {
    ("embeddings", StepCounter.EMBEDDED): "Embeddings processed",
    ("wisdom", StepCounter.DISTILLED): "Wisdom distilled",
    ("tags", StepCounter.MEMORIES_TAGGED): "Memories tagged",
    ("sessions", StepCounter.SESSIONS_CLOSED): "Sessions closed",
}
SUMMARY_LABELS = {
    ("wisdom", StepCounter.DISTILLED): "wisdoms distilled",
    ("wisdom", StepCounter.STRENGTHENED): "wisdoms strengthened",
    ("reconcile", StepCounter.CONFLICTS_MARKED): "conflicts found",
    ("reconcile", StepCounter.DUPLICATES_MERGED): "duplicates merged",
    ("embeddings", StepCounter.EMBEDDED): "memories embedded",
}
MAX_SUMMARY_ITEMS = 3


class NightOutcome(StrEnum):
    """From worst to best. Each value is also a role in `window.qss`."""

    MISSED = auto()
    FAILED = auto()
    SERVER = auto()
    CAUGHT_UP = auto()
    DREAMT = auto()


@dataclass(frozen=True)
class NightSummary:
    outcome: NightOutcome
    dream_id: str


@dataclass(frozen=True)
class Trends:
    """Covers only the memories that are current today."""

    memories: TimeSeries
    wisdom: TimeSeries
    confidence: TimeSeries  # the mean over all wisdom


def summarize_nights(dreams: Sequence[Dream]) -> dict[date, NightSummary]:
    """Return each night's best outcome, with the latest dream that had it. `dreams` are newest first."""
    ranks = {outcome: rank for rank, outcome in enumerate(NightOutcome)}
    summaries: dict[date, NightSummary] = {}
    for dream in dreams:
        outcome = _get_night_outcome(dream)
        best = summaries.get(dream.night)
        if outcome and (not best or ranks[outcome] > ranks[best.outcome]):
            summaries[dream.night] = NightSummary(outcome, dream.id)
    return summaries


def group_missed_nights(dreams: Sequence[Dream]) -> list[list[Dream]]:
    """Return a group for each run of consecutive missed nights, and a group of one for every other dream."""
    groups = groupby(dreams, lambda dream: None if dream.status == DreamStatus.MISSED_STALE else dream.id)
    return [list(group) for _, group in groups]


def compute_trends(entity: Entity) -> Trends:
    daily_counts = queries.count_current_memories_by_day(entity.entity_context.entity_store)
    return Trends(
        memories=_compute_running_total(daily_counts),
        wisdom=_compute_running_total(count for count in daily_counts if count.kind == MemoryKind.WISDOM),
        confidence=_compute_confidence_series(entity),
    )


def compute_totals(entity: Entity) -> dict[str, int]:
    """Return the totals by title. The counters of an undone dream are excluded."""
    dreams = entity.dreams.list()
    steps = [step for dream in dreams if not dream.undone for step in dream.steps]
    totals = {"Dreams": sum(dream.has_succeeded for dream in dreams)}
    for (step_name, counter), title in TOTAL_TITLES.items():
        totals[title] = sum(step.counts.get(counter, 0) for step in steps if step.name == step_name)
    return totals


def summarize_dream(dream: Dream) -> str:
    """Return the most important counters of `dream` as one phrase."""
    counts = {(step.name, counter): count for step in dream.steps for counter, count in step.counts.items()}
    phrases = [format_counter(counts[key], label) for key, label in SUMMARY_LABELS.items() if counts.get(key)]
    return ", ".join(phrases[:MAX_SUMMARY_ITEMS]) or "A quiet night"


def _get_night_outcome(dream: Dream) -> NightOutcome | None:
    if dream.has_succeeded:
        if dream.where == RunnerLocation.SERVER:
            return NightOutcome.SERVER
        return NightOutcome.CAUGHT_UP if dream.trigger == DreamTrigger.CATCH_UP else NightOutcome.DREAMT
    if dream.has_failed:
        return NightOutcome.FAILED
    return NightOutcome.MISSED if dream.status == DreamStatus.MISSED_STALE else None


def _compute_running_total(daily_counts: Iterable[queries.DailyCount]) -> TimeSeries:
    """Count a memory that is dated in the future on today's date."""
    today = clock.now().date()
    counts_by_day = Counter[date]()
    for daily_count in daily_counts:
        counts_by_day[min(daily_count.day, today)] += daily_count.memory_count
    days = sorted(counts_by_day)
    return list(zip(days, accumulate(counts_by_day[day] for day in days), strict=True))


def _compute_confidence_series(entity: Entity) -> TimeSeries:
    """Replay the creation of each wisdom, and the use outcomes that dreams have already applied to it."""
    entity_store = entity.entity_context.entity_store
    wisdoms = entity.memories(MemoryKind.WISDOM)
    evidence = entity_store.get_memories(memory_id for wisdom in wisdoms for memory_id in wisdom.evidence)
    current_evidence_ids = {memory.id for memory in evidence.values() if memory.status == MemoryStatus.CURRENT}
    # The uses of a merged duplicate count for the wisdom that it was merged into.
    wisdom_by_id = {memory_id: wisdom for wisdom in wisdoms for memory_id in (wisdom.id, *wisdom.merged)}

    # An event is a wisdom's id with an outcome, or with None for its creation.
    events_by_day: dict[date, list[tuple[str, UseOutcome | None]]] = defaultdict(list)
    for wisdom in wisdoms:
        events_by_day[wisdom.at.date()].append((wisdom.id, None))
    applied_until = decay.get_decay_times(entity_store).confidence or clock.EPOCH
    for outcome in (UseOutcome.HELPED, UseOutcome.MISLED):
        for use in entity_store.list_records(USE_RECORDS[outcome], until=applied_until):
            for wisdom in filter(None, map(wisdom_by_id.get, use.memories)):
                events_by_day[max(use.at, wisdom.at).date()].append((wisdom.id, outcome))

    event_counts = Counter[tuple[str, UseOutcome | None]]()
    confidence_by_id: dict[str, float] = {}
    series: TimeSeries = []
    for day, events in sorted(events_by_day.items()):
        event_counts.update(events)
        for wisdom_id, _ in events:
            confidence_by_id[wisdom_id] = decay.compute_confidence(
                MemoryKind.WISDOM,
                len(current_evidence_ids.intersection(wisdom_by_id[wisdom_id].evidence)),
                event_counts[wisdom_id, UseOutcome.HELPED],
                event_counts[wisdom_id, UseOutcome.MISLED],
            )
        series.append((day, sum(confidence_by_id.values()) / len(confidence_by_id)))
    return series
