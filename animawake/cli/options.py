"""The options and arguments that several commands share. Each has an explicit name, which is public."""

from pathlib import Path
from typing import Annotated

import typer

EntityOption = Annotated[
    str | None, typer.Option("--entity", "-e", metavar="NAME", help="The entity; needed when there are several.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]
YesOption = Annotated[bool, typer.Option("--yes", help="Don't ask.")]
IdArgument = Annotated[str, typer.Argument(metavar="id")]
BackupArgument = Annotated[Path | None, typer.Argument(metavar="backup", help="By default, the newest sound backup.")]


def create_command_group(help_text: str) -> typer.Typer:
    return typer.Typer(help=help_text, no_args_is_help=True, rich_markup_mode=None)
