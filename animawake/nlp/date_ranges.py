"""Finds the dates in English text, as ranges of whole days in the local time zone. Stored index entries hold these."""

import re
from calendar import monthrange
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from animawake import clock
from animawake.nlp.word_lists import MONTHS, WEEKDAYS

type _DateSpan = tuple[date, date]  # inclusive

_MONTH_ABBREVIATIONS = tuple(month[:3] for month in MONTHS)
_COUNT_VALUES = {
    "a": 1,
    "one": 1,
    "two": 2,
    "couple": 2,
    "three": 3,
    "few": 3,
    "four": 4,
    "five": 5,
    "six": 6,
    "seven": 7,
    "eight": 8,
    "nine": 9,
    "ten": 10,
}
_DAYS_PER_UNIT = {"day": 1, "week": 7, "month": 30, "year": 365}
_NAMED_DAY_OFFSETS = {
    "day before yesterday": -2,
    "yesterday": -1,
    "last night": -1,
    "today": 0,
    "tonight": 0,
    "this morning": 0,
    "this afternoon": 0,
    "this evening": 0,
    "tomorrow": 1,
}
_MODIFIER_OFFSETS = {"last": -1, "this": 0, "next": 1}

_MONTH = (
    "(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    "|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(_COUNT_VALUES)})(?: of)?"
_UNIT = f"(?P<unit>{'|'.join(_DAYS_PER_UNIT)})s?"
_WEEKDAY = f"(?P<weekday>{'|'.join(WEEKDAYS)})"


def _compile_patterns(*regexes: str) -> list[re.Pattern[str]]:
    return [re.compile(rf"\b{regex}\b", re.IGNORECASE | re.ASCII) for regex in regexes]


# Where two matches overlap, the earlier pattern wins.
_ABSOLUTE_PATTERNS = _compile_patterns(
    rf"{_YEAR}[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)",
    rf"(?P<day>\d\d?)(?P<separator>[./-])(?P<month>\d\d?)[./-]{_YEAR}",
    rf"{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?",
    rf"{_MONTH} {_DAY}(?:,? ?{_YEAR})?",
    rf"{_MONTH},? (?:of )?{_YEAR}",
    rf"(?:in|during|from|early|mid|late|last|(?:end|start|beginning|week) of)[ -]{_MONTH}",  # May is also a name
    rf"(?:in|during|of) {_YEAR}",
)
_RELATIVE_PATTERNS = _compile_patterns(
    f"(?P<named_day>{'|'.join(_NAMED_DAY_OFFSETS)})",
    rf"{_COUNT} {_UNIT} (?P<ago>ago)",
    rf"(?:the last|past|last(?= \w+ (?:day|week|month|year)s))(?: {_COUNT})? {_UNIT}(?! of| before)",
    r"(?P<modifier>last|this|next) (?P<unit>weekend|week|month|year)(?! of| before)",
    rf"(?P<modifier>last|this|next|on) {_WEEKDAY}",
)
_PAST_TENSE_PATTERN = re.compile(r"(?i)\b(?:did|was|were|had|went|said|\w{2,}ed)\b")
_PREFILTER_PATTERN = re.compile(rf"(?i)\d|day|night|week|month|year|morrow|this|\b(?:{'|'.join(_MONTH_ABBREVIATIONS)})")


@dataclass(frozen=True)
class DateRange:
    start: float  # a POSIX timestamp
    end: float  # exclusive
    span: slice  # the part of the text that names the range
    is_relative: bool  # True for "yesterday", False for "8 May"


