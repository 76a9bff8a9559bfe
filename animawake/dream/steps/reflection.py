"""Once a week, store a reflection on the week's themes, its new wisdom, and what is fading."""

from dataclasses import replace
from datetime import datetime, timedelta

from animawake import clock
from animawake.dream import digest
from animawake.dream.context import StepContext
from animawake.dream.counters import StepCounter, StepCounters
from animawake.dream.digest import FIRSTHAND_ORIGINS, Remark, quote_memory
from animawake.dream.llm import rewriting
from animawake.memory.commands import store_drafts
from animawake.memory.draft import Draft
from animawake.search import embedding_cache
from animawake.store.entity_store import EntityStore
from animawake.store.enums import MemoryKind, Origin
from animawake.store.fields import EVIDENCE_FIELD
from animawake.store.filters import MemoryFilter, MemoryOrder
from animawake.text.formatting import format_count, join_with_and
from animawake.text.sanitization import sanitize_text

WEEK = timedelta(days=7)
MAX_THEMES = 4
MAX_QUOTES = 3  # of traces, and of wisdoms
MAX_PRINCIPLE_CANDIDATES = 12  # wisdoms


def run_step(context: StepContext) -> StepCounters:
    entity_store = context.entity_store
    tonight = clock.get_current_night()
    since = _find_period_start(entity_store, clock.get_night_start(tonight - WEEK))
    if since is None:
        return {}
    remarks = [*_describe_week(entity_store, since), *_describe_principle(context, since)]
    source_ids = digest.list_source_ids(remarks)
    if not source_ids:
        return {}
    draft = Draft(
        id=entity_store.derive_id("reflection", tonight.isocalendar()[:2]),
        text=sanitize_text("\n".join(remark.text for remark in remarks)),
        kind=MemoryKind.REFLECTION,
        origin=Origin.DREAM,
        evidence=tuple(source_ids),
    )
    with context.begin_write() as writer:
        reflections = store_drafts(writer, [draft]).memories
    embedding_cache.get_vectors(context.entity_context, reflections)  # embeds them, since step 1 has already run
    return {StepCounter.REFLECTIONS_WRITTEN: len(reflections)}


def _find_period_start(entity_store: EntityStore, week_start: datetime) -> datetime | None:
    """Return when the period to reflect on starts, or None if the last reflection or the first memory is too recent."""
    first_day_end = week_start + timedelta(days=1)
    reflection_filter = MemoryFilter(
        status=None, kinds=[MemoryKind.REFLECTION], since=week_start, until=clock.get_max_valid_time()
    )
    reflections = entity_store.list_memories(reflection_filter, order=MemoryOrder.OLDEST)
    if reflections and reflections[-1].at >= first_day_end:
        return None
    oldest = entity_store.list_memories(MemoryFilter(origins=FIRSTHAND_ORIGINS), order=MemoryOrder.OLDEST, limit=1)
    if not oldest or oldest[0].at >= first_day_end:
        return None
    return reflections[-1].at if reflections else week_start


def _describe_week(entity_store: EntityStore, since: datetime) -> list[Remark]:
    week_filter = MemoryFilter(
        origins=FIRSTHAND_ORIGINS, recorded_since=since, recorded_until=clock.get_max_valid_time()
    )
    # Imported history counts as the week's news only if there is almost no other.
    if entity_store.count_memories(dated_filter := replace(week_filter, since=since)) > 2:
        week_filter = dated_filter
    remarks = [_describe_volume(entity_store, week_filter)]
    if salient_traces := digest.select_salient_traces(entity_store, week_filter, max_count=MAX_QUOTES):
        text = f"What mattered most: {digest.format_traces(salient_traces, with_dates=True)}"
        remarks.append(Remark.from_memories(text, *salient_traces))
    if wisdoms := entity_store.list_memories(MemoryFilter(kinds=[MemoryKind.WISDOM], recorded_since=since)):
        quoted = sorted(wisdoms, key=lambda wisdom: -len(wisdom.list_field_suffixes(EVIDENCE_FIELD)))[:MAX_QUOTES]
        phrases = [quote_memory(wisdom) for wisdom in quoted]
        if len(wisdoms) > MAX_QUOTES:
            phrases.append(format_count(len(wisdoms) - MAX_QUOTES, "other"))
        remarks.append(Remark.from_memories(f"New wisdom: {join_with_and(phrases)}.", *quoted))
    if (fading_trace := digest.find_fading_trace(entity_store, WEEK)) and fading_trace not in salient_traces:
        text = f"Fading, for lack of use: {quote_memory(fading_trace)}, from {clock.format_date(fading_trace.at)}."
        remarks.append(Remark.from_memories(text, fading_trace))
    return remarks


def _describe_volume(entity_store: EntityStore, week_filter: MemoryFilter) -> Remark:
    memory_count = format_count(entity_store.count_memories(week_filter), "new memory", "new memories")
    opening = f"The week to {clock.format_date(clock.now())} brought {memory_count}"
    if themes := digest.describe_themes(entity_store, week_filter, max_count=MAX_THEMES):
        return Remark(f"{opening}, where {themes.text} kept coming up.", themes.source_ids)
    return Remark.from_memories(f"{opening}.", *entity_store.list_memories(week_filter, limit=1))


def _describe_principle(context: StepContext, since: datetime) -> list[Remark]:
    """Ask the language model, if there is one, for a principle behind the latest wisdoms, if any of them is new."""
    wisdoms = context.entity_store.list_memories(
        MemoryFilter(kinds=[MemoryKind.WISDOM]), order=MemoryOrder.NEWEST, limit=MAX_PRINCIPLE_CANDIDATES
    )
    has_new_wisdom = any(wisdom.recorded_at >= since for wisdom in wisdoms)
    if not has_new_wisdom or not (principle := rewriting.find_principle(context, wisdoms)):
        return []
    text, sources = principle
    return [Remark.from_memories(f"A principle behind {format_count(len(sources), 'wisdom')}: {text}", *sources)]
