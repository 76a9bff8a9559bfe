"""Streams the records of a JSON or JSON Lines file with their line numbers, buffering one record at a time."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TextIO

JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
MAX_RECORD_LENGTH = 32_000_000  # characters in a line, a conversation or a document
MAX_RECORD_VALUES = 2_000_000  # a parsed value takes far more RAM than its text
MAX_DEPTH = 100  # of stored JSON; ignored JSON can be as deep as the parser allows
TOO_DEEP_REASON = f"it is nested over {MAX_DEPTH} levels deep"

_TOO_LARGE_REASON = f"it has over {MAX_RECORD_LENGTH:,} characters or {MAX_RECORD_VALUES:,} values"
_CHUNK_LENGTH = 2**18
_ARRAY_START = re.compile(r'\s*(?:\[|\{.*?"(?:results|memories)"\s*:\s*\[)', re.DOTALL)
_OBJECT_PER_LINE = re.compile(r"\}[ \t]*\n\s*\{")
_VALUE_SEPARATOR = re.compile(r"[\s,]*")
_PREAMBLE = re.compile(r"(?:\s*(?://|```).*\n)*+")  # a comment, or the code fence of text copied from a chat
_DECODER = json.JSONDecoder(strict=False)


@dataclass(frozen=True)
class InvalidRecord:
    reason: str


def read_records(stream: TextIO, *, is_json_lines: bool) -> Iterator[tuple[int, object]]:
    """Yield each line, each item of the array (top-level, `results` or `memories`), or else each top-level value."""
    chunk = stream.read(_CHUNK_LENGTH)
    start = _skip_pattern(_PREAMBLE, chunk, 0)
    if not chunk[start:].lstrip().startswith("[") and (is_json_lines or _OBJECT_PER_LINE.search(chunk)):
        stream.seek(0)
        return _read_lines(stream)
    if array_start := _ARRAY_START.match(chunk, start):
        start = array_start.end()
    return _read_values(stream, chunk[start:], chunk.count("\n", 0, start) + 1, is_array=bool(array_start))


def exceeds_depth(value: object, max_depth: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return max_depth == 0 or any(exceeds_depth(item, max_depth - 1) for item in items)


def _has_too_many_values(text: str) -> bool:
    """Estimate from the brackets and commas. Counting those inside strings too is far faster than parsing."""
    return len(text) > MAX_RECORD_VALUES and sum(map(text.count, "{[,")) > MAX_RECORD_VALUES


def _skip_pattern(pattern: re.Pattern[str], text: str, offset: int) -> int:
    match = pattern.match(text, offset)
    return match.end() if match else offset


def _read_lines(stream: TextIO) -> Iterator[tuple[int, object]]:
    for line_number, line in enumerate(iter(lambda: stream.readline(MAX_RECORD_LENGTH), ""), 1):
        if len(line) == MAX_RECORD_LENGTH and not line.endswith("\n"):
            while (remainder := stream.readline(_CHUNK_LENGTH)) and not remainder.endswith("\n"):
                pass
            yield line_number, InvalidRecord(_TOO_LARGE_REASON)
        elif _has_too_many_values(line):
            yield line_number, InvalidRecord(_TOO_LARGE_REASON)
        elif (line := line.strip().removeprefix("\ufeff")) and not line.startswith(("//", "```")):
            try:
                yield line_number, _DECODER.decode(line.removesuffix(","))
            except (ValueError, RecursionError) as error:
                yield line_number, InvalidRecord(_format_decode_error(error))


def _read_values(stream: TextIO, buffer: str, line_number: int, *, is_array: bool) -> Iterator[tuple[int, object]]:
    """Decode consecutive values from `buffer`, extending it from `stream` while a value is incomplete."""
    offset = 0  # in `buffer`, on line `line_number`
    while True:
        start = _skip_pattern(_VALUE_SEPARATOR, buffer, offset)
        if buffer.startswith("]" if is_array else "```", start):
            return
        try:
            value, end = _DECODER.raw_decode(buffer, start)
        except (ValueError, RecursionError) as error:
            buffered_length = len(buffer) - offset
            is_at_limit = True
            if buffered_length < MAX_RECORD_LENGTH and not isinstance(error, RecursionError):
                chunk = stream.read(min(max(buffered_length // 2, _CHUNK_LENGTH), MAX_RECORD_LENGTH - buffered_length))
                if chunk and not _has_too_many_values(extended_buffer := buffer[offset:] + chunk):
                    buffer = extended_buffer
                    offset = 0
                    continue
                is_at_limit = bool(chunk)
            if is_array or start < len(buffer):
                reason = _format_decode_error(error)
                error_offset = start
                if isinstance(error, json.JSONDecodeError):
                    error_offset = error.pos
                    if is_at_limit:
                        reason = f"{reason}, or {_TOO_LARGE_REASON}"
                line_number += buffer.count("\n", offset, error_offset)
                yield line_number, InvalidRecord(f"{reason}; the rest of the file was not read")
            return
        line_number += buffer.count("\n", offset, start)
        yield line_number, value
        line_number += buffer.count("\n", start, end)
        offset = end


def _format_decode_error(error: ValueError | RecursionError) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"it is not valid JSON ({error.msg.removesuffix(' at').removesuffix(' starting').lower()})"
    return TOO_DEEP_REASON if isinstance(error, RecursionError) else "it contains a number with too many digits"
