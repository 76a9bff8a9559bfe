"""Replaces keys, tokens and passwords in text. Each detector yields the spans of the secrets that it finds."""

import re
from typing import Any

from animawake.text.redaction import commands, formats, labeled, tables
from animawake.text.redaction.values import MARK

__all__ = ["MARK", "RULES_VERSION", "redact_json", "redact_secrets"]

RULES_VERSION = "2"  # increment it when the rules recognize more, so that the doctor scans each store again

_DETECTORS = (formats.find_spans, commands.find_spans, tables.find_spans, labeled.find_spans)
_MAX_PASSES = 4
_SHORT_NAME = re.compile(r"[A-Za-z0-9_.-]{0,15}")  # most fields other than the text; shorter than any token


def redact_secrets(text: str) -> tuple[str, int]:
    """Return `text` with each secret replaced by `[redacted]`, and the number of replacements."""
    if _SHORT_NAME.fullmatch(text):
        return text, 0
    total_count = 0
    for _ in range(_MAX_PASSES):  # a replacement shortens the text, which can bring a value within range of a label
        text, count = _replace_secrets(text)
        total_count += count
        if not count:
            break
    return text, total_count


def redact_json(value: Any) -> tuple[Any, int]:
    """Return the JSON `value` without secrets, NULs or surrogates (which can't be stored), and the secret count."""
    if isinstance(value, str):
        return redact_secrets(value.replace("\0", "").encode(errors="replace").decode())
    if isinstance(value, dict):
        results = {
            key: (MARK, 1) if labeled.is_secret_field(key, item) else redact_json(item) for key, item in value.items()
        }
        return {key: item for key, (item, _) in results.items()}, sum(count for _, count in results.values())
    if isinstance(value, list | tuple):
        items = [redact_json(item) for item in value]
        return [item for item, _ in items], sum(count for _, count in items)
    return value, 0


def _replace_secrets(text: str) -> tuple[str, int]:
    lowercase_text = text.replace("İ", "i").lower()  # the only character whose lower case would shift the offsets
    segments: list[str] = []
    offset = 0
    for start, end in sorted(span for find_spans in _DETECTORS for span in find_spans(text, lowercase_text)):
        if start >= offset:
            segments.append(text[offset:start])
        offset = max(offset, end)
    return MARK.join([*segments, text[offset:]]), len(segments)
