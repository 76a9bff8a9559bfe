"""Matches the `ignore` patterns of a notes source.

A pattern has its `.gitignore` meaning, in any letter case. It also excludes what it matches as a shell glob against a
name or a whole path, so that an ambiguous pattern excludes too much rather than too little.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from animawake.sources.notes.note_paths import normalize_name, normalize_settings_path, normalize_text


class IgnoreRules:
    def __init__(self, root: Path, patterns: Sequence[str]) -> None:
        lines: list[str] = []
        self._globs: list[tuple[str, int]] = []  # each with the number of lines that precede a later negation
        self._has_negation = any(pattern.startswith("!") for pattern in patterns)
        for pattern in patterns:
            lines += filter(_is_valid_line, _expand_pattern(root, pattern))
            self._globs.append((normalize_name(normalize_settings_path(root, pattern)), len(lines)))
        self._spec = GitIgnoreSpec.from_lines(lines)

    def excludes_entry(self, path: str) -> bool:
        """Return whether to skip `path`, whose parents are not skipped. A directory's path ends with a slash."""
        if not self._globs:
            return False
        result = self._spec.check_file(normalize_text(path))
        if result.include or (self._has_negation and path.endswith("/")):
            return bool(result.include)
        entry = PurePosixPath(path)
        candidates = [normalize_name(name) for part in (entry, *entry.parents[:-1]) for name in (part.name, str(part))]
        globs = (glob for glob, line_count in self._globs if result.index is None or result.index < line_count)
        return any(fnmatchcase(candidate, glob) for glob in globs for candidate in candidates)

    def excludes_file(self, path: str) -> bool:
        """Return whether the file at `path`, or one of its parent directories, is skipped."""
        directories = (f"{directory}/" for directory in PurePosixPath(path).parents[:-1])
        return bool(self._globs) and any(map(self.excludes_entry, [path, *directories]))


def find_unmatched_patterns(root: Path, patterns: Sequence[str], max_entry_count: int) -> list[str]:
    """Return those of `patterns` that match nothing under `root`; none if it has over `max_entry_count` entries."""
    unmatched_rules = {pattern: IgnoreRules(root, [pattern.removeprefix("!")]) for pattern in patterns}
    entry_count = 0
    for directory, subdirectories, files in os.walk(root):
        prefix = Path(directory).relative_to(root)
        paths = [f"{(prefix / name).as_posix()}/" for name in subdirectories]
        paths += [(prefix / name).as_posix() for name in files]
        unmatched_rules = {
            pattern: rules for pattern, rules in unmatched_rules.items() if not any(map(rules.excludes_entry, paths))
        }
        entry_count += len(paths)
        if not unmatched_rules or entry_count > max_entry_count:
            return []
        subdirectories[:] = [name for name in subdirectories if not name.startswith(".")]
    return list(unmatched_rules)


def _expand_pattern(root: Path, pattern: str) -> Iterator[str]:
    """Yield a `.gitignore` line for each interpretation of `pattern`."""
    negation = "!" if pattern.startswith("!") else ""
    body = pattern.removeprefix("!").strip()
    posix_body = body.replace("\\", "/")
    variants = [body, re.sub(r"^(\./)+", "/", posix_body)]
    trailing_slash = "/" if posix_body.endswith("/") else ""
    normalized_root = normalize_text(root.as_posix())
    with suppress(ValueError, RuntimeError, OSError):
        path = Path(posix_body).expanduser()
        # A relative path may start with the name of `root`, or with those of its parents.
        bases = [root] if path.is_absolute() else root.parents
        for absolute_path in (candidate for base in bases for candidate in (base / path, (base / path).resolve())):
            normalized_path = normalize_text(absolute_path.as_posix())
            if normalized_path.startswith(f"{normalized_root}/"):
                variants.append(normalized_path.removeprefix(normalized_root) + trailing_slash)
    variants += [variant.replace("[", "\\[") for variant in variants]  # a name with literal brackets
    variants += [f"{variant}.md" for variant in variants if variant and not variant.endswith(("/", "*"))]
    yield from dict.fromkeys(negation + normalize_text(variant) for variant in variants if variant)


def _is_valid_line(line: str) -> bool:
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError, re.error:
        return False
    return True
