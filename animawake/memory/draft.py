"""A memory that is not yet stored, from any front end or file."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from animawake.store.enums import MemoryKind, Origin

MAX_TEXT_LENGTH = 200_000  # characters; importers split what is longer


@dataclass(frozen=True, slots=True, kw_only=True)
class Draft:
    text: str
    kind: MemoryKind = MemoryKind.TRACE
    origin: Origin = Origin.IMPORTED
    id: str | None = None  # set by imports and dreams, which derive it from their inputs
    at: datetime | None = None  # the time that it is about; now, if unknown
    ref: str | None = None
    session: str | None = None  # the session's name in its source
    session_id: str | None = None
    speaker: str | None = None
    project: str | None = None
    lesson: str | None = None
    about: str | None = None
    audience: str | None = None  # who the conversation was with, if it is private to them
    tags: tuple[str, ...] = ()
    pinned: bool = False
    supersedes: str | None = None
    evidence: tuple[str, ...] = ()  # the memories that the text derives from: forgetting one forgets this too
    details: dict[str, Any] = field(default_factory=dict)  # immutable metadata, such as a note's file and heading
