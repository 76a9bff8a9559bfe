"""Runs one queued dream, step by step, on a device or a server."""

import importlib
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace

from animawake import log
from animawake.dream import queue, runs
from animawake.dream.context import DreamStoppedError, StepContext, StepSkippedError
from animawake.dream.counters import StepCounters
from animawake.dream.pipeline import STEPS, Step
from animawake.dream.runs import Dream, DreamRequest, DreamStatus, StepOutcome, StepProgress, StepResult, StopReason
from animawake.errors import AnimawakeError, Problem, UnavailableError
from animawake.memory.context import EntityContext
from animawake.store.enums import Actor
from animawake.store.fields import RECORD_STATUS_FIELD
from animawake.store.store import copy_to_memory
from animawake.store.writer import begin_write
from animawake.timeouts import MonotonicEvent

WATCHDOG_INTERVAL_SECONDS = 2
STOP_GRACE_SECONDS = 20  # for a step to notice that its dream has ended


@dataclass(frozen=True)
class DreamCallbacks:
    on_progress: Callable[[StepProgress], None] = lambda _: None
    on_hang: Callable[[], None] = lambda: None  # called on the watchdog's thread; a worker exits its process


NO_CALLBACKS = DreamCallbacks()


def run_dream(
    entity_context: EntityContext, dream_id: str, callbacks: DreamCallbacks = NO_CALLBACKS, *, preview: bool = False
) -> Dream:
    """Run the dream if it is still pending, and return its final state."""
    entity_context = replace(entity_context.without_audience_filter(), actor=Actor.DREAM)
    entity_store = entity_context.entity_store
    if queue.claim_dream(entity_store, dream_id):
        context = StepContext(entity_context, runs.get_dream(entity_store, dream_id), preview, callbacks.on_progress)
        try:
            with _run_watchdog(context, callbacks.on_hang):
                failed_steps = _run_steps(context)
            if failed_steps:
                queue.finish_dream(entity_store, dream_id, DreamStatus.FAILED, f"{failed_steps[0]} failed")
            else:
                queue.finish_dream(entity_store, dream_id, DreamStatus.COMPLETED)
        except DreamStoppedError as error:
            queue.interrupt_dream(entity_store, dream_id, error.reason)
        except KeyboardInterrupt:
            queue.interrupt_dream(entity_store, dream_id, StopReason.CANCELLED)
        except AnimawakeError as error:
            queue.finish_dream(entity_store, dream_id, DreamStatus.FAILED, str(error))
    return runs.get_dream(entity_store, dream_id).model_copy(update={"preview": preview})


def preview_dream(
    entity_context: EntityContext, runner: queue.Runner, request: DreamRequest, callbacks: DreamCallbacks = NO_CALLBACKS
) -> tuple[Dream, EntityContext]:
    """Run a dream on an in-memory copy of the entity. Return it with the copy, which holds its changes."""
    store_copy = copy_to_memory(entity_context.entity_store.without_audience_filter())
    for active_dream in queue.list_active_dreams(store_copy, runner):
        queue.interrupt_dream(store_copy, active_dream.id, StopReason.CANCELLED)
    dream = queue.enqueue_dream(store_copy, runner, request, limited=False)
    copy_context = EntityContext(store_copy, entity_context.home)
    return run_dream(copy_context, dream.id, callbacks, preview=True), copy_context


def _run_steps(context: StepContext) -> list[str]:
    """Return the names of the steps that failed."""
    failed_steps: list[str] = []
    step_names = runs.list_step_names(context.dream.only)
    steps = [step for step in STEPS if step.name in step_names]
    for step, next_step in zip(steps, [*steps[1:], steps[-1]], strict=True):
        context.start_step(step)
        context.on_progress(StepProgress(step=step.name))
        result = _try_step(context, failed_steps)
        if step.uses_shared_time:
            context.shared_seconds_used += result.seconds
        if result.outcome == StepOutcome.FAILED:
            failed_steps.append(step.name)
        _save_step_result(context, result, next_step)
    return failed_steps


def _try_step(context: StepContext, failed_steps: Collection[str]) -> StepResult:
    """Run `context.step`, and turn any error into its result."""
    step = context.step
    counters: StepCounters = {}
    outcome = StepOutcome.FAILED
    problem: Problem | None = None
    try:
        if failed_dependencies := set(step.dependencies).intersection(failed_steps):
            raise StepSkippedError(f"It needs {min(failed_dependencies)}, which failed")
        if not context.has_time_left():
            raise StepSkippedError("The extra steps have used their ten minutes", "it waits for tomorrow")
        counters = importlib.import_module(f"animawake.dream.steps.{step.name}").run_step(context)
        outcome = StepOutcome.DONE
    except (StepSkippedError, UnavailableError) as error:
        outcome = StepOutcome.SKIPPED
        problem = error.problem
    except AnimawakeError as error:
        problem = error.problem
    except Exception as error:
        log.log_unexpected_error(f"Step {step.name} of dream {context.dream.id}", error)
        problem = Problem(f"An unexpected {type(error).__name__}", "the log has the details")
    return StepResult(
        number=step.number,
        name=step.name,
        outcome=outcome,
        reason=str(problem) if problem else None,
        problem=problem if problem and problem.action else None,
        counts={**counters, **+context.counters},  # the unary plus drops zeros
        seconds=round(context.get_step_seconds(), 3),
    )


def _save_step_result(context: StepContext, result: StepResult, next_step: Step) -> None:
    stored_result = result.model_dump(mode="json", exclude={"name"}, exclude_defaults=True)
    if result.problem:
        stored_result["problem"] = asdict(result.problem)
    status = DreamStatus.INTEGRATING if next_step.is_integrating else DreamStatus.DREAMING
    edits = [
        runs.STEP_FIELD.with_suffix(result.name).create_edit(context.dream.id, stored_result),
        RECORD_STATUS_FIELD.create_edit(context.dream.id, status),
    ]
    with begin_write(context.entity_store, Actor.DREAM) as writer:  # without the dream's id, so that undo keeps it
        context.raise_if_stopped()
        writer.set_fields(edits)


@contextmanager
def _run_watchdog(context: StepContext, on_hang: Callable[[], None]) -> Iterator[None]:
    """Enforce the timeout and cancellation from another thread, since a step that hangs can't check for them."""
    finished = MonotonicEvent()

    def watch_dream() -> None:
        while not finished.wait(WATCHDOG_INTERVAL_SECONDS):
            context.awake_clock.read_seconds()  # or it would take a long step for system sleep
            with suppress(AnimawakeError):
                if not context.is_preview and (reason := context.get_stop_reason()):
                    queue.interrupt_dream(context.entity_store, context.dream.id, reason)
                    if not finished.wait(STOP_GRACE_SECONDS):
                        on_hang()
                    return

    threading.Thread(target=watch_dream, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
