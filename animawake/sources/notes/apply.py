"""The only code that writes to a notes directory. It applies a change set atomically.

A recovery file in the data directory records the change set. New contents are staged in a hidden subdirectory, beside
a hard link to each old file, and then swapped in by renaming. A process that finds a recovery file rolls back the
unfinished swaps. Files are created, then edited, then removed, so even a half-applied change set has lost no text.
"""

import contextlib
import os
import shutil
import stat
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from pydantic import TypeAdapter

from animawake.errors import ConflictError, PermissionDeniedError, UnavailableError
from animawake.paths import AppPaths, write_atomically
from animawake.sources.notes.change import ChangeSet, FileChange, FileVersion, TextsByPath, compute_digest
from animawake.sources.notes.note_paths import NOTE_SUFFIXES

RECOVERY_FILE_TEMPLATE = "notes-change-{}.json"  # one for each root directory
STAGING_DIRECTORY_NAME = ".animawake-change"


@dataclass(frozen=True)
class _FileSwap:
    path: Path
    backup_path: Path
    staged_path: Path
    file_change: FileChange

    @property
    def is_applied(self) -> bool:
        if self.file_change.after is None:
            return self.backup_path.exists()
        return not self.staged_path.exists() and (self.backup_path if self.file_change.before else self.path).exists()

    def try_apply(self) -> bool:
        """Return False, with no change, if the file is no longer at the version that the change expects."""
        if not _has_version(self.path, self.file_change.before):
            return False
        if self.file_change.after:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.staged_path.replace(self.path)
        else:
            self.path.replace(self.backup_path)
        return True

    def roll_back(self) -> None:
        if self.file_change.before:
            self.backup_path.replace(self.path)
        else:
            self.path.unlink()


@dataclass(frozen=True)
class _FileTransaction:
    """Stored as JSON in the recovery file."""

    root: Path
    change: ChangeSet

    @property
    def staging_directory(self) -> Path:
        return self.root / STAGING_DIRECTORY_NAME

    @property
    def swap_marker(self) -> Path:
        """Exists from the end of staging until the last swap is verified."""
        return self.staging_directory / "swapping"

    def list_swaps(self) -> list[_FileSwap]:
        """Return the creations, then the edits, then the removals."""
        file_changes = sorted(self.change.files, key=lambda file: (file.before is not None, file.after is None))
        return [
            _FileSwap(
                path=resolve_note_path(self.root, file_change.path),
                backup_path=self.staging_directory / f"{index}.old",
                staged_path=self.staging_directory / f"{index}.new",
                file_change=file_change,
            )
            for index, file_change in enumerate(file_changes)
        ]


def resolve_note_path(root: Path, path: str) -> Path:
    """Return `root / path` if it is a visible note under `root` with no symbolic link. `root` must be resolved."""
    note_path = root / path
    is_hidden = any(part.startswith(".") for part in Path(path).parts)
    is_note = note_path.suffix.lower() in NOTE_SUFFIXES
    if is_hidden or not is_note or not note_path.is_relative_to(root) or note_path.resolve() != note_path:
        raise PermissionDeniedError(
            f"The repair's path {path[:200]!r} is not a note inside the source's directory", "reject the repair"
        )
    return note_path


def read_expected_texts(root: Path, change_set: ChangeSet) -> TextsByPath | None:
    """Return the texts of the files, or None unless each is at its `before` version."""
    contents = {file.path: _read_content(resolve_note_path(root, file.path)) for file in change_set.files}
    if all(_matches_version(contents[file.path], file.before) for file in change_set.files):
        return {path: None if content is None else content.decode() for path, content in contents.items()}
    return None


def apply_change_set(home: AppPaths, root: Path, change_set: ChangeSet) -> None:
    """Raise `ConflictError`, with no file changed, if the user has edited one of the files."""
    try:
        with _create_lock(home):
            recovery_path = home.get_data_path(RECOVERY_FILE_TEMPLATE.format(compute_digest(bytes(root))[:16]))
            _finish_transaction(recovery_path)
            if old_texts := read_expected_texts(root, change_set):
                transaction = _FileTransaction(root, change_set)
                is_applied = _run_transaction(recovery_path, transaction, change_set.build_new_texts(old_texts))
            else:  # a process may have applied it, and been killed before it recorded that
                is_applied = bool(read_expected_texts(root, change_set.build_inverse()))
    except OSError as error:
        raise UnavailableError(
            f"The directory {root} can't be written ({error.strerror})", "correct that and try again"
        ) from None
    if not is_applied:
        raise ConflictError("A note was edited after this repair was planned, so your edit was kept")


