"""Model files: from a local directory, or from the shared Hugging Face cache, where they are downloaded once."""

import hashlib
import io
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from animawake.errors import RemedyAction, UnavailableError

# Both libraries read these when they are imported, which is always after this module.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_SYMLINKS_WARNING"] = "1"  # on Windows, it would advise running as an administrator
os.environ.setdefault("HF_HUB_VERBOSITY", "critical")  # it would print each retry and each failure that we report
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

MAX_TIMEOUT_SECONDS = 3600

type DownloadCallback = Callable[[int, int], None]  # takes the downloaded and the total bytes


def fetch_model_file(repo: str, filename: str, *, download: bool, progress: DownloadCallback | None = None) -> Path:
    """Return the path of a complete file. A valid cached copy needs no network; a corrupt one is downloaded again."""
    if (directory := get_local_directory(repo)) is not None:
        if not (directory / filename).is_file():
            raise UnavailableError(
                f"The model directory {directory} has no {filename}", "add it, or choose another model"
            )
        return directory / filename
    path = find_cached_file(repo, filename)
    if path and _has_valid_checksum(path):
        return path
    if not download:
        state = "is damaged" if path else "is not downloaded yet"
        raise UnavailableError(
            f"The model {repo} {state}",
            "the next dream downloads it (`animawake dream run`)",
            action=RemedyAction.CONFIGURE_MODELS,
        )
    return _download_file(repo, filename, progress, force=path is not None)


def load_model_file[T](
    repo: str, filename: str, parse: Callable[[Path], T], *, download: bool, progress: DownloadCallback | None = None
) -> T:
    """Return `parse(path)` of a file. If that fails, download it again: on Windows, the cache has no checksums."""
    path = fetch_model_file(repo, filename, download=download, progress=progress)
    try:
        return parse(path)
    except Exception as error:  # each model library raises its own exception types, or a bare Exception
        if download and get_local_directory(repo) is None:
            _download_file(repo, filename, progress, force=True)
            return load_model_file(repo, filename, parse, download=False)
        raise UnavailableError(
            f"The model file {path} can't be read", "delete it, or replace it with a valid copy"
        ) from error


def get_local_directory(repo: str) -> Path | None:
    """Return `repo` as a path if it is absolute, so that the working directory never shadows a hub name."""
    path = Path(repo).expanduser()
    return path if path.is_absolute() else None


def find_cached_file(repo: str, filename: str) -> Path | None:
    path = _get_cache_directory(repo) / "snapshots" / get_revision(repo) / filename
    return path if path.is_file() else None


def get_revision(repo: str) -> str:
    """Return a string that changes when the model's files do."""
    if directory := get_local_directory(repo):
        paths = [path for path in directory.rglob("*") if path.is_file()]
        files = [(path.name, path.stat().st_size, path.stat().st_mtime) for path in paths]
        return hashlib.sha1(repr(sorted(files)).encode()).hexdigest()
    try:
        return (_get_cache_directory(repo) / "refs" / "main").read_text().strip()
    except OSError, ValueError:
        return ""


def clamp_timeouts() -> None:
    """Cap the timeouts that `HF_HUB_*` variables set: httpcore2 raises OverflowError for one of over 24 days."""
    from huggingface_hub import constants

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, MAX_TIMEOUT_SECONDS)
    constants.HF_HUB_DOWNLOAD_TIMEOUT = min(constants.HF_HUB_DOWNLOAD_TIMEOUT, MAX_TIMEOUT_SECONDS)


def _get_cache_directory(repo: str) -> Path:
    """Follow the cache's documented layout: importing the hub client for this would cost each process 18 MB."""
    from huggingface_hub.constants import HF_HUB_CACHE

    return Path(HF_HUB_CACHE, "--".join(["models", *repo.split("/")]))


def _has_valid_checksum(path: Path) -> bool:
    """Check the file against its blob's name: a SHA-256 for a large file, and Git's SHA-1 for a small one."""
    checksum = path.readlink().name if path.is_symlink() else ""
    if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", checksum):
        return True
    digest = hashlib.sha256() if len(checksum) == 64 else hashlib.sha1(b"blob %d\0" % path.stat().st_size)
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).hexdigest() == checksum


def _download_file(repo: str, filename: str, progress: DownloadCallback | None, *, force: bool) -> Path:
    from huggingface_hub import errors, hf_hub_download
    from huggingface_hub.utils.tqdm import old_tqdm  # type: ignore[attr-defined]

    class ProgressReporter(old_tqdm):  # type: ignore[misc]
        """The hub counts both received and written bytes. Without `update_transfer`, it shows a bar for each."""

        def __init__(self, **options: Any) -> None:
            super().__init__(total=options.get("total"), initial=options.get("initial", 0), file=io.StringIO())
            self._received_bytes = self.n

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            self.update_transfer(0)

        def update_transfer(self, n: float) -> None:
            self._received_bytes += n
            if progress and self.total:
                progress(int(min(max(self.n, self._received_bytes), self.total)), int(self.total))

        def set_transfer_postfix_str(self, speed: str, refresh: bool) -> None:
            pass

    clamp_timeouts()
    try:
        path = Path(hf_hub_download(repo, filename, force_download=force, tqdm_class=ProgressReporter))
    except (errors.RepositoryNotFoundError, errors.RemoteEntryNotFoundError, errors.HFValidationError) as error:
        raise UnavailableError(f"Hugging Face has no {filename} for {repo}", "check the model's name") from error
    except Exception as error:  # the client propagates whatever its transports raise
        raise UnavailableError(f"The model {repo} could not be downloaded", _get_download_remedy(error)) from error
    if not _has_valid_checksum(path):
        raise UnavailableError(f"The download of {filename} for {repo} is damaged", "try again on another network")
    return path


def _get_download_remedy(error: Exception) -> str:
    from urllib.request import getproxies

    from huggingface_hub import constants

    if constants.is_offline_mode():
        return "unset HF_HUB_OFFLINE, or copy the model into the Hugging Face cache"
    if isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError | TimeoutError):
        return f"make {constants.HF_HUB_CACHE} writable and free some space ({error.strerror}), or set HF_HOME"
    if getproxies().keys() & {"all", "http", "https"}:
        return "check the network, and the proxy that HTTPS_PROXY or ALL_PROXY names"
    return f"check the network connection to {constants.ENDPOINT}, and try again"
