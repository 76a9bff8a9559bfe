"""How well dreams distinguish duplicates, conflicts and compatible facts.

A file has the columns `label` (`same`, `conflict` or `both`), `older` and `newer`. All its facts go into one entity,
which dreams until it proposes nothing more. The bundled file is fictional and model-labelled, and no weight was fitted
on it.
"""

import argparse
import tempfile
import time
from collections import Counter
from datetime import timedelta
from pathlib import Path

from animawake import Animawake, clock
from benchmarks.datasets import BUNDLED_DATA_DIRECTORY, read_tsv

OUTCOMES = ("rows", "merged", "proposed", "marked")


def dream_until_stable(entity):
    """Return the CPU seconds of each night."""
    first_night = clock.now() + timedelta(minutes=1)
    cpu_seconds = []
    waiting_count = -1
    while waiting_count < (waiting_count := entity.review.count_waiting()):
        start_time = time.process_time()
        with clock.override_time(first_night + timedelta(days=len(cpu_seconds))):
            entity.dream(only=["embeddings", "reconcile"])
        cpu_seconds.append(time.process_time() - start_time)
    return cpu_seconds


def print_outcomes(path):
    rows = read_tsv(path)
    counts = Counter()
    with tempfile.TemporaryDirectory() as home, Animawake(home) as workspace:
        entity = workspace.create("pairs")
        last_month = clock.now() - timedelta(days=30)
        older_ids = [entity.remember(row["older"], at=last_month).id for row in rows]
        newer_ids = [entity.remember(row["newer"]).id for row in rows]
        cpu_seconds = dream_until_stable(entity)
        proposed_merges = {frozenset(item.memories) for item in entity.review.list() if item.kind == "merge"}
        for row, *memory_ids in zip(rows, older_ids, newer_ids, strict=True):
            memories = [entity.memory(memory_id) for memory_id in memory_ids]
            counts[row["label"], "rows"] += 1
            counts[row["label"], "merged"] += any(memory.status != "current" for memory in memories)
            counts[row["label"], "proposed"] += frozenset(memory_ids) in proposed_merges
            counts[row["label"], "marked"] += any(memory.conflicts_with for memory in memories)
    cost = f"CPU {cpu_seconds[0]:.1f} s for the first, {cpu_seconds[-1]:.2f} s for the last"
    print(f"{path.name}: {len(cpu_seconds)} nights; {cost}")
    for label in ("same", "conflict", "both"):
        print(f"  {label:<9}", ", ".join(f"{counts[label, outcome]} {outcome}" for outcome in OUTCOMES))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    default_paths = [BUNDLED_DATA_DIRECTORY / "pairs-check.tsv"]
    parser.add_argument("paths", nargs="*", type=Path, default=default_paths, metavar="FILE")
    for path in parser.parse_args().paths:
        print_outcomes(path)
