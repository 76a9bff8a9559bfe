from datetime import timedelta

import pytest

from animawake.memory.sessions import ENDED_AT_FIELD
from animawake.store.record_types import SESSION_RECORD

pytestmark = pytest.mark.usefixtures("clock")


def store_observations(ada, *texts):
    return [ada.remember(text, "observation", about="bo") for text in texts]


def test_sibling_view_groups_repeated_observations_and_is_private_to_the_observer(workspace, ada, run_steps):
    bo = workspace.create("bo")
    store_observations(ada, "Bo always checks the time zone first.", "Bo checks the time zone first.", "Bo is funny")
    assert run_steps("siblings") == {"views updated": 1}
    [view] = ada.list_sibling_views()
    assert view.text == "Bo is funny. Bo checks the time zone first (seen twice)."
    assert view.text in ada.startup().text
    assert (bo.list_sibling_views(), bo.search("time zone").results) == ([], [])
    assert run_steps("siblings") == {}


def test_newer_observation_hides_a_contradictory_one_until_it_is_retracted(ada, run_steps):
    older, newer = store_observations(ada, "Bo answers messages quickly.", "Bo does not answer messages quickly.")
    run_steps("siblings")
    assert ada.list_sibling_views()[0].text == newer.text
    ada.retract(newer.id)
    assert ada.list_sibling_views() == []
    run_steps("siblings")
    assert ada.list_sibling_views()[0].text == older.text


def test_tags_name_the_topic_and_never_a_speaker_or_a_greeting(ada, run_steps):
    turns = [
        ("Ana", "Thanks, Ben! That's great."),
        ("Ben", "Hey Ana! I signed up for a pottery class yesterday."),
        ("Ana", "Wow, Ben, that sounds amazing! We took the kids camping in the mountains."),
    ]
    trace_ids = [ada.remember(f"{speaker}: {text}", "trace", speaker=speaker).id for speaker, text in turns]
    run_steps("tags")
    thanks_tags, pottery_tags, camping_tags = (ada.memory(trace_id).tags for trace_id in trace_ids)
    assert thanks_tags == []
    assert "pottery" in pottery_tags
    assert "camping" in camping_tags
    assert not {"ana", "ben", "great", "amazing", "yesterday"} & {*pottery_tags, *camping_tags}
    assert run_steps("tags") == {}


def test_existing_tags_are_reused_and_left_unchanged(ada, run_steps):
    tagged = ada.remember("Reviews happen on Mondays.", tags=["pull-requests"])
    untagged = ada.remember("A pull request needs two approvals.")
    run_steps("tags")
    assert ada.memory(tagged.id).tags == ["pull-requests"]
    assert "pull-requests" in ada.memory(untagged.id).tags


def test_session_closes_after_six_idle_hours_with_the_time_of_its_last_activity(clock, ada, run_steps):
    session_id = ada.open_session()
    last_trace = ada.remember("Fixed the build.", "trace", session_id=session_id)
    clock.advance(hours=5, minutes=59)
    assert run_steps("sessions") == {}
    clock.advance(minutes=2)
    assert run_steps("sessions") == {"sessions closed": 1}
    session = ada.entity_context.entity_store.resolve_record(SESSION_RECORD, session_id)
    assert session.get_field(ENDED_AT_FIELD) == last_trace.at.isoformat()
    assert run_steps("sessions") == {}


def test_fade_and_feel_apply_once_per_night_and_count_the_affected_traces(clock, ada, run_steps):
    trace = ada.remember("Walked to the harbour.", "trace")
    ada.remember("Walked to the hills.", "trace", at=clock.now() - timedelta(days=100))
    clock.advance(days=2)
    assert run_steps("fade") == {"traces aged": 2}
    assert run_steps("feel") == {"now recent": 1, "now distant": 1}
    faded = ada.memory(trace.id)
    assert (faded.feel, round(faded.accessibility, 2)) == ("recent", 0.95)
    assert (run_steps("fade"), run_steps("feel"), ada.memory(trace.id)) == ({}, {}, faded)
    clock.advance(days=12)
    assert run_steps("feel") == {"now settled": 1}


def test_salience_ranks_decisions_and_life_events_above_routine_work_above_greetings(ada, run_steps):
    tiers = [
        [
            "We decided to drop the Android app.",
            "My sister had her baby last night!",
            "Grandad died on Sunday.",
            "Production was down for an hour because the disk filled up.",
        ],
        ["Tidied the imports in two modules.", "I moved the button a little to the left."],
        ["Hi there, how are you doing?", "Thanks so much, have a great day!", "Wow, congrats, so happy for you!"],
    ]
    trace_ids = [[ada.remember(text, "trace").id for text in texts] for texts in tiers]
    assert run_steps("salience") == {"traces scored": 9}
    high, medium, low = ([ada.memory(trace_id).salience for trace_id in tier_ids] for tier_ids in trace_ids)
    assert 1 > min(high) > max(medium) >= min(medium) > max(low) > 0
    assert run_steps("salience") == {}


def test_unusual_texts_of_any_kind_fail_no_step(ada, run_steps):
    unusual_texts = [
        "?",
        ";\t; .",
        "```\nmake",
        "Ana:",
        "😀",
        "决定搬到上海。",
        "A " * 5000,
        "“X”, my cat",
        "https://a.example/b",
    ]
    for kind in ("trace", "fact", "insight", "observation"):
        for text in unusual_texts:
            ada.remember(text, kind, speaker="Ana", about="bo" if kind == "observation" else None)
    assert run_steps("wisdom", "siblings", "tags", "salience", "graph", "startup", "journal") == {"journals written": 1}
    assert all(0 < trace.salience < 1 for trace in ada.memories("trace"))
