"""The sentences of the journal's three paragraphs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from animawake import clock
from animawake.dream import digest
from animawake.dream.counters import StepCounter
from animawake.dream.digest import Remark, quote_memory
from animawake.dream.runs import Dream, StepOutcome
from animawake.dream.steps.journal import queries
from animawake.memory.siblings import SIBLING_VIEW_RECORD
from animawake.memory.usage import USE_RECORDS, UseOutcome
from animawake.memory.views import build_memory_views, list_evidence_ids
from animawake.review.proposals import PROPOSAL_RECORD, count_waiting_proposals
from animawake.settings import ChangeKind
from animawake.store.entity_store import EntityStore
from animawake.store.enums import MemoryKind, MemoryStatus
from animawake.store.fields import CONFLICT_FIELD
from animawake.store.filters import MemoryFilter, MemoryOrder
from animawake.store.items import CREATED_FIELD, MEMORY_TOPIC, Change, Memory
from animawake.text.formatting import capitalize_first, format_count, join_with_and

WISDOM_STEP = "wisdom"
MAX_THEMES = 3
MAX_UNDATED_RANGE = timedelta(days=3)  # quotes from a longer range have dates
MIN_MENTION_SALIENCE = 0.3

USE_PHRASES = {UseOutcome.HELPED: ("It paid to follow", "up"), UseOutcome.MISLED: ("I was led astray by", "down")}
COUNTER_PHRASES = (  # the step, its counter, the phrase, and the counted noun
    ("extract", StepCounter.APPLIED, "learnt {} from conversation", "fact"),
    ("lifecycle", StepCounter.APPLIED, "summed up {}", "finished event"),
    ("graph", StepCounter.RELATIONS_FOUND, "added {} to my map", "relation"),
    ("sessions", StepCounter.SESSIONS_CLOSED, "closed {}", "idle session"),
    ("reflection", StepCounter.REFLECTIONS_WRITTEN, "wrote the week's reflection", ""),
)
SUMMARY_PREFIXES = {  # of the steps whose counters are all listed
    "gather": "From transcripts and notes",
    "gaps": "From your sources",
    "tidy": "In your notes",
}


def describe_new_memories(entity_store: EntityStore, new_filter: MemoryFilter) -> Iterator[Remark]:
    count_and_range = queries.get_count_and_time_range(entity_store, new_filter)
    if not count_and_range:
        yield Remark("A quiet night: nothing new had come in.")
        if trace := digest.find_fading_trace(entity_store, timedelta(days=1)):
            text = f"This one, from {clock.format_date(trace.at)}, is slowly fading: {quote_memory(trace)}."
            yield Remark.from_memories(text, trace)
        return
    memory_count, earliest_at, latest_at = count_and_range
    date_range = _format_date_range(earliest_at, latest_at)
    opening = f"I went through {format_count(memory_count, 'new memory', 'new memories')} from {date_range}"
    if themes := digest.describe_themes(entity_store, new_filter, max_count=MAX_THEMES):
        yield Remark(f"{opening}, where {themes.text} kept coming up.", themes.source_ids)
    else:
        yield Remark(f"{opening}.")
    fact_filter = replace(new_filter, kinds=[MemoryKind.FACT])
    if traces := digest.select_salient_traces(entity_store, new_filter, max_count=2 if memory_count < 100 else 3):
        quotes = digest.format_traces(traces, with_dates=latest_at - earliest_at > MAX_UNDATED_RANGE)
        yield Remark.from_memories(f"What stayed with me: {quotes}", *traces)
    elif facts := entity_store.list_memories(fact_filter, order=MemoryOrder.NEWEST, limit=1):
        yield Remark.from_memories(f"The latest thing I learnt: {quote_memory(facts[0])}.", *facts)
    elif traces := digest.select_salient_traces(
        entity_store, new_filter, max_count=1, min_salience=MIN_MENTION_SALIENCE
    ):
        quotes = digest.format_traces(traces, with_dates=False)
        yield Remark.from_memories(f"Nothing momentous, only this: {quotes}", *traces)


def describe_learning(entity_store: EntityStore, changes: Sequence[Change], checkpoint: int) -> list[Remark]:
    wisdom_remarks = list(_describe_wisdom_changes(entity_store, changes))
    previous_source_ids = wisdom_remarks[-1].source_ids if wisdom_remarks else ()
    return [
        *wisdom_remarks,
        *_describe_wisdom_uses(entity_store, checkpoint, previous_source_ids),
        *_describe_sibling_views(entity_store, changes),
    ]


def describe_maintenance(entity_store: EntityStore, changes: Sequence[Change], dream: Dream) -> list[Remark]:
    remarks = [
        *_describe_duplicates_and_conflicts(entity_store, changes),
        *_describe_proposed_connection(entity_store, changes),
        *_describe_step_results(dream),
    ]
    if waiting_count := count_waiting_proposals(entity_store):
        waiting = format_count(waiting_count, "proposal waits", "proposals wait").capitalize()
        remarks.append(Remark(f"{waiting} for your review."))
    return remarks


def _format_date_range(start_at: datetime, end_at: datetime) -> str:
    """Return a range such as "2 to 3 Jan 2027", which gives a shared month or year only once."""
    start_parts = clock.format_date(start_at).split()
    end_parts = clock.format_date(end_at).split()
    prefix_length = max((index + 1 for index in range(3) if start_parts[index] != end_parts[index]), default=0)
    return " ".join([*start_parts[:prefix_length], "to", *end_parts] if prefix_length else end_parts)


def _describe_wisdom_changes(entity_store: EntityStore, changes: Sequence[Change]) -> Iterator[Remark]:
    step_changes = [change for change in changes if change.cause == WISDOM_STEP]
    created_ids = {change.subject for change in step_changes if change.field == CREATED_FIELD}
    memories = entity_store.get_memories([*created_ids, *(change.subject for change in step_changes if change.value)])
    wisdoms = [memory for memory in memories.values() if memory.kind == MemoryKind.WISDOM]
    wisdoms.sort(key=lambda wisdom: (-len(list_evidence_ids(wisdom)), wisdom.id))

    distilled = [wisdom for wisdom in wisdoms if wisdom.id in created_ids and not wisdom.supersedes]
    for wisdom, phrase in zip(distilled, ("came together as new wisdom", "made another"), strict=False):
        text = f"{_format_evidence_count(wisdom).capitalize()} {phrase}: {quote_memory(wisdom)}."
        yield Remark.from_memories(text, wisdom)
    if len(distilled) > 2:
        yield Remark(f"I found {format_count(len(distilled) - 2, 'more pattern')} besides.")

    strengthened = [
        wisdom for wisdom in wisdoms if wisdom.id not in created_ids and wisdom.status == MemoryStatus.CURRENT
    ]
    for wisdom, phrase in zip(strengthened, ("I learnt an old lesson again", "Another came up again"), strict=False):
        text = f"{phrase}: {quote_memory(wisdom)} now rests on {_format_evidence_count(wisdom)}."
        yield Remark.from_memories(text, wisdom)

    if reworded := next((wisdom for wisdom in wisdoms if wisdom.id in created_ids and wisdom.supersedes), None):
        text = f"One wisdom's evidence had changed, so it now reads {quote_memory(reworded)}."
        yield Remark.from_memories(text, reworded)
    if retired := next((wisdom for wisdom in wisdoms if wisdom.status == MemoryStatus.ARCHIVED), None):
        text = f"I set aside a wisdom whose evidence no longer holds: {quote_memory(retired)}."
        yield Remark.from_memories(text, retired)


def _format_evidence_count(wisdom: Memory) -> str:
    return format_count(len(list_evidence_ids(wisdom)), "insight")


def _describe_wisdom_uses(
    entity_store: EntityStore, checkpoint: int, previous_source_ids: tuple[str, ...]
) -> Iterator[Remark]:
    """Name the wisdom that helped most and the one that misled most. One that was just quoted is called "it"."""
    for outcome, (phrase, direction) in USE_PHRASES.items():
        uses = entity_store.list_records(USE_RECORDS[outcome], after_position=checkpoint)
        use_counts = Counter(memory_id for use in uses for memory_id in use.memories)
        wisdoms = [
            memory
            for memory in entity_store.get_memories(use_counts).values()
            if memory.status == MemoryStatus.CURRENT and memory.kind == MemoryKind.WISDOM
        ]
        wisdoms.sort(key=lambda wisdom: (-use_counts[wisdom.id], wisdom.id))
        for view in build_memory_views(entity_store, wisdoms[:1]):
            is_just_quoted = outcome == UseOutcome.HELPED and previous_source_ids == (view.id,)
            reference = "it" if is_just_quoted else quote_memory(view)
            text = f"{phrase} {reference}, and my trust in it is {direction} to {view.confidence:.0%}."
            yield Remark.from_memories(text, view)


def _describe_sibling_views(entity_store: EntityStore, changes: Sequence[Change]) -> Iterator[Remark]:
    views = entity_store.get_records(
        change.subject for change in changes if change.topic == SIBLING_VIEW_RECORD and change.field == CREATED_FIELD
    )
    for view in list(views.values())[:2]:
        for observation in entity_store.get_memories(view.memories[:1]).values():
            text = f"I know {capitalize_first(str(observation.about))} a little better: {quote_memory(observation)}."
            yield Remark.from_memories(text, observation)


def _describe_duplicates_and_conflicts(entity_store: EntityStore, changes: Sequence[Change]) -> Iterator[Remark]:
    memory_changes = [change for change in changes if change.topic == MEMORY_TOPIC and change.cause != WISDOM_STEP]
    changed_memories = entity_store.get_memories(change.subject for change in memory_changes).values()
    trusted = {memory.id: memory for memory in changed_memories if memory.is_trusted}
    if merged := [memory for memory in trusted.values() if memory.status == MemoryStatus.MERGED]:
        separator = ": " if len(merged) == 1 else ", such as "
        text = f"I folded away {format_count(len(merged), 'duplicate')}{separator}{quote_memory(merged[0])}."
        yield Remark.from_memories(text, merged[0])
    conflicts = set()
    for change in memory_changes:
        other_id = change.field.removeprefix(CONFLICT_FIELD.with_suffix(""))
        if change.value and change.subject in trusted and other_id in trusted:
            conflicts.add(tuple(sorted((change.subject, other_id))))
    if conflicts:
        older, newer = sorted((trusted[memory_id] for memory_id in min(conflicts)), key=lambda memory: memory.at)
        text = f"Two memories disagree: {quote_memory(older)} and, later, {quote_memory(newer)}."
        if other_count := len(conflicts) - 1:
            text += f" So {'does' if other_count == 1 else 'do'} {format_count(other_count, 'other pair')}."
        yield Remark.from_memories(text, older, newer)


def _describe_proposed_connection(entity_store: EntityStore, changes: Sequence[Change]) -> Iterator[Remark]:
    proposal_ids = [change.subject for change in changes if change.topic == PROPOSAL_RECORD]
    proposals = entity_store.get_records_of_type(PROPOSAL_RECORD, proposal_ids).values()
    if connection := next((proposal for proposal in proposals if proposal.body["kind"] == ChangeKind.CONNECTION), None):
        pair = [
            memory for memory in entity_store.get_memories(connection.body["memories"]).values() if memory.is_trusted
        ]
        if len(pair) == 2:
            text = f"I wonder whether {quote_memory(pair[0])} has to do with {quote_memory(pair[1])}."
            yield Remark.from_memories(text, *pair)


def _describe_step_results(dream: Dream) -> Iterator[Remark]:
    counts_by_step = {step.name: step.counts for step in dream.steps}
    phrases = [
        phrase.format(format_count(count, noun))
        for step_name, counter, phrase, noun in COUNTER_PHRASES
        if (count := counts_by_step.get(step_name, {}).get(counter))
    ]
    if phrases:
        yield Remark(f"Before morning I {join_with_and(phrases)}.")
    for step in dream.steps:
        if step.outcome == StepOutcome.DONE and step.name in SUMMARY_PREFIXES and any(step.counts.values()):
            yield Remark(f"{SUMMARY_PREFIXES[step.name]}: {step.summary}.")
    unfinished = [
        step
        for step in dream.steps
        if step.outcome == StepOutcome.FAILED or (step.outcome == StepOutcome.SKIPPED and step.number)
    ]
    if unfinished:
        yield Remark(f"I could not finish {join_with_and([step.name for step in unfinished])}. {unfinished[0].reason}")