def recover_interrupted_edits(home: AppPaths) -> None:
    """Finish each transaction that a killed process left incomplete."""
    for recovery_path in home.data_directory.glob(RECOVERY_FILE_TEMPLATE.format("*")):
        with _create_lock(home), contextlib.suppress(OSError, PermissionDeniedError):  # the next process retries
            _finish_transaction(recovery_path)


def _run_transaction(recovery_path: Path, transaction: _FileTransaction, new_texts: TextsByPath) -> bool:
    """Return whether it was committed."""
    swaps = transaction.list_swaps()
    shutil.rmtree(transaction.staging_directory, ignore_errors=True)
    write_atomically(recovery_path, TypeAdapter(_FileTransaction).dump_json(transaction))
    try:
        transaction.staging_directory.mkdir(mode=0o700)
        for swap in swaps:
            _stage_file(transaction.root, swap, new_texts[swap.file_change.path])
        transaction.swap_marker.touch()
        if not all(swap.try_apply() for swap in swaps):
            return False
        # An editor that writes in place during the swaps changes the old file, which is now at `backup_path`.
        if not all(_has_version(swap.backup_path, swap.file_change.before) for swap in swaps):
            return False
        transaction.swap_marker.unlink()
        return True
    finally:
        _finish_transaction(recovery_path)


def _stage_file(root: Path, swap: _FileSwap, new_text: str | None) -> None:
    file_change = swap.file_change
    if file_change.before and not swap.path.stat().st_mode & stat.S_IWUSR:
        raise PermissionDeniedError(
            f"The note {file_change.path[:200]!r} is read-only", "make it writable, or reject the repair"
        )
    if file_change.after is None:
        return
    write_atomically(swap.staged_path, (new_text or "").encode())
    # A new page gets the permissions of the page that its text is copied from.
    mode_sources = [swap.path, *(root / piece[0] for piece in file_change.after.pieces if isinstance(piece, tuple))]
    if mode_source := next(filter(Path.exists, mode_sources), None):
        shutil.copymode(mode_source, swap.staged_path)
    if file_change.before:
        try:
            os.link(swap.path, swap.backup_path)
        except OSError:  # FAT and some network drives have no hard links
            shutil.copy2(swap.path, swap.backup_path)


def _finish_transaction(recovery_path: Path) -> None:
    """Roll any uncommitted swaps back or forward, then delete the staging directory and `recovery_path`."""
    if (content := _read_content(recovery_path)) is None:
        return
    transaction = TypeAdapter(_FileTransaction).validate_json(content)
    if not transaction.root.is_dir():
        return  # its drive is unmounted
    swaps = transaction.list_swaps() if transaction.swap_marker.exists() else []
    applied_swaps = [swap for swap in swaps if swap.is_applied]
    if all(_has_version(swap.path, swap.file_change.after) for swap in applied_swaps):
        for swap in reversed(applied_swaps):
            swap.roll_back()
    else:  # the user has edited the new text, which a rollback would discard
        for swap in swaps:
            if swap not in applied_swaps and not swap.try_apply():
                break
    transaction.swap_marker.unlink(missing_ok=True)
    shutil.rmtree(transaction.staging_directory, ignore_errors=True)
    for directory in sorted(transaction.change.new_folders, reverse=True):
        with contextlib.suppress(OSError, PermissionDeniedError):
            resolve_note_path(transaction.root, f"{directory}/any.md").parent.rmdir()
    recovery_path.unlink()


def _create_lock(home: AppPaths) -> FileLock:
    return FileLock(home.get_data_path("notes-change.lock"))


def _read_content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _matches_version(content: bytes | None, version: FileVersion | None) -> bool:
    if content is None or version is None:
        return content is None and version is None
    return compute_digest(content) == version.digest


def _has_version(path: Path, version: FileVersion | None) -> bool:
    return _matches_version(_read_content(path), version)
