"""The exact bytes that each repair writes, its undo, and its atomicity."""

import os
import stat
import subprocess
import sys
from itertools import count

import pytest
from pydantic import TypeAdapter

from animawake.errors import ConflictError, PermissionDeniedError
from animawake.paths import AppPaths
from animawake.settings import NotesSource
from animawake.sources.notes import apply, repairs, scanner
from animawake.sources.notes.change import ChangeSet, compute_change_set
from animawake.sources.notes.linter import LintIssueKind, NotesLinter
from animawake.sources.notes.repairs import RepairOperation
from benchmarks.sample_vault import read_tree

RULES = [{"folder": "./people", "type": "person"}, {"folder": "Projects/", "type": "project", "required": ["owner"]}]


class NotesDirectory:
    def __init__(self, tmp_path):
        self.root = tmp_path / "notes"
        self.home = AppPaths.from_environment(tmp_path / "home")
        self.listing = scanner.Listing()
        self.source = NotesSource(entity="ada", path=self.root, rules=RULES, longest=100)

    def write_files(self, files):
        """Write `files`, scan the directory, and return its linter."""
        for path, content in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_bytes(content if isinstance(content, bytes) else content.encode())
        return self.create_linter()

    def create_linter(self):
        listing, stale_paths = scanner.scan_directory(self.source, self.listing)
        for path in stale_paths:
            scanner.read_note(self.root, listing, path)
        scanner.detect_moves(self.listing, listing)
        self.listing = listing
        return NotesLinter(self.source, listing)

    def build_change_sets(self, operation):
        linter = self.create_linter()
        change_sets = [
            repairs.build_change_set(linter, repair)
            for repair in repairs.find_repairs(linter)
            if repair.operation == operation
        ]
        return [change_set for change_set in change_sets if change_set]

    def apply_change_set(self, change_set):
        apply.apply_change_set(self.home, self.root, change_set)

    def repair_and_undo(self, operation):
        """Return the texts that the repairs of `operation` change, and assert that undoing them restores every byte."""
        before = read_tree(self.root)
        applied_change_sets = []
        while change_sets := self.build_change_sets(operation):
            self.apply_change_set(change_sets[0])
            applied_change_sets.append(change_sets[0])
            assert len(applied_change_sets) < 10
        after = read_tree(self.root)
        for change_set in reversed(applied_change_sets):
            self.apply_change_set(change_set.build_inverse())
        assert read_tree(self.root) == before
        changed_paths = (path for path in before | after if before.get(path) != after.get(path))
        return {path: after[path].decode() if path in after else None for path in changed_paths}


@pytest.fixture
def notes(tmp_path):
    return NotesDirectory(tmp_path)


def test_the_linter_reports_each_kind_of_issue(notes):
    linter = notes.write_files({
        "README.md": "[[Nowhere]] [[cafe\u0301]] [code](../src/app.py) [dir](Projects) [[Projects/Kiln]] [[Old]]",
        "index.md": "[[Big\xa0plan]]",
        "Big plan.md": "",
        "Café.md": "Same words.",
        "Lonely.md": "Same  words.\n",
        "2026-05-08.md": "A day.",
        "Projects/Kiln.md": "---\ntype: Project\n---\n",
        "Old.md": "Größe".encode("cp1252"),
    })  # fmt: skip
    assert {(issue.kind, issue.path) for issue in linter.find_issues()} == {
        (LintIssueKind.ORPHAN, "Lonely.md"),
        (LintIssueKind.DUPLICATE, "Lonely.md"),
        (LintIssueKind.BROKEN_LINK, "README.md"),
        (LintIssueKind.RULE, "Projects/Kiln.md"),
        (LintIssueKind.UNREAD, "Old.md"),
    }
    assert len(linter.link_graph.broken_links) == 1
    notes.write_files({"a/Licence.md": "Free.", "b/Licence.md": "Free.", "Week 1.md": "To do", "Week 2.md": "To do"})
    assert notes.repair_and_undo(RepairOperation.MERGE_PAGES) == {}  # equal text alone doesn't prove a duplicate


