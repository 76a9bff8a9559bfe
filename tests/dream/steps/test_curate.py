import pytest

from animawake import settings
from tests.support.dreams import list_proposed, list_texts, run_step
from tests.support.scripted_llm import build_draft_reply


@pytest.fixture
def waiting_proposal(llm, ada, store_messages):
    store_messages("Ana: I love old jazz records.")
    llm.set_replies(
        "draft",
        build_draft_reply(("m1", "old jazz records", "Ana loves rare old jazz records.", {"kind": "preference"})),
    )
    run_step(ada, "extract")
    settings.update_settings(ada.entity_context.home, "review", profile="autonomous")


@pytest.mark.parametrize(
    ("decisions", "revision", "expected_texts", "waiting_count"),
    [
        (["accept"], None, ["Ana loves rare old jazz records."], 0),
        (["reject"], None, [], 0),
        (["revise", "accept"], "Ana loves old jazz records.", ["Ana loves old jazz records."], 0),
        (["revise", "accept"], "Ana loves old jazz records and wine.", [], 1),
        (["revise", "revise", "accept"], "Ana loves old jazz records.", [], 1),
    ],
)
def test_curator_accepts_rejects_or_revises_once(
    llm, ada, waiting_proposal, decisions, revision, expected_texts, waiting_count
):
    llm.set_replies("curate", *({"objection": "rare", "decision": decision} for decision in decisions))
    llm.set_replies("revise", {"text": revision})
    run_step(ada, "curate")
    request_count = len(llm.requests)
    run_step(ada, "curate")
    assert (list_texts(ada), len(list_proposed(ada)), len(llm.requests)) == (
        expected_texts,
        waiting_count,
        request_count,
    )


def test_malformed_curator_reply_fails_once_and_leaves_the_proposal_waiting(llm, ada, waiting_proposal):
    llm.set_replies("curate", "Hm.")
    assert [run_step(ada, "curate").outcome for _ in range(2)] == ["failed", "done"]
    assert (list_texts(ada), len(list_proposed(ada))) == ([], 1)


def test_run_with_lowered_authority_has_no_curator(llm, ada, waiting_proposal):
    run_step(ada, "curate", authority="default")
    assert not llm.list_requests("curate")
