"""Checks with strace that no process opens a network socket, once the models are on disk and no server is linked."""

import random
import re
import socket
import subprocess

from huggingface_hub.constants import HF_HOME

from animawake.paths import build_own_command
from benchmarks.faults import harness
from benchmarks.mcp_client import start_mcp_server

COMMANDS = (
    "remember Tea.",
    "dream run",
    "search timeout",
    "startup",
    "dream trigger",
    "run --once",
    "review list",
    "export",
    "backup",
    "doctor",
    "demo --no-window",
)
STRACE_OPTIONS = ("--follow-forks", "--seccomp-bpf", "--trace=connect,sendto,sendmsg,sendmmsg", "-A")
TRAY_SECONDS = 25  # two scheduler ticks
TIMEOUT_EXIT_CODE = 124


def run_offline_check(directory):
    home = directory / "home"
    trace_path = directory / "calls.txt"
    strace = ["strace", *STRACE_OPTIONS, "-o", str(trace_path)]
    import_path = harness.write_memories(directory / "day.jsonl", random.Random(1), 200)
    harness.run_json_command(directory / "first", "import", import_path)
    harness.run_json_command(directory / "first", "dream", "run")  # downloads any missing model
    commands = [["import", import_path], *(command.split() for command in COMMANDS)]
    for arguments in commands:
        result = harness.run_command(home, *arguments, wrapper=strace, HOME=str(directory), HF_HOME=HF_HOME)
        assert result.returncode == 0 or arguments == ["doctor"], result.stderr
    environment = harness.build_environment(home)
    tray_command = [*strace, "timeout", str(TRAY_SECONDS), *build_own_command()]
    assert subprocess.run(tray_command, env=environment, capture_output=True).returncode == TIMEOUT_EXIT_CODE
    with start_mcp_server([*strace, *build_own_command("mcp")], environment) as client:
        assert client.call_tool("search", query="timeout")["results"]
    assert _list_network_calls(trace_path)[:5] == []
    yield f"no network call from {len(commands)} commands, their workers, the tray or the MCP server"

    with socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed_socket.getsockname()[1]}"
        harness.run_command(home, "link", url, wrapper=strace, ANIMAWAKE_TOKEN="aw_")
    assert _list_network_calls(trace_path), "strace recorded no call for a command that does connect"
    yield "the same trace does record the connection that `link` makes"


def _list_network_calls(trace_path):
    return re.findall(r".*AF_INET.*", trace_path.read_text())
