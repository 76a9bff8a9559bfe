"""The wall clock, and nights. Call `clock.now()` through the module, so that tests can replace it."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, time, timedelta

from animawake.errors import InvalidInputError

NIGHT_START_TIME = time(3, tzinfo=UTC)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
CLOCK_SKEW = timedelta(hours=1)

_offsets = [timedelta()]


def now() -> datetime:
    return datetime.now(UTC) + _offsets[-1]


@contextmanager
def override_time(timestamp: datetime) -> Iterator[None]:
    """Run this process's clock from `timestamp`, as the demo does to replay its history."""
    _offsets.append(timestamp - datetime.now(UTC))
    try:
        yield
    finally:
        _offsets.pop()


def get_max_valid_time() -> datetime:
    """Return the limit beyond which a timestamp comes from a wrong clock, and is ignored for scheduling and aging."""
    return now() + CLOCK_SKEW


def get_night(timestamp: datetime) -> date:
    """Return the night of `timestamp`. On every store it runs from 03:00 UTC to the next, whatever the dream time."""
    return (timestamp.astimezone(UTC) - timedelta(hours=NIGHT_START_TIME.hour)).date()


def get_current_night() -> date:
    return get_night(now())


def get_night_start(night: date) -> datetime:
    return datetime.combine(night, NIGHT_START_TIME)


def get_time_in_night(night: date, utc_time: time) -> datetime:
    """Return the timestamp within `night` whose time of day is `utc_time`."""
    timestamp = datetime.combine(night, utc_time, UTC)
    return timestamp if timestamp >= get_night_start(night) else timestamp + timedelta(days=1)


def get_latest_night(timestamp: datetime, utc_time: time) -> date:
    """Return the latest night in which `utc_time` occurred at or before `timestamp`."""
    night = get_night(timestamp)
    return night if get_time_in_night(night, utc_time) <= timestamp else night - timedelta(days=1)


def parse_time(value: str | date | None, *, last: bool = False) -> datetime | None:
    """Parse an ISO 8601 date or time, "today" or "yesterday". With no offset, it is in the local time zone.

    With `last`, a date means the end of that day.
    """
    if not value:
        return None
    text = str(value).strip().upper()
    if text in ("TODAY", "YESTERDAY"):
        text = str(to_local_time(now()).date() - timedelta(days=text == "YESTERDAY"))
    try:
        timestamp = datetime.fromisoformat(text)
        if last and len(text) <= len("2026-05-08"):
            timestamp = datetime.combine(timestamp, time.max)
        return ensure_time_zone(timestamp)
    except ValueError, OverflowError, OSError:
        raise InvalidInputError(
            f"{str(value)[:40]!r} is not a time",
            "write it as 2026-05-08, 2026-05-08T13:56:00+02:00, today or yesterday",
        ) from None


def to_local_time(timestamp: datetime) -> datetime:
    """Convert `timestamp` to the local time zone. A naive one is assumed to be local."""
    try:
        return timestamp.astimezone()
    except OSError:  # Windows supports local time only from 1970 to 3000, so other years get today's offset
        zone = now().astimezone().tzinfo
        return timestamp.astimezone(zone) if timestamp.tzinfo else timestamp.replace(tzinfo=zone)


def ensure_time_zone(timestamp: datetime) -> datetime:
    """Return `timestamp`, in the local time zone if it is naive."""
    return timestamp if timestamp.tzinfo else to_local_time(timestamp)


def format_date(value: date) -> str:
    """Format `value` like "8 May 2026". A datetime is first converted to the local time zone."""
    local_value = to_local_time(value) if isinstance(value, datetime) else value
    return f"{local_value.day} {local_value:%b %Y}"
