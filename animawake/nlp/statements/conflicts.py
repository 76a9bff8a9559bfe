"""Decides whether two statements conflict: they give different values to a single-valued attribute of one subject."""

import math
import re
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from animawake.models.embedding import Embedder
from animawake.models.nli import NliModel
from animawake.nlp.statements import alignment, lexicon
from animawake.nlp.statements.alignment import Difference, has_contrasting_words, is_divergent
from animawake.nlp.statements.parser import Statement, WordRole, Words, get_content_keys, join_words

_YEAR_PATTERN = re.compile(r"(19|20)\d\d")
_PARTICIPLE_PATTERN = re.compile(r"(ed|en|ld|pt|lt|et|due)$")
_ADJECTIVE_PREPOSITIONS = ("to", "in", "of", "with", "at", "about")


@dataclass(frozen=True, slots=True)
class StatementPair:
    older: Statement
    newer: Statement
    contradiction: float  # a probability, from the NLI model
    nli_model: NliModel
    embedder: Embedder

    @property
    def is_change(self) -> bool:
        """Whether `newer` has a word of change, or reports an undated action on the state that `older` describes."""
        if self.newer.find_words(lexicon.CHANGE_WORDS) - self.older.find_words(lexicon.CHANGE_WORDS):
            return True
        is_action = (
            self.newer.is_past_tense
            and not self.older.is_past_tense
            and self.newer.verb_key not in self.older.content_keys
        )
        return is_action and not (_find_years(self.newer) or self.newer.find_words(lexicon.HISTORY_WORDS))


class ConflictFeatures(NamedTuple):
    """The inputs of the logistic regression that classifies a pair when alignment doesn't decide."""

    contradiction: float  # log odds
    similarity: float
    is_change: float
    has_shared_topic: float
    single_valued_count: float
    bias: float = 1


# Fitted by benchmarks/fit_conflicts.py.
WEIGHTS = ConflictFeatures(
    contradiction=0.82, similarity=9.81, is_change=2.17, has_shared_topic=1.32, single_valued_count=0.68, bias=-10.26
)


def extract_conflict_features(pair: StatementPair) -> ConflictFeatures:
    return ConflictFeatures(
        contradiction=math.log((pair.contradiction + 0.002) / (1.002 - pair.contradiction)),
        similarity=alignment.compute_similarity(pair.older.words, pair.newer.words, pair.embedder),
        is_change=pair.is_change,
        has_shared_topic=_has_shared_topic_word(pair),
        single_valued_count=_is_single_valued(pair.older) + _is_single_valued(pair.newer),
    )


def is_conflict(pair: StatementPair) -> bool:
    """Return whether the statements exclude each other, given that they are about the same scope and period."""
    older = pair.older
    if alignment.has_swapped_arguments(older, pair.newer):
        return bool(older.find_words(lexicon.ORDER_WORDS)) or not older.find_words(lexicon.RECIPROCAL_VERBS)
    if not pair.is_change and (differences := alignment.find_differences(older, pair.newer)) is not None:
        if _has_one_conflicting_value(pair, differences):
            return True
        if alignment.has_parallel_predicates(older, pair.newer):
            return False
    return _is_predicted_conflict(pair)


def has_different_dates(pair: StatementPair) -> bool:
    return is_divergent(_find_dates(pair.older), _find_dates(pair.newer))


def has_different_subject_numbers(pair: StatementPair) -> bool:
    """Return whether the subjects differ in a number: "ticket 218", "ticket 281"."""
    return is_divergent(_find_numeric_keys(pair.older.subject_words), _find_numeric_keys(pair.newer.subject_words))


