"""Memories that a person has shared with an entity's siblings. They are never copied, so a revocation is final."""

from collections.abc import Sequence
from datetime import datetime
from typing import TypedDict

from pydantic import BaseModel

from animawake import clock
from animawake.store.entity_store import EntityStore
from animawake.store.enums import MemoryStatus
from animawake.store.fields import MEMORY_STATUS_FIELD
from animawake.store.items import Memory, Record, RecordContent, derive_id, generate_id
from animawake.store.record_types import NoFields, RecordType


class GrantBody(TypedDict):
    revision: str  # of the memory, when it was shared
    document: str | None  # set if the memory is shared as a public document


GRANT_RECORD = RecordType[GrantBody, NoFields]("grant")  # subject: the memory


class SharedMemory(BaseModel):
    id: str
    entity: str  # the owner's name
    text: str
    at: datetime
    ref: str | None
    origin: str
    public: bool


def create_grant_record(
    entity_store: EntityStore, memory: Memory, document: str | None = None
) -> RecordContent[GrantBody, NoFields]:
    body = GrantBody(revision=_compute_revision(entity_store, memory), document=document)
    return GRANT_RECORD.create_record(generate_id(), clock.now(), subject=memory.id, body=body)


def list_shared_memories(
    entity_store: EntityStore, grants: Sequence[Record[GrantBody, NoFields]]
) -> list[SharedMemory]:
    """Return the memories for which `grants` are still valid."""
    memories = entity_store.get_memories(str(grant.subject) for grant in grants)
    shared_memories = {}
    for grant in grants:
        memory = memories.get(str(grant.subject))
        if not memory or memory.status != MemoryStatus.CURRENT:
            continue
        if grant.body["revision"] == _compute_revision(entity_store, memory):
            is_public = bool(grant.body["document"])
            shared_memories[memory.id] = SharedMemory(**vars(memory), entity=entity_store.name, public=is_public)
    return list(shared_memories.values())


def _compute_revision(entity_store: EntityStore, memory: Memory) -> str:
    """Hash the text and the status changes, so that neither undo nor restore makes a grant valid again."""
    history = entity_store.get_history([memory.id])
    return derive_id(memory.text, sorted(change.id for change in history if change.field == MEMORY_STATUS_FIELD))
