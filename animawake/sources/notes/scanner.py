"""Lists a notes directory. A note is read only if its size or timestamps have changed since the previous scan."""

import codecs
import os
import posixpath
import re
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from animawake.errors import UnavailableError
from animawake.settings import NotesSource
from animawake.sources.markdown import parse_front_matter
from animawake.sources.notes import mounts
from animawake.sources.notes.change import compute_digest
from animawake.sources.notes.ignore import IgnoreRules
from animawake.sources.notes.note_paths import ENTRY_PAGE_NAMES, NOTE_SUFFIXES, normalize_name
from animawake.sources.notes.syntax import NoteLink, ParsedNote
from animawake.text.decoding import DecodingError, decode_text
from animawake.text.redaction import redact_secrets

MAX_FILES = 200_000
MAX_NOTE_BYTES = 2_000_000
FILING_PAGE_TYPE = "filing"  # of the pages that list orphans

_SKIPPED_NAME_PATTERN = re.compile(
    r"^\.|^(node_modules|__pycache__|site-packages|lost\+found|\$RECYCLE\.BIN|System Volume Information)$"
    r"|[\x00-\x1f\ud800-\udfff]"
)
_TEMPLATE_DIRECTORY_PATTERN = re.compile(r"(^|/)[^a-z/]*templates/", re.IGNORECASE)

FileStamp = tuple[int, int, int]  # st_size, st_mtime_ns, st_ctime_ns


@dataclass(frozen=True)
class PageMetadata:
    """What the linter needs of a note, which excludes its prose. Stored as JSON, so field names can't change."""

    digest: str
    body: str  # a digest that ignores front matter and whitespace; empty for an empty page
    words: int  # the word count
    links: tuple[NoteLink, ...]
    aliases: tuple[str, ...]
    keys: tuple[str, ...]  # the front matter keys that have a value
    type: str | None
    identity: str | None  # a digest of the id in its front matter
    untidy: bool  # it has extra whitespace
    utf8: bool  # any other note is neither stored nor written
    template: bool

    @property
    def is_managed(self) -> bool:
        """Whether a program defines its format, as for a Kanban board. Only its links are ever repaired."""
        return self.template or self.type == FILING_PAGE_TYPE or any(key.endswith("-plugin") for key in self.keys)

    @property
    def has_content(self) -> bool:
        return not (self.template or self.type == FILING_PAGE_TYPE or "excalidraw-plugin" in self.keys)


@dataclass
class Listing:
    """The result of a scan, by path. Stored as JSON for the next scan, so field names can't change."""

    stamps: dict[str, FileStamp] = field(default_factory=dict)  # of every file
    pages: dict[str, PageMetadata] = field(default_factory=dict)
    unread: set[str] = field(default_factory=set)  # notes that are too large, and entries that can't be opened
    gone: dict[str, str | None] = field(default_factory=dict)  # the new path of each missing file; None if deleted
    directories: dict[str, mounts.DirectoryIdentity] = field(default_factory=dict)
    offline: set[str] = field(default_factory=set)  # subdirectories whose entries are those of the previous scan
    ignore_digest: str | None = None  # of the patterns that the stored memories were last checked against

    def omit_paths(self, is_omitted: Callable[[str], bool]) -> Listing:
        """Return a copy without the files for which `is_omitted` is true, and without one scan's failures."""
        return replace(
            self,
            stamps={path: stamp for path, stamp in self.stamps.items() if not is_omitted(path)},
            pages={path: page for path, page in self.pages.items() if not is_omitted(path)},
            gone={
                old_path: new_path
                for old_path, new_path in self.gone.items()
                if not (is_omitted(old_path) or (new_path and is_omitted(new_path)))
            },
            unread=set(),
            offline=set(),
        )

    def list_notes(self) -> set[str]:
        return {path for path in self.stamps if path.lower().endswith(NOTE_SUFFIXES)}


def get_root_directory(source: NotesSource) -> Path:
    root = source.path.expanduser().resolve()
    if not root.is_dir():
        raise UnavailableError(
            f"The directory {source.path} does not exist", "connect its drive, or remove that source"
        )
    return root


