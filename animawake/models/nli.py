"""The natural language inference (NLI) model: whether a premise entails a hypothesis, or contradicts it."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from animawake.models import downloads
from animawake.models.nli_onnx import OnnxClassifier

MODEL_NAME = "cross-encoder/nli-MiniLM2-L6-H768"
TOKENIZER_FILE = "tokenizer.json"
WEIGHTS_FILE = "model.safetensors"
MODEL_FILES = (TOKENIZER_FILE, WEIGHTS_FILE)


@dataclass(frozen=True, slots=True)
class NliScores:
    """The probabilities that a premise entails a hypothesis, and that it contradicts it."""

    entails: float
    contradicts: float


class NliModel:
    """Loads the model on first use, downloading it if necessary, so any method may raise UnavailableError."""

    def predict_entailment(self, premise: str, hypothesis: str) -> NliScores:
        # One pair at a time: activations are quantized over the whole input, so batching would alter the scores.
        logits = _load_classifier().compute_logits(_load_tokenizer().encode(premise, hypothesis).ids)
        exponentials = np.exp(logits)
        contradicts, entails, _ = (exponentials / exponentials.sum()).tolist()
        return NliScores(entails, contradicts)

    def is_in_vocabulary(self, word: str) -> bool:
        """Return whether `word` is a single token. The model confuses split words, such as "npm" and "pnpm"."""
        return len(_load_tokenizer().encode(f" {word}", add_special_tokens=False).ids) == 1


def is_downloaded() -> bool:
    return all(downloads.find_cached_file(MODEL_NAME, filename) for filename in MODEL_FILES)


def load_nli_model() -> NliModel:
    """Return a model that has completed one prediction, or raise UnavailableError."""
    model = NliModel()
    model.predict_entailment("A trial.", "A test.")
    return model


@cache
def _load_tokenizer() -> Any:
    from tokenizers import Tokenizer

    return downloads.load_model_file(
        MODEL_NAME, TOKENIZER_FILE, lambda path: Tokenizer.from_file(str(path)), download=True
    )


@cache
def _load_classifier() -> OnnxClassifier:
    """Load the classifier once per process: that takes longer than a small dream, and a worker runs many."""
    return downloads.load_model_file(MODEL_NAME, WEIGHTS_FILE, OnnxClassifier, download=True)
