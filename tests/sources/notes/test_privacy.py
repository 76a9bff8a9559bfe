"""Forgotten note names, ignore patterns and unmounted drives. The data is fictional."""

import os
import shutil
from itertools import permutations
from pathlib import Path

import pytest

from animawake import settings
from animawake.sources.notes import mounts
from animawake.sources.notes.ignore import IgnoreRules
from animawake.sources.notes.linter import LintIssueKind
from animawake.store import backups
from animawake.store.filters import MemoryFilter


@pytest.fixture
def root(tmp_path):
    return tmp_path / "vault"


def write_notes(root, texts):
    for path, text in texts.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, encoding="utf-8")


def run_dream(ada, steps=("gather",)):
    dream = ada.dream(only=steps)
    assert dream.status == "completed", dream.steps
    return dream.steps[0].counts


def get_refs(ada):
    return {memory.ref for memory in ada.memories()}


def list_all_memories(ada):
    return ada.entity_context.entity_store.list_memories(MemoryFilter(status=None))


def forget_text(ada, text):
    ada.forget(next(memory.id for memory in list_all_memories(ada) if text in memory.text))


def is_on_disk(home, text):
    return any(text.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())


@pytest.mark.parametrize("steps", list(permutations(["delete", "dream", "forget", "remove"])), ids="-".join)
def test_a_forgotten_notes_path_is_erased_from_disk(ada, root, home, steps):
    write_notes(root, {"Oncology/biopsy.md": "The result is due on Friday.", "Kiln.md": "It burns beech."})
    ada.sources.add_source(root)
    run_dream(ada)
    actions = {
        "delete": lambda: shutil.rmtree(root / "Oncology"),
        "dream": lambda: run_dream(ada),
        "forget": lambda: forget_text(ada, "Friday"),
        "remove": lambda: ada.sources.remove_source("vault"),
    }
    for step in steps:
        backups.create_backup(ada.entity_context.entity_store.database.path, "manual")
        actions[step]()
    assert is_on_disk(home, "Kiln.md")
    assert not is_on_disk(home, "biopsy") and not is_on_disk(home, "Oncology")


def test_repairs_neither_retain_nor_store_a_forgotten_path(clock, ada, root, home):
    write_notes(root, {"biopsy result.md": "It is due on Friday. \n", "Kiln.md": "It burns beech."})
    ada.sources.add_source(root, repairs=True)
    run_dream(ada, ["gather", "tidy"])
    [filing_repair] = [proposal for proposal in ada.review.list() if "orphan" in proposal.reason]
    ada.review.accept(filing_repair.id)
    (root / "Filed in vault.md").unlink()  # a link to the note would still need its name
    backups.create_backup(ada.entity_context.entity_store.database.path, "manual")
    forget_text(ada, "Friday")
    assert "forgotten" in ada.review.undo(filing_repair.id).left[0].reason
    clock.advance(days=1)
    run_dream(ada, ["gather", "tidy", "housekeeping"])
    assert not is_on_disk(home, "biopsy")


def test_a_forgotten_section_is_not_stored_after_edits_and_moves_but_a_new_one_is(ada, root):
    write_notes(root, {"Plan.md": "## Visit\nOn Friday."})
    ada.sources.add_source(root)
    run_dream(ada)
    forget_text(ada, "Friday")
    write_notes(root, {"Plan.md": "## Visit\nOn Saturday."})
    run_dream(ada)
    (root / "Plan.md").rename(root / "Week.md")
    run_dream(ada)
    write_notes(root, {"Week.md": "## Visit\nOn Sunday.\n## Shopping\nBuy clay."})
    run_dream(ada)
    assert [memory.ref for memory in list_all_memories(ada)] == ["Week.md#Shopping"]


def test_forgetting_the_first_version_of_a_section_erases_the_later_ones(ada, root):
    texts = [f"## {heading}\nThe spare key is under the anvil.\n\nAsk {name}." for heading, name in ("AB", "CD")]
    write_notes(root, {"Keys.md": texts[0]})
    ada.sources.add_source(root)
    run_dream(ada)
    write_notes(root, {"Keys.md": texts[1]})
    run_dream(ada)
    forget_text(ada, "Ask B")
    assert not list_all_memories(ada)


