"""Splits a session into excerpts, records which were read, and offers or holds the plans that each one yields."""

import re
from collections.abc import Sequence
from datetime import timedelta
from typing import TypedDict

from animawake import clock
from animawake.dream import proposer
from animawake.dream.context import StepContext
from animawake.dream.counters import StepCounter
from animawake.dream.steps.extract import drafting
from animawake.dream.steps.extract.planner import ExtractionPlanner
from animawake.memory.audiences import get_audience_key
from animawake.memory.sessions import ENDED_AT_FIELD
from animawake.models.llm.client import LlmClient
from animawake.review import proposals
from animawake.review.proposals import PROPOSAL_RECORD, ChangePlan
from animawake.store.enums import MemoryKind, MemoryStatus, Origin, RecordStatus
from animawake.store.fields import RECORD_STATUS_FIELD
from animawake.store.filters import MemoryFilter
from animawake.store.items import Memory, RecordContent, derive_id
from animawake.store.record_types import RecordType


class ExtractionBody(TypedDict):
    read: list[str]  # the keys of the excerpt's chunks


class ExtractionPrivate(TypedDict):
    plans: list[dict[str, object]]


# subject: the session. These sync, so that no other store reads an excerpt again. An undone one still counts as read.
EXTRACTION_RECORD = RecordType[ExtractionBody, ExtractionPrivate]("extraction")
type ExtractionContent = RecordContent[ExtractionBody, ExtractionPrivate]

MIN_IDLE_TIME = timedelta(minutes=30)
MAX_HELD_PLANS = 24  # that wait for review quota; beyond this, reading stops too
RESERVED_QUOTA_DIVISOR = 5  # a fifth of `review.proposals_a_night` is left for later steps

_CHUNK_PATTERN = re.compile(r".{1,1500}(?:[.!?。\n]\s|$)|.{1,1500}", re.DOTALL)


