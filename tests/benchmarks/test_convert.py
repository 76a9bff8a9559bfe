"""Fictional conversations in the layouts of LoCoMo and REALTALK."""

import importlib
import json

import pytest

from benchmarks.__main__ import BENCHMARKS
from benchmarks.convert import convert_file
from benchmarks.datasets import Question, load_conversations, read_jsonl

LABELS = [
    {"question": "What did Ana fire?", "evidence": ["D2:1; D10:1", "D9:9"], "category": 1},
    {"question": "What names no turn?", "evidence": [], "category": 3},
]
LOCOMO = [
    {
        "sample_id": "conv-7",
        "conversation": {
            "session_10": [{"speaker": "Bo", "dia_id": "D10:1", "text": "Nice.", "blip_caption": "a vase"}],
            "session_10_date_time": "12:05 am on 1 June, 2023",
            "session_2": [{"speaker": "Ana", "dia_id": "D2:1", "text": "I fired a vase."}],
            "session_2_date_time": "1:56 pm on 8 May, 2023",
            "session_11_date_time": "1:00 pm on 2 June, 2023",
        },
        "qa": [*LABELS, {"question": "What did Bo fire?", "evidence": ["D2:1"], "category": 5}],
    }
]
REALTALK = {
    "session_2": [
        {"speaker": "Ana", "dia_id": "D2:1", "clean_text": "I fired a vase.", "date_time": "08.05.2023, 13:56:00"}
    ],
    "session_10": [
        {
            "speaker": "Bo",
            "dia_id": "D10:1",
            "clean_text": "Nice.",
            "date_time": "01.06.2023, 00:05:00",
            "blip_caption": "a vase",
        }
    ],
    "qa": LABELS,
}


@pytest.mark.parametrize(
    ("file_name", "document", "expected_name"),
    [("locomo10.json", LOCOMO, "locomo-7"), ("Chat_3_Ana_Bo.json", REALTALK, "realtalk-3")],
)
def test_published_layout_converts_to_labeled_conversation(tmp_path, file_name, document, expected_name):
    (tmp_path / file_name).write_text(json.dumps(document))
    convert_file(tmp_path / file_name, tmp_path / "output")
    [conversation] = load_conversations(tmp_path / "output")
    assert conversation.name == expected_name
    assert conversation.questions == [Question("What did Ana fire?", ["D2:1", "D10:1"])]
    assert [list(row.values()) for row in read_jsonl(conversation.path)] == [
        ["D2:1", "2", "Ana", "2023-05-08T13:56:00+00:00", "Ana: I fired a vase."],
        ["D10:1", "10", "Bo", "2023-06-01T00:05:00+00:00", "Bo: Nice. [photo: a vase]"],
    ]


@pytest.mark.parametrize("name", BENCHMARKS)
def test_benchmark_module_imports(name):
    pytest.importorskip("scipy", reason="It needs the `dev` extra.")
    assert callable(importlib.import_module(f"benchmarks.{BENCHMARKS[name][0]}").main)
