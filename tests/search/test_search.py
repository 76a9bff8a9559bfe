from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from animawake.api.agent_session import AgentSession
from animawake.errors import InvalidInputError
from animawake.mcp.tools import SearchTool
from animawake.memory.commands import store_drafts
from animawake.memory.draft import Draft
from animawake.store.enums import Actor
from animawake.store.fields import CONFLICT_FIELD
from animawake.store.writer import begin_write

DISTRACTORS = [
    "The office plants are watered on Mondays.",
    "Lunch is usually at the noodle bar.",
    "The build does not run on Windows.",
    "Neil wrote the C compiler, and an app in Python.",
    "Invoice INV-2292 is paid.",
    "The tests of src/api.py are slow.",
    "Plan b is a last resort: ask first.",
    "下周在北京开会",
]
TEXT_BY_QUERY = {
    "o'neill": "Ask O’Neill about the lease.",
    "INV-2291": "Invoice INV-2291 is overdue.",
    "src/app.py": "The crash is in /repo/src/app.py:12.",
    "C++": "The engine is written in C++.",
    "a:b": "The ratio a:b must stay fixed.",
    "NOT": "The filter language has a NOT operator.",
    '"': 'A lone " ends the string.',
    "上海": "周五把redis迁移到上海机房",
    "迁移": "周五把redis迁移到上海机房",
    "redis": "周五把redis迁移到上海机房",
    "ラーメン": "昨日は渋谷でラーメンを食べた",
    "회의": "내일 서울에서 회의가 있습니다",
    "da nang": "It rained in Đà Nẵng 🌧",
    "🌧": "It rained in Đà Nẵng 🌧",
    "CAFE\u0301": "We met at the café.",
    "Москва": "Офис переехал: Москва",
    "ＥＲＲ_CONN_43": "ERR_CONN_43 means that the handshake timed out.",
    "what does ERR_CONN_42 mean?": "ERR_CONN_42: pool exhausted.",
    "user by id": "Renamed getUserById.",
}


def parse_utc(date_text):
    return datetime.fromisoformat(date_text).replace(tzinfo=UTC)


def store_conversation(entity, *lines, session="s", **fields):
    drafts = [
        Draft(
            text=line,
            speaker=line.split(":")[0],
            session_id=entity.entity_context.entity_store.derive_id(session),
            **fields,
        )
        for line in lines
    ]
    with begin_write(entity.entity_context.entity_store, Actor.PERSON) as writer:
        store_drafts(writer, drafts)


@pytest.mark.parametrize("with_model", [True, False])
def test_identifiers_symbols_and_non_latin_scripts_rank_first(ada, store_texts, search_texts, request, with_model):
    if not with_model:
        request.getfixturevalue("missing_embedder")
    store_texts(ada, {*TEXT_BY_QUERY.values()})
    store_texts(ada, DISTRACTORS)
    assert {query: search_texts(query)[0] for query in TEXT_BY_QUERY} == TEXT_BY_QUERY


def test_exact_identifier_outranks_neighboring_turns(ada, search_texts):
    store_conversation(ada, *(f"user: The gateway logged ERR_CONN_{number} again." for number in range(38, 48)))
    assert "ERR_CONN_43" in search_texts("why did the gateway log ERR_CONN_43?")[0]


def test_semantic_match_needs_no_shared_term(ada, store_texts, search_texts):
    store_texts(ada, [*DISTRACTORS, "The user is allergic to peanuts."])
    assert search_texts("which foods are dangerous for me?")[0] == "The user is allergic to peanuts."


def test_long_text_is_indexed_to_its_end_and_does_not_dominate(ada, store_texts, search_texts):
    long_text = " ".join(f"Section {number} covers the {DISTRACTORS[number % 7].lower()}" for number in range(150))
    long_text += " Finally, the greyhound needs its thyroid tablets twice a day." * 3
    store_texts(ada, [*DISTRACTORS, long_text])
    assert search_texts("medicine for the dog")[0] == long_text
    assert search_texts("where do we have lunch?")[0] == DISTRACTORS[1]


def test_reply_is_matched_by_the_preceding_question(ada, search_texts):
    store_conversation(ada, "Ben: Which instrument do you play?", "Ana: The oboe, since school.", "Ben: Nice.")
    store_conversation(ada, "Ana: I saw a play on Friday.", "Ben: I play the drums.", session="t")
    assert search_texts("What instrument does Ana play?")[0] == "Ana: The oboe, since school."


def test_speaker_boost_covers_misspellings_and_third_person_mentions(ada, search_texts):
    store_conversation(ada, "Katarina: I moved to Oslo.")
    store_conversation(ada, "Ben: I moved to Lima.", session="t")
    store_conversation(ada, "Ben: Katarina owns the billing service.", session="u")
    assert "Oslo" in search_texts("Where did Katerina move?")[0]
    assert "Lima" in search_texts("where did ben move?")[0]
    assert "billing" in search_texts("Which service does Katarina own?")[0]


