"""Distinguishes a directory whose drive is unmounted from one whose notes were deleted.

Deleting files leaves a directory's inode as it was. Unmounting exposes another directory at the same path.
"""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from animawake.store.items import derive_id


class DirectoryIdentity(NamedTuple):
    inode: int
    is_mount: bool


type DirectoryIdentities = Mapping[str, DirectoryIdentity]  # by `get_directory_key`


def get_directory_key(directory: str) -> str:
    """Return a hash, so that the name of a directory is not stored after its notes are forgotten."""
    return derive_id(directory)


def read_identity(directory: Path) -> DirectoryIdentity:
    status = directory.stat()
    return DirectoryIdentity(status.st_ino, status.st_dev != directory.parent.stat().st_dev)


def list_directories(paths: Iterable[str]) -> set[str]:
    """Return every directory above one of `paths`, with a trailing slash. The root is the empty string."""
    parents = {path.rpartition("/")[0] for path in paths}
    ancestors = (ancestor for parent in parents for ancestor in PurePosixPath(parent, "file").parents)
    return {f"{ancestor}/" if ancestor.name else "" for ancestor in ancestors}


def find_unmounted_directories(
    previous_notes: Collection[str],
    notes: Collection[str],
    previous_identities: DirectoryIdentities,
    identities: DirectoryIdentities,
) -> set[str]:
    """Return the directories that lost all of `previous_notes` because their drive is absent."""
    remaining_notes = (path for path in previous_notes if path in notes)
    nonempty_directories = list_directories(notes)
    unmounted_directories = set()
    for directory in list_directories(previous_notes) - list_directories(remaining_notes):
        directory_key = get_directory_key(directory)
        previous = previous_identities.get(directory_key)
        current = identities.get(directory_key)
        has_lost_mount = previous is not None and previous.is_mount and not (current and current.is_mount)
        if has_lost_mount or (current and current != previous and directory not in nonempty_directories):
            unmounted_directories.add(directory)
    return unmounted_directories
