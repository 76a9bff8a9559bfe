"""The subjects and relations that one memory mentions, and the record that stores them."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, TypedDict

from animawake.nlp.relations import RelationMention
from animawake.store.entity_store import EntityStore
from animawake.store.items import Memory, RecordContent
from animawake.store.record_types import NoFields, RecordType


class SubjectMention(NamedTuple):
    """One memory's mention of a subject. It is stored as a list, in field order."""

    name: str
    kind: str  # a `SubjectKind`
    is_kind_explicit: bool  # the text states the kind, which outweighs a predicted one
    is_certain: bool  # False if the name may be a common word


class AnnotationPrivate(TypedDict):
    mentions: list[list[str | bool]]  # of `SubjectMention`
    claims: list[list[str | bool]]  # of `RelationMention`


ANNOTATION_RECORD = RecordType[NoFields, AnnotationPrivate]("reading")  # subject: the memory


@dataclass(frozen=True, slots=True)
class MemoryAnnotation:
    memory_id: str
    at: datetime
    ended_at: datetime | None  # when the memory was superseded
    speaker: str | None
    session_id: str | None
    mentions: list[SubjectMention]
    relations: list[RelationMention]

    @property
    def is_current(self) -> bool:
        return self.ended_at is None


def derive_annotation_id(entity_store: EntityStore, memory_id: str) -> str:
    return entity_store.derive_id(ANNOTATION_RECORD, memory_id)


def create_annotation_record(
    entity_store: EntityStore, memory: Memory, mentions: list[SubjectMention], relations: list[RelationMention]
) -> RecordContent[NoFields, AnnotationPrivate]:
    """Return an unwritten record. The names are all in its private body, so forgetting `memory` erases them."""
    private = AnnotationPrivate(
        mentions=[list(mention) for mention in mentions], claims=[list(relation) for relation in relations]
    )
    record_id = derive_annotation_id(entity_store, memory.id)
    return ANNOTATION_RECORD.create_record(
        record_id, memory.at, body={}, subject=memory.id, memory_ids=[memory.id], private=private
    )
