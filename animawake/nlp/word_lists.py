"""Loads the English word lists in `resources/word_lists/`, and holds those that several modules share.

In those TOML files, a string is a whitespace-separated list of words. An array holds phrases, or groups of words.
Each file is read once, when the module that uses it is imported.
"""

import tomllib

from animawake.paths import get_resource_path


class WordListFile:
    def __init__(self, name: str) -> None:
        self._entries = tomllib.loads(get_resource_path(f"word_lists/{name}.toml").read_text(encoding="utf-8"))

    def get_words(self, key: str) -> tuple[str, ...]:
        """Return the words in file order."""
        return tuple(self._entries[key].split())

    def get_word_set(self, key: str) -> frozenset[str]:
        return frozenset(self.get_words(key))

    def get_word_groups(self, key: str) -> tuple[frozenset[str], ...]:
        return tuple(frozenset(group.split()) for group in self._entries[key])

    def get_phrases(self, key: str) -> tuple[str, ...]:
        return tuple(self._entries[key])

    def get_phrases_by_category(self, table: str) -> dict[str, tuple[str, ...]]:
        return {category: tuple(phrases) for category, phrases in self._entries[table].items()}

    def get_categories_by_word(self, table: str) -> dict[str, str]:
        """Map each word in `table` to the key that lists it."""
        return {word: category for category, words in self._entries[table].items() for word in words.split()}


_WORD_LISTS = WordListFile("common")

DETERMINERS = _WORD_LISTS.get_word_set("determiners")
PREPOSITIONS = _WORD_LISTS.get_word_set("prepositions")
FUNCTION_WORDS = DETERMINERS | PREPOSITIONS | _WORD_LISTS.get_word_set("other_function_words")
WEEKDAYS = _WORD_LISTS.get_words("weekdays")
MONTHS = _WORD_LISTS.get_words("months")
CALENDAR_WORDS = _WORD_LISTS.get_word_set("other_calendar_words").union(WEEKDAYS, MONTHS)
GENERIC_WORDS = _WORD_LISTS.get_word_set("generic_words")
VOCATIVE_CUES = _WORD_LISTS.get_word_set("vocative_cues")
IMPERATIVE_VERBS = _WORD_LISTS.get_word_set("imperative_verbs")
