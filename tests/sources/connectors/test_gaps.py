"""The `gaps` step, with each connector."""

import subprocess
from urllib.parse import urlsplit

import pytest

from animawake import settings
from animawake.errors import InvalidInputError, UnavailableError
from animawake.store.enums import Origin
from tests.support.fake_github import TOKEN


def run_gaps_step(entity, *, focus=None, preview=False):
    return entity.dream(only=["gaps"], focus=focus, preview=preview).steps[0]


def list_outside_memories(entity):
    return [memory for memory in entity.memories() if memory.origin == Origin.OUTSIDE]


def remember_40_file_mentions(entity):
    entity.remember("The harbour export fails in part0.py")
    for start in range(1, 40, 3):
        entity.remember("Touched " + ", ".join(f"part{index}.py" for index in range(start, start + 3)))


def test_step_is_skipped_without_sources(ada):
    assert run_gaps_step(ada).outcome == "skipped"


def test_lookup_runs_once_and_is_refreshed_by_later_mention(clock, ada, repository):
    ada.sources.add_source(repository, kind="git")
    first_mention = ada.remember("The rounding bug was in billing.py")
    ada.remember("src/util.py is a bag of helpers.")
    assert run_gaps_step(ada, preview=True).outcome == "skipped"
    dream = ada.dream(only=["gaps"])
    [result] = list_outside_memories(ada)
    assert result.text.startswith("The file src/billing.py, read from lantern:") and "whole cents" in result.text
    assert result.evidence == [first_mention.id] and "whole cents" not in ada.startup().text
    reads = [change for change in ada.dreams.list_changes(dream.id) if change.action.startswith("asked lantern")]
    assert [read.text for read in reads] == ["files", "src/billing.py"]
    assert run_gaps_step(ada).counts["reads"] == 0

    (repository / "src/billing.py").write_text("Rounds up.\napi_key = 'k3J9x7Q2m8Zp4Lw6'")
    commit_command = ["git", "-c", "user.name=I", "-c", "user.email=i@example.org", "commit", "-qam."]
    subprocess.run(commit_command, cwd=repository, check=True)
    clock.advance(days=8)
    second_mention = ada.remember("Changed billing.py again")
    run_gaps_step(ada)
    [result] = list_outside_memories(ada)
    assert "Rounds up" in result.text and "k3J9" not in result.text
    ada.forget(second_mention.id)
    assert not list_outside_memories(ada)


def test_dream_stops_at_25_reads_and_next_dream_continues(ada, repository):
    ada.sources.add_source(repository, kind="git")
    remember_40_file_mentions(ada)
    assert run_gaps_step(ada).counts["reads"] == 25
    assert not any("Part 0" in memory.text for memory in list_outside_memories(ada))
    run_gaps_step(ada)
    assert len(list_outside_memories(ada)) == 40


def test_focus_selects_lookups(ada, repository):
    ada.sources.add_source(repository, kind="git")
    remember_40_file_mentions(ada)
    run_gaps_step(ada, focus="harbour export")
    assert any("Part 0" in memory.text for memory in list_outside_memories(ada))


def test_github_rate_limit_pauses_only_that_source(clock, ada, github, repository, home):
    with pytest.raises(UnavailableError, match="token"):
        ada.sources.add_source("https://github.com/elm/lantern", api=github.url)
    with pytest.raises(InvalidInputError):
        ada.sources.add_source("elm/..", kind="github", api=github.url)
    ada.sources.add_source("https://github.com/elm/lantern.git", api=github.url, secret=TOKEN, name="hub")
    ada.sources.add_source(repository, kind="git")
    ada.remember("Fixed in billing.py; see https://github.com/elm/lantern/issues/7")
    github.forced_response = (429, {}, {"Retry-After": 600})
    assert run_gaps_step(ada).counts["sources out of reach"] == 1 and list_outside_memories(ada)
    github.forced_response = None
    request_count = len(github.request_paths)
    run_gaps_step(ada)
    assert len(github.request_paths) == request_count
    clock.advance(minutes=11)
    run_gaps_step(ada)
    assert any("Exports time out (closed)" in memory.text for memory in list_outside_memories(ada))
    assert not any(TOKEN.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_postgres_lookups_run_without_password_on_disk(ada, workspace, shop_url, home):
    source = ada.sources.add_source(shop_url, name="shop")
    lookups = [
        {"pattern": r"INV-(\d+)", "query": "SELECT * FROM invoices WHERE id = $1"},
        {"pattern": r"VOID-\d+", "query": "SELECT wipe(), $1::text"},
    ]
    source_settings = {"kind": "postgres", "entity": "ada", "url": source.where, "lookups": lookups}
    settings.update_settings(workspace.home, "sources", shop=source_settings)
    ada.remember("VOID-1 replaced INV-12.")
    ada.remember("Chase INV-13, then VOID-2.")
    step = run_gaps_step(ada)
    assert (step.counts["gaps filled"], step.counts["look-ups failed"]) == (2, 2)
    assert any("Customer 12" in memory.text for memory in list_outside_memories(ada))
    assert "ReadOnlySqlTransaction" in ada.sources.check_sources()[0].problem
    password = urlsplit(shop_url).password.encode()
    assert not any(password in path.read_bytes() for path in home.rglob("*") if path.is_file())
