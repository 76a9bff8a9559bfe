"""Parses a statement shallowly: its names, numbers, main verb and polarity."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import dropwhile, pairwise, takewhile

from Stemmer import Stemmer

from animawake.nlp.statements import lexicon
from animawake.nlp.statements.quantities import normalize_quantities

type VocabularyCheck = Callable[[str], bool]

# Keeps what changes a statement's meaning: the sign of a number, the sigil of an identifier, a comparison operator.
_TOKEN_PATTERN = re.compile(
    r"'s\b|(?:(?<!\w)[-#@~/.]{1,16})?\w+(?:[-./:@+=\\]+\w+)*[+#]*|[<>=≤≥≠!]=|[<>=≤≥≠]|[^\w\s -\u206f]"
)
# Unlike `split_sentences`, this splits after an initial too, so that the "The" of "Plan B. The ..." isn't a name.
_SENTENCE_BOUNDARY_PATTERN = re.compile(r"(?<=[.!?]) ")
_NUMBER_PATTERN = re.compile(r"-?\d+(?:[.:]\d+)?")
_ENGLISH_SUFFIX_PATTERN = re.compile(r"^[a-z]{3,}(?:ed|ing|ly|ist|ment|ness|ous|able|ify|ates)$|[a-z]{3}tion$")
_INFLECTION_SUFFIX_PATTERN = re.compile(r"(s|ed|en|ing|ly)$")
_INFLECTED_VERB_PATTERN = re.compile(r"\w[^su]s$|\w\wed$")
_COMPOUND_ADJECTIVE_PATTERN = re.compile(r"[A-Za-z]{3,}-(?:[a-z]{3,}ed|only|free)")
_CONTRACTIONS = {
    "can't": "can not",
    "cannot": "can not",
    "won't": "will not",
    "n't": " not",
    "'ll": " will",
    "no one": "nobody",
}
_CONTRACTION_PATTERN = re.compile("|".join(_CONTRACTIONS), re.IGNORECASE | re.ASCII)
_SUBJECT_PRONOUNS = ("i", "we", "he", "she", "it", "they")


class WordRole(StrEnum):
    GRAMMAR = "grammar"
    COMMON = "common"  # a content word that is neither a name nor a number
    NAME = "name"
    NUMBER = "number"


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    key: str  # equal for the inflections and synonyms of one word
    role: WordRole

    @property
    def lower(self) -> str:
        return self.text.lower()


type Words = tuple[Word, ...]


@dataclass(frozen=True, slots=True)
class Statement:
    text: str  # with normalized quantities
    words: Words
    verb_index: int  # 0 for an imperative, or if no verb was found

    def list_keys(self, *roles: WordRole) -> list[str]:
        return [word.key for word in self.words if word.role in roles]

    def find_words(self, word_list: frozenset[str]) -> set[str]:
        """Return the words of `word_list` that occur in the statement. The month "May" doesn't count as a modal."""
        return {word.lower for word in self.words if word.text != "May"} & word_list

    def find_names_missing_from(self, other: Statement) -> set[str]:
        other_forms = {word.key for word in other.words} | {word.lower for word in other.words if word.text.isalpha()}
        return set(self.list_keys(WordRole.NAME)) - other_forms

    @property
    def keys(self) -> list[str]:
        return [word.key for word in self.words]

    @property
    def content_keys(self) -> list[str]:
        """The keys of all but the grammar words."""
        return self.list_keys(WordRole.COMMON, WordRole.NAME, WordRole.NUMBER)

    @property
    def subject_words(self) -> Words:
        return self.words[: self.verb_index]

    @property
    def subject_keys(self) -> set[str]:
        """The keys of the first name before the verb, or else of the first content word."""
        from_first_name = dropwhile(lambda word: not _is_name(word), self.subject_words or self.words)
        return {word.key for word in takewhile(_is_name, from_first_name)} or set(self.content_keys[:1])

    @property
    def verb_key(self) -> str:
        return self.words[self.verb_index].key

    @property
    def predicate_words(self) -> Words:
        return self.words[self.verb_index :]

    @property
    def predicate(self) -> list[str]:
        """The verb and the words after it, in lowercase."""
        return [word.lower for word in self.predicate_words]

    @property
    def is_explicitly_negated(self) -> bool:
        return bool(self.find_words(lexicon.NEGATIONS))

    @property
    def is_negated(self) -> bool:
        return bool(self.find_words(lexicon.NEGATIONS | lexicon.IMPLICIT_NEGATIONS))

    @property
    def is_past_tense(self) -> bool:
        verb = self.words[self.verb_index].lower if self.words else ""
        return verb in lexicon.IRREGULAR_PAST_VERBS or (verb.endswith("ed") and not verb.endswith("eed"))


