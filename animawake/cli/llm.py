"""`animawake llm`."""

import os
import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from animawake.cli.context import open_workspace
from animawake.cli.options import JsonOption, create_command_group
from animawake.cli.output import print_result, prompt_secret
from animawake.errors import InvalidInputError

if TYPE_CHECKING:
    from animawake.api.llm import LlmOverrides, LlmStatus

app = create_command_group("The optional language model.")

MAX_LISTED_NIGHTS = 7


@app.command("set")
def configure_model(
    engine: Annotated[
        str | None, typer.Argument(help="openai (any compatible endpoint), anthropic, command, or none to turn it off.")
    ] = None,
    model: Annotated[
        str | None, typer.Option("--model", metavar="NAME", help="The model's name at the endpoint.")
    ] = None,
    url: Annotated[str | None, typer.Option("--url", help="The endpoint, such as http://localhost:11434/v1.")] = None,
    command: Annotated[
        str | None,
        typer.Option("--command", help="A program and its arguments, in quotes. It reads a prompt on standard input."),
    ] = None,
    prompt_for_key: Annotated[
        bool, typer.Option("--key", help="Read a key from a prompt or standard input, and keep it in the keyring.")
    ] = False,
    tokens_per_day: Annotated[
        int | None, typer.Option("--tokens-per-day", metavar="N", help="The daily budget.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Choose the model. Dreams then send memory text to it."""
    overrides: LlmOverrides = {}
    if engine is not None:
        overrides["engine"] = engine.lower()
    if model is not None:
        overrides["model"] = model
    if url is not None:
        overrides["url"] = url
    if command is not None:
        overrides["command"] = command and _split_command(command)
    if tokens_per_day is not None:
        overrides["tokens_per_day"] = tokens_per_day
    with open_workspace() as workspace:
        api_key = prompt_secret("Key (nothing removes it)") if prompt_for_key else None
        print_result(workspace.llm.configure_model(api_key, **overrides), as_json, _format_status)


@app.command("test")
def test_connection(as_json: JsonOption = False) -> None:
    """Ask the model one made-up question. No memory is sent."""
    with open_workspace() as workspace:
        result = workspace.llm.test_connection()
    print_result(result, as_json, lambda _: f"The model answered rightly, in {result.seconds} s.")


@app.command("status")
def show_status(as_json: JsonOption = False) -> None:
    """Show where memory text goes, and what the model has used."""
    with open_workspace() as workspace:
        print_result(workspace.llm.get_status(), as_json, _format_status)


def _split_command(command: str) -> list[str]:
    try:
        return shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    except ValueError:
        raise InvalidInputError("--command has a quote that is never closed", "correct it") from None


def _format_status(status: LlmStatus) -> str:
    lines = [status.notice]
    if status.settings.engine != "none":
        lines.append(
            f"Since 03:00 UTC it has used {status.tonight.tokens:,} of {status.settings.tokens_per_day:,} tokens."
        )
    for usage in status.nights[:MAX_LISTED_NIGHTS]:
        suffix = f", {usage.estimated:,} of them estimated" if usage.estimated else ""
        lines.append(f"  {usage.night}  calls: {usage.calls}  tokens: {usage.tokens:,}{suffix}")
    return "\n".join(lines)
