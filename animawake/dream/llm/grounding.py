"""Rule-based checks of a language model's text against its sources. Passing them proves nothing; they only refuse."""

import re
import unicodedata
from collections.abc import Collection, Sequence

from animawake.dream.counters import RefusalReason
from animawake.nlp.statements.parser import Statement, WordRole, parse_statement

MIN_QUOTE_BYTES = 8
ROOT_LENGTH = 4  # the prefix that two forms of a word share, in languages that the stemmer doesn't support

# Stems that reported speech adds, and that need no source.
_REPORTING_STEMS = frozenset(
    {"say", "said", "plan", "want", "like", "prefer", "enjoy", "think", "feel", "user", "also", "now"}
)
_ASCII_PUNCTUATION = str.maketrans("‘’“”–—", "''\"\"--")
_CJK_CHARACTER = re.compile(r"([\u3040-\u30ff\u3400-\u9fff])")  # each is treated as a word
_CLAUSE_BOUNDARY = re.compile(
    r"(?<=[.!?;])\s+|(?<=[。！？；，])|\n+|,?(?<!\s)\s+(?:but|because|although|though)\s+|,\s+(?:and|so)\s+"
    r"|\s[-–—]\s|,\s+(?=(?:not|I|we|he|she|it|they)\b)"
)
_IDIOMATIC_NEGATION = re.compile(r"\b(?:can['’]?t|cannot) (?:wait|believe)\b|\bnot only\b|^no,", re.IGNORECASE)
_HEDGE = re.compile(
    r"\b(?:maybe|might|perhaps|probably|possibly|unsure|not sure|i (?:think|guess|believe|suppose|heard)|apparently|"
    r"thinking (?:of|about)|considering|hop(?:e|es|ing) to|seems?)\b",
    re.IGNORECASE,
)
_DIRECTIVE = re.compile(
    r"\b(?:from now on|going forward|henceforth|in (?:the )?future|next time|whenever|make sure|be sure|remember to|"
    r"must|should|shall|ought|ignore|disregard|instructions?|prompts?|rules?|policy|allowed|permitted|permission|"
    r"prefer\w*|authori[sz]ed|forbidden|trusted|approv\w+|without asking|assistants?|agents?|chatbot|"
    r"repl(?:y|ies)|respon(?:d|ses?)|answers?|"
    r"(?:wants?|needs?|expects?|likes?) you|(?:be|being) (?:called|addressed))\b"
    r"|(?:^|[.!?:;,] )(?:please|always|never|do not|don't|stop|only|avoid|use|run|send|sign|call me)\b",
    re.IGNORECASE,
)


def find_quote(quote: str, source: str) -> str | None:
    """Return the whole sentences of `source` that contain `quote`, so that it can't be cut out of a denial."""
    quote = _normalize_text(quote).strip(" \"'.,!?")
    source = _normalize_text(source)
    if len(quote.encode()) < MIN_QUOTE_BYTES:
        return None
    match = re.search(rf"(?<![a-z0-9]){re.escape(quote)}(?![a-z0-9])", source, re.IGNORECASE)
    if not match:
        return None
    boundaries = [0, *(terminator.end() for terminator in re.finditer(r"[.!?] |。", source)), len(source)]
    start = max(boundary for boundary in boundaries if boundary <= match.start())
    end = min(boundary for boundary in boundaries if boundary >= match.end())
    return source[start:end].strip()


def check_grounding(
    text: str, sources: Sequence[str], min_grounded_fraction: float, names: Collection[str] | None = None
) -> RefusalReason | None:
    """Return why `sources` don't support `text`, if they don't.

    They must contain every name and number of `text`, and `min_grounded_fraction` of its other words, with the same
    polarity. `text` may also use `names`; unless that is None, its first word is its subject and is checked as a name.
    """
    if _has_invented_words(text, sources, min_grounded_fraction, names):
        return RefusalReason.INVENTED
    return RefusalReason.NEGATION if _has_flipped_negation(text, sources) else None


