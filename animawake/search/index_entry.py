"""A memory's index entry: all that search needs of its text, typically in under a kilobyte, without the text.

The bytes are a header, the term hashes, a sign vector for each content word, and an int8 vector for each chunk.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from animawake.models.embedding import TextEncoding
from animawake.nlp.date_ranges import find_date_ranges
from animawake.nlp.tokenizer import Token, fold_word, hash_term, normalize_unicode, tokenize_text
from animawake.store.items import MemoryContent

FORMAT_VERSION = 2  # increment it when entries are built differently, so that every store rebuilds them
WORD_BITS = 256
TRAIT_TEXT_LENGTH = 2000  # the header's traits are computed from this many leading characters

type Bits = NDArray[np.uint64]

HEADER_DTYPE = np.dtype(
    [
        ("term_count", "<u4"),
        ("word_count", "<u4"),
        ("dimensions", "<u4"),
        ("chunk_count", "<u4"),
        ("mentioned_start", "<f8"),  # of the first date range that the text mentions
        ("mentioned_end", "<f8"),
        ("question_ratio", "<f4"),  # the fraction of the text that is in questions
        ("first_person", "<f4"),  # log(1 + the count of "I", "my", "we" and the like)
        ("mentions_time", "<f4"),  # 1 if it contains a date or a duration
    ]
)

_SENTENCE_PATTERN = re.compile(r"[^.!?\n]+[.!?\n]?")
_FIRST_PERSON_PATTERN = re.compile(r"(?i)\b(?:i|my|me|we|our)\b")
_DURATION_PATTERN = re.compile(
    r"(?i)\b(?:ago|recently|since|other day|last \w+|next \w+|years?|months?|weeks|days|\d{4})\b"
)
_SUBJECT_PATTERN = re.compile(r"\b([^\W\d_a-z]\w+)(?:['’]s\b| [a-z])")


@dataclass(frozen=True)
class UnpackedEntries:
    """Concatenated index entries. Each header counts the rows of the other arrays that belong to its entry."""

    headers: NDArray[np.void]
    term_hashes: NDArray[np.uint32]
    word_bits: Bits
    chunk_vectors: NDArray[np.int8]


def get_indexed_text(memory: MemoryContent) -> str:
    """Return the text and lesson without the speaker prefix, which would make all of a speaker's texts similar."""
    text = memory.text.removeprefix(f"{memory.speaker}: ") if memory.speaker else memory.text
    if memory.lesson and memory.lesson not in text:
        text = f"{text}\n{memory.lesson}"
    return normalize_unicode(text)


def build_entry(memory: MemoryContent, encoding: TextEncoding | None = None) -> bytes:
    """Build an entry from the `encoding` of the indexed text. Without one, the entry serves lexical search only."""
    text = get_indexed_text(memory)
    tokens = tokenize_text(text)
    terms = [token.term for token in tokens]
    terms += {format_subject_term(name) for name in (*_SUBJECT_PATTERN.findall(text), memory.about) if name}
    term_hashes = np.array([hash_term(term) for term in terms], "<u4")

    word_bits = np.empty((0, 0), np.uint64)
    chunk_vectors = np.empty((0, 0), np.int8)
    if encoding:
        word_bits = compute_word_bits([token for token in tokens if token.is_content], encoding)
        peaks = np.maximum(np.abs(encoding.chunk_vectors).max(axis=1, keepdims=True), 1e-9)
        chunk_vectors = np.round(encoding.chunk_vectors * 127 / peaks).astype(np.int8)

    prefix = text[:TRAIT_TEXT_LENGTH]
    date_ranges = find_date_ranges(prefix, memory.at)
    question_length = sum(len(sentence) for sentence in _SENTENCE_PATTERN.findall(prefix) if sentence[-1] == "?")
    header = (
        len(terms),
        len(word_bits),
        chunk_vectors.shape[1],
        len(chunk_vectors),
        date_ranges[0].start if date_ranges else np.nan,
        date_ranges[0].end if date_ranges else np.nan,
        question_length / max(len(prefix), 1),
        np.log1p(len(_FIRST_PERSON_PATTERN.findall(prefix))),
        bool(date_ranges or _DURATION_PATTERN.search(prefix)),
    )
    parts = (np.array(header, HEADER_DTYPE), term_hashes, word_bits, chunk_vectors)
    return b"".join(part.tobytes() for part in parts)


def unpack_entries(entries: Sequence[bytes], dimensions: int) -> UnpackedEntries:
    header_size = HEADER_DTYPE.itemsize
    headers = np.frombuffer(b"".join([entry[:header_size] for entry in entries]), HEADER_DTYPE)
    word_offsets = header_size + 4 * headers["term_count"].astype(np.int64)
    chunk_offsets = word_offsets + WORD_BITS // 8 * headers["word_count"]
    layouts = list(zip(entries, word_offsets.tolist(), chunk_offsets.tolist(), strict=True))
    term_bytes = b"".join([entry[header_size:end] for entry, end, _ in layouts])
    word_bytes = b"".join([entry[start:end] for entry, start, end in layouts])
    chunk_bytes = b"".join([entry[start:] for entry, _, start in layouts])
    return UnpackedEntries(
        headers=headers,
        term_hashes=np.frombuffer(term_bytes, "<u4"),
        word_bits=np.frombuffer(word_bytes, np.uint64).reshape(-1, WORD_BITS // 64),
        chunk_vectors=np.frombuffer(chunk_bytes, np.int8).reshape(-1, dimensions),
    )


def format_subject_term(name: str) -> str:
    """Return the term that marks a text as about `name` ("Ana runs…"), not addressed to them ("Thanks, Ana!")."""
    return f"of {fold_word(name)}"


def compute_word_bits(words: Sequence[Token], encoding: TextEncoding) -> Bits:
    """Return each word's contextual vector, quantized to one bit per dimension."""
    token_vectors = encoding.token_vectors[:, :WORD_BITS]
    prefix_sums = np.zeros((len(token_vectors) + 1, WORD_BITS), np.float32)
    np.cumsum(token_vectors, axis=0, out=prefix_sums[1:, : token_vectors.shape[1]])
    starts = np.searchsorted(encoding.token_ends, [word.start for word in words], "right")
    stops = np.minimum(np.searchsorted(encoding.token_ends, [word.end for word in words]) + 1, len(token_vectors))
    return pack_signs(prefix_sums[stops] - prefix_sums[starts])


def pack_signs(vectors: NDArray[np.number]) -> Bits:
    """Return one bit per dimension, set where the value is positive, padded to a multiple of 64."""
    packed = np.zeros((len(vectors), -(-vectors.shape[1] // 64) * 8), np.uint8)
    packed[:, : -(-vectors.shape[1] // 8)] = np.packbits(vectors > 0, axis=1)
    return packed.view(np.uint64)


def compute_hamming_similarities(query_bits: Bits, stored_bits: Bits) -> NDArray[np.float32]:
    """Return a matrix with 1 for a pair whose bits are all equal, and about 0 for an unrelated pair."""
    distances = np.zeros((len(query_bits), len(stored_bits)), np.uint16)
    for column in range(query_bits.shape[1]):
        distances += np.bitwise_count(query_bits[:, column, None] ^ stored_bits[:, column])
    similarities: NDArray[np.float32] = 1 - distances * np.float32(2 / (64 * query_bits.shape[1]))
    return similarities