def is_obsidian_vault(root: Path) -> bool:
    return (root / ".obsidian").is_dir()


def scan_directory(source: NotesSource, previous_listing: Listing) -> tuple[Listing, list[str]]:
    """Return a listing with the metadata of the unchanged notes, and the paths of the others, for `read_note`."""
    root = get_root_directory(source)
    rules = IgnoreRules(root, source.ignore)
    listing = Listing(gone=dict(previous_listing.gone), ignore_digest=previous_listing.ignore_digest)
    _walk_directories(root, rules, listing)

    notes = listing.list_notes()
    previous_notes = {path for path in previous_listing.list_notes() if path in notes or not rules.excludes_file(path)}
    listing.offline = mounts.find_unmounted_directories(
        previous_notes, notes, previous_listing.directories, listing.directories
    )
    if "" in listing.offline:
        raise UnavailableError(
            f"The directory {source.path} is an empty mount point", "connect its drive, or remove that source"
        )
    listing.offline |= listing.unread & mounts.list_directories(previous_notes)
    _retain_offline_entries(previous_listing, listing)

    stale_paths = []
    offline_prefixes = tuple(listing.offline)
    for path, stamp in sorted(listing.stamps.items()):
        if path in previous_listing.pages and previous_listing.stamps.get(path) == stamp:
            listing.pages[path] = previous_listing.pages[path]
        elif path in notes and not path.startswith(offline_prefixes):
            stale_paths.append(path)
    return listing, stale_paths


def read_note(root: Path, listing: Listing, path: str) -> str | None:
    """Add the note's metadata to `listing`, and return its text, or None if it can't be read or decoded."""
    size, modified_ns, _ = listing.stamps[path]
    try:
        content = (root / path).read_bytes() if size <= MAX_NOTE_BYTES else None
    except OSError:
        content = None
    if content is None:
        listing.unread.add(path)
        return None
    # A second edit within the file system's timestamp resolution would leave the same stamp, so invalidate it.
    resolution_ns = 2e9 if modified_ns % 1_000_000_000 == 0 else 1e7
    if abs(time.time_ns() - modified_ns) < resolution_ns:
        listing.stamps[path] = (size, modified_ns, 0)
    try:
        text = decode_text(content, path)
    except DecodingError:
        listing.pages[path] = replace(_build_page_metadata(root, path, content, ""), utf8=False)
        return None
    # A repair's offsets count the byte-order mark, which it writes back.
    byte_order_mark = "\ufeff" if content.startswith(codecs.BOM_UTF8) else ""
    listing.pages[path] = _build_page_metadata(root, path, content, byte_order_mark + text)
    return text


def detect_moves(previous_listing: Listing, listing: Listing) -> None:
    """Update `listing.gone`. A file has moved if exactly one new file has its id, its content, or else its name."""
    new_paths_by_key = defaultdict(list)
    for path in listing.stamps.keys() - previous_listing.stamps.keys():
        for match_key in _list_match_keys(listing, path):
            new_paths_by_key[match_key].append(path)
    moves = listing.gone
    for path in previous_listing.stamps.keys() - listing.stamps.keys():
        candidates = (new_paths_by_key[match_key] for match_key in _list_match_keys(previous_listing, path))
        moves[path] = next((paths[0] for paths in candidates if len(paths) == 1), None)
    # Follow a file that has moved again, and drop a path that exists again.
    listing.gone = {
        old_path: new_path if new_path is None or new_path in listing.stamps else moves.get(new_path)
        for old_path, new_path in moves.items()
        if old_path not in listing.stamps
    }


def _list_match_keys(listing: Listing, path: str) -> list[str]:
    """Return the keys that identify the file after a move, the most reliable first."""
    page = listing.pages.get(path)
    name = normalize_name(posixpath.basename(path))
    match_keys = []
    if page and page.identity:
        match_keys.append(f"id/{page.identity}")
    if page and page.body:
        match_keys.append(page.digest)
    if name not in ENTRY_PAGE_NAMES:
        match_keys.append(f"name/{name}")
    return match_keys


