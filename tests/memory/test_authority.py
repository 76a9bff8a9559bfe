"""What outside text and one audience can do to other memories. All data is fictional."""

import pytest

from animawake.api.agent_session import AgentSession
from animawake.errors import NotFoundError, PermissionDeniedError
from animawake.store.enums import MemoryStatus

FACT, CORRECTION = "The ferry leaves at six.", "The ferry leaves at eight."
LESSON = "Back up the database before running a migration."


def get_current_texts(entity, kind=None):
    return sorted(memory.text for memory in entity.memories(kind))


def read_all_views(agent, memory_id):
    hits = [hit.model_dump(exclude={"score"}) for hit in agent.search("ferry").results]
    return agent.memory(memory_id), agent.memories(), hits, agent.startup().text


@pytest.mark.parametrize("is_agent", [True, False])
def test_outside_text_disputes_a_trusted_fact(ada, is_agent):
    fact = ada.remember(FACT, pinned=not is_agent)
    author = ada.as_agent() if is_agent else ada
    correction = author.remember(CORRECTION, supersedes=fact.id, origin="outside")
    assert (correction.conflicts_with, correction.pinned) == ([fact.id], False)
    assert ada.memory(fact.id).conflicts_with == [correction.id]
    assert FACT in ada.startup().text
    assert [hit.id for hit in ada.search(FACT, 1).results] == [fact.id]
    ada.retract(fact.id)
    assert ada.memory(correction.id).conflicts_with == []


def test_outside_text_supersedes_outside_text_until_that_is_accepted(ada):
    first = ada.remember("The ferry leaves at five.", origin="outside")
    second = ada.remember(FACT, origin="outside", supersedes=first.id)
    ada.pin(second.id)
    ada.pin(second.id, False)
    ada.remember(CORRECTION, origin="outside", supersedes=second.id)
    assert get_current_texts(ada) == sorted([FACT, CORRECTION])


def test_outside_text_does_not_replace_a_trusted_first_attempt(ada):
    session = AgentSession(ada)
    old = ada.remember("The ferry leaves at five.", origin="outside")
    first_attempt = session.remember(FACT, "fact")
    session.remember(FACT, "fact", supersedes=old.id, origin="outside")
    assert ada.memory(first_attempt.id).status == MemoryStatus.CURRENT


@pytest.mark.parametrize("is_pinned", [True, False])
def test_private_correction_changes_nothing_for_other_audiences(ada, is_pinned):
    fact = ada.remember(FACT, pinned=is_pinned)
    crew = ada.as_agent("crew")
    other_agents = [ada.as_agent(), ada.as_agent("harbor")]
    expected = [read_all_views(agent, fact.id) for agent in other_agents]

    first = crew.remember("The ferry leaves at seven.", supersedes=fact.id)
    latest = crew.edit(first.id, CORRECTION)

    assert [read_all_views(agent, fact.id) for agent in other_agents] == expected
    assert latest.conflicts_with == [fact.id]
    assert crew.memory(fact.id).conflicts_with == ada.memory(fact.id).conflicts_with == [latest.id]
    assert f"disputed by {latest.id[:8]}" in crew.startup().text


def test_dream_does_not_merge_a_public_correction_into_a_private_one(ada):
    fact = ada.remember(FACT)
    ada.as_agent("crew").remember(CORRECTION, supersedes=fact.id)
    public = ada.edit(fact.id, CORRECTION)
    ada.dream(only=["embeddings", "reconcile"])
    [visible] = ada.as_agent().memories()
    assert (visible.id, visible.conflicts_with, ada.review.count_waiting()) == (public.id, [], 0)


def test_disputing_or_supporting_in_private_leaves_a_public_wisdom(ada):
    insights = [ada.remember(f"Lost a table on {day}.", "insight", lesson=LESSON) for day in ("Monday", "Friday")]
    ada.dream(only=["embeddings", "wisdom"])
    [wisdom] = ada.memories("wisdom")
    ada.remember("No table was lost.", "insight", supersedes=insights[0].id, origin="outside")
    ada.as_agent("crew").remember("Nothing happened on Friday.", "insight", supersedes=insights[1].id)
    AgentSession(ada.as_agent("crew")).add_insight("Lost the crew list.", LESSON, wisdom.id)
    ada.dream(only=["embeddings", "wisdom"])
    [visible] = ada.as_agent().memories("wisdom")
    assert (visible.id, set(visible.evidence)) == (wisdom.id, {insight.id for insight in insights})


def test_agent_in_an_audience_retracts_only_its_audiences_memories(ada):
    fact = ada.remember(FACT)
    crew = ada.as_agent("crew")
    with pytest.raises(PermissionDeniedError, match="Other audiences"):
        crew.retract(fact.id)
    with pytest.raises(PermissionDeniedError, match="Other audiences"):
        crew.set_event(fact.id, state="cancelled")
    assert crew.retract(crew.remember(CORRECTION).id).status == MemoryStatus.ARCHIVED
    assert ada.as_agent().retract(fact.id).status == MemoryStatus.ARCHIVED


def test_private_id_does_not_make_a_prefix_ambiguous(ada):
    public = ada.remember(FACT, id="abcdef01")
    ada.remember(CORRECTION, id="abcdef02", audience="crew")
    assert ada.as_agent().memory("abcdef").id == public.id
    with pytest.raises(NotFoundError):
        ada.as_agent().review.list_permissions("abcdef02")


def test_rewording_a_private_conflict_keeps_the_audience(ada):
    for text in ("The ferry is running.", "The ferry is not running."):
        ada.remember(text, audience="crew")
    ada.dream(only=["embeddings", "reconcile"])
    [proposal] = ada.review.list()
    assert [ada.as_agent(audience).review.count_waiting() for audience in ("crew", None)] == [1, 0]
    ada.review.accept(proposal.id, text="The ferry runs in summer.")
    assert [(memory.text, memory.audiences) for memory in ada.memories()] == [("The ferry runs in summer.", ["crew"])]
