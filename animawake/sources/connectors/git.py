"""Reads the committed content of a local repository, with `git ls-tree`, `git cat-file` and `git log`."""

import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import cached_property
from io import BufferedReader
from typing import cast

from animawake.errors import NotFoundError, UnavailableError
from animawake.settings import GitSource
from animawake.sources.connectors.base import (
    MAX_TOTAL_BYTES,
    READ_TIMEOUT_SECONDS,
    LookupOperation,
    LookupRequest,
    ReadBudget,
    decode_content,
)
from animawake.sources.connectors.mentions import find_paths, has_mention
from animawake.timeouts import MonotonicTimer

_COMMIT_HASH = re.compile(r"(?<![\w-])(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}(?![\w-])")
_COMMIT_KEYWORD = re.compile(r"\b(commit|sha\b|revert|revision|merge|cherry|bisect)", re.I)
_LOG_OPTIONS = ("-1", "--no-show-signature", "--name-status", "--date=short", "--format=%an, %ad%n%B")
# A partial clone would otherwise fetch missing objects.
_OFFLINE_ENVIRONMENT = {"GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"}
_FATAL_EXIT_CODE = 128


@dataclass
class GitConnector:
    source_name: str
    source: GitSource
    budget: ReadBudget

    def find_lookups(self, text: str, project: str | None) -> Iterator[LookupRequest]:
        directory = self.source.path
        for path, mention in find_paths(text).items():
            if committed_path := self._resolve_path(path.removeprefix(f"{directory.as_posix()}/")):
                yield LookupRequest(LookupOperation.FILE, committed_path, mention)
        if _COMMIT_KEYWORD.search(text):
            for commit_hash in _COMMIT_HASH.findall(text):
                yield LookupRequest(LookupOperation.COMMIT, commit_hash, commit_hash)
        if has_mention(text, directory.name) and (readme_path := self._find_readme()):
            yield LookupRequest(LookupOperation.FILE, readme_path, directory.name)

    def run_lookup(self, request: LookupRequest) -> str:
        if request.operation == LookupOperation.COMMIT:
            output = self._run_git("log", *_LOG_OPTIONS, "--end-of-options", f"{request.subject}^{{commit}}", "--")
        else:
            output = self._run_git("cat-file", "blob", f"HEAD:./{request.subject}")
        return decode_content(self.budget.read_stream(self.source_name, request, output))

    def check_connection(self) -> None:
        _ = self._paths_by_file_name

    def _resolve_path(self, path: str) -> str | None:
        """Return the committed path that equals `path`, or else the only one that ends with it."""
        committed_paths = self._paths_by_file_name.get(path.rpartition("/")[2], [])
        if path in committed_paths:
            return path
        matches = [committed_path for committed_path in committed_paths if committed_path.endswith(f"/{path}")]
        return matches[0] if len(matches) == 1 else None

    def _find_readme(self) -> str | None:
        root_file_names = (name for name, paths in self._paths_by_file_name.items() if name in paths)
        return min((name for name in root_file_names if re.match("(?i)readme", name)), key=len, default=None)

    @cached_property
    def _paths_by_file_name(self) -> dict[str, list[str]]:
        request = LookupRequest(LookupOperation.LIST, "files")
        output = self._run_git("ls-tree", "-r", "-z", "--name-only", "HEAD")
        try:
            listing = self.budget.read_stream(self.source_name, request, output, MAX_TOTAL_BYTES // 2)
        except NotFoundError:
            raise UnavailableError(
                f"{self.source.path} is not a git repository with a commit", "check the path"
            ) from None
        paths_by_file_name = defaultdict(list)
        for path in map(os.fsdecode, listing.split(b"\0")[:-1]):
            paths_by_file_name[path.rpartition("/")[2]].append(path)
        return paths_by_file_name

    def _run_git(self, *arguments: str) -> Generator[bytes]:
        """Yield the command's standard output. Closing the generator kills the process."""
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        try:
            process = subprocess.Popen(
                ["git", "-C", str(self.source.path.expanduser()), "-c", "core.quotePath=false", *arguments],
                env=environment | _OFFLINE_ENVIRONMENT,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except FileNotFoundError:
            raise UnavailableError(
                "git is not installed", f"install it, or remove the source {self.source_name!r}"
            ) from None
        timer = MonotonicTimer(READ_TIMEOUT_SECONDS, process.kill)
        timer.start()
        with process:
            try:
                yield from iter(cast(BufferedReader, process.stdout).read1, b"")
                exit_code = process.wait()
                if exit_code == _FATAL_EXIT_CODE:
                    raise NotFoundError(f"The repository {self.source.path} has no such file or commit")
                if exit_code:
                    raise UnavailableError(
                        f"git exited with code {exit_code}, or timed out after {READ_TIMEOUT_SECONDS} seconds",
                        f"check that it works in {self.source.path}",
                    )
            finally:
                timer.cancel()
                process.kill()
