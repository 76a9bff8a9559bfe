"""Standard input, arguments and `config.toml` are read exactly, or rejected with the cause."""

import io
import sys

import pytest

from animawake.memory.draft import MAX_TEXT_LENGTH


@pytest.fixture
def set_stdin(monkeypatch):
    def set_stdin(content):
        stream = io.BytesIO(content)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(stream))
        return stream

    return set_stdin


def test_remember_reads_longest_text_from_stdin(ada, cli, set_stdin):
    set_stdin(("🌊" * MAX_TEXT_LENGTH).encode("utf-8-sig"))
    assert cli("remember", "-", "--json")["text"] == "🌊" * MAX_TEXT_LENGTH


def test_remember_stops_reading_stdin_at_limit(ada, cli, set_stdin):
    stream = set_stdin(b"tide " * MAX_TEXT_LENGTH * 10)
    assert "200,000 characters" in cli("remember", "-", fails=True)
    assert stream.tell() < 5 * MAX_TEXT_LENGTH
    assert ada.memories() == []


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_remember_rejects_stdin_in_other_encoding(ada, cli, set_stdin, encoding):
    set_stdin("Søren rows".encode(encoding))
    assert "Standard input is not UTF-8" in cli("remember", "-", fails=True)
    assert ada.memories() == []


@pytest.mark.parametrize("arguments", [["S\udcf8ren rows"], ["Rows", "--tag", "S\udcf8ren"]])
def test_remember_rejects_undecoded_argument(ada, cli, arguments):
    assert "not UTF-8 text (it has byte 0xF8)" in cli("remember", *arguments, fails=True)
    assert ada.memories() == []


INVALID_CONFIGS = {
    "nested arrays": b"a = " + b"[" * 9000 + b"]" * 9000,
    "nested tables": b"a = " + b"{b = " * 9000 + b"1" + b"}" * 9000,
    "long key": b"a." * 9000 + b"a = 1",
    "long number": b"[startup]\nbudget = " + b"9" * 9000,
    "utf-16": "[startup]".encode("utf-16"),
    "repeat": b'[sources.a]\nkind="postgres"\nentity="ada"\nurl=""\nlookups=[{pattern="a{9999999999}",query="$1"}]',
}


@pytest.mark.parametrize("name", INVALID_CONFIGS)
def test_pathological_config_error_names_file(ada, cli, home, name):
    (home / "config.toml").write_bytes(INVALID_CONFIGS[name])
    assert "config.toml" in cli("startup", fails=True)