def test_link_repairs_follow_moves_and_aliases(notes):
    notes.write_files({
        "a/From.md": "\ufeff[[Kiln#Fuel]] [k](./Kiln.md) `[[Kiln]]`\r\n[[Bob]]\r\n\r\n| [[bob]] | [[Bob\\|he]] |",
        "a/Kiln.md": "Back to [it](From.md).",
        "Robert.md": "---\naliases:\n  - Bob\n---\n",
    })  # fmt: skip
    (notes.root / "a/Kiln.md").rename(notes.root / "Große (old) kiln.md")
    assert notes.repair_and_undo(RepairOperation.FIX_LINKS) == {
        "a/From.md": "\ufeff[[Große (old) kiln#Fuel]] [k](../Große%20%28old%29%20kiln.md) `[[Kiln]]`\r\n"
        "[[Robert|Bob]]\r\n\r\n| [[Robert\\|bob]] | [[Robert\\|he]] |",
        "Große (old) kiln.md": "Back to [it](a/From.md).",
    }


def test_an_ambiguous_broken_link_is_not_repaired(notes):
    alias_yaml = "---\naliases: [Bob]\n---\n"
    links = "[[Bob]] [[Robrt]] [p](a/Plan.md) [r](c/README.md)"
    notes.write_files(
        {"From.md": links, "Robert.md": alias_yaml, "Bobby.md": alias_yaml + "x", "a/Plan.md": "A", "b/Plan.md": "B"}
    )
    (notes.root / "a/Plan.md").unlink()
    assert len(notes.write_files({"b/README.md": "B"}).link_graph.broken_links) == 4
    assert notes.repair_and_undo(RepairOperation.FIX_LINKS) == {}


def test_rules_set_a_type_or_move_a_page_only_if_unambiguous(notes):
    notes.write_files({
        "People/Ana.md": "---\r\ntype: persn # who\r\nage: 3\r\n---\r\nAna",
        "People/Bo.md": "\ufeffBo",
        "People/Torn.md": "---\ntype: project\n---\n",
        "Kiln.md": "---\ntype: project\n---\n[Ana](People/Ana.md) [[Bo]]",
        "README.md": "[[Kiln]] [k](Kiln.md#top)",
    })  # fmt: skip
    assert notes.repair_and_undo(RepairOperation.SET_TYPE) == {
        "People/Ana.md": "---\r\ntype: person # who\r\nage: 3\r\n---\r\nAna",
        "People/Bo.md": "\ufeff---\ntype: person\n---\nBo",
    }
    (notes.root / "Kiln.md").chmod(0o600)
    assert notes.repair_and_undo(RepairOperation.MOVE_PAGE) == {
        "Kiln.md": None,
        "Projects/Kiln.md": "---\ntype: project\n---\n[Ana](../People/Ana.md) [[Bo]]",
        "README.md": "[[Kiln]] [k](Projects/Kiln.md#top)",
    }
    assert os.name == "nt" or stat.S_IMODE((notes.root / "Kiln.md").stat().st_mode) == 0o600


def test_a_merge_preserves_all_fields_text_and_links(notes):
    notes.write_files({
        "Robert.md": "---\naliases: [Bob]\ncity: Oslo\n---\nRows.\n",
        "x/Bob.md": "---\ncity: Bergen\ntags:\n- crew\n---\nKnows [Ana](../Ana.md).\n",
        "Ana.md": "[[Bob]] and [him](x/Bob.md)",
        "Ana 1.md": "[[Bob]] and [him](x/Bob.md)",
    })  # fmt: skip
    assert notes.repair_and_undo(RepairOperation.MERGE_PAGES) == {
        "Robert.md": "---\naliases: [Bob]\ncity: Oslo\ntags:\n- crew\n---\nRows.\n\n"
        "## From Bob\n\n````yaml\ncity: Bergen\n````\n\nKnows [Ana](Ana.md).\n",
        "x/Bob.md": None,
        "Ana.md": "[[Robert|Bob]] and [him](Robert.md)",
        "Ana 1.md": None,
    }


