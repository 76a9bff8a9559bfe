"""Caches the embeddings of the fixed examples with which keywords, names and texts are compared."""

from functools import cache

from animawake.models.embedding import Embedder, Vectors


@cache
def embed_examples(embedder: Embedder, examples: tuple[str, ...]) -> Vectors:
    return embedder.embed_texts(examples)