def _is_predicted_conflict(pair: StatementPair) -> bool:
    """Apply the logistic regression, unless a grammar rule excludes a conflict."""
    if _has_different_subjects(pair.older, pair.newer):
        return False
    if not pair.is_change and (alignment.has_substituted_verb(pair.older, pair.newer) or _is_additional_value(pair)):
        return False
    if not _has_shared_topic_word(pair):
        min_similarity = 0.15 if pair.is_change else 0.2
        if alignment.compute_topic_similarity(pair.older, pair.newer, pair.embedder) < min_similarity:
            return False
    features = extract_conflict_features(pair)
    return sum(feature * weight for feature, weight in zip(features, WEIGHTS, strict=True)) > 0


def _has_one_conflicting_value(pair: StatementPair, differences: list[Difference]) -> bool:
    """Test aligned statements. Two substitutions make two cases: "staging has 2 replicas", "production has 8"."""
    older = pair.older
    for difference in differences:
        changes_subject = not difference.is_substitution and difference.start <= older.verb_index
        if changes_subject and "'s" in join_words(difference.older + difference.newer):
            return False  # "Maya lives in Bristol", "Maya's mother lives in Leeds"

    has_opposite_polarity = older.is_explicitly_negated != pair.newer.is_explicitly_negated
    substitutions = [difference for difference in differences if difference.is_substitution]
    if len(substitutions) > 1 or has_opposite_polarity:
        substitutions = [
            substitution
            for substitution in substitutions
            if substitution.start < older.verb_index or not _is_paraphrase(older, substitution, pair.nli_model)
        ]
    if not substitutions:
        return pair.contradiction >= 0.9 and (has_opposite_polarity or _is_single_valued(older))
    if len(substitutions) > 1 or older.is_explicitly_negated or pair.newer.is_explicitly_negated:
        return False
    return _is_exclusive_substitution(pair, substitutions[0])


def _is_exclusive_substitution(pair: StatementPair, substitution: Difference) -> bool:
    """Return whether the two sides of the pair's only substitution can't both hold."""
    older = pair.older
    sides = (substitution.older, substitution.newer)
    if substitution.stop <= older.verb_index:
        return alignment.has_same_unique_role(older, pair.newer)
    if older.find_words(lexicon.MULTI_VALUED_WORDS) and not older.find_words(lexicon.EXCLUSIVE_WORDS):
        return False
    if _has_role_on_both_sides(substitution, WordRole.NUMBER) and not is_divergent(*map(_find_counted_nouns, sides)):
        return True
    if substitution.start <= older.verb_index or min(map(len, sides)) > 2:
        return _is_predicted_conflict(pair)
    if has_contrasting_words(older, pair.newer, lexicon.ORDER_WORDS):
        return True

    is_opposite = pair.contradiction >= 0.45 and alignment.compute_similarity(*sides, pair.embedder) >= 0.3
    if not (_has_role_on_both_sides(substitution, WordRole.NAME) or is_opposite or pair.contradiction >= 0.995):
        return False
    verb = older.predicate[0]
    next_word = join_words(older.words[substitution.stop : substitution.stop + 1])
    is_state = verb in lexicon.COPULAS and substitution.start == older.verb_index + 1 and pair.contradiction >= 0.97
    fills_role = verb in ("use", "uses") and next_word in ("as", "for", "to")
    return is_state or fills_role or (_is_single_valued(older) and _is_single_valued(pair.newer))


def _is_single_valued(statement: Statement) -> bool:
    """Return whether the subject can have only one value for the predicate at a time."""
    verb, *complement = statement.predicate
    if statement.find_words(lexicon.EXCLUSIVE_WORDS):
        return True
    if complement[:1] == ["with"] or statement.predicate[:2] == ["works", "on"]:
        return False
    if verb in lexicon.LOCATION_VERBS:  # "keeps its logs in S3", but not "keeps bees"
        return not lexicon.PREPOSITIONS.isdisjoint(complement) or statement.words[-1].role == WordRole.NAME
    if verb not in lexicon.COPULAS:
        return verb in lexicon.SINGLE_VALUED_VERBS
    if not complement or complement[0] in lexicon.MULTI_VALUED_WORDS or complement[0] in ("a", "an"):
        return False
    # "is allergic to" and "is fluent in" take many values; "is private", "is in" and "is hosted on" take one.
    takes_preposition = (
        complement[0] not in lexicon.GRAMMAR_WORDS and len(complement) > 1 and complement[1] in _ADJECTIVE_PREPOSITIONS
    )
    return not takes_preposition or bool(_PARTICIPLE_PATTERN.search(complement[0]))


