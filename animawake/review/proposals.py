"""A proposal is a change plan, sealed together with the revisions of the memories that it was planned from."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any, TypedDict

from pydantic import BaseModel, Field

from animawake import clock
from animawake.memory.context import EntityContext
from animawake.review import queries
from animawake.review.effects import AddMemory, Effect, HideMemory
from animawake.review.file_effects import ChangeDescription
from animawake.settings import ChangeKind
from animawake.store.entity_store import EntityStore
from animawake.store.items import Memory, Record, RecordContent, derive_id
from animawake.store.record_types import RecordType
from animawake.text.redaction import redact_json


class ProposalBody(TypedDict):
    kind: str
    memories: list[str]
    evidence: list[str]
    risk: str
    usefulness: float
    revisions: dict[str, str]  # by memory id
    seal: str  # the hash of the private body
    queued: bool


class PlanData(TypedDict):
    """`ChangePlan` as JSON."""

    kind: str
    memories: list[str]
    reason: str
    effects: list[dict[str, object]]
    evidence: list[str]
    on_reject: list[dict[str, object]]
    risk: str
    usefulness: float
    proven: bool
    key: str


PROPOSAL_RECORD = RecordType[ProposalBody, PlanData]("proposal")  # subject: the plan's `operation_id`
type ProposalRecord = Record[ProposalBody, PlanData]
type ProposalContent = RecordContent[ProposalBody, PlanData]


class Risk(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"


class ProposalStatus(StrEnum):
    WAITING = "waiting"
    APPLIED = "applied"
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    UNDONE = "undone"
    WITHDRAWN = "withdrawn"
    FAILED = "failed"


# An operation that has a proposal with one of these is never proposed again.
FINAL_STATUSES = (
    ProposalStatus.APPLIED,
    ProposalStatus.ACCEPTED,
    ProposalStatus.REJECTED,
    ProposalStatus.UNDONE,
    ProposalStatus.FAILED,
)


class ChangePlan(BaseModel, frozen=True):
    """A change that a step proposes. Field names are hashed into the seal, so they can't change."""

    kind: ChangeKind
    memories: tuple[str, ...]  # the ids of the memories that it is about
    reason: str
    effects: tuple[Effect, ...]
    evidence: tuple[str, ...] = ()  # the ids of other memories that it depends on
    on_reject: tuple[Effect, ...] = ()
    risk: Risk = Risk.LOW
    usefulness: float = 0.5  # orders the queue
    proven: bool = False  # by something other than the model that suggested it; required to apply it automatically
    key: str = ""  # distinguishes operations of one kind on the same memories

    @property
    def operation_id(self) -> str:
        """What a person's veto covers, whichever dream plans the change, and whatever its text."""
        return derive_id(self.kind, sorted(self.memories), self.key)

    @property
    def input_ids(self) -> list[str]:
        return list(dict.fromkeys([*self.memories, *self.evidence]))

    def find_editable_addition(self) -> AddMemory | None:
        """Return the effect that adds a memory, if there is exactly one."""
        additions = [effect for effect in self.effects if isinstance(effect, AddMemory)]
        return additions[0] if len(additions) == 1 else None

    def find_memory_choice(self) -> HideMemory | None:
        """Return the effect that hides one of two memories in favor of the other, if there is one."""
        if len(self.memories) == 2:
            for effect in self.effects:
                if isinstance(effect, HideMemory) and effect.successor in self.memories:
                    return effect
        return None


class MemoryQuote(BaseModel):
    id: str
    kind: str
    text: str
    at: datetime
    status: str

    @classmethod
    def from_memory(cls, memory: Memory) -> MemoryQuote:
        return cls(id=memory.id, kind=memory.kind, text=memory.text, at=memory.at, status=memory.status)


class Proposal(BaseModel):
    id: str
    entity: str
    kind: str
    status: ProposalStatus
    at: datetime
    memories: list[str]
    evidence: list[str]
    risk: Risk
    usefulness: float
    revisions: dict[str, str]
    reason: str | None  # None once it is pruned, or one of its memories is forgotten
    changes: list[ChangeDescription]
    quotes: list[MemoryQuote]  # of `memories` and `evidence`
    can_edit_text: bool = Field(default=False, exclude=True)  # whether accepting it takes `text`
    can_choose_memory: bool = Field(default=False, exclude=True)  # whether accepting it takes `keep`
    new_text: str | None = Field(default=None, exclude=True)  # the text that `text` would replace


