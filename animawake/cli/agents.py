"""`animawake connect`, `mcp`, `hook` and `doctor`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from animawake.cli.context import DEFAULT_ENTITY_NAME, get_or_create_first_entity, open_workspace
from animawake.cli.options import EntityOption, JsonOption
from animawake.cli.output import print_result
from animawake.errors import InvalidInputError, NotFoundError

if TYPE_CHECKING:
    from animawake.api.health import HealthCheckResult
    from animawake.integrations.client_config import ConfigChange
    from animawake.integrations.clients import McpClient

app = typer.Typer()

MAX_HOOK_INPUT_BYTES = 2**20


@app.command("connect")
def connect_clients(
    client_name: Annotated[
        str | None,
        typer.Argument(
            metavar="client", help="claude-code, claude-desktop, cursor, vscode or codex; by default, all found."
        ),
    ] = None,
    hooks: Annotated[
        bool | None, typer.Option("--hooks/--no-hooks", help="Claude Code: start each session with the startup text.")
    ] = None,
    capture: Annotated[
        bool | None, typer.Option("--capture/--no-capture", help="Claude Code: let dreams read your transcripts.")
    ] = None,
    excluded_projects: Annotated[
        list[str] | None,
        typer.Option("--leave-out", metavar="PROJECT", help="Never capture this project. May be repeated."),
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Take the server and the hooks out again.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would change.")] = False,
    assume_yes: Annotated[bool, typer.Option("--yes", help="Don't ask, and take each default answer.")] = False,
    entity_name: EntityOption = None,
    as_json: JsonOption = False,
) -> None:
    """Register the MCP server with an agent's client. All else in the client's settings stays."""
    from animawake.integrations import client_config

    clients = _select_clients(client_name)
    if (hooks or capture) and not any(client.hooks_file for client in clients):
        raise InvalidInputError("--hooks and --capture are for Claude Code only", "omit them")
    is_interactive = sys.stdin.isatty() and not (assume_yes or as_json or dry_run)
    with open_workspace() as workspace:
        changes: list[ConfigChange] = []
        if remove:
            for client in clients:
                changes += client_config.plan_removal(client)
        else:
            if dry_run and not workspace.list_entities(archived=True):
                entity_name = entity_name or DEFAULT_ENTITY_NAME
            else:
                entity_name = get_or_create_first_entity(workspace, entity_name).name
            for client in clients:
                use_hooks, use_capture = _resolve_hook_options(client, hooks, capture, is_interactive, assume_yes)
                changes += client_config.plan_connection(
                    client, workspace.home, entity_name, hooks=use_hooks, capture=use_capture
                )
        if changes and not as_json:
            print(*changes, sep="\n")
        if changes and is_interactive:
            typer.confirm("Make these changes?", default=True, abort=True)
        if not dry_run:
            client_config.exclude_projects(workspace.home, excluded_projects or [])
            client_config.apply_changes(changes, workspace.home)
    summaries = [
        {"file": change.file, "key": f"{change.table}.{change.key}", "command": change.command} for change in changes
    ]
    result = {"changes": summaries, "applied": not dry_run}
    print_result(result, as_json, lambda _: _format_connect_outcome(clients, changes, dry_run))


@app.command("mcp")
def serve_mcp(
    entity_name: EntityOption = None,
    audience: Annotated[
        str | None,
        typer.Option("--audience", metavar="NAME", help="Who the agent talks with. What it stores is private to them."),
    ] = None,
) -> None:
    """Serve an entity's memory over MCP on standard input and output. A client starts this."""
    from animawake.mcp.stdio import serve_stdio

    serve_stdio(entity_name, audience)


@app.command("hook")
def run_hook(
    hook_name: Annotated[str, typer.Argument(metavar="event", help="session-start or session-end.")],
    capture: Annotated[bool, typer.Option("--capture", help="At the start, note the transcript's path too.")] = False,
    entity_name: EntityOption = None,
) -> None:
    """What Claude Code's hooks call: print the startup text, or note a transcript's path for the next dream."""
    from animawake.integrations import hooks

    normalized_name = hook_name.lower().replace("-", "").replace("_", "")
    if normalized_name not in ("sessionstart", "sessionend"):
        raise InvalidInputError(f"There is no hook {hook_name[:40]!r}", "use session-start or session-end")
    is_start = normalized_name == "sessionstart"
    event = hooks.HookEvent.parse_json(b"" if sys.stdin.isatty() else sys.stdin.buffer.read(MAX_HOOK_INPUT_BYTES))
    if capture or not is_start:
        hooks.capture_transcript(event, entity_name)
    if is_start:
        print(hooks.build_hook_output(event, entity_name))


@app.command("doctor")
def check_health(as_json: JsonOption = False) -> None:
    """Check the store, its secrets, models, keyring, server, schedule and clients. Exits 1 on a problem."""
    from animawake.integrations.diagnostics import run_diagnostics
    from animawake.paths import AppPaths

    results = run_diagnostics(AppPaths.from_environment())
    print_result(results, as_json, lambda _: "\n".join(map(_format_check_result, results)))
    raise typer.Exit(0 if all(result.ok for result in results) else 1)


def _select_clients(client_name: str | None) -> list[McpClient]:
    from animawake.integrations.clients import get_client, list_installed_clients

    clients = [get_client(client_name)] if client_name else list_installed_clients()
    if not clients:
        raise NotFoundError("No client was found on this machine", "name one, as in `animawake connect claude-code`")
    return clients


def _resolve_hook_options(
    client: McpClient, hooks: bool | None, capture: bool | None, is_interactive: bool, assume_yes: bool
) -> tuple[bool, bool]:
    """Return `hooks` and `capture`. One that is None is prompted for at the first connection, and then unchanged."""
    from animawake.integrations.client_config import read_connection

    if not client.hooks_file:
        return False, False
    if connection := read_connection(client):
        return connection.hooks if hooks is None else hooks, connection.capture if capture is None else capture
    if hooks is None:
        question = "Start each Claude Code session with the startup text?"
        hooks = assume_yes or (is_interactive and typer.confirm(question, default=True))
    if capture is None:
        question = "Let dreams read your Claude Code transcripts, and remember what was said?"
        capture = is_interactive and typer.confirm(question, default=False)
    return hooks, capture


def _format_connect_outcome(clients: list[McpClient], changes: list[ConfigChange], dry_run: bool) -> str:
    if not changes:
        return "Nothing needs to change."
    if dry_run:
        return "Nothing was changed."
    changed_files = {change.file for change in changes}
    titles = [client.title for client in clients if changed_files & {client.config_file, client.hooks_file}]
    return f"Done. Restart {' and '.join(titles)} for it to take effect."


def _format_check_result(result: HealthCheckResult) -> str:
    line = f"{'ok' if result.ok else 'PROBLEM':8} {result.name}: {result.detail}"
    return f"{line}\n{'':8} {result.remedy}" if result.remedy else line
