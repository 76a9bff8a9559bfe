"""An import keeps all of a file's content, except its secrets. The files are fictional."""

import json
from compression import zstd

import pytest

from animawake.memory.draft import MAX_TEXT_LENGTH
from animawake.sources.importers import files
from tests.sources.released.samples import KEY_LINES, PRIVATE_KEY, format_lines

PGP_KEY = PRIVATE_KEY.replace("RSA", "PGP").replace("KEY-", "KEY BLOCK-").replace("-\n", "-\n\n", 1)


@pytest.fixture
def import_files(ada, tmp_path):
    def import_files(contents):
        for name, content in contents.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return ada.transfer.import_files(*(tmp_path / name for name in contents))

    return import_files


def list_texts(entity):
    return sorted(memory.text for memory in entity.memories())


@pytest.mark.parametrize("ref", [None, "r1"])
@pytest.mark.parametrize("field", ["speaker", "project", "audience", "session", "lesson", "about", "tags", "berth"])
def test_rows_that_differ_in_one_field_are_each_stored_once(import_files, field, ref):
    first, second = ({"text": "Ashore", "ref": ref, field: value} for value in ("one", "two"))
    assert import_files({"a.jsonl": format_lines([first, second, first])}).added == 2
    assert import_files({"b.jsonl": format_lines([second, first, first | {field: "three"}])}).added == 1


def test_documents_are_distinguished_by_name_and_directory(ada, import_files):
    contents = dict.fromkeys(["wren/diet.md", "ivo/diet.md", "wren/lunch.txt"], "No fish")
    assert import_files(contents).added == 3
    assert {memory.ref for memory in ada.memories()} == {"diet.md:1", "ivo/diet.md:1", "lunch.txt:1"}
    assert import_files(contents).added == import_files({"moved/diet.md": "No fish"}).added == 0


def test_unknown_columns_follow_text_and_secret_columns_are_redacted(ada, import_files):
    result = import_files({"a.csv": "Vessel,Note,,Password,Crew,Pass\nTern,Needs paint,blue,seagull,,day\n"})
    assert list_texts(ada) == ["Needs paint\nPass: day\nPassword: [redacted]\nVessel: Tern\ncolumn 3: blue"]
    assert result.redacted == 1


@pytest.mark.parametrize("text_key", ["text", "note", "memory"])
def test_json_keys_have_column_aliases_and_unknown_keys_are_kept(ada, import_files, text_key):
    record = {text_key: "Sailed", "Date": "2026-02-03T09:00Z", "author": "Ivo", "knots": 6, "conversation": {"n": 1}}
    import_files({"a.jsonl": format_lines([record])})
    [memory] = ada.memories()
    assert (memory.text, memory.speaker, memory.at.day) == ("Sailed\nknots: 6", "Ivo", 3)
    assert memory.details == {"fields": ['conversation: {"n": 1}']}


def test_export_line_without_history_keeps_text_and_audience(ada, workspace, tmp_path):
    ada.remember("Sailed", audience="crew")
    record = json.loads(next(ada.transfer.export_lines()))
    del record["history"]
    (tmp_path / "a.jsonl").write_text(format_lines([record]))
    entity = workspace.create("other")
    entity.transfer.import_files(tmp_path / "a.jsonl")
    assert [(memory.text, memory.audiences) for memory in entity.memories()] == [("Sailed", ["crew"])]


@pytest.mark.parametrize("title", ["Notes", "Memory,,", "Notes\n\nFebruary", "Notes,February,"])
def test_title_row_is_not_header(ada, import_files, title):
    import_files({"a.csv": f"{title}\nArea,Note,Crew\npier,Needs paint,\nslip,Needs sand,\n"})
    assert list_texts(ada) == ["Needs paint\nArea: pier", "Needs sand\nArea: slip"]


@pytest.mark.parametrize("separator", "./-")
@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
@pytest.mark.parametrize(
    ("other_dates", "expected_months"), [(["3 25 2026"], [3]), (["25 3 2026"], [7]), (["3 25 26", "25 3 26"], [])]
)
def test_column_has_one_date_order(ada, import_files, separator, suffix, other_dates, expected_months):
    rows = [("Ambiguous", "03 07 2026"), *(("Clear", date) for date in other_dates)]
    rows = [{"text": text, "at": date.replace(" ", separator) + " 12:00Z"} for text, date in rows]
    table = "text,at\n" + "".join(f"{row['text']},{row['at']}\n" for row in rows)
    result = import_files({f"a{suffix}": table if suffix == ".csv" else format_lines(rows)})
    assert [memory.at.month for memory in ada.memories() if memory.text == "Ambiguous"] == expected_months
    assert result.skipped == 1 - len(expected_months)


