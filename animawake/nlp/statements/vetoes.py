"""Rules that veto a merge, for the differences between two statements that the NLI model overlooks."""

import re
from collections import Counter
from itertools import dropwhile, product, takewhile

from animawake.nlp.statements import alignment, lexicon
from animawake.nlp.statements.alignment import has_contrasting_words, is_divergent
from animawake.nlp.statements.parser import Statement, WordRole

ABBREVIATION_PREFIX_LENGTH = 6

_HYPHENATED_WORD_PATTERN = re.compile(r"[a-z]+(?:-[a-z]+)+")


def has_conflicting_details(older: Statement, newer: Statement) -> bool:
    """Return whether each has a number or a name that the other lacks, or their arguments are swapped."""
    older_names = older.find_names_missing_from(newer)
    newer_names = newer.find_names_missing_from(older)
    has_abbreviation = any(_is_abbreviation(*names) for names in product(older_names, newer_names))
    return (
        is_divergent(set(older.list_keys(WordRole.NUMBER)), set(newer.list_keys(WordRole.NUMBER)))
        or bool(older_names and newer_names and not has_abbreviation)
        or alignment.has_swapped_arguments(older, newer)
    )


def has_matching_details(older: Statement, newer: Statement, *, is_confident: bool) -> bool:
    """Return whether the statements agree in everything that the NLI model is known to overlook.

    If the model `is_confident`, one may have a word that is often only a verb's particle: "kicked off", "looks after".
    """
    return (
        Counter(older.list_keys(WordRole.NUMBER)) == Counter(newer.list_keys(WordRole.NUMBER))
        and not alignment.has_unshared_names(older, newer)
        and _has_same_polarity(older, newer, is_confident=is_confident)
        and _has_same_order_words(older, newer, is_confident=is_confident)
        and all(bool(older.find_words(group)) == bool(newer.find_words(group)) for group in lexicon.QUALIFIER_GROUPS)
        and not any(has_contrasting_words(older, newer, group) for group in (*lexicon.SCOPE_GROUPS, lexicon.MODALS))
        and (older.is_past_tense == newer.is_past_tense or alignment.find_differences(older, newer) is None)
        and not _has_opposite_stems(older, newer)
        and not is_divergent(_find_hyphenated_words(older), _find_hyphenated_words(newer))
        and not _has_one_substituted_word(older, newer)
        and not _has_reordered_people(older, newer)
        and not _has_different_direction(older, newer)
    )


def _is_abbreviation(first_name: str, second_name: str) -> bool:
    """Return whether either name may be short for the other."""
    return (first_name + second_name).isalpha() and (
        first_name.startswith(second_name[:ABBREVIATION_PREFIX_LENGTH])
        or second_name.startswith(first_name[:ABBREVIATION_PREFIX_LENGTH])
    )


def _has_same_polarity(older: Statement, newer: Statement, *, is_confident: bool) -> bool:
    if older.is_negated == newer.is_negated:
        return True
    return is_confident and not (older.is_explicitly_negated or newer.is_explicitly_negated)


def _has_same_order_words(older: Statement, newer: Statement, *, is_confident: bool) -> bool:
    older_words = older.find_words(lexicon.ORDER_WORDS)
    newer_words = newer.find_words(lexicon.ORDER_WORDS)
    return older_words == newer_words or (is_confident and older_words | newer_words == {"after"})


def _has_opposite_stems(older: Statement, newer: Statement) -> bool:
    older_keys = set(older.content_keys)
    newer_keys = set(newer.content_keys)
    return any(is_divergent(older_keys & group, newer_keys & group) for group in lexicon.CONTRAST_GROUPS)


def _find_hyphenated_words(statement: Statement) -> set[str]:
    """Return compounds such as "write-through", which the NLI model confuses with "write-back"."""
    return set(_HYPHENATED_WORD_PATTERN.findall(statement.text.lower()))


def _has_one_substituted_word(older: Statement, newer: Statement) -> bool:
    """Detect one word replaced by another with its suffix: "handles authentication", "authorization is handled"."""
    older_words = _list_unshared_words(older, newer)
    newer_words = _list_unshared_words(newer, older)
    if len(older_words) != 1 or len(newer_words) != 1:
        return False
    suffixes = ("ing", "ion", "ed", "s")
    return any(older_words[0].endswith(suffix) and newer_words[0].endswith(suffix) for suffix in suffixes)


def _list_unshared_words(statement: Statement, other: Statement) -> list[str]:
    return [
        word.lower for word in statement.words if word.role != WordRole.GRAMMAR and word.key not in other.content_keys
    ]


def _has_reordered_people(older: Statement, newer: Statement) -> bool:
    """Detect two full names in the other order with another verb, where the NLI model can't tell who manages whom."""
    has_full_names = len(older.subject_keys) > 1 and len(newer.subject_keys) > 1
    has_different_verbs = older.verb_key not in newer.content_keys and newer.verb_key not in older.content_keys
    return has_full_names and older.subject_keys != newer.subject_keys and has_different_verbs


def _has_different_direction(older: Statement, newer: Statement) -> bool:
    """Return whether "to" or "from" governs a different one of the words that both statements contain."""
    shared_keys = set(older.content_keys) & set(newer.content_keys)
    for preposition in ("to", "from"):
        older_keys = _find_object_keys(older, preposition) & shared_keys
        newer_keys = _find_object_keys(newer, preposition) & shared_keys
        if is_divergent(older_keys, newer_keys):
            return True
    return False


def _find_object_keys(statement: Statement, preposition: str) -> set[str]:
    """Return the keys between the predicate's first `preposition` and the next preposition."""
    phrase = list(dropwhile(lambda word: word.lower != preposition, statement.predicate_words))
    return {word.key for word in takewhile(lambda word: word.lower not in lexicon.PREPOSITIONS, phrase[1:])}
