"""Parses the location of a source: a directory, a GitHub repository or a PostgreSQL URL.

No error quotes the location, since it may contain a password.
"""

import os
import re
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote, urlencode

from animawake.errors import InvalidInputError, NotFoundError
from animawake.settings import AnySource, GitHubSource, PostgresSource

_GITHUB_PREFIX = re.compile(r"(?:https?://|git@)?(?:www\.)?github\.com[/:]", re.IGNORECASE)
_GITHUB_API_URL = re.compile(r"(https://[^/@]+|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?)(/[\w/.-]*)?")
# `urlsplit` would end the authority at a "/", "?" or "#" in a password, and so leave part of it in the saved URL.
_POSTGRES_URL = re.compile(
    r"""postgres(?:ql)?://
    (?: (?P<user>[^:/]*) (?: :(?P<password>[^@]*) )? @ )?
    (?: \[(?P<ipv6_host>[^/?]+)\] | (?P<host>[^/:?]+) )?
    (?: :(?P<port>[^/?]*) )?
    (?: /(?P<database>[^?]*) )?
    (?: \?(?P<query>.*) )?""",
    re.IGNORECASE | re.VERBOSE,
)


class SourceKind(StrEnum):
    NOTES = "notes"
    GIT = "git"
    GITHUB = "github"
    POSTGRES = "postgres"


@dataclass(frozen=True)
class SourceLocation:
    settings: dict[str, str]  # the keys of `[sources.NAME]` that locate the source
    suggested_name: str
    password: str | None = None  # removed from the URL


def infer_source_kind(location: str) -> SourceKind:
    """Never return GIT: a local repository is also a directory of notes, so that kind must be requested."""
    if _POSTGRES_URL.match(location):
        return SourceKind.POSTGRES
    return SourceKind.GITHUB if _GITHUB_PREFIX.match(location) else SourceKind.NOTES


def parse_location(kind: SourceKind, location: str, api_url: str | None) -> SourceLocation:
    match kind:
        case SourceKind.NOTES | SourceKind.GIT:
            return _parse_directory(location)
        case SourceKind.GITHUB:
            return _parse_github_repository(location, api_url)
        case SourceKind.POSTGRES:
            return _parse_postgres_url(location)


def format_location(source: AnySource) -> str:
    """Return the location of `source`, without any password that was typed into the settings file."""
    if isinstance(source, PostgresSource):
        return _parse_postgres_url(source.url).settings["url"]
    return source.repository if isinstance(source, GitHubSource) else str(source.path.expanduser())


def _parse_directory(location: str) -> SourceLocation:
    if location and "://" not in location:
        path = Path(location).expanduser().resolve()
        if os.path.isdir(path):  # noqa: PTH112 - it returns False for any invalid path
            return SourceLocation({"path": str(path)}, path.name)
    raise NotFoundError("There is no folder at that path", "give a folder, a GitHub URL or a postgresql:// URL")


def _parse_github_repository(location: str, api_url: str | None) -> SourceLocation:
    if api_url and not _GITHUB_API_URL.fullmatch(api_url):
        raise InvalidInputError("The `api` URL must start with https://, and contain no password")
    repository = "/".join(_GITHUB_PREFIX.sub("", location).split("/")[:2]).removesuffix(".git")
    source_settings = {"repository": repository, "api": api_url} if api_url else {"repository": repository}
    return SourceLocation(source_settings, repository.rpartition("/")[2])


def _parse_postgres_url(location: str) -> SourceLocation:
    """Return the URL in a canonical form, with its password separated."""
    error = InvalidInputError(
        "The database URL is invalid",
        "write it as postgresql://user@host/name, with any reserved character percent-encoded",
    )
    parts = _POSTGRES_URL.match(location)
    if not parts:
        raise error
    host = parts["host"] or parts["ipv6_host"] or ""
    database = unquote(parts["database"] or "")
    if "@" in host + database:  # the rest of a password that wasn't percent-encoded
        raise error
    url = "postgresql://"
    if parts["user"] is not None:
        url += quote(unquote(parts["user"]), safe=" +") + "@"
    url += f"[{host}]" if ":" in host else host
    if parts["port"] is not None:
        try:
            url += f":{int(parts['port'])}"
        except ValueError:
            raise error from None
    if parts["database"] is not None:
        url += "/" + quote(database, safe=" +/")
    parameters = sorted(parse_qsl(parts["query"] or ""), key=lambda parameter: parameter[0])
    if query := urlencode([(name, value) for name, value in parameters if name != "password"]):
        url += f"?{query}"
    query_password = next((value for name, value in parameters if name == "password"), None)
    return SourceLocation({"url": url}, database, unquote(parts["password"] or "") or query_password)
