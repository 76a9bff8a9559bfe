"""Model downloads. Tests of environment variables use a subprocess, since the hub client reads them once."""

import hashlib
import os
import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest

from animawake.errors import UnavailableError
from animawake.models import downloads

FETCH_SCRIPT = """
import json
from animawake.models import downloads, embedder
path = downloads.fetch_model_file(embedder.DEFAULT_MODEL, "config.json", download=True)
print(json.loads(path.read_bytes())["hidden_size"])
"""


@pytest.fixture
def run_python(tmp_path):
    def run_subprocess(*arguments, **variables):
        environment = os.environ | {"HF_HOME": str(tmp_path / "cache"), "HF_HUB_CACHE": str(tmp_path / "cache/hub")}
        return subprocess.run([sys.executable, *arguments], env=environment | variables, capture_output=True, text=True)

    return run_subprocess


@pytest.fixture
def closed_address():
    """A loopback address that refuses every connection."""
    with socket.socket() as reserved_socket:
        reserved_socket.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved_socket.getsockname()[1]}"


def test_small_file_downloads_into_empty_cache_with_huge_timeouts(run_python, tmp_path):
    result = run_python("-c", FETCH_SCRIPT, HF_HUB_ETAG_TIMEOUT="2000000000", HF_HUB_DOWNLOAD_TIMEOUT="2000000000")
    assert (result.stdout, result.stderr) == ("384\n", "")
    assert list((tmp_path / "cache").rglob("config.json"))


@pytest.mark.parametrize(
    ("variables", "expected_remedy"),
    [
        ({"HF_HUB_OFFLINE": "1"}, "unset HF_HUB_OFFLINE"),
        ({"all_proxy": "gopher://{address}", "no_proxy": ""}, "the proxy"),
        ({"HF_HUB_CACHE": os.devnull}, "set HF_HOME"),
    ],
)
def test_demo_stops_with_one_sentence_when_download_fails(run_python, closed_address, variables, expected_remedy):
    variables = {name: value.format(address=closed_address) for name, value in variables.items()}
    if "HF_HUB_CACHE" not in variables:
        variables["HF_ENDPOINT"] = f"http://{closed_address}"
    result = run_python("-m", "animawake", "demo", **variables)
    _, error_message = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (1, "")
    assert "could not be downloaded" in error_message and expected_remedy in error_message


def test_corrupt_cached_file_is_detected_and_downloaded_again(tmp_path, monkeypatch):
    directory = tmp_path / "models--some--model"
    content = b"weights"
    force_flags = []
    blob = directory / "blobs" / hashlib.sha256(content).hexdigest()
    link = directory / "snapshots/abc/file"
    for path in (blob, link, directory / "refs/main"):
        path.parent.mkdir(parents=True)
    (directory / "refs/main").write_text("abc")
    blob.write_bytes(content[:3])
    link.symlink_to(blob)

    def fake_download(repo, filename, force_download, **_):
        force_flags.append(force_download)
        blob.write_bytes(content)
        return link

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", fake_download)
    with pytest.raises(UnavailableError, match="damaged"):
        downloads.fetch_model_file("some/model", "file", download=False)
    assert [downloads.fetch_model_file("some/model", "file", download=True).read_bytes() for _ in range(2)] == [
        content,
        content,
    ]
    assert force_flags == [True]


def test_xet_download_reports_one_monotonic_progress(tmp_path, monkeypatch):
    """The hub downloads large files with Xet, which has its own progress reporter."""
    from huggingface_hub.utils._xet_progress_reporting import XetDownloadProgressReporter

    def fake_download(repo, filename, tqdm_class, **_):
        with XetDownloadProgressReporter(
            reconstruction_desc="", total=100, log_level=0, tqdm_class=tqdm_class
        ) as reporter:
            for received, written in ((40, 0), (80, 10), (90, 100)):
                counts = {"total_transfer_bytes_completed": received, "total_bytes_completed": written}
                rates = {"total_transfer_bytes_completion_rate": 1, "total_bytes_completion_rate": 1}
                reporter.update_progress(SimpleNamespace(total_bytes=100, **counts, **rates))
        return tmp_path

    fractions = []
    monkeypatch.setattr("huggingface_hub.hf_hub_download", fake_download)
    downloads.fetch_model_file(
        "some/model", "file", download=True, progress=lambda done, total: fractions.append(done / total)
    )
    assert list(dict.fromkeys(fractions)) == sorted(set(fractions)) == [0.4, 0.8, 1] and fractions[-1] == 1
