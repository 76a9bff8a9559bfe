"""Finds the issues of a notes directory from its listing, without reading any note."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from animawake.settings import DirectoryRule, NotesSource
from animawake.sources.notes.link_graph import LinkGraph
from animawake.sources.notes.note_paths import is_dated_note, is_entry_page, normalize_name, normalize_settings_path
from animawake.sources.notes.scanner import FILING_PAGE_TYPE, Listing, get_root_directory

_DOCUMENT_SUFFIXES = (".pdf", ".docx", ".odt", ".pptx", ".xlsx", ".epub")
# What file managers and sync clients append to the name of a copy.
_COPY_SUFFIX_PATTERN = re.compile(r"( \(?\d\d?\)?|[ -]+copy( \d+)?| \(.*conflicted copy.*\)|\.sync-conflict-.*)$")


class LintIssueKind(StrEnum):
    BROKEN_LINK = "broken link"
    ORPHAN = "orphan"
    DUPLICATE = "duplicate"
    RULE = "rule"
    OVERGROWN = "overgrown"
    UNREAD = "unread"


@dataclass(frozen=True)
class LintIssue:
    kind: LintIssueKind
    path: str
    detail: str


class DuplicatePages(NamedTuple):
    kept_path: str
    duplicate_path: str
    reason: str  # a phrase that goes between the duplicate's path and the kept path
    is_proven: bool  # they are certainly one page, so they can be merged


class NotesLinter:
    def __init__(self, source: NotesSource, listing: Listing, forgotten_paths: Collection[str] = ()) -> None:
        self.source = source
        self.listing = listing
        self.pages = listing.pages
        self.forgotten_paths = forgotten_paths  # no repair may name these notes
        self.root = get_root_directory(source)
        self.link_graph = LinkGraph(self.root, listing)

    def find_issues(self) -> Iterator[LintIssue]:
        distinct_broken_links = {(path, link.target): link for path, link in self.link_graph.broken_links}
        for (path, target), link in distinct_broken_links.items():
            intended_path = self.link_graph.find_intended_target(path, link)
            detail = f"{target} is now {intended_path}" if intended_path else f"{target} is missing"
            yield LintIssue(LintIssueKind.BROKEN_LINK, path, detail)
        for path in self.find_orphans():
            yield LintIssue(LintIssueKind.ORPHAN, path, "no page links to it")
        for pair in self.find_duplicates():
            yield LintIssue(LintIssueKind.DUPLICATE, pair.duplicate_path, f"{pair.reason} {pair.kept_path}")
        for path, page in sorted(self.pages.items()):
            for violation in self._describe_rule_violations(path):
                yield LintIssue(LintIssueKind.RULE, path, violation)
            if not page.utf8:
                yield LintIssue(LintIssueKind.UNREAD, path, "it is not plain UTF-8 text; save it again as that")
            if page.words > self.source.longest and not page.is_managed:
                yield LintIssue(LintIssueKind.OVERGROWN, path, f"{page.words:,} words")
        for path in sorted(self.listing.unread):
            detail = "unmounted, or unreadable" if path.endswith("/") else "too large, or locked"
            yield LintIssue(LintIssueKind.UNREAD, path, detail)

    def find_orphans(self) -> list[str]:
        """Return the files with no inbound link, except entry pages, dated notes and those that a repair would link."""
        graph = self.link_graph
        linked_paths: set[str | None] = {
            path for path, links in graph.inbound_links.items() if any(page_path != path for page_path, _ in links)
        }
        linked_paths.update(graph.find_intended_target(page_path, link) for page_path, link in graph.broken_links)
        paths = [path for path, page in self.pages.items() if page.type != FILING_PAGE_TYPE and not page.template]
        paths += [path for path in self.listing.stamps if path.lower().endswith(_DOCUMENT_SUFFIXES)]
        return sorted(
            path for path in paths if not (path in linked_paths or is_entry_page(path) or is_dated_note(path))
        )

    def find_duplicates(self) -> list[DuplicatePages]:
        pairs = {frozenset((pair.kept_path, pair.duplicate_path)): pair for pair in self._find_equal_pages()}
        for pair in self._find_alias_duplicates():
            pairs.setdefault(frozenset((pair.kept_path, pair.duplicate_path)), pair)
        return list(pairs.values())

    def get_required_type(self, path: str) -> str | None:
        """Return the page type that the innermost rule for the directory of `path` requires."""
        return next((rule.type for rule in self._list_directory_rules(path) if rule.type), None)

    def list_type_rules(self, path: str) -> list[DirectoryRule]:
        """Return the rules that assign this page's type to a directory."""
        return [rule for rule in self._rules if rule.type and rule.type.casefold() == self.pages[path].type]

    def is_misfiled(self, path: str) -> bool:
        if self.is_exempt(path):
            return False
        if required_type := self.get_required_type(path):
            return required_type.casefold() != self.pages[path].type
        return bool(self.list_type_rules(path))

    def is_exempt(self, path: str) -> bool:
        """Return whether rules and splitting skip it. Programs find an entry page by its name, and load it whole."""
        return self.pages[path].is_managed or is_entry_page(path)

    def _find_equal_pages(self) -> Iterator[DuplicatePages]:
        """Yield the pages that have the same id or the same text."""
        groups = defaultdict(list)
        for path in sorted(self.pages, key=self._get_keep_order):
            page = self.pages[path]
            if not page.is_managed:
                groups["has the same id as", page.identity].append(path)
                groups["has the same text as", page.body].append(path)
        for (reason, digest), (kept_path, *duplicate_paths) in groups.items():
            if not digest:
                continue
            kept_identity = self.pages[kept_path].identity
            for path in duplicate_paths:
                has_same_id = kept_identity is not None and kept_identity == self.pages[path].identity
                has_same_name = _COPY_SUFFIX_PATTERN.sub("", normalize_name(path)) == normalize_name(kept_path)
                is_proven = has_same_id or has_same_name
                if is_proven or not is_dated_note(path):  # daily notes often have only their template's text
                    yield DuplicatePages(kept_path, path, reason, is_proven)

    def _get_keep_order(self, path: str) -> tuple[bool, int, str]:
        """Return a sort key that puts an original before a copy, and then the most linked page first."""
        is_copy = bool(_COPY_SUFFIX_PATTERN.search(normalize_name(path)))
        return is_copy, -len(self.link_graph.inbound_links.get(path, ())), path

    def _find_alias_duplicates(self) -> Iterator[DuplicatePages]:
        """Yield each page whose name is an alias of exactly one other page."""
        for alias, aliased_paths in self.link_graph.paths_by_alias.items():
            if "/" in alias:
                continue
            name_matches = [path for path in self.link_graph.resolver.find_by_name(alias) if path in self.pages]
            if len(aliased_paths) == len(name_matches) == 1 and aliased_paths != name_matches:
                kept = self.pages[aliased_paths[0]]
                duplicate = self.pages[name_matches[0]]
                is_compatible = duplicate.type in (None, kept.type) and duplicate.identity in (None, kept.identity)
                is_proven = is_compatible and not (kept.is_managed or duplicate.is_managed)
                yield DuplicatePages(aliased_paths[0], name_matches[0], "is an alias of", is_proven)

    def _describe_rule_violations(self, path: str) -> Iterator[str]:
        if self.is_exempt(path):
            return
        if self.is_misfiled(path):
            if required_type := self.get_required_type(path):
                yield f"its type should be {required_type}"
            else:
                yield f"belongs in {self.list_type_rules(path)[0].folder}"
        for rule in self._list_directory_rules(path):
            yield from (f"has no {key}" for key in rule.required if key.lower() not in self.pages[path].keys)

    def _list_directory_rules(self, path: str) -> list[DirectoryRule]:
        """Return the rules whose directory contains `path`, innermost first."""
        return [rule for rule in self._rules if normalize_name(path).startswith(normalize_name(rule.folder))]

    @cached_property
    def _rules(self) -> list[DirectoryRule]:
        """Innermost first. Each `folder` is spelled as on disk, with a trailing slash, or is empty for the root."""
        directories_by_key = {
            normalize_name(str(ancestor)): str(ancestor)
            for directory in set(map(posixpath.dirname, self.pages))
            for ancestor in PurePosixPath(directory, "file").parents
        }
        rules = []
        for rule in self.source.rules:
            if directory := normalize_settings_path(self.root, rule.folder):
                directory = f"{directories_by_key.get(normalize_name(directory), directory)}/"
            rules.append(rule.model_copy(update={"folder": directory}))
        return sorted(rules, key=lambda rule: -len(rule.folder))
