"""A loopback server that responds as GitHub's REST API documentation specifies, for one fictional repository."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

TOKEN = "made-up-token"
COMMENT_COUNT = 125
PAGE_SIZE = 30
PAGE_COUNT = 5


class GitHubRequestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        url = urlsplit(self.path)
        server.request_paths.append(self.path)
        if server.forced_response:
            return self.send_content(*server.forced_response)
        if server.remaining_requests == 0:
            return self.send_content(403, {"message": "API rate limit exceeded"})
        server.remaining_requests -= 1
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.send_content(401, {"message": "Bad credentials"})
        path = unquote(url.path).removeprefix("/repos/elm/lantern")
        if path in server.files:
            is_raw = "raw" in self.headers["Accept"]
            return self.send_content(200, server.files[path] if is_raw else {"encoding": "base64"})
        if path == "":
            return self.send_content(200, {"full_name": "elm/lantern"})
        if path == "/issues/7":
            issue = {"title": "Exports time out", "state": "closed", "user": {"login": "ines"}, "body": None}
            return self.send_content(200, issue | {"comments": COMMENT_COUNT})
        if path == "/issues/7/comments":
            page = int(parse_qs(url.query).get("page", ["1"])[0])
            comments = [{"user": None, "body": f"Comment {number}."} for number in range(1, COMMENT_COUNT + 1)]
            pages = {"prev": page - 1, "first": 1} if page > 1 else {}
            pages |= {"next": page + 1, "last": PAGE_COUNT} if page < PAGE_COUNT else {}
            links = (
                f'<{server.url}/repositories/1{path}?page={number}>; rel="{name}"' for name, number in pages.items()
            )
            return self.send_content(
                200, comments[(page - 1) * PAGE_SIZE : page * PAGE_SIZE], {"Link": ", ".join(links)}
            )
        if path == "/issues/6":
            return self.send_content(403, {"message": "Resource not accessible by personal access token"})
        if path == "/issues/8":
            return self.send_content(
                301, {"message": "Moved Permanently"}, {"Location": f"{server.url}/repos/elm/other/issues/1"}
            )
        return self.send_content(410 if path == "/issues/9" else 404, {"message": "Not Found"})

    def send_content(self, status_code, body, headers=None):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status_code)
        limits = {"x-ratelimit-remaining": self.server.remaining_requests, "x-ratelimit-reset": int(time.time()) + 1800}
        for name, value in (limits | {"Content-Length": len(content)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def run_fake_github():
    with ThreadingHTTPServer(("127.0.0.1", 0), GitHubRequestHandler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.request_paths = []
        server.remaining_requests = 5000
        server.forced_response = None  # if set, the arguments of `send_content` for every request
        server.files = {"/readme": b"Lantern prints invoices.", "/contents/docs/caf\xe9.md": "Café rules.".encode()}
        server.handle_error = lambda *_: None  # the client disconnects during a long file
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
