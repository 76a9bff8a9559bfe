"""The ranking features of each memory for one query. `ranking` weights them; docs/search.md explains them."""

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from animawake.models.embedding import Vectors, normalize_vectors
from animawake.nlp.tokenizer import hash_term, tokenize_text
from animawake.search.columns import Indexes, Mask, compute_run_maxima, find_top_with_ties
from animawake.search.index import EntryPart, SearchIndex
from animawake.search.index_entry import compute_hamming_similarities, format_subject_term, pack_signs
from animawake.search.query_parser import ParsedQuery

EXACT_COSINE_COUNT = 600  # chunks that get an exact cosine; the others get an estimate from their signs
BASELINE_SAMPLE_SIZE = 256  # chunks
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing
WINDOW_WEIGHTS = {-2: 0.8, -1: 0.9, 0: 1.0, 1: 0.8, 2: 0.7}  # of a term's match, by the offset of its turn
CONTEXT_RADIUS = 4  # turns on each side
REDUNDANCY_ROW_COUNT = 100  # the top rows, against which redundancy is measured
MIN_STEM_SIMILARITY = 0.6  # of two words with the same stem, whatever their contexts
SECONDS_PER_DAY = 86400


class Feature(StrEnum):
    TERM_MATCH = auto()  # the IDF-weighted fraction of the query's terms that the memory contains
    EXACT_MATCH = auto()  # the same for identifiers and other exact terms
    SEMANTIC = auto()  # the z-score of the cosine to the query
    SESSION_SEMANTIC = auto()  # the highest SEMANTIC in the memory's session
    SOFT_TERM_MATCH = auto()  # as TERM_MATCH, by similarity of word vectors
    WINDOW_MATCH = auto()  # as SOFT_TERM_MATCH, over the turns in WINDOW_WEIGHTS
    CONTEXT_MATCH = auto()  # as SOFT_TERM_MATCH, over CONTEXT_RADIUS turns on each side
    REPLY_MATCH = auto()  # how much better the previous turn matches, if that is a question
    SPEAKER_MATCH = auto()  # by or about a speaker whom the query names
    IN_DATE_RANGE = auto()
    DATE_PROXIMITY = auto()
    TIME_ANSWER = auto()  # the query asks for a time, and the memory mentions one
    QUESTION_RATIO = auto()
    FIRST_PERSON = auto()
    EARLY_TURN = auto()
    REDUNDANCY = auto()  # similarity to an earlier candidate
    EXCESS_LENGTH = auto()
    STANDALONE = auto()  # it has no neighboring turn


type Floats = NDArray[Any]
type Features = dict[Feature, Floats]


@dataclass(frozen=True)
class TermPostings:
    rows_by_term: list[NDArray[np.int32]]
    weights: Floats  # inverse document frequencies, normalized to a sum of 1

    @classmethod
    def from_index(cls, index: SearchIndex, terms: list[str], *, skip_absent: bool = False) -> Self:
        rows_by_term = [index.find_rows_with_term(hash_term(term)) for term in terms]
        if skip_absent:
            rows_by_term = [rows for rows in rows_by_term if len(rows)]
        row_counts = np.array([len(rows) for rows in rows_by_term])
        idf = np.log1p((len(index.rows) - row_counts + 10) / (row_counts + 0.5)).astype(np.float32)
        return cls(rows_by_term, idf / idf.sum())

    def compute_coverage(self, row_count: int) -> Floats:
        """Return, for each row, the total weight of the terms that it contains."""
        coverage = np.zeros(row_count, np.float32)
        for rows, weight in zip(self.rows_by_term, self.weights, strict=True):
            coverage[rows] += weight
        return coverage


