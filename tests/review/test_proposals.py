"""Deciding proposals, and the policy that limits them."""

import pytest

from animawake import Animawake
from animawake.dream import proposer
from animawake.errors import ConflictError, InvalidInputError, PermissionDeniedError
from animawake.review.effects import HideMemory
from animawake.store.enums import MemoryStatus
from tests.review.helpers import CONFLICTING_TEXTS, DUPLICATE_TEXTS, sync_entities


@pytest.fixture
def conflict(ada, remember_texts, run_dream):
    remember_texts(*CONFLICTING_TEXTS)
    run_dream()
    [proposal] = ada.review.list()
    return proposal


def list_texts(entity):
    return sorted(memory.text for memory in entity.memories())


def test_a_proposal_describes_its_exact_change(conflict):
    older_id, newer_id = conflict.memories
    assert [quote.text for quote in conflict.quotes] == list(CONFLICTING_TEXTS)
    assert [(change.subject, change.before, change.after) for change in conflict.changes] == [
        (older_id, "current", f"superseded by {newer_id[:8]}")
    ]
    assert conflict.revisions.keys() == {older_id, newer_id}


def test_a_proposal_states_which_edits_it_accepts(ada, conflict):
    assert (conflict.can_choose_memory, conflict.can_edit_text) == (True, True)
    assert conflict.new_text == CONFLICTING_TEXTS[1]
    assert conflict.model_dump().keys().isdisjoint({"can_choose_memory", "can_edit_text", "new_text"})
    ada.forget(conflict.memories[0])
    erased = ada.review.get_proposal(conflict.id)
    assert (erased.can_choose_memory, erased.can_edit_text, erased.new_text) == (False, False, None)


def test_a_repeated_or_contrary_decision_writes_nothing(ada, conflict):
    ada.review.accept(conflict.id)
    position = ada.entity_context.entity_store.get_position()
    assert ada.review.accept(conflict.id).status == "accepted"
    with pytest.raises(ConflictError, match="already accepted"):
        ada.review.reject(conflict.id)
    assert ada.entity_context.entity_store.get_position() == position


def test_two_devices_that_edit_and_accept_create_one_memory(ada, conflict, tmp_path):
    with Animawake(tmp_path / "other") as other_workspace:
        replica = other_workspace.create("ada")
        sync_entities(ada, replica)
        ada.review.accept(conflict.id, text="Staging listens on 8445")
        replica.review.accept(conflict.id, text="Staging listens on 8446")
        sync_entities(ada, replica)
        assert len(list_texts(ada)) == 1 and list_texts(ada) == list_texts(replica)


def test_a_person_can_keep_the_older_memory(ada, conflict):
    ada.review.accept(conflict.id, keep=conflict.memories[0][:8])
    assert list_texts(ada) == [CONFLICTING_TEXTS[0]]


def test_a_choice_can_be_undone_and_made_again(ada, conflict):
    ada.review.accept(conflict.id)
    ada.review.undo(conflict.id)
    ada.review.accept(conflict.id, keep=conflict.memories[0])
    assert list_texts(ada) == [CONFLICTING_TEXTS[0]]
    ada.review.undo(conflict.id)
    assert list_texts(ada) == list(CONFLICTING_TEXTS)


def test_an_invalid_text_leaves_the_proposal_waiting(ada, conflict):
    with pytest.raises(InvalidInputError):
        ada.review.accept(conflict.id, text=" ")
    assert ada.review.get_proposal(conflict.id).status == "waiting"


def test_rejecting_a_conflict_clears_its_marks_permanently(ada, conflict, run_dream):
    ada.review.reject(conflict.id)
    run_dream()
    assert ada.review.list() == []
    assert [memory.conflicts_with for memory in ada.memories()] == [[], []]


def test_a_stale_proposal_is_withdrawn_and_replanned(ada, conflict, run_dream):
    ada.pin(conflict.memories[0])
    with pytest.raises(ConflictError, match="withdrawn"):
        ada.review.accept(conflict.id)
    run_dream()
    [replanned] = ada.review.list()
    assert (replanned.memories, replanned.risk, list_texts(ada)) == (conflict.memories, "high", list(CONFLICTING_TEXTS))


def test_an_obsolete_proposal_is_withdrawn(ada, conflict, run_dream):
    ada.forget(conflict.memories[0])
    assert ada.review.list() == []
    run_dream()
    proposal = ada.review.get_proposal(conflict.id)
    assert (proposal.status, proposal.reason) == ("withdrawn", None)


def test_an_agent_can_count_proposals_but_not_decide_or_undo_them(ada, conflict):
    agent = ada.as_agent()
    assert agent.review.count_waiting() == 1
    for operation in (agent.review.accept, agent.review.reject, agent.review.undo, agent.dreams.undo):
        with pytest.raises(PermissionDeniedError):
            operation(conflict.id)


