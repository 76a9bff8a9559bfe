import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from animawake.models.nli import NliModel
from animawake.nlp.statements.comparison import compare_statements
from animawake.nlp.statements.parser import parse_statement
from animawake.nlp.statements.quantities import normalize_quantities
from animawake.nlp.statements.relation import StatementRelation


@pytest.fixture(scope="module")
def classify_pair(model):
    nli_model = NliModel()
    return lambda older, newer: compare_statements(older, newer, nli_model, model).relation


@pytest.mark.parametrize(
    ("expected", "older", "newer"),
    [
        (
            StatementRelation.SAME,
            "Corwin Ashgrove owns the billing module.",
            "The billing module is owned by Corwin Ashgrove.",
        ),
        (
            StatementRelation.SAME,
            "Logs from Duskwater are kept for 14 days.",
            "Duskwater retains its logs for two weeks.",
        ),
        (StatementRelation.SAME, "周五把redis迁移到上海机房", "周五把redis迁移到上海机房"),
        (StatementRelation.NARROWS, "Alaric Boone drinks tea.", "Alaric Boone drinks green tea."),
        (StatementRelation.SUPERSEDED, "Aurel Benedek lives in Porto.", "Aurel Benedek has moved to Utrecht."),
        (StatementRelation.UNRESOLVED, "Staging listens on 8443", "Staging listens on 8444"),
        (StatementRelation.UNRESOLVED, "Ines eats fish", "Ines never eats fish"),
        (StatementRelation.UNRESOLVED, "Hollis Penhale manages Yara Stroud.", "Yara Stroud manages Hollis Penhale."),
        (StatementRelation.UNRESOLVED, "Tern's upload limit is 10 MB.", "Tern's upload limit is 10 GB."),
        (StatementRelation.DIFFERENT_TIMES, "In 2019 Priya lived in Pune.", "In 2024 Priya lived in Dublin."),
        (StatementRelation.COMPATIBLE, "Fixed bug #412", "Fixed bug #413"),
        (StatementRelation.COMPATIBLE, "Tomas is a nurse at Elm Clinic", "Tomas runs Elm Clinic's book club"),
        (StatementRelation.COMPATIBLE, "Zelda Okafor speaks Arabic.", "Zelda Okafor speaks French."),
        (
            StatementRelation.COMPATIBLE,
            "Nightjar's read timeout is 5 seconds.",
            "Nightjar's connect timeout is 2 seconds.",
        ),
        (StatementRelation.COMPATIBLE, "Maya lives in Bristol.", "Maya's mother lives in Leeds."),
        (StatementRelation.COMPATIBLE, "Kelp's API listens on port 8000.", "Kelp has 12 employees."),
        (StatementRelation.COMPATIBLE, "周五把redis迁移到上海机房", "周五把redis迁移到北京机房"),
        (StatementRelation.COMPATIBLE, "...", "?"),
    ],
)
def test_pair_is_classified(classify_pair, expected, older, newer):
    assert classify_pair(older, newer) == expected


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("The Dovecote client retries reads.", "The Dovecote client retries writes."),
        ("Cobnut needs at least 4 GB of memory.", "Cobnut needs at most 4 GB of memory."),
        ("Tansy Brook worked at Norland.", "Tansy Brook works at Norland."),
        ("Gale Winslow reports to Hugo Marr.", "Hugo Marr is managed by Gale Winslow."),
        ("Gale manages Hugo.", "Gale is managed by Hugo."),
        ("The project uses npm as its package manager.", "The project's package manager is pnpm."),
        ("Here db-a is the primary and db-b the replica.", "Here db-b is the primary and db-a the replica."),
        ("The token is in Secrets.env", "The token is in secrets.env"),
        ("Marl's cache is write-through.", "Marl uses a write-back cache."),
        ("The Orrin client connects to the server.", "The server is what opens the connection to the Orrin client."),
        ("The ferry timetable is kept in sailings.yaml.", "fares-service reads sailing times from sailings.yaml."),
        (
            "The timetable is kept in config/sailings.yaml.",
            "The planner reads sailing times from config/sailings.yaml.",
        ),
        ("Tarn handles authentication.", "Authorization is handled by Tarn."),
        ("The limit is x > 5", "The limit is x < 5"),
    ],
)
def test_false_positive_of_the_nli_model_is_not_classified_as_same(classify_pair, older, newer):
    assert classify_pair(older, newer) != StatementRelation.SAME


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("half past eight in the evening", "8:30 p.m"),
        ("sixty minutes", "1 hour"),
        ("€1,200", "1200 euros"),
        ("twenty-five megabytes", "25MB"),
        ("ten thousand", "10,000"),
    ],
)
def test_equal_quantities_normalize_to_the_same_text(first, second):
    assert normalize_quantities(first) == normalize_quantities(second)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(
    st.text() | st.lists(st.sampled_from(["one", "0", "days", "a", "dozen", "'s", "pm", "$", "-", "ſix"])).map(" ".join)
)
def test_arbitrary_text_parses_with_a_valid_verb_index(text):
    statement = parse_statement(text, lambda word: len(word) < 5)
    assert statement.verb_index < max(len(statement.words), 1)
