"""What a parser receives and returns."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from animawake.memory.draft import Draft
from animawake.sources.importers.files import ImportFile

type JsonObject = dict[str, Any]
# It raises ValueError to have its record skipped, and the message is reported after the file name and line number.
type RecordParser = Callable[[JsonObject, ParseContext], Iterator[Draft | ImportCandidate]]


@dataclass
class ParseContext:
    """The state of parsing one file."""

    file: ImportFile
    line_number: int = 1
    ignored_count: int = 0  # tool outputs and system messages, which are omitted deliberately
    session: str | None = None  # for formats that declare these once, at the start
    project: str | None = None
    is_subagent: bool = False  # the transcript's "user" is another agent
    # The words of the latest outputs of animawake, and of other tools
    memory_outputs: deque[str] = field(default_factory=lambda: deque(maxlen=50))
    tool_outputs: deque[str] = field(default_factory=lambda: deque(maxlen=12))
    day_indexes: set[int] | None = None  # see `dates.find_day_indexes`; None until a date needs it
    released_text: str | None = None  # of the next turn, if redaction changed which of its sentences are kept
    redaction_count: int = 0  # secrets that were redacted before a split, and are in no candidate yet


@dataclass(frozen=True)
class ImportCandidate:
    """A draft, and what `identity` needs to determine whether it was imported before."""

    draft: Draft
    released_draft: Draft | None  # what version 0.1.0 made of the same input; None if it made nothing
    discriminator: object = None  # JSON that distinguishes drafts with one text, ref and time; None if those suffice
    is_supplement: bool = False  # 0.1.0 omitted it, and `released_draft` is a statement of the same document
    redaction_count: int = 0
