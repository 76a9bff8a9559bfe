"""Dreams as they are stored and shown. A dream is a record, whose fields hold its status and each step's result."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from enum import StrEnum
from typing import NotRequired, TypedDict

from pydantic import BaseModel, Field

from animawake import clock
from animawake.dream import queries
from animawake.dream.pipeline import STEPS
from animawake.errors import Problem
from animawake.store.entity_store import EntityStore
from animawake.store.fields import PROGRESS_KEY
from animawake.store.items import Record
from animawake.store.keys import StateKey
from animawake.store.record_types import JOURNAL_RECORD, NoFields, RecordType
from animawake.store.store import Store
from animawake.text.formatting import format_counter


class DreamBody(TypedDict):
    trigger: str
    only: NotRequired[list[str]]
    focus: NotRequired[str]
    authority: NotRequired[str]
    where: str
    runner: str
    limited: NotRequired[bool]  # it counts toward the hourly rate limit
    night: str


DREAM_RECORD = RecordType[DreamBody, NoFields]("dream")  # subject: the runner's id, or None for a missed night

# Fields of a dream
STARTED_AT_FIELD = StateKey[str]("started_at")
FINISHED_AT_FIELD = StateKey[str]("finished_at")
STOP_REASON_FIELD = StateKey[str]("stop_reason")  # a `StopReason`, or the description of a failure
CANCEL_FIELD = StateKey[bool]("cancel")  # another store asks the runner to cancel
UNDONE_FIELD = StateKey[bool]("undone")
STEP_FIELD = StateKey[Mapping[str, object]]("step")  # suffix: the step's name; a `StepResult` without `name`


class DreamStatus(StrEnum):
    PENDING = "pending"
    DREAMING = "dreaming"
    INTEGRATING = "integrating"
    COMPLETED = "completed"
    INTERRUPTED = "interrupted"
    FAILED = "failed"
    MISSED_STALE = "missed_stale"


class DreamTrigger(StrEnum):
    SCHEDULED = "scheduled"
    CATCH_UP = "catch_up"
    MANUAL = "manual"


class RunnerLocation(StrEnum):
    DEVICE = "device"
    SERVER = "server"


class StopReason(StrEnum):
    CANCELLED = "cancelled"
    TIMEOUT = "timeout"
    PROCESS_DIED = "process_died"
    STUCK = "stuck"


class StepOutcome(StrEnum):
    DONE = "done"
    SKIPPED = "skipped"
    FAILED = "failed"


RUNNING_STATUSES = (DreamStatus.DREAMING, DreamStatus.INTEGRATING)
ACTIVE_STATUSES = (DreamStatus.PENDING, *RUNNING_STATUSES)
UNSUCCESSFUL_STATUSES = (DreamStatus.FAILED, DreamStatus.INTERRUPTED)
STOP_MESSAGES: dict[str, str] = {
    StopReason.CANCELLED: "The dream was cancelled.",
    StopReason.TIMEOUT: "The dream reached its time limit.",
    StopReason.PROCESS_DIED: "The dream's process ended.",
    StopReason.STUCK: "The dream was stuck for over two hours.",
}


class DreamRequest(BaseModel):
    trigger: DreamTrigger = DreamTrigger.MANUAL
    only: list[str] | None = None  # the steps to run; None for all
    focus: str | None = None
    authority: str | None = None  # a profile that lowers this run's authority


class StepResult(BaseModel):
    number: int | None
    name: str
    outcome: StepOutcome
    reason: str | None = None
    problem: Problem | None = Field(default=None, exclude=True)  # `reason` in parts; set only if it has an action
    counts: dict[str, int] = {}
    seconds: float = 0

    @property
    def summary(self) -> str:
        counts_text = ", ".join(format_counter(count, counter) for counter, count in self.counts.items() if count)
        return self.reason or counts_text or "nothing to do"


class StepProgress(BaseModel):
    step: str
    done: int = 0
    total: int = 0


class Dream(DreamRequest):
    id: str
    entity: str
    status: DreamStatus
    where: RunnerLocation
    runner: str  # the id of the store that runs it
    night: date
    requested_at: datetime
    started_at: datetime | None = None
    finished_at: datetime | None = None
    stop_reason: str | None = None
    steps: list[StepResult] = []  # only the finished ones
    progress: StepProgress | None = None
    journal: str | None = None
    journal_sources: list[str] = []
    preview: bool = False
    undone: bool = False
    notice: str | None = None  # a message for the caller about this request

    @property
    def is_active(self) -> bool:
        return self.status in ACTIVE_STATUSES

    @property
    def began_at(self) -> datetime:
        """`started_at`, or `requested_at` if it never started."""
        return self.started_at or self.requested_at

    @property
    def has_failed(self) -> bool:
        """Whether it failed, or was interrupted by anything but a cancellation."""
        return self.status in UNSUCCESSFUL_STATUSES and self.stop_reason != StopReason.CANCELLED

    @property
    def has_succeeded(self) -> bool:
        return self.status == DreamStatus.COMPLETED and not self.only and not self.preview


def list_dreams(entity_store: EntityStore, *, limit: int | None = None, offset: int | None = None) -> list[Dream]:
    """Return them newest first. A missed night is listed until every device has withdrawn its mark."""
    records = entity_store.list_records(DREAM_RECORD, status=tuple(DreamStatus), limit=limit, offset=offset)
    return _build_dreams(entity_store, records)


def get_dream(entity_store: EntityStore, dream_id: str) -> Dream:
    return _build_dreams(entity_store, [entity_store.resolve_record(DREAM_RECORD, dream_id)])[0]


def get_latest_dream(entity_store: EntityStore) -> Dream | None:
    """Return the active dream, or else the last one that ran."""
    for statuses in (ACTIVE_STATUSES, (DreamStatus.COMPLETED, *UNSUCCESSFUL_STATUSES)):
        records = entity_store.list_records(DREAM_RECORD, status=statuses, until=clock.get_max_valid_time(), limit=1)
        if records:
            return _build_dreams(entity_store, records)[0]
    return None


def list_all_active_dreams(store: Store) -> list[tuple[EntityStore, Dream]]:
    """Return the pending and running dreams of all entities, oldest first."""
    return [
        (entity_store, build_dream_summary(entity_store, record))
        for entity_store, record in queries.list_records_of_all_entities(store, DREAM_RECORD, ACTIVE_STATUSES)
    ]


def build_dream_summary(entity_store: EntityStore, record: Record) -> Dream:
    """Return the dream without its steps, progress and journal, which needs no query."""
    columns = {"id": record.id, "entity": entity_store.name, "requested_at": record.at, "status": record.status}
    return Dream.model_validate({**record.body, **record.state, **columns})


def list_step_names(only: Sequence[str] | None) -> list[str]:
    return [step.name for step in STEPS if not only or step.name in only]


def _build_dreams(entity_store: EntityStore, records: Sequence[Record]) -> list[Dream]:
    dreams = [build_dream_summary(entity_store, record) for record in records]
    journals = queries.get_records_by_subject(entity_store, JOURNAL_RECORD, [dream.id for dream in dreams])
    for dream, record in zip(dreams, records, strict=True):
        dream.steps = _read_step_results(record)
        if (journal := journals.get(dream.id)) and journal.private:
            dream.journal = journal.private["text"]
            dream.journal_sources = journal.memories
        if dream.status in RUNNING_STATUSES:
            dream.progress = _read_progress(entity_store, dream)
    return dreams


def _read_step_results(record: Record) -> list[StepResult]:
    step_indexes = {step.name: index for index, step in enumerate(STEPS)}
    names = sorted(record.list_field_suffixes(STEP_FIELD), key=lambda name: step_indexes.get(name, len(STEPS)))
    return [
        StepResult.model_validate({"name": name, **(record.get_field(STEP_FIELD.with_suffix(name)) or {})})
        for name in names
    ]


def _read_progress(entity_store: EntityStore, dream: Dream) -> StepProgress:
    step_names = list_step_names(dream.only)
    running_step = step_names[min(len(dream.steps), len(step_names) - 1)]
    saved = entity_store.local_state.get_value(PROGRESS_KEY)
    if saved and saved["dream"] == dream.id and saved["step"] == running_step:
        return StepProgress(step=running_step, done=saved["done"], total=saved["total"])
    return StepProgress(step=running_step)
