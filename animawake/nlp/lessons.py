"""Splits an insight into advice and incident, embeds its lesson, and detects contradictory advice."""

import re
from collections.abc import Sequence, Set
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from Stemmer import Stemmer

from animawake.models.embedding import Embedder, TextEncoding, Vectors, batch_by_size, normalize_vectors
from animawake.nlp.word_lists import FUNCTION_WORDS, IMPERATIVE_VERBS, WordListFile
from animawake.nlp.words import split_lowercase_words
from animawake.text.sentences import MAX_ANALYZED_LENGTH, strip_markup

# These prefixes move an embedding toward the general principle, and away from the incident's subject matter.
ADVICE_PREFIX = "Tips for how to "
FULL_TEXT_PREFIX = "Tips and best practices: "
# Explicit lessons are more similar to each other than incidents are. A shorter vector requires a closer match.
EXPLICIT_LESSON_NORM = 0.9

_WORD_LISTS = WordListFile("lessons")
_BASELINE_INSIGHTS = _WORD_LISTS.get_phrases("baseline_insights")
_REFERRING_WORDS = _WORD_LISTS.get_word_set("referring_words")
_ANTONYM_PAIRS = _WORD_LISTS.get_word_groups("antonyms")

_ALPHABETIC_WORD_PATTERN = re.compile(r"[^\W\d_]{2,}")
_CLAUSE_BOUNDARY_PATTERN = re.compile(r"(?<!e\.g)(?<!i\.e)[;.!]\s+|,\s+so\s+(?!that)|(?<!\s)\s+[—–]\s+|\n+")
_ADVICE_PREAMBLE_PATTERN = re.compile(
    r"^(?:(?:lesson|next time|from now on|now)[:,]? )?(?:(?:I|we)(?:'ll| will| should)? (?:now )?)?", re.IGNORECASE
)
_NARRATIVE_PATTERN = re.compile(
    r"(?:I|we|our|my|the|it|a|an|this|that|they|he|she|otherwise)\b(?!'ll| now| always| never)", re.IGNORECASE
)
_NEGATION_PATTERN = re.compile(
    r"\b(?:never|not|no|\w+n't|dont|avoid\w*|stop(?= \w+ing)|skip|without|"
    r"instead of|rather than|ban|forbid|refrain from)\b"
)
_PREFERENCE_PATTERN = re.compile(r"\b((?:prefer|favou?r|choose|pick)\b.{1,80}?) (?:over|to) ")
_REMINDER_PATTERN = re.compile(r"(?:don't|do not|never) forget")
_PRECONDITION_PATTERN = re.compile(r"(?:don't|do not|never) (.{1,80}?) (?:without|until|unless) ")
_NEGATION_SCOPE_END_PATTERN = re.compile(r"[,;:.] | but ")
_DISAPPROVAL_PATTERN = re.compile(
    r"\b(?:is|are|was) (?:a )?(?:bad|mistake|harmful|wrong|waste|pointless|unnecessary)\b"
)
_CHOICE_PATTERN = re.compile(r"\b(?:use|prefer|choose|pick|default to|with) (\S+)")


class Stance(NamedTuple):
    """The stems that a piece of advice is for, and those that it is against."""

    recommended: frozenset[str]
    discouraged: frozenset[str]


@dataclass(frozen=True)
class Lesson:
    full_text: str
    advice: str
    incident: str
    is_explicit: bool  # `advice` is the insight's `lesson` field, not a clause extracted from its text

    @classmethod
    def from_insight(cls, text: str, lesson: str | None = None) -> Lesson:
        """Take as the advice `lesson`, or else the last clause, or the first imperative if the last is narrative."""
        text = strip_markup(text) or text[:MAX_ANALYZED_LENGTH]
        if lesson and lesson.strip():
            return cls(f"{text} {lesson}", lesson.strip(), text, is_explicit=True)
        clauses = [clause for part in _CLAUSE_BOUNDARY_PATTERN.split(text) if (clause := part.strip().strip(" ."))]
        if len(clauses) < 2:
            return cls(text, text.rstrip("."), text, is_explicit=False)
        advice_index = -1
        if _NARRATIVE_PATTERN.match(clauses[-1]):
            advice_index = next((index for index, clause in enumerate(clauses) if _is_imperative(clause)), -1)
        advice = clauses.pop(advice_index)
        return cls(text, advice, ". ".join(clauses), is_explicit=False)

    @property
    def is_self_contained(self) -> bool:
        """Whether the advice makes sense without its incident, which "check them first" doesn't."""
        return (
            len(self.advice.split()) > 2
            and not _NARRATIVE_PATTERN.match(self.advice)
            and _REFERRING_WORDS.isdisjoint(self.advice_words)
        )

    @cached_property
    def advice_words(self) -> frozenset[str]:
        return frozenset(split_lowercase_words(self.advice))

    @cached_property
    def stance(self) -> Stance:
        advice = _PREFERENCE_PATTERN.sub(r"\1 not ", self.advice.lower().replace("’", "'"))
        advice = _REMINDER_PATTERN.sub("", advice)
        advice = _PRECONDITION_PATTERN.sub(r"\1 with ", advice)
        recommended: set[str] = set()
        discouraged: set[str] = set()
        for clause in _NEGATION_SCOPE_END_PATTERN.split(advice):
            is_negated = bool(_DISAPPROVAL_PATTERN.search(clause))
            for part in _NEGATION_PATTERN.split(_DISAPPROVAL_PATTERN.sub("", clause)):
                (discouraged if is_negated else recommended).update(_stem_content_words(part))
                is_negated = not is_negated  # "never skip the backup" recommends the backup
        return Stance(frozenset(recommended - discouraged), frozenset(discouraged - recommended))

    def contradicts_lesson(self, other: Lesson) -> bool:
        has_agreement = bool(
            self.stance.recommended & other.stance.recommended or self.stance.discouraged & other.stance.discouraged
        )
        for first, second in ((self.stance, other.stance), (other.stance, self.stance)):
            if _is_opposed(first.discouraged, second.recommended, has_agreement=has_agreement):
                return True
        if not has_agreement:
            return False
        only_in_self = self.advice_words - other.advice_words
        only_in_other = other.advice_words - self.advice_words
        if any(pair & only_in_self and pair & only_in_other for pair in _ANTONYM_PAIRS):
            return True
        # "Use tabs in Makefiles" and "Use spaces in Makefiles" differ only in the option that they choose.
        options = {option for lesson in (self, other) for option in _CHOICE_PATTERN.findall(lesson.advice.lower())}
        differing_words = (only_in_self | only_in_other) - FUNCTION_WORDS
        return bool(only_in_self and only_in_other) and len(options) > 1 and differing_words <= options