def test_the_proposal_limit_is_per_night_but_every_conflict_is_marked(ada, remember_texts, run_dream, configure_review):
    configure_review("proposals_a_night = 1")
    remember_texts(*CONFLICTING_TEXTS, "Ines eats fish", "Ines never eats fish")
    run_dream()
    ada.dream(only=["reconcile"])
    assert ada.review.count_waiting() == 1 and all(memory.conflicts_with for memory in ada.memories())
    run_dream()
    assert ada.review.count_waiting() == 2


def test_the_queue_stops_growing_at_its_limit(ada, remember_texts, run_dream, configure_review, monkeypatch):
    monkeypatch.setattr(proposer, "MAX_WAITING_PROPOSALS", 1)
    configure_review("proposals_a_night = 1")
    remember_texts(*CONFLICTING_TEXTS, "Ines eats fish", "Ines never eats fish")
    run_dream()
    run_dream()
    [proposal] = ada.review.list()
    ada.review.accept(proposal.id)
    run_dream()
    assert ada.review.count_waiting() == 1


@pytest.mark.parametrize(
    ("settings_toml", "authority", "memory_count", "waiting_count"),
    [
        ("", None, 1, 0),
        ("", "review", 2, 1),
        ("profile = 'review'", "default", 2, 1),
        ("profile = 'audit'\npolicy.merge = 'auto'", None, 2, 1),
        ("policy.merge = 'off'", None, 2, 0),
        ("max_bytes = 10", None, 2, 0),
    ],
)
def test_settings_and_run_authority_only_lower_the_policy(
    ada, remember_texts, run_dream, configure_review, settings_toml, authority, memory_count, waiting_count
):
    configure_review(settings_toml)
    remember_texts(*DUPLICATE_TEXTS)
    run_dream(authority=authority)
    assert (len(ada.memories()), ada.review.count_waiting()) == (memory_count, waiting_count)


def test_the_audit_profile_marks_and_applies_nothing(ada, remember_texts, run_dream, configure_review):
    configure_review("profile = 'audit'")
    remember_texts(*CONFLICTING_TEXTS)
    run_dream()
    with pytest.raises(PermissionDeniedError, match="audit"):
        ada.review.accept(ada.review.list()[0].id)
    assert [memory.conflicts_with for memory in ada.memories()] == [[], []]


def test_no_policy_lets_a_dream_decide_a_conflict(ada, remember_texts, run_dream, configure_review):
    configure_review("policy.conflict = 'auto'")
    remember_texts(*CONFLICTING_TEXTS)
    run_dream()
    assert list_texts(ada) == list(CONFLICTING_TEXTS)


def test_changes_over_the_budget_are_deferred_to_the_next_dream(ada, remember_texts, run_dream, configure_review):
    configure_review("max_changes = 1")
    remember_texts(*DUPLICATE_TEXTS, CONFLICTING_TEXTS[0], CONFLICTING_TEXTS[0])
    for expected_count in (3, 2):
        run_dream()
        assert len(ada.memories()) == expected_count


def test_three_failed_verifications_pause_the_kind_until_resume(ada, remember_texts, run_dream, monkeypatch):
    def archive_instead_of_merging(effect, entity_context, writer):
        writer.hide_memory(effect.memory, MemoryStatus.ARCHIVED)

    remember_texts(*["Ines eats fish.", "The boiler is new.", "Rust is fast.", "Jon sings."] * 2)
    with monkeypatch.context() as patch:
        patch.setattr(HideMemory, "apply_effect", archive_instead_of_merging)
        run_dream()
    run_dream()
    assert len(ada.memories()) == 8
    assert len(ada.review.list("failed")) == 3
    assert ada.review.list_permissions()[0].policy == "off"
    ada.dreams.resume_dreaming()
    run_dream()
    assert len(ada.memories()) == 4


def test_a_pruned_proposal_can_still_be_undone(ada, conflict, run_dream, clock):
    clock.advance(days=20)
    ada.review.accept(conflict.id)
    clock.advance(days=20)
    run_dream()
    assert ada.review.get_proposal(conflict.id).reason
    clock.advance(days=20)
    assert [run_dream().steps[-1].counts["pruned"] for _ in range(2)] == [1, 0]
    assert ada.review.get_proposal(conflict.id).reason is None
    ada.review.undo(conflict.id)
    assert list_texts(ada) == list(CONFLICTING_TEXTS)


def test_review_commands_list_show_accept_and_undo(ada, conflict, cli, workspace):
    workspace.create("bea")
    older_id = conflict.memories[0]
    assert [proposal["id"] for proposal in cli("review", "list", "-e", "ada", "--json")] == [conflict.id]
    assert CONFLICTING_TEXTS[0] in cli("review", "show", conflict.id[:8])
    assert cli("review", "accept", conflict.id[:8], "--json")["status"] == "accepted"
    assert f"proposal {conflict.id[:8]}" in cli("history", older_id)
    assert "Took back 1 change." in cli("review", "undo", conflict.id)
    assert "never overrules the person" in cli("authority", older_id)
    assert "no authority" in cli("dream", "run", "-e", "ada", "--authority", "all", fails=True)
    cli("dream", "pause", "-e", "ada")
    assert "paused" in cli("dream", "trigger", "-e", "ada", fails=True)