@pytest.mark.parametrize(
    ("patterns", "excluded", "included"),
    [
        (["**/Private/**"], ["Private/a.md", "Work/Private/b/c.md"], ["Privateer/a.md"]),
        (["Work/**/pay.md"], ["Work/pay.md", "Work/a/b/Pay.md"], ["pay.md"]),
        (["/Work/Old/"], ["Work/Old/a.md"], ["Home/Work/Old/a.md"]),
        (["./Work/Old", ".\\Home\\Old"], ["Work/Old/a.md", "Home/Old/a.md"], ["Old/a.md"]),
        (["vault/Private", "data/vault/Pay/"], ["Private/a.md", "vault/Private/a.md", "Pay/a.md"], ["vault/a.md"]),
        (["/data/vault/Private/*"], ["Private/a.md"], ["a.md"]),
        (["Private/*", "!Private/menu.md"], ["Private/a.md"], ["Private/menu.md"]),
        (["Private/", "!menu.md"], ["Private/menu.md"], ["menu.md"]),
        (["*.md", "!Work/plan.md"], ["a.md", "Work/a.md"], ["Work/plan.md"]),
        (["pay*", "!Work/"], ["Work/pay.md"], ["Work/a.md"]),
        (["\\#inbox", "#drafts", "[old]"], ["#inbox/a.md", "#drafts/a.md", "[old]/a.md"], ["old/a.md"]),
        (["Salary", "Work/*2026*", "Été"], ["a/salary.md", "Work/a/b-2026.md", "e\u0301te\u0301/a.md"], ["Work/a.md"]),
        (["", "!", "\\", ".", "[z-a]", "vault/"], [], ["a.md"]),
    ],
)
def test_ignore_patterns_exclude_the_expected_paths(patterns, excluded, included):
    rules = IgnoreRules(Path("/data/vault"), patterns)
    assert [path for path in [*excluded, *included] if rules.excludes_file(path)] == excluded


def test_source_add_reports_a_pattern_that_matches_nothing(cli, ada, root):
    write_notes(root, {"Private/Pay.md": "Band seven."})
    output = cli("source", "add", root, "--ignore", "Privat", "--ignore", "Private/", "--ignore", "**/Pay.md")
    assert output.count("matches nothing") == 1 and "'Privat' matches nothing" in output


def test_a_newly_ignored_note_is_absent_from_every_search_until_its_pattern_is_removed(clock, ada, workspace, root):
    write_notes(root, {"Pay.md": "The salary is band six.", "Kiln.md": "It burns beech."})
    ada.sources.add_source(root)
    run_dream(ada)
    clock.advance(days=2)
    write_notes(root, {"Pay.md": "The salary is band seven."})
    run_dream(ada)
    clock.advance(days=2)

    def search_refs():
        dates = [None, "2026-06-02", "2026-06-04"]
        return [result.ref for date in dates for result in ada.search("salary band", as_of=date).results]

    assert search_refs().count("Pay.md") == 3
    ada.sources.add_source(root, ignore=["Pay.md"])
    assert "Pay.md" not in search_refs()
    settings.update_settings(workspace.home, "sources", vault={"kind": "notes", "entity": "ada", "path": str(root)})
    run_dream(workspace.entity("ada"))
    assert get_refs(ada) == {"Pay.md", "Kiln.md"}


@pytest.mark.parametrize("directory", ["", "Drive"])
@pytest.mark.parametrize("stray_paths", [[], ["lost+found/a.md", ".DS_Store", "Thumbs.db", "NOT_MOUNTED"]])
def test_an_empty_mount_point_hides_no_memory_but_deleting_notes_does(ada, root, tmp_path, directory, stray_paths):
    write_notes(root, {"Drive/Work/Kiln.md": "It burns beech.", "Drive/Flue.md": "It is swept in May."})
    ada.sources.add_source(root)
    run_dream(ada)
    mount_point = root / directory
    mount_point.rename(tmp_path / "drive")
    mount_point.mkdir()
    write_notes(mount_point, dict.fromkeys(stray_paths, ""))
    for _ in range(2):
        assert run_dream(ada)["notes folders out of reach"] == 1
        assert len(get_refs(ada)) == 2
    shutil.rmtree(mount_point)
    (tmp_path / "drive").rename(mount_point)
    for path in root.rglob("*.md"):
        path.unlink()
    run_dream(ada)
    assert not get_refs(ada)


def test_a_lost_mount_is_detected_even_if_its_mount_point_has_new_notes():
    drive_key = mounts.get_directory_key("Drive/")
    previous = {drive_key: mounts.DirectoryIdentity(2, is_mount=True)}
    previous_notes = {"a.md", "Drive/b.md", "Deleted/c.md"}
    assert mounts.find_unmounted_directories(previous_notes, {"a.md"}, previous, {}) == {"Drive/"}
    current = {drive_key: mounts.DirectoryIdentity(77, is_mount=False)}
    assert mounts.find_unmounted_directories(previous_notes, {"a.md", "Drive/today.md"}, previous, current) == {
        "Drive/"
    }


def test_an_unreadable_directory_keeps_its_memories_and_the_rest_is_read(ada, root, monkeypatch):
    write_notes(root, {"Locked/Kiln.md": "It burns beech."})
    ada.sources.add_source(root)
    run_dream(ada)
    write_notes(root, {"Flue.md": "It is swept in May."})
    scandir = os.scandir

    def scandir_unless_locked(path):
        if str(path).endswith("Locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", scandir_unless_locked)
    run_dream(ada)
    assert get_refs(ada) == {"Locked/Kiln.md", "Flue.md"}
    issues = ada.sources.check_sources()[0].findings
    assert (LintIssueKind.UNREAD, "Locked/") in [(issue.kind, issue.path) for issue in issues]
