"""The search tokenizer, for both memories and queries. A change to its output invalidates the stored index entries."""

import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from Stemmer import Stemmer

from animawake.nlp.word_lists import WordListFile

STOP_WORDS = WordListFile("tokenizer").get_word_set("stop_words")

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, in which spaces don't mark the words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
_WORD_PART = rf"(?:[^\W_{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])+"
WORD_PART_PATTERN = re.compile(_WORD_PART)
_SEGMENT_PATTERN = re.compile(
    rf"(?P<unspaced>[{_UNSPACED}]+)|(?P<word>{_WORD_PART}(?:[-_./\\:'’@]{{1,3}}{_WORD_PART})*[+#]*)|\S"
)
_CAMEL_CASE_PART_PATTERN = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_CONTRACTION_PATTERN = re.compile(r"(?i)['’](?:s|t|d|m|re|ve|ll)$")
_COMBINING_MARKS = range(0x300, 0x370)
_FOLDING_TABLE = {**dict.fromkeys(_COMBINING_MARKS), **str.maketrans("đłøıħ’\\", "dloih'/")}


class Token(NamedTuple):
    term: str
    start: int
    end: int
    is_content: bool = False  # False for a stop word, a symbol, or a compound of other tokens
    is_exact: bool = False  # in a query, it calls for this very term and not a similar one


def normalize_unicode(text: str) -> str:
    """Return `text` with one encoding for composed accents and full-width letters."""
    return unicodedata.normalize("NFKC", text)


def fold_word(word: str) -> str:
    """Return `word` without case or accents, and with slashes for backslashes."""
    if word.isascii():
        return word.lower().replace("\\", "/")
    return unicodedata.normalize("NFD", word.casefold()).translate(_FOLDING_TABLE)


def hash_term(term: str) -> int:
    """Return the nonzero hash that an index stores instead of the text of `term`."""
    return zlib.crc32(term.encode(errors="replace")) or 1


def tokenize_text(text: str) -> list[Token]:
    """Return the first occurrence of each distinct term. `text` must be a result of `normalize_unicode`."""
    stemmer = Stemmer("english", 0)
    tokens_by_term: dict[str, Token] = {}
    for segment in _SEGMENT_PATTERN.finditer(text):
        tokens: Iterable[Token]
        if segment["unspaced"]:
            tokens = _tokenize_unspaced(segment[0], segment.start())
        elif segment["word"]:
            tokens = _tokenize_compound(segment[0], segment.start(), stemmer)
        else:
            tokens = [Token(fold_word(segment[0]), *segment.span())]
        for token in tokens:
            tokens_by_term.setdefault(token.term, token)
    return list(tokens_by_term.values())


def _tokenize_unspaced(text: str, offset: int) -> Iterator[Token]:
    """Yield each character, and each character bigram as an approximation of a word."""
    for index, character in enumerate(text):
        start = offset + index
        yield Token(character, start, start + 1, is_content=True, is_exact=len(text) == 1)
        if index:
            yield Token(text[index - 1 : index + 1], start - 1, start + 1, is_exact=True)


def _tokenize_compound(text: str, offset: int, stemmer: Stemmer) -> Iterator[Token]:
    """Yield the parts, each adjacent pair and the whole: `src`, `app`, `py`, `src/app`, `app.py` and `src/app.py`."""
    if text.isalpha():
        yield from _tokenize_word(text, offset, stemmer)
        return
    text = _CONTRACTION_PATTERN.sub("", text)
    parts = list(WORD_PART_PATTERN.finditer(text))
    for part in parts:
        yield from _tokenize_word(part[0], offset + part.start(), stemmer)
    spans = [(left.start(), right.end()) for left, right in pairwise(parts)]
    if text != parts[0][0]:
        spans.append((0, len(text)))
    is_identifier = not text.replace("-", "").isalpha()
    for start, end in spans:
        yield Token(fold_word(text[start:end]), offset + start, offset + end, is_exact=is_identifier)


def _tokenize_word(word: str, offset: int, stemmer: Stemmer) -> Iterator[Token]:
    """Yield the stem of `word` and, if it is in camel case, the stems of its parts."""
    folded_word = fold_word(word)
    end = offset + len(word)
    if folded_word in STOP_WORDS:
        yield Token(folded_word, offset, end)
        if len(word) > 1 and word.isupper():  # IT, US, NOT
            yield Token(word, offset, end, is_content=True)
        return
    is_mixed_case = word.isascii() and not word[1:].islower() and not word.isupper()
    parts = list(_CAMEL_CASE_PART_PATTERN.finditer(word)) if is_mixed_case else []
    has_digits = len(word) > 2 and not word.isalpha() and any(map(str.isdigit, word))
    yield Token(stemmer.stemWord(folded_word), offset, end, is_content=True, is_exact=has_digits or len(parts) > 2)
    if len(parts) > 1:
        for part in parts:
            yield from _tokenize_word(part[0], offset + part.start(), stemmer)
