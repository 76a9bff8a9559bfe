"""The kinds of subject that a name can denote, and a classifier for the names whose kind the text doesn't state."""

from collections.abc import Sequence
from enum import StrEnum

import numpy as np

from animawake.models.embedding import Embedder, normalize_vectors
from animawake.nlp.example_embeddings import embed_examples
from animawake.nlp.word_lists import WordListFile

MIN_KIND_SCORE = 0.25
MIN_NON_SUBJECT_SCORE = MIN_KIND_SCORE * 1.1
HINT_BONUS = 0.14


class SubjectKind(StrEnum):
    PERSON = "person"
    PROJECT = "project"
    SERVICE = "service"
    REPOSITORY = "repository"
    FILE = "file"
    ORGANIZATION = "organisation"
    PLACE = "place"
    PET = "pet"
    AGENT = "agent"
    THING = "thing"


type HintedName = tuple[str, SubjectKind | None]  # a name, and the kind that an adjacent word suggests

_WORD_LISTS = WordListFile("subject_kinds")
_EXAMPLES_BY_KIND: dict[SubjectKind | None, tuple[str, ...]] = {
    SubjectKind(kind): examples for kind, examples in _WORD_LISTS.get_phrases_by_category("kind_examples").items()
}
_EXAMPLES_BY_KIND[None] = _WORD_LISTS.get_phrases("non_subject_examples")


def predict_kinds(embedder: Embedder, hinted_names: Sequence[HintedName]) -> list[SubjectKind | None]:
    """Return the kind whose examples are nearest to each name, or None for a non-subject such as "Italian"."""
    kinds = list(_EXAMPLES_BY_KIND)
    centroids = np.array([embed_examples(embedder, examples).mean(axis=0) for examples in _EXAMPLES_BY_KIND.values()])
    directions = normalize_vectors(centroids - 0.7 * centroids.mean(axis=0))
    scores = embedder.embed_texts([name for name, _ in hinted_names]) @ directions.T
    is_hinted = np.array([hint is not None and hint == kind for _, hint in hinted_names for kind in kinds])
    scores += HINT_BONUS * is_hinted.reshape(scores.shape)

    predictions = []
    for name_scores, best_index in zip(scores, scores.argmax(axis=1), strict=True):
        kind = kinds[best_index]
        min_score = MIN_KIND_SCORE if kind else MIN_NON_SUBJECT_SCORE
        predictions.append(kind if name_scores[best_index] > min_score else SubjectKind.THING)
    return predictions
