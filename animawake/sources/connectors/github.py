"""Reads one GitHub repository, with GET requests only. URLs are built from the settings, never taken from a memory."""

import re
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from urllib.parse import quote, unquote, urlsplit

import httpx2
from pydantic import BaseModel, TypeAdapter, ValidationError

from animawake import clock
from animawake.errors import NotFoundError, PermissionDeniedError, RateLimitError, UnavailableError
from animawake.settings import GitHubSource
from animawake.sources.connectors.base import (
    READ_TIMEOUT_SECONDS,
    LookupOperation,
    LookupRequest,
    ReadBudget,
    decode_content,
)
from animawake.sources.connectors.mentions import can_read_path, find_paths, has_mention
from animawake.text.redaction import redact_secrets
from animawake.urls import PROXY_REMEDY

MAX_DESCRIPTION_LENGTH = 700  # characters of an issue's description, if the issue has comments
DEFAULT_RETRY_SECONDS = 60
_JSON_MEDIA_TYPE = "application/vnd.github+json"
_RAW_MEDIA_TYPE = "application/vnd.github.raw+json"
_ISSUE_NUMBER = re.compile(r"(?:(?<![\w/&])#|\b(?:issue|PR|pull request) )([1-9]\d{0,6})\b", re.I)
_ISSUE_OR_FILE_SUFFIX = r"(?:(?:#|/issues/|/pull/)(?P<number>\d{1,7})\b|/blob/[^/\s]+/(?P<path>[\w./%-]*\w))?"


class _GitHubUser(BaseModel):
    login: str


class _GitHubComment(BaseModel):
    user: _GitHubUser | None = None
    body: str | None = None

    def __str__(self) -> str:
        return f"{self.user.login if self.user else 'ghost'}: {self.body or ''}"


class _GitHubIssue(_GitHubComment):
    title: str
    state: str
    comments: int = 0


