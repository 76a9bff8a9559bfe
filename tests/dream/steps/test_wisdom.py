import pytest

from tests.support.dreams import store_insights

MIGRATION_INSIGHTS = [
    ("It took two seconds on my empty database.", "Rehearse every migration on a full-size copy of production."),
    ("The index blocked writes for minutes.", "Try migrations on production-sized data before running them."),
    ("The backfill ran for an hour.", "Test migrations against a copy of production data."),
]


def test_related_insights_form_one_wisdom_with_one_of_their_lessons_and_stay_current(ada, run_steps):
    insights = store_insights(ada, MIGRATION_INSIGHTS[:2])
    ada.remember("The basil died in the cold; keep it indoors.", "insight")
    assert run_steps("wisdom") == {"distilled": 1}
    [wisdom] = ada.memories("wisdom")
    assert wisdom.text in [insight.lesson for insight in insights]
    assert sorted(wisdom.evidence) == sorted(insight.id for insight in insights)
    assert len(ada.memories("insight")) == 3
    assert run_steps("wisdom") == {}


def test_insights_without_an_explicit_lesson_are_clustered_by_their_advice(ada, run_steps):
    ada.remember("A cron job hung for nine days on a dead socket; always set a timeout.", "insight")
    ada.remember("Checkout stalled waiting for the tax service, so give every request a timeout.", "insight")
    ada.remember("The report was an hour out on the night that the clocks changed; store times in UTC.", "insight")
    run_steps("wisdom")
    [wisdom] = ada.memories("wisdom")
    assert "timeout" in wisdom.text
    assert len(wisdom.evidence) == 2


def test_later_insight_strengthens_the_wisdom_and_creates_no_duplicate(ada, run_steps):
    store_insights(ada, MIGRATION_INSIGHTS[:2])
    run_steps("wisdom")
    [before] = ada.memories("wisdom")
    [later_insight] = store_insights(ada, MIGRATION_INSIGHTS[2:])
    assert run_steps("wisdom") == {"strengthened": 1}
    [after] = ada.memories("wisdom")
    assert (after.id, {*after.evidence}) == (before.id, {*before.evidence, later_insight.id})
    assert after.confidence > before.confidence


def test_contradictory_insights_are_never_clustered(ada, run_steps):
    ada.remember("Always squash commits before merging.", "insight")
    ada.remember("Never squash commits before merging.", "insight")
    assert run_steps("wisdom") == {}


def test_outside_text_is_not_evidence(ada, run_steps):
    store_insights(ada, MIGRATION_INSIGHTS[:2], origin="outside")
    assert run_steps("wisdom") == {}


def test_wisdom_is_retired_and_restored_with_its_evidence(ada, run_steps):
    insight, _ = store_insights(ada, MIGRATION_INSIGHTS[:2])
    run_steps("wisdom")
    ada.retract(insight.id)
    assert run_steps("wisdom") == {"retired": 1}
    assert ada.memories("wisdom") == []
    ada.restore(insight.id)
    run_steps("wisdom")
    assert len(ada.memories("wisdom")) == 1


@pytest.mark.parametrize("removal_method", ["retract", "forget"])
def test_wisdom_is_reworded_when_its_source_insight_is_removed(ada, run_steps, removal_method):
    insights = store_insights(ada, MIGRATION_INSIGHTS)
    run_steps("wisdom")
    [original] = ada.memories("wisdom")
    getattr(ada, removal_method)(next(insight.id for insight in insights if insight.lesson == original.text))
    run_steps("wisdom")
    [reworded] = ada.memories("wisdom")
    assert reworded.text != original.text
    assert len(reworded.evidence) == 2


@pytest.mark.parametrize("removal_method", ["retract", "forget"])
def test_wisdom_that_a_person_removed_is_not_recreated(ada, run_steps, removal_method):
    store_insights(ada, MIGRATION_INSIGHTS[:2])
    run_steps("wisdom")
    getattr(ada, removal_method)(ada.memories("wisdom")[0].id)
    ada.remember("The basil died in the cold; keep it indoors.", "insight")
    run_steps("wisdom")
    assert ada.memories("wisdom") == []


def test_confidence_rises_after_helping_and_falls_further_after_misleading(ada, run_steps):
    store_insights(ada, MIGRATION_INSIGHTS[:2])
    run_steps("wisdom")
    [wisdom] = ada.memories("wisdom")
    ada.record_use([wisdom.id], "helped")
    assert ada.memory(wisdom.id).confidence == wisdom.confidence
    assert run_steps("confidence") == {"uses weighed": 1, "strengthened": 1}
    assert ada.memory(wisdom.id).confidence > wisdom.confidence
    ada.record_use([wisdom.id], "misled")
    assert run_steps("confidence") == {"uses weighed": 1, "weakened": 1}
    assert ada.memory(wisdom.id).confidence < wisdom.confidence
    assert run_steps("confidence") == {}
