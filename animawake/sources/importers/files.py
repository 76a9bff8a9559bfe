"""Lists the files at a path, recursing into directories and ZIP archives, and opens them as text."""

import os
from collections.abc import Callable, Iterable, Iterator
from compression.zstd import ZstdError, ZstdFile
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path, PurePath
from typing import IO, TextIO, cast
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from animawake.errors import InvalidInputError, NotFoundError
from animawake.text.decoding import open_text

MAX_FILES = 200_000
MAX_DECOMPRESSED_BYTES = 16 * 2**30
MAX_COMPRESSION_RATIO = 200  # that of chat exports is about 10
SMALL_ARCHIVE_BYTES = 64 * 2**20  # up to this decompressed size, any ratio is accepted

_ZIP_ENCRYPTED_FLAG = 1
_ZIP_EPOCH_YEAR = 1980
# Other programs' dreams, tool output and metadata, which are stored beside importable files.
_EXCLUDED_NAMES = {
    "__macosx",
    "dreams.md",
    "export_manifest.json",
    "message_feedback.json",
    "node_modules",
    "shared_conversations.json",
    "tool-results",
    "user.json",
    "users.json",
}


@dataclass(frozen=True)
class ImportFile:
    path: PurePath  # an archive member's starts with the archive's path
    size: int  # in bytes
    modified_at: datetime
    open_bytes: Callable[[], IO[bytes]]
    is_explicit: bool = False  # the user gave its path, not that of its directory or archive

    @classmethod
    def from_path(cls, path: Path, *, is_explicit: bool = False) -> ImportFile:
        stat_result = path.stat()
        modified_at = datetime.fromtimestamp(int(stat_result.st_mtime), UTC)
        return cls(path, stat_result.st_size, modified_at, lambda: path.open("rb"), is_explicit)

    @property
    def is_compressed(self) -> bool:
        return self.path.suffix.lower() == ".zst"

    @property
    def suffix(self) -> str:
        """The suffix of the content, in lower case: `.jsonl` for `a.jsonl.zst`."""
        return PurePath(self.path.stem if self.is_compressed else self.path).suffix.lower()

    @contextmanager
    def open_text(self) -> Iterator[TextIO]:
        with (
            self.open_bytes() as stream,
            open_text(_decompress_stream(stream, self.size) if self.is_compressed else stream) as text_stream,
        ):
            yield text_stream


def find_files(paths: Iterable[Path], archives: ExitStack) -> list[ImportFile]:
    """Return the files at `paths`. ZIP archives stay open until `archives` closes."""
    files: list[ImportFile] = []
    for path in map(Path.expanduser, paths):
        for file in _expand_path(path, archives):
            files.append(file)
            if len(files) > MAX_FILES:
                raise InvalidInputError(f"{path} contains over {MAX_FILES:,} files", "import a smaller directory")
    return files


def _expand_path(path: Path, archives: ExitStack) -> Iterable[ImportFile]:
    if path.is_dir():
        return _walk_directory(path)
    if not path.is_file():
        raise NotFoundError(f"There is no file or directory at {path}", "check the path")
    if path.suffix.lower() == ".zip":
        return _walk_archive(path, archives)
    return [ImportFile.from_path(path, is_explicit=True)]


def _is_included(name: str) -> bool:
    return name.lower() not in _EXCLUDED_NAMES and (not name.startswith(".") or name == ".claude")


def _walk_directory(root: Path) -> Iterator[ImportFile]:
    for directory, subdirectory_names, file_names in os.walk(root):
        subdirectory_names[:] = sorted(filter(_is_included, subdirectory_names))
        for file_name in sorted(filter(_is_included, file_names)):
            path = Path(directory, file_name)
            if path.is_file() and not path.is_symlink():  # a symlink could point outside `root`
                yield ImportFile.from_path(path)


def _walk_archive(path: Path, archives: ExitStack) -> Iterator[ImportFile]:
    archive_file = ImportFile.from_path(path)
    try:
        archive = archives.enter_context(ZipFile(path))
    except BadZipFile, OSError, ValueError, NotImplementedError:
        raise InvalidInputError(f"{path} can't be read as a ZIP archive", "download it again") from None
    members = [member for member in archive.infolist() if not member.filename.endswith("/")]
    # zipfile never returns more than a member's declared size, so these sizes can be trusted.
    if sum(member.file_size for member in members) > _get_max_decompressed_size(archive_file.size):
        raise _create_size_error(str(path))
    if not all(map(_can_stream_member, members)):
        raise InvalidInputError(
            f"{path} is encrypted, or uses a compression method other than Deflate",
            "extract it and import the directory",
        )
    for member in sorted(members, key=lambda member: member.filename):
        if all(map(_is_included, PurePath(member.filename).parts)):
            member_path = PurePath(path, member.filename.lstrip("/"))
            modified_at = _get_modification_time(member) or archive_file.modified_at
            yield ImportFile(member_path, member.file_size, modified_at, partial(archive.open, member))


def _can_stream_member(member: ZipInfo) -> bool:
    """zipfile bounds the output of each read only for these two compression methods."""
    return not member.flag_bits & _ZIP_ENCRYPTED_FLAG and member.compress_type in (ZIP_STORED, ZIP_DEFLATED)


def _get_modification_time(member: ZipInfo) -> datetime | None:
    """ZIP stores local times, and its epoch or zeros for an unknown time."""
    with suppress(ValueError):
        if member.date_time[0] > _ZIP_EPOCH_YEAR:
            return datetime(*member.date_time).astimezone()
    return None


def _decompress_stream(stream: IO[bytes], compressed_size: int) -> IO[bytes]:
    """Measure the decompressed size first, since a Zstandard frame need not declare it."""
    max_size = _get_max_decompressed_size(compressed_size)
    with suppress(EOFError, ZstdError):  # the reader reports corruption when it reaches it
        if ZstdFile(stream).seek(max_size + 1) > max_size:
            raise _create_size_error("it")
    stream.seek(0)
    return cast(IO[bytes], ZstdFile(stream))


def _get_max_decompressed_size(compressed_size: int) -> int:
    return min(MAX_DECOMPRESSED_BYTES, max(SMALL_ARCHIVE_BYTES, compressed_size * MAX_COMPRESSION_RATIO))


def _create_size_error(source_name: str) -> InvalidInputError:
    return InvalidInputError(
        f"{source_name} decompresses to over {MAX_DECOMPRESSED_BYTES // 2**30} GB "
        f"or {MAX_COMPRESSION_RATIO} times its size",
        "decompress it and import the result",
    )
