import pytest

from animawake import settings
from tests.support.dreams import list_proposed, list_texts, run_step
from tests.support.scripted_llm import HttpReply, build_draft_reply

TRIP = "Ana's trip to Rome is in June."
HOTEL = "Ana's hotel for the Rome trip is the Aurora."
SUMMARY = "Ana completed her June trip to Rome; her hotel was the Aurora."


@pytest.fixture
def trip(clock, llm, ada):
    for text in (HOTEL, "Ana likes window seats on a trip to Rome."):
        ada.remember(text)
    llm.set_replies("compact", lambda evidence: {"details": list(evidence["memories"]), "text": SUMMARY})
    return ada.remember(TRIP)


def test_finished_event_is_compacted_after_the_grace_period_and_its_details_stay_searchable(clock, llm, ada, trip):
    start_time = clock.now()
    ada.set_event(trip.id, state="completed")
    clock.advance(days=13)
    run_step(ada, "lifecycle")
    assert not llm.requests
    clock.advance(days=1)
    run_step(ada, "lifecycle")
    run_step(ada, "lifecycle")
    assert list_proposed(ada) == [("compaction", SUMMARY)] and len(llm.list_requests("compact")) == 1
    ada.review.accept(ada.review.list()[0].id)
    assert list_texts(ada) == [SUMMARY, "Ana likes window seats on a trip to Rome."]
    summary = next(memory for memory in ada.memories("fact") if memory.text == SUMMARY)
    assert {ada.memory(source_id).text for source_id in summary.evidence} == {TRIP, HOTEL}
    assert HOTEL in [hit.text for hit in ada.search("hotel in Rome", as_of=start_time).results]


@pytest.mark.parametrize(
    "event",
    [
        {"state": "planned", "ends_on": "2026-06-02"},
        {"state": "completed", "open_work": True},
        {"state": "cancelled", "keep_details": True},
    ],
)
def test_elapsed_time_alone_changes_no_event(clock, llm, ada, trip, event):
    ada.set_event(trip.id, **event)
    clock.advance(days=400)
    run_step(ada, "lifecycle")
    assert not llm.requests and ada.memory(trip.id).event.state == event["state"]


def test_extracted_event_has_an_end_date_only_if_its_quote_has_one(llm, ada, store_messages):
    store_messages("Ana: I am running a marathon on 5 June.", "Ana: I am hosting a party.")
    event_fields = {"kind": "planned_event", "ends_on": "2026-06-05"}
    marathon = ("m1", "running a marathon", "Ana is running a marathon on 5 June.", event_fields)
    llm.set_replies(
        "draft", build_draft_reply(marathon, ("m2", "hosting a party", "Ana is hosting a party.", event_fields))
    )
    run_step(ada, "extract")
    end_dates = {"party" in memory.text: str(memory.event.ends_on) for memory in ada.memories("fact")}
    assert end_dates == {False: "2026-06-05", True: "None"}


@pytest.mark.parametrize(
    ("reply", "refusal"),
    [
        ({"details": ["d7"], "text": SUMMARY}, "unknown id"),
        ({"details": ["d1"], "text": "Ana completed her trip to Rome, and then Venice."}, "invented"),
    ],
)
def test_ungrounded_summary_is_refused_and_not_requested_again(clock, llm, ada, trip, reply, refusal):
    ada.set_event(trip.id, state="cancelled")
    clock.advance(days=15)
    llm.set_replies("compact", reply)
    assert run_step(ada, "lifecycle").counts[f"refused ({refusal})"] == 1
    run_step(ada, "lifecycle")
    assert list_proposed(ada) == [] and len(llm.requests) == 1


def test_outage_leaves_the_event_for_the_next_dream(clock, llm, ada, trip):
    ada.set_event(trip.id, state="completed")
    clock.advance(days=15)
    llm.set_replies("support", HttpReply(401), {"supported": True})
    assert [run_step(ada, "lifecycle").outcome for _ in range(2)] == ["failed", "done"]
    assert list_proposed(ada) == [("compaction", SUMMARY)]


def test_edited_memory_keeps_its_event_and_a_curated_compaction_can_be_undone(clock, cli, llm, ada, trip):
    assert "completed, ends 2026-06-20" in cli("event", trip.id, "Completed", "--ends", "2026-06-20")
    assert ada.edit(trip.id, "Ana's trip to Rome was in June.").event.state == "completed"
    original_texts = list_texts(ada)
    settings.update_settings(ada.entity_context.home, "review", profile="autonomous")
    llm.set_replies("curate", {"objection": None, "decision": "accept"})
    clock.advance(days=20)  # the grace period starts at `ends_on`
    ada.dream(only=["lifecycle", "curate"])
    assert list_texts(ada) == original_texts
    clock.advance(days=20)
    dream = ada.dream(only=["lifecycle", "curate"])
    assert SUMMARY in list_texts(ada) and HOTEL not in list_texts(ada)
    ada.dreams.undo(dream.id)
    ada.dream(only=["lifecycle", "curate"])
    assert list_texts(ada) == original_texts
