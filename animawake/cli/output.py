"""Terminal output and prompts that several commands share."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Protocol

import typer

from animawake import clock
from animawake.text.sanitization import escape_json_controls, sanitize_text

LINE_WIDTH = 100


class ProgressUpdater(Protocol):
    def __call__(self, done: int, total: int, description: str | None = None, /) -> None: ...


def print_result[T](result: T, as_json: bool, format_result: Callable[[T], str]) -> None:
    if as_json:
        import pydantic_core

        print(escape_json_controls(pydantic_core.to_json(result).decode()))
    else:
        print(sanitize_text(format_result(result)))


def format_local_time(timestamp: datetime) -> str:
    return f"{clock.to_local_time(timestamp):%Y-%m-%d %H:%M}"


def prompt_secret(prompt: str) -> str:
    """Read a secret from the terminal with no echo, or else from one line of standard input."""
    if not sys.stdin.isatty():
        return sys.stdin.readline().strip()
    return str(typer.prompt(prompt, default="", show_default=False, hide_input=True, err=True)).strip()


def confirm_action(question: str) -> bool:
    """Return False without asking if standard input is not a terminal."""
    return sys.stdin.isatty() and typer.confirm(question, err=True)


@contextmanager
def show_progress_bar(title: str) -> Iterator[ProgressUpdater]:
    """Draw on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(file=sys.__stderr__)  # `sys.stderr` would filter its escape sequences
    with Progress(console=console, transient=True, redirect_stdout=False) as progress_bar:
        task_id = progress_bar.add_task(escape(sanitize_text(title)), total=None)

        def update_progress(done: int, total: int, description: str | None = None) -> None:
            label = description and escape(sanitize_text(description))
            progress_bar.update(task_id, completed=done, total=total or 1, description=label)

        yield update_progress
