"""A dream's status transitions, from enqueued to finished. The entity's write lock serializes them."""

import math
from dataclasses import dataclass
from datetime import date, timedelta

from animawake import clock
from animawake.dream import runs
from animawake.dream.pipeline import STEPS
from animawake.dream.runs import (
    ACTIVE_STATUSES,
    CANCEL_FIELD,
    DREAM_RECORD,
    FINISHED_AT_FIELD,
    STARTED_AT_FIELD,
    STEP_FIELD,
    STOP_MESSAGES,
    STOP_REASON_FIELD,
    Dream,
    DreamBody,
    DreamRequest,
    DreamStatus,
    RunnerLocation,
    StepOutcome,
    StopReason,
)
from animawake.errors import ConflictError, InvalidInputError, RateLimitError
from animawake.store.entity_store import EntityStore
from animawake.store.enums import Actor
from animawake.store.fields import RECORD_STATUS_FIELD
from animawake.store.items import generate_id
from animawake.store.writer import begin_write

ALREADY_ACTIVE_MESSAGE = "A dream is already queued or running for this entity."
STUCK_AFTER = timedelta(hours=2)
RATE_LIMIT_WINDOW = timedelta(hours=1)
MAX_REQUESTS_PER_WINDOW = 4


@dataclass(frozen=True)
class Runner:
    """A store that runs dreams. Only it writes its dreams' statuses; other stores set `CANCEL_FIELD`."""

    location: RunnerLocation
    store_id: str  # the store's id


SERVER_RUNNER = Runner(RunnerLocation.SERVER, "server")  # shared by all the processes of a server


def enqueue_dream(
    entity_store: EntityStore, runner: Runner, request: DreamRequest, *, limited: bool = True, night: date | None = None
) -> Dream:
    """Add a pending dream. Only `limited` requests count toward the hourly rate limit."""
    step_names = runs.list_step_names(None)
    if unknown_names := set(request.only or ()) - set(step_names):
        raise InvalidInputError(f"There is no step {min(unknown_names)[:40]!r}", f"choose from {', '.join(step_names)}")
    with begin_write(entity_store, Actor.DREAM) as writer:
        now = clock.now()
        for dream in list_active_dreams(entity_store, runner):
            if not is_stuck(dream):
                raise ConflictError(ALREADY_ACTIVE_MESSAGE)
            interrupt_dream(entity_store, dream.id, StopReason.STUCK)
        if limited:
            _check_rate_limit(entity_store, runner)
        body = _build_dream_body(runner, request, night or clock.get_night(now), limited=limited)
        [record] = writer.add_items(
            [DREAM_RECORD.create_record(generate_id(), now, body=body, subject=runner.store_id)]
        )
        writer.set_field(record.id, RECORD_STATUS_FIELD, DreamStatus.PENDING)
        return runs.get_dream(entity_store, record.id)


def list_active_dreams(entity_store: EntityStore, runner: Runner) -> list[Dream]:
    records = entity_store.list_records(DREAM_RECORD, status=ACTIVE_STATUSES)
    return [runs.build_dream_summary(entity_store, record) for record in records if record.subject == runner.store_id]


def is_stuck(dream: Dream) -> bool:
    return not clock.now() - STUCK_AFTER <= dream.began_at <= clock.get_max_valid_time()


def claim_dream(entity_store: EntityStore, dream_id: str) -> bool:
    """Start a pending dream, and return whether this call did. Of several workers, only one succeeds."""
    with begin_write(entity_store, Actor.DREAM) as writer:
        record = entity_store.resolve_record(DREAM_RECORD, dream_id)
        if record.get_field(CANCEL_FIELD):
            interrupt_dream(entity_store, dream_id, StopReason.CANCELLED)
        elif record.status == DreamStatus.PENDING:
            edits = [
                RECORD_STATUS_FIELD.create_edit(dream_id, DreamStatus.DREAMING),
                STARTED_AT_FIELD.create_edit(dream_id, clock.now().isoformat()),
            ]
            return bool(writer.set_fields(edits))
    return False


def cancel_dream(entity_store: EntityStore, runner: Runner, dream_id: str, actor: Actor) -> Dream:
    """Interrupt the dream if it is `runner`'s own, or else ask its runner to."""
    with begin_write(entity_store, actor) as writer:
        dream = runs.get_dream(entity_store, dream_id)
        if dream.runner == runner.store_id:
            interrupt_dream(entity_store, dream.id, StopReason.CANCELLED)
        elif dream.is_active:
            writer.set_field(dream.id, CANCEL_FIELD, True)
        return runs.get_dream(entity_store, dream.id)


def interrupt_dream(entity_store: EntityStore, dream_id: str, reason: str) -> None:
    """Mark the dream as interrupted, after which its steps can commit nothing."""
    finish_dream(entity_store, dream_id, DreamStatus.INTERRUPTED, reason)


def finish_dream(entity_store: EntityStore, dream_id: str, status: DreamStatus, reason: str | None = None) -> None:
    """Set an active dream's final `status`, and mark its unfinished steps as skipped."""
    with begin_write(entity_store, Actor.DREAM) as writer:
        record = entity_store.resolve_record(DREAM_RECORD, dream_id)
        if record.status not in ACTIVE_STATUSES:
            return
        edits = [
            RECORD_STATUS_FIELD.create_edit(dream_id, status),
            STOP_REASON_FIELD.create_edit(dream_id, reason),
            FINISHED_AT_FIELD.create_edit(dream_id, clock.now().isoformat()),
        ]
        unfinished = set(runs.list_step_names(record.body.get("only"))) - set(record.list_field_suffixes(STEP_FIELD))
        for step in STEPS:
            if step.name in unfinished:
                result = {
                    "number": step.number,
                    "outcome": StepOutcome.SKIPPED,
                    "reason": STOP_MESSAGES.get(reason or ""),
                }
                edits.append(STEP_FIELD.with_suffix(step.name).create_edit(dream_id, result))
        writer.set_fields(edits)


def _build_dream_body(runner: Runner, request: DreamRequest, night: date, *, limited: bool) -> DreamBody:
    body = DreamBody(
        trigger=request.trigger, where=runner.location, runner=runner.store_id, limited=limited, night=night.isoformat()
    )
    if request.only is not None:
        body["only"] = request.only
    if request.focus is not None:
        body["focus"] = request.focus
    if request.authority is not None:
        body["authority"] = request.authority
    return body


def _check_rate_limit(entity_store: EntityStore, runner: Runner) -> None:
    now = clock.now()
    records = entity_store.list_records(
        DREAM_RECORD, subject=runner.store_id, since=now - RATE_LIMIT_WINDOW, until=clock.get_max_valid_time()
    )
    request_times = [record.at for record in records if record.body.get("limited")]
    if len(request_times) >= MAX_REQUESTS_PER_WINDOW:
        retry_after = int((request_times[MAX_REQUESTS_PER_WINDOW - 1] + RATE_LIMIT_WINDOW - now).total_seconds()) + 1
        raise RateLimitError(
            "This entity has had four dream requests in an hour",
            retry_after,
            f"try again in {math.ceil(retry_after / 60)} min",
        )
