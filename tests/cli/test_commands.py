import io
import subprocess
import sys

import pytest

MEMORY_FIELDS = {
    *("text", "kind", "at", "ref", "session", "speaker", "tags", "pinned", "project", "lesson", "about", "id"),
    *("origin", "status", "evidence", "conflicts_with", "salience", "accessibility", "feel", "confidence"),
}
DREAM_FIELDS = {
    "id",
    "entity",
    "status",
    "trigger",
    "where",
    "night",
    "started_at",
    "finished_at",
    "stop_reason",
    "journal",
}


def test_memory_lifecycle_from_remember_to_forget(cli, model):
    cli("entity", "create", "ada")
    original = cli("remember", "Staging runs PostgreSQL 16.", "--tag", "DB", "--at", "2026-05-08T13:56+02:00", "--json")
    assert original.keys() >= MEMORY_FIELDS
    assert (original["kind"], original["tags"], original["at"]) == ("fact", ["db"], "2026-05-08T11:56:00Z")
    correction = cli("remember", "Staging runs PostgreSQL 17.", "--supersedes", original["id"][:8], "--json")
    assert [hit["id"] for hit in cli("search", "staging database", "--json")["results"]] == [correction["id"]]

    dream = cli("dream", "run", "--json")
    assert dream.keys() >= DREAM_FIELDS
    assert dream["steps"][0].keys() >= {"number", "name", "outcome", "reason", "counts", "seconds"}
    assert cli("dream", "show", dream["id"], "--json")["status"] == "completed"
    assert [listed_dream["id"] for listed_dream in cli("dream", "list", "--json")] == [dream["id"]]
    assert "PostgreSQL 17" in cli("startup", "--json")["text"]

    assert "--yes" in cli("forget", correction["id"], fails=True)
    cli("forget", correction["id"], "--yes")
    assert "PostgreSQL" not in cli("startup")


def test_commands_accept_stdin_relative_dates_and_unquoted_queries(cli, ada, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("Staging is in Zürich.\n".encode())))
    piped_memory = cli("remember", "-", "--at", "Yesterday", "--json")
    assert piped_memory["text"] == "Staging is in Zürich."
    assert "in shop" in cli("remember", "Staging listens on 8443.", "--project", "shop")
    hits = cli("search", "where", "is", "staging", "--until", "yesterday", "--json")["results"]
    assert [hit["id"] for hit in hits] == [piped_memory["id"]]
    assert "Zürich" not in cli("search", "staging", "--since", "today")
    assert cli("export", tmp_path / "all.jsonl", "--json") == {"path": str(tmp_path / "all.jsonl")}


def test_second_restore_reverts_first_restore(cli):
    cli("entity", "create", "ada")
    cli("backup")
    cli("remember", "Stored after the backup.")
    assert "takes this back" in cli("restore")
    assert "after the backup" not in cli("startup")
    cli("restore")
    assert "after the backup" in cli("startup")


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["remember", "a"], "--entity"),
        (["remember", "a", "-e", "nobody"], "entity list"),
        (["remember", " ", "-e", "ada"], "needs some text"),
        (["remember", "a" * 200_001, "-e", "ada"], "200,000"),
        (["remember", "a", "-e", "ADA", "--at", "soon"], "'soon' is not a time"),
        (["export", "-e", "ada", "--json"], "JSON Lines"),
        (["restore", "abcdef12"], "no backup at"),
        (["remember", "a", "-e", "ada", "--kind", "wisdom"], "Only a dream"),
        (["remember", "a", "-e", "ada", "--supersedes", "%"], "no memory"),
        (["entity", "create", "Ada"], "already"),
        (["entity", "create", "../x"], "letters"),
        (["dream", "cancel", "-e", "ada"], "nothing to cancel"),
        (["dream", "show", "abcdef"], "no dream"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_error_is_one_line_with_remedy(cli, workspace, arguments, expected_message):
    for name in ("ada", "bo"):
        workspace.create(name)
    message = cli(*arguments, fails=True)
    assert expected_message in message
    assert "\n" not in message


@pytest.mark.parametrize("text", ["[dream\nat = 3", "[dream]\nat = 'teatime'", "[dream]\nhour = 3"])
def test_invalid_config_error_names_file(cli, home, text):
    home.mkdir()
    (home / "config.toml").write_text(text)
    assert "config.toml" in cli("entity", "list", fails=True)


def test_output_has_no_terminal_escape_sequences(cli, ada):
    assert "\x1b" not in cli("remember", "\x1b[2J gone")


def test_help_imports_no_model_qt_store_or_server():
    command = [sys.executable, "-X", "importtime", "-m", "animawake", "--help"]
    import_log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    module_names = {line.split("|")[-1].strip() for line in import_log.splitlines()}
    assert "typer" in module_names
    assert not module_names & {"numpy", "onnxruntime", "PySide6", "fastapi", "sqlalchemy", "pydantic", "mcp"}


def test_date_without_time_includes_whole_day(cli, ada):
    memory = ada.remember("The ferry was late.", at="2026-03-01 18:30")
    for option in ("--since", "--until", "--as-of"):
        hits = cli("search", "ferry", option, "2026-03-01", "--json")["results"]
        assert [hit["id"] for hit in hits] == [memory.id]
    assert cli("search", "ferry", "--until", "2026-02-28", "--json")["results"] == []


def test_non_utf8_argument_is_rejected(cli, workspace):
    assert "Argument 5 is not UTF-8" in cli("entity", "create", "bo", "--description", "caf\udce9", fails=True)
    assert workspace.list_entities() == []
