"""Rule-based named entity recognition: finds the names in a sentence, and the kinds that the sentence gives them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from animawake.nlp.subject_kinds import SubjectKind
from animawake.nlp.word_lists import (
    CALENDAR_WORDS,
    FUNCTION_WORDS,
    GENERIC_WORDS,
    IMPERATIVE_VERBS,
    VOCATIVE_CUES,
    WordListFile,
)
from animawake.nlp.words import build_token_regex

USER_NAME = "the user"
MAX_NAME_LENGTH = 60
LOOKBEHIND_CHARACTERS = 80  # enough for the two tokens before a name

_WORD_LISTS = WordListFile("names")
_SERVICE_NAMES = _WORD_LISTS.get_word_set("service_names")
_PERSON_VERBS = _WORD_LISTS.get_word_set("person_verbs")
_NAME_PARTICLES = _WORD_LISTS.get_word_set("name_particles")
_NON_NAME_WORDS = FUNCTION_WORDS | CALENDAR_WORDS | _WORD_LISTS.get_word_set("abbreviations")
_KINDS_BY_LABEL = {word: SubjectKind(kind) for word, kind in _WORD_LISTS.get_categories_by_word("kind_labels").items()}
_KINDS_BY_HINT = {word: SubjectKind(kind) for word, kind in _WORD_LISTS.get_categories_by_word("kind_hints").items()}
_LOWERCASE_NAME_KINDS = (SubjectKind.REPOSITORY, SubjectKind.SERVICE, SubjectKind.PROJECT)
_HONORIFICS = ("Dr. ", "Dr ", "Mr. ", "Mr ", "Mrs. ", "Ms. ", "Ms ")

_TOKEN_PATTERN = re.compile(r"`[^`\s]{2,80}`|" + build_token_regex("-_./'&"))
_FILE_PATH_PATTERN = re.compile(
    r"[\w./-]*\w\.(?:py|tsx?|jsx?|rs|go|java|rb|cpp|cs|swift|sh|"
    r"sql|md|txt|json|ya?ml|toml|ini|lock|csv|xlsx|docx|pdf|tf|html|css)"
)
_CODE_PATTERN = re.compile(r"[A-Z\d]+[_-][A-Z\d_-]+|\w+\.\w{3,}|[A-Z]\d+")  # ERR_CONN_43, LED-2291, Invoice.total, B1
_CAMEL_CASE_PATTERN = re.compile(r"(?!Ma?c)[A-Z][a-z]+[A-Z]\w+|[A-Z]{2,}[a-z]{2}\w*")  # WeasyPrint, SQLAlchemy
_QUOTED_TITLE_PATTERN = re.compile(r"[\"“]([A-Z][\w']*(?:(?: [a-z]{1,4}){0,2} [A-Z\d][\w']*){0,5})[,.!]?[\"”]")
_SERVICE_SUFFIX_PATTERN = re.compile(r"(?<=[a-z0-9])[-_](?:api|service|svc|db|worker|server|web|app|cli|sdk|ui|bot)")
_SERVICE_PATTERN = re.compile(rf"[a-z0-9]+(?:[-_][a-z0-9]+)*{_SERVICE_SUFFIX_PATTERN.pattern}")
_REPOSITORY_PATTERN = re.compile(r"[\w-]+/[\w-]+")
_REPOSITORY_URL_PATTERN = re.compile(r"(?:github|gitlab)\.com/([\w.-]+/[\w-]+)")
_COMMON_FIRST_WORD_PATTERN = re.compile(
    r"(?!ahmed|moham+ed|alfred|jared|mildred)\w{3,}ed|(?!staging|billing)\w{3,}ing|\w+(?:ful|ite|al|ab|ent|ous)ly|"
    r"congrat\w+|sure|besides|bet|plus|happy|alright|woohoo|dear|good|great|nice|"
    r"sent|found|met|told|took|wrote|built|ran|gave|left|saw"
)
_AFTER_SUBJECT_PATTERN = re.compile(
    r"(?:\w{2,}(?:s|ed)|is|and|will|can|must|should|does|now|no|left|took|wrote|met|said|went)$"
)


@dataclass(frozen=True, slots=True)
class Name:
    text: str
    start: int
    end: int
    kind: SubjectKind | None = None  # set if the text states it
    kind_hint: SubjectKind | None = None  # suggested by an adjacent word
    is_certain: bool = True  # False if it may be a common word, as the first word of a sentence may


def find_linked_repositories(text: str) -> list[Name]:
    return [Name(match[1], *match.span(1), SubjectKind.REPOSITORY) for match in _REPOSITORY_URL_PATTERN.finditer(text)]


def find_names(sentence: str) -> Iterator[Name]:
    """Yield the quoted titles, and then the other names in sentence order."""
    for title in _QUOTED_TITLE_PATTERN.finditer(sentence):
        yield Name(title[1], *title.span(1), SubjectKind.THING)
    sentence = _QUOTED_TITLE_PATTERN.sub(lambda title: "~" * len(title[0]), sentence)  # masking preserves the offsets
    tokens = list(_TOKEN_PATTERN.finditer(sentence))
    words = [token[0] for token in tokens] + ["", "", ""]  # padding for the lookahead, and for `words[-1]`
    index = 0
    while index < len(tokens):
        name, last_index = _match_name(sentence, tokens, words, index)
        if name:
            yield name
        index = last_index + 1


def is_vocative(name: Name, sentence: str) -> bool:
    """Return whether `name` only addresses the listener, as in "Thanks, Mel!"."""
    next_character = sentence[name.end :].lstrip()[:1]
    if " " in name.text or name.kind or next_character not in "!?,.-":
        return False
    previous_tokens = _TOKEN_PATTERN.findall(sentence, max(0, name.start - LOOKBEHIND_CHARACTERS), name.start)
    match previous_tokens:
        case []:
            return True
        case [*_, word, ","] if word.istitle() and word.lower() not in _NON_NAME_WORDS:
            return False  # an item in a list of names
        case _:
            return previous_tokens[-1].lower() in VOCATIVE_CUES


def _match_name(
    sentence: str, tokens: Sequence[re.Match[str]], words: Sequence[str], index: int
) -> tuple[Name | None, int]:
    """Return the name that starts at `tokens[index]`, if any, and the index of the last token that was consumed."""
    word = words[index].strip("`").removesuffix("'s")
    previous_word = words[index - 1].lower()
    if len(word) < 2 or (word.isalpha() and word.islower() and previous_word != "the"):  # true of most words
        return None, index
    start, end = tokens[index].span()
    next_word = words[index + 1]
    labeled_kind = _KINDS_BY_LABEL.get(next_word.lower()) or _KINDS_BY_LABEL.get(previous_word)

    if word == "user" and previous_word == "the":
        return Name(USER_NAME, tokens[index - 1].start(), start + len(word), SubjectKind.PERSON), index
    if kind := _classify_identifier(word, labeled_kind):
        return Name(word, start, end, kind), index
    if _is_capitalized_name(word):
        if _is_sentence_start(previous_word) and _is_common_first_word(word.lower(), next_word):
            return None, index
        last_index = _find_last_name_index(words, index)
        end = tokens[last_index].end() - (len("'s") if words[last_index].endswith("'s") else 0)
        return _build_proper_name(sentence, start, end, previous_word, words[last_index + 1].lower()), last_index
    if previous_word == "the" and labeled_kind in _LOWERCASE_NAME_KINDS and _is_specific_word(word):
        text = f"{word} {next_word}" if labeled_kind == SubjectKind.SERVICE else word  # "the billing service"
        is_certain = labeled_kind == SubjectKind.REPOSITORY
        return Name(text, start, tokens[index + 1].end(), labeled_kind, is_certain=is_certain), index + 1
    return None, index


def _classify_identifier(word: str, labeled_kind: SubjectKind | None) -> SubjectKind | None:
    """Return the kind of a file path, a repository or a service name, and None for any other `word`."""
    if _FILE_PATH_PATTERN.fullmatch(word) and (word[0].islower() or not word.endswith(".js")):  # not Node.js
        return SubjectKind.FILE
    is_labeled_repository = labeled_kind == SubjectKind.REPOSITORY
    if _REPOSITORY_PATTERN.fullmatch(word) and (is_labeled_repository or _SERVICE_SUFFIX_PATTERN.search(word)):
        return SubjectKind.REPOSITORY
    if _SERVICE_PATTERN.fullmatch(word):
        return labeled_kind or SubjectKind.SERVICE
    return None


def _find_last_name_index(words: Sequence[str], index: int) -> int:
    """Extend the name at `index` over capitalized words and particles such as "van", up to a possessive."""
    while not words[index].endswith("'s"):
        if (words[index + 1], words[index + 2]) == ("of", "the"):
            next_index = index + 3
        elif words[index + 1] in _NAME_PARTICLES:
            next_index = index + 2
        else:
            next_index = index + 1
        if not _is_capitalized_name(words[next_index].removesuffix("'s")):
            break
        index = next_index
    return index


def _build_proper_name(sentence: str, start: int, end: int, previous_word: str, next_word: str) -> Name | None:
    """Return the capitalized span `sentence[start:end]` as a name, or None if it is a common word or a code."""
    text = sentence[start:end].strip("`")
    parts = text.lower().split()
    is_one_word = len(parts) == 1
    starts_sentence = _is_sentence_start(previous_word)
    if len(text) > MAX_NAME_LENGTH or (is_one_word and (parts[0] in GENERIC_WORDS or parts[0] in _KINDS_BY_LABEL)):
        return None
    if text.lower() in _SERVICE_NAMES and (not starts_sentence or _AFTER_SUBJECT_PATTERN.match(next_word)):
        return Name(text, start, end, SubjectKind.SERVICE)
    if _CODE_PATTERN.fullmatch(text.split()[-1]):
        return None
    if sentence[:start].endswith(_HONORIFICS):
        return Name(text, start, end, SubjectKind.PERSON)

    kind = _KINDS_BY_LABEL.get(parts[-1]) or _KINDS_BY_LABEL.get(parts[0]) or _KINDS_BY_LABEL.get(next_word)
    if parts[0] == "project":
        text = text.split(" ", 1)[1]
    has_person_cue = next_word in _PERSON_VERBS or (is_one_word and sentence.startswith("'s", end))
    kind_hint = _KINDS_BY_HINT.get(previous_word)
    if has_person_cue:
        kind_hint = SubjectKind.PERSON
    elif _CAMEL_CASE_PATTERN.fullmatch(text):
        kind_hint = SubjectKind.SERVICE

    if starts_sentence and is_one_word and text[1:].islower():
        is_subject = has_person_cue or _AFTER_SUBJECT_PATTERN.match(next_word)
        return Name(text, start, end, kind, kind_hint, is_certain=False) if is_subject else None
    if not kind and previous_word == "project":
        kind = SubjectKind.PROJECT
    return Name(text, start, end, kind, kind_hint)


def _is_sentence_start(previous_word: str) -> bool:
    return not previous_word[:1].isalnum() and previous_word != ","


def _is_common_first_word(word: str, next_word: str) -> bool:
    """Return whether `word` is capitalized only for starting a sentence, as in "Format Python with ruff"."""
    if word in IMPERATIVE_VERBS or _COMMON_FIRST_WORD_PATTERN.fullmatch(word):
        return True
    return next_word.istitle() and next_word.lower() in _SERVICE_NAMES and next_word != "Swift"  # also a surname


def _is_capitalized_name(word: str) -> bool:
    is_capitalized = len(word) > 1 and word[0].isalpha() and not word.islower() and word != word.lower()
    return is_capitalized and _can_be_name(word)


def _is_specific_word(word: str) -> bool:
    return word.lower().isalpha() and word.lower() not in GENERIC_WORDS and _can_be_name(word)


def _can_be_name(word: str) -> bool:
    word = word.lower()
    return not (word.split("'")[0] in _NON_NAME_WORDS or word.removesuffix("s") in CALENDAR_WORDS or "n't" in word)
