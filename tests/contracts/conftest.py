import pytest

from animawake import Animawake
from animawake.device.sync_scheduler import SyncScheduler
from tests.contracts import snapshot


@pytest.fixture(params=sorted(path.name for path in snapshot.GOLDEN_DIRECTORY.iterdir()))
def golden_directory(request):
    return snapshot.GOLDEN_DIRECTORY / request.param


@pytest.fixture
def released_server(golden_directory, tmp_path, monkeypatch):
    """Unpack the released device into the test's home, and run its server. Only the test syncs."""
    monkeypatch.setattr(SyncScheduler, "start", lambda _: None)
    monkeypatch.setattr(SyncScheduler, "stop", lambda _: None)
    snapshot.unpack_snapshot(tmp_path, golden_directory / "linked-device.zip")
    monkeypatch.setenv("ANIMAWAKE_TOKEN", (tmp_path / "token.txt").read_text())
    with snapshot.run_server(tmp_path) as (server, url):
        snapshot.replace_server_url(tmp_path, snapshot.RECORDED_URL, url)
        yield server


@pytest.fixture
def released_device(released_server):
    with Animawake() as workspace:
        yield workspace
