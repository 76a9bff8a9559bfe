from datetime import timedelta

import pytest

from animawake.errors import InvalidInputError
from animawake.store.enums import Actor
from animawake.store.fields import (
    SALIENCE_FIELD,
)
from animawake.store.record_types import SESSION_RECORD
from animawake.store.writer import begin_write

AGING_STEPS = ["confidence", "fade", "feel"]


def test_trace_fades_about_two_percent_a_night_regardless_of_dream_count(clock, ada):
    trace = ada.remember("We walked.", "trace")
    clock.advance(days=1)
    assert ada.memory(trace.id).accessibility == 1
    for _ in range(3):
        ada.dream(only=AGING_STEPS)
        clock.advance(hours=2)
        assert ada.memory(trace.id).accessibility == pytest.approx(0.98, abs=0.005)


def test_salience_slows_fading_use_resets_it_and_accessibility_has_a_minimum(clock, ada):
    ordinary = ada.remember("a", "trace")
    salient = ada.remember("b", "trace")
    with begin_write(ada.entity_context.entity_store, Actor.DREAM) as writer:
        writer.set_field(salient.id, SALIENCE_FIELD, 0.9)
    clock.advance(days=30)
    ada.dream(only=AGING_STEPS)
    assert ada.memory(ordinary.id).accessibility < ada.memory(salient.id).accessibility < 1
    clock.advance(days=900)
    ada.dream(only=AGING_STEPS)
    ada.record_use([salient.id])
    assert (ada.memory(ordinary.id).accessibility, ada.memory(salient.id).accessibility) == (0.05, 1)


def test_feel_changes_with_age_and_the_step_counts_transitions(clock, ada):
    traces = [ada.remember("a", "trace", at=clock.now() - timedelta(days=days)) for days in (1, 2, 13, 14, 90)]
    assert ada.dream(only=["feel"]).steps[0].counts == {"now distant": 1, "now settled": 1, "now recent": 2}
    assert [ada.memory(trace.id).feel for trace in traces] == ["vivid", "recent", "recent", "settled", "distant"]
    clock.advance(days=1)
    assert ada.dream(only=["feel"]).steps[0].counts == {"now distant": 0, "now settled": 1, "now recent": 1}


def test_decay_records_from_a_future_clock_are_ignored(clock, ada):
    trace = ada.remember("a", "trace")
    clock.advance(days=400)
    ada.dream(only=AGING_STEPS)
    clock.advance(days=-400)
    assert (ada.memory(trace.id).accessibility, ada.memory(trace.id).feel) == (1, "vivid")


@pytest.mark.parametrize(("outcome", "sign"), [("helped", 1), ("misled", -1)])
def test_confidence_changes_with_use_at_the_next_dream(clock, ada, outcome, sign):
    evidence = tuple(ada.remember(text, "insight").id for text in "ab")
    wisdom = ada.remember("c", "wisdom", origin="dream", evidence=evidence)
    ada.record_use([wisdom.id], outcome)
    assert ada.memory(wisdom.id).confidence == wisdom.confidence
    ada.dream(only=AGING_STEPS)
    updated_confidence = ada.memory(wisdom.id).confidence
    assert (updated_confidence - wisdom.confidence) * sign > 0
    ada.dream(only=AGING_STEPS)
    assert ada.memory(wisdom.id).confidence == updated_confidence


def test_unknown_use_outcome_is_rejected(ada):
    with pytest.raises(InvalidInputError, match="'liked'"):
        ada.record_use([ada.remember("a").id], "liked")


def test_idle_sessions_close_at_their_last_activity_even_when_resumed(clock, ada):
    session = ada.open_session()
    for _ in range(2):
        last_trace = ada.remember("a", "trace", session_id=session)
        clock.advance(hours=5)
        assert ada.dream(only=["sessions"]).steps[0].counts == {"sessions closed": 0}
        clock.advance(hours=2)
        assert ada.dream(only=["sessions"]).steps[0].counts == {"sessions closed": 1}
        assert ada.entity_context.entity_store.resolve_record(SESSION_RECORD, session).state == {
            "status": "closed",
            "ended_at": last_trace.at.isoformat(),
        }
