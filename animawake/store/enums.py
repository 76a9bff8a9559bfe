"""The closed sets of values that are stored and synced. Light enough for the command line to import."""

from enum import StrEnum


class Actor(StrEnum):
    PERSON = "person"
    AGENT = "agent"
    DREAM = "dream"


class MemoryKind(StrEnum):
    TRACE = "trace"
    FACT = "fact"
    INSIGHT = "insight"
    OBSERVATION = "observation"
    WISDOM = "wisdom"
    CONNECTION = "connection"
    REFLECTION = "reflection"


class Origin(StrEnum):
    PERSON = "person"
    AGENT = "agent"
    IMPORTED = "imported"
    OUTSIDE = "outside"
    DREAM = "dream"


class MemoryStatus(StrEnum):
    CURRENT = "current"
    SUPERSEDED = "superseded"
    MERGED = "merged"
    ARCHIVED = "archived"


class RecordStatus(StrEnum):
    """Dreams and proposals have statuses of their own."""

    CURRENT = "current"  # no status is set
    ARCHIVED = "archived"
    CLOSED = "closed"
    HELD = "held"
    REPLACED = "replaced"
    REVOKED = "revoked"
