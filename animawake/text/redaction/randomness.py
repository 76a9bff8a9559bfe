"""Distinguishes generated strings from words and identifiers."""

import re
from itertools import pairwise

# For each letter pair from "aa" to "zz": -log2 P(second | first), rounded and capped at 9. The counts are from the
# words in the source of Python's standard library, where the mean is about 3.6; for random letters it is about 6.3.
_BIGRAM_COSTS = (
    "95449759596343959343667769365638773492774694463999583967389359446828956358997946752689289577479546489879"
    "47436569798453757334867579496643792994773794554989694867285439946457944747998829772899398666389564599969"
    "56455559998442469543959795395729984957973597562979694865265739947556963658497937752789398387369855579949"
    "25862899398657339856599979484335384966864798436699797544866969644254934546589938763796498387348354598959"
    "69968898999685999458099999375527593966553695446779695857277439667754874248796938672794299667469345587958"
    "54564569599342649343999999288918783999675797889989992865369439967438934798679946363596399569639652888668"
    "6656457749954453953376598647781888399667489657899967"
)
_MAX_WORD_COST = 4.8
_MIN_LENGTH = 8
_SUBWORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_HEXADECIMAL = re.compile(r"(?=.*\d)(?=.*[a-f])(?:[0-9a-f]{12,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){4}[0-9a-f]{8})", re.I)


def split_identifier(identifier: str) -> list[str]:
    """Return the lower-case words and numbers of a camelCase, snake_case or kebab-case `identifier`."""
    return [subword.lower() for subword in _SUBWORD.findall(identifier)]


def is_random(value: str) -> bool:
    """Return whether `value` is hexadecimal, or has a segment with frequent case changes or improbable letter pairs."""
    if _HEXADECIMAL.fullmatch(value):
        return True
    is_mixed_case = value not in (value.lower(), value.upper())
    segments = re.split(r"[-_./:]" if not is_mixed_case or len(value) < 20 else r"[.:]", value)
    return any(_is_random_segment(segment) for segment in segments if len(segment) >= max(_MIN_LENGTH, len(value) / 3))


def _is_random_segment(segment: str) -> bool:
    subwords = split_identifier(segment)
    if len(subwords) >= 4 and sum(map(len, subwords)) <= 2.5 * len(subwords) and any(map(str.isalpha, subwords)):
        return True
    costs = [
        int(_BIGRAM_COSTS[(ord(first) - ord("a")) * 26 + ord(second) - ord("a")])
        for subword in subwords
        if subword.isalpha()
        for first, second in pairwise(subword)
    ]
    return len(costs) >= 5 and sum(costs) > _MAX_WORD_COST * len(costs)
