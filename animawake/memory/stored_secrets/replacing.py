"""Replaces memories that contain a secret with redacted copies, and writes tombstones for the originals.

A tombstone also erases a memory's merged duplicates and what was derived from it, so those are copied too. A copy has
the original's history under new ids, and ids derive from the original's, so two stores make the same copy.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from animawake.memory import grants
from animawake.memory.stored_secrets import queries
from animawake.memory.stored_secrets.scanning import TEXT_FIELDS
from animawake.memory.usage import USE_RECORDS, UseOutcome
from animawake.store import merge, tombstones
from animawake.store.entity_store import EntityStore
from animawake.store.enums import MemoryStatus, RecordStatus
from animawake.store.fields import (
    CONFLICT_FIELD,
    EVIDENCE_FIELD,
    MEMORY_STATUS_FIELD,
    NOTE_PATH_DETAIL,
    RECORD_STATUS_FIELD,
    TAG_FIELD,
)
from animawake.store.items import CREATED_FIELD, Change, Entry, Memory, MemoryContent, Record, RecordContent, derive_id
from animawake.store.keys import LocalKey
from animawake.store.note_state import STORED_CHUNKS_PREFIX
from animawake.store.record_types import NoFields
from animawake.store.writer import Writer
from animawake.text.redaction import MARK, redact_json
from animawake.text.redaction.values import ValueContext, is_password

_MEMORY_ID = re.compile(r"\b[0-9a-f]{20}\b")
_TOKEN = re.compile(r"[^\s\"'`]+")
_TRAILING_PUNCTUATION = ".,;:)"
_LINK_FIELDS = (CONFLICT_FIELD, EVIDENCE_FIELD)


def replace_memories(writer: Writer, redactions: Sequence[tuple[Memory, Mapping[str, Any]]]) -> None:
    """Replace each memory of `redactions` with a copy that has the given redacted fields."""
    entity_store = writer.entity_store
    redacted_fields = {memory.id: fields for memory, fields in redactions}
    originals = _find_cascade(entity_store, redacted_fields)
    copy_ids = {memory_id: derive_id("redacted", memory_id) for memory_id in originals}
    secrets = {secret for memory, fields in redactions for secret in _find_removed_tokens(memory, fields)}
    copies = {
        memory.id: _copy_content(memory, redacted_fields.get(memory.id, {}), secrets, copy_ids)
        for memory in originals.values()
    }
    copies = {memory_id: copy for memory_id, copy in copies.items() if copy.text != MARK}
    entries = [
        Entry(
            change=_copy_change(change, copy_ids),
            memory=copies[change.subject] if change.field == CREATED_FIELD else None,
        )
        for change in entity_store.get_history(copies)
        if not _is_secret_tag(change, originals[change.subject], copies[change.subject])
    ]
    active_grants = _find_active_grants(entity_store, copies)
    writer.receive_entries([*entries, *(Entry(change=change) for change in _redirect_links(entity_store, copy_ids))])
    writer.add_items(_copy_uses(entity_store, copy_ids))
    for grant in active_grants:
        writer.set_field(grant.id, RECORD_STATUS_FIELD, RecordStatus.REVOKED)
        shared_copy = entity_store.resolve_memory(copy_ids[str(grant.subject)])
        writer.add_items([grants.create_grant_record(entity_store, shared_copy, grant.body["document"])])
    _redirect_note_chunks(entity_store, copy_ids)
    # A merged duplicate's tombstone would have its text's fingerprint, which also matches an unchanged copy.
    merged_ids = [memory.id for memory in originals.values() if memory.status == MemoryStatus.MERGED]
    writer.set_fields(MEMORY_STATUS_FIELD.create_edit(memory_id, None) for memory_id in merged_ids)
    writer.add_items(tombstones.create_tombstone(memory_id) for memory_id in originals)


def _find_cascade(entity_store: EntityStore, memory_ids: Iterable[str]) -> dict[str, Memory]:
    """Return the memories that tombstones for `memory_ids` erase, here or on a store that runs version 0.1.0."""
    memories: dict[str, Memory] = {}
    frontier = entity_store.get_memories(memory_ids)
    while frontier:
        memories |= frontier
        linked_ids = {mention.item_id for mention in queries.list_mentions(entity_store, frontier)}
        for memory in frontier.values():
            if memory.successor and memory.status == MemoryStatus.MERGED:
                linked_ids.add(memory.successor)
        for predecessor in entity_store.list_memories_by("successor", frontier):
            if predecessor.status == MemoryStatus.MERGED or NOTE_PATH_DETAIL in predecessor.details:
                linked_ids.add(predecessor.id)
        frontier = entity_store.get_memories(linked_ids - memories.keys())
    return memories


def _find_removed_tokens(memory: Memory, fields: Mapping[str, Any]) -> set[str]:
    """Return the secrets that redaction removed from `memory`, which a derived memory may quote without a label."""
    removed = set()
    for name in fields.keys() & {"text", "lesson"}:
        removed |= _split_tokens(getattr(memory, name)) - _split_tokens(fields[name])
    return {token for token in removed if is_password(token, ValueContext.PROSE)}


def _split_tokens(text: str) -> set[str]:
    return {token.rstrip(_TRAILING_PUNCTUATION) for token in _TOKEN.findall(text)}


def _copy_content(
    memory: Memory, fields: Mapping[str, Any], secrets: set[str], copy_ids: Mapping[str, str]
) -> MemoryContent:
    def redact_token(token: re.Match[str]) -> str:
        value = token[0].rstrip(_TRAILING_PUNCTUATION)
        return MARK + token[0][len(value) :] if value in secrets else token[0]

    content = {name: getattr(memory, name) for name in MemoryContent.model_fields}
    content |= {name: fields[name] for name in TEXT_FIELDS if name in fields}
    content |= {name: _TOKEN.sub(redact_token, content[name]) for name in ("text", "lesson") if content[name]}
    content |= {name: _replace_ids(content[name], copy_ids) for name in ("supersedes", "sources", "details")}
    return MemoryContent(**content | {"id": copy_ids[memory.id]})


def _copy_change(change: Change, copy_ids: Mapping[str, str]) -> Change:
    return change.model_copy(
        update={
            "id": derive_id("redacted", change.id),
            "subject": copy_ids.get(change.subject, change.subject),
            "field": _replace_ids(change.field, copy_ids),
            "value": _replace_ids(redact_json(change.value)[0], copy_ids),
            "replaces": [derive_id("redacted", change_id) for change_id in change.replaces],
        }
    )


def _is_secret_tag(change: Change, original: Memory, copy: MemoryContent) -> bool:
    """Return whether `change` sets a tag that is part of the secret. A dream tags a memory with its rare words."""
    prefix, _, tag = change.field.partition(":")
    if prefix != TAG_FIELD:
        return False
    original_text, copy_text = (f"{memory.text} {memory.lesson}".lower() for memory in (original, copy))
    return bool(redact_json(tag)[1]) or (len(tag) > 3 and tag in original_text and tag not in copy_text)


def _redirect_links(entity_store: EntityStore, copy_ids: Mapping[str, str]) -> Iterator[Change]:
    """Yield changes that make the other memories refer to the copies, with each link's own actor and time."""
    link_fields: set[str] = {key.with_suffix(memory_id) for key in _LINK_FIELDS for memory_id in copy_ids}
    subject_ids = queries.find_subjects_with_fields(entity_store, link_fields)
    subject_ids |= {memory.id for memory in entity_store.list_memories_by("successor", copy_ids)}
    history = entity_store.get_history(subject_ids - copy_ids.keys())
    for (_, field), heads in merge.get_head_changes(history).items():
        winner = heads[-1]
        is_status = field == MEMORY_STATUS_FIELD
        if winner.value is not None and (is_status or field in link_fields):
            change = _copy_change(winner, copy_ids)
            if (change.field, change.value) != (field, winner.value):
                yield change.model_copy(update={"replaces": [head.id for head in heads] if is_status else []})


