"""Renders the sections of the startup text within a budget of tokens."""

import re
from bisect import bisect_left
from dataclasses import dataclass, replace
from pathlib import PurePath

from pydantic import BaseModel

from animawake.text.formatting import format_counter, truncate_text
from animawake.text.sanitization import sanitize_text

# Importers drop what is between these tags.
OPENING_TAG = "<animawake-memory>"
CLOSING_TAG = "</animawake-memory>"
PINNED_LABEL = "pinned"
MIN_FULL_FORMAT_TOKENS = 250  # a smaller budget gets a brief introduction and footer
MIN_LINE_TOKENS = 12
# In characters
MIN_PIN_LENGTH = 24
LINE_LENGTH = 280
LONG_LINE_LENGTH = 600

_TOKEN_PATTERN = re.compile(r"[A-Za-z]{1,8}|[0-9]{1,3}|\S")
_BEFORE_WRAPPER_NAME = re.compile(r"(?<!\W)\W++(?=animawake)", re.IGNORECASE)
_HTML_START = re.compile(r"<(?=[A-Za-z/!?])")
_BEFORE_BLOCK_MARKER = re.compile(  # a heading, list item, quote, fence, rule, underline or link definition
    r"^(?:(?=(?:#{1,6}|[-+*])(?: |$)|>|```|~~~|[-=*_ ]+$|\[.*\]:)|\d{1,9}(?=[.)](?: |$)))"
)


class StartupText(BaseModel):
    text: str
    tokens: int
    left_out: int  # the count of current memories that the text omits
    sources: list[str]


@dataclass(frozen=True)
class StartupLine:
    text: str
    source_ids: tuple[str, ...]
    heading: str | None = None  # shared by adjacent lines
    display_order: int = 0  # ties are displayed in order of importance
    full_text: str | None = None  # of a pin, which may be rebuilt from a shortened `full_text` and `suffix`
    suffix: str = ""


@dataclass(frozen=True)
class StartupSection:
    title: str
    label: str  # what the footer calls its memories
    lines: list[StartupLine]  # most important first
    memory_count: int  # including those that aren't in `lines`
    budget_share: float  # the fraction of the budget that it gets in the first pass


def escape_line(text: str, max_length: int | None = None) -> str:
    """Return one line with no control character, which can't close the wrapper or open a Markdown block or HTML."""
    text = " ".join(sanitize_text(text).split())
    text = truncate_text(text, max_length) if max_length else text
    text = _BEFORE_WRAPPER_NAME.sub(lambda match: match[0].replace("<", "‹"), text)
    text = _HTML_START.sub("&lt;", text).replace("![", "!\\[")
    return _BEFORE_BLOCK_MARKER.sub(r"\g<0>\\", text)


def format_project_name(project: str) -> str:
    return escape_line(PurePath(project).name, 60)