def test_a_split_moves_sections_verbatim_unless_they_have_anchors_or_footnotes(notes):
    words = "word " * 60 + "\r\n\r\n"
    anchored = f"## Cited\r\n{words}### Deep\r\n## Noted\r\n{words}[^1]\r\n\r\n[^1]: x\r\n"
    notes.write_files(
        {"Big.md": f"# Big\r\n## A/B\r\n{words}## C\r\n{words}{anchored}", "README.md": "[[Big#Deep]] [[Big#C]]"}
    )
    assert notes.repair_and_undo(RepairOperation.SPLIT_PAGE) == {
        "Big.md": f"# Big\r\n## A/B\r\n\r\nSee [[Big - A B]].\r\n\r\n## C\r\n\r\nSee [[Big - C]].\r\n\r\n{anchored}",
        "Big - A B.md": f"## A/B\r\n{words}",
        "Big - C.md": f"## C\r\n{words}",
    }
    notes.write_files({"Big.md": f"## A\n{words}## B\n{words * 3}"})
    assert notes.repair_and_undo(RepairOperation.SPLIT_PAGE).keys() == {"Big.md", "Big - B.md"}


def test_orphans_are_listed_and_extra_whitespace_is_removed(notes):
    notes.write_files({"a/My lease.pdf": b"%PDF", "a/Note.md": "One \nbreak  \nhere\n\n\n\n```\nx \n\n\n```\n"})
    assert notes.repair_and_undo(RepairOperation.LIST_ORPHANS) == {
        "a/Filed in a.md": "---\ntype: filing\n---\n# Filed in a\n\n"
        "- [My lease.pdf](My%20lease.pdf)\n- [Note](Note.md)\n"
    }
    assert notes.repair_and_undo(RepairOperation.REMOVE_WHITESPACE) == {
        "a/Note.md": "One\nbreak  \nhere\n\n```\nx \n\n\n```\n"
    }


def test_a_rules_directory_may_have_any_spelling(notes):
    notes.write_files({"Work/Projects/A.md": "---\ntype: project\n---\n", "B.md": "---\ntype: Project\n---\n"})
    for spelling in "work\\projects\\", "/Work/Projects", str(notes.root / "Work/Projects"):
        notes.source = NotesSource(entity="ada", path=notes.root, rules=[{"folder": spelling, "type": "project"}])
        assert notes.repair_and_undo(RepairOperation.MOVE_PAGE).keys() == {"B.md", "Work/Projects/B.md"}


def test_empty_tasks_managed_pages_daily_notes_and_local_ids_are_not_issues(notes):
    linter = notes.write_files({
        "Tasks.md": "- [ ] \n- \n\n1. \n",
        "Board.md": "---\nkanban-plugin: basic\n---\n" + f"## Lane\n\n\n\n{'card ' * 90}\n" * 2,
        "2026-05-08.md": "## Log",
        "2026-05-09.md": "## Log",
        "api/Start.md": "---\nid: intro\n---\nCalls",
        "guide/Start.md": "---\nid: intro\n---\nSteps",
    })  # fmt: skip
    assert {repair.operation for repair in repairs.find_repairs(linter)} == {RepairOperation.LIST_ORPHANS}
    assert {issue.kind for issue in linter.find_issues()} == {LintIssueKind.ORPHAN}


@pytest.fixture
def page_move(notes):
    notes.write_files(
        {
            "Kiln.md": "---\ntype: project\n---\npassword: hunter2x9 [a](A.md)",
            "A.md": "[k](Kiln.md)",
            "B.md": "[k](Kiln.md)",
        }
    )
    [change_set] = notes.build_change_sets(RepairOperation.MOVE_PAGE)
    return change_set


