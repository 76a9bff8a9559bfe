"""Resolves links to files, and formats links to files."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import quote

from animawake.sources.notes.change import UnsafeRepairError
from animawake.sources.notes.note_paths import get_stem, normalize_name
from animawake.sources.notes.syntax import NoteLink

WIKI_RESERVED_PATTERN = re.compile(r"[#|\[\]^]")  # the target of a wiki link can't contain these


def join_link_path(page_path: str, link: NoteLink) -> str:
    """Return the path of `link`'s target, read as relative to the directory of `page_path`."""
    return posixpath.normpath(posixpath.join("./" + posixpath.dirname(page_path), link.target)).lstrip("/")


class LinkResolver:
    """With `is_obsidian`, Markdown links also resolve by file name, as wiki links always do."""

    def __init__(self, paths: Iterable[str], *, is_obsidian: bool) -> None:
        self.paths = set(paths)
        self.is_obsidian = is_obsidian
        self._paths_by_key = {normalize_name(path): path for path in sorted(self.paths)}
        self._paths_by_name: dict[str, list[str]] = defaultdict(list)
        for path in sorted(self.paths, key=lambda path: (path.count("/"), path)):
            self._paths_by_name[normalize_name(posixpath.basename(path))].append(path)

    def find_by_name(self, path: str) -> list[str]:
        """Return the paths that have the file name of `path`, shallowest first."""
        return self._paths_by_name.get(normalize_name(posixpath.basename(path)), [])

    def resolve_link(self, page_path: str, link: NoteLink) -> str | None:
        if not link.target:
            return page_path
        resolves_by_name = (link.wiki or self.is_obsidian) and not link.target.startswith((".", "/"))
        name_matches = self.find_by_name(link.target) if resolves_by_name else []
        if len(name_matches) == 1 and "/" not in link.target:
            return name_matches[0]
        candidates = [join_link_path(page_path, link)]
        if resolves_by_name and link.wiki:
            candidates.insert(0, link.target)  # Obsidian tries the vault's root before the page's own directory
        for candidate in candidates:
            if path := candidate if candidate in self.paths else self._paths_by_key.get(normalize_name(candidate)):
                return path
        suffix = f"/{normalize_name(link.target)}"
        return next((path for path in name_matches if f"/{normalize_name(path)}".endswith(suffix)), None)

    def format_target(self, page_path: str, link: NoteLink, raw_target: str, target_path: str) -> str:
        """Return a replacement for `raw_target`, the text of `link`'s target, that resolves to `target_path`."""
        has_suffix = posixpath.splitext(link.target)[1].lower() == ".md"
        target = target_path if has_suffix else re.sub(r"(?i)\.md$", "", target_path)
        if link.wiki:
            if "/" not in link.target and len(self.find_by_name(target_path)) == 1:
                target = posixpath.basename(target)
            new_link = link._replace(target=target)
            if WIKI_RESERVED_PATTERN.search(target) or self.resolve_link(page_path, new_link) != target_path:
                raise UnsafeRepairError
            return target
        if link.target.startswith("/"):
            target = f"/{target}"
        else:
            target = posixpath.relpath(f"/{target}", posixpath.dirname(f"/{page_path}"))
            if raw_target.startswith("./") and not target.startswith("."):
                target = f"./{target}"
        if re.search(r"%[89A-Fa-f]", raw_target):  # the author percent-encodes non-ASCII characters
            return quote(target)
        return re.sub(r"""[\s()<>#?%"':]""", lambda match: quote(match[0]), target)

    def format_link(self, page_path: str, target_path: str, *, is_wiki: bool) -> str:
        style_link = NoteLink(wiki=is_wiki, target="" if is_wiki else "any.md", fragment="", start=0, end=0, label_at=0)
        target = self.format_target(page_path, style_link, "", target_path)
        label = re.sub(r"[\[\]\\<`*]", r"\\\g<0>", get_stem(target_path))
        return f"[[{target}]]" if is_wiki else f"[{label}]({target})"
