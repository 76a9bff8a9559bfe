"""Turns an excerpt into plans: candidates are drafted, validated by rules, verified, and deduplicated."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from animawake.dream.context import StepContext
from animawake.dream.counters import RefusalReason, StepCounter
from animawake.dream.llm import grounding
from animawake.dream.steps.extract import drafting, screening
from animawake.dream.steps.extract.drafting import Excerpt
from animawake.dream.steps.extract.screening import CERTAIN_DETAIL, PREFERENCE_DETAIL, QUOTE_DETAIL, ValidatedCandidate
from animawake.errors import UnavailableError
from animawake.memory import events
from animawake.memory.audiences import get_audience_key
from animawake.memory.draft import Draft
from animawake.memory.events import Event
from animawake.models.llm.client import LlmClient
from animawake.models.nli import NliModel, load_nli_model
from animawake.nlp.statements.comparison import PairSide, compare_statements
from animawake.nlp.statements.relation import StatementRelation
from animawake.review.effects import AddMemory, HideMemory
from animawake.review.proposals import ChangePlan, Risk
from animawake.search import embedding_cache
from animawake.search.nearest_neighbors import find_nearest_neighbors
from animawake.settings import ChangeKind
from animawake.store.enums import MemoryKind, MemoryStatus, Origin
from animawake.store.fields import TAG_FIELD
from animawake.store.items import Memory

AMENDABLE_KINDS = (MemoryKind.FACT, MemoryKind.INSIGHT)
MAX_AMENDABLE_LENGTH = screening.MAX_TEXT_LENGTH * 1.5
MAX_KNOWN_MEMORIES = 6  # shown to the model with an excerpt
MAX_NEIGHBORS = 3
MIN_RELATED_SIMILARITY = 0.35  # for a memory to be shown to the model
MIN_DUPLICATE_SIMILARITY = 0.7  # for a memory to be compared with a candidate
OVERLAP_RELATIONS = (StatementRelation.SAME, StatementRelation.LIKELY_SAME, StatementRelation.NARROWS)
RISKS_BY_KIND = {ChangeKind.FACT: Risk.LOW, ChangeKind.RULE: Risk.HIGH}


@dataclass
class ExtractionPlanner:
    context: StepContext
    client: LlmClient
    _pending_texts: list[str] = field(default_factory=list)  # of the plans that await a decision

    @cached_property
    def _nli_model(self) -> NliModel | None:
        """Without it no plan is proven, so all wait for a person."""
        try:
            return load_nli_model()
        except UnavailableError:
            return None

    def add_pending_plans(self, plans: Iterable[ChangePlan]) -> None:
        """Refuse any later candidate that restates a memory that `plans` would add."""
        self._pending_texts += [
            screening.strip_attribution(effect.draft.text)
            for plan in plans
            for effect in plan.effects
            if isinstance(effect, AddMemory)
        ]

    def plan_excerpt(self, messages: Sequence[Memory], later_messages: Sequence[Memory]) -> list[ChangePlan]:
        excerpt = Excerpt.from_memories(messages, self._find_related_memories(messages))
        valid_candidates = self._draft_valid_candidates(excerpt)
        if not valid_candidates:
            return []
        relevant = _select_relevant_messages(
            valid_candidates, later_messages, self.client.config.evidence_characters // 3
        )
        candidates = [validated.candidate for validated in valid_candidates]
        checks = drafting.verify_candidates(self.client, excerpt, relevant, candidates)
        plans = []
        pending_texts = list(self._pending_texts)
        for validated, check in zip(valid_candidates, checks, strict=True):
            if check.verdict != "supported":
                self.context.counters[RefusalReason(check.verdict).counter] += 1
            elif novel := self._deduplicate_candidate(validated, pending_texts):
                following = [*messages[messages.index(novel.message) + 1 :], *later_messages]
                plans.append(self._build_plan(novel, following, changes_behavior=check.changes_behaviour))
                pending_texts.append(novel.candidate.text)
            else:
                self.context.counters[RefusalReason.ALREADY_KNOWN.counter] += 1
        return plans

    def _draft_valid_candidates(self, excerpt: Excerpt) -> list[ValidatedCandidate]:
        valid_candidates = []
        for candidate in drafting.request_candidates(self.client, excerpt):
            self.context.counters[StepCounter.DRAFTS] += 1
            result = screening.validate_candidate(candidate, excerpt)
            if isinstance(result, RefusalReason):
                self.context.counters[result.counter] += 1
            else:
                valid_candidates.append(result)
        return valid_candidates

    def _find_related_memories(self, messages: Sequence[Memory]) -> list[Memory]:
        entity_context = self.context.entity_context
        whole_messages = list(self.context.entity_store.get_memories(message.id for message in messages).values())
        if not whole_messages:
            return []
        vectors = embedding_cache.get_vectors(entity_context, whole_messages)
        neighbor_lists = find_nearest_neighbors(entity_context, vectors, AMENDABLE_KINDS, MAX_NEIGHBORS)
        ranked = sorted((neighbor for neighbors in neighbor_lists for neighbor in neighbors), key=lambda pair: -pair[1])
        related_ids = [memory_id for memory_id, similarity in ranked if similarity >= MIN_RELATED_SIMILARITY]
        return self._load_amendable_memories(messages[0], related_ids)[:MAX_KNOWN_MEMORIES]

    def _load_amendable_memories(self, message: Memory, memory_ids: Sequence[str]) -> list[Memory]:
        """Return those of `memory_ids` that are short and trusted, and within `message`'s audience and project."""
        return [
            memory
            for memory in self.context.entity_store.get_memories_in_order(list(dict.fromkeys(memory_ids)))
            if memory.is_trusted and len(memory.text) <= MAX_AMENDABLE_LENGTH
            if get_audience_key(memory) == get_audience_key(message) and memory.project in (None, message.project)
        ]

    def _deduplicate_candidate(
        self, validated: ValidatedCandidate, pending_texts: Sequence[str]
    ) -> ValidatedCandidate | None:
        """Return None if the candidate adds nothing. If it extends a near duplicate, make it an amendment of that."""
        text = validated.candidate.text
        if any(grounding.is_restatement(text, pending_text) for pending_text in pending_texts):
            return None
        entity_context = self.context.entity_context
        embedder = embedding_cache.get_embedder(entity_context)
        [neighbors] = find_nearest_neighbors(
            entity_context, embedder.embed_texts([text]), AMENDABLE_KINDS, MAX_NEIGHBORS
        )
        similar_ids = [memory_id for memory_id, similarity in neighbors if similarity >= MIN_DUPLICATE_SIMILARITY]
        amended_memory = validated.amended_memory
        for memory in self._load_amendable_memories(validated.message, similar_ids):
            existing_text = screening.strip_attribution(memory.text)
            if grounding.is_restatement(text, existing_text):
                return None
            if not self._nli_model or memory == amended_memory:
                continue
            comparison = compare_statements(existing_text, text, self._nli_model, embedder)
            if comparison.relation in OVERLAP_RELATIONS:
                if comparison.relation == StatementRelation.SAME or comparison.more_specific_side != PairSide.NEWER:
                    return None
                amended_memory = amended_memory or memory
        if amended_memory and amended_memory.at > validated.message.at:
            amended_memory = None  # an old conversation never overwrites what was learned since
        return replace(validated, amended_memory=amended_memory)

    def _build_plan(
        self, validated: ValidatedCandidate, later_messages: Sequence[Memory], *, changes_behavior: bool
    ) -> ChangePlan:
        kind = _classify_change(validated, changes_behavior=changes_behavior)
        is_provable = kind == ChangeKind.FACT and validated.candidate.kind != "preference"
        is_proven = is_provable and self._nli_model and screening.is_proven(validated, later_messages, self._nli_model)
        draft = self._build_draft(validated, MemoryKind.INSIGHT if kind == ChangeKind.LESSON else MemoryKind.FACT)
        amended_ids = [validated.amended_memory.id] if validated.amended_memory else []
        hide_effects = [
            HideMemory(memory=memory_id, status=MemoryStatus.SUPERSEDED, successor=draft.id)
            for memory_id in amended_ids
        ]
        return ChangePlan(
            kind=kind,
            memories=(validated.message.id, *amended_ids),
            evidence=draft.evidence[1:],
            key=str(draft.id),
            reason=f"{validated.message.speaker or 'Someone'} said: “{validated.quote}”",
            effects=(AddMemory(draft=draft), *hide_effects),
            risk=RISKS_BY_KIND.get(kind, Risk.MEDIUM),
            usefulness=0.4 if kind == ChangeKind.FACT else 0.6,
            proven=bool(is_proven),
        )

    def _build_draft(self, validated: ValidatedCandidate, kind: MemoryKind) -> Draft:
        message = validated.message
        amended_memory = validated.amended_memory
        # A dream's output is no evidence for another dream's, so its own sources replace it.
        other_source_ids = [
            source_id
            for memory in validated.other_sources
            for source_id in (memory.sources if memory.origin == Origin.DREAM else [memory.id])
        ]
        return Draft(
            id=self.context.entity_store.derive_id("extracted", message.id, validated.candidate.text),
            text=validated.attributed_text,
            kind=kind,
            origin=Origin.DREAM,
            at=message.at,
            speaker=message.speaker,
            project=amended_memory.project if amended_memory else message.project,
            tags=tuple(amended_memory.list_field_suffixes(TAG_FIELD)) if amended_memory else (),
            evidence=tuple(dict.fromkeys([message.id, *other_source_ids])),
            details={
                **QUOTE_DETAIL.build_dict(validated.quote),
                **CERTAIN_DETAIL.build_dict(validated.is_certain),
                **PREFERENCE_DETAIL.build_dict(validated.candidate.kind == "preference"),
                **events.build_event_details(_build_event(validated)),
            },
        )


