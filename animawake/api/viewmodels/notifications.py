"""Decides which finished dreams cause a notification, and when. A notification has counts, never memory text."""

from collections.abc import Hashable
from dataclasses import dataclass
from datetime import datetime

from animawake.api.viewmodels.overview import EntityState, Overview
from animawake.dream.counters import StepCounter
from animawake.dream.runs import Dream, DreamTrigger
from animawake.settings import NotificationSettings
from animawake.text.formatting import format_counter, join_with_and


@dataclass(frozen=True)
class Notification:
    entity_name: str
    title: str
    body: str


class NotificationTracker:
    """Notifies once per manual dream; for other dreams, once per entity, night and outcome."""

    def __init__(self) -> None:
        self._handled_keys: set[Hashable] | None = None

    def collect_due_notifications(self, overview: Overview) -> list[Notification]:
        """Return the notifications that no earlier call returned. During quiet hours they are deferred."""
        settings = overview.settings.notifications
        finished_dreams = {
            _get_deduplication_key(entity, entity.dream): (entity, entity.dream)
            for entity in overview.entities
            if entity.dream and (entity.dream.has_succeeded or entity.has_failed_dream)
        }
        if self._handled_keys is None:
            self._handled_keys = set(finished_dreams)  # these finished before the first call
        if _is_in_quiet_hours(settings, overview.current_minute):
            return []
        notifications = [
            _build_notification(entity, dream)
            for key, (entity, dream) in finished_dreams.items()
            if key not in self._handled_keys and _is_enabled_for(settings, entity)
        ]
        self._handled_keys.update(finished_dreams)
        return notifications


def _get_deduplication_key(entity: EntityState, dream: Dream) -> Hashable:
    return dream.id if dream.trigger == DreamTrigger.MANUAL else (entity.name, dream.night, entity.has_failed_dream)


def _is_enabled_for(settings: NotificationSettings, entity: EntityState) -> bool:
    if settings.show == "needs_me":
        return entity.has_failed_dream or entity.proposal_count > 0
    return settings.show == "all"


def _is_in_quiet_hours(settings: NotificationSettings, timestamp: datetime) -> bool:
    if not settings.quiet_hours:
        return False
    start, end = settings.quiet_hours
    local_time = timestamp.astimezone().time()
    if start <= end:
        return start <= local_time < end
    return local_time >= start or local_time < end  # the range spans midnight


def _build_notification(entity: EntityState, dream: Dream) -> Notification:
    if entity.has_failed_dream:
        body = "Nothing was lost. Open animawake to see why."
        return Notification(entity.name, f"{entity.name}'s dream failed", body)
    counts = {
        "wisdoms distilled": sum(step.counts.get(StepCounter.DISTILLED, 0) for step in dream.steps),
        "proposals to review": entity.proposal_count,
    }
    summary = join_with_and([format_counter(count, label) for label, count in counts.items() if count])
    body = f"The journal is ready, with {summary}." if summary else "The journal is ready."
    return Notification(entity.name, f"{entity.name} finished dreaming", body)
