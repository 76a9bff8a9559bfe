"""Fictional files in every import format. `export.jsonl.zst` contains what version 0.1.0 stored from them.

To record it again, run this file with that version on the path.
"""

import json
import tempfile
from compression import zstd
from pathlib import Path

EXPORT_PATH = Path(__file__).with_name("export.jsonl.zst")
FORGOTTEN_WORD = "regrettable"  # every memory that had it was forgotten before the export
KEY_LINES = [f"MadeUp{index}Key" + "Qx7" * 18 for index in range(3)]
PRIVATE_KEY = "\n".join(["-----BEGIN RSA PRIVATE" + " KEY-----", *KEY_LINES, "-----END RSA PRIVATE" + " KEY-----"])
# Version 0.1.0 kept the first text and redacted the second.
FALSE_NEGATIVE = "The password for the tide database is Zr8!kq2Lw"
FALSE_POSITIVE = "Call connect(password=tide_pw) first"
TEXTS = [
    "The tide gauge is on the north pier",
    FALSE_NEGATIVE,
    FALSE_POSITIVE,
    f"A {FORGOTTEN_WORD} remark. {FALSE_NEGATIVE}",
    f"Another {FORGOTTEN_WORD} remark. {FALSE_POSITIVE}",
]
TIMESTAMP = "2026-02-03T09:00:00Z"


def format_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def get_texts(label):
    return [f"{text} ({label})" for text in TEXTS]


def format_list(label):
    return "".join(f"- {text}\n" for text in get_texts(label))


def create_chatgpt_export():
    mapping = {
        f"n{index}": {
            "parent": f"n{index - 1}",
            "message": {"author": {"role": "user"}, "content": {"parts": [text]}, "create_time": 1770109200},
        }
        for index, text in enumerate([*get_texts("chatgpt"), "Half an emoji \ud83d"])
    }
    return json.dumps([{"title": "Tides", "mapping": mapping, "current_node": "n5"}])


FILES = {
    "lines.jsonl": format_lines(
        [
            *(
                {"text": text, "date": "2026-02-03", "author": "Wren", "id": 7, "room": "B"}
                for text in get_texts("jsonl")
            ),
            *(
                {"text": "Moored", "ref": "m", "at": TIMESTAMP, "session": "log", "speaker": name}
                for name in ("Wren", "Ivo")
            ),
            *({"text": "Rigged", "tags": [tag]} for tag in ("mast", "boom")),
            {"text": "long " * 39_990 + f"{FALSE_POSITIVE}. {FALSE_NEGATIVE}. The end"},
        ]
    ),
    "rows.csv": "date,project,audience,note,Boat\n"
    + "".join(f"03.04.2026,quay,,{text},Tern\n" for text in get_texts("csv"))
    + "03.25.2026,quay,,Painted,Tern\n03.25.2026,slip,,Painted,Tern\n"
    + "03.25.2026,quay,crew,Painted,Tern\n03.25.2026,quay,,Painted,Skua\n",
    "titled.csv": "Notes\nArea,Note\n" + "".join(f"pier,{text}\n" for text in get_texts("titled")),
    "wren.md": f"---\nrank: bosun\n---\n# Wren\n## Work\n### Duties\n{format_list('markdown')}- Splices rope\n"
    f"# Ivo\n## Work\n### Duties\n- Splices rope\n# Keys\n{PRIVATE_KEY}\n\nAfter the Markdown key\n",
    "a.md": "- Rows on Sundays\n",
    "b.md": "- Rows on Sundays\n",
    "gone.md": f"---\nmood: {FORGOTTEN_WORD}\n---\nAll of this note is {FORGOTTEN_WORD}\n",
    "2026-02-03.md": f"# 2026-02-03\n{format_list('daily')}",
    "rule.md": "---\ntype: feedback\ndescription: Knots\n---\n# Rope\n## Knots\nUse a bowline.\n",
    "plain.txt": f"{format_list('text')}Before the text key\n{PRIVATE_KEY}\nAfter the text key\n",
    "claude-code.jsonl": format_lines(
        {"type": "user", "sessionId": "s", "uuid": f"u{index}", "timestamp": TIMESTAMP, "message": {"content": text}}
        for index, text in enumerate(get_texts("claude code"))
    ),
    "codex.jsonl": format_lines(
        {
            "type": "response_item",
            "timestamp": TIMESTAMP,
            "payload": {"type": "message", "role": "user", "content": text},
        }
        for text in get_texts("codex")
    ),
    "chatgpt.json": create_chatgpt_export(),
    "claude-ai.json": json.dumps(
        [{"name": "Tides", "chat_messages": [{"sender": "human", "text": text} for text in get_texts("claude.ai")]}]
    ),
    "memories.json": json.dumps([{"conversations_memory": f"# Wren\n## Sea\n### Tides\n{format_list('memories')}"}]),
    "graph.jsonl": format_lines(
        [
            {"type": "entity", "name": "Pier", "entityType": "place", "observations": get_texts("graph")},
            {"type": "relation", "from": "Wren", "to": "Pier", "relationType": "works_at"},
        ]
    ),
    "mem0.json": json.dumps(
        {"results": [{"id": 1, "hash": "h", "memory": text, "agent_id": "pilot"} for text in get_texts("mem0")]}
    ),
    "service.json": json.dumps(
        {"memories": [{"content": text, "content_hash": "h", "metadata": {"a": 1}} for text in get_texts("service")]}
    ),
}


def write_files(directory):
    directory.mkdir()
    for name, text in FILES.items():
        (directory / name).write_bytes(text.encode())
    return directory


def record_export():
    from animawake import Animawake

    with tempfile.TemporaryDirectory() as directory, Animawake(Path(directory, "home")) as workspace:
        entity = workspace.create("ada")
        assert not entity.transfer.import_files(write_files(Path(directory, "files"))).skips
        for memory in entity.memories(limit=1000):
            if FORGOTTEN_WORD in memory.text:
                entity.forget(memory.id)
        EXPORT_PATH.write_bytes(zstd.compress("".join(entity.transfer.export_lines()).encode(), 19))


if __name__ == "__main__":
    record_export()
