"""Classifies the relation between two statements.

The NLI model alone would equate "port 8443" with "port 8444", and score "speaks Arabic" as contradicting "speaks
French". So its prediction only confirms a relation that the grammar rules allow.
"""

from dataclasses import dataclass
from enum import StrEnum

from animawake.models.embedding import Embedder
from animawake.models.nli import NliModel
from animawake.nlp.statements import alignment, conflicts, lexicon, vetoes
from animawake.nlp.statements.conflicts import StatementPair
from animawake.nlp.statements.parser import Statement, parse_statement
from animawake.nlp.statements.relation import StatementRelation
from animawake.nlp.words import split_lowercase_words

MAX_STATEMENT_LENGTH = 300  # in characters; a longer text holds many statements, and only its exact copy is the same
MIN_TOPIC_SIMILARITY = 0.22
MIN_DUPLICATE_SIMILARITY = 0.6


class PairSide(StrEnum):
    OLDER = "older"
    NEWER = "newer"


@dataclass(frozen=True, slots=True)
class Comparison:
    relation: StatementRelation
    strength: float = 0  # the probability of entailment for duplicates, and otherwise of contradiction
    more_specific_side: PairSide | None = None  # the more specific of two duplicates


def is_copy(older: str, newer: str) -> bool:
    """Return whether the texts are equal but for whitespace and final periods."""
    return older.rstrip(". \n").split() == newer.rstrip(". \n").split()


def has_relative_time(text: str) -> bool:
    return not lexicon.RELATIVE_TIME_WORDS.isdisjoint(split_lowercase_words(text))


def compare_statements(older_text: str, newer_text: str, nli_model: NliModel, embedder: Embedder) -> Comparison:
    if is_copy(older_text, newer_text):
        return Comparison(StatementRelation.SAME, 1)
    if max(len(older_text), len(newer_text)) > MAX_STATEMENT_LENGTH:
        return Comparison(StatementRelation.COMPATIBLE)
    older = parse_statement(older_text, nli_model.is_in_vocabulary)
    newer = parse_statement(newer_text, nli_model.is_in_vocabulary)
    if not _is_related(older, newer, embedder):
        return Comparison(StatementRelation.COMPATIBLE)

    forward = nli_model.predict_entailment(older.text, newer.text)
    backward = nli_model.predict_entailment(newer.text, older.text)
    min_entailment, max_entailment = sorted((forward.entails, backward.entails))
    contradiction = max(forward.contradicts, backward.contradicts)
    relation = None
    if vetoes.has_conflicting_details(older, newer):
        contradiction = max(contradiction, max_entailment)  # the model overlooked that one attribute has two values
    elif contradiction < min(max_entailment + 0.25, 0.9):
        relation = _classify_entailment(older, newer, min_entailment, max_entailment)
    pair = StatementPair(older, newer, contradiction, nli_model, embedder)
    if relation is None:
        return Comparison(_classify_distinct_pair(pair), contradiction)

    similarity = alignment.compute_similarity(older.words, newer.words, embedder)
    if similarity < MIN_DUPLICATE_SIMILARITY:
        return Comparison(StatementRelation.COMPATIBLE)
    if relation == StatementRelation.SAME and not _is_safe_to_merge(pair, similarity, min_entailment):
        relation = StatementRelation.LIKELY_SAME
    more_specific = _find_more_specific_side(pair, backward.entails - forward.entails)
    return Comparison(relation, (min_entailment + max_entailment) / 2, more_specific)


def _is_related(older: Statement, newer: Statement, embedder: Embedder) -> bool:
    """Return whether the statements share a subject and a topic, and so are worth running the NLI model on."""
    if not (older.content_keys and newer.content_keys and alignment.has_shared_subject(older, newer)):
        return False
    shared_keys = set(older.content_keys) & set(newer.content_keys)
    if shared_keys - (older.subject_keys & newer.subject_keys):
        return True
    return alignment.compute_topic_similarity(older, newer, embedder) >= MIN_TOPIC_SIMILARITY


def _classify_entailment(
    older: Statement, newer: Statement, min_entailment: float, max_entailment: float
) -> StatementRelation | None:
    """Return None unless they are duplicates. An added detail takes `min_entailment` near 0; a paraphrase doesn't."""
    differences = alignment.find_differences(older, newer)
    if differences:  # in aligned statements, the few words that differ carry the meaning
        substitution_count = sum(difference.is_substitution for difference in differences)
        if min_entailment >= 0.8 and (substitution_count != 1 or len(differences) > 1):
            return StatementRelation.SAME
        if max_entailment >= 0.8 and not substitution_count and min_entailment < 0.2:
            return StatementRelation.NARROWS
    elif max_entailment >= 0.85 and min_entailment >= (0.2 if max_entailment >= 0.93 else 0.5):
        return StatementRelation.SAME
    if min_entailment < 0.03:
        return StatementRelation.NARROWS if max_entailment >= 0.6 else None
    threshold = 0.6 if differences and len(differences) == 1 else 0.2
    return StatementRelation.LIKELY_SAME if max_entailment >= threshold else None


def _is_safe_to_merge(pair: StatementPair, similarity: float, min_entailment: float) -> bool:
    """Require two of three signals of equivalence, a low contradiction, and no veto."""
    older_keys = set(pair.older.content_keys)
    newer_keys = set(pair.newer.content_keys)
    shares_half_of_keys = 2 * len(older_keys & newer_keys) >= min(len(older_keys), len(newer_keys))
    signal_count = sum((similarity >= 0.75, shares_half_of_keys, min_entailment >= 0.8))
    return (
        pair.contradiction < 0.4
        and signal_count >= 2
        and vetoes.has_matching_details(pair.older, pair.newer, is_confident=min_entailment >= 0.85)
    )


def _find_more_specific_side(pair: StatementPair, entailment_margin: float) -> PairSide | None:
    """Return the side with more detail. `entailment_margin` is positive if the newer entails the older more."""
    older_keys = set(pair.older.content_keys)
    newer_keys = set(pair.newer.content_keys)
    margin = entailment_margin + (older_keys < newer_keys) - (older_keys > newer_keys)
    if abs(margin) <= 0.1:
        return None
    return PairSide.NEWER if margin > 0 else PairSide.OLDER


def _classify_distinct_pair(pair: StatementPair) -> StatementRelation:
    """Classify two statements that aren't duplicates."""
    older = pair.older
    newer = pair.newer
    has_different_dates = conflicts.has_different_dates(pair)
    if conflicts.has_different_subject_numbers(pair):
        return StatementRelation.DIFFERENT_TIMES if has_different_dates else StatementRelation.COMPATIBLE
    has_different_scopes = any(alignment.has_contrasting_words(older, newer, group) for group in lexicon.SCOPE_GROUPS)
    if has_different_scopes or newer.find_words(lexicon.ADDITION_WORDS):
        return StatementRelation.COMPATIBLE

    shared_exclusive_words = older.find_words(lexicon.EXCLUSIVE_WORDS) & newer.find_words(lexicon.EXCLUSIVE_WORDS)
    if (older.is_past_tense or newer.is_past_tense) and not pair.is_change and not shared_exclusive_words:
        has_different_times = older.is_past_tense != newer.is_past_tense or has_different_dates
        return StatementRelation.DIFFERENT_TIMES if has_different_times else StatementRelation.COMPATIBLE
    if not conflicts.is_conflict(pair):
        return StatementRelation.COMPATIBLE
    return StatementRelation.SUPERSEDED if pair.is_change else StatementRelation.UNRESOLVED
