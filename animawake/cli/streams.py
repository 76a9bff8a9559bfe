"""Standard output, standard error and the exit code of a command."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from animawake.text.sanitization import sanitize_text

INTERRUPTED_EXIT_CODE = 130


class SanitizingStream:
    """Filters `write`, and so `print`, logging and Typer's messages.

    `writelines` and `buffer` are the stream's own: the JSON Lines export and the MCP transport must be lossless.
    """

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(sanitize_text(text))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def sanitize_standard_streams() -> Iterator[None]:
    """Write UTF-8 with no control characters. Flush on exit, so that a write error is raised to the caller."""
    streams = sys.stdout, sys.stderr  # None if the descriptor is closed, or in a windowed build
    for stream in streams:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    sys.stdout, sys.stderr = (stream and SanitizingStream(stream) for stream in streams)
    try:
        yield
    finally:
        sys.stdout, sys.stderr = streams
        _flush_stdout()


def _flush_stdout() -> None:
    try:
        if sys.stdout:
            sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the interpreter's last flush fails too
        error.filename = "Standard output"
        raise