@pytest.mark.parametrize(
    ("older", "newer", "query"),
    [
        ("Ana lives in Lisbon.", "Ana lives in Berlin.", "Where does Ana live?"),
        ("Ana lives in Lisbon.", "Ana moved to Berlin.", "Where does Ana live?"),
        ("Staging runs PostgreSQL 15.", "Staging was upgraded to PostgreSQL 17.", "staging postgres version"),
        ("The team meeting is on Tuesdays.", "The team meeting is now on Thursdays at ten.", "when is the meeting?"),
        ("The user's favourite editor is Vim.", "The user's favourite editor is Zed.", "which editor?"),
    ],
)
def test_newer_fact_ranks_first_regardless_of_insertion_order(ada, store_texts, search_texts, older, newer, query):
    ada.remember(newer, at=parse_utc("2026-06-10"))
    ada.remember(older, at=parse_utc("2026-03-10"))
    store_texts(ada, DISTRACTORS)
    assert search_texts(query)[:2] == [newer, older]
    assert search_texts(query, 1) == [newer]


@pytest.mark.parametrize(
    ("older", "newer", "query"),
    [
        ("Staging runs PostgreSQL 17.", "Production runs PostgreSQL 15.", "which database does staging run?"),
        ("Ana lives in Lisbon.", "Ben lives in Lisbon.", "Where does Ana live?"),
        ("Ana lives in Lisbon.", "Ana lives in Berlin.", "Where did Ana live in March?"),
        ("Ana lives in Lisbon.", "Ana lives in Berlin.", "Ana in Lisbon"),
        ("Fixed bug #412.", "Fixed bug #413.", "bug 412"),
    ],
)
def test_older_fact_ranks_first_when_the_query_targets_it(ada, search_texts, older, newer, query):
    ada.remember(older, at=parse_utc("2026-03-10"))
    ada.remember(newer, at=parse_utc("2026-06-10"))
    assert search_texts(query)[0] == older


def test_newer_conflicting_memory_ranks_first_regardless_of_wording(ada, store_texts, search_texts):
    older_fact = ada.remember("We use npm for packages.", at=parse_utc("2026-03-10"))
    newer_fact = ada.remember("We switched to pnpm.", at=parse_utc("2026-06-10"))
    assert search_texts("npm packages", 1) == [older_fact.text]
    with begin_write(ada.entity_context.entity_store, Actor.PERSON) as writer:
        writer.set_field(older_fact.id, CONFLICT_FIELD.with_suffix(newer_fact.id), True)
        writer.set_field(newer_fact.id, CONFLICT_FIELD.with_suffix(older_fact.id), True)
    assert search_texts("npm packages", 1) == [newer_fact.text]
    assert (
        search_texts("npm packages in March 2026", 1)
        == search_texts("npm packages", until=parse_utc("2026-04-01"))
        == [older_fact.text]
    )


def test_relative_dates_in_queries_use_the_local_time_zone(set_time_zone, clock, ada, search_texts):
    set_time_zone("Pacific/Auckland")
    for timestamp, text in [
        ("2026-06-07T15:00+12:00", "Fixed the gate."),
        ("2026-06-09T15:00+12:00", "Painted the fence."),
        ("2026-06-10T00:20+12:00", "Baked bread."),
    ]:
        clock.set(timestamp)
        ada.remember(text, "trace")
    clock.set("2026-06-10T09:00+12:00")
    assert search_texts("today")[0] == search_texts("what did I do today?")[0] == "Baked bread."
    assert search_texts("yesterday")[0] == search_texts("what did I do yesterday?")[0] == "Painted the fence."
    scores = {hit.text: hit.score for hit in ada.search("yesterday").results}
    assert scores["Baked bread."] == pytest.approx(scores["Fixed the gate."], abs=1.5)


def test_relative_dates_in_traces_resolve_against_their_timestamps(set_time_zone, clock, ada, search_texts):
    for date_text, destination in [("03-09", "zoo"), ("03-20", "museum"), ("05-27", "beach"), ("06-01", "market")]:
        ada.remember(f"Yesterday I went to the {destination}.", "trace", at=parse_utc(f"2026-{date_text}T10:00"))
    assert "zoo" in search_texts("Where did I go on 8 March?")[0]
    assert "museum" in search_texts("Where did I go on 2026-03-19?")[0]
    assert "market" in search_texts("Where did I go yesterday?")[0]
    assert {text.split()[-1] for text in search_texts("Where did I go in March?")[:2]} == {"zoo.", "museum."}


