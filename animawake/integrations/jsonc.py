"""Edits one key of a JSON document that may contain comments, and preserves every other character."""

import json
import re
from typing import NamedTuple

# In the next two patterns, group 1 is the text to mask. Strings are matched only so that they are skipped.
_STRING = r'"(?:[^"\\]|\\.)*+"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?(?:\*/|\Z)|\A\ufeff)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[\]}}])", re.DOTALL)
_KEY = re.compile(rf"[\s,]*({_STRING})\s*:\s*")


class _MemberSpan(NamedTuple):
    key_start: int
    value_start: int
    value_end: int


def parse_document(text: str) -> object:
    return json.loads(_mask_extensions(text).rstrip() or "{}")


def set_value(text: str, table_name: str, key: str, value: object) -> str:
    """Return `text` with `table_name.key` set, or removed if `value` is None. The root and the table are objects."""
    if not _mask_matches(_COMMENT, text).strip():
        text = f"{text}\n{{\n}}\n".lstrip()
    root_index = _mask_matches(_COMMENT, text).index("{")
    tables = _find_members(text, root_index)
    if table_name not in tables:
        return _set_member(text, root_index, table_name, {key: value}, depth=1)
    return _set_member(text, tables[table_name].value_start, key, value, depth=2)


def _mask_matches(pattern: re.Pattern[str], text: str) -> str:
    """Replace each match of group 1 with spaces, so that every index stays valid."""
    return pattern.sub(lambda match: re.sub(".", " ", match[0]) if match[1] else match[0], text)


def _mask_extensions(text: str) -> str:
    """Return standard JSON of the same length."""
    return _mask_matches(_TRAILING_COMMA, _mask_matches(_COMMENT, text))


def _find_members(text: str, brace_index: int) -> dict[str, _MemberSpan]:
    """Return the span of each member of the object that starts at `brace_index`."""
    masked_text = _mask_extensions(text)
    members = {}
    index = brace_index + 1
    while match := _KEY.match(masked_text, index):
        _, index = json.JSONDecoder().raw_decode(masked_text, match.end())
        members[json.loads(match[1])] = _MemberSpan(match.start(1), match.end(), index)
    return members


def _set_member(text: str, brace_index: int, key: str, value: object, depth: int) -> str:
    members = _find_members(text, brace_index)
    indent = match[1] if (match := re.search(r'\n([ \t]+)"', text)) else "  "
    newline = "\r\n" if "\r\n" in text else "\n"
    line_start = newline + indent * depth
    value_text = json.dumps(value, indent=indent, ensure_ascii=False).replace("\n", line_start)
    if span := members.get(key):
        if value is None:
            return _remove_member(text, brace_index, span, newline)
        return text[: span.value_start] + value_text + text[span.value_end :]
    suffix = ""
    if members:
        suffix = ","
    elif text[brace_index + 1] == "}":
        suffix = newline + indent * (depth - 1)
    return f"{text[: brace_index + 1]}{line_start}{json.dumps(key)}: {value_text}{suffix}{text[brace_index + 1 :]}"


def _remove_member(text: str, brace_index: int, span: _MemberSpan, newline: str) -> str:
    start, _, end = span
    masked_text = _mask_matches(_COMMENT, text)
    prefix = text[:start]
    suffix = text[end:]
    if masked_text[end:].lstrip().startswith(","):
        comma_index = masked_text.index(",", end)
        suffix = text[end:comma_index] + text[comma_index + 1 :]
    elif masked_text[:start].rstrip().endswith(","):
        comma_index = masked_text.rindex(",", 0, start)
        prefix = text[:comma_index] + text[comma_index + 1 : start]
    # Remove the line break before the key too, unless it ends a comment that would then extend over `suffix`.
    if suffix.startswith(newline) or not text[brace_index + 1 : start].strip():
        prefix = prefix.rstrip()
    return prefix + suffix
