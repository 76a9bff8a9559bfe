"""The flourishing report, as a device with no server writes it. The data is fictional."""

from animawake.store.enums import Actor
from animawake.store.fields import CONFLICT_FIELD
from animawake.store.writer import begin_write

LESSON = "Back up the database before running a migration."
STEPS = ["embeddings", "wisdom", "report"]


def get_figures(report):
    return {figure.name: figure for figure in report.figures}


def test_figures_list_their_ids_and_compare_with_the_previous_week(clock, ada, cli):
    insight_ids = {ada.remember(f"Lost a table on {day}.", "insight", lesson=LESSON).id for day in ("Monday", "Friday")}
    ada.dream(only=STEPS)
    ada.dream(only=STEPS)
    [first] = ada.list_reports()
    [wisdom] = ada.memories("wisdom")
    assert set(get_figures(first)["insights recorded"].ids) == insight_ids
    assert all(figure.value == len(figure.ids) for figure in first.figures)
    assert [(highlight.name, highlight.text) for highlight in first.highlights] == [("newly learnt", LESSON)]

    clock.advance(days=8)
    for outcome in ("misled", "helped", "misled"):
        ada.record_use([wisdom.id], outcome)
    ada.dream(only=STEPS)
    second = ada.list_reports()[0]
    assert (second.standing, second.compared_with) == ("needs attention", first.night)
    assert (get_figures(second)["insights recorded"].value, get_figures(second)["insights recorded"].before) == (0, 2)
    assert "Wisdom helped once, and misled twice." in second.summary and wisdom.id[:8] in second.advice
    assert LESSON in cli("report")

    ada.forget(wisdom.id)
    assert LESSON not in repr(ada.list_reports())


def test_backdated_memory_counts_in_the_week_it_was_stored(clock, ada):
    ada.remember("Moved the staging database.", "trace", at=clock.time.replace(year=2020))
    ada.dream(only=["report"])
    assert ada.list_reports()[0].summary.startswith("One memory was stored.")


def test_conflict_counts_only_while_both_memories_are_current(clock, ada):
    older_fact = ada.remember("Staging listens on 8443.")
    newer_fact = ada.remember("Staging listens on 8444.")
    with begin_write(ada.entity_context.entity_store, Actor.DREAM) as writer:
        writer.set_field(older_fact.id, CONFLICT_FIELD.with_suffix(newer_fact.id), True)
        writer.set_field(newer_fact.id, CONFLICT_FIELD.with_suffix(older_fact.id), True)
    ada.dream(only=["report"])
    ada.retract(older_fact.id)
    clock.advance(days=1)
    ada.dream(only=["report"])
    assert [get_figures(report)["disputed memories"].value for report in ada.list_reports()] == [0, 2]
