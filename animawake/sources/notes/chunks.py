"""Splits a note into chunks that become memories: one for each section, or for each part of a long section."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from animawake import clock
from animawake.memory.commands import MAX_LABEL_LENGTH, MAX_TAGS
from animawake.memory.draft import Draft
from animawake.sources import markdown
from animawake.sources.notes.change import UnsafeRepairError
from animawake.sources.notes.note_paths import get_stem, normalize_name, parse_note_date
from animawake.sources.notes.rewrite import CONFLICT_CALLOUT_PREFIX
from animawake.sources.notes.syntax import ParsedNote
from animawake.store.enums import MemoryKind, Origin
from animawake.store.fields import NOTE_PATH_DETAIL, NOTE_SOURCE_DETAIL
from animawake.store.items import derive_id
from animawake.store.keys import DetailKey
from animawake.text.redaction import redact_secrets

NOTE_HEADING_DETAIL = DetailKey[str | None]("heading")  # the innermost heading above the chunk

MAX_CHUNK_CHARACTERS = 1200  # about the embedder's input limit
MAX_TITLE_CHARACTERS = 300
MAX_TAG_CHARACTERS = 100
WEB_CLIPPING_TAG = "clippings"  # which Obsidian's web clipper adds to each page

_NAMING_KEYS = ("aliases", "alias", "type")
_METADATA_KEY_PATTERN = re.compile(
    r"tags?|u{0,2}id|title|name|slug|permalink|layout|draft|publish|weight|order|cssclass(es)?|sidebar.*|.*-plugin"
    r"|(date[ _-]?)?(created|modified|updated)?([ _-]?at)?"
)
# Blank bullets, blank tasks and embedded images.
_EMPTY_BLOCK_PATTERN = re.compile(r"(?:[\s*+>-]|\d+[.)](?!\S)|\[.\]|!\[\[[^\]]*\]\])*+")
_BASE64_DATA_PATTERN = re.compile(r";base64,[\w+/=]+")


@dataclass(frozen=True)
class NoteChunk:
    draft: Draft
    line_number: int
    section_digest: str  # of its headings
    text_digest: str


def split_note(entity_name: str, source_name: str, path: str, text: str, modified_at: datetime) -> list[NoteChunk]:
    """Return the chunks. Each id derives from the path, headings and text, so no edit elsewhere changes it."""
    visible_text = _BASE64_DATA_PATTERN.sub("", ParsedNote(text).strip_comments())
    # Redact before splitting, since half of a secret can't be recognized.
    document = markdown.parse_markdown(redact_secrets(visible_text)[0])
    note_name = get_stem(path)
    note_date = parse_note_date(path)
    tags = [
        tag[:MAX_TAG_CHARACTERS]
        for value in document.front_matter.get("tags", ())
        for tag in re.findall(r"[^\s,#]+", value)
    ]
    chunks = []
    for section in (_build_front_matter_section(document.front_matter), *document.sections):
        subheadings = (heading for heading in section.headings if normalize_name(heading) != normalize_name(note_name))
        title = " > ".join([note_name, *subheadings])
        heading = section.headings[-1] if section.headings else None
        is_front_matter = not section.line_number
        for line_number, body in _split_section(section):
            draft = Draft(
                text=f"{title[:MAX_TITLE_CHARACTERS]}: {body}",
                kind=MemoryKind.TRACE if note_date else MemoryKind.FACT,
                origin=Origin.OUTSIDE if WEB_CLIPPING_TAG in tags else Origin.IMPORTED,
                id=derive_id(entity_name, "note", source_name, path, section.headings, body),
                at=note_date or modified_at,
                ref=(f"{path}#{heading}" if heading else path)[:MAX_LABEL_LENGTH],
                tags=tuple(tags[:MAX_TAGS]),
                details=NOTE_SOURCE_DETAIL.build_dict(source_name)
                | NOTE_PATH_DETAIL.build_dict(path)
                | NOTE_HEADING_DETAIL.build_dict(heading and heading[:MAX_LABEL_LENGTH]),
            )
            chunks.append(NoteChunk(draft, line_number, derive_id(section.headings, is_front_matter), derive_id(body)))
    return chunks


def find_chunk_line(memory_id: str, entity_name: str, source_name: str, path: str, text: str) -> int:
    """Return its line number. Raise `UnsafeRepairError` if it isn't in `text`, or if redaction shifts the lines."""
    if len(redact_secrets(text)[0].splitlines()) == len(text.splitlines()):
        for chunk in split_note(entity_name, source_name, path, text, clock.now()):
            if chunk.draft.id == memory_id:
                return chunk.line_number
    raise UnsafeRepairError


def _build_front_matter_section(front_matter: dict[str, list[str]]) -> markdown.MarkdownSection:
    """Return a section that is empty unless a key describes the page's subject, as `role: nurse` does."""
    fields = {
        key: values for key, values in front_matter.items() if any(values) and not _METADATA_KEY_PATTERN.fullmatch(key)
    }
    lines = [f"{key}: {', '.join(values)}" for key, values in fields.items()] if fields.keys() - _NAMING_KEYS else []
    return markdown.MarkdownSection(
        (), 0, "", tuple(markdown.MarkdownBlock(markdown.BlockKind.PARAGRAPH, 1, line) for line in lines)
    )


def _split_section(section: markdown.MarkdownSection) -> Iterator[tuple[int, str]]:
    """Yield the line number and text of each chunk, which has as many whole blocks as fit.

    Conflict callouts are omitted, so that inserting one doesn't change the chunk's id.
    """
    line_number = 0
    chunk_text = ""
    for block in section.blocks:
        if block.text.startswith(CONFLICT_CALLOUT_PREFIX) or _EMPTY_BLOCK_PATTERN.fullmatch(block.text):
            continue
        parts = [block.text]
        if len(block.text) > MAX_CHUNK_CHARACTERS:
            parts = textwrap.wrap(block.text, MAX_CHUNK_CHARACTERS, replace_whitespace=False)
        for part in parts:
            if chunk_text and len(chunk_text) + len(part) > MAX_CHUNK_CHARACTERS:
                yield line_number, chunk_text
                chunk_text = ""
            if chunk_text:
                chunk_text += f"\n{part}"
            else:
                line_number = block.line_number
                chunk_text = part
    if chunk_text:
        yield line_number, chunk_text
