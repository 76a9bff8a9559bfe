"""With a language model: after a grace period, compact each finished event and its practical details into a summary."""

import re
from collections.abc import Sequence
from datetime import timedelta
from typing import Annotated

from pydantic import Field

from animawake import clock
from animawake.dream import proposer, queries
from animawake.dream.context import StepContext, StepSkippedError
from animawake.dream.counters import RefusalReason, StepCounter, StepCounters
from animawake.dream.llm import grounding, rewriting
from animawake.dream.llm.session import use_llm
from animawake.dream.steps.extract.screening import PREFERENCE_DETAIL
from animawake.memory import events
from animawake.memory.audiences import get_audience_key
from animawake.memory.draft import Draft
from animawake.memory.events import Event
from animawake.models.llm.client import LlmClient, ResponseModel, create_label_field
from animawake.review.effects import AddMemory, HideMemory
from animawake.review.proposals import PROPOSAL_RECORD, ChangePlan, Risk
from animawake.search import embedding_cache
from animawake.search.nearest_neighbors import find_nearest_neighbors
from animawake.settings import ChangeKind
from animawake.store.enums import MemoryKind, MemoryStatus, Origin
from animawake.store.fields import TAG_FIELD
from animawake.store.items import Memory, derive_id
from animawake.store.keys import LocalKey

COMPACT_PROMPT = (
    "This event is over. List the ids of the other memories that were only its practical details, such as times, "
    "bookings and errands, and matter no longer. Never list a preference, a decision, or anything that is still true. "
    "Then sum up the event and those details in one or two sentences, in their own words, saying how it ended."
)

# suffix: the event's memory id; the hash of the event when its compaction was last attempted, or ""
EVENT_ATTEMPT_KEY = LocalKey[str]("lifecycle:event")
MIN_DETAIL_SIMILARITY = 0.45
MAX_DETAILS = 8
MAX_TEXT_LENGTH = 500  # characters, of a summary and of each memory that it replaces

_PREFERENCE_PATTERN = re.compile(
    r"\b(?:(?:dis)?likes?|loves?|hates?|enjoys?|favou?rite|allergic|always|never|usually)\b", re.IGNORECASE
)


class CompactionResponse(ResponseModel):
    details: list[Annotated[str, create_label_field("d")]] = Field(max_length=MAX_DETAILS)
    text: str


def run_step(context: StepContext) -> StepCounters:
    with use_llm(context) as client:
        if not proposer.is_kind_enabled(context, ChangeKind.COMPACTION):
            raise StepSkippedError("The policy for compaction is `off`")
        attempted_hashes = _refresh_tracked_events(context)
        today = clock.now().date()
        finished_by = today - timedelta(days=context.settings.lifecycle.grace_days)
        for memory in context.iter_items(list(context.entity_store.get_memories(attempted_hashes).values())):
            if memory.status != MemoryStatus.CURRENT or not (event := events.get_event(memory)):
                continue
            context.counters[StepCounter.OVERDUE_EVENTS] += event.is_overdue(today)
            event_hash = derive_id(event.model_dump())
            if not event.can_compact(finished_by) or _is_exempt(memory) or attempted_hashes[memory.id] == event_hash:
                continue
            if not proposer.get_remaining_proposal_quota(context, ChangeKind.COMPACTION):
                break
            plan = _plan_compaction(context, client, memory, event, event_hash)
            result = proposer.offer_plans(context, [plan] if plan else [])
            context.counters.update(result.counters)
            if not result.deferred:
                context.set_local_value(EVENT_ATTEMPT_KEY.with_suffix(memory.id), event_hash)
    return {}


def _refresh_tracked_events(context: StepContext) -> dict[str, str]:
    """Start tracking the events that are new since the checkpoint. Return `EVENT_ATTEMPT_KEY`'s values by memory id."""
    entity_store = context.entity_store
    checkpoint = context.get_checkpoint()
    end_position = entity_store.get_position()
    key_prefix = EVENT_ATTEMPT_KEY.with_suffix("")
    changes = entity_store.list_changes(field=events.EVENT_FIELD, after_position=checkpoint)
    event_ids = {change.subject for change in changes}.union(queries.list_event_memory_ids(entity_store, checkpoint))
    new_ids = event_ids - entity_store.local_state.get_values(key_prefix).keys()
    with context.begin_write():
        entity_store.local_state.set_values({EVENT_ATTEMPT_KEY.with_suffix(memory_id): "" for memory_id in new_ids})
        context.set_checkpoint(end_position)
    return entity_store.local_state.get_values(key_prefix)