def test_a_change_set_contains_none_of_the_text_that_it_moves(page_move):
    assert b"hunter2" not in TypeAdapter(ChangeSet).dump_json(page_move)


@pytest.mark.parametrize("edited_path", ["A.md", "B.md", "Kiln.md"])
@pytest.mark.parametrize("swap_index", [0, 1])
def test_a_concurrent_edit_rolls_the_change_set_back(notes, page_move, monkeypatch, edited_path, swap_index):
    expected_tree = read_tree(notes.root) | {edited_path: b"mine"}
    try_apply = apply._FileSwap.try_apply
    call_indexes = count()

    def edit_then_swap(swap):
        if next(call_indexes) == swap_index:
            (notes.root / edited_path).write_bytes(b"mine")
        return try_apply(swap)

    monkeypatch.setattr(apply._FileSwap, "try_apply", edit_then_swap)
    with pytest.raises(ConflictError):
        notes.apply_change_set(page_move)
    assert read_tree(notes.root) == expected_tree


def test_no_file_outside_the_root_is_read_or_written(notes, page_move, tmp_path):
    outside_directory = tmp_path / "outside"
    outside_directory.mkdir()
    (outside_directory / "Private.md").write_text("private")
    (notes.root / "Projects").symlink_to(outside_directory)
    (notes.root / "Alias.md").symlink_to(outside_directory / "Private.md")
    assert notes.create_linter().pages.keys() == {"A.md", "B.md", "Kiln.md"}
    assert notes.build_change_sets(RepairOperation.MOVE_PAGE) == []
    relative_escape = compute_change_set({}, {"../outside/New.md": "x"})
    absolute_escape = compute_change_set({}, {str(outside_directory / "New.md"): "x"})
    for change_set in (page_move, relative_escape, absolute_escape):
        with pytest.raises(PermissionDeniedError):
            notes.apply_change_set(change_set)
    assert read_tree(outside_directory) == {"Private.md": b"private"}


# For each number on stdin, applies the change set and exits with no cleanup just before the file system operation
# that has that index. It forks, so that Python starts only once.
CRASH_SCRIPT = """
import os, sys
from pathlib import Path
from pydantic import TypeAdapter
from animawake.paths import AppPaths
from animawake.sources.notes import apply, change
change_set = TypeAdapter(change.ChangeSet).validate_json(sys.argv[3])
for line in sys.stdin:
    if not os.fork():
        countdown = iter(range(int(line), -1, -1))
        write_events = ("os.rename", "os.remove", "os.link", "os.mkdir", "os.rmdir")
        sys.addaudithook(lambda event, _: event in write_events and not next(countdown) and os._exit(9))
        apply.apply_change_set(AppPaths.from_environment(sys.argv[1]), Path(sys.argv[2]), change_set)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_crash_at_any_operation_leaves_the_change_set_fully_applied_or_absent(notes, page_move):
    original_tree = read_tree(notes.root)
    notes.apply_change_set(page_move)
    changed_tree = read_tree(notes.root)
    recovered_trees = []
    change_json = TypeAdapter(ChangeSet).dump_json(page_move)
    command = [sys.executable, "-c", CRASH_SCRIPT, notes.home.data_directory, notes.root, change_json]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        exit_code = 9
        while exit_code == 9:
            notes.apply_change_set(page_move.build_inverse())
            print(len(recovered_trees), file=child.stdin, flush=True)
            exit_code = int(child.stdout.readline())
            apply.recover_interrupted_edits(notes.home)
            recovered_trees.append(read_tree(notes.root))
            assert recovered_trees[-1] in (original_tree, changed_tree)
    assert exit_code == 0
    assert recovered_trees.count(original_tree) > 10 and recovered_trees.count(changed_tree) > 1