def create_proposal_record(entity_store: EntityStore, plan: ChangePlan, *, queued: bool) -> ProposalContent:
    """Return an unwritten record, whose id is equal on every store for the same plan and revisions."""
    plan_data: Any = plan.model_dump(mode="json") | {"reason": redact_json(plan.reason)[0]}
    revisions = _compute_revisions(entity_store, plan)
    body = ProposalBody(  # the order of these keys is hashed into the id of the record's creation
        kind=str(plan.kind),
        memories=list(plan.memories),
        evidence=list(plan.evidence),
        risk=str(plan.risk),
        usefulness=plan.usefulness,
        revisions=revisions,
        seal=derive_id(plan_data),
        queued=queued,
    )
    record_id = entity_store.derive_id(PROPOSAL_RECORD, plan.operation_id, revisions, plan_data["effects"])
    # A proposal that was withdrawn and then pruned can't be reopened, so its id is skipped.
    while (existing := entity_store.get_records([record_id]).get(record_id)) and existing.private is None:
        record_id = entity_store.derive_id(record_id)
    return PROPOSAL_RECORD.create_record(
        record_id, clock.now(), subject=plan.operation_id, body=body, memory_ids=plan.input_ids, private=plan_data
    )


def load_verified_plan(record: ProposalContent) -> ChangePlan | None:
    """Return None if the plan was pruned or erased, or doesn't match its seal."""
    if record.private is None or derive_id(record.private) != record.body.get("seal"):
        return None
    return ChangePlan.model_validate(record.private)


def load_applicable_plan(entity_context: EntityContext, record: ProposalContent) -> ChangePlan | None:
    """Return the verified plan, if its inputs are unchanged and the precondition of each effect is met."""
    plan = load_verified_plan(record)
    if plan is None or _compute_revisions(entity_context.entity_store, plan) != record.body["revisions"]:
        return None
    return plan if all(effect.check_precondition(entity_context) for effect in plan.effects) else None


def list_waiting_proposals(entity_store: EntityStore) -> list[ProposalRecord]:
    """Return the most useful first."""
    records = entity_store.list_records(PROPOSAL_RECORD, status=ProposalStatus.WAITING)
    return sorted(records, key=lambda record: (-record.body["usefulness"], record.at, record.id))


def count_waiting_proposals(entity_store: EntityStore) -> int:
    return entity_store.count_records(PROPOSAL_RECORD, status=ProposalStatus.WAITING)


def find_operations_with_status(
    entity_store: EntityStore, operation_ids: Iterable[str], statuses: Collection[str]
) -> set[str]:
    """Return those of `operation_ids` that have a proposal with one of `statuses`."""
    return queries.find_subjects_with_status(entity_store, PROPOSAL_RECORD, operation_ids, statuses)


def list_queued_tonight(entity_store: EntityStore) -> list[ProposalRecord]:
    """Return the proposals that any dream, on any store, queued in the current night."""
    night_start = clock.get_night_start(clock.get_current_night())
    records = entity_store.list_records(PROPOSAL_RECORD, since=night_start, until=clock.get_max_valid_time())
    return [record for record in records if record.body["queued"]]


def build_proposals(entity_context: EntityContext, records: Sequence[ProposalRecord]) -> list[Proposal]:
    memories = entity_context.entity_store.get_memories(
        memory_id for record in records for memory_id in record.memories
    )
    return [_build_proposal(entity_context, record, memories) for record in records]


def _build_proposal(entity_context: EntityContext, record: ProposalRecord, memories: Mapping[str, Memory]) -> Proposal:
    plan = load_verified_plan(record)
    effects = plan.effects if plan else ()
    addition = plan.find_editable_addition() if plan else None
    choice = plan.find_memory_choice() if plan else None
    new_text = None
    if addition:
        new_text = addition.draft.text
    elif choice and (successor := memories.get(choice.successor or "")):
        new_text = successor.text
    return Proposal(
        id=record.id,
        entity=entity_context.name,
        kind=record.body["kind"],
        status=ProposalStatus(record.status),
        at=record.at,
        memories=record.body["memories"],
        evidence=record.body["evidence"],
        risk=Risk(record.body["risk"]),
        usefulness=record.body["usefulness"],
        revisions=record.body["revisions"],
        reason=plan.reason if plan else None,
        changes=[change for effect in effects for change in effect.describe_changes(entity_context)],
        quotes=[MemoryQuote.from_memory(memories[memory_id]) for memory_id in record.memories if memory_id in memories],
        can_edit_text=bool(addition or choice),
        can_choose_memory=bool(choice),
        new_text=new_text,
    )


def _compute_revisions(entity_store: EntityStore, plan: ChangePlan) -> dict[str, str]:
    """Hash the attributes of each input that could change a decision. A new tag or a use can't."""
    memories = entity_store.get_memories(plan.input_ids).values()
    return {memory.id: derive_id(memory.text, memory.status, memory.pinned, memory.is_trusted) for memory in memories}