def _classify_change(validated: ValidatedCandidate, *, changes_behavior: bool) -> ChangeKind:
    candidate = validated.candidate
    amended_memory = validated.amended_memory
    if candidate.kind == "lesson":
        return ChangeKind.LESSON
    texts = [candidate.text, validated.quote, amended_memory.text if amended_memory else ""]
    if changes_behavior or candidate.kind == "rule" or any(map(grounding.is_directive, texts)):
        return ChangeKind.RULE
    return ChangeKind.AMENDMENT if amended_memory else ChangeKind.FACT


def _build_event(validated: ValidatedCandidate) -> Event | None:
    """Return the candidate's event. It inherits from the amended memory's event whatever it doesn't state."""
    candidate = validated.candidate
    previous_event = events.get_event(validated.amended_memory) if validated.amended_memory else None
    if not candidate.kind.endswith("_event"):
        return previous_event
    ends_on = candidate.ends_on if screening.has_time_reference(validated.quote) else None
    return Event(
        state=candidate.kind.removesuffix("_event"),
        since=validated.message.at,
        ends_on=ends_on or (previous_event.ends_on if previous_event else None),
        open_work=candidate.open_work,
        keep_details=bool(previous_event and previous_event.keep_details),
    )


def _select_relevant_messages(
    candidates: Sequence[ValidatedCandidate], messages: Sequence[Memory], max_size: int
) -> list[Memory]:
    """Fill `max_size` with the first of `messages`, then with those that share the most words with `candidates`."""
    topic_words = {
        word for validated in candidates for word in grounding.parse_text(validated.candidate.text).content_keys
    }
    overlaps = [len(topic_words & grounding.get_word_forms(message.text)) for message in messages]
    selected_indexes = []
    remaining_size = max_size
    for index in sorted(range(len(messages)), key=lambda index: (index > 0, -overlaps[index], index)):
        size = drafting.estimate_message_size(messages[index])
        if size <= remaining_size:
            selected_indexes.append(index)
            remaining_size -= size
    return [messages[index] for index in sorted(selected_indexes)]