def _redirect_note_chunks(entity_store: EntityStore, copy_ids: Mapping[str, str]) -> None:
    """Make the notes' local state refer to the copies, or their chunks would count as forgotten."""
    for suffix, chunks in entity_store.local_state.get_values(STORED_CHUNKS_PREFIX).items():
        if (updated_chunks := _replace_ids(chunks, copy_ids)) != chunks:
            entity_store.local_state.set_value(LocalKey(STORED_CHUNKS_PREFIX + suffix), updated_chunks)


def _copy_uses(entity_store: EntityStore, copy_ids: Mapping[str, str]) -> list[RecordContent[NoFields, NoFields]]:
    return [
        USE_RECORDS[UseOutcome(mention.topic)].create_record(
            derive_id(mention.item_id, mention.memory_id), mention.at, body={}, memory_ids=[copy_ids[mention.memory_id]]
        )
        for mention in queries.list_mentions(entity_store, copy_ids)
        if mention.topic in USE_RECORDS
    ]


def _find_active_grants(
    entity_store: EntityStore, copies: Mapping[str, MemoryContent]
) -> list[Record[grants.GrantBody, NoFields]]:
    records = entity_store.list_records(grants.GRANT_RECORD, status=RecordStatus.CURRENT)
    return [
        record for record in records if record.subject in copies and grants.list_shared_memories(entity_store, [record])
    ]


def _replace_ids(value: Any, copy_ids: Mapping[str, str]) -> Any:
    if isinstance(value, str):
        return _MEMORY_ID.sub(lambda match: copy_ids.get(match[0], match[0]), value)
    if isinstance(value, dict):
        return {key: _replace_ids(item, copy_ids) for key, item in value.items()}
    return [_replace_ids(item, copy_ids) for item in value] if isinstance(value, list) else value
