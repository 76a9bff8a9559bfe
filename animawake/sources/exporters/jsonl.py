"""The lossless export format: one line of JSON for each memory or record, with every change to it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import MAXYEAR, MINYEAR, datetime
from itertools import batched
from typing import Any

from pydantic import ValidationError

from animawake.errors import InvalidInputError
from animawake.memory.draft import MAX_TEXT_LENGTH
from animawake.memory.views import build_memory_views
from animawake.sources.exporters import queries
from animawake.store.entity_store import EntityStore
from animawake.store.items import CREATED_FIELD, Change, Content, Entry, MemoryContent, RecordContent, strip_state
from animawake.store.record_types import ENTITY_RECORD_ID
from animawake.text.redaction import redact_json

type JsonObject = dict[str, Any]

BATCH_SIZE = 500


def export_lines(entity_store: EntityStore) -> Iterator[JsonObject]:
    """Yield the memories in recording order, then the records. Stores that are in sync yield the same lines."""
    for memory_ids in batched(queries.list_memory_ids(entity_store), BATCH_SIZE):
        memories = entity_store.get_memories_in_order(memory_ids)
        histories = _dump_histories(entity_store, memory_ids)
        for view in build_memory_views(entity_store, memories):
            yield {**view.model_dump(mode="json"), "history": histories[view.id]}
    for record_ids in batched(queries.list_record_ids(entity_store), BATCH_SIZE):
        records = entity_store.get_records(record_ids)
        histories = _dump_histories(entity_store, record_ids)
        for record_id in record_ids:
            history = histories[record_id]
            if record_id != ENTITY_RECORD_ID or len(history) > 1:
                yield {"record": strip_state(records[record_id]).model_dump(mode="json"), "history": history}


def is_export_line(line: JsonObject) -> bool:
    return "history" in line and ("record" in line or "recorded_at" in line)


def parse_export_line(line: JsonObject) -> tuple[list[Entry], int]:
    """Return the entries of `line` for `Writer.receive_entries`, and the number of secrets redacted from them."""
    line, redaction_count = redact_json(line)
    try:
        content = RecordContent(**line["record"]) if "record" in line else MemoryContent(**line)
        changes = [Change(**change) for change in line["history"]]
    except ValidationError, TypeError:
        raise InvalidInputError("This export line has a missing or invalid field", "export it again") from None
    _validate_content(content, changes)
    entries = [
        Entry.from_creation(change, content) if change.field == CREATED_FIELD else Entry(change=change)
        for change in changes
    ]
    return entries, redaction_count


def _validate_content(content: Content, changes: list[Change]) -> None:
    timestamps = [value for item in (content, *changes) for value in vars(item).values() if isinstance(value, datetime)]
    for timestamp in timestamps:
        if not (timestamp.tzinfo and MINYEAR < timestamp.year < MAXYEAR):
            raise InvalidInputError(
                f"This export line has the time {timestamp.isoformat()!r}, which has no offset or is out of range",
                "export it again",
            )
    if isinstance(content, MemoryContent) and len(content.text) > MAX_TEXT_LENGTH:
        raise InvalidInputError(
            f"This export line's `text` has {len(content.text):,} characters, and the limit is {MAX_TEXT_LENGTH:,}",
            "remove `history` to have it split",
        )
    if not any(change.field == CREATED_FIELD for change in changes):
        raise InvalidInputError(
            f"This export line's `history` has no {CREATED_FIELD!r} change", "remove `history` to import only its text"
        )


def _dump_histories(entity_store: EntityStore, subject_ids: Sequence[str]) -> dict[str, list[JsonObject]]:
    """Return each subject's changes, creation first, in an order that is the same on every store."""
    changes = entity_store.get_history(subject_ids)
    histories = defaultdict(list)
    for change in sorted(changes, key=lambda change: (change.field != CREATED_FIELD, change.at, change.id)):
        histories[change.subject].append(change.model_dump(mode="json", exclude_defaults=True))
    return histories
