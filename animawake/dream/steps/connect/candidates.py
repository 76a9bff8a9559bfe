"""Scores a pair of memories as a connection: they are on different topics, but share specific, rare tags."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from Stemmer import Stemmer

from animawake import clock
from animawake.memory.audiences import get_audience_key
from animawake.nlp.word_lists import CALENDAR_WORDS, FUNCTION_WORDS, GENERIC_WORDS
from animawake.store.enums import MemoryKind
from animawake.store.fields import CONFLICT_FIELD, TAG_FIELD
from animawake.store.items import Memory
from animawake.text.sentences import split_sentences, strip_markup

CONNECTED_KINDS = (MemoryKind.TRACE, MemoryKind.FACT, MemoryKind.INSIGHT)
MIN_SIMILARITY = 0.3  # below this, a shared word is a coincidence
MAX_SIMILARITY = 0.66  # above this, the connection is obvious
MAX_SESSIONS = 4  # a topic that recurs in more sessions is already familiar to the user
MIN_CONTENT_WORDS = 4
MAX_CONTENT_WORDS = 60
MAX_RARITY = 2.5
DEFAULT_SALIENCE = 0.6

_STOP_WORDS = FUNCTION_WORDS | GENERIC_WORDS | CALENDAR_WORDS
_SECOND_PERSON = re.compile(r"\b(?:you|your|u|ur)\b", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]\w*(?:[-./]\w+)*(?:'\w+)?")


@dataclass(frozen=True)
class MemoryProfile:
    memory: Memory
    sentences: list[str]  # without questions, and without what a speaker says about the listener
    stems: frozenset[str]
    tags_by_stems: dict[frozenset[str], str]

    @classmethod
    def from_memory(cls, memory: Memory) -> Self:
        sentences = [
            sentence
            for sentence in split_sentences(strip_markup(memory.text, memory.speaker))
            if not (sentence.endswith("?") or (memory.speaker and _SECOND_PERSON.search(sentence)))
        ]
        tags = sorted(memory.list_field_suffixes(TAG_FIELD))
        tags_by_stems = {stems: tag for tag in tags if (stems := extract_stems(tag))}
        return cls(memory, sentences, extract_stems(" ".join(sentences)), tags_by_stems)

    @property
    def text(self) -> str:
        return " ".join(self.sentences)

    @property
    def session_key(self) -> str:
        """The session's id, or the date for a memory without a session."""
        return self.memory.session_id or clock.format_date(self.memory.at)

    @property
    def is_eligible(self) -> bool:
        has_usable_length = MIN_CONTENT_WORDS <= len(self.stems) <= MAX_CONTENT_WORDS
        return self.memory.is_trusted and bool(self.tags_by_stems) and has_usable_length

    @property
    def salience(self) -> float:
        return DEFAULT_SALIENCE if self.memory.salience is None else self.memory.salience


@dataclass(frozen=True)
class ConnectionCandidate:
    older: MemoryProfile
    newer: MemoryProfile
    shared_tags: list[str]
    other_occurrences: list[MemoryProfile]  # one memory from each other session that has all of `shared_tags`
    strength: float


def create_candidate(
    seed: MemoryProfile, other: MemoryProfile, similarity: float, neighborhood: Sequence[MemoryProfile]
) -> ConnectionCandidate | None:
    """Score the pair. A word that is rare even in `neighborhood`, the neighbors of `seed`, is specific to the pair."""
    if not (MIN_SIMILARITY <= similarity <= MAX_SIMILARITY and other.is_eligible and _can_connect(seed, other)):
        return None

    def find_occurrences(stems: frozenset[str]) -> list[MemoryProfile]:
        """Return the nearest memory that has all of `stems` from each session."""
        profiles = (*reversed(neighborhood), seed, other)
        return list({profile.session_key: profile for profile in profiles if stems <= profile.stems}.values())

    shared_tags = [
        tag for tag in find_shared_tags(seed, other) if len(find_occurrences(extract_stems(tag))) <= 2 * MAX_SESSIONS
    ]
    occurrences = find_occurrences(extract_stems(" ".join(shared_tags)))
    if len(shared_tags) < 2 or len(occurrences) > MAX_SESSIONS:
        return None
    if not (_has_distinct_tag(seed, other) and _has_distinct_tag(other, seed)):
        return None
    if _is_single_phrase(shared_tags, seed, other):
        return None
    rarity = sum(len(find_occurrences(frozenset({stem}))) ** -0.5 for stem in seed.stems & other.stems)
    other_occurrences = [
        profile
        for profile in occurrences
        if profile.is_eligible and _can_connect(seed, profile) and _can_connect(other, profile)
    ]
    older, newer = sorted((seed, other), key=lambda profile: (profile.memory.at, profile.memory.id))
    strength = min(rarity, MAX_RARITY) * similarity * (seed.salience + other.salience)
    return ConnectionCandidate(older, newer, shared_tags, other_occurrences, strength)


def find_shared_tags(first: MemoryProfile, second: MemoryProfile) -> list[str]:
    """Return the tags of either memory that both mention in one sense: "spring" is not shared with "hot springs".

    A tag must contain a common noun. Names are excluded, since two memories about one person are an obvious pair, and
    so are words that only occur as modifiers, such as "cosy".
    """
    tags_by_stems = first.tags_by_stems | second.tags_by_stems
    common_stems = first.stems & second.stems
    tokens = re.findall(rf"{_WORD.pattern}|\S", f"{first.text}. {second.text}.")
    phrase_heads = [
        token
        for token, next_token in pairwise(tokens)
        if next_token.lower() in FUNCTION_WORDS or not next_token[0].isalpha()
    ]
    noun_stems = extract_stems(" ".join(head for head in phrase_heads if head.islower()))
    return sorted(
        tag
        for stems, tag in tags_by_stems.items()
        if stems <= common_stems and stems & noun_stems and not any(stems < longer for longer in tags_by_stems)
    )


def extract_stems(text: str) -> frozenset[str]:
    """Return the stems of the content words."""
    words = (word.removesuffix("'s") for word in _WORD.findall(text.lower()))
    content_words = [
        word for word in words if "'" not in word and _STOP_WORDS.isdisjoint((word, word.removesuffix("s")))
    ]
    return frozenset(Stemmer("english", 0).stemWords(content_words))


def _has_distinct_tag(profile: MemoryProfile, other: MemoryProfile) -> bool:
    return any(stems.isdisjoint(other.stems) for stems in profile.tags_by_stems)


def _is_single_phrase(tags: list[str], *profiles: MemoryProfile) -> bool:
    """Return whether `tags` are adjacent in any text, as "service" and "project" are in "a service project"."""
    tag_patterns = [re.escape(tag).removesuffix("s") + "s?" for tag in tags]
    pattern = f"{' '.join(tag_patterns)}|{' '.join(reversed(tag_patterns))}"
    return any(re.search(pattern, profile.text, re.IGNORECASE) for profile in profiles)


def _can_connect(first: MemoryProfile, second: MemoryProfile) -> bool:
    """Return whether the memories are from different sessions and days, have one audience, and don't conflict."""
    return (
        first.session_key != second.session_key
        and clock.format_date(first.memory.at) != clock.format_date(second.memory.at)
        and get_audience_key(first.memory) == get_audience_key(second.memory)
        and second.memory.id not in first.memory.list_field_suffixes(CONFLICT_FIELD)
    )
