"""Every test gets its own home, keyring and client configs. Only the model cache is shared."""

import json
import logging
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import keyring
import keyring.backend
import pytest
from hypothesis import HealthCheck, settings

from animawake import Animawake
from animawake import clock as product_clock

pytest_plugins = ["tests.support.postgres"]

os.environ.setdefault("HF_HOME", str(Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "huggingface"))
os.environ["QT_QPA_PLATFORM"] = "offscreen"
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


class MemoryKeyring(keyring.backend.KeyringBackend):
    priority = 0

    def __init__(self):
        super().__init__()
        self.secrets = {}

    def get_password(self, service, username):
        return self.secrets.get((service, username))

    def set_password(self, service, username, password):
        self.secrets[service, username] = password

    def delete_password(self, service, username):
        self.secrets.pop((service, username), None)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """The data directory. The user's home and config directories are temporary too."""
    user_directory = tmp_path / "user"
    user_directory.mkdir()
    for name in [name for name in os.environ if name.startswith(("XDG_", "ANIMAWAKE_", "CLAUDE_", "CODEX_"))]:
        monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(user_directory))
    monkeypatch.setenv("ANIMAWAKE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")  # for subprocesses
    keyring.set_keyring(MemoryKeyring())
    for name, value in {"handlers": [], "propagate": True}.items():  # undoes a command's `configure_logging`
        monkeypatch.setattr(logging.getLogger("animawake"), name, value)
    return tmp_path / "home"


@pytest.fixture(scope="session")
def model():
    """The real embedding model, downloaded once."""
    from animawake.models import embedder

    return embedder.load_embedder(download=True)


@pytest.fixture
def workspace(home):
    with Animawake() as workspace:
        yield workspace


@pytest.fixture
def ada(workspace, model):
    return workspace.create("ada")


class Clock:
    """A fake clock. Each call of `now` advances it by one microsecond."""

    def __init__(self):
        self.time = datetime(2026, 6, 1, 12, tzinfo=UTC)

    def now(self):
        self.time += timedelta(microseconds=1)
        return self.time

    def set(self, time):
        self.time = datetime.fromisoformat(time) if isinstance(time, str) else time

    def advance(self, **interval):
        self.time += timedelta(**interval)


@pytest.fixture
def clock(monkeypatch):
    """List it before `ada`, so that the entity is deployed at the fake time."""
    clock = Clock()
    monkeypatch.setattr(product_clock, "now", clock.now)
    return clock


@pytest.fixture
def cli(capsys, monkeypatch):
    """A function that runs a command in-process, and returns its output (parsed, with --json) or its error."""
    from animawake.cli import main

    def run_command(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["animawake", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit_info:
            main()
        captured = capsys.readouterr()
        assert bool(exit_info.value.code) == fails, (exit_info.value.code, captured)
        if fails:
            return exit_info.value.code if isinstance(exit_info.value.code, str) else captured.err
        return json.loads(captured.out) if "--json" in arguments else captured.out

    return run_command


@pytest.fixture
def spawn():
    """A function that starts `animawake ...` as a subprocess, which is killed when the test ends."""
    processes = []

    def start_process(*arguments, **options):
        processes.append(subprocess.Popen([sys.executable, "-m", "animawake", *map(str, arguments)], **options))
        return processes[-1]

    yield start_process
    for process in processes:
        process.kill()
        process.wait()
