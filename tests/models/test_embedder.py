"""The embedders against sentence-transformers, as the reference implementation."""

import pytest

from animawake.models import embedder

TEXTS = ["The user is allergic to peanuts.", "Staging listens on 8443.", "The office plants are watered on Mondays."]


@pytest.fixture(scope="module")
def reference():
    pytest.importorskip("sentence_transformers", reason="It needs the `models` extra.")
    return embedder.load_embedder("sentence-transformers/all-MiniLM-L6-v2", download=True)


def test_vectors_match_sentence_transformers(model, reference):
    texts = [*TEXTS, "Đà Nẵng 🌧", "周五把redis迁移到上海机房", "ERR_CONN_43 in src/app.py:12", "ok"]
    expected_vectors = reference._model.encode(texts, normalize_embeddings=True)
    assert (reference.embed_texts(texts) * expected_vectors).sum(axis=1).min() > 0.9999
    assert (model.embed_texts(texts) * expected_vectors).sum(axis=1).min() > 0.97  # int8 against float32


def test_named_model_uses_its_prompts_and_encodes_the_whole_text(reference, monkeypatch):
    monkeypatch.setattr(reference._model, "prompts", {"query": "query: ", "document": "passage: "})
    for is_query, prompt in [(True, "query: "), (False, "passage: ")]:
        [encoding] = reference.encode_texts(TEXTS[:1], query=is_query)
        assert encoding.chunk_vectors[0] == pytest.approx(reference._model.encode(prompt + TEXTS[0]), abs=1e-4)
        assert encoding.token_ends[0] == len("The")
    long_text = " ".join(TEXTS * 30)
    assert reference.encode_texts([long_text])[0].token_ends[-1] == len(long_text)
