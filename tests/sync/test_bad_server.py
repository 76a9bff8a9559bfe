"""A server that hangs or sends an invalid response causes a clear error and no data loss."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import repeat

import pytest

from animawake.device import http_client
from animawake.errors import UnavailableError
from animawake.store.filters import MemoryFilter
from animawake.store.store import LOCAL_WORKSPACE, Store
from animawake.sync import client, server
from animawake.sync.batch import Batch
from animawake.sync.protocol import PROTOCOL_HEADER, SyncResponse

INVALID = "sync response is invalid"
CHANGE = {"id": "c", "topic": "memory", "subject": "m", "field": "pinned", "actor": "person", "at": "2026-06-01T12:00Z"}


def build_body(**fields):
    return [json.dumps({"entities": {"ada": {"through": 0, "head": {"position": 0, "stamp": 1}, **fields}}}).encode()]


# The status, whether it has the protocol header, the body's chunks (a number is a pause in seconds), and the error.
BAD_RESPONSES = {
    "no body": (200, True, [60], "took too long"),
    "slow body": (200, True, [b" ", 0.02] * 3000, "took too long"),
    "endless body": (200, True, repeat(b" " * 65536), "not as animawake does"),
    "login page": (200, False, [b"<html>Sign in</html>"], "not as animawake does"),
    "another service": (404, False, [b'{"detail": "Not Found"}'], "not as animawake does"),
    "proxy size limit": (413, False, [b"Too large"], "accept bodies of 32 MB"),
    "truncated body": (200, True, [b'{"entities": {"ada'], "not as animawake does"),
    "deep nesting": (500, True, [b"[" * 100_000], "not as animawake does"),
    "terminal codes": (503, True, [b'{"detail": "\\u001b[2JGone."}'], r"^\[2JGone"),
    "no entity": (200, True, [b'{"entities": {}}'], INVALID),
    "position beyond head": (200, True, build_body(through=9), INVALID),
    "no progress": (200, True, build_body(head={"position": 9, "stamp": 1}), INVALID),
    "always restarted": (200, True, build_body(restarted=True), INVALID),
    "malformed change": (200, True, build_body(entries=[{"change": CHANGE | {"field": "created"}}]), INVALID),
    "naive timestamp": (200, True, build_body(entries=[{"change": CHANGE | {"at": "2026-06-01"}}]), INVALID),
}


@pytest.fixture
def url(request):
    status, has_header, chunks, _ = BAD_RESPONSES[request.param]
    finished = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response_only(status)
            self.send_header(PROTOCOL_HEADER if has_header else "Server", "1")
            self.end_headers()
            with suppress(OSError):
                for chunk in chunks:
                    if isinstance(chunk, bytes):
                        self.wfile.write(chunk)
                    else:
                        finished.wait(chunk)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http_server:
        threading.Thread(target=http_server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{http_server.server_port}"
        finished.set()
        http_server.shutdown()


@pytest.mark.parametrize(
    ("url", "message"), [(name, case[-1]) for name, case in BAD_RESPONSES.items()], indirect=["url"]
)
def test_bad_response_raises_and_the_next_sync_is_complete(workspace, url, message, monkeypatch):
    monkeypatch.setattr(http_client, "MAX_RESPONSE_BYTES", 1_000_000)
    ada = workspace.create("ada")
    memory = ada.remember("Staging runs PostgreSQL 17.")
    device_store = ada.entity_context.entity_store
    server_store = Store(None).create_entity(LOCAL_WORKSPACE, "ada")
    client.start_sharing(device_store, "the server")
    server_client = http_client.ServerClient(url, "aw_token")
    timeout = 0.05 if "too long" in message else 60

    def send_to_bad_server(request):
        return server_client.send_request("POST", "/sync", SyncResponse, request, timeout)

    def send_to_good_server(request):
        return SyncResponse(
            entities={"ada": server.handle_sync_request(server_store, request.entities["ada"], Batch())}
        )

    with pytest.raises(UnavailableError, match=message):
        list(client.run_sync_rounds([device_store], send_to_bad_server))
    list(client.run_sync_rounds([device_store], send_to_good_server))
    for entity_store in (server_store, device_store):
        assert [stored.id for stored in entity_store.list_memories(MemoryFilter(status=None))] == [memory.id]