def find_date_ranges(text: str, now: datetime, years: Sequence[int] = ()) -> list[DateRange]:
    """Return the ranges in text order. A date with no year gets one for each of `years`, or for the year of `now`."""
    if not _PREFILTER_PATTERN.search(text):
        return []
    date_ranges: list[DateRange] = []
    for pattern in (*_ABSOLUTE_PATTERNS, *_RELATIVE_PATTERNS):
        for match in pattern.finditer(text):
            if any(match.start() < other.span.stop and other.span.start < match.end() for other in date_ranges):
                continue
            groups = {name: value.lower() for name, value in match.groupdict().items() if value}
            if groups.get("modifier") == "on" and not _PAST_TENSE_PATTERN.search(text):
                continue  # "the bins go out on Monday" is about every Monday
            is_relative = pattern in _RELATIVE_PATTERNS
            with suppress(ValueError, OverflowError, OSError):  # 31 February, or a year outside the platform's range
                today = now.astimezone().date()
                if is_relative:
                    spans = iter([_resolve_relative_date(groups, today)])
                else:
                    spans = _resolve_absolute_dates(groups, years or [today.year])
                for first_day, last_day in spans:
                    start = _get_midnight_timestamp(first_day)
                    end = _get_midnight_timestamp(last_day + timedelta(days=1))
                    date_ranges.append(DateRange(start, end, slice(*match.span()), is_relative))
    return sorted(date_ranges, key=lambda date_range: date_range.span.start)


def _resolve_absolute_dates(groups: Mapping[str, str], default_years: Sequence[int]) -> Iterator[_DateSpan]:
    years = [int(groups["year"])] if "year" in groups else default_years
    for year in years:
        if "month" not in groups:
            yield _get_year_span(year)
            continue
        month = _parse_month(groups["month"])
        if "day" not in groups:
            yield _get_month_span(year, month)
            continue
        day = int(groups["day"])
        is_ambiguous = groups.get("separator") in ("/", "-")  # 03/04/2026 is in March or in April
        for month_and_day in {(month, day), (day, month)} if is_ambiguous else {(month, day)}:
            with suppress(ValueError):
                yield date(year, *month_and_day), date(year, *month_and_day)


def _resolve_relative_date(groups: Mapping[str, str], today: date) -> _DateSpan:
    def get_span(first_offset: int, last_offset: int) -> _DateSpan:
        return today + timedelta(days=first_offset), today + timedelta(days=last_offset)

    if "named_day" in groups:
        offset = _NAMED_DAY_OFFSETS[groups["named_day"]]
        return get_span(offset, offset)
    if "weekday" in groups:
        offset = _get_weekday_offset(groups["weekday"], groups["modifier"], today)
        return get_span(offset, offset)

    unit = groups["unit"]
    if "modifier" not in groups:
        count = groups.get("count", "1")
        offset = -(_COUNT_VALUES.get(count) or int(count)) * _DAYS_PER_UNIT[unit]
        margin = _DAYS_PER_UNIT[unit] // 2
        return get_span(offset - margin, offset + margin) if "ago" in groups else get_span(offset, 0)

    unit_offset = _MODIFIER_OFFSETS[groups["modifier"]]
    if unit == "year":
        return _get_year_span(today.year + unit_offset)
    if unit == "month":
        year, month_index = divmod(today.year * 12 + today.month - 1 + unit_offset, 12)
        return _get_month_span(year, month_index + 1)
    monday_offset = 7 * unit_offset - today.weekday()
    return get_span(monday_offset + (5 if unit == "weekend" else 0), monday_offset + 6)


def _get_weekday_offset(weekday: str, modifier: str, today: date) -> int:
    """Return the number of days from `today`. Both "last" and "on" mean the most recent one before `today`."""
    offset = WEEKDAYS.index(weekday) - today.weekday()
    if modifier == "this":
        return offset
    if modifier == "next":
        return offset % 7 or 7
    return offset % 7 - 7


def _parse_month(month: str) -> int:
    return int(month) if month.isdigit() else _MONTH_ABBREVIATIONS.index(month[:3]) + 1


def _get_year_span(year: int) -> _DateSpan:
    return date(year, 1, 1), date(year, 12, 31)


def _get_month_span(year: int, month: int) -> _DateSpan:
    return date(year, month, 1), date(year, month, monthrange(year, month)[1])


def _get_midnight_timestamp(day: date) -> float:
    return clock.to_local_time(datetime.combine(day, time())).timestamp()
