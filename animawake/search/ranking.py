"""Ranks memories by weighted features. `benchmarks/fit_ranking.py` fits the weights: see docs/search.md."""

import math
from dataclasses import dataclass

import numpy as np

from animawake.search.columns import Indexes, Mask, find_top_with_ties
from animawake.search.features import Feature, FeatureExtractor, Features, Floats
from animawake.search.index import KIND_CODES, SearchIndex
from animawake.store.enums import MemoryKind

SHORTLIST_SIZE = 100
FITTED_WEIGHTS = {
    Feature.SEMANTIC: 1.5,
    Feature.SOFT_TERM_MATCH: 2.3,
    Feature.WINDOW_MATCH: 6.1,
    Feature.CONTEXT_MATCH: 5.6,
    Feature.SESSION_SEMANTIC: 0.32,
    Feature.REPLY_MATCH: 4.5,
    Feature.SPEAKER_MATCH: 2.6,
    Feature.DATE_PROXIMITY: 3.6,
    Feature.IN_DATE_RANGE: 1.1,
    Feature.TIME_ANSWER: 1.7,
    Feature.QUESTION_RATIO: -2.0,
    Feature.FIRST_PERSON: 0.35,
    Feature.EARLY_TURN: 0.95,
    Feature.REDUNDANCY: -1.8,
    Feature.STANDALONE: 1.9,
}
MANUAL_WEIGHTS = {Feature.EXACT_MATCH: 6.0, Feature.EXCESS_LENGTH: -0.5}
PROJECT_BOOST = 1.0

# When a newer fact moves above an older one
MAX_COMPARED_FACTS = 50
MIN_SAME_TOPIC_COSINE = 0.6
MATCH_TOLERANCE = 0.45  # how much worse it may match a query term: "moved" for "live"
BEST_TERM_TOLERANCE = 0.25  # the same for the term that the older fact matches best


@dataclass(frozen=True)
class Ranking:
    rows: list[int]
    scores: list[float]
    is_weak: bool  # no top row reaches the relevance threshold


def rank_rows(extractor: FeatureExtractor, is_allowed: Mask, limit: int, boosted_project_code: int | None) -> Ranking:
    """Return the best `limit` rows, and up to 10 more."""
    columns = extractor.index.rows
    boosts: Floats
    if boosted_project_code:
        boosts = PROJECT_BOOST * (columns["project"] == boosted_project_code)
    else:
        boosts = np.zeros(len(is_allowed), np.float32)
    rows = select_shortlist(extractor, is_allowed, max(SHORTLIST_SIZE, 2 * limit), boosts)
    if not len(rows):
        return Ranking([], [], is_weak=True)
    features, term_similarities = extractor.extract_features(rows)
    weights = FITTED_WEIGHTS | MANUAL_WEIGHTS
    scores = boosts[rows] + sum(weight * features[feature] for feature, weight in weights.items())
    order = np.lexsort((-columns["recorded_at"][rows], -columns["at"][rows], -scores.round(2)))[: limit + 10]
    sorted_scores = scores[order]  # a promoted fact takes the score of its new rank
    order = _promote_newer_facts(extractor.index, rows, order, features, term_similarities)
    is_weak = bool(compute_relevance(features)[order[:3]].max() < get_relevance_threshold(len(is_allowed)))
    return Ranking(rows[order].tolist(), sorted_scores.tolist(), is_weak)


def compute_relevance(features: Features) -> Floats:
    """Return each row's relevance to the query, ignoring speaker and style. Unlike a score, it has a fixed scale."""
    relevance: Floats = (
        features[Feature.WINDOW_MATCH]
        + 0.1 * features[Feature.SEMANTIC]
        + (features[Feature.EXACT_MATCH] > 0.99)
        + features[Feature.IN_DATE_RANGE]
    )
    return relevance


def get_relevance_threshold(memory_count: int) -> float:
    """Return the relevance that nearly every correct result reaches. Chance matches grow with `memory_count`."""
    return min(0.46, 0.2 + 0.028 * math.log(memory_count))


def select_shortlist(extractor: FeatureExtractor, is_allowed: Mask, size: int, boosts: Floats | int = 0) -> Indexes:
    """Return the `size` best rows by their own and their neighbors' coarse features, best first."""
    columns = extractor.index.rows
    features = extractor.coarse_features
    text_scores = 0.5 * features[Feature.SEMANTIC] + 2.5 * features[Feature.TERM_MATCH]
    previous_scores = text_scores[columns["previous"]]
    adjacent_scores = np.maximum(previous_scores, text_scores[columns["next"]])
    neighbor_scores = np.maximum(adjacent_scores, previous_scores[columns["previous"]])
    constraint_scores = (
        MANUAL_WEIGHTS[Feature.EXACT_MATCH] * features[Feature.EXACT_MATCH]
        + 2.5 * features[Feature.SPEAKER_MATCH]
        + 5 * features[Feature.DATE_PROXIMITY]
    )
    first_person_scores = 0.4 * columns["first_person"] * (columns["speaker"] > 0)
    scores = text_scores + 0.5 * neighbor_scores + 0.35 * features[Feature.SESSION_SEMANTIC]
    scores += constraint_scores - columns["question_ratio"] + first_person_scores + boosts
    if extractor.query.vector is None:
        is_allowed = is_allowed & (features[Feature.TERM_MATCH] + constraint_scores > 0)
    rows = find_top_with_ties(np.where(is_allowed, scores, -np.inf), min(size, int(np.count_nonzero(is_allowed))))
    order: Indexes = np.lexsort((-columns["recorded_at"][rows], -scores[rows]))
    return rows.take(order[:size])


def _promote_newer_facts(
    index: SearchIndex, rows: Indexes, order: Indexes, features: Features, term_similarities: Floats
) -> Indexes:
    """Return `order` with each fact above the older ones on its topic, if it matches the query about as well."""
    facts = order[index.rows["kind"][rows[order]] == KIND_CODES[MemoryKind.FACT]][:MAX_COMPARED_FACTS]
    if len(facts) < 2:
        return order
    constraints = (Feature.EXACT_MATCH, Feature.SPEAKER_MATCH, Feature.IN_DATE_RANGE)
    matches = np.vstack([term_similarities, *(features[feature] for feature in constraints)])[:, facts]
    min_matches = matches - MATCH_TOLERANCE
    if len(term_similarities):
        best_terms = term_similarities[:, facts].argmax(axis=0)
        min_matches[best_terms, np.arange(len(facts))] += MATCH_TOLERANCE - BEST_TERM_TOLERANCE

    vectors = index.get_first_chunk_vectors(rows[facts])
    timestamps = index.rows["at"][rows[facts]]
    projects = index.rows["project"][rows[facts]]
    # outdates[i, j]: fact i moves above fact j. Facts of two different projects can both be true.
    outdates = (matches[:, :, None] >= min_matches[:, None, :]).all(axis=0)
    outdates &= (vectors @ vectors.T >= MIN_SAME_TOPIC_COSINE) & (timestamps[:, None] > timestamps)
    outdates &= (projects[:, None] == projects) | (projects[:, None] * projects == 0)

    new_order = order.tolist()
    for newer in np.argsort(timestamps, kind="stable"):
        if older_ranks := [new_order.index(older) for older in facts[outdates[newer]]]:
            rank = new_order.index(facts[newer])
            new_order.insert(min(rank, *older_ranks), new_order.pop(rank))
    return np.array(new_order)
