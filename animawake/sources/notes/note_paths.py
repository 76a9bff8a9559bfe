"""Normalizes and classifies the paths of notes. A path is relative to the source's root, with forward slashes."""

import posixpath
import re
import unicodedata
from contextlib import suppress
from datetime import datetime
from pathlib import Path

NOTE_SUFFIXES = (".md", ".markdown")
# Programs and readers find these by name, so they need no inbound link.
ENTRY_PAGE_NAMES = frozenset(
    {"readme", "index", "_index", "home", "memory", "claude", "agents", "changelog", "contributing", "skill"}
)

_DATE_PATTERN = re.compile(r"(19[89]\d|20\d\d)(?:[-_. ](\d\d?)[-_. ](\d\d?)|(\d\d)(\d\d))(?!\d)")
_PERIOD_PATTERN = re.compile(r"\d{4}-(\d\d|W\d\d|Q\d)")


def normalize_text(text: str) -> str:
    """Fold case and no-break spaces, as editors do, and compose accents, which macOS stores decomposed."""
    return unicodedata.normalize("NFC", text).casefold().replace("\xa0", " ")


def normalize_name(name: str) -> str:
    """Return a key that is equal for the names or paths that editors treat as equal, with or without `.md`."""
    return normalize_text(name).removesuffix(".md")


def normalize_settings_path(root: Path, settings_path: str) -> str:
    """Return `settings_path`, in any spelling, relative to `root`. The empty string is `root` itself."""
    path = Path(settings_path.strip().replace("\\", "/"))
    with suppress(ValueError, RuntimeError):
        path = path.expanduser().relative_to(root)
    return posixpath.normpath("/" + path.as_posix().strip("/"))[1:]


def get_stem(path: str) -> str:
    return re.sub(r"(?i)\.(md|markdown)$", "", posixpath.basename(path))


def parse_note_date(path: str) -> datetime | None:
    """Return local noon on the date in the name of a daily note, or None for any other note."""
    if match := _DATE_PATTERN.match(get_stem(path)):
        year, month, day = map(int, filter(None, match.groups()))
        with suppress(ValueError):
            return datetime(year, month, day, 12).astimezone()
    return None


def is_dated_note(path: str) -> bool:
    """Return whether the note is named for a day, a week, a month or a quarter."""
    return bool(_PERIOD_PATTERN.match(get_stem(path)) or parse_note_date(path))


def is_entry_page(path: str) -> bool:
    return normalize_name(get_stem(path)) in ENTRY_PAGE_NAMES
