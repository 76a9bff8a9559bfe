"""Writes the reference pages from the code. With --check, fails if one is out of date."""

import sys
from pathlib import Path
from typing import get_args

import tomlkit
import typer.main
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from animawake.cli.app import app
from animawake.mcp.server import TOOLS
from animawake.mcp.tools import INSTRUCTIONS
from animawake.settings import Settings

NOTICE = "<!-- Written by generate.py. Change the code, and run it again. -->"
COMMON_OPTION_USAGES = {"--entity": "[-e NAME]", "--json": "[--json]"}


def render_table(header, rows):
    if not rows:
        return
    yield from ["", f"| {' | '.join(header)} |", "|---" * len(header) + "|"]
    for row in rows:
        cells = [" ".join(str(cell).split()).replace("|", "\\|") for cell in row]
        yield f"| {' | '.join(cells)} |"


def render_commands_page():
    root_command = typer.main.get_command(app)
    yield from ["# Commands", "", root_command.help, ""]
    yield "`-e NAME` (`--entity`) picks the entity, and can be left out when there is only one. `--json` prints one"
    yield "JSON value and nothing else. An error is one sentence on standard error, with a non-zero exit."
    yield from render_command(root_command, "animawake")


def render_command(command, path):
    if hasattr(command, "commands"):
        for name, subcommand in command.commands.items():
            yield from render_command(subcommand, f"{path} {name}")
        return
    if command.hidden:
        return
    usages = [format_usage(parameter) for parameter in command.params if parameter.param_type_name == "argument"]
    rows = []
    for parameter in command.params:
        if common_usage := COMMON_OPTION_USAGES.get(parameter.opts[0]):
            usages.append(common_usage)
        elif parameter.help and not parameter.hidden:
            rows.append((f"`{format_usage(parameter)}`", parameter.help))
    yield from ["", f"## `{' '.join([path, *usages])}`", "", command.help]
    yield from render_table(["Option", "Meaning"], rows)


def format_usage(parameter):
    if parameter.param_type_name == "argument":
        name = (parameter.metavar or parameter.name).upper() + ("..." if parameter.nargs == -1 else "")
        return name if parameter.required else f"[{name}]"
    names = " / ".join([*parameter.opts, *parameter.secondary_opts])
    return names if parameter.is_flag else f"{names} {parameter.metavar or 'VALUE'}"


def find_models(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for argument in get_args(annotation) for model in find_models(argument)]


def format_default(field):
    if field.is_required():
        return "required"
    return "" if field.default is None else f"`{tomlkit.item(to_jsonable_python(field.default)).as_string() or '{}'}`"


def list_field_rows(model):
    return [(f"`{name}`", format_default(field), field.description or "") for name, field in model.model_fields.items()]


def render_settings_section(title, model):
    yield from ["", f"## {title}", *render_table(["Key", "Default", "Meaning"], list_field_rows(model))]
    for name, field in model.model_fields.items():
        for nested_model in find_models(field.annotation):
            yield from render_settings_section(f"Each of its `{name}`", nested_model)


def render_settings_page():
    yield from ["# Settings", "", "All settings are in one `config.toml`; `animawake doctor` shows where. Running"]
    yield "processes follow an edit. `ANIMAWAKE_HOME` puts it, and all data, in a folder of your choice."
    for name, field in Settings.model_fields.items():
        for model in find_models(field.annotation):
            title = f"`[{name}]`" if model is field.annotation else f"`[{name}.NAME]`"
            yield from render_settings_section(title, model)


def render_tools_page():
    yield from ["# MCP tools", "", "The server's instructions to the agent:", "", "```text", INSTRUCTIONS, "```"]
    for name, tool_type in TOOLS.items():
        hint = "Read-only. " if tool_type.read_only else "Destructive. " if tool_type.destructive else ""
        yield from ["", f"## `{name}`", "", hint + " ".join(tool_type.__doc__.split())]
        yield from render_table(["Argument", "Default", "Meaning"], list_field_rows(tool_type))


def main():
    renderers = {"commands.md": render_commands_page, "settings.md": render_settings_page, "mcp.md": render_tools_page}
    for file_name, render_page in renderers.items():
        path = Path(__file__).with_name(file_name)
        text = "\n".join([NOTICE, "", *render_page(), ""])
        if "--check" not in sys.argv:
            path.write_text(text, encoding="utf-8")
        elif path.read_text(encoding="utf-8") != text:
            sys.exit(f"{path} is out of date; run {__file__}.")


if __name__ == "__main__":
    main()
