"""Redacts the secrets that `redact_secrets` would miss, because a file splits them over lines, rows or cells."""

import re
from dataclasses import dataclass

from animawake.text.redaction import MARK, redact_secrets

_KEY_START = re.compile(r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_KEY_LINES = re.compile(r"(?:(?:[A-Za-z0-9+/=]{16,}+|[A-Za-z0-9+/]*+=[A-Za-z0-9+/=]*+)(?:\n|\Z))++")
_SECRET_NAME = re.compile(
    r"(?:password|passwd|passphrase|(?:api|access|secret|private|client|auth|refresh)[ _-]?(?:key|token|secret))\Z",
    re.I,
)
_NON_SECRET_VALUES = {"yes", "no", "true", "false", "none", "n/a", "-", MARK}
_KEY_HEADER = re.compile(r"(?:Proc-Type|DEK-Info|Version|Comment): ")


def redact_document(text: str) -> tuple[str, int, list[int]]:
    """Return `text` redacted, the number of secrets, and the original number of each of its lines."""
    redacted_text, redaction_count = redact_secrets(text)
    original_lines = text.split("\n")
    line_numbers = []
    index = 0
    for line in redacted_text.split("\n"):
        prefix, mark, _ = line.partition(MARK)
        while index < len(original_lines) and not (
            original_lines[index].startswith(prefix) if mark else original_lines[index] == line
        ):
            index += 1
        index += 1
        line_numbers.append(min(index, len(original_lines)))
    return redacted_text, redaction_count, line_numbers


def format_field(name: str, value: str) -> str:
    return f"{name}: {MARK if is_secret_field(name, value) else value}"


def is_secret_field(name: str, value: str) -> bool:
    """Return whether `name` labels a secret. Unlike in prose, even a dictionary word is one."""
    return bool(_SECRET_NAME.search(name.strip())) and value.strip().lower() not in _NON_SECRET_VALUES


@dataclass
class SplitKeyRedactor:
    """Redacts a private key that was pasted over consecutive rows or messages, which are streamed one at a time."""

    is_inside_key: bool = False
    is_counted: bool = False

    def redact_text(self, text: str) -> tuple[str, int]:
        """Return the next row's `text` without key material, and 1 if that is the key's first redacted line."""
        if self.is_inside_key and (match := _KEY_LINES.match(text)):
            redaction_count = int(not self.is_counted)
            self.is_counted = True
            self.is_inside_key = "-----END" not in text
            return f"{MARK}\n{text[match.end() :]}".strip(), redaction_count
        if not (self.is_inside_key and _KEY_HEADER.match(text)):
            self.is_inside_key = "-----BEGIN" in text and "-----END" not in text and bool(_KEY_START.search(text))
            self.is_counted = self.is_inside_key and bool(redact_secrets(text)[1])
        return text, 0
