"""A loopback server that implements OpenAI's and Anthropic's protocols, and replies to each stage from a script."""

import json
import threading
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKENS_PER_CALL = 100
ANTHROPIC_STAGE = "anthropic"  # a request in that protocol doesn't name its stage
DEFAULT_DRAFT_FIELDS = {"kind": "fact", "certain": True, "amends": None, "ends_on": None, "open_work": False}


@dataclass
class HttpReply:
    status: int
    headers: dict = field(default_factory=dict)
    body: str = '{"error": {"message": "PROVIDER DETAIL"}}'


@dataclass
class StoppedReply:
    text: str
    stop_reason: str


class EndlessReply:
    """Sends whitespace forever, so that no read timeout expires."""


@dataclass
class ReceivedRequest:
    path: str
    headers: dict
    body: dict

    @property
    def stage(self):
        return self.body.get("response_format", {}).get("json_schema", {}).get("name", ANTHROPIC_STAGE)

    @property
    def evidence(self):
        return json.loads(self.body["messages"][-1]["content"])


class ScriptedLlmServer:
    """`replies[stage]` are sent in order, and the last one repeats. A callable reply is called with the evidence."""

    def __init__(self):
        self.replies = defaultdict(lambda: [HttpReply(400)])
        self.requests = []
        self.closed = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _RequestHandler)
        self._server.script = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def set_replies(self, stage, *replies):
        self.replies[stage] = list(replies)

    def list_requests(self, stage):
        return [request for request in self.requests if request.stage == stage]

    def close(self):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()


class _RequestHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        script = self.server.script
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        request = ReceivedRequest(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        script.requests.append(request)
        replies = script.replies[request.stage]
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        if reply is EndlessReply:
            self._send_whitespace_until(script.closed)
        else:
            self._send_reply(_build_http_reply(request, reply(request.evidence) if callable(reply) else reply))

    def _send_reply(self, reply):
        self.send_response(reply.status)
        for name, value in {"content-type": "application/json", "retry-after-ms": "1", **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body.encode())

    def _send_whitespace_until(self, event):
        self.send_response(200)
        self.end_headers()
        with suppress(OSError):
            while not event.wait(0.05):
                self.wfile.write(b" ")

    def log_message(self, *_):
        pass


def _build_http_reply(request, reply):
    if isinstance(reply, HttpReply):
        return reply
    build_body = _build_anthropic_message if request.stage == ANTHROPIC_STAGE else _build_openai_completion
    if isinstance(reply, StoppedReply):
        body = build_body(reply.text, reply.stop_reason)
    else:
        body = build_body(reply if isinstance(reply, str) else json.dumps(reply))
    return HttpReply(200, body=json.dumps(body))


def _build_openai_completion(text, stop_reason="stop"):
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": "scripted",
        "choices": [{"index": 0, "finish_reason": stop_reason, "message": {"role": "assistant", "content": text}}],
        "usage": {"prompt_tokens": TOKENS_PER_CALL - 10, "completion_tokens": 10, "total_tokens": TOKENS_PER_CALL},
    }


def _build_anthropic_message(text, stop_reason="end_turn"):
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": [{"type": "thinking", "thinking": "{hmm}", "signature": "s"}, {"type": "text", "text": text}],
        "stop_reason": stop_reason,
        "usage": {"input_tokens": TOKENS_PER_CALL - 30, "cache_read_input_tokens": 20, "output_tokens": 10},
    }


def build_draft_reply(*rows):
    """Build a reply to the `draft` stage. Each row is (message, quote, text), and optionally a dict of other fields."""
    return {
        "worth_keeping": True,
        "memories": [
            {"message": message, "quote": quote, "text": text, **DEFAULT_DRAFT_FIELDS, **dict(*overrides)}
            for message, quote, text, *overrides in rows
        ],
    }
