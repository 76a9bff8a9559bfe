"""Converts the published files of LoCoMo and REALTALK into labelled conversations.

LoCoMo: `data/locomo10.json` of github.com/snap-research/locomo (Maharana et al., 2024).
REALTALK: `data/Chat_*.json` of github.com/danny911kr/REALTALK (Lee et al., 2025).
"""

import argparse
import json
import re
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.datasets import write_jsonl

LOCOMO_TIME_FORMAT = "%I:%M %p on %d %B, %Y"
LOCOMO_ADVERSARIAL_CATEGORY = 5  # these questions have no answer
REALTALK_TIME_FORMAT = "%d.%m.%Y, %H:%M:%S"


def iter_turns(conversation):
    """Yield each turn with the number of its session, in order."""
    numbers = sorted(int(match[1]) for key in conversation if (match := re.fullmatch(r"session_(\d+)", key)))
    for number in numbers:
        for turn in conversation[f"session_{number}"]:
            yield number, turn


def build_memory_row(session_number, turn, text, timestamp, time_format):
    caption = f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
    return {
        "ref": turn["dia_id"],
        "session": str(session_number),
        "speaker": turn["speaker"],
        "at": datetime.strptime(timestamp, time_format).replace(tzinfo=UTC).isoformat(),
        "text": f"{turn['speaker']}: {text}{caption}",
    }


def build_question_rows(labels, memory_rows):
    """Omit evidence that names no turn, and the questions that are left with none."""
    turn_refs = {row["ref"] for row in memory_rows}
    rows = []
    for label in labels:
        refs = dict.fromkeys(re.findall(r"D\d+:\d+", " ".join(label.get("evidence", []))))
        if evidence_refs := [ref for ref in refs if ref in turn_refs]:
            rows.append({"question": label["question"], "evidence": evidence_refs})
    return rows


def convert_locomo(samples):
    for sample in samples:
        conversation = sample["conversation"]
        rows = [
            build_memory_row(
                number, turn, turn["text"], conversation[f"session_{number}_date_time"], LOCOMO_TIME_FORMAT
            )
            for number, turn in iter_turns(conversation)
        ]
        labels = [label for label in sample["qa"] if label["category"] != LOCOMO_ADVERSARIAL_CATEGORY]
        yield f"locomo-{sample['sample_id'].removeprefix('conv-')}", rows, build_question_rows(labels, rows)


def convert_realtalk(conversation, path):
    rows = [
        build_memory_row(number, turn, turn["clean_text"], turn["date_time"], REALTALK_TIME_FORMAT)
        for number, turn in iter_turns(conversation)
    ]
    yield f"realtalk-{path.stem.split('_')[1]}", rows, build_question_rows(conversation["qa"], rows)


def convert_file(path, output_directory):
    try:
        document = json.loads(path.read_bytes())
        converted = list(convert_locomo(document) if isinstance(document, list) else convert_realtalk(document, path))
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise SystemExit(f"{path} is neither locomo10.json nor a REALTALK Chat_N_*.json ({error!r}).") from None
    output_directory.mkdir(parents=True, exist_ok=True)
    for name, memory_rows, question_rows in converted:
        write_jsonl(output_directory / f"{name}.memories.jsonl", memory_rows)
        write_jsonl(output_directory / f"{name}.questions.jsonl", question_rows)
        print(f"{name}: {len(memory_rows)} turns, {len(question_rows)} questions")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path, metavar="FILE")
    parser.add_argument("--output", type=Path, required=True, metavar="DIRECTORY")
    arguments = parser.parse_args()
    for path in arguments.paths:
        convert_file(path, arguments.output)
