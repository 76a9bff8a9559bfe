"""Detects a file's format, and streams its candidates and its invalid records."""

import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from compression.zstd import ZstdError
from dataclasses import dataclass, replace
from functools import partial
from typing import TextIO

from pydantic import ValidationError

from animawake.errors import InvalidInputError
from animawake.memory.draft import Draft
from animawake.sources.exporters.jsonl import is_export_line
from animawake.sources.importers import json_records
from animawake.sources.importers.formats import documents, lines, statements, tables
from animawake.sources.importers.formats.base import ImportCandidate, JsonObject, ParseContext
from animawake.sources.importers.formats.registry import RecordFormat, detect_format
from animawake.sources.importers.json_records import JSON_LINES_SUFFIXES, TOO_DEEP_REASON, InvalidRecord
from animawake.sources.importers.normalization import normalize_candidate
from animawake.sources.importers.redaction import SplitKeyRedactor
from animawake.text.decoding import DecodingError, escape_path

_JSON_SUFFIXES = (".json", *JSON_LINES_SUFFIXES)
_TABLE_SUFFIXES = (".csv", ".tsv")
_MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdc")
SUPPORTED_SUFFIXES = (".txt", *_JSON_SUFFIXES, *_TABLE_SUFFIXES, *_MARKDOWN_SUFFIXES)
READ_ERRORS = (OSError, EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error, ZstdError)

_SAMPLE_LENGTH = 1000  # characters from which the file type is detected
_BINARY_SIGNATURES = ("%PDF", "PK\3\4")


@dataclass(frozen=True)
class SkippedInput:
    file: str
    line: int
    reason: str

    @classmethod
    def from_context(cls, context: ParseContext, reason: str) -> SkippedInput:
        return cls(escape_path(str(context.file.path)), context.line_number, reason)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.reason}"


@dataclass(frozen=True)
class ConversationBoundary:
    """The following candidates belong to another conversation, even if it has the same title."""


@dataclass(frozen=True)
class ExportLine:
    """A line of animawake's own export, which includes its history."""

    fields: JsonObject


type ParsedItem = ImportCandidate | ExportLine | SkippedInput | ConversationBoundary


def parse_file(stream: TextIO, context: ParseContext) -> Iterator[ParsedItem]:
    """Yield the items of `stream`, keeping `context.line_number` at the line of the latest one."""
    redactor = SplitKeyRedactor()
    for item in _parse_stream(stream, context):
        if isinstance(item, ImportCandidate):
            text, redaction_count = redactor.redact_text(item.draft.text)
            if text != item.draft.text:
                item = replace(item, draft=replace(item.draft, text=text), redaction_count=redaction_count)
        yield item


def _parse_stream(stream: TextIO, context: ParseContext) -> Iterator[ParsedItem]:
    try:
        sample = stream.read(_SAMPLE_LENGTH).lstrip()
        stream.seek(0)
        suffix = context.file.suffix
        if sample.startswith(_BINARY_SIGNATURES):
            yield SkippedInput.from_context(context, "it is not a text file; export it as UTF-8 text")
        elif sample.count("\0") * 20 > len(sample):  # UTF-16 or binary, so no record is usable
            raise DecodingError("it", 0)
        elif suffix in _TABLE_SUFFIXES:
            if sample:
                yield from _parse_records(tables.read_rows(stream, context), context)
        elif suffix in _JSON_SUFFIXES or (suffix not in _MARKDOWN_SUFFIXES and sample.startswith(('{"', "[{"))):
            records = json_records.read_records(stream, is_json_lines=suffix in JSON_LINES_SUFFIXES)
            yield from _parse_records(records, context)
        else:
            parse = documents.parse_markdown_file if suffix in _MARKDOWN_SUFFIXES else documents.parse_text_file
            text = stream.read(statements.MAX_DOCUMENT_LENGTH + 1)
            yield from _run_parser(lambda: parse(statements.prepare_document(text), context), context)
    except InvalidInputError as error:
        yield SkippedInput.from_context(context, str(error))
    except READ_ERRORS:
        yield SkippedInput.from_context(context, "the file is damaged from this line on; get a new copy")


def _parse_records(records: Iterable[tuple[int, object]], context: ParseContext) -> Iterator[ParsedItem]:
    """The first record of a known format determines the format of the rest."""
    record_format: RecordFormat | None = None
    for record_number, (line_number, record) in enumerate(records, 1):
        context.line_number = line_number
        if isinstance(record, InvalidRecord):
            yield SkippedInput.from_context(context, record.reason)
        elif isinstance(record, lines.ImportRow):
            yield from _run_parser(partial(lines.parse_row, record), context)
        elif not isinstance(record, dict):
            yield SkippedInput.from_context(context, 'it is not a JSON object; write it like {"text": "..."}')
        elif is_export_line(record):
            is_too_deep = json_records.exceeds_depth(record, json_records.MAX_DEPTH)
            yield SkippedInput.from_context(context, TOO_DEEP_REASON) if is_too_deep else ExportLine(record)
        elif record_format := record_format or detect_format(record):
            reason_prefix = ""
            if record_format.is_conversation:
                yield ConversationBoundary()
                reason_prefix = f"conversation {record_number}: "  # such an export is a single line
            yield from _run_parser(partial(record_format.parse_record, record, context), context, reason_prefix)
        elif "type" in record:  # a transcript can start with metadata
            context.ignored_count += 1
        else:
            yield from _run_parser(partial(lines.parse_line, record, context), context)


def _run_parser(
    parse: Callable[[], Iterator[Draft | ImportCandidate]], context: ParseContext, reason_prefix: str = ""
) -> Iterator[ImportCandidate | SkippedInput]:
    """Yield the normalized results of `parse`, and a SkippedInput for each error."""
    try:
        for result in parse():
            try:
                yield from normalize_candidate(result, context)
            except ValueError as error:
                yield SkippedInput.from_context(context, f"{reason_prefix}{error}")
    except ValidationError as error:
        yield SkippedInput.from_context(context, reason_prefix + _format_validation_error(error))
    except ValueError as error:
        yield SkippedInput.from_context(context, f"{reason_prefix}{error}")
    except RecursionError:
        yield SkippedInput.from_context(context, reason_prefix + TOO_DEEP_REASON)


def _format_validation_error(error: ValidationError) -> str:
    """Describe the first invalid field, without its value, which may be a secret."""
    details = error.errors()[0]
    field_name = details["loc"][0] if details["loc"] else "record"
    if details["type"] == "missing":
        return f"it has no `{field_name}`"
    cause = details["msg"].removeprefix("Value error, ").replace("Input", "it")
    return f"`{field_name}`: {cause}"