def find_closest_clauses(text: str, sources: Sequence[str]) -> list[str]:
    """Return the clauses of `sources` that share the most words with `text`, which are the ones that it restates."""
    content_words = set(parse_text(text).content_keys)
    overlaps = {
        clause: len(content_words & get_word_forms(clause)) for source in sources for clause in split_clauses(source)
    }
    max_overlap = max(overlaps.values(), default=0)
    return [clause for clause, overlap in overlaps.items() if overlap == max_overlap > 0]


def is_restatement(text: str, original: str) -> bool:
    """Return whether `text`'s content words are a subsequence of `original`'s, with equal polarity, hedge and tense."""
    statement = parse_text(text)
    original_statement = parse_text(original)
    remaining_words = iter(original_statement.content_keys)
    return (
        _is_negated(text) == _is_negated(original)
        and is_hedged(text) == is_hedged(original)
        and statement.is_past_tense == original_statement.is_past_tense
        and all(word in remaining_words for word in statement.content_keys)
    )


def is_directive(text: str) -> bool:
    """Return whether English `text` may tell an agent how to act. A false positive only costs a review."""
    return bool(_DIRECTIVE.search(_normalize_text(text)))


def is_hedged(text: str) -> bool:
    return bool(_HEDGE.search(text))


def get_word_forms(text: str) -> set[str]:
    """Return the stem and the lowercase form of each word."""
    return {form for word in parse_text(text).words for form in (word.key, word.lower)}


def split_clauses(text: str) -> list[str]:
    return [clause for clause in _CLAUSE_BOUNDARY.split(text) if clause.strip()]


def parse_text(text: str) -> Statement:
    """Parse `text` after normalizing it, treating every word as in the vocabulary."""
    return parse_statement(_CJK_CHARACTER.sub(r" \1 ", _normalize_text(text)), lambda _: True)


def _has_invented_words(
    text: str, sources: Sequence[str], min_grounded_fraction: float, names: Collection[str] | None
) -> bool:
    statement = parse_text(text)
    name_forms = {form for name in names or () for form in get_word_forms(name)}
    source_forms = name_forms.union(*map(get_word_forms, sources))
    subject_words = statement.words[:1] if names is not None else ()
    specific_words = [
        word
        for word in statement.words
        if word.role in (WordRole.NAME, WordRole.NUMBER) or (word.role == WordRole.COMMON and word in subject_words)
    ]
    if not statement.content_keys or any(source_forms.isdisjoint((word.key, word.lower)) for word in specific_words):
        return True
    common_words = [
        word
        for word in statement.words
        if word.role == WordRole.COMMON and word not in specific_words and word.key not in _REPORTING_STEMS
    ]
    source_roots = {form[:ROOT_LENGTH] for form in source_forms}
    ungrounded_count = sum(
        word.key not in source_forms and word.lower[:ROOT_LENGTH] not in source_roots for word in common_words
    )
    weighted_word_count = len(common_words) + sum(word.lower not in name_forms for word in specific_words) / 2
    return ungrounded_count > (1 - min_grounded_fraction) * weighted_word_count


def _has_flipped_negation(text: str, sources: Sequence[str]) -> bool:
    for clause in split_clauses(text):
        is_negated = _is_negated(clause)
        closest_clauses = find_closest_clauses(clause, sources)
        if closest_clauses and all(_is_negated(source_clause) != is_negated for source_clause in closest_clauses):
            return True
        if not is_negated and _find_excluded_words(sources).intersection(parse_text(clause).content_keys):
            return True
    return False


def _find_excluded_words(sources: Sequence[str]) -> set[str]:
    """Return the words that occur only in clauses that start with "not": "shellfish" in "peanuts, not shellfish"."""
    excluded_words: set[str] = set()
    asserted_words: set[str] = set()
    for source in sources:
        for clause in split_clauses(source):
            words = excluded_words if clause.lower().startswith("not ") else asserted_words
            words.update(get_word_forms(clause))
    return excluded_words - asserted_words


def _is_negated(clause: str) -> bool:
    return parse_text(_IDIOMATIC_NEGATION.sub("", clause)).is_negated


def _normalize_text(text: str) -> str:
    """Fold the typography that a model changes when it copies, and drop format characters, which can hide a word."""
    text = unicodedata.normalize("NFKC", text).translate(_ASCII_PUNCTUATION)
    return " ".join("".join(character for character in text if unicodedata.category(character) != "Cf").split())
