"""Labelled data. A conversation is `SET-N.memories.jsonl`, in the import format, with `SET-N.questions.jsonl`."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path

BUNDLED_DATA_DIRECTORY = Path(__file__).with_name("data")


@dataclass(frozen=True)
class Question:
    text: str
    evidence_refs: list[str]  # the memories that answer it

    def compute_recall(self, result_refs, limit=10):
        return len(set(self.evidence_refs) & set(result_refs[:limit])) / len(self.evidence_refs)


@dataclass(frozen=True)
class Conversation:
    name: str
    path: Path
    questions: list[Question]

    @property
    def dataset_name(self):
        return self.name.split("-")[0]


def read_jsonl(path):
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), "utf-8")
    return path


def read_tsv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def load_conversations(*directories):
    conversations = []
    for directory in directories:
        if not (paths := sorted(directory.glob("*.memories.jsonl"))):
            raise SystemExit(f"{directory} has no *.memories.jsonl file; `python -m benchmarks convert` writes them.")
        for path in paths:
            name = path.name.removesuffix(".memories.jsonl")
            rows = read_jsonl(path.with_name(f"{name}.questions.jsonl"))
            conversations.append(Conversation(name, path, [Question(row["question"], row["evidence"]) for row in rows]))
    return conversations
