"""A full disk, a read-only home, a locked keyring, damaged files and a faulty server: each gives an error, and no loss.

A scenario is a generator that takes a home, and yields the error messages that its commands print.
"""

import os
import random
import shutil
import socketserver
import subprocess
import threading
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import keyring.backend
import keyring.errors

from animawake import Animawake
from animawake.models import downloads, embedder, onnx_embedder
from animawake.store.filters import MemoryFilter
from benchmarks.faults import harness
from benchmarks.faults.harness import run_json_command

EXISTING_TEXT = "The staging database runs PostgreSQL 17."


class LockedKeyring(keyring.backend.KeyringBackend):
    """Raises what gnome-keyring does when its unlock prompt is dismissed."""

    priority = 0

    def get_password(self, *_):
        raise keyring.errors.KeyringLocked("Failed to unlock the collection!")

    set_password = get_password


def run_failing_command(home, *arguments, **options):
    """Return the last line of its error output."""
    result = harness.run_command(home, *arguments, **options)
    assert result.returncode == 1 and "Traceback" not in result.stderr, (arguments, result.returncode, result.stderr)
    return (result.stderr or result.stdout).strip().splitlines()[-1].replace(str(home), "HOME")


@contextmanager
def mount_tmpfs(home):
    """Move `home` onto a small tmpfs, and yield a function that remounts it with other options."""
    saved_home = home.with_name("saved")
    shutil.move(home, saved_home)
    home.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=20m,mode=700", "none", home], check=True)
    try:
        shutil.copytree(saved_home, home, dirs_exist_ok=True)
        yield lambda options: subprocess.run(["mount", "-o", f"remount,{options}", home], check=True)
        shutil.rmtree(saved_home)
        shutil.copytree(home, saved_home)
    finally:
        subprocess.run(["umount", "--lazy", home], check=True)
    shutil.copytree(saved_home, home, dirs_exist_ok=True)


def simulate_full_disk(home):
    import_path = harness.write_memories(home.with_name("big.jsonl"), random.Random(1), 3000)
    with mount_tmpfs(home) as remount:
        for free_bytes in (1_000_000, 100_000, 0):
            for arguments in (["import", import_path], ["dream", "run"], ["backup"]):
                remount(f"size={shutil.disk_usage(home).used + free_bytes}")
                yield run_failing_command(home, *arguments)
        remount(f"size={shutil.disk_usage(home).used}")
        yield run_failing_command(home, "remember", "One more.")
        remount("size=100m")
        run_json_command(home, "import", import_path)
        with Animawake(home) as workspace:  # a dream may have merged duplicates before the disk filled
            assert workspace.entity().entity_context.entity_store.count_memories(MemoryFilter(status=None)) == 3001


def simulate_read_only_home(home):
    with mount_tmpfs(home) as remount:
        remount("ro")
        yield run_failing_command(home, "remember", "One more.")
        yield run_failing_command(home, "dream", "run")


def simulate_locked_keyring(home):
    variables = {"PYTHON_KEYRING_BACKEND": f"{__name__}.LockedKeyring", "PYTHONPATH": str(Path(__file__).parents[2])}
    with closing(harness.ServerProcess(home.with_name("server"))) as server:
        run_json_command(home, "link", server.url, ANIMAWAKE_TOKEN=server.token, **variables)
        run_json_command(home, "entity", "upload", "ada", ANIMAWAKE_TOKEN=server.token, **variables)
        yield run_failing_command(home, "sync", **variables)
        assert run_json_command(home, "dream", "run", **variables)["status"] == "completed"
        yield run_failing_command(home, "unlink", ANIMAWAKE_TOKEN=server.token, **variables)  # the token stays
        assert run_json_command(home, "link", **variables) is None