def _build_page_metadata(root: Path, path: str, content: bytes, text: str) -> PageMetadata:
    note = ParsedNote(text)
    front_matter = parse_front_matter(text) or {}
    words = note.body.split()
    aliases = [*front_matter.get("aliases", ()), *front_matter.get("alias", ())]
    identity = "".join(front_matter.get("id") or front_matter.get("uid") or front_matter.get("uuid") or ())
    if identity and not (len(identity) > 5 and re.search(r"\d", identity)):
        identity += f" in {posixpath.dirname(path)}"  # an id such as `intro` or `1` is unique only in its directory
    return PageMetadata(
        digest=compute_digest(content),
        body=compute_digest(" ".join(words).encode()) if words else "",
        words=len(words),
        links=tuple(link for link in note.iter_links() if not redact_secrets(f"{link.target}#{link.fragment}")[1]),
        aliases=tuple(alias for alias in aliases if not redact_secrets(alias)[1]),
        keys=tuple(key for key, values in front_matter.items() if any(values)),
        type=next(iter(front_matter.get("type", ())), "").casefold() or None,
        identity=compute_digest(identity.encode()) if identity else None,
        untidy=bool(note.list_whitespace_edits()),
        utf8=True,
        template=bool(_TEMPLATE_DIRECTORY_PATTERN.search(path)) and is_obsidian_vault(root),
    )


def _walk_directories(root: Path, rules: IgnoreRules, listing: Listing) -> None:
    """Add every regular file to `listing`. No symbolic link or junction is followed, so all are inside `root`."""
    pending_directories = [""]
    entry_count = 0
    while pending_directories:
        directory = pending_directories.pop()
        try:
            identity = mounts.read_identity(root / directory)
            visible_entries = [entry for entry in os.scandir(root / directory) if _is_visible(directory, entry, rules)]
            entries = [(entry, entry.stat(follow_symlinks=False)) for entry in visible_entries]
        except OSError as error:
            if not directory:
                raise UnavailableError(
                    f"The directory {root} can't be listed ({error.strerror})", "check its permissions"
                ) from None
            listing.unread.add(directory)
            continue
        listing.directories[mounts.get_directory_key(directory)] = identity
        entry_count += len(entries)
        if entry_count > MAX_FILES:
            raise UnavailableError(
                f"The directory {root} has over {MAX_FILES:,} files", "add a subdirectory instead, or use `ignore`"
            )
        for entry, status in entries:
            if entry.is_file(follow_symlinks=False):
                listing.stamps[directory + entry.name] = (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            elif entry.is_dir(follow_symlinks=False) and Path(entry).resolve() == Path(entry):
                pending_directories.append(f"{directory}{entry.name}/")


def _is_visible(directory: str, entry: os.DirEntry[str], rules: IgnoreRules) -> bool:
    path = directory + entry.name + ("/" if entry.is_dir(follow_symlinks=False) else "")
    return not _SKIPPED_NAME_PATTERN.search(entry.name) and not rules.excludes_entry(path)


def _retain_offline_entries(previous_listing: Listing, listing: Listing) -> None:
    """Replace what `listing` has under its `offline` directories with what `previous_listing` had there."""
    if not (prefixes := tuple(listing.offline)):
        return
    retained_stamps = {path: stamp for path, stamp in previous_listing.stamps.items() if path.startswith(prefixes)}
    online_stamps = {path: stamp for path, stamp in listing.stamps.items() if not path.startswith(prefixes)}
    listing.stamps = online_stamps | retained_stamps
    listing.unread |= listing.offline
    for directory in mounts.list_directories(retained_stamps):
        if directory.startswith(prefixes):
            directory_key = mounts.get_directory_key(directory)
            listing.directories.pop(directory_key, None)
            if identity := previous_listing.directories.get(directory_key):
                listing.directories[directory_key] = identity
