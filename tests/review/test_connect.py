"""The connections that a dream proposes."""

import pytest

OUTAGE = "A migration locked the bookings table for 19 minutes during the morning rush, and 61 customers could not pay."
REHEARSAL = "Rehearsed the vehicle-length migration on last night's snapshot. It would have locked the table."
SHARED = ["migration", "table"]


@pytest.fixture
def remember_daily(ada, clock):
    """Return a function that stores each (text, *tags) on a separate day, and returns the ids."""

    def store_facts(*memories, **fields):
        memory_ids = []
        for text, *tags in memories:
            clock.advance(days=1)
            memory_ids.append(ada.remember(text, "fact", tags=tags, **fields).id)
        return memory_ids

    return store_facts


@pytest.fixture
def related_ids(remember_daily):
    return remember_daily((OUTAGE, "customers", *SHARED), (REHEARSAL, "snapshot", *SHARED))


@pytest.fixture
def run_connect_step(ada, clock):
    def list_proposals_after_dream():
        clock.advance(days=1)
        assert ada.dream(only=["embeddings", "connect"]).status == "completed"
        return ada.review.list()

    return list_proposals_after_dream


def test_a_connection_names_two_memories_and_their_shared_tags_and_has_half_confidence(
    ada, related_ids, run_connect_step
):
    [proposal] = run_connect_step()
    assert (proposal.kind, proposal.memories) == ("connection", related_ids)
    assert "“migration” and “table”" in proposal.reason
    assert ada.memories("connection") == [] and run_connect_step() == [proposal]
    ada.review.accept(proposal.id)
    [connection] = ada.memories("connection")
    assert (connection.evidence, connection.confidence) == (related_ids, 0.5)
    assert "61 customers" in connection.text and "Rehearsed" in connection.text


def test_a_third_session_makes_the_connection_a_thread(remember_daily, related_ids, run_connect_step):
    third_ids = remember_daily(
        ("Priya asked for a checklist before any migration may lock a large table.", "checklist", *SHARED)
    )
    [proposal] = run_connect_step()
    assert sorted(proposal.memories + proposal.evidence) == sorted(related_ids + third_ids)
    assert proposal.reason.startswith("A thread runs through three sessions")


@pytest.mark.parametrize("fields", [{"session_id": "1" * 20}, {"origin": "outside"}])
def test_memories_from_one_session_or_from_outside_are_not_connected(remember_daily, run_connect_step, fields):
    remember_daily((OUTAGE, "customers", *SHARED), (REHEARSAL, "snapshot", *SHARED), **fields)
    assert run_connect_step() == []


def test_memories_with_coincidentally_shared_words_are_not_connected(remember_daily, run_connect_step):
    remember_daily(
        ("For spring break we drove to Tulum in Mexico and swam at the beach.", "spring break", "mexico", "beach"),
        ("The hot springs of New Mexico are a short drive from the ski resort.", "hot springs", "new mexico", "ski"),
    )
    assert run_connect_step() == []


@pytest.mark.parametrize(("decision", "proposal_count"), [("accept", 1), ("reject", 0)])
def test_a_rejection_raises_the_threshold_for_later_connections(
    ada, remember_daily, related_ids, run_connect_step, decision, proposal_count
):
    getattr(ada.review, decision)(run_connect_step()[0].id)
    remember_daily(
        ("The migration of the sales mailbox lost a month of calendar invitations.", "migration", "mailbox", "sales"),
        ("Finance wants an audit of each shared mailbox before its migration.", "migration", "mailbox", "audit"),
    )
    assert len(run_connect_step()) == proposal_count


def test_at_most_three_connections_are_proposed_in_a_night(ada, remember_daily, run_connect_step):
    remember_daily(
        (OUTAGE, "customers", *SHARED),
        (REHEARSAL, "snapshot", *SHARED),
        ("Hail cracked the glass of the greenhouse and flattened the tomatoes.", "hail", "greenhouse", "glass"),
        ("The insurer pays for cracked glass in a greenhouse after a written claim.", "insurer", "greenhouse", "glass"),
        ("The teacher moved the recital for violin to the town library.", "violin", "recital", "library"),
        ("Grandma booked a train to hear the violin at the town recital.", "violin", "recital", "train"),
        ("A beagle from the farm chewed through its leash and chased ducks.", "beagle", "leash", "ducks"),
        ("The vet says a beagle that has chewed a leash should wear a harness.", "beagle", "leash", "vet"),
    )
    assert len(run_connect_step()) == 3
    ada.dream(only=["connect"])
    assert ada.review.count_waiting() == 3
