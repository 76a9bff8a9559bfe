"""Converts bytes to text. Input is UTF-8, with or without a byte-order mark; no other encoding is guessed."""

import codecs
import io
import re
from typing import IO, TextIO

from animawake.errors import InvalidInputError

ENCODING = "utf-8-sig"
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")


class DecodingError(InvalidInputError, ValueError):
    def __init__(self, source_name: str, byte: int) -> None:
        super().__init__(
            f"{source_name} is not UTF-8 text (it has byte 0x{byte:02X})",
            'if its encoding is UTF-16 or Windows-1252, save it again as UTF-8 ("CSV UTF-8" in Excel)',
        )


def decode_text(content: bytes, source_name: str, *, is_truncated: bool = False) -> str:
    """Return `content` as text, or raise DecodingError, whose message starts with `source_name`.

    With `is_truncated`, a size limit may have cut the last character, which is then omitted.
    """
    try:
        text = codecs.getincrementaldecoder(ENCODING)().decode(content, final=not is_truncated)
    except UnicodeDecodeError as error:
        raise DecodingError(source_name, error.object[error.start]) from None
    if "\0" in text:  # valid UTF-8, but not text
        raise DecodingError(source_name, 0)
    return text


def open_text(stream: IO[bytes]) -> TextIO:
    """Wrap `stream` so that an invalid byte fails only its own record, when that is passed to `validate_text`."""
    return io.TextIOWrapper(stream, encoding=ENCODING, errors="surrogateescape")


def validate_text(text: str, source_name: str) -> str:
    """Return `text` from `open_text` or the command line, or raise DecodingError if it has an undecoded byte."""
    if match := _ESCAPED_BYTE.search(text):
        raise DecodingError(source_name, ord(match[0]) & 0xFF)
    return text


def escape_path(path: str) -> str:
    """Return `path` as text that can be stored or printed: an undecoded byte is spelled as an escape sequence."""
    return path.encode(errors="backslashreplace").decode()
