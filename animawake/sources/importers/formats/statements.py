"""Splits a Markdown or plain text document into redacted statements, each of which becomes one memory."""

import re
import textwrap
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice, zip_longest

from animawake.sources import markdown
from animawake.sources.importers.formats.base import ParseContext
from animawake.sources.importers.formats.fields import remove_controls
from animawake.sources.importers.redaction import redact_document
from animawake.sources.markdown import BlockKind

MAX_DOCUMENT_LENGTH = 8_000_000  # characters
MAX_DOCUMENT_ELEMENTS = 200_000  # lines, list markers and quote markers
MAX_HEADING_LENGTH = 200
MAX_LEAD_IN_LENGTH = 300
MIN_WRAPPED_LINE_LENGTH = 60

_ELEMENT_START = re.compile(r"[\n>]|(?<![^\s>])(?:[-*+]|\d{1,9}[.)])\s")
_LIST_MARKER = re.compile(r"\s*(?:[-*+•]|\d{1,9}[.)])(?:\s+|$)")
_MARKDOWN_FILE_LINK = re.compile(r"\[[^\]]*\]\([^)]*\.md\)")
_BOLD_LABEL = re.compile(r"(\*\*|__)[^*_\n]{1,80}\1")


@dataclass(frozen=True)
class DocumentStatement:
    line_number: int
    text: str
    headings: tuple[str, ...] = ()
    released_text: str = ""  # what version 0.1.0 made of the same line


def prepare_document(text: str) -> str:
    """Return `text` without controls, or raise ValueError if it is too large: each parsed element takes much RAM."""
    if len(text) > MAX_DOCUMENT_LENGTH or any(islice(_ELEMENT_START.finditer(text), MAX_DOCUMENT_ELEMENTS, None)):
        raise ValueError(
            f"it has over {MAX_DOCUMENT_LENGTH:,} characters or {MAX_DOCUMENT_ELEMENTS:,} lines and items; "
            "split the file"
        )
    return remove_controls(text)


def read_markdown_statements(
    text: str, context: ParseContext, document: markdown.MarkdownDocument | None = None
) -> list[DocumentStatement]:
    """Return the statements of `text`, without its front matter. `document` is `text`, if it is already parsed."""
    document = document or markdown.parse_markdown(text)
    file_name = context.file.path.name
    released_statements = list(_split_markdown(document, file_name, is_released=True))
    body = markdown.blank_front_matter(text) if document.front_matter else text  # front matter is redacted separately
    redacted_body, redaction_count, line_numbers = redact_document(body)
    context.redaction_count += redaction_count
    if redaction_count:
        document = markdown.parse_markdown(redacted_body)
    return _align_statements(_split_markdown(document, file_name), released_statements, line_numbers)


def read_text_statements(text: str, context: ParseContext) -> list[DocumentStatement]:
    has_paragraphs = bool(re.search(r"\n[ \t]*\n", text.strip()))
    redacted_text, redaction_count, line_numbers = redact_document(text)
    context.redaction_count += redaction_count
    statements = _split_text(redacted_text, has_paragraphs)
    return _align_statements(statements, _split_text(text, has_paragraphs), line_numbers)


def _align_statements(
    statements: Iterable[DocumentStatement], released_statements: list[DocumentStatement], line_numbers: list[int]
) -> list[DocumentStatement]:
    """Give each of `statements` its line number in the unredacted file, and the released text at that line."""
    aligned_statements = []
    for statement in statements:
        line_number = line_numbers[min(statement.line_number, len(line_numbers)) - 1]
        index = bisect_right(released_statements, line_number, key=lambda item: item.line_number)
        released_text = released_statements[index - 1].text if index else ""
        aligned_statements.append(replace(statement, line_number=line_number, released_text=released_text))
    return aligned_statements


def _split_text(text: str, has_paragraphs: bool) -> list[DocumentStatement]:
    """Return a statement for each paragraph or, without `has_paragraphs`, each line that isn't merely wrapped."""
    groups: list[tuple[int, list[str]]] = []
    previous_line = ""
    for line_number, line in enumerate(map(str.strip, text.split("\n")), 1):
        is_wrapped = len(previous_line) >= MIN_WRAPPED_LINE_LENGTH and previous_line[-1] not in ".!?。"
        if line and previous_line and groups and (has_paragraphs or is_wrapped) and not _LIST_MARKER.match(line):
            groups[-1][1].append(line)
        elif content := _remove_list_marker(line):
            groups.append((line_number, [content]))
        previous_line = line
    return [DocumentStatement(line_number, "\n".join(lines)) for line_number, lines in groups]


def _split_markdown(
    document: markdown.MarkdownDocument, file_name: str, *, is_released: bool = False
) -> Iterator[DocumentStatement]:
    """Yield each block, prefixed with the headings and the lead-in that give it its meaning.

    With `is_released`, the text is that of version 0.1.0, which kept two headings at most, and none that is a number.
    """
    is_index_file = file_name.lower() == "memory.md"
    for section in document.sections:
        headings = tuple(
            heading[:MAX_HEADING_LENGTH]
            for heading in section.headings
            if not _is_redundant_heading(heading, file_name, is_released)
        )
        heading_prefix = f"{' > '.join(headings[-2:] if is_released else headings)}: " if headings else ""
        blocks = [block for block in section.blocks if not block.text.startswith("<!--")]
        lead_in = ""
        for block, next_block in zip_longest(blocks, blocks[1:]):
            if next_block and (new_lead_in := _format_lead_in(block, next_block)):
                lead_in = new_lead_in
                continue
            text = _remove_list_marker(block.text) if block.kind is BlockKind.ITEM else block.text
            if text and not (is_index_file and _MARKDOWN_FILE_LINK.match(text)):
                prefix = heading_prefix + lead_in
                if prefix and block.kind in (BlockKind.CODE, BlockKind.TABLE):
                    prefix = f"{prefix.rstrip()}\n"
                yield DocumentStatement(block.line_number, prefix + text, headings)
            if not (block.kind is BlockKind.ITEM and next_block and next_block.kind is BlockKind.ITEM):
                lead_in = ""


def _is_redundant_heading(heading: str, file_name: str, is_released: bool) -> bool:
    """Return whether `heading` is empty, a file name, or the date in `file_name`."""
    if re.fullmatch(r"\S+\.md|", heading):
        return True
    return bool(re.fullmatch(r"[\d-]+", heading)) and (is_released or file_name.startswith(heading))


def _format_lead_in(block: markdown.MarkdownBlock, next_block: markdown.MarkdownBlock) -> str | None:
    """Return `block` as a prefix if it only introduces `next_block`, as a bold label or with a final colon."""
    if block.kind is not BlockKind.PARAGRAPH or len(block.text) > MAX_LEAD_IN_LENGTH:
        return None
    if _BOLD_LABEL.fullmatch(block.text):
        return f"{block.text.strip('*_').rstrip(':')}: "
    if block.text.rstrip("*_").endswith(":") and next_block.kind is not BlockKind.PARAGRAPH:
        return f"{block.text} "
    return None


def _remove_list_marker(item_text: str) -> str:
    first_line, _, other_lines = item_text.partition("\n")
    if marker := _LIST_MARKER.match(first_line):
        first_line = first_line[marker.end() :]
    return f"{first_line}\n{textwrap.dedent(other_lines)}".strip()
