"""Keep control characters out of output. Stored text is never changed: each output channel calls one function here."""

import re
from typing import Any

_LINE_BREAK = re.compile(r"\r\n?|[\u2028\u2029]")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
# Embeddings, overrides and isolates reorder the text that follows them. The marks U+200E and U+200F don't, and stay.
_BIDI_CONTROL = re.compile(r"[\u202a-\u202e\u2066-\u2069]")
_UNESCAPED_IN_JSON = re.compile(r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")  # encoders escape only C0


def sanitize_text(text: str) -> str:
    """Return `text` with LF line breaks, no bidi controls, and U+FFFD for any other control character but tab."""
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", _BIDI_CONTROL.sub("", _LINE_BREAK.sub("\n", text)))


def sanitize_strings(value: Any) -> Any:
    """Return a copy of the JSON-compatible `value` with `sanitize_text` applied to each string."""
    match value:
        case str():
            return sanitize_text(value)
        case dict():
            return {sanitize_strings(key): sanitize_strings(item) for key, item in value.items()}
        case list() | tuple():
            return [sanitize_strings(item) for item in value]
    return value


def escape_json_controls(json_text: str) -> str:
    """Return `json_text` with its control characters as escape sequences, so that it decodes to the same value."""
    return _UNESCAPED_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", json_text)