class SessionReader:
    def __init__(self, context: StepContext, client: LlmClient) -> None:
        self._context = context
        self._entity_store = context.entity_store
        self._client = client
        self._planner = ExtractionPlanner(context, client)
        self.held_plans: list[ChangePlan] = []
        self.has_read_messages = False

    def resume_pending_plans(self) -> None:
        """Offer the plans that earlier dreams held, and tell the planner which plans still wait."""
        for extraction in self._entity_store.list_records(EXTRACTION_RECORD, status=RecordStatus.HELD):
            self._offer_plans(extraction)
        waiting_plans = map(proposals.load_verified_plan, proposals.list_waiting_proposals(self._entity_store))
        self._planner.add_pending_plans([*self.held_plans, *filter(None, waiting_plans)])

    def can_continue(self) -> bool:
        return len(self.held_plans) < MAX_HELD_PLANS and self._context.has_time_left()

    def read_session(self, session_id: str) -> bool:
        """Read the session's unread messages, if it is idle. Return whether none remains."""
        messages = self._list_messages(session_id)
        extractions = self._entity_store.list_records(EXTRACTION_RECORD, subject=session_id)
        read_keys = {key for extraction in extractions for key in extraction.body["read"]}
        unread = [
            chunk for message in messages for chunk in _split_message(message) if _get_chunk_key(chunk) not in read_keys
        ]
        while unread and self._is_idle(session_id, messages[-1]) and self.can_continue():
            chunks = _take_excerpt(unread, self._client.config.evidence_characters)
            unread = unread[len(chunks) :]
            plans = self._planner.plan_excerpt(chunks, unread)
            extraction = self._create_extraction(session_id, chunks, plans)
            with self._context.begin_write() as writer:
                self._client.raise_if_cancelled()
                if [message.id for message in self._list_messages(session_id)] != [message.id for message in messages]:
                    self._context.counters[StepCounter.SESSIONS_CHANGED_WHILE_READ] += 1
                    return False
                writer.add_items([extraction])
                writer.set_field(extraction.id, RECORD_STATUS_FIELD, RecordStatus.HELD if plans else None)
            self.has_read_messages = True
            self._context.counters[StepCounter.MESSAGES_READ] += len({chunk.id for chunk in chunks})
            if plans:
                self._planner.add_pending_plans(plans)
                self._offer_plans(extraction)
        return not unread

    def _create_extraction(
        self, session_id: str, chunks: Sequence[Memory], plans: Sequence[ChangePlan]
    ) -> ExtractionContent:
        chunk_keys = [_get_chunk_key(chunk) for chunk in chunks]
        return EXTRACTION_RECORD.create_record(
            self._entity_store.derive_id(EXTRACTION_RECORD, chunk_keys),
            clock.now(),
            subject=session_id,
            body={"read": chunk_keys},
            memory_ids=sorted({memory_id for plan in plans for memory_id in plan.input_ids}),
            private={"plans": [plan.model_dump(mode="json") for plan in plans]} if plans else None,
        )

    def _offer_plans(self, extraction: ExtractionContent) -> None:
        """Offer `extraction`'s plans within the quota, and hold the rest. If none is held, release the record."""
        context = self._context
        plans = [ChangePlan.model_validate(data) for data in extraction.private["plans"]] if extraction.private else []
        memories = self._entity_store.get_memories(extraction.memories).values()
        retracted_ids = {memory.id for memory in memories if memory.status == MemoryStatus.ARCHIVED}
        reserved_quota = context.settings.review.proposals_a_night // RESERVED_QUOTA_DIVISOR
        held_plans = []
        for plan in sorted(plans, key=lambda plan: -plan.usefulness):
            if retracted_ids.intersection(plan.input_ids):
                continue
            if self._entity_store.list_records(PROPOSAL_RECORD, subject=plan.operation_id):
                continue
            if not plan.proven and proposer.get_remaining_proposal_quota(context, plan.kind) <= reserved_quota:
                held_plans.append(plan)
                continue
            result = proposer.offer_plans(context, [plan])
            held_plans += result.deferred
            if not result.deferred:
                context.counters.update(result.counters)
        if not held_plans:
            with context.begin_write() as writer:
                writer.set_field(extraction.id, RECORD_STATUS_FIELD, None)
                writer.prune_private_bodies([extraction.id])
        self.held_plans += held_plans

    def _list_messages(self, session_id: str) -> list[Memory]:
        """Return the session's traces in order, without tool output and fetched text, which the model never sees."""
        traces = self._entity_store.list_memories(MemoryFilter(session_id=session_id, kinds=[MemoryKind.TRACE]))
        messages = [trace for trace in traces if trace.origin not in (Origin.OUTSIDE, Origin.DREAM)]
        return sorted(messages, key=lambda message: (message.at, message.recorded_at))

    def _is_idle(self, session_id: str, last_message: Memory) -> bool:
        session = self._entity_store.get_records([session_id]).get(session_id)
        ended_at = session.get_field(ENDED_AT_FIELD) if session else None
        is_closed = ended_at is not None and ended_at >= last_message.at.isoformat()
        is_undated_import = last_message.origin == Origin.IMPORTED and last_message.at == last_message.recorded_at
        return is_closed or is_undated_import or clock.now() - last_message.at >= MIN_IDLE_TIME


def _split_message(message: Memory) -> list[Memory]:
    """Return copies of `message` that each hold one chunk of its text."""
    return [message.model_copy(update={"text": text}) for text in _CHUNK_PATTERN.findall(message.text)]


def _get_chunk_key(chunk: Memory) -> str:
    return derive_id(chunk.id, chunk.text)[:12]


def _take_excerpt(chunks: Sequence[Memory], max_size: int) -> list[Memory]:
    """Return the first chunk, and as many following chunks of the same audience as fit in `max_size`."""
    excerpt: list[Memory] = []
    total_size = 0
    for chunk in chunks:
        total_size += drafting.estimate_message_size(chunk)
        if excerpt and (total_size > max_size or get_audience_key(chunk) != get_audience_key(excerpt[0])):
            break
        excerpt.append(chunk)
    return excerpt
