"""Time and peak memory of importing a generated ChatGPT export, twice. Unix only."""

import argparse
import json
import random
import tempfile
from pathlib import Path

from benchmarks.processes import measure_command

TURN_COUNT = 20
VOCABULARY_SIZE = 20_000


def build_conversation(index, generator, vocabulary):
    """As in a real export, about half of the bytes are metadata."""
    mapping = {}
    for turn in range(TURN_COUNT):
        text = " ".join(generator.choices(vocabulary, k=300 if turn % 2 else 30))
        message = {
            "author": {"role": "assistant" if turn % 2 else "user"},
            "create_time": 1.7e9 + index * 3600 + turn,
            "content": {"content_type": "text", "parts": [text]},
            "metadata": {"citations": [{"url": "https://example.org/page", "title": "A made-up page"}] * 14},
        }
        mapping[f"{index}-{turn}"] = {"parent": f"{index}-{turn - 1}" if turn else None, "message": message}
    return {"title": f"Chat {index}", "current_node": f"{index}-{TURN_COUNT - 1}", "mapping": mapping}


def write_export(path, megabytes):
    generator = random.Random(1)
    vocabulary = [
        "".join(generator.choices("etaoinshrdlucmfwyp", k=generator.randint(2, 9))) for _ in range(VOCABULARY_SIZE)
    ]
    with path.open("w", encoding="utf-8") as file:
        index = 0
        while file.tell() < megabytes * 1e6:
            file.write(("," if index else "[") + json.dumps(build_conversation(index, generator, vocabulary)))
            index += 1
        file.write("]")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("megabytes", nargs="?", type=int, default=500)
    megabytes = parser.parse_args().megabytes
    with tempfile.TemporaryDirectory() as directory:
        write_export(export_path := Path(directory, "conversations.json"), megabytes)
        for label in ("First import", "Second import"):
            result = measure_command(Path(directory, "home"), "import", export_path)
            cost = f"{result.seconds:.1f} s, {result.cpu_seconds} s of CPU, peak {result.peak_mb} MB"
            print(f"{label}: {result.output['added']:,} added in {cost}", flush=True)
