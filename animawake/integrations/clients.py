"""The supported MCP clients, and the paths of their configuration files."""

import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from animawake.errors import NotFoundError


@dataclass(frozen=True)
class McpClient:
    name: str  # as `animawake connect` takes it
    title: str
    config_file: Path  # its configuration file
    table: str = "mcpServers"  # the key in `file` under which servers are listed
    requires_transport_type: bool = False
    hooks_file: Path | None = None

    @property
    def is_installed(self) -> bool:
        return self.config_file.exists() or (self.hooks_file or self.config_file).parent.is_dir()


@dataclass(frozen=True)
class ClientHistory:
    title: str
    path: Path


def list_known_clients() -> list[McpClient]:
    config_directory = platformdirs.user_config_path(roaming=True)
    desktop_directory = config_directory / "Claude"
    if sys.platform == "win32":
        packaged_directories = platformdirs.user_data_path().glob("Packages/Claude_*/LocalCache/Roaming/Claude")
        desktop_directory = next(packaged_directories, desktop_directory)
    return [
        McpClient(
            "claude-code",
            "Claude Code",
            _get_directory("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json",
            requires_transport_type=True,
            hooks_file=_get_claude_directory() / "settings.json",
        ),
        McpClient("claude-desktop", "Claude Desktop", desktop_directory / "claude_desktop_config.json"),
        McpClient("cursor", "Cursor", Path.home() / ".cursor" / "mcp.json"),
        McpClient(
            "vscode",
            "VS Code",
            config_directory / "Code" / "User" / "mcp.json",
            table="servers",
            requires_transport_type=True,
        ),
        McpClient("codex", "Codex", _get_codex_directory() / "config.toml", table="mcp_servers"),
    ]


def list_installed_clients() -> list[McpClient]:
    return [client for client in list_known_clients() if client.is_installed]


def find_client_histories() -> list[ClientHistory]:
    """Return the transcripts and memory files of the agents on this machine, for a first import."""
    claude_directory = _get_claude_directory()
    codex_directory = _get_codex_directory()
    openclaw_directory = Path.home() / ".openclaw" / "workspace"
    histories = [
        ClientHistory("Claude Code's transcripts and memory", claude_directory / "projects"),
        ClientHistory("Claude Code's instructions", claude_directory / "CLAUDE.md"),
        ClientHistory("Codex's transcripts", codex_directory / "sessions"),
        ClientHistory("Codex's instructions", codex_directory / "AGENTS.md"),
        ClientHistory("OpenClaw's daily notes", openclaw_directory / "memory"),
        ClientHistory("OpenClaw's long-term memory", openclaw_directory / "MEMORY.md"),
    ]
    return [history for history in histories if history.path.exists()]


def get_client(name: str) -> McpClient:
    """Return the client called `name`, ignoring letter case, spaces, dashes and underscores."""
    clients = list_known_clients()
    for client in clients:
        if client.name.replace("-", "") == re.sub(r"[\s_-]", "", name.lower()):
            return client
    raise NotFoundError(
        f"There is no client named {name[:40]!r}", f"choose from {', '.join(client.name for client in clients)}"
    )


def _get_claude_directory() -> Path:
    return _get_directory("CLAUDE_CONFIG_DIR", Path.home() / ".claude")


def _get_codex_directory() -> Path:
    return _get_directory("CODEX_HOME", Path.home() / ".codex")


def _get_directory(environment_variable: str, default: Path) -> Path:
    value = os.environ.get(environment_variable)
    return Path(value).expanduser() if value else default
