"""Aligns the words of two statements, and compares their structure."""

from collections.abc import Set
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import combinations, pairwise, permutations

from animawake.models.embedding import Embedder
from animawake.nlp.statements import lexicon
from animawake.nlp.statements.parser import Statement, WordRole, Words, get_content_keys, join_words


@dataclass(frozen=True, slots=True)
class Difference:
    """A span in which two aligned statements have different content words."""

    start: int  # an index into the older statement's words
    older: Words
    newer: Words

    @property
    def stop(self) -> int:
        return self.start + len(self.older)

    @property
    def is_substitution(self) -> bool:
        """Whether both sides have a content word other than a negation."""
        return all(get_content_keys(words) - lexicon.NEGATIONS for words in (self.older, self.newer))


def find_differences(older: Statement, newer: Statement) -> list[Difference] | None:
    """Return None unless the statements align, as they do when one only replaces some words of the other."""
    matcher = SequenceMatcher(None, older.keys, newer.keys, autojunk=False)
    spans = [
        Difference(older_start, older.words[older_start:older_stop], newer.words[newer_start:newer_stop])
        for _, older_start, older_stop, newer_start, newer_stop in matcher.get_opcodes()
    ]
    differences = [span for span in spans if get_content_keys(span.older) != get_content_keys(span.newer)]
    is_reordered = any(
        get_content_keys(first.older) & get_content_keys(second.newer) for first, second in permutations(differences, 2)
    )
    min_ratio = 0.4 if older.verb_key == newer.verb_key else 0.65
    return differences if not is_reordered and matcher.ratio() >= min_ratio else None


def has_same_main_verb(older: Statement, newer: Statement) -> bool:
    """Return whether they have the same verb, and it isn't an auxiliary."""
    return older.predicate[0] == newer.predicate[0] and older.predicate[0] not in lexicon.AUXILIARIES


def has_parallel_predicates(older: Statement, newer: Statement) -> bool:
    """Return whether they have the same main verb, or similar words after their verbs."""
    if has_same_main_verb(older, newer):
        return True
    return SequenceMatcher(None, older.predicate[1:], newer.predicate[1:]).ratio() >= 0.4


def has_substituted_verb(older: Statement, newer: Statement) -> bool:
    """Return whether one subject has two verbs in the same construction: "lives in Hull", "works in Leeds"."""
    has_same_subject = older.verb_index and join_words(older.subject_words) == join_words(newer.subject_words)
    if not has_same_subject or older.is_negated != newer.is_negated:
        return False
    older_words = [word for word in older.predicate if word not in lexicon.AUXILIARIES]
    newer_words = [word for word in newer.predicate if word not in lexicon.AUXILIARIES]
    if len(older_words) < 2 or len(newer_words) < 2:
        return False
    older_verb, older_next = older_words[:2]
    newer_verb, newer_next = newer_words[:2]
    has_same_continuation = older_next == newer_next or {older_next, newer_next} <= lexicon.PREPOSITIONS
    has_same_voice = (older.predicate[0] == older_verb) == (newer.predicate[0] == newer_verb)
    return older_verb != newer_verb and has_same_continuation and has_same_voice


def has_shared_subject(older: Statement, newer: Statement) -> bool:
    shared_names = set(older.list_keys(WordRole.NAME)) & set(newer.list_keys(WordRole.NAME))
    return (
        (bool(shared_names) and not has_unshared_names(older, newer))
        or older.subject_keys <= set(newer.content_keys)
        or newer.subject_keys <= set(older.content_keys)
        or has_same_unique_role(older, newer)
    )


def has_unshared_names(older: Statement, newer: Statement) -> bool:
    return bool(older.find_names_missing_from(newer) or newer.find_names_missing_from(older))


def has_same_unique_role(older: Statement, newer: Statement) -> bool:
    """Return whether both assign one role: "Ana is the head of sales", "Ben is the head of sales"."""
    return older.predicate == newer.predicate and older.predicate[:2] == ["is", "the"]


def has_swapped_arguments(older: Statement, newer: Statement) -> bool:
    """Return whether two words swap roles: "A manages B", "B manages A". A true passive or a moved clause doesn't."""
    older_neighbors = _map_neighbors(older)
    newer_neighbors = _map_neighbors(newer)
    moved_keys = [key for key in older_neighbors if newer_neighbors.get(key) not in (None, older_neighbors[key])]
    for first, second in combinations(moved_keys, 2):
        if older_neighbors[first] == newer_neighbors[second] and older_neighbors[second] == newer_neighbors[first]:
            return True
    if older.subject_keys == newer.subject_keys:
        return _is_passive_of(newer, older) or _is_passive_of(older, newer)
    return sorted(older.keys) == sorted(newer.keys)


def has_contrasting_words(older: Statement, newer: Statement, word_list: frozenset[str]) -> bool:
    """Return whether each statement has a word of `word_list` that the other lacks."""
    return is_divergent(older.find_words(word_list), newer.find_words(word_list))


def is_divergent(first: Set[str], second: Set[str]) -> bool:
    """Return whether each set has an element that the other lacks."""
    return bool(first - second and second - first)


def get_shared_subject_keys(older: Statement, newer: Statement) -> set[str]:
    return get_content_keys(older.subject_words) & get_content_keys(newer.subject_words)


def compute_similarity(older: Words, newer: Words, embedder: Embedder) -> float:
    older_vector, newer_vector = embedder.embed_texts([join_words(older), join_words(newer)])
    return float(older_vector @ newer_vector)


def compute_topic_similarity(older: Statement, newer: Statement, embedder: Embedder) -> float:
    """Return the similarity without names and the shared subject, which make any two statements look similar."""
    subject_keys = get_shared_subject_keys(older, newer) | (older.subject_keys & newer.subject_keys)

    def select_topic_words(statement: Statement) -> Words:
        return tuple(word for word in statement.words if word.role != WordRole.NAME and word.key not in subject_keys)

    return compute_similarity(select_topic_words(older), select_topic_words(newer), embedder)


def _map_neighbors(statement: Statement) -> dict[str, tuple[str, str]]:
    """Map the key of each content word that occurs once to the keys before and after it."""
    content = statement.content_keys
    padded_keys = ["", *statement.keys, ""]
    return {
        key: (padded_keys[index], padded_keys[index + 2])
        for index, key in enumerate(statement.keys)
        if content.count(key) == 1
    }


def _is_passive_of(passive: Statement, active: Statement) -> bool:
    return (active.verb_key, "by") in pairwise(passive.keys) and "by" not in active.predicate
