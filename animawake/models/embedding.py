"""The base class of the embedders, and what they share. Other packages import these from `embedder`."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

MAX_CHUNK_TOKENS = 126
BATCH_CHARACTERS = 60_000  # their token vectors take about 25 MB

type Vectors = NDArray[np.float32]


@dataclass(frozen=True)
class TextEncoding:
    chunk_vectors: Vectors  # unit vectors of chunks that together cover the whole text
    token_vectors: Vectors  # each token's contextual vector
    token_ends: NDArray[np.int64]  # the character offset at which each token ends


class Embedder(ABC):
    identity: str  # vectors from different identities are never compared
    dimensions: int

    @abstractmethod
    def encode_texts(self, texts: Sequence[str], *, query: bool = False) -> list[TextEncoding]: ...

    def embed_texts(self, texts: Sequence[str]) -> Vectors:
        """Return one unit vector per text, which covers all of it, however long."""
        sums = [
            encoding.chunk_vectors.sum(axis=0)
            for batch in batch_by_size((text, len(text)) for text in texts)
            for encoding in self.encode_texts(batch)
        ]
        return normalize_vectors(np.array(sums).reshape(-1, self.dimensions))


def normalize_vectors(vectors: NDArray[np.number]) -> Vectors:
    unit_vectors = vectors.astype(np.float32)
    unit_vectors /= np.maximum(np.linalg.norm(unit_vectors, axis=-1, keepdims=True), 1e-9)
    return unit_vectors


def split_into_chunks(token_count: int, max_tokens: int = MAX_CHUNK_TOKENS) -> list[slice]:
    """Return slices of even length, so that a text's last few tokens don't weigh as much as a full chunk."""
    chunk_count = max(1, -(-token_count // max_tokens))
    boundaries = (token_count * index // chunk_count for index in range(chunk_count + 1))
    return [slice(start, stop) for start, stop in pairwise(boundaries)]


def batch_by_size[T](sized_items: Iterable[tuple[T, int]], batch_size: int = BATCH_CHARACTERS) -> Iterator[list[T]]:
    """Yield batches of items, each ending with the item at which its total size reaches `batch_size`."""
    batch: list[T] = []
    total_size = 0
    for item, size in sized_items:
        batch.append(item)
        total_size += size
        if total_size >= batch_size:
            yield batch
            batch = []
            total_size = 0
    if batch:
        yield batch


def replace_surrogates(text: str) -> str:
    """Replace each lone surrogate, which tokenizers reject, with one character, so that offsets stay valid."""
    return text.encode(errors="replace").decode()
