"""Finds the memories and records of one entity that contain a secret. It needs an unfiltered store."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from animawake.memory.stored_secrets import queries
from animawake.memory.stored_secrets.split_keys import redact_split_keys
from animawake.memory.usage import UseOutcome
from animawake.store.entity_store import EntityStore
from animawake.store.enums import Origin
from animawake.store.fields import DESCRIPTION_FIELD, TAG_FIELD
from animawake.store.filters import MemoryFilter
from animawake.store.items import Change, Memory, Record
from animawake.store.keys import LocalKey
from animawake.store.record_types import ENTITY_RECORD_ID
from animawake.text.redaction import RULES_VERSION, redact_json

TEXT_FIELDS = ("text", "ref", "session", "speaker", "project", "lesson", "about", "details")
_RECORD_TEXT_KEYS = ("name", "focus")  # the only free text in the body of any record: a session's, and a dream's
# By rules version: the change log position up to which no secret was found.
_CHECKPOINT_KEY = LocalKey[dict[str, int]]("secrets:checkpoint")
_BATCH_SIZE = 5000


@dataclass
class ScanResult:
    memories: list[tuple[Memory, dict[str, Any]]] = field(default_factory=list)  # with the redacted fields that differ
    records: list[tuple[Record, dict[str, Any]]] = field(default_factory=list)
    descriptions: list[Change] = field(default_factory=list)  # current or earlier
    is_complete: bool = True

    def __bool__(self) -> bool:
        return bool(self.memories or self.records or self.descriptions)


def scan_all(entity_store: EntityStore) -> ScanResult:
    return _scan_range(entity_store, 0, entity_store.get_position())


def scan_incrementally(entity_store: EntityStore, max_memory_count: int) -> ScanResult:
    """Scan up to `max_memory_count` memories, starting where earlier scans had found no secret."""
    start_position = (entity_store.local_state.get_value(_CHECKPOINT_KEY) or {}).get(RULES_VERSION, 0)
    unscanned = MemoryFilter(status=None, after_position=start_position)
    excess = entity_store.list_memories(unscanned, limit=1, offset=max_memory_count)
    end_position = excess[0].position - 1 if excess else entity_store.get_position()
    result = _scan_range(entity_store, start_position, end_position)
    result.is_complete = not excess
    return result


def find_secret_descriptions(entity_store: EntityStore) -> list[Change]:
    history = entity_store.get_history([ENTITY_RECORD_ID])
    return [change for change in history if change.field == DESCRIPTION_FIELD and redact_json(change.value)[1]]


def _scan_range(entity_store: EntityStore, start_position: int, end_position: int) -> ScanResult:
    """Scan what was stored after `start_position`, and advance the checkpoint if it has no secret."""
    result = ScanResult(descriptions=find_secret_descriptions(entity_store))
    texts_without_keys = {}
    if queries.has_private_key_armor(entity_store):
        texts_without_keys = redact_split_keys(
            queries.list_memories_in_range(entity_store, start_position, end_position, excluded_origin=Origin.DREAM)
        )
    for memory in _iterate_memories(entity_store, start_position, end_position):
        values = {name: getattr(memory, name) for name in (*TEXT_FIELDS, "state")}
        values["tags"] = memory.list_field_suffixes(TAG_FIELD)
        if redacted := _redact_fields(values, {"text": texts_without_keys.get(memory.id, memory.text)}):
            result.memories.append((memory, redacted))
    records = queries.list_records_in_range(entity_store, start_position, end_position, excluded_kinds=list(UseOutcome))
    for record in records:
        values = {key: record.body.get(key) for key in _RECORD_TEXT_KEYS} | {"private": record.private}
        if redacted := _redact_fields(values, {}):
            result.records.append((record, redacted))
    if not result and end_position > start_position:
        entity_store.local_state.set_value(_CHECKPOINT_KEY, {RULES_VERSION: end_position})
    return result


def _redact_fields(values: dict[str, Any], overrides: dict[str, str]) -> dict[str, Any]:
    """Return the redacted value of each field of `values` that has a secret, or that `overrides` changes."""
    redacted_fields = {}
    for name, stored_value in values.items():
        if stored_value:
            value = overrides.get(name, stored_value)
            redacted_value, secret_count = redact_json(value)
            if secret_count or value != stored_value:
                redacted_fields[name] = redacted_value
    return redacted_fields


def _iterate_memories(entity_store: EntityStore, start_position: int, end_position: int) -> Iterator[Memory]:
    while batch := queries.list_memories_in_range(entity_store, start_position, end_position, limit=_BATCH_SIZE):
        yield from batch
        start_position = batch[-1].position
