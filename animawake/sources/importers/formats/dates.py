"""Parses timestamps without guessing. A column's dates share one order: 18/05/2026 disambiguates 04/05/2026."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

SHORT_DATE = re.compile(r"(\d\d?)[/.-] ?(\d\d?)[/.-] ?(\d{4}|\d\d)(?!\d)")
_UNIX_TIME = re.compile(r"\d{9,13}(\.\d*)?")
_MAX_UNIX_SECONDS = 1e11  # a larger number is in milliseconds
_MAX_TIMESTAMP_LENGTH = 60
_AMBIGUOUS_TIME_ZONE = re.compile(r"\b(?!UTC|GMT)[A-Z]{1,4}T\b|(?:UTC|GMT)[+-]")  # several zones share an abbreviation
# These give different results if the day, the month or the year is missing.
_DEFAULT_DATES = (datetime(2000, 1, 1), datetime(2004, 3, 3))  # noqa: DTZ001


def parse_timestamp(value: object) -> datetime:
    """Parse `value` in any format, or raise ValueError if it is ambiguous. Without an offset, the result is naive."""
    with suppress(ValueError, OverflowError, OSError):
        interpretations = _list_interpretations(str(value).strip())
        if len(interpretations) == 1 and 1900 <= (timestamp := interpretations.pop()).year < 3000:
            timestamp.utcoffset()  # raises ValueError if the offset is out of range
            return timestamp
    raise ValueError("it is not an unambiguous date; write it like 2026-05-08 or 2026-05-08T13:56:00Z")


def find_day_indexes(values: Iterable[object], pattern: re.Pattern[str] = SHORT_DATE) -> set[int]:
    """Return which of the first two numbers (1, 2) is over 12 in any of `values`, and so is the day."""
    matches = (pattern.match(value) for value in values if isinstance(value, str))
    return {index for match in matches if match for index in (1, 2) if int(match[index]) > 12}


def normalize_date(value: str, day_indexes: set[int], pattern: re.Pattern[str] = SHORT_DATE) -> str:
    """Rewrite `value` for `parse_timestamp`, which reads dots as day first, and rejects ambiguous slashes."""
    if not day_indexes or not (match := pattern.match(value)):
        return value
    if day_indexes == {1}:
        template = r"\1.\2.\3"
    elif day_indexes == {2}:
        template = r"\2.\1.\3"
    else:
        template = r"\1/\2/\3"
    return match.expand(template) + value[match.end() :]


def _list_interpretations(text: str) -> set[datetime]:
    if _UNIX_TIME.fullmatch(text):
        number = float(text)
        return {datetime.fromtimestamp(number / 1000 if number > _MAX_UNIX_SECONDS else number, UTC)}
    with suppress(ValueError):
        return {datetime.fromisoformat(text)}
    from dateutil.parser import parse

    if len(text) > _MAX_TIMESTAMP_LENGTH or _AMBIGUOUS_TIME_ZONE.search(text):
        return set()
    if re.match(r"\d{4}", text):
        day_first_options = [False]
    elif re.match(r"\d+\.\d+\.", text):
        day_first_options = [True]
    else:
        day_first_options = [True, False]
    return {
        parse(text, default=default, dayfirst=is_day_first)
        for default in _DEFAULT_DATES
        for is_day_first in day_first_options
    }
