"""Replays six weeks of two fictional entities. The memories are scripted; the schedule and the dreams are real."""

from collections import deque
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from pydantic import BaseModel

from animawake import clock
from animawake.api import models
from animawake.api.entity import Entity
from animawake.api.workspace import Animawake
from animawake.device import scheduler, worker
from animawake.dream.runs import Dream, StepOutcome
from animawake.errors import UnavailableError
from animawake.memory.usage import UseOutcome
from animawake.paths import get_resource_path
from animawake.store.enums import MemoryKind

ENTITY_NAMES = ("juniper", "wren")
# When the simulated device ran its schedule, as (nights ago, hour in UTC). It was suspended on the other nights.
DREAM_TIMES = ((21, 3), (14, 3), (12, 8), (9, 8), (7, 8), (4, 3), (2, 9))


class DemoProfile(BaseModel):
    """The first line of a script."""

    description: str


class DemoAction(BaseModel):
    """Any other line: a memory to store, or a use of the wisdom whose evidence includes the insight `used`."""

    days_ago: int
    time: time
    kind: MemoryKind = MemoryKind.TRACE
    text: str = ""
    ref: str | None = None
    supersedes: str | None = None  # an earlier action's `ref`
    lesson: str | None = None
    about: str | None = None
    pinned: bool = False
    used: str | None = None  # an earlier action's `ref`
    helped: bool = True


class _ScheduledAction(NamedTuple):
    timestamp: datetime
    entity: Entity
    action: DemoAction


def replay_demo(workspace: Animawake) -> Iterator[Dream]:
    """Replay the scripts in an empty workspace, yielding each dream. Each entity's last dream runs at the real time.

    Raises UnavailableError if a model can't be downloaded, or a step fails.
    """
    models.download_models(workspace.home, lambda done, total: None)
    current_night = clock.get_current_night()
    pending_actions = deque(_load_scripts(workspace, current_night))
    dream_times = [_compute_timestamp(current_night, nights_ago, time(hour)) for nights_ago, hour in DREAM_TIMES]
    memory_ids_by_ref: dict[str | None, str] = {}
    for dream_time in [*dream_times, None]:
        while pending_actions and (not dream_time or pending_actions[0].timestamp < dream_time):
            timestamp, entity, action = pending_actions.popleft()
            with clock.override_time(timestamp):
                _apply_action(entity, action, memory_ids_by_ref)
        with clock.override_time(dream_time or clock.now()):
            scheduler.enqueue_due_dreams(workspace.device)
            dreams = worker.drain_queue(workspace.device)
        for dream in dreams:
            if failed_step := next((step for step in dream.steps if step.outcome == StepOutcome.FAILED), None):
                raise UnavailableError(f"The demo stopped at step `{failed_step.name}`. {failed_step.reason}")
            yield dream


def _load_scripts(workspace: Animawake, current_night: date) -> list[_ScheduledAction]:
    """Create the entities, and return their actions in time order."""
    scheduled_actions = []
    for name in ENTITY_NAMES:
        profile_line, *action_lines = get_resource_path(f"demo/{name}.jsonl").read_text("utf-8").splitlines()
        with clock.override_time(_compute_timestamp(current_night, DREAM_TIMES[0][0], time(0))):
            entity = workspace.create(name, DemoProfile.model_validate_json(profile_line).description)
        for action in map(DemoAction.model_validate_json, action_lines):
            timestamp = _compute_timestamp(current_night, action.days_ago, action.time)
            scheduled_actions.append(_ScheduledAction(timestamp, entity, action))
    return sorted(scheduled_actions, key=lambda scheduled_action: scheduled_action.timestamp)


def _apply_action(entity: Entity, action: DemoAction, memory_ids_by_ref: dict[str | None, str]) -> None:
    if action.used:
        wisdoms = entity.memories(MemoryKind.WISDOM)
        if wisdom_ids := [wisdom.id for wisdom in wisdoms if memory_ids_by_ref[action.used] in wisdom.evidence]:
            entity.record_use(wisdom_ids, UseOutcome.HELPED if action.helped else UseOutcome.MISLED)
        return
    entity_store = entity.entity_context.entity_store
    author = entity if action.pinned else entity.as_agent()
    memory = author.remember(
        action.text,
        action.kind,
        lesson=action.lesson,
        about=action.about,
        pinned=action.pinned,
        session_id=entity_store.derive_id("session", action.days_ago) if action.kind == MemoryKind.TRACE else None,
        supersedes=memory_ids_by_ref[action.supersedes] if action.supersedes else None,
    )
    memory_ids_by_ref[action.ref] = memory.id


def _compute_timestamp(current_night: date, days_ago: int, time_of_day: time) -> datetime:
    return datetime.combine(current_night - timedelta(days=days_ago), time_of_day, UTC)