def _is_paraphrase(statement: Statement, substitution: Difference, nli_model: NliModel) -> bool:
    """Return whether `statement` entails the result of applying `substitution` to it, negations aside."""
    if any(word.role in (WordRole.NAME, WordRole.NUMBER) for word in substitution.older + substitution.newer):
        return False
    replacement = tuple(word for word in substitution.newer if word.lower not in lexicon.NEGATIONS)
    paraphrase = statement.words[: substitution.start] + replacement + statement.words[substitution.stop :]
    return nli_model.predict_entailment(join_words(statement.words), join_words(paraphrase)).entails >= 0.5


def _has_shared_topic_word(pair: StatementPair) -> bool:
    """Look outside the subjects. A name counts only in a change: "works at Norcott", "left Norcott"."""
    older = pair.older
    newer = pair.newer
    topic_keys = set(older.list_keys(WordRole.COMMON))
    if pair.is_change and older.verb_index:
        topic_keys |= get_content_keys(older.predicate_words)
    subject_keys = alignment.get_shared_subject_keys(older, newer) | older.subject_keys | newer.subject_keys
    return not (topic_keys - subject_keys - lexicon.UNIT_STEMS).isdisjoint(newer.content_keys)


def _is_additional_value(pair: StatementPair) -> bool:
    """Return whether both have the same multi-valued verb, such as "volunteers at"."""
    is_exclusive = (
        _is_single_valued(pair.older)
        or _is_single_valued(pair.newer)
        or pair.older.list_keys(WordRole.NUMBER)
        or pair.older.is_negated != pair.newer.is_negated
    )
    return alignment.has_same_main_verb(pair.older, pair.newer) and not is_exclusive


def _has_different_subjects(older: Statement, newer: Statement) -> bool:
    """Return whether similar subjects denote two things: "the read timeout", "the connect timeout"."""
    if older.verb_index == newer.verb_index > 1 and older.predicate[0] == newer.predicate[0]:
        only_in_older = get_content_keys(older.subject_words) - set(newer.content_keys)
        only_in_newer = get_content_keys(newer.subject_words) - set(older.content_keys)
        if only_in_older and only_in_newer:
            return True
    return bool(_find_modified_nouns(older, newer) & _find_modified_nouns(newer, older))


def _find_modified_nouns(statement: Statement, other: Statement) -> set[str]:
    """Return the keys of the nouns in `statement`'s subject that have a modifier which `other` lacks."""
    return {
        noun.key
        for modifier, noun in pairwise(statement.subject_words)
        if modifier.role != WordRole.GRAMMAR and noun.role == WordRole.COMMON and modifier.key not in other.content_keys
    }


def _has_role_on_both_sides(difference: Difference, role: WordRole) -> bool:
    return all(any(word.role == role for word in words) for words in (difference.older, difference.newer))


def _find_counted_nouns(words: Words) -> set[str]:
    return {key for key in get_content_keys(words) if key.isalpha()} - lexicon.UNIT_STEMS - lexicon.MONTHS_AND_WEEKDAYS


def _find_numeric_keys(words: Words) -> set[str]:
    return {word.key for word in words if any(map(str.isdigit, word.key))}


def _find_dates(statement: Statement) -> set[str]:
    return statement.find_words(lexicon.MONTHS_AND_WEEKDAYS) | _find_years(statement)


def _find_years(statement: Statement) -> set[str]:
    return {key for key in statement.list_keys(WordRole.NUMBER) if _YEAR_PATTERN.fullmatch(key)}
