"""The search index with a changed, missing or corrupt embedder, and with writes by another process."""

import numpy as np
import pytest

from animawake import Animawake, settings
from animawake.models import downloads, embedder, onnx_embedder
from animawake.models.embedding import Embedder, TextEncoding, normalize_vectors
from animawake.search import embedding_cache
from animawake.search.nearest_neighbors import find_nearest_neighbors
from animawake.store.filters import MemoryFilter

TEXTS = ["The user is allergic to peanuts.", "Staging listens on 8443.", "The office plants are watered on Mondays."]


class TransformedEmbedder(Embedder):
    """Equivalent to `base`, in an incompatible vector space."""

    def __init__(self, base, dimensions):
        self.base = base
        self.dimensions = dimensions
        self.identity = f"other-{dimensions}"

    def encode_texts(self, texts, *, query=False):
        def transform_vectors(vectors):
            return -vectors[:, ::-1][:, : self.dimensions]

        return [
            TextEncoding(
                normalize_vectors(transform_vectors(encoding.chunk_vectors)),
                transform_vectors(encoding.token_vectors),
                encoding.token_ends,
            )
            for encoding in self.base.encode_texts(texts)
        ]


@pytest.mark.parametrize("dimensions", [384, 200])
def test_changed_embedder_never_uses_the_old_vectors(
    workspace, ada, model, store_texts, search_texts, monkeypatch, dimensions
):
    monkeypatch.setattr("animawake.search.index.MAX_INLINE_MEMORIES", 1)
    store_texts(ada, TEXTS)
    ada.dream(only=["embeddings"])
    assert search_texts("dangerous foods")[0] == TEXTS[0]

    new_embedder = TransformedEmbedder(model, dimensions)
    monkeypatch.setitem(embedder._embedders, "other", new_embedder)
    settings.update_settings(workspace.home, "models", embedder="other")
    response = ada.search("peanuts")
    assert response.results[0].text == TEXTS[0] and "(2)" in response.degraded

    ada.dream(only=["embeddings"])
    assert search_texts("dangerous foods")[0] == TEXTS[0] and not ada.search("peanuts").degraded
    memories = ada.entity_context.entity_store.list_memories(MemoryFilter())
    assert embedding_cache.get_vectors(ada.entity_context, memories) == pytest.approx(
        new_embedder.embed_texts(TEXTS), abs=0.03
    )


@pytest.mark.parametrize("is_corrupt", [False, True])
def test_without_a_usable_embedder_writes_succeed_and_search_is_lexical(workspace, ada, tmp_path, is_corrupt):
    if is_corrupt:
        (tmp_path / "model/onnx").mkdir(parents=True)
        (tmp_path / "model/tokenizer.json").write_bytes(
            downloads.find_cached_file(embedder.DEFAULT_MODEL, "tokenizer.json").read_bytes()
        )
        (tmp_path / "model" / onnx_embedder.WEIGHTS_FILE).write_text("truncated")
    settings.update_settings(workspace.home, "models", embedder=str(tmp_path / "model"))
    for text in TEXTS:
        ada.remember(text)
    response = ada.search("who waters the plants?")
    assert [hit.text for hit in response.results] == [TEXTS[2]]
    assert str(tmp_path / "model") in response.degraded
    assert str(response.degraded_problem) == response.degraded

    settings.update_settings(workspace.home, "models", embedder=embedder.DEFAULT_MODEL)
    response = ada.search("dangerous foods")
    assert (response.results[0].text, response.degraded) == (TEXTS[0], None)


def test_index_follows_writes_retractions_and_forgets_of_another_process(home, ada, search_texts):
    with Animawake(home) as other_workspace:
        assert search_texts("anything") == []
        other_entity = other_workspace.entity()
        first, second, _ = (other_entity.remember(text) for text in TEXTS)
        assert search_texts("dangerous foods")[0] == first.text
        other_entity.forget(first.id)
        other_entity.retract(second.id)
        assert search_texts("dangerous foods", 1) == search_texts("staging") == [TEXTS[2]]


def test_nearest_neighbors_match_exact_cosines_among_current_memories_of_the_kinds(ada, store_texts):
    facts = store_texts(ada, [f"{text} Note {number}." for number in range(80) for text in TEXTS])
    store_texts(ada, TEXTS, "trace")
    ada.retract(facts[0].id)
    vectors = embedding_cache.get_vectors(ada.entity_context, facts)
    [neighbors] = find_nearest_neighbors(ada.entity_context, vectors[:1], ["fact"], 3)
    expected_cosines = np.sort(vectors[1:] @ vectors[0])[::-1][:3]
    assert [cosine for _, cosine in neighbors] == pytest.approx(expected_cosines, abs=1e-4)
    assert {memory_id for memory_id, _ in neighbors} <= {fact.id for fact in facts[1:]}
