"""Memories and records, whose content is immutable, and the changes that determine their state.

These are plain models, which build twice as fast as SQLModel's. `tables` derives the row types from them.
"""

import hashlib
import json
import secrets
from collections.abc import Mapping
from datetime import datetime
from typing import Any, Generic, TypeVar

from pydantic import BaseModel
from sqlalchemy import JSON, String
from sqlmodel import Field

from animawake.store.enums import Actor, MemoryStatus, Origin
from animawake.store.fields import ACCEPTED_FIELD, AUDIENCE_DETAIL
from animawake.store.keys import DetailKey, StateKey

MEMORY_TOPIC = "memory"  # the topic of a change to a memory; a change to a record has the record's kind
CREATED_FIELD = "created"  # the field of the change that creates a memory or a record
ERASED_FIELD = "erased"  # the field of a change whose memory was forgotten
UNDO_CAUSE = "undo"  # the cause of the changes that undo makes, and a flag on the status of what it archives


# Declared with TypeVar, because the new syntax would infer invariance from the models' attributes.
Body = TypeVar("Body", bound=Mapping[str, object], default=Mapping[str, object], covariant=True)
Private = TypeVar("Private", bound=Mapping[str, object], default=Mapping[str, object], covariant=True)


class MemoryContent(BaseModel):
    id: str
    kind: str
    text: str
    origin: str
    at: datetime
    recorded_at: datetime
    ref: str | None = None
    session: str | None = None
    session_id: str | None = None
    speaker: str | None = None
    project: str | None = None
    lesson: str | None = None
    about: str | None = None
    supersedes: str | None = None
    sources: list[str] = Field(default=[], sa_type=JSON)  # forgetting any of them forgets this too
    details: dict[str, object] = Field(default={}, sa_type=JSON)

    def get_detail[T](self, key: DetailKey[T]) -> T | None:
        return key.read_value(self.details)

    def is_visible_to(self, audiences: frozenset[str] | None) -> bool:
        """Return whether a reader in `audiences` may read it. None means a person or a dream, who read everything."""
        return audiences is None or str(self.get_detail(AUDIENCE_DETAIL) or "") in ("", *audiences)


class RecordContent(BaseModel, Generic[Body, Private]):
    """A synced item that is not a memory, such as a session, a use, a dream, a proposal or a journal."""

    id: str
    kind: str
    at: datetime
    subject: str | None = None  # an indexed lookup key
    body: Body = Field(default={}, sa_type=JSON)  # never memory text
    memories: list[str] = Field(default=[], sa_type=JSON)
    private: Private | None = Field(default=None, sa_type=JSON)  # erased when any of `memories` is forgotten


class MaterializedState(BaseModel):
    """Computed from the change log, and stored beside the content so that one read returns both."""

    position: int = 0  # of its creation in this store's change log
    status: str = MemoryStatus.CURRENT.value
    state: dict[str, object] = Field(default={}, sa_type=JSON)  # each field's winning value

    def get_field[T](self, key: StateKey[T]) -> T | None:
        return key.read_value(self.state)

    def list_field_suffixes(self, key: StateKey[Any]) -> list[str]:
        """Return the suffix of each field `key:suffix` that is set, such as a tag or a linked memory's id."""
        prefix = f"{key}:"
        return [field.removeprefix(prefix) for field in self.state if field.startswith(prefix)]


class Memory(MaterializedState, MemoryContent):
    ended_at: datetime | None = None
    successor: str | None = None  # from its status assertion, whether or not that is effective
    pinned: bool = False
    salience: float | None = None

    @property
    def is_trusted(self) -> bool:
        """Text from outside reaches wisdom and the startup text only once a person has accepted it."""
        return self.origin != Origin.OUTSIDE or bool(self.get_field(ACCEPTED_FIELD))


class Record(MaterializedState, RecordContent[Body, Private], Generic[Body, Private]):
    pass


class Change(BaseModel):
    id: str
    topic: str
    subject: str
    field: str
    value: Any = Field(default=None, sa_type=JSON)  # None clears the field
    actor: Actor = Field(sa_type=String)
    at: datetime
    replaces: list[str] = Field(default=[], sa_type=JSON)
    dream: str | None = None
    cause: str | None = None  # the step or the proposal
    position: int = Field(default=0, exclude=True)


class Entry(BaseModel):
    """A change as it is sent to another store, with the content that it creates."""

    change: Change
    memory: MemoryContent | None = None
    record: RecordContent | None = None

    @classmethod
    def from_creation(cls, change: Change, content: Content) -> Entry:
        if isinstance(content, MemoryContent):
            return cls(change=change, memory=content)
        return cls(change=change, record=content)


Content = MemoryContent | RecordContent


def strip_state(item: Content) -> Content:
    """Return the content of `item` without its state, which each store computes itself."""
    model = MemoryContent if isinstance(item, MemoryContent) else RecordContent
    return model(**{name: getattr(item, name) for name in model.model_fields})


def get_topic(item: Content) -> str:
    return MEMORY_TOPIC if isinstance(item, MemoryContent) else item.kind


def list_referenced_ids(item: Content) -> list[str]:
    """Return the ids of the memories whose tombstones also erase `item`, or its private body."""
    return item.sources if isinstance(item, MemoryContent) else item.memories


def get_content_hash(item: Content) -> tuple[str, str]:
    """Return the sort key of two contents with one id. The lower wins on every store; no private body sorts first."""
    fields = strip_state(item).model_dump()
    private = fields.pop("private", None)
    fields |= {name: value.timestamp() for name, value in fields.items() if isinstance(value, datetime)}
    return derive_id(fields), "" if private is None else derive_id(private)


def generate_id() -> str:
    return secrets.token_hex(10)


def derive_id(*inputs: object) -> str:
    """Return an id that is equal on every store for equal `inputs`."""
    return hashlib.sha256(json.dumps(inputs, sort_keys=True, default=str).encode()).hexdigest()[:20]


def compute_fingerprint(text: str) -> str:
    """Return a hash that identifies a forgotten `text`, whatever its letter case and whitespace."""
    return derive_id(text.casefold().split())
