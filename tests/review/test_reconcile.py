"""The duplicates and conflicts that a dream finds, and the proposals that resolve them."""

from datetime import UTC, datetime

import pytest

from animawake.dream.steps import reconcile
from animawake.errors import UnavailableError
from animawake.models import downloads, nli

STATEMENT = "Corwin owns the billing module."
PARAPHRASE = "The billing module is owned by Corwin."


def get_counters(dream):
    return next(step.counts for step in dream.steps if step.name == "reconcile")


@pytest.mark.parametrize(
    "texts",
    [
        ("Staging listens on 8443", "Staging listens on 8444"),
        ("Ines eats fish", "Ines never eats fish"),
        ("Fixed bug #412", "Fixed bug #413"),
    ],
)
def test_similar_but_different_texts_are_never_merged(ada, remember_texts, run_dream, texts):
    memory_ids = remember_texts(*texts)
    run_dream()
    assert [ada.memory(memory_id).status for memory_id in memory_ids] == ["current", "current"]
    assert "merge" not in [proposal.kind for proposal in ada.review.list("all")]


def test_two_compatible_facts_about_one_person_both_stay_current(ada, remember_texts, run_dream):
    memory_ids = remember_texts("Tomas is a nurse at Elm Clinic", "Tomas runs Elm Clinic's book club")
    run_dream()
    memories = [ada.memory(memory_id) for memory_id in memory_ids]
    assert [(memory.status, memory.conflicts_with) for memory in memories] == [("current", [])] * 2


def test_the_newer_statement_is_the_one_about_the_later_time(ada, remember_texts, run_dream):
    [june_id] = remember_texts("Staging listens on 8444", at=datetime(2025, 6, 1, tzinfo=UTC))
    [march_id] = remember_texts("Staging listens on 8443", at=datetime(2025, 3, 1, tzinfo=UTC))
    run_dream()
    assert (ada.memory(june_id).conflicts_with, ada.memory(march_id).conflicts_with) == ([march_id], [june_id])
    assert [result.id for result in ada.search("Staging listens on 8443").results] == [june_id, march_id]
    text = ada.startup().text
    assert text.index("8444") < text.index("8443") and "disputed" in text
    ada.review.accept(ada.review.list()[0].id)
    assert (ada.memory(june_id).status, ada.memory(march_id).status) == ("current", "superseded")


def test_a_statement_repeated_after_its_contradiction_is_the_newer(ada, remember_texts, run_dream):
    _, porto_id, repeated_id = remember_texts(
        "Aurel lives in Lisbon.", "Aurel lives in Porto.", "Aurel lives in Lisbon."
    )
    run_dream()
    [proposal] = ada.review.list()
    assert proposal.memories == [porto_id, repeated_id]


def test_the_survivor_has_the_tags_and_uses_of_both(ada, remember_texts, run_dream):
    [first_id] = remember_texts(STATEMENT, tags=["team"])
    [second_id] = remember_texts(PARAPHRASE, tags=["billing"])
    ada.record_use([first_id, second_id])
    assert get_counters(run_dream())["duplicates merged"] == 1
    [survivor] = ada.memories()
    assert (survivor.id, survivor.merged) == (first_id, [second_id])
    assert (survivor.tags, survivor.uses) == (["billing", "team"], 2)


def test_exact_duplicates_are_merged_without_the_nli_model(ada, remember_texts, run_dream, monkeypatch):
    monkeypatch.setattr(reconcile, "NliModel", lambda: None)
    memory_ids = remember_texts(*[STATEMENT] * 20)
    run_dream()
    assert [memory.id for memory in ada.memories()] == memory_ids[:1]


@pytest.mark.parametrize(
    ("first_fields", "second_fields"),
    [
        ({"project": "/a"}, {"project": "/b"}),
        ({"project": "/a"}, {}),
        ({"speaker": "Ana"}, {"speaker": "Ben"}),
        ({"origin": "outside"}, {}),
        ({"kind": "trace"}, {"kind": "trace"}),
        ({"kind": "insight", "lesson": "Ask first."}, {"kind": "insight", "lesson": "Write it down."}),
        ({"pinned": True}, {"pinned": True}),
    ],
)
def test_equal_texts_with_these_fields_are_not_merged(ada, remember_texts, run_dream, first_fields, second_fields):
    remember_texts(STATEMENT, **first_fields)
    remember_texts(STATEMENT, **second_fields)
    run_dream()
    assert len(ada.memories()) == 2


def test_long_chunks_of_notes_are_not_compared_with_each_other(ada, remember_texts, run_dream, monkeypatch):
    monkeypatch.setattr(reconcile, "NliModel", lambda: None)
    remember_texts(f"{STATEMENT} " * 6, f"{PARAPHRASE} " * 6, details={"source": "vault"})
    assert get_counters(run_dream()) == {}


def test_texts_with_a_relative_date_are_not_merged_across_days(ada, remember_texts, run_dream):
    for _ in range(2):
        remember_texts("The release is tomorrow.")
        run_dream()
    assert len(ada.memories()) == 2


def test_each_pair_is_compared_once_and_an_unrelated_memory_needs_no_nli_model(
    ada, remember_texts, run_dream, monkeypatch
):
    remember_texts(STATEMENT, PARAPHRASE, "Ines eats fish", "Ines never eats fish")
    assert get_counters(run_dream())["pairs judged"] == 2
    monkeypatch.setattr(reconcile, "NliModel", lambda: None)
    remember_texts("The boiler was serviced in May.")
    assert ada.dreams.list_changes(run_dream().id) == []


def test_without_the_nli_model_the_step_is_skipped_and_runs_in_the_next_dream(
    ada, remember_texts, run_dream, monkeypatch
):
    def raise_unavailable(*_, **__):
        raise UnavailableError("The model could not be downloaded", "check the network")

    remember_texts(STATEMENT, PARAPHRASE)
    with monkeypatch.context() as patch:
        patch.setattr(nli, "_load_classifier", nli._load_classifier.__wrapped__)  # as if it weren't loaded yet
        patch.setattr(downloads, "load_model_file", raise_unavailable)
        step = run_dream().steps[1]
    assert (step.outcome, step.reason) == ("skipped", "The model could not be downloaded; check the network.")
    assert get_counters(run_dream())["duplicates merged"] == 1


@pytest.mark.parametrize("decision", ["accept", "reject"])
def test_a_correction_of_a_pinned_memory_waits_for_a_person(ada, remember_texts, run_dream, decision):
    [pinned_id] = remember_texts("Deploy on Tuesdays.", pinned=True)
    new_id = ada.as_agent().remember("Ship whenever the tests pass.", supersedes=pinned_id).id
    run_dream()
    [proposal] = ada.review.list()
    getattr(ada.review, decision)(proposal.id)
    expected = {new_id: True} if decision == "accept" else {new_id: False, pinned_id: True}
    assert {memory.id: memory.pinned for memory in ada.memories()} == expected
    assert ada.memory(new_id).conflicts_with == []
