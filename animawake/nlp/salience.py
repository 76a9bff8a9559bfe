"""Scores the salience of a text: high for a decision, a life event or an incident, and low for a greeting."""

from collections.abc import Sequence

import numpy as np

from animawake.models.embedding import Embedder, Vectors
from animawake.nlp.example_embeddings import embed_examples
from animawake.nlp.summary import score_informativeness
from animawake.nlp.word_lists import WordListFile
from animawake.text.sentences import split_sentences

_WORD_LISTS = WordListFile("salience")
_SIGNIFICANT_EVENTS = _WORD_LISTS.get_phrases("significant_events")
_SMALL_TALK = _WORD_LISTS.get_phrases("small_talk")


def score_salience(embedder: Embedder, texts: Sequence[str], vectors: Vectors) -> list[float]:
    """Return a score from 0 to 1 for each text. It depends only on that text, so every store computes the same."""
    event_similarity = (vectors @ embed_examples(embedder, _SIGNIFICANT_EVENTS).T).max(axis=1)
    small_talk_similarity = (vectors @ embed_examples(embedder, _SMALL_TALK).T).max(axis=1)
    lexical_scores = np.array([_compute_lexical_score(text) for text in texts])
    log_odds = 3.2 * event_similarity - 2.2 * small_talk_similarity + lexical_scores - 1.9
    return [round(score, 3) for score in (1 / (1 + np.exp(-log_odds))).tolist()]


def _compute_lexical_score(text: str) -> float:
    """Return the score of the most informative sentence, plus a fraction of the second highest."""
    highest, second_highest, *_ = sorted([0, 0, *map(score_informativeness, split_sentences(text))], reverse=True)
    return highest + 0.15 * second_highest