def embed_lessons(embedder: Embedder, lessons: Sequence[Lesson]) -> Vectors:
    """Return vectors that are similar when the lessons are, even if their incidents differ."""
    advice, keywords, incidents = normalize_vectors(_embed_aspects(embedder, lessons) - _compute_baseline(embedder))
    is_explicit = np.array([[lesson.is_explicit] for lesson in lessons])
    advice_weights = np.where(is_explicit, 2.2, 1)
    incident_weights = np.where(is_explicit, 0.3, 0.6)
    vectors = normalize_vectors(advice_weights * advice + 1.3 * keywords + incident_weights * incidents)
    return (vectors * np.where(is_explicit, EXPLICIT_LESSON_NORM, 1)).astype(np.float32)


def _embed_aspects(embedder: Embedder, lessons: Sequence[Lesson]) -> Vectors:
    """Return the vectors of the advice, the keywords and the incidents, with the shape (3, lessons, dimensions)."""
    advice_texts = [ADVICE_PREFIX + _ADVICE_PREAMBLE_PATTERN.sub("", lesson.advice) for lesson in lessons]
    advice_vectors = embedder.embed_texts(advice_texts)
    texts = [FULL_TEXT_PREFIX + lesson.full_text for lesson in lessons]
    batches = batch_by_size((text, len(text)) for text in texts)
    encodings = (encoding for batch in batches for encoding in embedder.encode_texts(batch))
    keyword_vectors = np.array(list(map(_sum_keyword_vectors, lessons, texts, encodings, strict=True)))
    incident_vectors = embedder.embed_texts([lesson.incident for lesson in lessons])
    return np.array([advice_vectors, normalize_vectors(keyword_vectors), incident_vectors])


@cache
def _compute_baseline(embedder: Embedder) -> Vectors:
    """Return each aspect's mean over unrelated insights, which is the component that all insights share."""
    lessons = [Lesson.from_insight(text) for text in _BASELINE_INSIGHTS]
    baseline: Vectors = _embed_aspects(embedder, lessons).mean(axis=1, keepdims=True)
    return baseline


def _sum_keyword_vectors(lesson: Lesson, text: str, encoding: TextEncoding) -> Vectors:
    """Sum the contextual vectors of the content words after `text`'s prefix. Words of the advice count double."""
    total = np.zeros(encoding.token_vectors.shape[1], np.float32)
    for match in _ALPHABETIC_WORD_PATTERN.finditer(text, len(FULL_TEXT_PREFIX)):
        word = match[0].lower()
        if word not in FUNCTION_WORDS:
            start, stop = encoding.token_ends.searchsorted(match.span(), "right")
            weight = 2 if word in lesson.advice_words else 1
            total += normalize_vectors(encoding.token_vectors[start:stop].sum(axis=0)) * weight
    return total


def _is_imperative(clause: str) -> bool:
    return clause.split(" ")[0].lower() in IMPERATIVE_VERBS


def _is_opposed(discouraged: Set[str], recommended: Set[str], *, has_agreement: bool) -> bool:
    """Return whether the stems that one lesson discourages overlap enough with those that another recommends."""
    overlap = len(discouraged & recommended)
    covers_discouraged = 2 * overlap >= len(discouraged) + has_agreement and 4 * overlap >= len(recommended)
    covers_recommended = overlap > 1 and 3 * overlap >= 2 * len(recommended)
    return overlap > 0 and (covers_discouraged or covers_recommended)


def _stem_content_words(text: str) -> list[str]:
    words = [word for word in split_lowercase_words(text) if word not in FUNCTION_WORDS]
    stems: list[str] = Stemmer("english").stemWords([word for word in words if word not in ("use", "prefer")])
    return stems
