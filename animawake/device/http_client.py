"""The HTTP client for a server. It converts every failure to an `AnimawakeError` with a remedy."""

import time
from http import HTTPStatus
from typing import TYPE_CHECKING
from urllib.parse import quote

import pydantic_core
from pydantic import TypeAdapter, ValidationError

from animawake import urls
from animawake.errors import AnimawakeError, InvalidInputError, PermissionDeniedError, RateLimitError, UnavailableError
from animawake.sync.protocol import (
    HTTP_STATUS_CODES,
    PROTOCOL_HEADER,
    PROTOCOL_VERSION,
    WORKSPACE_HEADER,
    ErrorResponse,
)

if TYPE_CHECKING:
    import httpx2

CONNECT_TIMEOUT_SECONDS = 5
READ_TIMEOUT_SECONDS = 30
TOTAL_TIMEOUT_FACTOR = 10  # a response that keeps arriving may take this many read timeouts
MAX_RESPONSE_BYTES = 64_000_000
MAX_DETAIL_LENGTH = 300
DEFAULT_RETRY_AFTER_SECONDS = 60

_ERROR_TYPES: dict[int, type[AnimawakeError]] = {
    **{status_code: error_type for error_type, status_code in HTTP_STATUS_CODES.items()},
    HTTPStatus.PRECONDITION_FAILED: UnavailableError,  # the token is for another workspace
    HTTPStatus.UPGRADE_REQUIRED: UnavailableError,  # the protocol versions differ
}


class ServerUnreachableError(UnavailableError):
    """A failure that is probably transient."""


class ServerClient:
    def __init__(self, url: str, token: str, workspace: str | None = None) -> None:
        import httpx2

        if not (token.isascii() and token.isprintable() and token.startswith("aw_")):
            raise InvalidInputError(
                "That is not a token", "`animawake server token create` makes one, which starts with aw_"
            )
        self.url = url
        headers = {
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
            PROTOCOL_HEADER: str(PROTOCOL_VERSION),
        }
        if workspace:
            headers[WORKSPACE_HEADER] = quote(workspace)
        transport = httpx2.HTTPTransport() if urls.is_loopback(url) else None  # an explicit one bypasses any proxy
        try:
            self._http_client = httpx2.Client(headers=headers, transport=transport)
        except ImportError, ValueError, httpx2.InvalidURL:  # the message may contain the proxy's password
            raise UnavailableError(f"The server {url} can't be reached through the proxy", urls.PROXY_REMEDY) from None

    def send_request[T](
        self,
        method: str,
        path: str,
        response_type: type[T],
        body: object = None,
        timeout_seconds: float = READ_TIMEOUT_SECONDS,
    ) -> T:
        """Send `body` as JSON to `/v1{path}`, with `timeout_seconds` as the read timeout, and parse the response."""
        import httpx2

        content = None if body is None else pydantic_core.to_json(body)
        timeout = httpx2.Timeout(timeout_seconds, connect=CONNECT_TIMEOUT_SECONDS)
        deadline = time.monotonic() + timeout_seconds * TOTAL_TIMEOUT_FACTOR
        try:
            with self._http_client.stream(method, f"{self.url}/v1{path}", content=content, timeout=timeout) as response:
                response_body = self._read_body(response, deadline)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            reason = "it took too long" if isinstance(error, httpx2.TimeoutException) else str(error).rstrip(".")
            remedy = "check the network, and that it is running"
            if "CERTIFICATE" in reason:  # OpenSSL's error code
                remedy = "check the clock, or name the certificate's authority in SSL_CERT_FILE"
            raise ServerUnreachableError(f"The server {self.url} can't be reached ({reason})", remedy) from None
        try:
            if response.is_success:
                return TypeAdapter(response_type).validate_json(response_body)
            raise _convert_error_response(response, ErrorResponse.model_validate_json(response_body).detail)
        except ValidationError:
            raise self._create_protocol_error(response) from None

    def _read_body(self, response: httpx2.Response, deadline: float) -> bytearray:
        import httpx2

        if PROTOCOL_HEADER not in response.headers:
            raise self._create_protocol_error(response)
        body = bytearray()
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) > MAX_RESPONSE_BYTES:
                raise self._create_protocol_error(response)
            if time.monotonic() > deadline:
                raise httpx2.ReadTimeout("")
        return body

    def _create_protocol_error(self, response: httpx2.Response) -> ServerUnreachableError:
        remedy = "check the address, and that the server is running"
        if response.status_code == HTTPStatus.CONTENT_TOO_LARGE:
            remedy = "let its proxy accept bodies of 32 MB"
        return ServerUnreachableError(f"{self.url} answered {response.status_code}, but not as animawake does", remedy)


def normalize_server_url(url: str, *, plain_http: bool) -> str:
    """Return the base URL for a `url` as a person typed or pasted it."""
    url = url.strip()
    parts = urls.parse_url(url if "://" in url else f"//{url}")
    is_printable = url.isprintable() and " " not in url
    if not (parts and is_printable) or parts.scheme not in ("", "http", "https") or "@" in parts.netloc or parts.query:
        raise InvalidInputError(  # without the value, which may contain a password
            "That is not a server's address", "write it as https://memory.example.org, with no login in it"
        )
    is_loopback = urls.is_loopback(parts.geturl())
    scheme = parts.scheme or ("http" if is_loopback else "https")
    if scheme == "http" and not (plain_http or is_loopback):
        raise PermissionDeniedError(
            "Plain HTTP would show your token and memories to the network", "use https://, or --plain-http"
        )
    return f"{scheme}://{parts.netloc.lower()}{parts.path.rstrip('/').removesuffix('/v1')}"


def _convert_error_response(response: httpx2.Response, detail: str) -> AnimawakeError:
    detail = "".join(filter(str.isprintable, detail[:MAX_DETAIL_LENGTH]))
    if response.status_code == HTTPStatus.UNAUTHORIZED:
        return UnavailableError(
            "The server doesn't accept this token, which may be revoked", "link again with a new one"
        )
    if response.status_code == HTTPStatus.TOO_MANY_REQUESTS:
        retry_after = response.headers.get("Retry-After", "")[:9]
        return RateLimitError(detail, int(retry_after) if retry_after.isdecimal() else DEFAULT_RETRY_AFTER_SECONDS)
    default_type = ServerUnreachableError if response.is_server_error else InvalidInputError
    return _ERROR_TYPES.get(response.status_code, default_type)(detail)
