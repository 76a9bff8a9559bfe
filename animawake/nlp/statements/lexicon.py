"""The word lists for parsing and comparing statements. `resources/word_lists/statements.toml` describes each."""

from animawake.nlp.word_lists import MONTHS, WEEKDAYS, WordListFile

_WORD_LISTS = WordListFile("statements")

COPULAS = _WORD_LISTS.get_word_set("copulas")
AUXILIARIES = COPULAS | _WORD_LISTS.get_word_set("other_auxiliaries")
DETERMINERS = _WORD_LISTS.get_word_set("determiners")
PREPOSITIONS = _WORD_LISTS.get_word_set("prepositions")
GRAMMAR_WORDS = AUXILIARIES | DETERMINERS | PREPOSITIONS | _WORD_LISTS.get_word_set("other_grammar_words")
NEGATIONS = _WORD_LISTS.get_word_set("negations")
IMPLICIT_NEGATIONS = _WORD_LISTS.get_word_set("implicit_negations")
ORDER_WORDS = _WORD_LISTS.get_word_set("order_words")
MODALS = _WORD_LISTS.get_word_set("modals")

QUALIFIER_GROUPS = _WORD_LISTS.get_word_groups("qualifier_groups")
CONTRAST_GROUPS = _WORD_LISTS.get_word_groups("contrast_groups")
SCOPE_GROUPS = _WORD_LISTS.get_word_groups("scope_groups")
CANONICAL_STEMS = {
    stem: stems[0] for stems in map(str.split, _WORD_LISTS.get_phrases("synonym_groups")) for stem in stems
}

SOFTWARE_SUFFIXES = _WORD_LISTS.get_word_set("software_suffixes")
UNIT_STEMS = _WORD_LISTS.get_word_set("unit_stems")
MONTHS_AND_WEEKDAYS = frozenset(MONTHS + WEEKDAYS)
RELATIVE_TIME_WORDS = _WORD_LISTS.get_word_set("relative_time_words")
CHANGE_WORDS = _WORD_LISTS.get_word_set("change_words")
HISTORY_WORDS = _WORD_LISTS.get_word_set("history_words")
ADDITION_WORDS = _WORD_LISTS.get_word_set("addition_words")
IRREGULAR_PAST_VERBS = _WORD_LISTS.get_word_set("irregular_past_verbs")

SINGLE_VALUED_VERBS = _WORD_LISTS.get_word_set("single_valued_verbs")
LOCATION_VERBS = _WORD_LISTS.get_word_set("location_verbs")
EXCLUSIVE_WORDS = _WORD_LISTS.get_word_set("exclusive_words")
MULTI_VALUED_WORDS = _WORD_LISTS.get_word_set("multi_valued_words")
RECIPROCAL_VERBS = _WORD_LISTS.get_word_set("reciprocal_verbs")
