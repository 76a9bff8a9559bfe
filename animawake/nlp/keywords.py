"""Selects tags for texts.

Grammar rules find the candidates: names, identifiers, and the heads of noun phrases. Embeddings then rank them by
similarity to the text, and by whether they denote a topic ("pottery") rather than a filler ("amazing", "thing").
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from functools import lru_cache
from itertools import pairwise

import numpy as np

from animawake.models.embedding import Embedder, Vectors, normalize_vectors
from animawake.nlp.example_embeddings import embed_examples
from animawake.nlp.word_lists import (
    CALENDAR_WORDS,
    DETERMINERS,
    FUNCTION_WORDS,
    GENERIC_WORDS,
    IMPERATIVE_VERBS,
    PREPOSITIONS,
    VOCATIVE_CUES,
    WordListFile,
)
from animawake.nlp.words import build_token_regex
from animawake.text.formatting import singularize_noun

MAX_TAGS_PER_TEXT = 3
MAX_CANDIDATES = 1500  # per call, so a large import is tagged with its most frequent terms
MIN_TAG_SCORE = 0.37
MIN_TOPICALITY = -0.04
MIN_TAG_LENGTH = 3
MAX_TAG_LENGTH = 32

_WORD_LISTS = WordListFile("keywords")
_TOPIC_EXAMPLES = _WORD_LISTS.get_words("topic_examples")
_FILLER_EXAMPLES = _WORD_LISTS.get_words("filler_examples")
_NOUN_CUES = (
    (DETERMINERS - {"that", "this", "no"})
    | (IMPERATIVE_VERBS - FUNCTION_WORDS)
    | (PREPOSITIONS - {"like"})
    | _WORD_LISTS.get_word_set("noun_cues")
)
_ADJECTIVE_CUES = _WORD_LISTS.get_word_set("adjective_cues")
_FINITE_VERBS = _WORD_LISTS.get_word_set("finite_verbs")
_GENERIC_FIRST_WORDS = GENERIC_WORDS - {"new", "support", "work"}  # "support group" is a topic

_TOKEN_PATTERN = re.compile(build_token_regex("-_./'"))
_IDENTIFIER_PATTERN = re.compile(r"[a-z][A-Z]|[A-Za-z]\d|[a-z]{2}[_./][a-z]{2}|\+\+|#$")
_NON_NOUN_PATTERN = re.compile(r"\w{3}(?:[^e]ed|[^ip]ly|ful|ous|less|able|est)$")
_VERB_PHRASE_PATTERN = re.compile(r"\w+[^su]s ")  # "runs PostgreSQL"
_UNSPACED_SCRIPT_PATTERN = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")


def select_keywords(
    embedder: Embedder,
    texts: Sequence[str],
    vectors: Vectors,
    existing_tag_counts: Mapping[str, int],
    speakers: Collection[str],
) -> list[list[str]]:
    """Return the tags for each of `texts`, best first. Existing tags are preferred, and `speakers` are excluded."""
    tokenized_texts = [_TOKEN_PATTERN.findall(text) for text in texts]
    candidates_by_text = _find_candidates(tokenized_texts, existing_tag_counts, speakers)
    text_counts = Counter(tag for tags in candidates_by_text for tag in tags)
    candidates = _filter_candidates(text_counts, existing_tag_counts, len(texts))
    if not candidates:
        return [[] for _ in texts]

    tag_vectors = embedder.embed_texts(candidates)
    topic_centroid = embed_examples(embedder, _TOPIC_EXAMPLES).mean(axis=0)
    filler_centroid = embed_examples(embedder, _FILLER_EXAMPLES).mean(axis=0)
    topicality = tag_vectors @ normalize_vectors(topic_centroid - filler_centroid)
    log_frequency = np.log([text_counts[tag] + 2 * existing_tag_counts.get(tag, 0) for tag in candidates])
    prior_scores = 0.7 * np.minimum(topicality, 0.2) + 0.04 * np.minimum(log_frequency, 3)
    rows = {
        tag: row for row, tag in enumerate(candidates) if topicality[row] > MIN_TOPICALITY or tag in existing_tag_counts
    }

    def score_tag(tag: str, text_vector: Vectors) -> float:
        return float(tag_vectors[rows[tag]] @ text_vector + prior_scores[rows[tag]])

    return [
        _select_best_tags({tag: score_tag(tag, text_vector) for tag in tags if tag in rows})
        for tags, text_vector in zip(candidates_by_text, vectors, strict=True)
    ]


def _find_candidates(
    tokenized_texts: Sequence[list[str]], existing_tag_counts: Mapping[str, int], speakers: Collection[str]
) -> list[set[str]]:
    """Return each text's candidate tags. A term that is a noun in any text counts wherever it occurs."""
    person_names = {word for name in speakers for word in name.lower().split()} | _find_nicknames(tokenized_texts)
    noun_counts = Counter(noun for tokens in tokenized_texts for noun in _find_nouns(tokens))
    adjective_counts = Counter(
        token.lower()
        for tokens in tokenized_texts
        for previous, token in pairwise(tokens)
        if previous in _ADJECTIVE_CUES
    )
    nouns = [
        noun
        for noun, count in noun_counts.most_common()
        if _is_valid_tag(noun, person_names) and 4 * adjective_counts[noun] < count and (" " not in noun or count > 1)
    ]
    tags_by_singular = _map_singulars_to_tags(nouns, existing_tag_counts)
    return [
        {tag for term in _list_terms(tokens) if (tag := tags_by_singular.get(_singularize_term(term)))}
        for tokens in tokenized_texts
    ]


