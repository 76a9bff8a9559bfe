"""Fits the weights of search, and scores each conversation with weights that were fitted without it."""

import argparse
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from animawake import Animawake, clock
from animawake.search import embedding_cache, ranking
from animawake.search.engine import SearchQuery, build_filter_mask
from animawake.search.features import FeatureExtractor
from animawake.search.index_manager import IndexManager
from animawake.search.query_parser import parse_query
from animawake.store.filters import MemoryFilter
from benchmarks.datasets import BUNDLED_DATA_DIRECTORY, Conversation, Question, load_conversations

L2_PENALTY = 0.005


@dataclass(frozen=True)
class RankingCase:
    """One question, with the features of its shortlist."""

    conversation: Conversation
    memory_count: int
    question: Question
    refs: np.ndarray
    features: dict[str, np.ndarray]

    def build_matrix(self, feature_names):
        return np.stack([self.features[name] for name in feature_names], axis=1).astype(np.float32)

    def compute_manual_scores(self):
        return sum(weight * self.features[name] for name, weight in ranking.MANUAL_WEIGHTS.items())

    def rank_rows(self, weights):
        return np.argsort(-(self.build_matrix(weights) @ np.array([*weights.values()]) + self.compute_manual_scores()))

    def compute_recall(self, weights):
        return self.question.compute_recall(list(self.refs[self.rank_rows(weights)]))

    def is_weak(self):
        top_rows = self.rank_rows(ranking.FITTED_WEIGHTS)[:3]
        relevance = ranking.compute_relevance(self.features)[top_rows].max()
        return relevance < ranking.get_relevance_threshold(self.memory_count)


def build_cases(entity, conversation, questions):
    memories = entity.entity_context.entity_store.list_memories(MemoryFilter(status=None))
    refs_by_id = {memory.id: memory.ref for memory in memories}
    with entity.entity_context.get_cached(IndexManager).acquire_index() as (index, _):
        mask = build_filter_mask(index, SearchQuery(text=""))
        for question in questions:
            extractor = FeatureExtractor(index, parse_query(question.text, index, clock.now()), mask)
            rows = ranking.select_shortlist(extractor, mask, ranking.SHORTLIST_SIZE)
            refs = np.array([refs_by_id[index.memory_ids[row]] for row in rows])
            yield RankingCase(conversation, len(memories), question, refs, extractor.extract_features(rows)[0])


def fit_weights(cases, feature_names):
    """Fit a softmax regression over each question's shortlist."""
    matrices = np.array([case.build_matrix(feature_names) for case in cases])
    manual_scores = np.array([case.compute_manual_scores() for case in cases])
    targets = np.array(
        [np.isin(case.refs, case.question.evidence_refs) / len(case.question.evidence_refs) for case in cases]
    )
    scale = matrices.std(axis=(0, 1)) + 1e-6
    matrices /= scale

    def compute_loss_and_gradient(weights):
        scores = matrices @ weights.astype(np.float32) + manual_scores
        log_probabilities = scores - np.log(np.exp(scores).sum(axis=1, keepdims=True))
        residuals = (np.exp(log_probabilities) * targets.sum(axis=1, keepdims=True) - targets).astype(np.float32)
        gradient = residuals.ravel() @ matrices.reshape(-1, len(feature_names)) / len(cases)
        loss = -(targets * log_probabilities).sum() / len(cases) + L2_PENALTY * weights @ weights
        return loss, gradient + 2 * L2_PENALTY * weights

    result = minimize(compute_loss_and_gradient, np.zeros(len(feature_names)), jac=True, method="L-BFGS-B", tol=1e-6)
    return dict(zip(feature_names, result.x / scale, strict=True))


def get_dataset_name(case):
    return case.conversation.dataset_name


def format_means(cases, measure):
    """Return the mean of `measure` over each dataset's cases."""
    return "  ".join(
        f"{name} {np.mean([measure(case) for case in cases if get_dataset_name(case) == name]):.3f}"
        for name in sorted(set(map(get_dataset_name, cases)))
    )


def format_cross_validation(cases, feature_names, get_fold):
    """Return recall@10 by dataset, where each fold is scored with weights fitted on the other folds."""
    weights_by_fold = {
        fold: fit_weights([case for case in cases if get_fold(case) != fold], feature_names)
        for fold in set(map(get_fold, cases))
    }
    return format_means(cases, lambda case: case.compute_recall(weights_by_fold[get_fold(case)]))


def print_report(entities_and_conversations):
    answerable_cases = []
    unanswerable_cases = []
    for entity, conversation in entities_and_conversations:
        is_bundled = conversation.path.parent == BUNDLED_DATA_DIRECTORY
        _, unrelated_conversation = entities_and_conversations[0 if is_bundled else -1]
        answerable_cases += build_cases(entity, conversation, conversation.questions)
        unanswerable_cases += build_cases(
            entity, conversation, unrelated_conversation.questions[:: 1 if is_bundled else 5]
        )
    names = list(ranking.FITTED_WEIGHTS)
    lines = {
        "With the weights in use": format_means(
            answerable_cases, lambda case: case.compute_recall(ranking.FITTED_WEIGHTS)
        ),
        "Without each conversation": format_cross_validation(
            answerable_cases, names, lambda case: case.conversation.name
        ),
        "Without each dataset": format_cross_validation(answerable_cases, names, get_dataset_name),
        "Weak, with an answer": format_means(answerable_cases, RankingCase.is_weak),
        "Weak, with none": format_means(unanswerable_cases, RankingCase.is_weak),
    }
    for label, figures in lines.items():
        print(f"{label:28}{figures}")
    for name, weight in fit_weights(answerable_cases, names).items():
        other_names = [other_name for other_name in names if other_name != name]
        ablation = format_cross_validation(answerable_cases, other_names, get_dataset_name)
        print(f"{name:22}{weight:6.2f}   without this feature and each dataset: {ablation}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, metavar="DATA", help="conversations, used with the bundled set")
    conversations = load_conversations(parser.parse_args().directory, BUNDLED_DATA_DIRECTORY)
    with tempfile.TemporaryDirectory() as home, Animawake(home) as workspace:
        entities_and_conversations = [(workspace.create(item.name), item) for item in conversations]
        for entity, conversation in entities_and_conversations:
            entity.transfer.import_files(conversation.path)
            embedding_cache.embed_backlog(entity.entity_context, lambda *_: None)
        print_report(entities_and_conversations)
