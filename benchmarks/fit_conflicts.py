"""Fits the weights that classify differently worded statements as conflicting (`nlp/statements/conflicts.py`).

The training files are fictional and model-labelled. Each paragraph of `profiles.txt` holds facts about one subject that
are all true at once, like most pairs in a real store.
"""

import argparse
from itertools import combinations
from unittest import mock

import numpy as np
from scipy.optimize import minimize

from animawake.dream.steps.reconcile.candidates import MIN_CANDIDATE_SIMILARITY
from animawake.models.embedder import load_embedder
from animawake.models.nli import NliModel
from animawake.nlp.statements import conflicts
from animawake.nlp.statements.comparison import compare_statements
from benchmarks.datasets import BUNDLED_DATA_DIRECTORY, read_tsv

FOLD_COUNT = 8
L2_PENALTY = 0.25


def iter_labeled_pairs():
    """Yield the older statement, the newer one, and whether they conflict."""
    for name in ("pairs.tsv", "traps.tsv"):
        for row in read_tsv(BUNDLED_DATA_DIRECTORY / name):
            yield row["older"], row["newer"], row["label"] == "conflict"
    for profile in (BUNDLED_DATA_DIRECTORY / "profiles.txt").read_text("utf-8").split("\n\n"):
        for older, newer in combinations(profile.splitlines(), 2):
            yield older, newer, False


def iter_training_examples():
    """Yield the features and label of each pair that no grammar rule decides."""
    nli_model = NliModel()
    embedder = load_embedder(download=True)
    extract_features = conflicts.extract_conflict_features
    for older, newer, is_conflict in iter_labeled_pairs():
        if np.dot(*embedder.embed_texts([older, newer])) >= MIN_CANDIDATE_SIMILARITY:
            with mock.patch.object(conflicts, "extract_conflict_features", wraps=extract_features) as spy:
                compare_statements(older, newer, nli_model, embedder)
            if spy.called:
                yield extract_features(*spy.call_args.args), is_conflict


def fit_weights(features, labels):
    """Fit a logistic regression."""

    def compute_loss(weights):
        logits = features @ weights
        penalty = L2_PENALTY * np.sum((weights * features.std(axis=0)) ** 2)
        return np.sum(np.logaddexp(0, logits) - labels * logits) + penalty

    return minimize(compute_loss, np.zeros(features.shape[1])).x


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    features, labels = map(np.array, zip(*iter_training_examples(), strict=True))
    predictions = np.zeros(len(features), bool)
    for fold in range(FOLD_COUNT):
        is_held_out = np.arange(len(features)) % FOLD_COUNT == fold
        predictions[is_held_out] = features[is_held_out] @ fit_weights(features[~is_held_out], labels[~is_held_out]) > 0
    print(f"Held out: {predictions[labels].sum()} of {labels.sum()} conflicts marked,", end=" ")
    print(f"and {predictions[~labels].sum()} of {(~labels).sum()} other pairs")
    print("Weights:", conflicts.ConflictFeatures(*fit_weights(features, labels).round(2).tolist()))
