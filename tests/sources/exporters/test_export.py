import json
import os
import random

from animawake import Animawake

INVALID_VALUES = [
    None,
    3,
    "",
    "x",
    "2026-01-01T00:00:00",
    "0001-01-01T00:00:00+05:00",
    [],
    [3],
    {},
    {"a": None},
    1e400,
    2**70,
]


def test_export_round_trip_is_lossless(ada, write_lines, tmp_path, cli):
    old_memory = ada.remember("Staging runs PostgreSQL 15.", tags=["db"])
    ada.remember("# Staging <b>runs</b> PostgreSQL 17.", supersedes=old_memory.id, pinned=True)
    forgotten_path = write_lines("gone.jsonl", {"text": "A regretted remark"})
    ada.transfer.import_files(
        forgotten_path, write_lines("a.jsonl", {"text": "Đà Nẵng 🌧", "session": "trip", "speaker": "Ana"})
    )
    ada.forget(next(memory.id for memory in ada.memories() if "regretted" in memory.text))
    dream = ada.dream(only=["salience", "sessions", "journal"])
    exported = cli("export")
    invalid_line = json.loads(exported.splitlines()[0])
    invalid_line["history"][0]["subject"] = "another"
    with Animawake(tmp_path / "elsewhere") as workspace:
        other_entity = workspace.create("ada")
        result = other_entity.transfer.import_files(write_lines("all.jsonl", invalid_line, exported), forgotten_path)
        assert (result.added, [skip.line for skip in result.skips]) == (3, [1])
        assert "".join(other_entity.transfer.export_lines()) == exported
        assert other_entity.dreams.get_dream(dream.id) == ada.dreams.get_dream(dream.id)
    cli("export", "--markdown", tmp_path / "pages")
    pages = {path.name: path.read_text("utf-8") for path in (tmp_path / "pages").rglob("*.md")}
    assert "- \\# Staging &lt;b>runs" in pages["facts.md"]
    assert "superseded on" in pages["past.md"]
    assert any("**Ana:** Đà Nẵng 🌧" in page for page in pages.values())
    assert "not empty" in cli("export", "--markdown", tmp_path / "pages", fails=True)


def test_corrupted_export_line_is_skipped_or_stays_readable(ada, workspace, write_lines):
    old_memory = ada.remember("Tea", tags=["food"], pinned=True)
    ada.remember("Green tea", supersedes=old_memory.id)
    ada.close_session(ada.open_session(), "Talked of tea.")
    exported = list(ada.transfer.export_lines())
    rng = random.Random(1)
    for number in range(int(os.environ.get("FUZZ", 8))):
        lines = [json.loads(line) for line in exported]
        for line in lines:
            fields = rng.choice([line.get("record", line), *line["history"]])
            fields[rng.choice(list(fields))] = rng.choice([*INVALID_VALUES, json.loads("[" * 300 + "]" * 300)])
        other_entity = workspace.create(f"other{number}")
        result = other_entity.transfer.import_files(write_lines("a.jsonl", *lines))
        assert sum("text" in json.loads(line) for line in other_entity.transfer.export_lines()) == result.added
        assert other_entity.startup().text