def _filter_candidates(
    text_counts: Counter[str], existing_tag_counts: Mapping[str, int], total_text_count: int
) -> list[str]:
    """Return the most frequent tags, without new ones that are ubiquitous or occur mostly inside a longer tag."""
    ubiquity_threshold = max(12, total_text_count * 0.4)
    phrases = [tag for tag in text_counts if " " in tag]
    fragments = {word for tag in phrases for word in tag.split() if text_counts[tag] >= 0.8 * text_counts[word]}
    candidates = [
        tag
        for tag, count in text_counts.items()
        if tag in existing_tag_counts or (count < ubiquity_threshold and tag not in fragments)
    ]
    return sorted(candidates, key=lambda tag: (-text_counts[tag], tag))[:MAX_CANDIDATES]


def _select_best_tags(scores: Mapping[str, float]) -> list[str]:
    """Return the highest-scoring tags, skipping any with a word that starts like a word of a better one."""
    tags: list[str] = []
    selected_prefixes: set[str] = set()
    for tag in sorted(scores, key=lambda tag: (-scores[tag], tag)):
        prefixes = {word[:5] for word in tag.split()}
        if scores[tag] >= MIN_TAG_SCORE and prefixes.isdisjoint(selected_prefixes):
            tags.append(tag)
            selected_prefixes |= prefixes
    return tags[:MAX_TAGS_PER_TEXT]


def _find_nouns(tokens: list[str]) -> Iterator[str]:
    """Yield the identifiers, and the nouns in each chunk of consecutive content words."""
    chunk: list[str] = []
    previous_word = "."
    for token in [*tokens, "."]:
        word = token.lower().removesuffix("'s")
        if word[0].isalpha() and word not in FUNCTION_WORDS and "'" not in word:
            chunk.append(token.removesuffix("'s"))
            if _IDENTIFIER_PATTERN.search(token) or token.isupper():
                yield word
            continue
        if chunk:
            yield from _find_chunk_nouns(chunk, previous_word, word)
        chunk = []
        previous_word = word


def _find_chunk_nouns(chunk: list[str], previous_word: str, next_word: str) -> Iterator[str]:
    """Yield the names in `chunk`, and the noun phrase that follows its first noun cue."""
    starts_sentence = previous_word in ".!?:"
    is_subject = starts_sentence and (next_word in _FINITE_VERBS or any(word.endswith("s") for word in chunk[1:3]))

    names = [word.lower() if word[0].isupper() else "" for word in chunk]
    if starts_sentence and not is_subject:
        names[0] = ""  # any first word is capitalized
    if full_names := [f"{first} {second}" for first, second in pairwise(names) if first and second]:
        yield from 2 * full_names  # a phrase needs a count of 2 to become a candidate
    else:
        yield from filter(None, names)

    is_plural_object = previous_word in ("to", "and") and chunk[0].endswith("s")
    follows_cue = [is_subject or is_plural_object or previous_word in _NOUN_CUES or previous_word.isdigit()]
    follows_cue += [word.lower() in _NOUN_CUES or word.endswith("ed") for word in chunk]
    if not any(follows_cue):
        return
    start = follows_cue.index(True)
    phrase = [word.lower() for word in chunk[start : start + 3]]
    yield from (word for word in phrase if not _NON_NOUN_PATTERN.search(word))
    if len(phrase) > 1 and not any(map(_NON_NOUN_PATTERN.search, phrase[-2:])):
        yield " ".join(phrase[-2:])


def _list_terms(tokens: list[str]) -> list[str]:
    """Return the unigrams and bigrams of `tokens`, in lowercase."""
    words = [token.lower().removesuffix("'s") for token in tokens]
    return words + [f"{first} {second}" for first, second in pairwise(words)]


def _find_nicknames(tokenized_texts: Sequence[list[str]]) -> set[str]:
    """Return the names that address the listener more than once, as in "Thanks, Mel!"."""
    vocative_counts = Counter(
        token.lower()
        for tokens in tokenized_texts
        for previous, token, following in zip(tokens, tokens[1:], tokens[2:], strict=False)
        if token.istitle() and previous.lower() in VOCATIVE_CUES and following in ("!?" if previous == "," else "!?,.")
    )
    return {name for name, count in vocative_counts.items() if count > 1}


def _is_valid_tag(noun: str, person_names: Set[str]) -> bool:
    word_forms = {form for word in noun.split() for form in (word, _singularize_term(word))}
    return (
        MIN_TAG_LENGTH <= len(noun) <= MAX_TAG_LENGTH
        and word_forms.isdisjoint(person_names)
        and word_forms.isdisjoint(CALENDAR_WORDS)
        and _singularize_term(noun) not in GENERIC_WORDS
        and noun.split()[0] not in _GENERIC_FIRST_WORDS
        and not _VERB_PHRASE_PATTERN.match(noun)
        and not _UNSPACED_SCRIPT_PATTERN.search(noun)
    )


def _map_singulars_to_tags(nouns: list[str], existing_tag_counts: Mapping[str, int]) -> dict[str, str]:
    """Choose one spelling for a singular and its plural: the most used existing tag, or else the first in `nouns`."""
    tags_by_singular = {_singularize_term(noun): noun for noun in reversed(nouns)}
    for tag in sorted(existing_tag_counts, key=lambda tag: (existing_tag_counts[tag], tag)):
        for form in (tag.lower(), tag.lower().replace("-", " ")):
            tags_by_singular[_singularize_term(form)] = tag
    return tags_by_singular


@lru_cache(maxsize=50_000)
def _singularize_term(term: str) -> str:
    return singularize_noun(f"{term}s" if term.endswith("ie") else term)  # "movie" and "movies" must give one key
