"""A record's kind, with the types of its two JSON bodies. A feature declares its own record types beside its code."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import TypedDict, TypeGuard

from animawake.store.items import Record, RecordContent


class NoFields(TypedDict):
    """The type of an unused body."""


class RecordType[Body: Mapping[str, object], Private: Mapping[str, object]](str):
    """The stored `kind` string itself, with type parameters for mypy to check."""

    __slots__ = ()

    def create_record(
        self,
        record_id: str,
        at: datetime,
        *,
        body: Body,
        subject: str | None = None,
        memory_ids: Iterable[str] = (),
        private: Private | None = None,
    ) -> RecordContent[Body, Private]:
        """Return an unwritten record. Forgetting any of `memory_ids` erases `private`; `body` holds no memory text."""
        return RecordContent(
            id=record_id, kind=str(self), at=at, subject=subject, body=body, memories=list(memory_ids), private=private
        )

    def matches_record(self, record: Record) -> TypeGuard[Record[Body, Private]]:
        return record.kind == self

    def matches_content(self, content: RecordContent) -> TypeGuard[RecordContent[Body, Private]]:
        return content.kind == self


class TombstoneBody(TypedDict, total=False):
    fingerprint: str  # of the forgotten text
    versions: bool  # it also covers the versions of its subject
    record: str  # the id of the record whose names it erases


class SessionBody(TypedDict):
    name: str | None


class JournalPrivate(TypedDict):
    text: str


ENTITY_RECORD = RecordType[NoFields, NoFields]("entity")  # one per entity; its fields are the entity's own
ENTITY_RECORD_ID = "entity"
TOMBSTONE_RECORD = RecordType[TombstoneBody, NoFields]("tombstone")  # subject: the forgotten memory
SESSION_RECORD = RecordType[SessionBody, NoFields]("session")  # subject: the project
JOURNAL_RECORD = RecordType[NoFields, JournalPrivate]("journal")  # subject: the dream

type Tombstone = RecordContent[TombstoneBody, NoFields]