def simulate_damaged_model(home):
    weights_path = downloads.fetch_model_file(embedder.DEFAULT_MODEL, onnx_embedder.WEIGHTS_FILE, download=True)
    model_directory = next(parent for parent in weights_path.parents if parent.name.startswith("models--"))
    copy_directory = shutil.copytree(model_directory, home.with_name("cache") / model_directory.name, symlinks=True)
    copied_weights = (copy_directory / weights_path.relative_to(model_directory)).resolve()
    assert copied_weights.is_relative_to(copy_directory)
    os.truncate(copied_weights, 1_000_000)
    online_variables = {"HF_HUB_CACHE": str(copy_directory.parent)}
    offline_variables = online_variables | {"HF_HUB_OFFLINE": "1"}
    run_json_command(home, "remember", "Written with no model.", **offline_variables)
    response = run_json_command(home, "search", "staging", **offline_variables)
    assert response["results"][0]["text"] == EXISTING_TEXT and response["degraded"]
    yield response["degraded"]
    run_json_command(home, "dream", "run", "--only", "embeddings", **online_variables)
    assert run_json_command(home, "search", "staging", **offline_variables)["degraded"] is None


def simulate_damaged_settings(home):
    config_file = home / "config.toml"
    for content in (b"[dream\nat = ", b"\xff\xfe\x00invalid", b"[dream]\nat = 'dawn'\n"):
        config_file.write_bytes(content)
        yield run_failing_command(home, "remember", "One more.")
        assert config_file.read_bytes() == content
    config_file.unlink()


def simulate_faulty_server(home):
    """Replace a linked server with one that sends invalid responses, and then with one that never responds."""
    login_page = b"HTTP/1.1 200 OK\r\nContent-Length: 13\r\n\r\n<h1>Wifi</h1>"
    responses = [login_page, login_page.replace(b"<h1>Wifi</h1>", b'{"entities":7}'), b"\x00\xffinvalid", None]
    finished = threading.Event()

    class FaultyHandler(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(65536)
            if responses[0] is None:
                finished.wait()
            else:
                self.request.sendall(responses[0])

    class FaultyServer(socketserver.ThreadingTCPServer):
        allow_reuse_address = daemon_threads = True

    with closing(harness.ServerProcess(home.with_name("server"))) as server:
        variables = {"ANIMAWAKE_TOKEN": server.token}
        run_json_command(home, "link", server.url, **variables)
        run_json_command(home, "entity", "upload", "ada", **variables)
        server.close()
        with FaultyServer(("127.0.0.1", urlsplit(server.url).port), FaultyHandler) as faulty_server:
            threading.Thread(target=faulty_server.serve_forever, daemon=True).start()
            run_json_command(home, "remember", "Written while the server was down.", **variables)
            while responses:
                yield run_failing_command(home, "sync", **variables).replace(server.url, "SERVER")
                responses.pop(0)
            finished.set()
            faulty_server.shutdown()
        server.start_process()
        run_json_command(home, "sync", **variables)
        other_home = home.with_name("other")
        run_json_command(other_home, "link", server.url, **variables)
        assert run_json_command(other_home, "entity", "deploy", "ada", **variables)["memories"] == 2
        run_json_command(home, "unlink", **variables)


MOUNTING_SCENARIOS = (simulate_full_disk, simulate_read_only_home)
SCENARIOS = (
    *MOUNTING_SCENARIOS,
    simulate_locked_keyring,
    simulate_damaged_model,
    simulate_damaged_settings,
    simulate_faulty_server,
)


def run_scenario(scenario, directory):
    """Return the distinct error messages, after checking that the store is intact and still dreams."""
    home = directory / scenario.__name__ / "home"
    with Animawake(home) as workspace:
        memory_id = workspace.create("ada").remember(EXISTING_TEXT).id
    messages = list(dict.fromkeys(scenario(home)))
    assert not any("animawake restore" in message for message in messages), messages
    harness.check_integrity(home / "memory.db")
    with Animawake(home) as workspace:
        assert workspace.entity().memory(memory_id).text == EXISTING_TEXT
        assert workspace.entity().dream().status == "completed"
    return messages


def run_scenarios(directory):
    for scenario in SCENARIOS:
        name = scenario.__name__.removeprefix("simulate_").replace("_", " ")
        if scenario in MOUNTING_SCENARIOS and os.geteuid():
            yield f"{name}: NOT RUN; it mounts a file system, so run it under `unshare --map-root-user --mount`"
        else:
            yield "\n    ".join([f"{name}: nothing was lost. The errors:", *run_scenario(scenario, directory)])
