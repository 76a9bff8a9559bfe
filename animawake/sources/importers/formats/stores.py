"""Parses other memory stores: mem0, mcp-memory-service, the MCP reference server and Claude.ai's memories."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from pydantic import Field, ValidationError

from animawake.memory.draft import Draft
from animawake.sources.importers.formats import lines
from animawake.sources.importers.formats.base import ImportCandidate, JsonObject, ParseContext
from animawake.sources.importers.formats.fields import (
    EXTRA_FIELDS_DETAIL,
    ExternalRecord,
    NormalizedText,
    Tags,
    Timestamp,
    normalize_text,
)
from animawake.sources.importers.formats.statements import prepare_document, read_markdown_statements
from animawake.store.enums import MemoryKind

_MEM0_INTERNAL_KEYS = ("hash", "updated_at", "score", "structured_attributes", "immutable")
_MEM0_FIELD_NAMES = {"user_id": "speaker", "categories": "tags"}  # mem0's texts omit their subject ("Likes tea")
_MEMORY_SERVICE_INSIGHT_TYPES = ("learning", "insight", "lesson")


class _ReleasedMem0Record(ExternalRecord):
    """The keys that version 0.1.0 read."""

    memory: NormalizedText
    id: NormalizedText | None = None
    created_at: Timestamp | None = None
    user_id: NormalizedText | None = None
    categories: Tags = ()

    def create_draft(self) -> Draft:
        return Draft(
            text=self.memory,
            kind=MemoryKind.FACT,
            at=self.created_at,
            ref=self.id,
            speaker=self.user_id,
            tags=self.categories,
        )


def parse_mem0_record(record: JsonObject, context: ParseContext) -> Iterator[ImportCandidate]:
    renamed_record = {
        key if _MEM0_FIELD_NAMES.get(key) in record else _MEM0_FIELD_NAMES.get(key, key): value
        for key, value in record.items()
        if key not in _MEM0_INTERNAL_KEYS
    }
    row = lines.create_row(renamed_record, context)
    [candidate] = lines.parse_row(replace(row, fields={"kind": MemoryKind.FACT} | row.fields))
    with suppress(ValidationError):
        candidate = replace(candidate, released_draft=_ReleasedMem0Record.model_validate(record).create_draft())
    # In mem0's own dumps, which have a `hash`, the id identifies a memory whose categories or metadata change.
    yield replace(candidate, discriminator=None) if "hash" in record and "id" in record else candidate


class _MemoryServiceRecord(ExternalRecord):
    content: NormalizedText
    content_hash: NormalizedText | None = None
    created_at: Timestamp | None = None
    tags: Tags = ()
    memory_type: NormalizedText | None = None
    metadata: object = None


def parse_memory_service_record(record: JsonObject, context: ParseContext) -> Iterator[Draft]:
    memory = _MemoryServiceRecord.model_validate(record)
    details = {}
    if memory.metadata:
        metadata_line = normalize_text(f"metadata: {json.dumps(memory.metadata, ensure_ascii=False)}")
        details = EXTRA_FIELDS_DETAIL.build_dict([metadata_line])
    yield Draft(
        text=memory.content,
        kind=MemoryKind.INSIGHT if memory.memory_type in _MEMORY_SERVICE_INSIGHT_TYPES else MemoryKind.FACT,
        at=memory.created_at,
        ref=memory.content_hash,
        tags=memory.tags,
        details=details,
    )


class _GraphEntity(ExternalRecord):
    name: NormalizedText
    entity_type: NormalizedText | None = Field(None, alias="entityType")
    observations: tuple[NormalizedText, ...] = ()


class _GraphRelation(ExternalRecord):
    source: NormalizedText = Field(alias="from")
    relation_type: NormalizedText = Field(alias="relationType")
    target: NormalizedText = Field(alias="to")


def parse_graph_record(record: JsonObject, context: ParseContext) -> Iterator[Draft]:
    """Parse an entity or a relation of the MCP reference server's knowledge graph."""
    if record.get("type") == "relation":
        relation = _GraphRelation.model_validate(record)
        text = f"{relation.source} {relation.relation_type} {relation.target}"
        yield Draft(text=text.replace("_", " "), kind=MemoryKind.FACT)
        return
    entity = _GraphEntity.model_validate(record)
    name = entity.name.replace("_", " ")
    tags = (entity.entity_type,) if entity.entity_type else ()
    for observation in filter(None, entity.observations or tags):
        text = observation if observation.startswith(f"{name} ") else f"{name}: {observation}"
        yield Draft(text=text, kind=MemoryKind.FACT, tags=tags)


class _ClaudeMemories(ExternalRecord):
    conversations_memory: str = ""
    project_memories: dict[str, str] = Field(default_factory=dict)


def parse_claude_memories(record: JsonObject, context: ParseContext) -> Iterator[ImportCandidate]:
    memories = _ClaudeMemories.model_validate(record)
    for project_id, text in [(None, memories.conversations_memory), *memories.project_memories.items()]:
        for statement in read_markdown_statements(prepare_document(text), context):
            draft = Draft(text=statement.text, kind=MemoryKind.FACT, ref=project_id)
            yield ImportCandidate(draft, replace(draft, text=statement.released_text), statement.headings)
