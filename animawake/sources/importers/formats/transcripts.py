"""Parses the transcripts of Claude Code and Codex."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PureWindowsPath

from pydantic import AliasPath, Field

from animawake.memory.draft import Draft
from animawake.sources.importers.formats.base import JsonObject, ParseContext
from animawake.sources.importers.formats.fields import ExternalRecord, NormalizedText, Timestamp
from animawake.sources.importers.formats.turns import (
    SPEAKERS,
    MessageContent,
    Speaker,
    clean_message,
    extract_text,
    record_tool_output,
)
from animawake.sources.projects import find_project

_CLAUDE_SYSTEM_FLAGS = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")
_CLAUDE_CWD = re.compile(rb'"cwd": ?("(?:[^"\\]|\\.)*+")')
_MAX_SCANNED_TRANSCRIPTS = 3
_MAX_SCANNED_BYTES = 2**18
_MAX_PATH_LENGTH = 254
# Codex adds its context to the user's message as blocks that are one element each, and puts tags around an image.
_CODEX_CONTEXT_BLOCK = re.compile(
    r"\s*(?:# AGENTS\.md instructions|</?image\b[^<>]*>$|<([\w-]++)[^<>]*>.*</\1>\s*$)", re.DOTALL
)
_CODEX_REQUEST_HEADING = "## My request for Codex:"  # an editor puts its open files and selection before this


class _ClaudeCodeLine(ExternalRecord):
    uuid: NormalizedText | None = None
    session_id: NormalizedText | None = Field(None, alias="sessionId")
    timestamp: Timestamp | None = None
    cwd: str | None = None
    content: MessageContent = Field(validation_alias=AliasPath("message", "content"))


def parse_claude_code_line(record: JsonObject, context: ParseContext) -> Iterator[Draft]:
    speaker = record.get("type", "")
    if speaker not in SPEAKERS or any(map(record.get, _CLAUDE_SYSTEM_FLAGS)):
        record_tool_output(record.get("attachment") or record.get("message") or record.get("content") or "", context)
        return
    line = _ClaudeCodeLine.model_validate(record)
    if text := clean_message(extract_text(line.content, context), speaker, context):
        project = resolve_project(line.cwd)
        yield Draft(
            text=text, at=line.timestamp, ref=line.uuid, session=line.session_id, speaker=speaker, project=project
        )


def find_claude_code_project(directory: Path) -> str | None:
    """Return the project from the transcripts in `directory`, whose own name is a lossy encoding of a path."""
    for transcript_path in sorted(directory.glob("*.jsonl"))[:_MAX_SCANNED_TRANSCRIPTS]:
        with suppress(OSError, ValueError), transcript_path.open("rb") as stream:
            if match := _CLAUDE_CWD.search(stream.read(_MAX_SCANNED_BYTES)):
                return resolve_project(json.loads(match[1]))
    return None


class _CodexPayload(ExternalRecord):
    type: str = ""
    id: NormalizedText | None = None
    cwd: str | None = None
    source: object = None
    role: str = ""
    content: MessageContent = ""
    output: object = None


class _CodexLine(ExternalRecord):
    type: str
    timestamp: Timestamp | None = None
    payload: _CodexPayload


def parse_codex_line(record: JsonObject, context: ParseContext) -> Iterator[Draft]:
    if context.is_subagent or record.get("type") not in ("session_meta", "response_item"):  # events duplicate items
        context.ignored_count += 1
        return
    line = _CodexLine.model_validate(record)
    payload = line.payload
    if line.type == "session_meta":
        if not context.session:  # a forked session also contains its parent's metadata
            context.session = payload.id
            context.project = resolve_project(payload.cwd)
            context.is_subagent = isinstance(payload.source, dict) and "subagent" in payload.source
    elif payload.type != "message" or payload.role not in SPEAKERS:
        record_tool_output(payload.output or payload.content, context)
    elif text := clean_message(_extract_codex_text(payload, context), payload.role, context):
        yield Draft(
            text=text, at=line.timestamp, session=context.session, speaker=payload.role, project=context.project
        )


def _extract_codex_text(payload: _CodexPayload, context: ParseContext) -> str:
    if isinstance(payload.content, str):
        texts = [payload.content]
    else:
        texts = [extract_text([block], context) for block in payload.content]
    if payload.role != Speaker.USER:
        return "\n\n".join(texts)
    user_text = "\n\n".join(text for text in texts if not _CODEX_CONTEXT_BLOCK.match(text))
    return user_text.rpartition(_CODEX_REQUEST_HEADING)[2]


@lru_cache(256)
def resolve_project(working_directory: str | None) -> str | None:
    """Return the project of a session's directory, or the directory's name if it doesn't exist on this machine."""
    if not working_directory:
        return None
    is_network_share = working_directory.startswith(("\\\\", "//"))  # never accessed
    if not is_network_share and len(working_directory) <= _MAX_PATH_LENGTH and Path(working_directory).is_dir():
        return find_project(Path(working_directory))
    return PureWindowsPath(working_directory).name or None