def test_markdown_keeps_all_headings_and_front_matter(ada, import_files):
    front_matter = "---\ntags: [crew]\ndate: 2026-02-03\nrank: bosun\nboat:\n  name: Tern\n---\n"
    import_files({"a.md": f"{front_matter}# Wren\n## 2025\n### Trips\n- Skye\n", "ivo.md": "---\nrank: cook\n---\n"})
    assert list_texts(ada) == [
        "Wren > 2025 > Trips: Skye",
        "Wren:\nrank: bosun\nboat:\n  name: Tern",
        "ivo:\nrank: cook",
    ]


def create_transcript(text):
    """Return a transcript whose assistant says `text`, after a tool has printed the first line of a key."""
    contents = {"user": [{"type": "tool_result", "content": PGP_KEY.split("\n")[0]}], "assistant": text}
    return format_lines(
        {"type": role, "sessionId": "s", "message": {"content": content}} for role, content in contents.items()
    )


KEY_FILES = {
    "a.txt": lambda text: text,
    "a.md": lambda text: text,
    "front.md": lambda text: "---\nnote: |\n  " + text.replace("\n", "\n  ") + "\n---\nBody",
    "rule.md": lambda text: f"---\ntype: user\n---\n{text}",
    "cell.csv": lambda text: f'text\n"{text}"',
    "rows.csv": lambda text: f"text\n{text}",
    "rows.jsonl": lambda text: format_lines({"text": line} for line in text.split("\n") if line),
    "long.jsonl": lambda text: format_lines([{"text": "x" * (MAX_TEXT_LENGTH - 150) + f" {text} " + "y " * 100}]),
    "memories.json": lambda text: json.dumps([{"conversations_memory": text}]),
    "transcript.jsonl": create_transcript,
}


@pytest.mark.parametrize("key", [PRIVATE_KEY, PGP_KEY], ids=["rsa", "pgp"])
@pytest.mark.parametrize("name", KEY_FILES)
def test_private_key_is_redacted_and_counted_once(ada, import_files, name, key):
    contents = {name: KEY_FILES[name](f"Before.\n{key}\nAfter.")}
    assert import_files(contents).redacted == 1
    stored_text = "".join(list_texts(ada))
    assert ("Before." in stored_text, "After." in stored_text) == (True, True)
    assert not any(line in stored_text for line in KEY_LINES)
    second_result = import_files(contents)
    assert (second_result.added, second_result.redacted) == (0, 0)


def test_stray_nul_does_not_reject_file(ada, import_files):
    import_files({"a.txt": "The tide gauge\0 is on the north pier"})
    assert list_texts(ada) == ["The tide gauge is on the north pier"]


def test_statement_after_key_keeps_its_line_number(ada, import_files):
    import_files({"a.md": f"{PGP_KEY}\n\nAfter."})
    assert {memory.text: memory.ref for memory in ada.memories()} == {"[redacted]": "a.md:1", "After.": "a.md:8"}


def test_zstandard_file_is_read_within_limit(ada, import_files, monkeypatch):
    record = {"type": "response_item", "payload": {"type": "message", "role": "user", "content": "Ahoy"}}
    compressed = zstd.compress(format_lines([record]).encode())
    assert import_files({"rollout.jsonl.zst": compressed}).added == 1
    assert import_files({"rollout.jsonl": format_lines([record])}).repeated == 1
    monkeypatch.setattr(files, "SMALL_ARCHIVE_BYTES", 1000)
    oversized = zstd.compress(b'{"text": "Again"}\n' * 100_000)
    result = import_files({"a.jsonl.zst": oversized, "b.jsonl.zst": compressed[:-9], "c.jsonl.zst": b"other"})
    causes = ["200 times its size", "damaged", "damaged"]
    assert all(cause in skip.reason for cause, skip in zip(causes, result.skips, strict=True))
    assert list_texts(ada) == ["Ahoy"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("name", ["a.csv", "a.txt", "a.md"])
def test_other_encodings_are_reported_with_remedy(ada, import_files, name, encoding):
    [skip] = import_files({name: "note\r\nSøren’s boat\r\n".encode(encoding)}).skips
    assert "UTF-16 or Windows-1252, save it again as UTF-8" in skip.reason
    assert not any("boat" in text for text in list_texts(ada))
