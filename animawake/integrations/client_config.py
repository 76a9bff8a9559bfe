"""Registers the MCP server and the hooks with a client: `plan_connection` or `plan_removal`, then `apply_changes`."""

import re
import shlex
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from animawake import settings
from animawake.errors import InvalidInputError
from animawake.integrations.clients import McpClient
from animawake.integrations.config_files import read_table, write_value
from animawake.paths import AppPaths, build_own_command
from animawake.sources import transcript_queue
from animawake.sources.projects import resolve_project_name

SERVER_NAME = "animawake"
_START_EVENT = "SessionStart"
_END_EVENT = "SessionEnd"
_HOOK_COMMAND = re.compile(r"(?i)animawake\S* hook session-(?:start|end)\b")


@dataclass(frozen=True)
class ConfigChange:
    file: Path
    table: str
    key: str
    value: object  # None removes the key
    command: str | None  # shown instead of `value`, which may also hold the user's secrets

    def __str__(self) -> str:
        target = f"{self.file}: {self.table}.{self.key}"
        return f"{target} will run\n    {self.command}" if self.command else f"{target} will no longer run animawake"


@dataclass(frozen=True)
class ClientConnection:
    """The connection that a client's configuration files define."""

    program: str
    home: str | None  # None for the default one
    entity: str | None
    hooks: bool
    capture: bool


def read_connection(client: McpClient) -> ClientConnection | None:
    entry = _read_server_entry(client)
    if not entry:
        return None
    entity_names = (value for option, value in pairwise(entry.get("args", [])) if option in ("-e", "--entity"))
    hooks = read_table(client.hooks_file, "hooks") if client.hooks_file else {}
    return ClientConnection(
        program=str(entry.get("command")),
        home=entry.get("env", {}).get("ANIMAWAKE_HOME"),
        entity=next(entity_names, None),
        hooks=bool(_HOOK_COMMAND.search(str(hooks.get(_START_EVENT)))),
        capture=bool(_HOOK_COMMAND.search(str(hooks.get(_END_EVENT)))),
    )


def plan_connection(
    client: McpClient, home: AppPaths, entity_name: str, *, hooks: bool = False, capture: bool = False
) -> list[ConfigChange]:
    """Return the changes still needed. `hooks` gives each session the startup text; `capture` queues its transcript."""
    # A client doesn't always report a session's end, so the start hook queues the transcript too.
    start_options = ["--capture"] if capture else []
    start_command = _build_hook_command(home, "session-start", entity_name, *start_options) if hooks else None
    end_command = _build_hook_command(home, "session-end", entity_name) if capture else None
    return _plan_server_entry(client, home, entity_name) + _plan_hooks(client, start_command, end_command)


def plan_removal(client: McpClient) -> list[ConfigChange]:
    changes = (
        [ConfigChange(client.config_file, client.table, SERVER_NAME, None, None)] if _read_server_entry(client) else []
    )
    return changes + _plan_hooks(client, None, None)


def apply_changes(changes: list[ConfigChange], home: AppPaths | None = None) -> None:
    """Edit each file as it is now, since its client may have written to it while the plan was displayed."""
    for change in changes:
        write_value(change.file, change.table, change.key, change.value)
        if change.key == _END_EVENT and not change.command:  # or dreams would keep reading the queued transcripts
            transcript_queue.clear_queue(home or AppPaths.from_environment())


def exclude_projects(home: AppPaths, projects: list[str]) -> None:
    """Exclude from capture the transcripts of `projects`, each given by its name or by a path."""
    if projects:
        project_names = {*settings.load_settings(home).transcripts.leave_out, *map(resolve_project_name, projects)}
        settings.update_settings(home, "transcripts", leave_out=sorted(project_names))


def _read_server_entry(client: McpClient) -> dict[str, Any]:
    entry = read_table(client.config_file, client.table).get(SERVER_NAME) or {}
    if not (type(entry) is dict and type(entry.get("args", [])) is list and type(entry.get("env", {})) is dict):
        raise InvalidInputError(
            f"`{client.table}.{SERVER_NAME}` in {client.config_file} is not a valid server entry",
            "delete it and try again",
        )
    return entry


def _plan_server_entry(client: McpClient, home: AppPaths, entity_name: str) -> list[ConfigChange]:
    command = build_own_command("mcp", "--entity", entity_name)
    existing_entry = _read_server_entry(client)
    defaults = {"type": "stdio"} if client.requires_transport_type else {}
    entry = {**defaults, **existing_entry, "command": command[0], "args": command[1:]}
    user_variables = {name: value for name, value in entry.pop("env", {}).items() if name != "ANIMAWAKE_HOME"}
    if environment := user_variables | home.get_environment():
        entry["env"] = environment
    if entry == existing_entry:
        return []
    return [ConfigChange(client.config_file, client.table, SERVER_NAME, entry, shlex.join(command))]


def _build_hook_command(home: AppPaths, hook_name: str, entity_name: str, *options: str) -> str:
    """Return a POSIX shell command: Claude Code runs hooks in such a shell, on Windows too."""
    assignments = "".join(f"{name}={shlex.quote(value)} " for name, value in home.get_environment().items())
    return assignments + shlex.join(build_own_command("hook", hook_name, "--entity", entity_name, *options))


def _plan_hooks(client: McpClient, start_command: str | None, end_command: str | None) -> list[ConfigChange]:
    if not client.hooks_file:
        return []
    changes = []
    for event, command in ((_START_EVENT, start_command), (_END_EVENT, end_command)):
        groups = read_table(client.hooks_file, "hooks").get(event, [])
        try:
            hooks = [hook for group in groups for hook in group.get("hooks", ())]
            if [hook["command"] for hook in hooks if _is_animawake_hook(hook)] == ([command] if command else []):
                continue
            new_groups = [user_group for group in groups if (user_group := _remove_animawake_hooks(group))]
        except AttributeError, TypeError:
            raise InvalidInputError(
                f"`hooks.{event}` in {client.hooks_file} is not a list of groups", "correct it and try again"
            ) from None
        if command:
            new_groups.append({"hooks": [{"type": "command", "command": command}]})
        changes.append(ConfigChange(client.hooks_file, "hooks", event, new_groups or None, command))
    return changes


def _is_animawake_hook(hook: dict[str, Any]) -> bool:
    return bool(_HOOK_COMMAND.search(hook.get("command", "")))


def _remove_animawake_hooks(group: dict[str, Any]) -> dict[str, Any] | None:
    """Return the group with only the user's hooks, or None if the removal empties it."""
    user_hooks = [hook for hook in group.get("hooks", ()) if not _is_animawake_hook(hook)]
    if user_hooks == group.get("hooks", []):
        return group
    return {**group, "hooks": user_hooks} if user_hooks else None