def test_filters_apply_before_the_shortlist(ada, store_texts, search_texts):
    store_texts(
        ada, [f"Deploy number {number} went well." for number in range(150)], "trace", at=parse_utc("2026-02-01")
    )
    ada.remember("Tea is in the cupboard.", tags=["Kitchen"], project="home", at=parse_utc("2026-04-01"))
    expected = ["Tea is in the cupboard."]
    assert (
        search_texts("deploy", kind="fact")
        == search_texts("deploy", tag="kitchen")
        == search_texts("deploy", project="home")
        == expected
    )
    assert search_texts("deploy", since=parse_utc("2026-03-01")) == expected
    assert len(search_texts("tea", 200, until=parse_utc("2026-03-01"))) == 150
    assert search_texts("deploy", project="elsewhere") == search_texts("deploy", tag="none") == []


def test_near_project_boosts_that_project(ada, search_texts):
    for project in ("shop", "blog"):
        ada.remember("Tests run with make check.", project=project, at=parse_utc("2026-01-01"))
    for project in ("shop", "blog"):
        assert [hit.project for hit in ada.search("run the tests", near_project=project).results][:1] == [project]


def test_as_of_returns_memories_current_at_that_time(ada, search_texts):
    older_fact = ada.remember("Staging listens on 8443.", at=parse_utc("2026-03-01"))
    assert search_texts("staging port") == [older_fact.text]
    newer_fact = ada.remember("Staging listens on 9000.", at=parse_utc("2026-05-01"), supersedes=older_fact.id)
    assert (
        search_texts("staging port") == search_texts("staging port", as_of=parse_utc("2026-05-02")) == [newer_fact.text]
    )
    assert search_texts("staging port", as_of=parse_utc("2026-04-01")) == [older_fact.text]
    assert search_texts("staging port", as_of=parse_utc("2026-02-01")) == []
    ada.restore(older_fact.id)
    assert search_texts("staging port") == [newer_fact.text, older_fact.text]


def test_fully_decayed_trace_is_still_returned(clock, ada, store_texts, search_texts):
    ada.remember("We adopted a greyhound.", "trace")
    clock.advance(days=365)
    store_texts(ada, [*DISTRACTORS, "We walked past a dog park."], "trace")
    ada.dream(only=["fade"])
    [hit] = ada.search("when did we adopt the dog?", 1).results
    assert (hit.text, hit.accessibility) == ("We adopted a greyhound.", 0.05)


def test_response_is_weak_when_no_result_is_relevant(ada, store_texts):
    assert ada.search("anything").weak
    store_texts(ada, DISTRACTORS)
    assert ada.search("What is the capital of Peru?").weak
    assert not ada.search("where do we eat?").weak


@pytest.mark.parametrize("arguments", [{"query": " "}, {"limit": 0}, {"limit": 10**9}, {"kind": "facts"}])
def test_invalid_query_raises_invalid_input_error(ada, arguments):
    with pytest.raises(InvalidInputError):
        ada.search(**{"query": "tea", **arguments})


def test_arbitrary_text_can_be_stored_and_searched(ada):
    edge_cases = st.sampled_from(["31 February", "in 0001", "999 years ago", "Ana's", "\ud800", "e\u0301", "a--", "'s"])

    @settings(max_examples=60)
    @given(st.lists(st.text(max_size=12) | edge_cases, min_size=1, max_size=4).map(" ".join))
    def assert_round_trip(text):
        with suppress(InvalidInputError):  # a blank text is rejected
            stored = ada.remember(text, "trace", speaker=text)
            assert stored.id in [hit.id for hit in ada.search(text, 100).results]

    assert_round_trip()


def test_mcp_search_tool_applies_every_filter(ada):
    ada.remember("Tea is in the cupboard.", tags=["kitchen"], project="home", at=parse_utc("2026-04-01"))
    ada.remember("Drank tea.", "trace", at=parse_utc("2026-02-01"))

    def search_kinds(**filters):
        return [hit["kind"] for hit in SearchTool(query="tea", **filters).run(agent_session)["results"]]

    agent_session = AgentSession(ada)
    march = "2026-03-01T00:00:00Z"
    assert (
        search_kinds(kind="fact")
        == search_kinds(tag="kitchen")
        == search_kinds(project="home")
        == search_kinds(since=march)
        == ["fact"]
    )
    assert search_kinds(until=march) == search_kinds(as_of=march) == ["trace"]
    agent_session.flush_uses()


def test_paraphrase_of_the_only_memory_is_not_weak(ada):
    ada.remember("Staging runs PostgreSQL 17.")
    assert not ada.search("which database?").weak
    assert ada.search("a recipe for pancakes").weak
