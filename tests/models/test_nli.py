"""The hand-built ONNX graph of the NLI model against sentence-transformers, as the reference implementation."""

import pytest

from animawake.models import nli

LONG_PREMISE = " ".join(f"Service {number} was moved to the new cluster." for number in range(12))
PAIRS = [
    ("Ana lives in Lisbon.", "Ana lives in Berlin."),
    ("The user is allergic to peanuts.", "The user has an allergy."),
    ("Staging runs PostgreSQL 17.", "Staging runs PostgreSQL 17."),
    ("The build runs on Windows.", "The build does not run on Windows."),
    ("The office plants are watered on Mondays.", "Ben plays the drums."),
    ("It rained in Đà Nẵng 🌧", "It rained."),
    (f"{LONG_PREMISE} The backup failed.", "The backup succeeded."),
]


@pytest.fixture(scope="module")
def reference():
    sentence_transformers = pytest.importorskip("sentence_transformers", reason="It needs the `models` extra.")
    return sentence_transformers.CrossEncoder(nli.MODEL_NAME)


@pytest.mark.parametrize(("premise", "hypothesis"), PAIRS)
def test_scores_match_cross_encoder(reference, premise, hypothesis):
    [probabilities] = reference.predict([(premise, hypothesis)], apply_softmax=True, show_progress_bar=False)
    expected = {label: probabilities[index] for index, label in reference.model.config.id2label.items()}
    scores = nli.NliModel().predict_entailment(premise, hypothesis)
    # int8 against float32: the error grows with the premise's length, and must not change the most probable label.
    tolerance = 0.2 if premise.startswith(LONG_PREMISE) else 0.05
    actual = {"entailment": scores.entails, "contradiction": scores.contradicts}
    actual["neutral"] = 1 - sum(actual.values())
    assert max(actual, key=actual.get) == max(expected, key=expected.get)
    assert scores.entails == pytest.approx(expected["entailment"], abs=tolerance)
    assert scores.contradicts == pytest.approx(expected["contradiction"], abs=tolerance)
