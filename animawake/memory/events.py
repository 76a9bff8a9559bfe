"""A memory can be an event. Its state changes only on an explicit update, never because a date has passed."""

from collections.abc import Mapping
from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel, ValidationError

from animawake import clock
from animawake.errors import InvalidInputError
from animawake.store.items import Memory
from animawake.store.keys import DetailKey, StateKey

EVENT_DETAIL = DetailKey[dict[str, object]]("event")  # an `Event`, for a memory that was stored as one
EVENT_FIELD = StateKey[dict[str, object]]("event")  # overrides the detail


class Event(BaseModel):
    state: Literal["planned", "completed", "cancelled"]
    since: datetime  # when it entered `state`
    ends_on: date | None = None
    open_work: bool = False
    keep_details: bool = False

    def __str__(self) -> str:
        parts: list[str] = [self.state]
        if self.ends_on:
            parts.append(f"ends {self.ends_on}")
        if self.open_work:
            parts.append("open work")
        if self.keep_details:
            parts.append("details kept")
        return ", ".join(parts)

    def is_overdue(self, today: date) -> bool:
        return self.state == "planned" and (self.ends_on or today) < today

    def can_compact(self, finished_by: date) -> bool:
        if self.state == "planned" or self.open_work or self.keep_details:
            return False
        end_date = self.ends_on if self.state == "completed" else None
        return max(self.since.date(), end_date or date.min) <= finished_by


def update_event(event: Event | None, values: Mapping[str, object]) -> Event:
    """Return `event`, or a new planned one, with `values`. A change of state resets `since`."""
    previous = event or Event(state="planned", since=clock.now())
    is_same_state = values.get("state", previous.state) == previous.state
    since = previous.since if is_same_state else clock.now()
    try:
        return Event.model_validate({**previous.model_dump(), "since": since, **values})
    except ValidationError as error:
        details = error.errors()[0]
        raise InvalidInputError(
            f"The event's `{details['loc'][0]}` can't be {str(details['input'])[:40]!r}",
            "an event is planned, completed or cancelled, and ends on a date such as 2026-05-08",
        ) from None


def build_event_details(event: Event | None) -> dict[str, object]:
    """Return the details of a new memory that is `event`."""
    return EVENT_DETAIL.build_dict(event.model_dump(mode="json")) if event else {}


def get_event(memory: Memory) -> Event | None:
    value = memory.get_field(EVENT_FIELD)
    if value is None:
        value = memory.get_detail(EVENT_DETAIL)
    try:
        return Event.model_validate(value) if value else None
    except ValidationError:  # imported details can have any value
        return None
