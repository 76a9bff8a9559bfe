import pytest

from animawake.errors import NotFoundError

pytestmark = pytest.mark.usefixtures("clock")


def run_graph_step(entity):
    """Run a dream with only the graph step, and return its nonzero counters."""
    [step] = entity.dream(only=["graph"]).steps
    assert step.outcome == "done", step
    return {counter: count for counter, count in step.counts.items() if count}


def get_stated_relations(entity):
    return {(edge.source, edge.type, edge.target) for edge in entity.graph.map(size=100).edges if edge.stated}


def test_step_extracts_kinds_resolves_aliases_and_is_idempotent(ada):
    ownership_memory = ada.remember("Priya Raman owns booking-api.")
    ada.remember("booking-api uses PostgreSQL and Redis.")
    ada.remember("Priya tuned Postgres in config/db.yaml, in the tidewater/booking repo.", "trace")
    run_graph_step(ada)
    assert {subject.name: (subject.kind, *subject.aliases) for subject in ada.graph.subjects()} == {
        "Priya Raman": ("person", "Priya"),
        "booking-api": ("service",),
        "PostgreSQL": ("service", "Postgres"),
        "Redis": ("service",),
        "config/db.yaml": ("file",),
        "tidewater/booking": ("repository",),
    }
    edge = ada.graph.about("PRIYA").edges[0]
    assert (edge.type, edge.evidence, edge.since, edge.until) == (
        "owns",
        [ownership_memory.id],
        ownership_memory.at,
        None,
    )
    initial_map = ada.graph.map()
    assert run_graph_step(ada) == {}
    assert ada.graph.map() == initial_map


EXPECTED_RELATIONS = {
    "The user's partner is called Ines.": ("Ines", "partner of", "the user"),
    "Priya Raman is the sister of Dara Okafor.": ("Priya Raman", "sister of", "Dara Okafor"),
    "The billing service is maintained by Marek Dudek.": ("Marek Dudek", "maintains", "billing service"),
    "Ana: I've been reading “The Name of the Wind”.": ("Ana", "reads", "The Name of the Wind"),
    "Ana: Thanks, Ben! We got another cat named Bailey.": ("Bailey", "pet of", "Ana"),
    "Ana: Last year I went on a road trip to Oregon.": ("Ana", "visited", "Oregon"),
    "Ana: I've never been to Jasper.": None,
    "Ana: I'm like Julio that way.": None,
    "Tomas Lind does not use Redis.": None,
    "Does Tomas Lind use Redis?": None,
    "If Tomas Lind uses Redis, tell me.": None,
}


def test_only_trusted_affirmative_statements_create_relations(ada):
    for text in EXPECTED_RELATIONS:
        ada.remember(text, speaker="Ana" if text.startswith("Ana:") else None)
    ada.remember("Mallory Smith owns booking-api.", origin="outside")
    run_graph_step(ada)
    assert get_stated_relations(ada) == set(EXPECTED_RELATIONS.values()) - {None}
    assert ada.graph.subjects("Ben") == []


def test_relation_ends_when_superseded_or_explicitly_ended(clock, ada):
    original = ada.remember("mail-worker uses Mailgun.")
    ada.remember("mail-worker uses Redis.")
    clock.advance(days=3)
    ada.edit(original.id, "mail-worker uses Postmark.")
    ada.remember("mail-worker no longer uses Redis.")
    run_graph_step(ada)
    end_dates = {edge.target: edge.until and edge.until.date() for edge in ada.graph.about("mail-worker").edges}
    assert end_dates == {"Postmark": None, "Redis": clock.now().date(), "Mailgun": clock.now().date()}


def test_ambiguous_first_name_is_not_an_alias(ada):
    for text in ("Sam Okoro owns web-app.", "Sam Lindqvist owns fares-api.", "I thanked Sam for the review."):
        ada.remember(text)
    run_graph_step(ada)
    assert [subject.aliases for subject in ada.graph.subjects("Sam")] == [[], [], []]


def test_lowercase_word_is_not_an_alias_of_a_speaker(ada):
    for speaker, text in [
        ("Caroline", "I told Mel about Paris."),
        ("Melanie", "I moved the car repo to Rome."),
    ]:
        ada.remember(text, "trace", speaker=speaker)
    run_graph_step(ada)
    assert [ada.graph.about(name).subject.aliases for name in ("Caroline", "Melanie")] == [[], ["Mel"]]


def test_forgetting_a_memory_removes_its_subjects_immediately(ada):
    memory = ada.remember("Zebulon Quist lives in Oslo.")
    run_graph_step(ada)
    assert get_stated_relations(ada)
    ada.forget(memory.id)
    assert ada.graph.subjects() == []
    with pytest.raises(NotFoundError):
        ada.graph.about("Zebulon Quist")


def test_commands_show_a_subject_and_suggest_one_for_a_misspelled_name(ada, cli):
    memory = ada.remember("Priya Raman owns booking-api.")
    run_graph_step(ada)
    assert "Priya Raman" in cli("subjects")
    assert f"Priya Raman owns booking-api (since 1 Jun 2026) [{memory.id[:8]}]" in cli("about", "booking-api")
    assert cli("about", "raman", "--json")["subject"]["name"] == "Priya Raman"
    assert "try Priya Raman" in cli("about", "Prya Raman", fails=True)