@dataclass
class GitHubConnector:
    source_name: str
    source: GitHubSource
    budget: ReadBudget
    token: str | None = field(default=None, repr=False)
    _last_page_query: str = ""  # from the latest response's Link header, if it was paginated

    def find_lookups(self, text: str, project: str | None) -> Iterator[LookupRequest]:
        owner, repository = self.source.repository.split("/")
        repository_pattern = rf"(?:(?<![\w.-]){re.escape(owner)}/|(?<![\w./-])){re.escape(repository)}(?![\w-])"
        matches = list(re.finditer(repository_pattern + _ISSUE_OR_FILE_SUFFIX, text, re.I))
        for match in matches:
            if match["number"]:
                yield LookupRequest(LookupOperation.ISSUE, match["number"], match[0])
            elif not match["path"]:
                yield LookupRequest(LookupOperation.README, self.source.repository, match[0])
            elif can_read_path(path := unquote(match["path"])):
                yield LookupRequest(LookupOperation.FILE, path, match[0])
        # An unqualified number or path could belong to any repository.
        if matches or has_mention(project or "", repository):
            for match in _ISSUE_NUMBER.finditer(text):
                yield LookupRequest(LookupOperation.ISSUE, match[1], match[0])
            for path, mention in find_paths(text).items():
                if re.match(r"\.?[\w-]+/", path):
                    yield LookupRequest(LookupOperation.FILE, path, mention)

    def run_lookup(self, request: LookupRequest) -> str:
        if request.operation == LookupOperation.ISSUE:
            return self._fetch_issue(request)
        path = "/readme" if request.operation == LookupOperation.README else f"/contents/{request.subject}"
        return decode_content(self._fetch_resource(request, path))

    def check_connection(self) -> None:
        self._fetch_resource(LookupRequest(LookupOperation.LIST, self.source.repository), "")

    def _fetch_issue(self, request: LookupRequest) -> str:
        try:
            issue = _GitHubIssue.model_validate_json(self._fetch_resource(request, f"/issues/{request.subject}"))
        except ValidationError:
            raise NotFoundError(
                f"GitHub's response for {self.source.repository} was too long, or not an issue"
            ) from None
        comments = self._fetch_latest_comments(request.subject) if issue.comments else []
        description, _ = redact_secrets(str(issue))
        if comments:
            description = description[:MAX_DESCRIPTION_LENGTH]
        # Newest first: the end of a thread is the most informative, and only the start of a result is stored.
        return "\n\n".join([f"{issue.title} ({issue.state})", description, *map(str, reversed(comments))])

    def _fetch_latest_comments(self, issue_number: str) -> list[_GitHubComment]:
        """Return the last page of comments, which GitHub lists oldest first."""
        request = LookupRequest(LookupOperation.COMMENTS, issue_number)
        path = f"/issues/{issue_number}/comments"
        page = self._fetch_resource(request, path)
        if self._last_page_query:
            page = self._fetch_resource(request, path, self._last_page_query)
        try:
            return TypeAdapter(list[_GitHubComment]).validate_json(page)
        except ValidationError:  # truncated at MAX_BYTES_PER_READ
            return []

    def _fetch_resource(self, request: LookupRequest, path: str, query: str = "") -> bytes:
        url = f"{self.source.api.rstrip('/')}/repos/{self.source.repository}{quote(path)}"
        chunks = self._stream_response(request.operation, f"{url}?{query}" if query else url)
        return self.budget.read_stream(self.source_name, request, chunks)

    def _stream_response(self, operation: LookupOperation, url: str) -> Generator[bytes]:
        is_file = operation in (LookupOperation.README, LookupOperation.FILE)
        headers = {
            "Accept": _RAW_MEDIA_TYPE if is_file else _JSON_MEDIA_TYPE,
            "User-Agent": "animawake",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        deadline = time.monotonic() + READ_TIMEOUT_SECONDS
        try:
            with httpx2.stream("GET", url, headers=headers, timeout=READ_TIMEOUT_SECONDS) as response:
                self._raise_for_status(operation, response)
                # Only the link's query string is used, so a response can't direct a request to another URL.
                self._last_page_query = urlsplit(response.links.get("last", {}).get("url", "")).query
                for chunk in response.iter_bytes():
                    if time.monotonic() > deadline:
                        raise httpx2.ReadTimeout("")
                    yield chunk
        except httpx2.HTTPError, httpx2.InvalidURL:
            raise UnavailableError(f"{self.source.api} can't be reached", "check the URL and the network") from None
        except ImportError, ValueError:  # their message may contain the proxy's password
            raise UnavailableError(f"{self.source.api} can't be reached through the proxy", PROXY_REMEDY) from None

    def _raise_for_status(self, operation: LookupOperation, response: httpx2.Response) -> None:
        """Raise the error for a response other than 200.

        UnavailableError suspends the source until the next dream, which retries the lookup. NotFoundError and
        PermissionDeniedError are final, for this lookup only.
        """
        status_code = response.status_code
        repository = self.source.repository
        if status_code in (403, 429) and (retry_seconds := _get_retry_seconds(response)):
            raise RateLimitError("GitHub's rate limit is reached", retry_seconds, "a later dream will continue")
        if status_code == 401:
            raise UnavailableError(f"GitHub refused access to {repository}", "add the source again with a valid token")
        if status_code == 301 and operation != LookupOperation.ISSUE:  # a single issue can be transferred
            raise UnavailableError(f"{repository} has been renamed or moved", "add it under its new name")
        if status_code in (404, 410) or response.is_redirect:
            raise NotFoundError(
                f"GitHub found no such resource in {repository} (HTTP {status_code})", "check its name, and your token"
            )
        if status_code in (403, 422):  # for example, the token may read contents but not issues
            raise PermissionDeniedError(
                f"GitHub refused a request in {repository} (HTTP {status_code})", "check what your token may read"
            )
        if status_code != 200:
            raise UnavailableError(f"GitHub responded with HTTP {status_code}", "try again later")


def _get_retry_seconds(response: httpx2.Response) -> int:
    """Return the delay from the headers, in GitHub's documented order, or 0 if `response` is not a rate limit."""
    retry_after = response.headers.get("retry-after", "")
    if retry_after.isdecimal():
        return max(1, int(retry_after))
    reset_timestamp = response.headers.get("x-ratelimit-reset", "")
    if response.headers.get("x-ratelimit-remaining") == "0" and reset_timestamp.isdecimal():
        return max(1, int(reset_timestamp) - int(clock.now().timestamp()))
    is_rate_limit = response.status_code == 429 or b"rate limit" in next(response.iter_bytes(), b"")
    return DEFAULT_RETRY_SECONDS if is_rate_limit else 0
