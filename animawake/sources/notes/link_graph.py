"""The links between the files of a listing: which resolve, which are broken, and what a broken one pointed to."""

import os
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from animawake.sources.notes.link_resolver import LinkResolver, join_link_path
from animawake.sources.notes.note_paths import is_entry_page, normalize_name
from animawake.sources.notes.scanner import Listing, is_obsidian_vault
from animawake.sources.notes.syntax import NoteLink

type PageLink = tuple[str, NoteLink]  # a link, with the path of the page that contains it


class LinkGraph:
    def __init__(self, root: Path, listing: Listing) -> None:
        self._root = root
        self._listing = listing
        self.resolver = LinkResolver(listing.stamps, is_obsidian=is_obsidian_vault(root))
        self.inbound_links: dict[str, list[PageLink]] = defaultdict(list)  # by the path of the target
        self.broken_links: list[PageLink] = []
        self.paths_by_alias: dict[str, list[str]] = defaultdict(list)  # by normalized alias
        for path, page in sorted(listing.pages.items()):
            for alias in {normalize_name(alias) for alias in page.aliases}:
                self.paths_by_alias[alias].append(path)
            for link in page.links:
                target_path = self.resolver.resolve_link(path, link)
                if target_path and not self._is_outdated_by_move(path, link):
                    self.inbound_links[target_path].append((path, link))
                elif target_path or not self._is_outside_scan(path, link) or self._resolve_before_move(path, link):
                    self.broken_links.append((path, link))

    @cached_property
    def strict_resolver(self) -> LinkResolver:
        """Resolves Markdown links only as paths, as every program but Obsidian does."""
        return LinkResolver(self.resolver.paths, is_obsidian=False)

    @cached_property
    def prefers_wiki_links(self) -> bool:
        wiki_flags = [link.wiki for page in self._listing.pages.values() for link in page.links]
        return 2 * sum(wiki_flags) > len(wiki_flags) if wiki_flags else self.resolver.is_obsidian

    def find_intended_target(self, page_path: str, link: NoteLink) -> str | None:
        """Return the file that the broken `link` should resolve to, if there is exactly one candidate."""
        if target_path := self._resolve_before_move(page_path, link):
            return target_path
        for base_path in [page_path, *self._previous_paths[page_path]]:
            if missing_path := self._missing_file_resolver.resolve_link(base_path, link):
                return self._listing.gone[missing_path]
        if link.wiki and (aliased_paths := self.paths_by_alias.get(normalize_name(link.target))):
            return aliased_paths[0] if len(aliased_paths) == 1 else None
        # The target may have moved before the first scan.
        name_matches = self.resolver.find_by_name(link.target)
        if len(name_matches) == 1 and not is_entry_page(link.target) and not self._is_outside_scan(page_path, link):
            return name_matches[0]
        return None

    def is_alias_link(self, link: NoteLink, target_path: str) -> bool:
        return target_path in self.paths_by_alias.get(normalize_name(link.target), ())

    def list_linking_pages(self, path: str) -> list[str]:
        """Return the pages that link to `path`, or to a file of the same name, which moving `path` could shadow."""
        name_matches = self.resolver.find_by_name(path)
        return sorted({page_path for match in name_matches for page_path, _ in self.inbound_links.get(match, ())})

    def _is_outside_scan(self, page_path: str, link: NoteLink) -> bool:
        """Return whether its target is outside the root, a website's route, a directory, or hidden or ignored."""
        path = join_link_path(page_path, link)
        if any(os.path.lexists(self._root / name) for name in (path, f"{path}.md", link.target.lstrip("/."))):
            return True
        return not link.wiki and (path.split("/")[0] == ".." or link.target.startswith("/"))

    def _is_outdated_by_move(self, page_path: str, link: NoteLink) -> bool:
        """Return whether a move broke its path, although Obsidian still resolves it by name."""
        if link.wiki or not self._listing.gone or self.strict_resolver.resolve_link(page_path, link):
            return False
        target_paths = (join_link_path(base_path, link) for base_path in [page_path, *self._previous_paths[page_path]])
        return any(path in self.resolver.paths or self._listing.gone.get(path) for path in target_paths)

    def _resolve_before_move(self, page_path: str, link: NoteLink) -> str | None:
        """Resolve `link` from the previous paths of its page."""
        for previous_path in self._previous_paths[page_path]:
            if target_path := self.strict_resolver.resolve_link(previous_path, link):
                return target_path
        return None

    @cached_property
    def _missing_file_resolver(self) -> LinkResolver:
        return LinkResolver(self._listing.gone, is_obsidian=self.resolver.is_obsidian)

    @cached_property
    def _previous_paths(self) -> dict[str | None, list[str]]:
        previous_paths = defaultdict(list)
        for old_path, new_path in self._listing.gone.items():
            previous_paths[new_path].append(old_path)
        return previous_paths
