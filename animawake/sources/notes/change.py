"""An exact, reversible change to a set of files.

It consists of ranges to copy from the current files, and the few words that are new. So it can be stored and synced
without the notes' text, or any secret in them. Field names are hashed into a proposal's seal, so they can't change.
"""

import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

Piece = str | tuple[str, int, int]  # new text, or the (path, start, end) of a range of characters
type TextsByPath = Mapping[str, str | None]  # None where the file doesn't exist

_LINE_PATTERN = re.compile(r"[^\n]*\n|[^\n]+")
_TOKEN_PATTERN = re.compile(r"\w+|\W")


class UnsafeRepairError(Exception):
    """No change is certain to make this repair correctly."""


@dataclass(frozen=True)
class FileVersion:
    digest: str
    pieces: tuple[Piece, ...]  # ranges refer to the files on the other side of the change

    def build_text(self, source_texts: TextsByPath) -> str:
        parts = []
        for piece in self.pieces:
            if isinstance(piece, str):
                parts.append(piece)
            else:
                path, start, end = piece
                parts.append((source_texts[path] or "")[start:end])
        return "".join(parts)


@dataclass(frozen=True)
class FileChange:
    path: str
    before: FileVersion | None
    after: FileVersion | None


@dataclass(frozen=True)
class ChangeSet:
    files: tuple[FileChange, ...]
    new_folders: tuple[str, ...] = ()  # the directories that it creates; undo removes those that are empty

    def build_inverse(self) -> ChangeSet:
        return ChangeSet(tuple(FileChange(file.path, file.after, file.before) for file in self.files), self.new_folders)

    def build_new_texts(self, old_texts: TextsByPath) -> dict[str, str | None]:
        return {file.path: file.after.build_text(old_texts) if file.after else None for file in self.files}

    def get_literal_text(self) -> str:
        """Return all the text that it stores: the paths, and the words that it adds or removes."""
        versions = [version for file in self.files for version in (file.before, file.after) if version]
        literals = [piece for version in versions for piece in version.pieces if isinstance(piece, str)]
        return "\n".join([*(file.path for file in self.files), *literals])


def compute_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def compute_change_set(before: TextsByPath, after: TextsByPath) -> ChangeSet:
    """Return the change that gives each file in `after` its text there. Other files are unchanged."""
    new_texts = {path: text for path, text in after.items() if text != before.get(path)}
    old_texts = {path: before.get(path) for path in new_texts}
    old_versions = _encode_versions(old_texts, source_texts=new_texts)
    new_versions = _encode_versions(new_texts, source_texts=old_texts)
    return ChangeSet(tuple(map(FileChange, new_texts, old_versions, new_versions, strict=True)))


def _encode_versions(texts: TextsByPath, source_texts: TextsByPath) -> Iterator[FileVersion | None]:
    """Yield each of `texts` as ranges of `source_texts`, by line or else by token, and literals for the rest."""
    locations: dict[str, tuple[str, int]] = {}
    for path, text in source_texts.items():
        for pattern in (_LINE_PATTERN, _TOKEN_PATTERN):
            for match in pattern.finditer(text or ""):
                locations.setdefault(match[0], (path, match.start()))
    for text in texts.values():
        pieces: list[Piece] = []
        for line in _LINE_PATTERN.findall(text or ""):
            for part in [line] if line in locations else _TOKEN_PATTERN.findall(line):
                _append_piece(pieces, part, locations.get(part), source_texts)
        yield None if text is None else FileVersion(compute_digest(text.encode()), tuple(pieces))


def _append_piece(pieces: list[Piece], part: str, location: tuple[str, int] | None, source_texts: TextsByPath) -> None:
    """Append `part` to `pieces`, by extending the last piece if possible."""
    last_piece = pieces[-1] if pieces else None
    if isinstance(last_piece, tuple):
        path, start, end = last_piece
        if (source_texts[path] or "").startswith(part, end):
            pieces[-1] = (path, start, end + len(part))
            return
    if location:
        path, start = location
        pieces.append((path, start, start + len(part)))
    elif isinstance(last_piece, str):
        pieces[-1] = last_piece + part
    else:
        pieces.append(part)
