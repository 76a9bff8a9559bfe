"""The text edits of repairs. Each function preserves all other characters, or raises `UnsafeRepairError`."""

import json
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from markdown_it import MarkdownIt

from animawake.sources.markdown import parse_front_matter
from animawake.sources.notes.change import UnsafeRepairError
from animawake.sources.notes.link_resolver import LinkResolver
from animawake.sources.notes.note_paths import normalize_name
from animawake.sources.notes.syntax import NEWLINE_PATTERN, Heading, NoteLink, ParsedNote, TextEdit, apply_edits

MAX_SECTIONS_PER_SPLIT = 6
CONFLICT_CALLOUT_PREFIX = "> [!warning] This may contradict "

_FIELD_PATTERN = re.compile(r"^([^\s#-][^:\r\n]*):.*\n(?:[ \t-].*\n|\r?\n)*", re.MULTILINE)
_TYPE_FIELD_PATTERN = re.compile(r"(?<=[\r\n])type:[ \t]*?(.*?)(?:[ \t]+#.*?)?[\r\n]", re.IGNORECASE)
# A footnote or a reference link works only on the page that defines it.
_DEFINITION_PATTERN = re.compile(r"^ {0,3}(\[[^\]\n]+\]):", re.MULTILINE)
_ANCHOR_PATTERN = re.compile(r"""(?:\^|\b(?:id|name)=["']|\{#)([\w-]+)""")


class LinkDestination(NamedTuple):
    path: str
    keeps_label: bool  # whether the link's current target becomes its label


def rewrite_links(
    text: str, page_path: str, resolver: LinkResolver, get_destination: Callable[[NoteLink], LinkDestination | None]
) -> str:
    """Make each link resolve to its destination. A link for which `get_destination` returns None is unchanged."""
    note = ParsedNote(text)
    edits: list[TextEdit] = []
    for link in note.iter_links():
        destination = get_destination(link) if link.target else None
        if not destination or resolver.resolve_link(page_path, link) == destination.path:
            continue
        target = resolver.format_target(page_path, link, text[link.start : link.end], destination.path)
        if link.start < note.front_matter.end() and re.search("[\"']", target):  # it could end a YAML string
            raise UnsafeRepairError
        edits.append((link.start, link.end, target))
        if destination.keeps_label and link.label_at:
            line_start = text.rfind("\n", 0, link.start) + 1
            is_in_table = text[line_start : link.start].lstrip("> ").startswith("|")
            separator = "\\|" if is_in_table else "|"
            edits.append((link.label_at, link.label_at, separator + link.target))
    return apply_edits(text, edits)


def set_page_type(text: str, page_type: str) -> str:
    note = ParsedNote(text)
    value = page_type if re.fullmatch(r"\w[\w -]*", page_type) else json.dumps(page_type, ensure_ascii=False)
    if match := _TYPE_FIELD_PATTERN.search(text, *note.front_matter.span()):
        new_text = apply_edits(text, [(match.start(1), match.end(1), f" {value}")])
    else:
        new_text = _add_front_matter_fields(note, f"type: {value}{note.newline}")
    if parse_front_matter(new_text) != (parse_front_matter(text) or {}) | {"type": [page_type]}:
        raise UnsafeRepairError
    return new_text


def remove_extra_whitespace(text: str) -> str:
    note = ParsedNote(text)
    new_text = apply_edits(text, note.list_whitespace_edits())
    renderer = MarkdownIt("commonmark").enable("table")
    if renderer.render(ParsedNote(new_text).body) != renderer.render(note.body):
        raise UnsafeRepairError
    return new_text


def append_block(text: str, block: str) -> str:
    """Return `text`, one blank line, and `block`."""
    trailing_newline_count = len(NEWLINE_PATTERN.findall(text[len(text.rstrip()) :]))
    separator = ParsedNote(text).newline * (2 - trailing_newline_count)
    if ParsedNote(f"{text}{separator}x").masked_text.endswith("\0"):  # the page ends in a code block or a comment
        raise UnsafeRepairError
    return text + separator + block


