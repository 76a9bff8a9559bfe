"""Any sentence-transformers model, with its own prompts and pooling. It needs the `models` extra."""

import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from animawake.errors import UnavailableError
from animawake.models import downloads
from animawake.models.embedding import (
    MAX_CHUNK_TOKENS,
    Embedder,
    TextEncoding,
    normalize_vectors,
    replace_surrogates,
    split_into_chunks,
)


class _TextChunk(NamedTuple):
    start: int  # its character offset in the whole text
    text: str


class SentenceTransformerEmbedder(Embedder):
    def __init__(self, name: str, *, download: bool) -> None:
        self._model = _load_model(name, download)
        self._lock = threading.Lock()  # every call reconfigures the model's tokenizer
        self.identity = f"{name}@{downloads.get_revision(name)}"
        self.dimensions = len(self._model.encode("size", show_progress_bar=False))

    def encode_texts(self, texts: Sequence[str], *, query: bool = False) -> list[TextEncoding]:
        if not texts:
            return []
        prompt_names = ["query"] if query else ["document", "passage", "corpus", self._model.default_prompt_name]
        prompt = next(filter(None, map(self._model.prompts.get, prompt_names)), "")
        encode = self._model.encode_query if query else self._model.encode_document
        with self._lock:
            chunks_by_text = [self._split_text(replace_surrogates(text)) for text in texts]
            chunk_texts = [chunk.text for chunks in chunks_by_text for chunk in chunks]
            outputs = iter(encode(chunk_texts, prompt=prompt, output_value=None, show_progress_bar=False))
            return [
                _concatenate_encodings([self._convert_output(chunk, prompt, next(outputs)) for chunk in chunks])
                for chunks in chunks_by_text
            ]

    def _split_text(self, text: str) -> list[_TextChunk]:
        offsets = self._get_token_offsets(text, add_special_tokens=False)
        max_tokens = min(MAX_CHUNK_TOKENS, self._model.max_seq_length * 7 // 8)  # the rest is for the prompt
        starts = [0, *(offsets[span.start][0] for span in split_into_chunks(len(offsets), max_tokens)[1:])]
        return [_TextChunk(start, text[start:stop]) for start, stop in zip(starts, [*starts[1:], None], strict=True)]

    def _convert_output(self, chunk: _TextChunk, prompt: str, output: dict[str, Any]) -> TextEncoding:
        chunk_vectors = normalize_vectors(output["sentence_embedding"].float().cpu().numpy()[None])
        if "token_embeddings" not in output:  # a static model
            return TextEncoding(chunk_vectors, chunk_vectors, np.array([chunk.start + len(chunk.text)]))
        token_vectors = output["token_embeddings"][output["attention_mask"].bool()].float().cpu().numpy()
        offsets = self._get_token_offsets(prompt + chunk.text, add_special_tokens=True)
        token_ends = np.array([end - len(prompt) for _, end in offsets], np.int64)
        text_indexes = np.flatnonzero(token_ends[: len(token_vectors)] > 0)  # without the prompt and special tokens
        return TextEncoding(chunk_vectors, token_vectors[text_indexes], token_ends[text_indexes] + chunk.start)

    def _get_token_offsets(self, text: str, *, add_special_tokens: bool) -> list[tuple[int, int]]:
        tokenizer = self._model.tokenizer
        if not callable(tokenizer):  # a static model has a bare `tokenizers.Tokenizer`
            return list(tokenizer.encode(text, add_special_tokens=add_special_tokens).offsets)
        output = tokenizer(text, return_offsets_mapping=True, verbose=False, add_special_tokens=add_special_tokens)
        return list(output["offset_mapping"])


def _concatenate_encodings(encodings: list[TextEncoding]) -> TextEncoding:
    return TextEncoding(
        np.concatenate([encoding.chunk_vectors for encoding in encodings]),
        np.concatenate([encoding.token_vectors for encoding in encodings]),
        np.concatenate([encoding.token_ends for encoding in encodings]),
    )


def _load_model(name: str, download: bool) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise UnavailableError(
            f"The model {name} needs sentence-transformers", "install animawake with the `models` extra"
        ) from None
    directory = downloads.get_local_directory(name)
    downloads.clamp_timeouts()
    offline_modes = (True, False) if download and not directory else (True,)
    for is_offline in offline_modes:
        try:
            return SentenceTransformer(str(directory or name), local_files_only=is_offline)
        except Exception as error:  # it propagates the errors of several libraries
            last_error = error
    raise UnavailableError(f"The model {name} could not be loaded", "check its name and the network") from last_error
