"""Scores the pairs of insights that share a wisdom against the pairs that share a labelled theme.

The insights arrive in one night, and then again over ten. A file has the columns `theme` and `text`. The bundled one is
model-written and model-labelled.
"""

import argparse
import random
import resource
import time
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

from animawake import Animawake
from animawake.memory.commands import store_drafts
from animawake.memory.draft import Draft
from animawake.store.enums import MemoryKind
from benchmarks.datasets import BUNDLED_DATA_DIRECTORY, read_tsv
from benchmarks.processes import get_peak_mb

BUNDLED_INSIGHTS = BUNDLED_DATA_DIRECTORY / "insights.tsv"


def score_grouping(rows, night_count):
    themes_by_id = {}
    with TemporaryDirectory() as home, Animawake(home) as workspace:
        entity = workspace.create("ada")
        for night in range(night_count):
            themes_by_id |= {
                entity.remember(row["text"], "insight").id: row["theme"] for row in rows[night::night_count]
            }
            entity.dream(only=["embeddings", "reconcile", "wisdom"])
        wisdoms = entity.memories("wisdom")
    predicted_pairs = {pair for wisdom in wisdoms for pair in combinations(sorted(wisdom.evidence), 2)}
    expected_pairs = {
        (first_id, second_id)
        for first_id, second_id in combinations(sorted(themes_by_id), 2)
        if themes_by_id[first_id] == themes_by_id[second_id] != "none"
    }
    correct_count = len(predicted_pairs & expected_pairs)
    f1_score = 2 * correct_count / (len(predicted_pairs) + len(expected_pairs))
    precision = correct_count / max(len(predicted_pairs), 1)
    recall = correct_count / len(expected_pairs)
    return f"F1 {f1_score:.2f}  precision {precision:.2f}  recall {recall:.2f}  {len(wisdoms)} wisdoms"


def print_grouping_times(insight_count):
    generator = random.Random(0)
    rows = read_tsv(BUNDLED_INSIGHTS)
    pairs = [generator.sample(rows, 2) for _ in range(insight_count + 10)]
    texts = [f"{first['text'].split(';')[0].rstrip('.')}. {second['text']}" for first, second in pairs]
    with TemporaryDirectory() as home, Animawake(home) as workspace:
        entity = workspace.create("ada")
        for new_texts in (texts[10:], texts[:10]):
            with entity.entity_context.begin_write() as writer:
                store_drafts(writer, [Draft(text=text, kind=MemoryKind.INSIGHT) for text in new_texts])
            start_time = time.process_time()
            [step] = entity.dream(only=["wisdom"]).steps
            peak_mb = get_peak_mb(resource.getrusage(resource.RUSAGE_SELF))
            cost = f"{step.seconds:.1f} s, {time.process_time() - start_time:.1f} s of CPU, peak {peak_mb} MB"
            print(f"{len(new_texts):>6,} new insights: {cost}; {step.summary}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=[BUNDLED_INSIGHTS], metavar="FILE")
    parser.add_argument(
        "--time", type=int, metavar="COUNT", help="instead, time COUNT generated insights, then ten more"
    )
    arguments = parser.parse_args()
    if arguments.time:
        print_grouping_times(arguments.time)
        return
    for path in arguments.paths:
        rows = read_tsv(path)
        print(f"{path.name}: {len(rows)} insights")
        for night_count in (1, 10):
            print(f"  nights: {night_count:>2}  {score_grouping(rows, night_count)}", flush=True)