class SemanticScorer:
    """Scores a memory by the cosine of its best chunk to the query, in standard deviations above the mean."""

    def __init__(self, index: SearchIndex, query_vector: Vectors) -> None:
        self._index = index
        # What all memories have in common distinguishes none of them.
        self._direction = normalize_vectors(query_vector - index.centroid)
        # Sampled by a hash of the vector and summed in sorted order, so that the order of loading has no effect.
        hashes = (index.chunks["bits"][:, 0] + np.uint64(1)) * HASH_MULTIPLIER
        sample = np.sort(index.compute_cosines(self._direction, find_top_with_ties(hashes, BASELINE_SAMPLE_SIZE)))
        # A prior of 10 observations, with mean 0 and deviation 0.09, stabilizes a small store.
        self._mean = sample.sum() / (len(sample) + 10)
        self._deviation = np.sqrt((np.square(sample - self._mean).sum() + 10 * 0.09**2) / (len(sample) + 10))

    def score_rows(self, rows: Indexes) -> Floats:
        chunk_indexes, chunk_counts = self._index.locate_part(EntryPart.CHUNK, rows)
        cosines = self._index.compute_cosines(self._direction, chunk_indexes)
        return compute_run_maxima((cosines - self._mean) / self._deviation, chunk_counts)

    def estimate_scores(self, is_allowed: Mask) -> Floats:
        """Score every row: exactly for the best chunks of allowed rows, and from signs for the others."""
        chunks = self._index.chunks
        similarities = compute_hamming_similarities(pack_signs(self._direction[None]), chunks["bits"])[0]
        cosines = similarities * np.float32(1.4)
        best_chunks = find_top_with_ties(cosines + 4 * is_allowed[chunks["row"]].view(np.int8), EXACT_COSINE_COUNT)
        cosines[best_chunks] = self._index.compute_cosines(self._direction, best_chunks)
        row_cosines = np.full(len(is_allowed), -0.1, np.float32)
        np.maximum.at(row_cosines, chunks["row"], cosines)
        return (row_cosines - self._mean) / self._deviation