def _plan_compaction(
    context: StepContext, client: LlmClient, memory: Memory, event: Event, event_hash: str
) -> ChangePlan | None:
    """Plan a summary that supersedes the event and its details. They remain searchable, as its evidence."""
    empty_plan = ChangePlan(kind=ChangeKind.COMPACTION, memories=(memory.id,), key=event_hash, reason="", effects=())
    if context.entity_store.list_records(PROPOSAL_RECORD, subject=empty_plan.operation_id):
        return None
    summary = _request_summary(context, client, memory, event)
    if not summary:
        return None
    text, sources = summary
    draft = Draft(
        id=context.entity_store.derive_id("compacted", memory.id, event_hash),
        text=text,
        kind=MemoryKind.FACT,
        origin=Origin.DREAM,
        at=event.since,
        project=memory.project,
        tags=tuple(sorted({tag for source in sources for tag in source.list_field_suffixes(TAG_FIELD)})),
        evidence=tuple(source.id for source in sources),
        details=events.build_event_details(event.model_copy(update={"keep_details": True})),  # compact it only once
    )
    hide_effects = [
        HideMemory(memory=source.id, status=MemoryStatus.SUPERSEDED, successor=draft.id)
        for source in sources
        if source.kind != MemoryKind.TRACE
    ]
    return empty_plan.model_copy(
        update={
            "reason": f"This event was {event.state}, with no work left. Its details stay reachable from the summary.",
            "effects": (AddMemory(draft=draft), *hide_effects),
            "evidence": draft.evidence[1:],
            "risk": Risk.MEDIUM,
            "usefulness": 0.3,
        }
    )


def _request_summary(
    context: StepContext, client: LlmClient, memory: Memory, event: Event
) -> tuple[str, Sequence[Memory]] | None:
    """Return the verified summary and its sources: `memory`, then the details that the model selected."""
    candidates = {f"d{number}": detail for number, detail in enumerate(_find_detail_candidates(context, memory), 1)}
    if not candidates:
        return None
    texts = {label: candidate.text for label, candidate in candidates.items()}
    evidence = {"event": memory.text, "state": event.state, "memories": texts}
    response = client.request_response("compact", COMPACT_PROMPT, evidence, CompactionResponse)
    if set(response.details) - candidates.keys():
        context.counters[RefusalReason.UNKNOWN_ID.counter] += 1
        return None
    if not response.details:
        return None
    sources = [memory, *(candidates[label] for label in dict.fromkeys(response.details))]
    source_texts = [*(source.text for source in sources), f"It was {event.state}."]
    text = rewriting.verify_text(context, response.text, source_texts, MAX_TEXT_LENGTH, client)
    return (text, sources) if text and not grounding.is_directive(text) else None


def _find_detail_candidates(context: StepContext, event_memory: Memory) -> list[Memory]:
    vectors = embedding_cache.get_vectors(context.entity_context, [event_memory])
    [neighbors] = find_nearest_neighbors(context.entity_context, vectors, [MemoryKind.FACT], 2 * MAX_DETAILS)
    similar_ids = [
        memory_id
        for memory_id, similarity in neighbors
        if similarity >= MIN_DETAIL_SIMILARITY and memory_id != event_memory.id
    ]
    candidates = [
        memory
        for memory in context.entity_store.get_memories_in_order(similar_ids)
        if not _is_exempt(memory) and not events.get_event(memory)
        if get_audience_key(memory) == get_audience_key(event_memory) and memory.project == event_memory.project
    ]
    return candidates[:MAX_DETAILS]


def _is_exempt(memory: Memory) -> bool:
    """Return whether `memory` is never compacted: a preference or a rule, or pinned, untrusted or too long."""
    is_preference = memory.get_detail(PREFERENCE_DETAIL) or _PREFERENCE_PATTERN.search(memory.text)
    if is_preference or grounding.is_directive(memory.text):
        return True
    return memory.pinned or not memory.is_trusted or len(memory.text) > MAX_TEXT_LENGTH
