"""The default embedder: all-MiniLM-L6-v2 in int8, on onnxruntime."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from animawake.models import downloads
from animawake.models.embedding import (
    Embedder,
    TextEncoding,
    Vectors,
    normalize_vectors,
    replace_surrogates,
    split_into_chunks,
)

WEIGHTS_FILE = "onnx/model_quantized.onnx"
INFERENCE_VERSION = 2  # increment it when the same weights give different vectors, so that cached ones are replaced

type Chunk = tuple[int, ...]  # token ids, from [CLS] to [SEP]


class OnnxEmbedder(Embedder):
    def __init__(self, name: str, *, download: bool, progress: downloads.DownloadCallback | None) -> None:
        self._tokenizer = downloads.load_model_file(name, "tokenizer.json", _load_tokenizer, download=download)
        self._session = downloads.load_model_file(
            name, WEIGHTS_FILE, _create_session, download=download, progress=progress
        )
        self._cls_id = self._tokenizer.token_to_id("[CLS]")
        self._sep_id = self._tokenizer.token_to_id("[SEP]")
        self.identity = f"{name}@{downloads.get_revision(name)}#{INFERENCE_VERSION}"
        self.dimensions = self._session.get_outputs()[0].shape[-1]

    def encode_texts(self, texts: Sequence[str], *, query: bool = False) -> list[TextEncoding]:
        tokenizations = [self._tokenizer.encode(replace_surrogates(text), add_special_tokens=False) for text in texts]
        chunks_by_text = [self._build_chunks(tokenization.ids) for tokenization in tokenizations]
        hidden_states = self._encode_chunks({chunk for chunks in chunks_by_text for chunk in chunks})
        return [
            TextEncoding(
                chunk_vectors=normalize_vectors(np.array([hidden_states[chunk].sum(axis=0) for chunk in chunks])),
                token_vectors=np.concatenate([hidden_states[chunk][1:-1] for chunk in chunks]),
                token_ends=np.array([end for _, end in tokenization.offsets], np.int64),
            )
            for tokenization, chunks in zip(tokenizations, chunks_by_text, strict=True)
        ]

    def _build_chunks(self, token_ids: list[int]) -> list[Chunk]:
        return [(self._cls_id, *token_ids[span], self._sep_id) for span in split_into_chunks(len(token_ids))]

    def _encode_chunks(self, chunks: set[Chunk]) -> dict[Chunk, Vectors]:
        """Run each chunk separately: int8 activations are scaled over the whole input, so batching would alter them."""
        longest_first = sorted(chunks, key=len, reverse=True)
        if len(longest_first) == 1:
            return {longest_first[0]: self._run_session(longest_first[0])}
        with ThreadPoolExecutor(os.cpu_count()) as executor:
            return dict(zip(longest_first, executor.map(self._run_session, longest_first), strict=True))

    def _run_session(self, chunk: Chunk) -> Vectors:
        token_ids = np.array([chunk], np.int64)
        inputs = {
            "input_ids": token_ids,
            "attention_mask": np.ones_like(token_ids),
            "token_type_ids": np.zeros_like(token_ids),
        }
        hidden_states: Vectors = self._session.run(None, inputs)[0][0]
        return hidden_states


def _load_tokenizer(path: Path) -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(path))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def _create_session(path: Path) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = False  # an arena never releases what one large import allocated
    options.enable_mem_pattern = False  # it would cache an allocation plan for each chunk length
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
