"""Formats problems, times and statuses for display."""

from dataclasses import replace
from datetime import datetime

from animawake import clock
from animawake.api.server_link import LinkStatus
from animawake.api.viewmodels.overview import EntityState, Overview
from animawake.dream.runs import (
    STOP_MESSAGES,
    Dream,
    DreamStatus,
    DreamTrigger,
    RunnerLocation,
    StepOutcome,
    StopReason,
)
from animawake.errors import Problem, format_period
from animawake.text.formatting import format_counter

RELATIVE_DAY_NAMES = {-1: "yesterday", 0: "today", 1: "tomorrow"}
DREAM_STATUS_TITLES = {DreamStatus.PENDING: "Waiting to dream", DreamStatus.MISSED_STALE: "Missed"}


def format_problem(problem: Problem) -> str:
    """Omit a remedy that has an `action`: it names a command, and the window has its own control for that."""
    return format_period(problem.cause) if problem.action else str(problem)


def prefix_problem(prefix: str, problem: Problem) -> Problem:
    return replace(problem, cause=f"{prefix} {problem.cause}")


def uppercase_first_letter(text: str) -> str:
    return text[:1].upper() + text[1:]


def join_with_dots(*parts: str | None) -> str:
    """Join the non-empty `parts`."""
    return " · ".join(filter(None, parts))


def format_timestamp(timestamp: datetime) -> str:
    """Return the local time, such as "today at 04:00" or "8 May 2026 at 13:56"."""
    local_time = clock.to_local_time(timestamp)
    day_offset = (local_time.date() - clock.now().astimezone().date()).days
    return f"{RELATIVE_DAY_NAMES.get(day_offset, clock.format_date(timestamp))} at {local_time:%H:%M}"


def format_dream_outcome(dream: Dream) -> str:
    if dream.undone:
        return "Undone"
    if dream.stop_reason == StopReason.CANCELLED:
        return "Cancelled"
    if dream.status != DreamStatus.COMPLETED:
        return DREAM_STATUS_TITLES.get(dream.status, uppercase_first_letter(dream.status))
    if dream.where == RunnerLocation.SERVER:
        return "On the server"
    return "Caught up" if dream.trigger == DreamTrigger.CATCH_UP else "Dreamt"


def get_dream_problem(dream: Dream) -> Problem | None:
    """Return why `dream` did not complete, or None if it did."""
    for step in dream.steps:
        if step.outcome == StepOutcome.FAILED:
            return prefix_problem(f"The {step.name} step failed.", step.problem or Problem(step.summary))
    return Problem(STOP_MESSAGES.get(dream.stop_reason, dream.stop_reason)) if dream.stop_reason else None


def format_entity_status(entity: EntityState) -> str:
    if entity.active_dream:
        return "Waiting to dream" if entity.active_dream.status == DreamStatus.PENDING else "Dreaming"
    if entity.archived:
        return "Archived"
    if entity.paused:
        return "Paused"
    if not entity.deployed:
        return "Not deployed here"
    if entity.has_failed_dream:
        return "Last dream failed"
    if entity.proposal_count:
        return f"{entity.proposal_count} to review"
    return format_counter(entity.memories, "memories")


def format_next_dream(overview: Overview) -> str:
    if not overview.scheduled_entities:
        return "No dream is scheduled"
    return f"Next dream {format_timestamp(overview.next_dream_at)}"


def format_sync_status(link_status: LinkStatus) -> str:
    last_sync = f"synced {format_timestamp(link_status.synced_at)}" if link_status.synced_at else "not synced yet"
    if not link_status.problem:
        return uppercase_first_letter(last_sync)
    return f"Offline; {last_sync}" if link_status.offline else f"Sync has stopped; {last_sync}"
