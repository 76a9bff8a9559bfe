"""Parses Markdown and plain text files: CLAUDE.md and AGENTS.md, Claude Code's memory files, OpenClaw's notes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from animawake.memory.draft import Draft
from animawake.sources import markdown
from animawake.sources.importers.formats.base import ImportCandidate, ParseContext
from animawake.sources.importers.formats.dates import parse_timestamp
from animawake.sources.importers.formats.fields import normalize_text
from animawake.sources.importers.formats.statements import (
    DocumentStatement,
    read_markdown_statements,
    read_text_statements,
)
from animawake.sources.importers.formats.transcripts import find_claude_code_project
from animawake.sources.importers.redaction import format_field, is_secret_field
from animawake.sources.projects import find_project
from animawake.store.enums import MemoryKind
from animawake.text.decoding import escape_path

_CLAUDE_MEMORY_TYPES = ("user", "feedback", "project", "reference")
_DATE_KEYS = ("modified", "date", "created")
_DATE_PREFIX = re.compile(r"\d{4}-\d\d-\d\d(?!\d)")
_BEFORE_TOP_LEVEL_KEY = re.compile(r"\n(?=[^\s#-])")


def parse_markdown_file(text: str, context: ParseContext) -> Iterator[ImportCandidate]:
    document = markdown.parse_markdown(text)
    memory_type = document.get_property("type")
    context.project = _find_document_project(Path(context.file.path), memory_type)
    tags = (
        normalize_text(tag).lstrip("#") for value in document.front_matter.get("tags", ()) for tag in value.split(",")
    )
    template = _create_template(context, document.get_property(*_DATE_KEYS), tuple(filter(None, tags)))
    is_single_memory = memory_type in _CLAUDE_MEMORY_TYPES and bool(document.sections)  # a rule and its rationale
    stored_keys = {key for key in _DATE_KEYS if template.at == _try_parse_date(document.get_property(key))}
    stored_keys |= {"tags", "type"} if is_single_memory else {"tags"}
    properties = _format_properties(text, stored_keys, context) if document.front_matter else ""
    if is_single_memory:
        yield _create_candidate(_join_sections(document, properties), template, context)
        return
    statements = read_markdown_statements(text, context, document)
    if properties:
        title = _get_title(document, context)
        released_text = statements[0].released_text if statements else ""
        statement = DocumentStatement(1, f"{title}:\n{properties}", released_text=released_text)
        yield replace(_create_candidate(statement, template, context), is_supplement=True)
    for statement in statements:
        yield _create_candidate(statement, template, context)


def parse_text_file(text: str, context: ParseContext) -> Iterator[ImportCandidate]:
    template = _create_template(context, date_text=None, tags=())
    for statement in read_text_statements(text, context):
        yield _create_candidate(statement, template, context)


def _find_document_project(path: Path, memory_type: str | None) -> str | None:
    if path.name.lower().startswith(("claude.", "agents.")):
        return find_project(path.parent)
    if path.parent.name == "memory" and memory_type != "user":
        return find_claude_code_project(path.parent.parent)
    return None


def _get_title(document: markdown.MarkdownDocument, context: ParseContext) -> str:
    """Return the heading of the first section, or else the file name without its suffix."""
    headings = document.sections[0].headings if document.sections else ()
    return headings[0] if headings and headings[0] else _get_file_name(context).rpartition(".")[0]


def _join_sections(document: markdown.MarkdownDocument, properties: str) -> DocumentStatement:
    """Return the whole of `document` as one statement, with each heading once, and `properties` last."""
    section_texts = []
    released_texts = []
    previous_headings: tuple[str, ...] = ()
    for section in document.sections:
        parent_headings = [heading for heading in section.headings[:-1] if heading not in previous_headings]
        lines = [*section.headings[-1:], section.text]
        section_texts.append("\n".join([*parent_headings, *lines]))
        released_texts.append("\n".join(lines))
        previous_headings = section.headings
    return DocumentStatement(
        line_number=document.sections[0].blocks[0].line_number,
        text="\n\n".join(filter(None, [*section_texts, properties])),
        released_text="\n\n".join(released_texts),
    )


def _format_properties(text: str, stored_keys: set[str], context: ParseContext) -> str:
    """Return the front matter of `text` verbatim, without empty keys and `stored_keys`."""
    match = markdown.FRONT_MATTER_PATTERN.match(text)
    entries = []
    for entry in _BEFORE_TOP_LEVEL_KEY.split((match and match["fields"]) or ""):
        key, colon, value = entry.partition(":")
        if key.strip().lower() not in stored_keys and (value if colon else key).strip():
            is_secret = bool(colon) and is_secret_field(key, value)
            context.redaction_count += is_secret
            entries.append(format_field(key, value) if is_secret else entry.strip())
    return "\n".join(entries)


def _create_template(context: ParseContext, date_text: str | None, tags: tuple[str, ...]) -> Draft:
    """Return a draft with the fields that all of a document's statements share."""
    match = _DATE_PREFIX.match(_get_file_name(context))
    file_date = _try_parse_date(match[0]) if match else None
    return Draft(
        text="",
        kind=MemoryKind.TRACE if file_date else MemoryKind.FACT,
        id=f"{context.project} {file_date}",  # not the modification time, which changes with every edit
        at=file_date or _try_parse_date(date_text) or context.file.modified_at,
        session=escape_path(context.file.path.stem) if file_date else None,
        project=context.project,
        tags=tags,
    )


def _create_candidate(statement: DocumentStatement, template: Draft, context: ParseContext) -> ImportCandidate:
    """Also move `context.line_number` to `statement`, where any error in it is reported."""
    context.line_number = statement.line_number
    file_name = _get_file_name(context)
    draft = replace(template, text=statement.text, ref=f"{file_name}:{statement.line_number}")
    released_ref = f"{context.file.path.name}:{statement.line_number}"
    released_draft = replace(draft, text=statement.released_text, ref=released_ref)
    return ImportCandidate(draft, released_draft, [file_name, statement.headings])


def _get_file_name(context: ParseContext) -> str:
    return escape_path(context.file.path.name)


def _try_parse_date(text: str | None) -> datetime | None:
    with suppress(ValueError):
        return parse_timestamp(text) if text else None
    return None
