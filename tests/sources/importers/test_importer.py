import os
import sys

import pytest

from animawake.sources.importers import importer


def test_second_import_adds_only_new_lines(ada, write_lines):
    lines = [{"text": "Hi", "ref": "1", "at": "2026-05-08T13:56:00Z"}, {"text": "No time"}]
    assert ada.transfer.import_files(write_lines("a.jsonl", *lines)).added == 2
    same_instant = lines[0] | {"at": "2026-05-08T15:56:00+02:00"}
    result = ada.transfer.import_files(write_lines("b.jsonl", *lines, same_instant, lines[0] | {"ref": "2"}))
    assert (result.added, result.repeated) == (1, 3)


def test_edited_document_adds_only_its_new_statement(ada, write_lines):
    ada.transfer.import_files(write_lines("notes.md", "- Likes tea"))
    path = write_lines("notes.md", "- Has a cat", "- Likes tea")
    os.utime(path, (1e9, 1e9))
    assert ada.transfer.import_files(path).added == 1


def test_appended_file_continues_its_session_and_other_files_do_not(ada, write_lines):
    first, second, other = ({"text": text, "session": "1"} for text in ("First", "Second", "Other"))
    ada.transfer.import_files(write_lines("a.jsonl", first))
    ada.transfer.import_files(write_lines("a.jsonl", first, second), write_lines("b.jsonl", other))
    session_ids = {memory.text: memory.session_id for memory in ada.memories()}
    assert session_ids["First"] == session_ids["Second"] != session_ids["Other"]


def test_chats_with_one_title_are_separate_sessions(ada, write_lines):
    chats = [{"name": "New chat", "chat_messages": [{"sender": "human", "text": text}]} for text in ("One", "Two")]
    ada.transfer.import_files(write_lines("conversations.json", chats))
    assert len({memory.session_id for memory in ada.memories()}) == 2


def test_interrupted_import_keeps_stored_batches_and_resumes(ada, write_lines, monkeypatch):
    monkeypatch.setattr(importer, "MAX_BATCH_ITEMS", 3)
    path = write_lines("a.jsonl", *({"text": f"Note {number}"} for number in range(10)))

    def interrupt_import(completed_bytes, total_bytes):
        if completed_bytes:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ada.transfer.import_files(path, progress=interrupt_import)
    result = ada.transfer.import_files(path)
    assert (result.repeated, result.added) == (3, 7)
    assert [memory.text for memory in reversed(ada.memories())] == [f"Note {number}" for number in range(10)]


def test_command_creates_first_entity_and_reports_skips(cli, write_lines):
    path = write_lines("a.jsonl", {"text": "Fine"}, "oops", {"text": "Of whom?", "kind": "observation"})
    output = cli("import", path, write_lines("b.json", []))
    assert all(part in output for part in ("Added 1 memory.", "a.jsonl:2: ", "a.jsonl:3: ", "b.json:1: nothing"))
    assert "no file or directory" in cli("import", path.with_name("gone"), fails=True)


def test_imported_key_is_written_to_no_file_and_files_are_private(ada, write_lines, home, cli):
    key = "sk-" + "q7Zk2Lm9Xw4Tb8Rv1Nc5Hd3Jf6Gs0PyA"
    line = {"text": f"Use {key}. Rotate the password monthly", "session": key, "tags": [key]}
    assert cli("import", write_lines("a.jsonl", line, {"text": "x", "at": key}), "--json")["redacted"] == 3
    assert ada.dream().status == "completed"
    exported = cli("export")
    assert "Use [redacted]. Rotate the password monthly" in exported
    paths = [path for path in home.rglob("*") if path.is_file()]
    contents = [exported.encode(), *(path.read_bytes() for path in paths)]
    assert not any(key[3:].lower().encode() in content.lower() for content in contents)
    assert sys.platform == "win32" or [path for path in paths if path.stat().st_mode & 0o077] == []
