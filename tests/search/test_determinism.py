"""Vectors and search order depend on the memories, not on how they were batched or loaded."""

import numpy as np

from animawake import Animawake

TEXTS = [f"The {animal} ate the {food}." for animal in ("goat", "horse", "pig") for food in ("hay", "corn", "apple")]


def test_vector_is_independent_of_batch(model):
    assert np.array_equal(model.embed_texts(TEXTS), np.concatenate([model.embed_texts([text]) for text in TEXTS]))


def test_order_and_ties_survive_import_in_reverse_order(ada, tmp_path):
    for text in TEXTS * 2:
        ada.remember(text, "trace", at="2026-02-01T09:00Z", speaker="Ivo")
        ada.search(text)
    path = tmp_path / "export.jsonl"
    path.write_text("".join(reversed([*ada.transfer.export_lines()])), "utf-8")
    with Animawake(tmp_path / "copy") as workspace:
        copy = workspace.create("ada")
        copy.transfer.import_files(path)
        for query in ("farm animals feeding", "goat", "fruit"):
            expected, actual = (
                [(hit.id, hit.score) for hit in entity.search(query, 20).results] for entity in (ada, copy)
            )
            assert len(expected) == 2 * len(TEXTS)
            assert actual == expected
