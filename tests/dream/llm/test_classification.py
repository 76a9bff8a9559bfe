import pytest

from tests.support.dreams import BACKUP_INSIGHTS, list_texts, run_step, store_insights

SIMILAR_FACTS = ("Tomas speaks Arabic.", "Tomas speaks French.")


@pytest.mark.parametrize(
    ("second_label", "wisdom_count"), [("i2", 0), ("i1", 1), ("i7", 1)], ids=["split", "kept", "invented id"]
)
def test_model_can_split_a_group(llm, ada, second_label, wisdom_count):
    store_insights(ada, BACKUP_INSIGHTS)
    llm.set_replies("group", {"i1": "i1", "i2": second_label})
    run_step(ada, "wisdom")
    assert len(list_texts(ada, "wisdom")) == wisdom_count


@pytest.mark.parametrize(
    ("other_insight", "wisdom_count"),
    [
        (("I overwrote the client's only logo file.", "Keep a copy before you change anything."), 1),
        (("The soup was bland.", "Season as you cook."), 0),
        (("The backup took all night.", "Never take a backup before a database migration."), 0),
    ],
)
def test_model_can_join_insights_unless_they_are_dissimilar_or_contradictory(llm, ada, other_insight, wisdom_count):
    store_insights(ada, [BACKUP_INSIGHTS[0], other_insight])
    llm.set_replies("group", {"i1": "i2", "i2": "i1"})
    run_step(ada, "wisdom")
    assert len(list_texts(ada, "wisdom")) == wisdom_count


def test_graph_accepts_only_relations_between_names_in_the_text(llm, ada):
    ada.remember("These days Ana Costa draws her salary from Elm Clinic.")
    relations = [{"source": "Ana Costa", "type": "works at", "target": target} for target in ("Elm Clinic", "NASA")]
    llm.set_replies("relate", {"relations": relations})
    counts = run_step(ada, "graph").counts
    assert (counts["relations found"], counts["refused (invented)"]) == (1, 1)


@pytest.mark.parametrize(
    ("pair", "verdicts", "conflict_count"),
    [
        (SIMILAR_FACTS, ["contradictory"], 1),
        (SIMILAR_FACTS, ["contradictory", "both_true"], 0),
        (("Ines eats fish.", "Ines never eats fish."), ["both_true"], 1),
    ],
    ids=["uncertain", "order dependent", "certain without the model"],
)
def test_model_rechecks_only_uncertain_conflicts_and_hides_nothing(llm, ada, pair, verdicts, conflict_count):
    for text in pair:
        ada.remember(text)
    llm.set_replies("conflict", *({"verdict": verdict} for verdict in verdicts))
    ada.dream(only=["embeddings", "reconcile"])
    assert [proposal.kind for proposal in ada.review.list()] == ["conflict"] * conflict_count
    assert list_texts(ada) == sorted(pair)
