"""Text to vectors: the default model on onnxruntime, or any sentence-transformers model that the user names."""

import threading

from animawake.models import downloads
from animawake.models.embedding import (
    Embedder,
)
from animawake.models.onnx_embedder import WEIGHTS_FILE, OnnxEmbedder
from animawake.models.sentence_transformer_embedder import SentenceTransformerEmbedder

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

_embedders: dict[str, Embedder] = {}
_load_lock = threading.Lock()


def load_embedder(
    name: str = DEFAULT_MODEL, *, download: bool, progress: downloads.DownloadCallback | None = None
) -> Embedder:
    """Return the model `name`, which is loaded once per process, or raise UnavailableError."""
    if name not in _embedders:
        with _load_lock:
            if name not in _embedders:
                _embedders[name] = _create_embedder(name, download, progress)
    return _embedders[name]


def _create_embedder(name: str, download: bool, progress: downloads.DownloadCallback | None) -> Embedder:
    directory = downloads.get_local_directory(name)
    is_copy_of_default = directory and (directory / WEIGHTS_FILE).exists() and not (directory / "modules.json").exists()
    if name == DEFAULT_MODEL or is_copy_of_default:
        return OnnxEmbedder(name, download=download, progress=progress)
    return SentenceTransformerEmbedder(name, download=download)
