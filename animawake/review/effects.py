"""What a proposal does, as data. Field names are hashed into a proposal's seal and id, so they can't change."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, field_validator

from animawake.memory.commands import store_drafts
from animawake.memory.context import EntityContext
from animawake.memory.draft import Draft
from animawake.review.file_effects import ChangeDescription, EditFiles
from animawake.store.enums import MemoryStatus
from animawake.store.fields import MEMORY_STATUS_FIELD, PINNED_FIELD
from animawake.store.items import Memory
from animawake.store.keys import StateKey
from animawake.store.writer import Writer
from animawake.text.redaction import redact_json


class AddMemory(BaseModel, frozen=True):
    """Stores a memory. Its id is derived, so that two stores that apply this effect create the same memory."""

    do: Literal["add"] = "add"
    draft: Draft

    @field_validator("draft")
    @classmethod
    def _redact_draft(cls, draft: Draft) -> Draft:
        if not draft.id:
            raise ValueError(f"draft.id is {draft.id!r}, but a proposed memory needs a derived id")
        text, lesson, details = redact_json([draft.text, draft.lesson, draft.details])[0]
        return replace(draft, text=text, lesson=lesson, details=details)

    def check_precondition(self, entity_context: EntityContext) -> bool:
        return not entity_context.entity_store.find_forgotten_ids([str(self.draft.id)])

    def apply_effect(self, entity_context: EntityContext, writer: Writer) -> None:
        store_drafts(writer, [self.draft])

    def check_postcondition(self, entity_context: EntityContext) -> bool:
        return _find_memory(entity_context, str(self.draft.id)) is not None

    def describe_changes(self, entity_context: EntityContext) -> list[ChangeDescription]:
        return [ChangeDescription(subject=str(self.draft.id), what=f"new {self.draft.kind}", after=self.draft.text)]


class HideMemory(BaseModel, frozen=True):
    """Sets the status of a current memory. A merged memory's tags, uses and sources count for its successor."""

    do: Literal["hide"] = "hide"
    memory: str
    status: Literal[MemoryStatus.SUPERSEDED, MemoryStatus.MERGED, MemoryStatus.ARCHIVED]
    successor: str | None = None

    def check_precondition(self, entity_context: EntityContext) -> bool:
        memory = _find_memory(entity_context, self.memory)
        return memory is not None and memory.status == MemoryStatus.CURRENT

    def apply_effect(self, entity_context: EntityContext, writer: Writer) -> None:
        memories = entity_context.entity_store.get_memories([self.memory, self.successor or ""])
        memory = memories[self.memory]
        successor = memories.get(self.successor or "")
        ended_at = None
        if successor and self.status == MemoryStatus.SUPERSEDED:
            ended_at = max(memory.at, min(successor.at, successor.recorded_at))
        writer.hide_memory(memory.id, self.status, self.successor, ended_at)
        if successor and memory.pinned:
            writer.set_field(successor.id, PINNED_FIELD, True)

    def check_postcondition(self, entity_context: EntityContext) -> bool:
        memory_ids = {self.memory, self.successor or self.memory}
        memories = entity_context.entity_store.get_memories(memory_ids)
        return memories.keys() == memory_ids and memories[self.memory].status == self.status

    def describe_changes(self, entity_context: EntityContext) -> list[ChangeDescription]:
        status = format_hidden_status(self.status, self.successor and self.successor[:8])
        return [
            ChangeDescription(subject=self.memory, what=MEMORY_STATUS_FIELD, before=MemoryStatus.CURRENT, after=status)
        ]


class SetField(BaseModel, frozen=True):
    """Sets a field of a memory, which must still have the value `was`, or already have `value`."""

    do: Literal["set"] = "set"
    memory: str
    field: str
    value: Any
    was: Any = None

    @property
    def _state_key(self) -> StateKey[object]:
        return StateKey[object](self.field)

    def check_precondition(self, entity_context: EntityContext) -> bool:
        memory = _find_memory(entity_context, self.memory)
        return memory is not None and memory.get_field(self._state_key) in (self.was, self.value)

    def apply_effect(self, entity_context: EntityContext, writer: Writer) -> None:
        writer.set_field(self.memory, self._state_key, self.value)

    def check_postcondition(self, entity_context: EntityContext) -> bool:
        memory = _find_memory(entity_context, self.memory)
        return memory is not None and memory.get_field(self._state_key) == self.value

    def describe_changes(self, entity_context: EntityContext) -> list[ChangeDescription]:
        before = None if self.was is None else str(self.was)
        after = None if self.value is None else str(self.value)
        return [ChangeDescription(subject=self.memory, what=self.field, before=before, after=after)]


Effect = Annotated[AddMemory | HideMemory | SetField | EditFiles, Field(discriminator="do")]


def format_hidden_status(status: str, successor_label: str | None) -> str:
    """Return, for example, "merged into 1a2b3c4d"."""
    preposition = "into" if status == MemoryStatus.MERGED else "by"
    return f"{status} {preposition} {successor_label}" if successor_label else str(status)


def _find_memory(entity_context: EntityContext, memory_id: str) -> Memory | None:
    return entity_context.entity_store.get_memories([memory_id]).get(memory_id)
