import json
import shlex
import sys
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from animawake.errors import InvalidInputError
from animawake.integrations import client_config, clients, jsonc
from animawake.paths import AppPaths

CLIENT_NAMES = ["claude-code", "claude-desktop", "cursor", "vscode", "codex"]
VSCODE_CONFIG = """// my servers
{
\t"servers": {
\t\t/* the { first */ "docs": {"url": "https://example.org/mcp",}, // keep me
\t},
\t"inputs": []
}
"""
CODEX_CONFIG = (
    '# mine\nmodel = "large"  # the best\n\n[mcp_servers.docs]\ncommand = "docs"\n\n# about tui\n[tui]\nquiet = true\n'
)


@pytest.fixture(autouse=True)
def scratch_directories(tmp_path, monkeypatch):
    """On Windows, platformdirs asks the system rather than the environment."""
    monkeypatch.setattr("platformdirs.user_config_path", lambda *_, **__: tmp_path / "user" / "config")
    monkeypatch.setattr("platformdirs.user_data_path", lambda *_, **__: tmp_path / "user" / "data")


@pytest.fixture
def paths(tmp_path):
    return AppPaths.from_environment(tmp_path / "my data")


def write_file(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


@pytest.mark.parametrize("name", CLIENT_NAMES)
def test_connection_names_entity_and_is_idempotent(name, paths):
    client = clients.get_client(name)
    assert clients.list_installed_clients() == []
    client_config.apply_changes(client_config.plan_connection(client, paths, "ada"))
    entry = (tomllib.loads if name == "codex" else json.loads)(client.config_file.read_text())[client.table][
        "animawake"
    ]
    assert (entry["command"], entry["args"][-3:]) == (sys.executable, ["mcp", "--entity", "ada"])
    assert entry["env"] == {"ANIMAWAKE_HOME": str(paths.data_directory)}
    assert clients.list_installed_clients() == [client]
    assert client_config.read_connection(client).entity == "ada"
    assert client_config.plan_connection(client, paths, "ada") == []
    client_config.apply_changes(client_config.plan_removal(client))
    assert client_config.read_connection(client) is None


@pytest.mark.parametrize(
    ("name", "text"),
    [("vscode", VSCODE_CONFIG), ("vscode", "\ufeff" + VSCODE_CONFIG.replace("\n", "\r\n")), ("codex", CODEX_CONFIG)],
)
def test_connection_preserves_other_text_and_removal_restores_file(name, text, paths):
    client = clients.get_client(name)
    write_file(client.config_file, text)
    for entity in ("ada", "bo"):
        client_config.apply_changes(client_config.plan_connection(client, paths, entity))
        assert set(text.splitlines()) <= set(client.config_file.read_text("utf-8").splitlines())
    client_config.apply_changes(client_config.plan_removal(client))
    assert client.config_file.read_bytes().decode() == text


def test_hooks_preserve_user_hooks_and_capture_is_opt_in(paths):
    client = clients.get_client("Claude Code")
    user_config = {
        "model": "large",
        "hooks": {"SessionStart": [{"matcher": "startup", "hooks": [{"command": "echo hi"}]}]},
    }
    write_file(client.hooks_file, json.dumps(user_config))
    client_config.apply_changes(client_config.plan_connection(client, paths, "ada's", hooks=True))
    hooks = json.loads(client.hooks_file.read_text())["hooks"]
    assert list(hooks) == ["SessionStart"]
    arguments = shlex.split(hooks["SessionStart"][1]["hooks"][0]["command"])
    assert (arguments[0], arguments[-3:]) == (
        f"ANIMAWAKE_HOME={paths.data_directory}",
        ["session-start", "--entity", "ada's"],
    )
    client_config.apply_changes(client_config.plan_connection(client, paths, "ada", hooks=True, capture=True))
    assert client_config.read_connection(client).capture
    assert client_config.plan_connection(client, paths, "ada", hooks=True, capture=True) == []
    client_config.apply_changes(client_config.plan_removal(client))
    assert json.loads(client.hooks_file.read_text()) == user_config


@pytest.mark.parametrize("text", ['{"mcpServers": {', "[]", '{"mcpServers": 3}', '{"mcpServers": {"animawake": 3}}'])
def test_invalid_config_is_reported_and_unchanged(text, paths):
    client = clients.get_client("cursor")
    write_file(client.config_file, text)
    with pytest.raises(InvalidInputError, match=r"mcp\.json"):
        client_config.plan_connection(client, paths, "ada")
    assert client.config_file.read_text() == text


KEYS = st.sampled_from(["a", "target", "//", '"}', "/*"])


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.dictionaries(KEYS, KEYS | st.lists(KEYS, max_size=2)),
    st.sampled_from([None, 2]),
    st.booleans(),
    KEYS | st.none(),
)
def test_jsonc_edit_changes_one_key_and_preserves_comments(table, indent, has_comments, value):
    text = json.dumps({"first": 1, "table": table}, indent=indent).replace(
        "\n", " // note,\n" if has_comments else "\n"
    )
    if value is not None or "target" in table:
        edited_text = jsonc.set_value(text, "table", "target", value)
        expected = {key: item for key, item in (table | {"target": value}).items() if item is not None}
        assert jsonc.parse_document(edited_text) == {"first": 1, "table": expected}
        assert isinstance(table.get("target"), list) or edited_text.count("// note") == text.count("// note")
        assert has_comments or json.loads(edited_text) == jsonc.parse_document(edited_text)


CONFIG_FRAGMENTS = [
    *'{}[],:"=# \n',
    "//",
    "/*",
    "*/",
    "\r\n",
    '"servers":{',
    '"animawake":',
    '"a":1',
    "a = 1\n",
    'b = """',
    '"""\n',
    "[mcp_servers]\n",
    "[mcp_servers.animawake]\n",
    "[mcp_servers.animawake.env]\n",
    "[tui]\n",
    "animawake = {}\n",
]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(CONFIG_FRAGMENTS), max_size=6).map("".join), st.sampled_from(["{%s}", "{%s}}", "%s"]))
def test_arbitrary_config_is_connected_or_unchanged(paths, content, template):
    client = clients.get_client("codex" if template == "%s" else "vscode")
    text = template % content
    write_file(client.config_file, text)
    try:
        client_config.apply_changes(client_config.plan_connection(client, paths, "ada"))
    except InvalidInputError:
        assert client.config_file.read_bytes().decode() == text
    else:
        assert client_config.read_connection(client).entity == "ada"
        parse = tomllib.loads if client.name == "codex" else jsonc.parse_document
        assert parse(client.config_file.read_text()) | {client.table: None} == parse(text) | {client.table: None}


def test_yes_option_uses_default_answers(cli):
    cli("connect", "claude-code", "--yes")
    connection = client_config.read_connection(clients.get_client("claude-code"))
    assert (connection.hooks, connection.capture) == (True, False)


def test_connect_command_prints_changes_and_keeps_earlier_options(cli, workspace):
    client = clients.get_client("claude-code")
    assert "mcp --entity assistant" in cli("connect", "claude-code", "--dry-run")
    assert not client.config_file.exists()
    cli("connect", "claude-code", "-e", "ada")
    assert not client.hooks_file.exists()
    cli("connect", "claude-code", "--capture", "--leave-out", "diary")
    assert cli("connect", "--json")["changes"] == []
    assert client_config.read_connection(client).capture
    assert workspace.settings.transcripts.leave_out == ["diary"]
    assert "Claude Code only" in cli("connect", "cursor", "--hooks", fails=True)
    assert len(cli("connect", "--remove", "--json")["changes"]) == 2