class FeatureExtractor:
    """Computes `coarse_features` for every row, and then the expensive features for a shortlist."""

    def __init__(self, index: SearchIndex, query: ParsedQuery, is_allowed: Mask) -> None:
        self.index = index
        self.query = query
        self._postings = TermPostings.from_index(index, query.terms)
        self._scorer = None if query.vector is None else SemanticScorer(index, query.vector)

        row_count = len(is_allowed)
        term_match = self._postings.compute_coverage(row_count)
        exact_postings = TermPostings.from_index(index, query.exact_terms, skip_absent=True)
        semantic = self._scorer.estimate_scores(is_allowed) if self._scorer else term_match
        semantic = self._fill_unembedded_scores(semantic, term_match, slice(None))
        sessions = index.rows["session"]
        session_maxima = np.zeros(row_count, np.float32)
        np.maximum.at(session_maxima, sessions, semantic)
        self.coarse_features: Features = {
            Feature.TERM_MATCH: term_match,
            Feature.EXACT_MATCH: exact_postings.compute_coverage(row_count),
            Feature.SEMANTIC: semantic,
            Feature.SESSION_SEMANTIC: session_maxima[sessions],
            Feature.SPEAKER_MATCH: self._compute_speaker_match(),
            **self._compute_date_features(),
        }

    def extract_features(self, rows: Indexes) -> tuple[Features, Floats]:
        """Return all features of `rows`, and the similarity of each query term to each of them."""
        columns = self.index.rows
        neighbors = {0: rows}  # by turn offset
        for distance in range(1, CONTEXT_RADIUS + 1):
            neighbors[-distance] = columns["previous"][neighbors[1 - distance]]
            neighbors[distance] = columns["next"][neighbors[distance - 1]]
        context_rows, context_indexes = np.unique(np.array(list(neighbors.values())), return_inverse=True)
        indexes_by_offset = dict(zip(neighbors, context_indexes, strict=True))

        similarities = self._compute_term_similarities(context_rows)
        term_weights = self._postings.weights
        soft_match = term_weights @ similarities
        window = [weight * similarities[:, indexes_by_offset[offset]] for offset, weight in WINDOW_WEIGHTS.items()]
        follows_question = columns["question_ratio"][neighbors[-1]] > 0
        previous_turn_gain = np.maximum(soft_match[indexes_by_offset[-1]] - soft_match[indexes_by_offset[0]], 0)
        has_speaker = columns["speaker"][rows] > 0

        features = {feature: values[rows] for feature, values in self.coarse_features.items()}
        term_match = features[Feature.TERM_MATCH]
        semantic = self._scorer.score_rows(rows) if self._scorer else term_match
        features |= {
            Feature.SEMANTIC: np.arcsinh(self._fill_unembedded_scores(semantic, term_match, rows) / 2),
            Feature.SOFT_TERM_MATCH: soft_match[indexes_by_offset[0]],
            Feature.WINDOW_MATCH: term_weights @ np.max(window, axis=0),
            Feature.CONTEXT_MATCH: term_weights @ similarities[:, context_indexes].max(axis=1),
            Feature.REPLY_MATCH: follows_question * previous_turn_gain,
            Feature.QUESTION_RATIO: columns["question_ratio"][rows],
            Feature.TIME_ANSWER: columns["mentions_time"][rows] * self.query.is_time_question,
            Feature.FIRST_PERSON: columns["first_person"][rows] * has_speaker,
            Feature.EARLY_TURN: has_speaker / (1 + columns["turn"][rows] / 3),
            Feature.REDUNDANCY: self._compute_redundancy(rows) * has_speaker,
            Feature.EXCESS_LENGTH: np.log(np.maximum(columns["term_count"][rows], 60) / 60),
            Feature.STANDALONE: neighbors[-1] == neighbors[1],
        }
        return features, similarities[:, indexes_by_offset[0]]

    def _compute_redundancy(self, rows: Indexes) -> Floats:
        """Return each row's highest similarity to an earlier one: a first mention usually has the details."""
        bits = pack_signs(self.index.get_first_chunk_vectors(rows) - self.index.centroid)
        recorded_at = self.index.rows["recorded_at"][rows]
        is_later = recorded_at[:, None] > recorded_at[:REDUNDANCY_ROW_COUNT]
        similarities = compute_hamming_similarities(bits, bits[:REDUNDANCY_ROW_COUNT]) * is_later
        redundancy: Floats = similarities.max(axis=1) * (self.index.rows["chunk_count"][rows] > 0)
        return redundancy

    def _compute_term_similarities(self, rows: Indexes) -> Floats:
        """Return, for each query term, its similarity to the most similar word of each row."""
        similarities = np.zeros((len(self.query.terms), len(rows)), np.float32)
        if self.query.word_bits is not None:
            word_indexes, word_counts = self.index.locate_part(EntryPart.WORD, rows)
            word_bits = self.index.words["bits"].take(word_indexes, axis=0)
            word_similarities = compute_hamming_similarities(self.query.word_bits, word_bits)
            similarities = compute_run_maxima(word_similarities, word_counts)
        for term_similarities, term_rows in zip(similarities, self._postings.rows_by_term, strict=True):
            has_term = np.zeros(len(self.index.rows), bool)
            has_term[term_rows] = True
            np.maximum(term_similarities, MIN_STEM_SIMILARITY, out=term_similarities, where=has_term[rows])
        return similarities

    def _fill_unembedded_scores(self, semantic: Floats, term_match: Floats, rows: Indexes | slice) -> Floats:
        """Return `semantic`, with a scaled `term_match` for the rows that have no vector."""
        if not self.index.unembedded_ids:
            return semantic
        return np.where(self.index.rows["chunk_count"][rows] > 0, semantic, 4 * term_match)

    def _compute_speaker_match(self) -> Floats:
        speaker_codes = self.index.rows["speaker"]
        match_by_code = np.zeros(len(self.index.speaker_codes), np.float32)
        match_by_code[self.query.speaker_codes] = 1
        matches: Floats = match_by_code[speaker_codes]
        for name in self.query.speaker_names:
            matches[self.index.find_rows_with_term(hash_term(format_subject_term(name)))] = 1
            mentioning_rows = self.index.find_rows_with_term(hash_term(tokenize_text(name)[0].term))
            matches[mentioning_rows[speaker_codes[mentioning_rows] == 0]] = 1
        return matches

    def _compute_date_features(self) -> Features:
        columns = self.index.rows
        mentioned_start = columns["mentioned_start"]
        mentioned_end = columns["mentioned_end"]
        is_in_range = np.zeros(len(columns), bool)
        proximity = np.zeros(len(columns), np.float32)
        for date_range in self.query.date_ranges:
            gap_seconds = np.maximum(np.maximum(date_range.start - columns["at"], columns["at"] - date_range.end), 0)
            overlaps = (mentioned_start < date_range.end) & (mentioned_end > date_range.start)
            is_specific = mentioned_end - mentioned_start < 8 * (date_range.end - date_range.start)
            is_in_range |= (gap_seconds == 0) | (overlaps & is_specific)
            if not date_range.is_relative:
                np.maximum(proximity, np.exp(gap_seconds / (-4 * SECONDS_PER_DAY)), out=proximity)
        return {Feature.IN_DATE_RANGE: is_in_range, Feature.DATE_PROXIMITY: np.maximum(proximity, is_in_range)}
