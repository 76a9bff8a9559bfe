"""Splits Markdown into front matter and sections, each with its heading path and its blocks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

import yaml
from markdown_it import MarkdownIt


class BlockKind(StrEnum):
    PARAGRAPH = "paragraph"
    ITEM = "item"  # of a top-level list, including everything nested in it
    CODE = "code"
    QUOTE = "quote"
    TABLE = "table"
    HTML = "html"


# Matches any text, since the byte-order mark and the front matter are both optional.
FRONT_MATTER_PATTERN = re.compile(
    r"\ufeff?(?:---[ \t]*(?:\r\n?|\n)(?P<fields>.{0,20000}?)(?<=[\r\n])(?:---|\.\.\.)[ \t]*(?:\r\n?|\n|\Z))?", re.S
)
_PARSER = MarkdownIt("commonmark").disable("inline")
_TABLE_DELIMITER_ROW = re.compile(r"(?m)^(?=.*\|)(?=.*-)[ |:-]++$")  # the parser's table rule would tokenize each cell
_BLOCK_KINDS_BY_TOKEN_TYPE = {
    "paragraph_open": BlockKind.PARAGRAPH,
    "list_item_open": BlockKind.ITEM,
    "fence": BlockKind.CODE,
    "code_block": BlockKind.CODE,
    "blockquote_open": BlockKind.QUOTE,
    "html_block": BlockKind.HTML,
}


@dataclass(frozen=True)
class MarkdownBlock:
    kind: BlockKind
    line_number: int  # 1-based, in the whole file
    text: str  # verbatim


@dataclass(frozen=True)
class MarkdownSection:
    headings: tuple[str, ...]  # outermost first; empty above the first heading
    line_number: int
    text: str  # verbatim, without its heading or its subsections
    blocks: tuple[MarkdownBlock, ...]


@dataclass(frozen=True)
class MarkdownDocument:
    front_matter: dict[str, list[str]]  # the front matter, with lower-case keys; a scalar becomes a list of one
    sections: tuple[MarkdownSection, ...]  # only those with at least one block

    def get_property(self, *keys: str) -> str | None:
        """Return the first non-empty front matter value of any of `keys`."""
        return next((value for key in keys for value in self.front_matter.get(key, ()) if value), None)


def parse_markdown(text: str) -> MarkdownDocument:
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    front_matter = parse_front_matter(text)
    if front_matter is not None:
        text = blank_front_matter(text)
    return MarkdownDocument(front_matter or {}, tuple(section for section in _parse_sections(text) if section.blocks))


def blank_front_matter(text: str) -> str:
    """Return `text` with empty lines in place of its front matter, so that line numbers are unchanged."""
    return FRONT_MATTER_PATTERN.sub(lambda match: "\n" * match[0].count("\n"), text, count=1)


def parse_front_matter(text: str) -> dict[str, list[str]] | None:
    """Return None if `text` has no front matter, or only prose between two thematic breaks."""
    match = FRONT_MATTER_PATTERN.match(text)
    if not match or (yaml_source := match["fields"]) is None:
        return None
    try:
        properties = yaml.load(yaml_source, yaml.BaseLoader)  # builds only strings, lists and dicts
    except yaml.YAMLError, RecursionError:
        # Agents often write `description: a: b`, which is invalid YAML but unambiguous.
        properties = dict(re.findall(r"(?<![^\r\n])(\w+): +([^\r\n]*)", yaml_source)) or yaml_source
    if not isinstance(properties, dict):
        return None if properties else {}
    return {
        key.lower(): [item.strip() for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]
        for key, value in properties.items()
    }


def _parse_sections(text: str) -> Iterator[MarkdownSection]:
    lines = [line.rstrip() for line in text.split("\n")]
    tokens = _PARSER.parse(text)
    headings_by_level: dict[int, str] = {}
    blocks: list[MarkdownBlock] = []
    heading_line_number = 1
    body_start = 0

    def build_section(body_end: int) -> MarkdownSection:
        body = "\n".join(lines[body_start:body_end]).strip("\n")
        return MarkdownSection(tuple(headings_by_level.values()), heading_line_number, body, tuple(blocks))

    for index, token in enumerate(tokens):
        top_level = 1 if token.type == "list_item_open" else 0
        if not token.map or token.level != top_level:
            continue
        start, end = token.map
        if token.type == "heading_open":
            yield build_section(start)
            heading_level = int(token.tag[1])
            headings_by_level = {level: title for level, title in headings_by_level.items() if level < heading_level}
            headings_by_level[heading_level] = tokens[index + 1].content
            blocks = []
            heading_line_number = start + 1
            body_start = end
        elif kind := _BLOCK_KINDS_BY_TOKEN_TYPE.get(token.type):
            block_text = "\n".join(lines[start:end]).strip("\n")
            if kind is BlockKind.PARAGRAPH and _TABLE_DELIMITER_ROW.search(block_text):
                kind = BlockKind.TABLE
            blocks.append(MarkdownBlock(kind, start + 1, block_text))
    yield build_section(len(lines))
