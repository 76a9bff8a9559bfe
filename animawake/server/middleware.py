"""The ASGI middleware: authentication and body validation, error responses, and escaping of JSON responses."""

import logging
import re
from dataclasses import dataclass
from http import HTTPStatus
from urllib.parse import unquote

import pydantic_core
from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from animawake import log, urls
from animawake.errors import AnimawakeError, RateLimitError
from animawake.server.dependencies import Caller
from animawake.server.dream_host import ServerHost
from animawake.sync.protocol import HTTP_STATUS_CODES, PROTOCOL_HEADER, PROTOCOL_VERSION, WORKSPACE_HEADER
from animawake.text.sanitization import escape_json_controls

MAX_BODY_BYTES = 4_000_000
MAX_SYNC_BODY_BYTES = 32_000_000

_MCP_PATH_PATTERN = re.compile(r"/v1/entities/[^/]+/mcp\W*")
_NUL_ESCAPE_PATTERN = re.compile(rb"(\\\\)|\\u0000")  # group 1 skips an escaped backslash

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class AuthMiddleware:
    """Authenticates each request under /v1 and validates its body, before any route receives it."""

    app: ASGIApp
    server: ServerHost

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].startswith("/v1/"):
            return await self.app(scope, receive, send)
        request = Request(scope, receive)
        try:
            if _MCP_PATH_PATTERN.fullmatch(scope["path"]):
                _check_origin(request)
            request.state.caller = await run_in_threadpool(self._authenticate_request, request)
            unread_messages: list[Message] = [{"type": "http.request", "body": await _read_body(request)}]
        except HTTPException as error:
            return await JSONResponse({"detail": error.detail}, error.status_code, error.headers)(scope, receive, send)
        except ClientDisconnect:
            return None

        async def replay_body() -> Message:
            return unread_messages.pop() if unread_messages else await receive()

        return await self.app(scope, replay_body, send)

    def _authenticate_request(self, request: Request) -> Caller:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not (token := self.server.tokens.find_token(secret.strip())):
            raise HTTPException(
                HTTPStatus.UNAUTHORIZED,
                "The token is missing or revoked; send a valid one as `Authorization: Bearer TOKEN`.",
                {"WWW-Authenticate": "Bearer"},
            )
        _check_protocol_version(request)
        if unquote(request.headers.get(WORKSPACE_HEADER, token.workspace)) != token.workspace:
            raise HTTPException(
                HTTPStatus.PRECONDITION_FAILED,
                "The token is for another workspace than the linked one; link with the right one.",
            )
        if "\0" in request.scope["path"] or b"%00" in request.scope["query_string"]:
            raise HTTPException(HTTPStatus.UNPROCESSABLE_CONTENT, "The URL contains a NUL character; remove it.")
        return Caller(self.server, token)


@dataclass(frozen=True)
class ErrorMiddleware:
    """Handles uncaught errors. An unexpected one's message may quote a memory, so it is neither logged nor sent."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self.app(scope, receive, send)
        except Exception as error:
            if scope["type"] != "http":
                raise
            if isinstance(error, AnimawakeError):
                response = build_error_response(error)
            else:
                log.log_unexpected_error("A request", error)
                detail = "The server met an unexpected error; see its log."
                response = JSONResponse({"detail": detail}, HTTPStatus.INTERNAL_SERVER_ERROR)
            await response(scope, receive, send)


@dataclass(frozen=True)
class JsonEscapeMiddleware:
    """Escapes the control characters that a JSON encoder leaves raw, so that a response is safe to print."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start_message: Message | None = None
        body = bytearray()

        async def send_escaped(message: Message) -> None:
            nonlocal start_message
            if start_message:
                body.extend(message.get("body", b""))
                if not message.get("more_body"):
                    escaped_body = escape_json_controls(body.decode()).encode()
                    MutableHeaders(scope=start_message)["content-length"] = str(len(escaped_body))
                    await send(start_message)
                    await send({"type": "http.response.body", "body": escaped_body})
            elif (b"content-type", b"application/json") in message.get("headers", ()):
                start_message = message
            else:
                await send(message)

        await self.app(scope, receive, send_escaped)


def build_error_response(error: AnimawakeError) -> JSONResponse:
    status_codes = (code for error_type, code in HTTP_STATUS_CODES.items() if isinstance(error, error_type))
    status_code = next(status_codes, HTTPStatus.SERVICE_UNAVAILABLE)
    if status_code == HTTPStatus.SERVICE_UNAVAILABLE:
        logger.error("%s", error)  # only for the operator, since it may name paths and hosts
        return JSONResponse({"detail": "The server can't do that just now; try later, or see its log."}, status_code)
    headers = {"Retry-After": str(error.retry_after)} if isinstance(error, RateLimitError) else None
    return JSONResponse({"detail": str(error)}, status_code, headers)


def _check_origin(request: Request) -> None:
    """Accept no `Origin`, or a loopback one. It is never compared with `Host`, which DNS rebinding controls too."""
    for origin in request.headers.getlist("Origin"):
        parts = urls.parse_url(origin)
        if not (parts and parts.scheme in ("http", "https") and urls.is_loopback(origin)):
            detail = f"`Origin` {origin[:100]!r} is not allowed; send a loopback origin, or none."
            raise HTTPException(HTTPStatus.FORBIDDEN, detail)


def _check_protocol_version(request: Request) -> None:
    server_version = str(PROTOCOL_VERSION)
    client_version = request.headers.get(PROTOCOL_HEADER, server_version)
    if client_version != server_version:
        # Padded instead of parsed, since the header may be any text.
        older_side = "this device" if client_version.zfill(9) < server_version.zfill(9) else "the server"
        detail = f"This device and the server can't sync; upgrade animawake on {older_side}."
        raise HTTPException(HTTPStatus.UPGRADE_REQUIRED, detail)


async def _read_body(request: Request) -> bytes:
    max_bytes = MAX_SYNC_BODY_BYTES if request.scope["path"] == "/v1/sync" else MAX_BODY_BYTES
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if max(len(body), int(request.headers.get("Content-Length", 0))) > max_bytes:
            detail = f"The body is over {max_bytes // 1_000_000} MB; send less at a time."
            raise HTTPException(HTTPStatus.CONTENT_TOO_LARGE, detail)
    return await run_in_threadpool(_sanitize_json, bytes(body)) if body else b""


def _sanitize_json(body: bytes) -> bytes:
    """Require strict JSON, and remove NUL characters, which PostgreSQL can't store."""
    try:
        pydantic_core.from_json(body, allow_inf_nan=False)
    except ValueError as error:
        raise HTTPException(HTTPStatus.BAD_REQUEST, f"The body is not valid JSON ({error}); correct it.") from None
    return _NUL_ESCAPE_PATTERN.sub(rb"\1", body) if b"\\u0000" in body else body