def count_tokens(text: str) -> int:
    """Return an estimate that errs high, since each agent has its own tokenizer."""
    return max(len(_TOKEN_PATTERN.findall(text)) + text.count("\n"), -(-len(text.encode()) // 4))


def render_startup_text(introduction: list[str], sections: list[StartupSection], budget: int) -> StartupText:
    is_brief = budget < MIN_FULL_FORMAT_TOKENS
    longest_footer = _format_footer({section.label: section.memory_count for section in sections}, is_brief)
    available_tokens = budget - count_tokens("\n".join([OPENING_TAG, longest_footer, CLOSING_TAG, ""]))
    output_lines = [OPENING_TAG]
    for sentence in introduction[:1] if is_brief else introduction:
        token_count = count_tokens(f"{sentence}\n")
        if token_count <= available_tokens / 2:
            output_lines.append(sentence)
            available_tokens -= token_count

    sections = [
        _shorten_pins(section, available_tokens) if section.label == PINNED_LABEL else section for section in sections
    ]
    selections: list[tuple[StartupSection, list[StartupLine]]] = [(section, []) for section in sections]
    for section, lines in selections:
        available_tokens -= _select_lines(section, lines, min(available_tokens, int(budget * section.budget_share)))
    for section, lines in selections:  # a second pass distributes the unused tokens
        available_tokens -= _select_lines(section, lines, available_tokens)

    for section, lines in selections:
        output_lines += _render_section(section, lines)
    omitted_counts = {section.label: max(0, section.memory_count - len(lines)) for section, lines in selections}
    if any(omitted_counts.values()):
        output_lines.append(_format_footer(omitted_counts, is_brief))
    text = "\n".join([*output_lines, CLOSING_TAG])
    source_ids = dict.fromkeys(source_id for _, lines in selections for line in lines for source_id in line.source_ids)
    return StartupText(
        text=text, tokens=count_tokens(text), left_out=sum(omitted_counts.values()), sources=list(source_ids)
    )


def _shorten_pins(section: StartupSection, max_tokens: int) -> StartupSection:
    """Shorten the longest pins until all fit in `max_tokens`. A shortened pin takes at most half of that."""
    available_tokens = max_tokens - count_tokens(f"\n## {section.title}\n")

    def count_line_tokens(lines: list[StartupLine]) -> list[int]:
        return [count_tokens(f"{line.text}\n") for line in lines]

    def shorten_lines(length: int) -> list[StartupLine]:
        return [
            replace(line, text=f"- {escape_line(line.full_text, length)}{line.suffix}") if line.full_text else line
            for line in section.lines
        ]

    def is_too_long(length: int) -> bool:
        token_counts = count_line_tokens(shorten_lines(length))
        return sum(token_counts) > available_tokens or max(token_counts) > available_tokens / 2

    if not section.lines or sum(count_line_tokens(section.lines)) <= available_tokens:
        return section
    if sum(count_line_tokens(shorten_lines(MIN_PIN_LENGTH))) > available_tokens:
        # Some pins are omitted at any length, so the newest keep a readable one. The footer counts the rest.
        length = max(MIN_PIN_LENGTH, min(LINE_LENGTH, available_tokens // 4))
    else:
        lengths = range(MIN_PIN_LENGTH + 1, min(2 * max_tokens, max(len(line.text) for line in section.lines)))
        length = MIN_PIN_LENGTH + bisect_left(lengths, True, key=is_too_long)
    return replace(section, lines=shorten_lines(length))


def _select_lines(section: StartupSection, selected_lines: list[StartupLine], max_tokens: int) -> int:
    """Append to `selected_lines` the section's other lines that fit in `max_tokens`, and return their token count."""
    used_tokens = 0
    previously_selected = set(selected_lines)
    headings = {line.heading for line in selected_lines}
    for line in section.lines:
        if line in previously_selected:
            continue
        prefix_lines = [] if selected_lines else ["", f"## {section.title}"]
        if line.heading and line.heading not in headings:
            prefix_lines.append(line.heading)
        token_count = count_tokens("\n".join([*prefix_lines, line.text, ""]))
        if used_tokens + token_count <= max_tokens:
            selected_lines.append(line)
            headings.add(line.heading)
            used_tokens += token_count
        elif max_tokens - used_tokens < MIN_LINE_TOKENS:
            break
    return used_tokens


def _render_section(section: StartupSection, selected_lines: list[StartupLine]) -> list[str]:
    if not selected_lines:
        return []
    output_lines = ["", f"## {section.title}"]
    heading = None
    ranks = {line: rank for rank, line in enumerate(section.lines)}
    for line in sorted(selected_lines, key=lambda line: (line.display_order, ranks[line])):
        if line.heading != heading:
            heading = line.heading or ""
            output_lines.append(heading)
        output_lines.append(line.text)
    return output_lines


def _format_footer(omitted_counts: dict[str, int], is_brief: bool) -> str:
    if is_brief:
        pin_count = omitted_counts.get(PINNED_LABEL)
        pin_summary = f", {pin_count} {PINNED_LABEL}" if pin_count else ""
        return f"\nLeft out: {sum(omitted_counts.values())}{pin_summary}."
    summary = ", ".join(format_counter(count, label) for label, count in omitted_counts.items() if count)
    return f"\nLeft out: {summary}. Search finds them."
