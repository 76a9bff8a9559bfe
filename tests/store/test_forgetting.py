"""Forgetting erases a memory's versions and the names that only it needed. The data is fictional."""

import pytest

from animawake import clock
from animawake.errors import PermissionDeniedError
from animawake.review.effects import HideMemory
from animawake.review.proposals import ChangePlan, ProposalStatus, create_proposal_record
from animawake.settings import ChangeKind
from animawake.store import backups
from animawake.store.backups import BackupReason
from animawake.store.enums import Actor, MemoryKind, MemoryStatus, Origin
from animawake.store.fields import (
    RECORD_STATUS_FIELD,
)
from animawake.store.filters import MemoryFilter
from animawake.store.items import MemoryContent
from animawake.store.record_types import SESSION_RECORD
from animawake.store.store import LOCAL_WORKSPACE, Store
from animawake.store.writer import begin_write

VERSIONS = ["The safe is behind the barometer.", "The safe is behind the tapestry.", "The safe is in the boathouse."]


def is_on_disk(home, text):
    return any(text.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())


def list_texts(entity):
    return [memory.text for memory in entity.entity_context.entity_store.list_memories(MemoryFilter(status=None))]


def store_versions(entity, texts):
    memory_ids = [entity.remember(texts[0]).id]
    for text in texts[1:]:
        memory_ids.append(entity.edit(memory_ids[-1], text).id)
    return memory_ids


@pytest.mark.parametrize("index", range(3))
def test_forgetting_any_version_erases_the_whole_chain_from_store_and_backups(ada, home, index):
    ada.remember("The ferry leaves at nine.")
    memory_ids = store_versions(ada.as_agent(), VERSIONS)
    backups.create_backup(ada.entity_context.entity_store.database.path, BackupReason.MANUAL)
    assert ada.forget(memory_ids[index]) == 3
    assert list_texts(ada) == ["The ferry leaves at nine."]
    assert not is_on_disk(home, "The safe is")


def test_long_chain_does_not_exhaust_the_stack(ada):
    fields = {"kind": MemoryKind.FACT, "origin": Origin.PERSON, "at": clock.now(), "recorded_at": clock.now()}
    with begin_write(ada.entity_context.entity_store, Actor.PERSON) as writer:
        writer.add_items(
            MemoryContent(
                id=f"{index:06}",
                text=f"The count is {index}.",
                supersedes=f"{index - 1:06}" if index else None,
                **fields,
            )
            for index in range(400)
        )
    assert ada.forget("000000") == 400


def test_loser_of_a_conflict_is_not_a_version(ada):
    loser = ada.remember("The gate opens at six.")
    winner = ada.remember("The gate opens at seven.")
    effect = HideMemory(memory=loser.id, status=MemoryStatus.SUPERSEDED, successor=winner.id)
    plan = ChangePlan(kind=ChangeKind.CONFLICT, memories=(loser.id, winner.id), reason="", effects=(effect,))
    proposal = create_proposal_record(ada.entity_context.entity_store, plan, queued=True)
    with begin_write(ada.entity_context.entity_store, Actor.DREAM) as writer:
        writer.add_items([proposal])
        writer.set_field(proposal.id, RECORD_STATUS_FIELD, ProposalStatus.WAITING)
    ada.review.accept(proposal.id)
    assert ada.memory(loser.id).status == MemoryStatus.SUPERSEDED
    assert [memory.id for memory in ada.preview_forget(loser.id)] == [loser.id]
    assert ada.forget(winner.id) == 1
    assert list_texts(ada) == [loser.text]


@pytest.mark.parametrize("reason", ["pin", "outside", "audience"])
def test_forgetting_a_rejected_correction_keeps_the_original(ada, reason):
    original = ada.remember(VERSIONS[0], pinned=reason == "pin")
    agent = ada.as_agent("team" if reason == "audience" else None)
    correction = agent.remember(
        VERSIONS[1], supersedes=original.id, origin="outside" if reason == "outside" else "agent"
    )
    assert len(ada.preview_forget(original.id)) == 2
    assert ada.forget(correction.id) == 1
    assert [memory.id for memory in ada.memories()] == [original.id]


def test_tombstone_without_versions_keeps_them_when_it_is_replayed(ada):
    memory_ids = store_versions(ada, VERSIONS)
    backup_path = backups.create_backup(ada.entity_context.entity_store.database.path, BackupReason.MANUAL)
    assert ada.forget(memory_ids[1], keep_versions=True) == 1
    backup = Store(backup_path, is_copy=True)
    backup_memories = backup.get_entity_store(LOCAL_WORKSPACE, "ada").list_memories(MemoryFilter(status=None))
    assert [memory.text for memory in backup_memories] == list_texts(ada) == VERSIONS[::2]
    backup.close()
    assert ada.forget(memory_ids[2]) == 2  # across the gap


def test_preview_lists_versions_and_derived_memories_and_changes_nothing(ada):
    lesson = "Rehearse every migration on a copy first."
    ada.remember("The migration locked the bookings table.", "insight", lesson=lesson)
    ada.remember("A rehearsal caught the slow migration.", "insight", lesson=lesson)
    ada.dream(only=["embeddings", "wisdom"])
    first = ada.memory(ada.entity_context.entity_store.resolve_memory(ada.memories("wisdom")[0].id).sources[0])
    edited = ada.edit(first.id, "The migration locked the fares table.")
    position = ada.entity_context.entity_store.get_position()
    affected = [(memory.relation, memory.text) for memory in ada.preview_forget(edited.id[:8])]
    assert affected == [("requested", edited.text), ("version", first.text), ("derived", lesson)]
    assert ada.entity_context.entity_store.get_position() == position
    with pytest.raises(PermissionDeniedError):
        ada.as_agent().preview_forget(edited.id)


def test_dry_run_lists_what_the_command_would_erase(cli, ada):
    memory_ids = store_versions(ada, VERSIONS)
    assert all(text in cli("forget", memory_ids[0], "--dry-run", "--yes") for text in VERSIONS)
    assert [memory["id"] for memory in cli("forget", memory_ids[0], "--dry-run", "--json")] == memory_ids
    assert cli("forget", memory_ids[0], "--yes", "--json")["forgotten"] == 3


def test_session_title_stays_until_the_last_memory_of_its_session_is_forgotten(ada, home):
    session = {"session": "Selling the orchard", "session_id": "orchard1"}
    first, second = (ada.remember(text, "trace", **session) for text in ("What is it worth?", "Ask a surveyor."))
    backups.create_backup(ada.entity_context.entity_store.database.path, BackupReason.MANUAL)
    ada.dream()
    ada.forget(first.id)
    assert (
        ada.entity_context.entity_store.resolve_record(SESSION_RECORD, "orchard1").body["name"] == "Selling the orchard"
    )
    ada.forget(second.id)
    assert not is_on_disk(home, "Selling the orchard")
