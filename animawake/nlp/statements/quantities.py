"""Normalizes quantities, so that "two weeks" equals "14 days" while 8443 and 8444 stay distinct."""

import re

from animawake.nlp.word_lists import WordListFile

_WORD_LISTS = WordListFile("numbers")
_BELOW_TWENTY = _WORD_LISTS.get_words("below_twenty")
_TENS = _WORD_LISTS.get_words("tens")
_ORDINALS = _WORD_LISTS.get_words("ordinals")

_NUMBER_VALUES = {word: index for index, word in enumerate(_BELOW_TWENTY)}
_NUMBER_VALUES |= {word: 20 + 10 * index for index, word in enumerate(_TENS)}
_MULTIPLIERS = {"dozen": 12, "hundred": 100, "thousand": 1000, "million": 1_000_000}
_SECONDS_PER_UNIT = {"week": 604_800, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}  # largest first
_CURRENCY_NAMES = {"$": "dollars", "€": "euros", "£": "pounds"}
_CANONICAL_UNITS = {"%": "percent", "per cent": "percent", "kilobytes": "kB", "megabytes": "MB", "gigabytes": "GB"}

_NUMBER_WORDS = rf"(?:(?:{'|'.join(_TENS)})(?:[ -](?:{'|'.join(_BELOW_TWENTY[1:10])}))?|{'|'.join(_BELOW_TWENTY)})"
_TOKEN_START = r"(?<![\w./:#@-])"  # excludes the end of an identifier
_MERIDIEM = r"([ap])\.?m\b\.?|(?:o'clock )?(?:in the (m)orning|in the (?:afternoon|evening))"


def normalize_quantities(text: str) -> str:
    for pattern, replacement in _REWRITE_RULES:
        text = pattern.sub(replacement, text)
    return text


def _convert_number_words(match: re.Match[str]) -> str:
    return str(sum(_NUMBER_VALUES[word] for word in re.split("[ -]", match[0].lower())))


def _convert_ordinal(match: re.Match[str]) -> str:
    return f"{_ORDINALS.index(match[1].lower()) + 1}th"


def _apply_multiplier(match: re.Match[str]) -> str:
    return str(int(match[1] or 1) * _MULTIPLIERS[match[2].lower()])


def _normalize_duration(match: re.Match[str]) -> str:
    """Return the duration in the largest unit that divides it."""
    seconds = int(match[1]) * _SECONDS_PER_UNIT[match[2].lower()]
    unit = next(unit for unit, unit_seconds in _SECONDS_PER_UNIT.items() if seconds % unit_seconds == 0)
    count = seconds // _SECONDS_PER_UNIT[unit]
    return f"1 {unit}" if count == 1 else f"{count} {unit}s"


def _convert_to_24_hour_time(match: re.Match[str]) -> str:
    is_morning = (match[3] or match[4] or "p").lower() != "p"
    hour = int(match[1]) % 12 + (0 if is_morning else 12)
    return f"{hour:02}:{match[2] or '00'}"


# Applied in order: a later rule matches the digits that an earlier one wrote.
_REWRITE_RULES = [
    (re.compile(regex, re.IGNORECASE | re.ASCII), replacement)
    for regex, replacement in (
        (rf"{_TOKEN_START}(?<!no )(?<!the ){_NUMBER_WORDS}\b", _convert_number_words),
        (r"\btwice\b", "2 times"),
        (r"(?<=\d),(?=\d{3}\b)", ""),
        (rf"{_TOKEN_START}(?:a|(\d{{1,9}})) ({'|'.join(_MULTIPLIERS)})\b", _apply_multiplier),
        (rf"(?:(?<=the )|(?<='s ))({'|'.join(_ORDINALS)})\b", _convert_ordinal),
        (rf"{_TOKEN_START}(\d+)(?:st|nd|rd|th)\b", r"\1"),
        (r"([$€£])(\d+(?:\.\d+)?\w*)", lambda match: f"{match[2]} {_CURRENCY_NAMES[match[1]]}"),
        (rf"(?<=\d) ?({'|'.join(_CANONICAL_UNITS)})", lambda match: f" {_CANONICAL_UNITS[match[1].lower()]}"),
        (rf"{_TOKEN_START}(\d+)([kMGT]B|ms)\b", r"\1 \2"),
        (r"\bhalf an hour\b", "30 minutes"),
        (r"\b(?:a )?fortnight\b", "2 weeks"),
        (rf"{_TOKEN_START}(\d{{1,9}})[ -]({'|'.join(_SECONDS_PER_UNIT)})s?\b", _normalize_duration),
        (rf"{_TOKEN_START}(\d+)-([a-z]{{3,}})\b(?!-)", r"\1 \2"),
        (r"\bhalf past (\d\d?)\b", r"\1:30"),
        (r"\b(?:a )?quarter past (\d\d?)\b", r"\1:15"),
        (r"\bmidnight\b", "00:00"),
        (r"\b(?:noon|midday)\b", "12:00"),
        (rf"{_TOKEN_START}(\d\d?)(?:[:.](\d\d))? ?(?:{_MERIDIEM})", _convert_to_24_hour_time),
        (rf"{_TOKEN_START}(\d:\d\d)\b", r"0\1"),
    )
]
