"""Shares one entity's memories and documents with its siblings. Only a person can."""

import os
from collections.abc import Container, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from animawake.errors import InvalidInputError, NotFoundError, UnavailableError
from animawake.memory.commands import store_drafts
from animawake.memory.context import EntityContext
from animawake.memory.draft import Draft
from animawake.memory.grants import GRANT_RECORD, GrantBody, SharedMemory, create_grant_record, list_shared_memories
from animawake.search import embedding_cache
from animawake.sources.importers import files, reader
from animawake.sources.importers.formats.base import ImportCandidate, ParseContext
from animawake.sources.importers.released.redaction import redact_as_released
from animawake.store.enums import MemoryKind, MemoryStatus, RecordStatus
from animawake.store.fields import MEMORY_STATUS_FIELD, RECORD_STATUS_FIELD
from animawake.store.items import Record, compute_fingerprint, derive_id
from animawake.store.record_types import NoFields
from animawake.store.writer import Writer
from animawake.text.redaction import redact_json

DOCUMENT_SUFFIXES = (".md", ".markdown", ".txt")

type _Grants = Sequence[Record[GrantBody, NoFields]]


@dataclass(frozen=True)
class SharingApi:
    entity_context: EntityContext

    def share_memory(self, memory_id: str) -> SharedMemory:
        """Share this revision only: an edit is a new memory, which is private until it is shared too."""
        entity_store = self.entity_context.entity_store
        with self.entity_context.begin_write() as writer:
            memory = entity_store.resolve_memory(memory_id)
            if memory.status != MemoryStatus.CURRENT:
                raise InvalidInputError(f"The memory {memory.id[:8]} is {memory.status}", "share the current version")
            writer.add_items([create_grant_record(entity_store, memory)])
            return list_shared_memories(entity_store, self._list_grants(memory.id))[0]

    def publish_document(self, path: str | os.PathLike[str]) -> Sequence[SharedMemory]:
        """Store and share the document's present content, and archive what only its previous version had."""
        entity_store = self.entity_context.entity_store
        document_id = _derive_document_id(path)
        drafts = self._build_drafts(Path(path), document_id)
        memory_ids = [str(draft.id) for draft in drafts]
        with self.entity_context.begin_write() as writer:
            previous_grants = self._list_document_grants(document_id)
            _mark_grants_revoked(writer, previous_grants)
            store_drafts(writer, drafts)
            for memory_id in {str(grant.subject) for grant in previous_grants}.difference(memory_ids):
                writer.hide_memory(memory_id, MemoryStatus.ARCHIVED)
            writer.set_fields(
                MEMORY_STATUS_FIELD.create_edit(memory.id, None)
                for memory in entity_store.get_memories(memory_ids).values()
                if memory.status == MemoryStatus.ARCHIVED
            )
            memories = list(entity_store.get_memories(memory_ids).values())
            writer.add_items(create_grant_record(entity_store, memory, document_id) for memory in memories)
        with suppress(UnavailableError):  # embed them now, so that no sibling's search waits for it
            embedding_cache.get_vectors(self.entity_context, memories)
        return list_shared_memories(entity_store, self._list_document_grants(document_id))

    def revoke_grants(self, id_or_path: str) -> int:
        """Stop sharing a memory or a document, and return the count of memories. The entity itself keeps them."""
        with self.entity_context.begin_write() as writer:
            grants = self._list_document_grants(_derive_document_id(id_or_path))
            if not grants and Path(id_or_path).suffix.lower() not in DOCUMENT_SUFFIXES:
                grants = self._list_grants(self.entity_context.entity_store.resolve_memory(id_or_path).id)
            if not grants:
                raise NotFoundError(f"{id_or_path[:200]!r} is not shared", "`animawake share list` shows what is")
            _mark_grants_revoked(writer, grants)
        return len({grant.subject for grant in grants})

    def list(self) -> Sequence[SharedMemory]:
        return list_shared_memories(self.entity_context.entity_store, self._list_grants())

    def _list_grants(self, memory_id: str | None = None) -> _Grants:
        entity_store = self.entity_context.entity_store
        return entity_store.list_records(GRANT_RECORD, subject=memory_id, status=RecordStatus.CURRENT)

    def _list_document_grants(self, document_id: str) -> _Grants:
        return [grant for grant in self._list_grants() if grant.body["document"] == document_id]

    def _build_drafts(self, path: Path, document_id: str) -> Sequence[Draft]:
        entity_store = self.entity_context.entity_store
        forgotten_fingerprints = entity_store.get_forgotten_fingerprints()
        drafts = []
        for candidate in _parse_document(path):
            if not _is_forgotten(candidate, forgotten_fingerprints):
                memory_id = entity_store.derive_id("public", document_id, redact_json(candidate.draft.text)[0])
                drafts.append(replace(candidate.draft, id=memory_id, kind=MemoryKind.FACT, session=None))
        return drafts


def _mark_grants_revoked(writer: Writer, grants: _Grants) -> None:
    writer.set_fields(RECORD_STATUS_FIELD.create_edit(grant.id, RecordStatus.REVOKED) for grant in grants)


def _derive_document_id(path: str | os.PathLike[str]) -> str:
    return derive_id(Path(path).expanduser().resolve())


def _is_forgotten(candidate: ImportCandidate, forgotten_fingerprints: Container[str | None]) -> bool:
    """Return whether the statement was forgotten in the wording that version 0.1.0 published."""
    draft = candidate.released_draft
    return draft is not None and compute_fingerprint(redact_as_released(draft.text)) in forgotten_fingerprints


def _parse_document(path: Path) -> list[ImportCandidate]:
    if path.suffix.lower() not in DOCUMENT_SUFFIXES or not path.is_file():
        raise InvalidInputError(f"{path} is not a Markdown or text file", "name one")
    with ExitStack() as exit_stack:
        [file] = files.find_files([path], exit_stack)
        try:
            items = list(reader.parse_file(exit_stack.enter_context(file.open_text()), ParseContext(file)))
        except OSError as error:
            raise InvalidInputError(f"{path} can't be read ({error.strerror})", "check its permissions") from None
    if skipped_inputs := [item for item in items if isinstance(item, reader.SkippedInput)]:
        raise InvalidInputError(f"{path} was not published: {skipped_inputs[0].reason}")
    candidates = [item for item in items if isinstance(item, ImportCandidate)]
    if not candidates:
        raise InvalidInputError(f"{path} contains no text", "name another file")
    return candidates
