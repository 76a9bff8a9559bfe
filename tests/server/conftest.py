"""A real server on a loopback port, in this process so that it shares the test's clock. All data is fictional."""

import threading
from contextlib import ExitStack, closing

import httpx2
import pytest

from animawake import Animawake
from animawake.device.sync_scheduler import SyncScheduler
from animawake.paths import AppPaths
from animawake.server import app, worker
from animawake.server.dream_host import ServerHost


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    """The value of `--database`."""
    return request.getfixturevalue("database_url") if request.param == "postgres" else None


@pytest.fixture
def server(home, database):
    with closing(ServerHost(AppPaths.from_environment(), database)) as server:
        yield server


@pytest.fixture
def server_url(server):
    with app.create_listener("127.0.0.1", 0) as listener:
        web_server = app.create_web_server(server)
        port = listener.getsockname()[1]
        thread = threading.Thread(target=web_server.run, args=[[listener]], daemon=True)
        thread.start()
        yield f"http://127.0.0.1:{port}"
        web_server.should_exit = True
        thread.join()


@pytest.fixture
def create_client(server, server_url):
    """A function that creates an HTTP client with a new token."""
    with ExitStack() as stack:

        def create_authenticated_client(workspace="home", **restrictions):
            headers = {"Authorization": f"Bearer {server.tokens.create_token(workspace, **restrictions).token}"}
            client = httpx2.Client(
                base_url=f"{server_url}/v1", headers=headers, timeout=120, trust_env=False, verify=False
            )
            return stack.enter_context(client)

        yield create_authenticated_client


@pytest.fixture
def person_client(create_client):
    """A person's client, in a workspace that has the entity `ada`."""
    client = create_client()
    assert client.post("/entities", json={"name": "ada"}).status_code == 201
    return client


@pytest.fixture
def run_due_dreams(server, model):
    """A function that runs one worker cycle, and returns the count of dreams that ran."""

    def run_worker_cycle():
        worker.run_tick(server)
        return worker.drain_queue(server)

    return run_worker_cycle


@pytest.fixture
def create_device(tmp_path, server, server_url, monkeypatch):
    """A function that creates a linked device, with automatic sync disabled."""
    monkeypatch.setattr(SyncScheduler, "start", lambda _: None)
    monkeypatch.setattr(SyncScheduler, "stop", lambda _: None)
    with ExitStack() as stack:

        def create_linked_device(name):
            workspace = stack.enter_context(Animawake(tmp_path / name))
            workspace.server.link_server(server_url, server.tokens.create_token("home", label=name).token)
            return workspace

        yield create_linked_device
