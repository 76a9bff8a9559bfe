"""Parses animawake's import line, from a JSON object or a CSV row."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Annotated, Literal

from pydantic import BeforeValidator, ValidationError

from animawake.memory.commands import MAX_LABEL_LENGTH
from animawake.memory.draft import Draft
from animawake.memory.views import MemoryView
from animawake.sources.importers.formats import dates
from animawake.sources.importers.formats.base import ImportCandidate, JsonObject, ParseContext
from animawake.sources.importers.formats.fields import (
    EXTRA_FIELDS_DETAIL,
    ExternalRecord,
    NormalizedText,
    Tags,
    Timestamp,
    normalize_keyword,
    normalize_text,
)
from animawake.sources.importers.json_records import JSON_LINES_SUFFIXES, read_records
from animawake.sources.importers.redaction import format_field, is_secret_field
from animawake.store.enums import MemoryKind, Origin

# Other names for a column or a key, in order of precedence.
_FIELD_ALIASES = {
    "text": ("memory", "content", "message", "fact", "body", "note", "notes"),
    "at": ("timestamp", "createdat", "created", "datetime", "date", "when"),
    "ref": ("id",),
    "speaker": ("author", "sender", "role"),
    "session": ("sessionid", "conversation"),
    "tags": ("tag", "labels"),
}


class ImportLine(ExternalRecord):
    """The field names are also those of `Draft`, and are hashed into memory ids."""

    text: NormalizedText
    # Strings, because the validation error lists their reprs.
    kind: Annotated[Literal["trace", "fact", "insight", "observation"], BeforeValidator(normalize_keyword)] = "trace"
    at: Timestamp | None = None
    ref: NormalizedText | None = None
    session: NormalizedText | None = None
    speaker: NormalizedText | None = None
    tags: Tags = ()
    pinned: bool = False
    project: NormalizedText | None = None
    lesson: NormalizedText | None = None
    about: NormalizedText | None = None
    audience: NormalizedText | None = None

    def create_draft(self, origin: Origin) -> Draft:
        fields = dict(vars(self))
        fields["kind"] = MemoryKind(self.kind)
        return Draft(**fields, origin=origin)


@dataclass(frozen=True)
class ImportRow:
    fields: JsonObject  # by their names in `ImportLine`
    extras: Sequence[tuple[str, object]]  # every other column or key that has a value
    released_fields: JsonObject | None  # `fields` as version 0.1.0 read them
    origin: Origin = Origin.IMPORTED


def parse_line(record: JsonObject, context: ParseContext) -> Iterator[ImportCandidate]:
    released_fields = {key.strip().lower(): value for key, value in record.items()}
    # A file may lower the trust in its own text, but never raise it.
    origin = Origin.OUTSIDE if record.get("origin") == Origin.OUTSIDE else Origin.IMPORTED
    if "recorded_at" in record:
        record = _remove_exported_state(record)
    elif record.get("origin") in tuple(Origin):
        record = record | {"origin": None}
    return parse_row(replace(create_row(record, context), released_fields=released_fields, origin=origin))


def create_row(record: JsonObject, context: ParseContext) -> ImportRow:
    """Split `record` into fields and extras. An alias whose value is invalid for its field is an extra."""
    keys = _find_field_keys(record)
    fields = {name: record[key] for name, key in keys.items()}
    if isinstance(date := fields.get("at"), str) and dates.SHORT_DATE.match(date):
        fields["at"] = dates.normalize_date(date, _get_day_indexes(context))
    if aliased_names := {name for name, key in keys.items() if normalize_keyword(key) != name} - {"text"}:
        try:
            ImportLine.model_validate(fields)
        except ValidationError as error:
            for name in aliased_names.intersection(details["loc"][0] for details in error.errors()):
                del fields[name], keys[name]
    extras = [(key, value) for key, value in record.items() if key not in keys.values() and _has_value(value)]
    return ImportRow(fields, extras, released_fields=None)


def parse_row(row: ImportRow) -> Iterator[ImportCandidate]:
    line = ImportLine.model_validate(row.fields)
    released_draft = None
    with suppress(ValidationError):
        released_draft = ImportLine.model_validate(row.released_fields).create_draft(row.origin)
    text_lines, detail_lines = _format_extras(row.extras)
    details = EXTRA_FIELDS_DETAIL.build_dict(detail_lines) if detail_lines else {}
    draft = replace(line.create_draft(row.origin), text="\n".join([line.text, *text_lines]), details=details)
    labels = {name: value for name, value in vars(line).items() if value and name not in ("text", "at", "tags")}
    discriminator = [labels, sorted(draft.tags), draft.origin, text_lines, detail_lines]
    redaction_count = sum(is_secret_field(name, str(value)) for name, value in row.extras)
    yield ImportCandidate(draft, released_draft, discriminator, redaction_count=redaction_count)


def find_columns(titles: Sequence[str]) -> dict[str, int]:
    """Return the index in `titles` of each field of `ImportLine` that they name."""
    keywords = [normalize_keyword(title) for title in titles]
    return {
        name: keywords.index(alias)
        for name in ImportLine.model_fields
        for alias in reversed((name, *_FIELD_ALIASES.get(name, ())))
        if alias in keywords
    }


def _remove_exported_state(record: JsonObject) -> JsonObject:
    """Reduce an export line that has no `history` to an import line, without the exporting store's state."""
    audiences = record.get("audiences")
    audience = ",".join(map(str, audiences)) if isinstance(audiences, list) else None
    state_keys = MemoryView.model_fields.keys() - ImportLine.model_fields.keys()
    return {"audience": audience} | {key: value for key, value in record.items() if key not in state_keys}


def _format_extras(extras: Sequence[tuple[str, object]]) -> tuple[list[str], list[str]]:
    """Return `name: value` lines to append to the text, and those for the details: objects and long lists."""
    text_lines: list[str] = []
    detail_lines: list[str] = []
    for name, value in extras:
        value_text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)
        is_detail = isinstance(value, dict) or (isinstance(value, list) and len(value_text) > MAX_LABEL_LENGTH)
        lines = detail_lines if is_detail else text_lines
        lines.append(format_field(normalize_text(name), normalize_text(value_text)))
    return sorted(text_lines), sorted(detail_lines)


def _has_value(value: object) -> bool:
    return value not in (None, "", [], {})


def _find_field_keys(record: JsonObject) -> dict[str, str]:
    """Return the key in `record` of each field of `ImportLine` that has a value."""
    return dict(_match_keys(tuple(key for key, value in record.items() if _has_value(value))))


@lru_cache(8)
def _match_keys(keys: tuple[str, ...]) -> dict[str, str]:
    return {name: keys[index] for name, index in find_columns(keys).items()}


def _get_day_indexes(context: ParseContext) -> set[int]:
    """Scan the whole file's dates on the first call."""
    if context.day_indexes is None:
        with context.file.open_text() as stream:
            records = read_records(stream, is_json_lines=context.file.suffix in JSON_LINES_SUFFIXES)
            context.day_indexes = dates.find_day_indexes(
                record.get(_find_field_keys(record).get("at", "")) for _, record in records if isinstance(record, dict)
            )
    return context.day_indexes
