"""Reads and repairs a generated notes directory, and checks each result byte for byte."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from animawake import Animawake, settings
from benchmarks.sample_vault import RULES, build_vault, read_tree

# Arguments: the home, a proposal's id, and the number of renames after which the process kills itself.
ACCEPT_AND_KILL_SCRIPT = """
import os, sys
from animawake import Animawake
countdown = iter(range(int(sys.argv[3]), -1, -1))
review = Animawake(sys.argv[1]).entity().review
sys.addaudithook(lambda event, _: event == "os.rename" and not next(countdown) and os.kill(os.getpid(), 9))
review.accept(sys.argv[2])
"""


def run_dream(entity, label, step_names=None):
    """Print and return the counters of the steps that read notes."""
    dream = entity.dream(only=step_names)
    assert dream.status == "completed", dream.steps
    steps = [step for step in dream.steps if step.name in ("gather", "tidy")]
    print(f"{label}: " + "; ".join(f"{step.name} {step.seconds:.2f} s ({step.summary})" for step in steps))
    return {name: count for step in steps for name, count in step.counts.items()}


def list_repairs(entity):
    return [proposal for proposal in entity.review.list() if proposal.kind == "file"]


def check_reading(entity, vault, root):
    original_files = read_tree(root)
    entity.sources.add_source(root)
    for number in range(1, 6):
        run_dream(entity, f"Dream {number}")
    assert read_tree(root) == original_files
    print("After five dreams every byte is unchanged.")
    with (root / vault.paths[1]).open("a", encoding="utf-8") as note_file:
        note_file.write("The ferry is late.\n")
    assert run_dream(entity, "One note edited")["notes read"] == 1


def check_repairs(entity, vault, root):
    note_count = len(vault.paths)
    vault.move_notes(note_count // 50)
    expected_texts = vault.add_faults(note_count // 200)
    original_files = read_tree(root)
    broken_link_count = vault.count_wrong_links()
    start_time = time.perf_counter()
    entity.sources.check_sources()
    print(f"`source check`: {time.perf_counter() - start_time:.2f} s")

    source = {"kind": "notes", "entity": entity.name, "path": str(root), "repairs": True, "rules": RULES}
    settings.update_settings(entity.entity_context.home, "sources", vault=source)
    settings.update_settings(entity.entity_context.home, "review", proposals_a_night=10_000)
    accepted_ids = []
    while run_dream(entity, "Repairing", ["gather", "tidy"])["repairs proposed"]:
        accepted_ids += [entity.review.accept(proposal.id).id for proposal in list_repairs(entity)]
    repaired_files = read_tree(root)
    assert vault.count_wrong_links() == 0 and not entity.sources.check_sources()[0].findings
    assert all(repaired_files.get(path) == (text and text.encode()) for path, text in expected_texts.items())
    print(
        f"{len(accepted_ids)} repairs fixed all {broken_link_count} broken links and {len(expected_texts)} other pages."
    )

    assert not any(entity.review.undo(proposal_id).left for proposal_id in reversed(accepted_ids))
    assert read_tree(root) == original_files
    print("Undo restored every byte.")


def check_atomicity(entity, vault, root):
    """Kill the process that applies a repair of several files, before each of its renames in turn."""
    run_dream(entity, "After undo", ["gather"])
    [(most_linked_index, _)] = Counter(index for links in vault.links for index in links).most_common(1)
    (root / vault.paths[most_linked_index]).rename(root / "Renamed.md")
    run_dream(entity, "One note renamed", ["gather", "tidy"])
    repair = max(list_repairs(entity), key=lambda proposal: len(proposal.changes))
    assert len(repair.changes) > 1

    home = entity.entity_context.home.data_directory
    recovered_trees = []
    while subprocess.call(
        [sys.executable, "-c", ACCEPT_AND_KILL_SCRIPT, home, repair.id, str(len(recovered_trees))]
    ) in (9, -9):
        Animawake(home).close()
        recovered_trees.append(read_tree(root))
    applied_tree = read_tree(root)
    entity.review.undo(repair.id)
    reverted_tree = read_tree(root)
    assert entity.review.get_proposal(repair.id).status == "undone" and reverted_tree != applied_tree
    assert all(tree in (reverted_tree, applied_tree) for tree in recovered_trees)
    print(f"Killed at each of {len(recovered_trees)} renames: the repair was applied fully or not at all.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("note_count", nargs="?", type=int, default=2000, metavar="NOTES")
    note_count = parser.parse_args().note_count
    with tempfile.TemporaryDirectory() as directory, Animawake(Path(directory, "home")) as workspace:
        root = Path(directory, "vault").resolve()
        vault = build_vault(root, note_count)
        entity = workspace.create("ada")
        for check in (check_reading, check_repairs, check_atomicity):
            check(entity, vault, root)
