import pytest

from tests.support.dreams import BACKUP_INSIGHTS, list_proposed, list_texts, run_step, store_insights
from tests.support.scripted_llm import HttpReply, build_draft_reply

OUTAGE = "A migration locked the bookings table for 19 minutes during the morning rush, and 61 customers could not pay."
REHEARSAL = "Rehearsed the vehicle-length migration on last night's snapshot. It would have locked the table."
BACKUP_LESSONS = {lesson for _, lesson in BACKUP_INSIGHTS}


def test_rewritten_wisdom_derives_from_all_its_insights_and_stays_forgotten(llm, ada):
    insights = store_insights(ada, BACKUP_INSIGHTS)
    llm.set_replies("word", {"text": "Back up the database before any migration."})
    run_step(ada, "wisdom")
    [wisdom] = ada.memories("wisdom")
    assert wisdom.text == "Back up the database before any migration."
    assert set(wisdom.sources) == {insight.id for insight in insights}
    assert ada.forget(wisdom.id) == 1
    store_insights(ada, [("Another migration went wrong.", "Back up before you migrate a database.")])
    llm.set_replies("word", {"text": "Take a database backup before each migration."})
    run_step(ada, "wisdom")
    assert list_texts(ada, "wisdom") == []


@pytest.mark.parametrize(
    ("stage", "reply", "counter"),
    [
        ("word", {"text": "Back up the database to Dropbox before a migration."}, "refused (invented)"),
        ("word", {"text": "Never take a backup before a database migration."}, "refused (negation)"),
        ("word", {"text": ""}, "refused (invented)"),
        ("support", {"supported": False}, "refused (unsupported)"),
        ("word", HttpReply(500), "done without the model (server_error)"),
    ],
)
def test_unsupported_text_falls_back_to_an_insights_lesson(llm, ada, stage, reply, counter):
    store_insights(ada, BACKUP_INSIGHTS)
    llm.set_replies("word", {"text": "Back up the database before any migration."})
    llm.set_replies(stage, reply)
    result = run_step(ada, "wisdom")
    assert (result.outcome, result.counts[counter]) == ("done", 1)
    assert list_texts(ada, "wisdom")[0] in BACKUP_LESSONS


def test_full_dream_rewrites_views_and_the_journal_and_the_next_makes_no_request(llm, ada, store_messages):
    store_messages("Ana: I live in Lisbon.")
    ada.remember("Reviews code quickly.", "observation", about="Bo")
    llm.set_replies("draft", build_draft_reply())
    llm.set_replies(
        "word", {"text": "Bo reviews code quickly."}, lambda evidence: {"text": " ".join(["So:", *evidence["sources"]])}
    )
    dream = ada.dream()
    assert ada.list_sibling_views()[0].text == "Bo reviews code quickly."
    assert dream.status == "completed" and dream.journal.startswith("So: I went through")
    assert "tokens" not in dream.journal
    request_count = len(llm.requests)
    ada.dream()
    assert len(llm.requests) == request_count


def test_rewritten_journal_that_omits_a_remark_is_refused(llm, ada):
    ada.remember("Reviews code quickly.", "observation", about="Bo")
    llm.set_replies("word", {"text": "Bo reviews code quickly."}, {"text": "I went through a new memory."})
    assert "Reviews code quickly" in ada.dream(only=["siblings", "journal"]).journal


@pytest.mark.parametrize(
    ("cited_labels", "has_principle"),
    [(["w1", "w2", "w3"], True), (["w1", "w2", "w2"], False), (["w1", "w2", "w9"], False)],
)
def test_principle_needs_three_distinct_existing_wisdoms(clock, llm, ada, cited_labels, has_principle):
    ada.remember("An old day.", "trace")
    clock.advance(days=8)
    for text in ("Check the backup first.", "Check the address first.", "Check the tests first."):
        ada.remember(text, "wisdom", origin="dream", evidence=(ada.remember(text, "insight").id,))
    llm.set_replies("principle", {"wisdoms": cited_labels, "text": "Check things first."})
    run_step(ada, "reflection")
    assert ("Check things first." in list_texts(ada, "reflection")[0]) == has_principle


@pytest.mark.parametrize(
    ("model_text", "is_used"), [("Both are about a migration that locked a table.", True), ("Priya broke both.", False)]
)
def test_rewritten_connection_is_used_only_if_its_memories_support_it(clock, llm, ada, model_text, is_used):
    for text, topic in ((OUTAGE, "customers"), (REHEARSAL, "snapshot")):
        ada.remember(text, tags=[topic, "migration", "table"])
        clock.advance(days=1)
    llm.set_replies("word", {"text": model_text})
    ada.dream(only=["embeddings", "connect"])
    [(kind, text)] = list_proposed(ada)
    assert (kind, text == model_text) == ("connection", is_used)
