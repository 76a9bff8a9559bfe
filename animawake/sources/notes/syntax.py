"""Finds the offsets of front matter, code, headings and links in a note's exact text, whatever its line endings."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token

from animawake.sources.markdown import FRONT_MATTER_PATTERN

NEWLINE_PATTERN = re.compile(r"\r\n?|\n")

_BLOCK_PARSER = MarkdownIt("commonmark").disable("inline")
_LINE_PATTERN = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_WITHIN_PARAGRAPH = r"(?:(?!\n\s{0,9}\n).){1,2000}?"
# An escape, a code span, an HTML comment, an Obsidian comment or a formula.
_LITERAL_PATTERN = re.compile(
    rf"\\[\[`]|(?<!`)(`+)(?!`){_WITHIN_PARAGRAPH}(?<!`)\1(?!`)|<!--.*?(?:-->|\Z)|%%.{{0,5000}}?%%|\$\$.{{0,5000}}?\$\$",
    re.DOTALL,
)
_LINK_PATTERN = re.compile(
    r"""\[\[(?P<wiki>[^\[\]|\n\0]{1,500}?)(?P<label>\\?\|[^\[\]\n]{0,500})?\]\]
    | (?:\]\([ \t]{0,9} | ^[ ]{0,3}\[(?!\^)[^\]\n]{1,200}\]:[ \t]*(?=(?:<[^>\n]+>|\S+)(?:[ \t]+["'(]|[ \t]*\r?$)))
      (?:<(?P<angled>[^<>\n]{1,500})> | (?P<plain>(?:[^\s()\0]|\([^\s()]{0,200}\)){1,500})(?=\)|\s+["'()]|[ \t]*\r?$))
    | <(?:a|img)\b[^<>]{0,500}?\b(?:href|src)="(?P<html>[^"\n]{1,500})" """,
    re.VERBOSE | re.MULTILINE,
)
_NON_FILE_TARGET_PATTERN = re.compile(r"[a-zA-Z][\w+.-]*:|//|.*[{$]")  # a URL, or a variable
_PLACEHOLDER_PATTERN = re.compile(r"\{\{|<%")
# A space after a line's last word, or a run of blank lines. An empty bullet or task needs its trailing space.
_EXTRA_WHITESPACE_PATTERN = re.compile(r"(?:(?<=\w)|(?<=\D[.!?]))[ \t](?=\r?\n)|(?<=\n)(\r?\n)(?:\r?\n)+")


class NoteLink(NamedTuple):
    """Stored in the listing as a JSON array, so the order of the fields can't change."""

    wiki: bool
    target: str  # decoded; empty for a link within the page
    fragment: str
    start: int  # the offset of the raw target
    end: int
    label_at: int  # the offset at which to insert a label, in a wiki link that has none; otherwise 0


class Heading(NamedTuple):
    level: int
    title: str
    start: int
    end: int


type TextEdit = tuple[int, int, str]  # start, end, replacement


@dataclass
class ParsedNote:
    text: str

    @cached_property
    def front_matter(self) -> re.Match[str]:
        """The byte-order mark and the front matter, if any. The group `fields` is the YAML."""
        return FRONT_MATTER_PATTERN.match(self.text)  # type: ignore[return-value]  # every part of the pattern is optional

    @property
    def body(self) -> str:
        return self.text[self.front_matter.end() :]

    @property
    def newline(self) -> str:
        match = NEWLINE_PATTERN.search(self.text)
        return match[0] if match else "\n"

    @cached_property
    def line_offsets(self) -> list[int]:
        return [0, *accumulate(map(len, _LINE_PATTERN.findall(self.text)))]

    @cached_property
    def masked_text(self) -> str:
        """`text` with a NUL for each character of code, comments and formulas, so that offsets are unchanged."""
        return _LITERAL_PATTERN.sub(lambda match: "\0" * len(match[0]), self._text_with_masked_code_blocks)

    def iter_headings(self) -> Iterator[Heading]:
        for token, content_token in pairwise(self._tokens):
            if token.type == "heading_open" and not token.level:
                start, end = self._get_token_span(token)
                if self.masked_text[start:end].strip("\0"):
                    yield Heading(int(token.tag[1]), content_token.content, start, end)

    def iter_links(self) -> Iterator[NoteLink]:
        """Yield the links to files, but not those to URLs."""
        for match in _LINK_PATTERN.finditer(self.masked_text):
            group = next(group for group in ("wiki", "angled", "plain", "html") if match[group])
            raw_target, _, fragment = match[group].partition("#")
            if _PLACEHOLDER_PATTERN.search(raw_target):
                continue
            start = match.start(group) + len(raw_target) - len(raw_target.lstrip())
            if group == "wiki":
                target = raw_target.strip()
                is_embed = self.text.endswith("!", 0, match.start())
                label_at = 0 if match["label"] or is_embed else match.end(group)
                yield NoteLink(True, target, fragment, start, start + len(target), label_at)
                continue
            raw_target = raw_target.partition("?")[0].strip()
            if not _NON_FILE_TARGET_PATTERN.match(raw_target):
                target = unquote(re.sub(r"\\([() _])", r"\1", raw_target)).replace("\\", "/")
                yield NoteLink(False, target, unquote(fragment), start, start + len(raw_target), 0)

    def strip_comments(self) -> str:
        """Return `text` without its comments, but with their line breaks, so that line numbers are unchanged."""
        if not re.search("%%|<!--", self.text):
            return self.text
        edits = []
        for match in _LITERAL_PATTERN.finditer(self._text_with_masked_code_blocks):
            if re.fullmatch(r"(?s)%%.*|<!--.*-->", match[0]):
                start, end = match.span()
                edits.append((start, end, re.sub(r"[^\r\n]+", "", self.text[start:end])))
        return apply_edits(self.text, edits)

    def list_whitespace_edits(self) -> list[TextEdit]:
        """Return the edits that remove extra whitespace from the prose."""
        matches = _EXTRA_WHITESPACE_PATTERN.finditer(self.masked_text, self.front_matter.end())
        return [(match.start(), match.end(), match[1] or "") for match in matches]

    @cached_property
    def _tokens(self) -> list[Token]:
        front_matter_line_count = len(NEWLINE_PATTERN.findall(self.front_matter[0]))
        return _BLOCK_PARSER.parse("\n" * front_matter_line_count + self.body)

    @cached_property
    def _text_with_masked_code_blocks(self) -> str:
        if not re.search(r"```|~~~|    |\t", self.body):  # saves parsing
            return self.text
        spans = [self._get_token_span(token) for token in self._tokens if token.type in ("fence", "code_block")]
        return apply_edits(self.text, [(start, end, "\0" * (end - start)) for start, end in spans])

    def _get_token_span(self, token: Token) -> tuple[int, int]:
        start_line, end_line = token.map or (0, 0)
        return max(self.line_offsets[start_line], self.front_matter.end()), self.line_offsets[end_line]


def apply_edits(text: str, edits: Iterable[TextEdit]) -> str:
    """Return `text` with `edits`, which must not overlap."""
    parts = []
    offset = 0
    for start, end, replacement in sorted(edits):
        parts += [text[offset:start], replacement]
        offset = end
    return "".join([*parts, text[offset:]])