def merge_pages(kept_text: str, duplicate_text: str, duplicate_name: str) -> str:
    """Return `kept_text` with the duplicate's new fields in its front matter, and the remainder under a heading."""
    kept_note = ParsedNote(kept_text)
    duplicate_note = ParsedNote(duplicate_text)
    kept_yaml = kept_note.front_matter["fields"] or ""
    duplicate_yaml = duplicate_note.front_matter["fields"] or ""
    kept_fields = {match[1].lower(): match[0].split() for match in _FIELD_PATTERN.finditer(kept_yaml)}
    new_yaml = "".join(
        match[0] for match in _FIELD_PATTERN.finditer(duplicate_yaml) if match[1].lower() not in kept_fields
    )
    conflicting_yaml = _FIELD_PATTERN.sub(
        lambda match: "" if kept_fields.get(match[1].lower()) in (None, match[0].split()) else match[0], duplicate_yaml
    )

    remainder = f"````yaml\n{conflicting_yaml}````\n\n" if conflicting_yaml.strip() else ""
    if duplicate_note.body.strip().splitlines() not in ([], kept_note.body.strip().splitlines()):
        if _find_defined_labels(kept_note) & _find_defined_labels(duplicate_note):
            raise UnsafeRepairError
        remainder += duplicate_note.body.lstrip("\r\n")

    merged_text = kept_text
    if new_yaml:
        merged_text = _add_front_matter_fields(kept_note, re.sub(r"\r?\n", kept_note.newline, new_yaml))
    if remainder:
        section = f"## From {duplicate_name}\n\n{remainder}"
        merged_text = append_block(merged_text, re.sub(r"\r?\n", kept_note.newline, section))
    return merged_text


def choose_sections_to_move(text: str, linked_fragments: Sequence[str], max_words: int) -> list[tuple[Heading, int]]:
    """Return the fewest sections that reduce the page to `max_words`, or by a third, each with its end offset."""
    note = ParsedNote(text)
    word_count = len(note.body.split())
    remaining_word_count = word_count
    chosen_sections = []
    largest_sections = sorted(_list_movable_sections(note, linked_fragments), reverse=True)[:MAX_SECTIONS_PER_SPLIT]
    for section_word_count, heading, end in largest_sections:
        if remaining_word_count > max_words and section_word_count > max_words / 10:
            chosen_sections.append((heading, end))
            remaining_word_count -= section_word_count
    return chosen_sections if remaining_word_count <= max(max_words, word_count * 2 / 3) else []


def insert_conflict_callout(text: str, line_number: int, other_label: str) -> str:
    note = ParsedNote(text)
    offset = max(note.line_offsets[line_number - 1], note.front_matter.end())
    return apply_edits(text, [(offset, offset, f"{CONFLICT_CALLOUT_PREFIX}{other_label}.{note.newline * 2}")])


def _list_movable_sections(note: ParsedNote, linked_fragments: Sequence[str]) -> list[tuple[int, Heading, int]]:
    """Return the word count, heading and end offset of each section whose move would break no link or footnote.

    Only the sections at the outermost heading level that occurs more than once are candidates.
    """
    headings = list(note.iter_headings())
    levels = [heading.level for heading in headings]
    split_level = min((level for level in set(levels) if levels.count(level) > 1), default=0)
    outer_headings = [heading for heading in headings if heading.level <= split_level]
    end_offsets = [*(heading.start for heading in outer_headings[1:]), len(note.text)]
    defined_labels = _find_defined_labels(note)
    linked_slugs = {_compute_slug(fragment.split("#")[-1]) for fragment in linked_fragments}
    sections = []
    for heading, end in zip(outer_headings, end_offsets, strict=False):
        body = note.text[heading.end : end]
        anchors = [inner.title for inner in headings if heading.end <= inner.start < end]
        anchors += _ANCHOR_PATTERN.findall(body)
        if (
            heading.level == split_level
            and linked_slugs.isdisjoint(map(_compute_slug, anchors))
            and not any(label in body.lower() for label in defined_labels)
            and all(link.target for link in ParsedNote(body).iter_links())  # none is a link within the page
        ):
            sections.append((len(body.split()), heading, end))
    return sections


def _find_defined_labels(note: ParsedNote) -> set[str]:
    return set(_DEFINITION_PATTERN.findall(note.masked_text.lower()))


def _add_front_matter_fields(note: ParsedNote, yaml_lines: str) -> str:
    if note.front_matter["fields"] is None:
        offset = note.front_matter.end()
        return apply_edits(note.text, [(offset, offset, f"---{note.newline}{yaml_lines}---{note.newline}")])
    offset = note.front_matter.end("fields")
    return apply_edits(note.text, [(offset, offset, yaml_lines)])


def _compute_slug(title: str) -> str:
    return re.sub(r"[\W_]", "", normalize_name(title))
