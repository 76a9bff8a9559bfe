"""Parses a query into its terms, its embedding, the speakers that it names, and its date ranges."""

import re
from dataclasses import dataclass
from datetime import datetime
from difflib import get_close_matches
from functools import lru_cache

import numpy as np

from animawake.models.embedding import Vectors, normalize_vectors
from animawake.nlp.date_ranges import DateRange, find_date_ranges
from animawake.nlp.tokenizer import (
    STOP_WORDS,
    WORD_PART_PATTERN,
    fold_word,
    hash_term,
    normalize_unicode,
    tokenize_text,
)
from animawake.search.index import SearchIndex
from animawake.search.index_entry import Bits, compute_word_bits

MAX_QUERY_LENGTH = 2000
MAX_QUERY_TERMS = 32
MAX_YEARS_BACK = 30
MIN_NAME_SIMILARITY = 0.72  # for a misspelled speaker name
SECONDS_PER_YEAR = 365.25 * 86400
ROLE_NAMES = frozenset(("user", "assistant", "agent", "system", "tool", "human", "ai", "bot", "model"))

_TIME_QUESTION_PATTERN = re.compile(
    r"(?i)^\W*when\b|\bwhen (?:did|was|is|will|do)|\bhow long|\b(?:what|which) (?:year|month|da[yt])"
)


@dataclass(frozen=True)
class ParsedQuery:
    terms: list[str]
    exact_terms: list[str]
    speaker_names: list[str]
    speaker_codes: list[int]
    date_ranges: list[DateRange]
    is_time_question: bool
    vector: Vectors | None  # None without an embedder
    word_bits: Bits | None  # one row for each of `terms`


def parse_query(query_text: str, index: SearchIndex, now: datetime) -> ParsedQuery:
    original_text = normalize_unicode(query_text.strip()[:MAX_QUERY_LENGTH])
    date_ranges = find_date_ranges(original_text, now, _get_candidate_years(index, now))
    text = _blank_relative_dates(original_text, date_ranges)
    name_by_word, speaker_codes = _match_speakers(text, index)
    text = _rewrite_in_first_person(text, list(name_by_word))

    tokens = tokenize_text(text)
    date_phrases = " ".join(original_text[date_range.span] for date_range in date_ranges)
    content_tokens = [token for token in tokens if token.is_content][:MAX_QUERY_TERMS]
    exact_tokens = [token for token in tokens if token.is_exact and text[token.start : token.end] not in date_phrases]
    if not (content_tokens or exact_tokens or date_ranges or name_by_word):
        # A query of only stop words or symbols is meant literally.
        content_tokens = exact_tokens = tokens[:MAX_QUERY_TERMS]

    vector = None
    word_bits = None
    if index.embedder:
        [encoding] = index.embedder.encode_texts([text], query=True)
        vector = normalize_vectors(encoding.chunk_vectors.sum(axis=0))
        word_bits = compute_word_bits(content_tokens, encoding)
    return ParsedQuery(
        terms=[token.term for token in content_tokens],
        exact_terms=[token.term for token in exact_tokens[:MAX_QUERY_TERMS]],
        speaker_names=list(name_by_word.values()),
        speaker_codes=speaker_codes,
        date_ranges=date_ranges,
        is_time_question=bool(_TIME_QUESTION_PATTERN.search(original_text)),
        vector=vector,
        word_bits=word_bits,
    )


def _get_candidate_years(index: SearchIndex, now: datetime) -> range:
    """Return the years to which a date without a year may refer."""
    oldest_timestamp = index.rows["at"].min(initial=now.timestamp())
    years_back = int(np.ceil((now.timestamp() - oldest_timestamp) / SECONDS_PER_YEAR))
    return range(now.year - min(years_back, MAX_YEARS_BACK), now.year + 1)


def _blank_relative_dates(text: str, date_ranges: list[DateRange]) -> str:
    """Replace relative dates with spaces, so that "yesterday" doesn't match the same word from another day."""
    for date_range in date_ranges:
        if date_range.is_relative:
            phrase = date_range.span
            text = text[: phrase.start] + " " * len(text[phrase]) + text[phrase.stop :]
    return text


def _match_speakers(text: str, index: SearchIndex) -> tuple[dict[str, str], list[int]]:
    """Map each word that names a speaker to the folded name, and list the codes of those speakers."""
    codes_by_name = _group_speakers_by_name(tuple(index.speaker_codes))
    if not codes_by_name:
        return {}, []
    name_by_word = {}
    for word in dict.fromkeys(WORD_PART_PATTERN.findall(text)[: 2 * MAX_QUERY_TERMS]):
        folded_word = fold_word(word)
        if folded_word in codes_by_name:
            name_by_word[word] = folded_word
        elif word.istitle() and len(word) > 3 and folded_word not in STOP_WORDS:
            candidates = [name for name in codes_by_name if name[0] == folded_word[0]]
            similar_names = get_close_matches(folded_word, candidates, 1, MIN_NAME_SIMILARITY)
            # A word that occurs in the index is someone else's name, not a misspelling.
            if similar_names and not len(index.find_rows_with_term(hash_term(tokenize_text(word)[0].term))):
                name_by_word[word] = similar_names[0]
    code_sets = [set(codes_by_name[name]) for name in name_by_word.values()]
    # Keep the narrowest sets, so that "Ana Roy" doesn't match every Ana.
    narrowest_sets = [codes for codes in code_sets if not any(other < codes for other in code_sets)]
    return name_by_word, sorted({code for codes in narrowest_sets for code in codes})


@lru_cache(maxsize=8)
def _group_speakers_by_name(speakers: tuple[str | None, ...]) -> dict[str, list[int]]:
    """Map each word of a speaker's name to the codes of the speakers whose name contains it."""
    codes_by_name: dict[str, list[int]] = {}
    for code, speaker in enumerate(speakers):
        for name in WORD_PART_PATTERN.findall(fold_word(speaker or "")):
            if len(name) > 1 and name not in ROLE_NAMES and name not in STOP_WORDS:
                codes_by_name.setdefault(name, []).append(code)
    return codes_by_name


def _rewrite_in_first_person(text: str, names: list[str]) -> str:
    """Turn "Where is Ana's bike?" into "Where is my bike?", since speakers don't refer to themselves by name."""
    if not names:
        return text
    name_pattern = f"(?:{'|'.join(map(re.escape, names))})"
    return re.sub(rf"\b{name_pattern}(?: {name_pattern})*\b(['’]s?)?", lambda match: "my" if match[1] else "I", text)
