"""An entity's views of its siblings. They are its own records, so no other entity can read them."""

from datetime import datetime
from typing import TypedDict

from pydantic import BaseModel

from animawake.memory import queries
from animawake.memory.context import EntityContext
from animawake.store.entity_store import EntityStore
from animawake.store.enums import MemoryStatus, RecordStatus
from animawake.store.record_types import NoFields, RecordType


class SiblingViewPrivate(TypedDict):
    text: str


# subject: the sibling; memories: the observations
SIBLING_VIEW_RECORD = RecordType[NoFields, SiblingViewPrivate]("view")


class SiblingView(BaseModel):
    sibling: str
    text: str
    at: datetime
    evidence: list[str]


def list_sibling_views(entity_context: EntityContext) -> list[SiblingView]:
    """Return each sibling's latest view, unless one of its observations is forgotten, not current or not readable."""
    entity_store = entity_context.entity_store
    views = []
    for sibling in queries.list_record_subjects(entity_store, SIBLING_VIEW_RECORD):
        for record in entity_store.list_records(
            SIBLING_VIEW_RECORD, subject=sibling, status=RecordStatus.CURRENT, limit=1
        ):
            if record.private and _are_all_current(entity_store, record.memories):
                text = record.private["text"]
                views.append(SiblingView(sibling=sibling, text=text, at=record.at, evidence=record.memories))
    return views


def _are_all_current(entity_store: EntityStore, memory_ids: list[str]) -> bool:
    return all(memory.status == MemoryStatus.CURRENT for memory in entity_store.get_memories(memory_ids).values())