def parse_statement(text: str, is_in_vocabulary: VocabularyCheck) -> Statement:
    """Parse `text`. Where capitalization is ambiguous, `is_in_vocabulary` distinguishes common words from names."""
    text = normalize_quantities(" ".join(text.replace("’", "'").split()))
    expanded_text = _CONTRACTION_PATTERN.sub(lambda match: _CONTRACTIONS[match[0].lower()], text)
    stemmer = Stemmer("english")
    words: list[Word] = []
    for sentence in _SENTENCE_BOUNDARY_PATTERN.split(expanded_text):
        tokens = list(_split_compounds(_TOKEN_PATTERN.findall(sentence), is_in_vocabulary))
        words += [_classify_token(tokens, index, stemmer, is_in_vocabulary) for index in range(len(tokens))]
    return Statement(text, tuple(words), _find_verb_index(words))


def get_content_keys(words: Words) -> set[str]:
    return {word.key for word in words if word.role != WordRole.GRAMMAR}


def join_words(words: Words) -> str:
    return " ".join(word.text for word in words).replace(" 's", "'s")


def _split_compounds(tokens: Iterable[str], is_in_vocabulary: VocabularyCheck) -> Iterator[str]:
    """Split a compound such as "full-time", but not a name such as "db-a" or "fares-service"."""
    for token in tokens:
        parts = token.split("-")
        has_common_parts = all(len(part) > 2 and part.isalpha() and is_in_vocabulary(part.lower()) for part in parts)
        is_common_compound = has_common_parts and parts[-1] not in lexicon.SOFTWARE_SUFFIXES
        if is_common_compound or _COMPOUND_ADJECTIVE_PATTERN.fullmatch(token):
            yield from parts
        else:
            yield token


def _classify_token(tokens: Sequence[str], index: int, stemmer: Stemmer, is_in_vocabulary: VocabularyCheck) -> Word:
    """Return the word for `tokens[index]`, where `tokens` is one sentence."""
    token = tokens[index]
    lowercase = token.lower()
    has_sentence_capital = index == 0 and token.istitle()
    if _NUMBER_PATTERN.fullmatch(token):
        return Word(token, token, WordRole.NUMBER)
    if lowercase in lexicon.GRAMMAR_WORDS and (token in (lowercase, "I") or has_sentence_capital):
        return Word(token, lowercase, WordRole.GRAMMAR)
    if not token.isalpha():
        return Word(token, token, WordRole.NAME)  # an identifier, which is case-sensitive

    # "Maren Holt" starts with a full name, but "Use Docker" doesn't.
    starts_full_name = len(tokens) > 1 and tokens[1].istitle() and not is_in_vocabulary(lowercase)
    has_common_case = token == lowercase or (has_sentence_capital and not starts_full_name)
    stem = stemmer.stemWord(lowercase)
    forms = {lowercase, stem, _INFLECTION_SUFFIX_PATTERN.sub("", lowercase)}
    is_common = has_common_case and (any(map(is_in_vocabulary, forms)) or bool(_ENGLISH_SUFFIX_PATTERN.search(token)))
    key = stem if is_common or stem in lexicon.MONTHS_AND_WEEKDAYS else lowercase
    return Word(token, lexicon.CANONICAL_STEMS.get(key, key), WordRole.COMMON if is_common else WordRole.NAME)


def _find_verb_index(words: Sequence[Word]) -> int:
    """Return the index of the first auxiliary, or of the first inflected word in a position where no noun fits."""
    for index, (previous, word) in enumerate(pairwise(words), start=1):
        if word.role == WordRole.GRAMMAR and word.lower in lexicon.AUXILIARIES:
            return index
        next_word = words[index + 1].lower if index + 1 < len(words) else ""
        is_inflected = word.lower in lexicon.IRREGULAR_PAST_VERBS or _INFLECTED_VERB_PATTERN.search(word.text)
        follows_noun = previous.role != WordRole.GRAMMAR or previous.lower in _SUBJECT_PRONOUNS
        is_noun = next_word in lexicon.AUXILIARIES or next_word in ("'s", "of")
        if word.text.islower() and is_inflected and follows_noun and not is_noun:
            return index
    return 0


def _is_name(word: Word) -> bool:
    return word.role == WordRole.NAME
