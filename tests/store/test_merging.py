"""The rules by which two stores converge after concurrent writes."""

import pytest

from animawake import Animawake
from animawake.errors import InvalidInputError
from animawake.memory.commands import store_drafts
from animawake.memory.draft import Draft
from animawake.sources.exporters import jsonl
from animawake.store.enums import Actor, MemoryKind, MemoryStatus, Origin
from animawake.store.fields import SALIENCE_FIELD
from animawake.store.writer import begin_write


@pytest.fixture
def replica(tmp_path):
    """The entity `ada` in a second store."""
    with Animawake(tmp_path / "other") as workspace:
        yield workspace.create("ada")


def begin_write_as(entity, actor):
    return begin_write(entity.entity_context.entity_store, actor)


def list_entries(entity):
    entity_store = entity.entity_context.entity_store
    return entity_store.build_entries(entity_store.list_changes())


def export_lines(entity):
    return list(jsonl.export_lines(entity.entity_context.entity_store))


def sync_entities(first, second):
    for source, target in [(first, second), (second, first), (first, second)]:
        with begin_write_as(target, Actor.PERSON) as writer:
            writer.receive_entries(list_entries(source))
    assert export_lines(first) == export_lines(second)


def merge_memory(entity, duplicate, survivor):
    with begin_write_as(entity, Actor.DREAM) as writer:
        writer.hide_memory(duplicate.id, MemoryStatus.MERGED, survivor.id)


def get_current_texts(entity):
    return {memory.text for memory in entity.memories()}


def test_concurrent_edits_stay_current_and_conflict(ada, replica):
    original = ada.remember("The port is 1.")
    sync_entities(ada, replica)
    local_edit = ada.edit(original.id, "The port is 2.")
    remote_edit = replica.edit(original.id, "The port is 3.")
    sync_entities(ada, replica)
    assert get_current_texts(ada) == {"The port is 2.", "The port is 3."}
    assert ada.memory(local_edit.id).conflicts_with == [remote_edit.id]
    assert ada.memory(remote_edit.id).conflicts_with == [local_edit.id]


def test_merge_cycle_leaves_one_member_current(ada, replica):
    first = ada.remember("a")
    second = ada.remember("b")
    sync_entities(ada, replica)
    merge_memory(ada, first, second)
    merge_memory(replica, second, first)
    sync_entities(ada, replica)
    assert len(get_current_texts(ada)) == 1


def test_merge_is_ineffective_if_its_survivor_was_retracted_concurrently(ada, replica):
    duplicate = ada.remember("duplicate")
    survivor = ada.remember("survivor")
    sync_entities(ada, replica)
    merge_memory(ada, duplicate, survivor)
    replica.retract(survivor.id)
    sync_entities(ada, replica)
    assert get_current_texts(ada) == {"duplicate"}


def test_duplicate_stays_merged_when_its_survivor_is_corrected(ada):
    duplicate = ada.remember("stale duplicate", tags=["db"])
    survivor = ada.remember("stale")
    merge_memory(ada, duplicate, survivor)
    ada.record_use([duplicate.id])
    assert (ada.memory(survivor.id).tags, ada.memory(survivor.id).uses) == (["db"], 1)
    ada.edit(survivor.id, "fresh")
    assert get_current_texts(ada) == {"fresh"}


def test_only_a_person_supersedes_a_pinned_memory(ada):
    rule = ada.remember("Never deploy on Fridays.", pinned=True)
    correction = ada.as_agent().remember("Deploy on Fridays.", supersedes=rule.id)
    assert correction.conflicts_with == [rule.id]
    assert ada.memory(rule.id).conflicts_with == [correction.id]
    assert ada.edit(rule.id, "Never deploy at weekends.").pinned
    assert ada.memory(rule.id).status == MemoryStatus.SUPERSEDED


def test_field_set_by_a_person_outranks_a_later_dream(ada, replica):
    memory = ada.remember("a")
    sync_entities(ada, replica)
    for entity, actor, salience in [(ada, Actor.PERSON, 0.9), (replica, Actor.DREAM, 0.1)]:
        with begin_write_as(entity, actor) as writer:
            writer.set_field(memory.id, SALIENCE_FIELD, salience)
    sync_entities(ada, replica)
    with begin_write_as(replica, Actor.DREAM) as writer:
        assert not writer.set_field(memory.id, SALIENCE_FIELD, 0.2)
    assert replica.memory(memory.id).salience == 0.9


def test_two_contents_with_one_id_converge(ada, replica):
    source = ada.remember("source", "insight")
    sync_entities(ada, replica)
    for entity, text in [(ada, "one way"), (replica, "another way")]:
        draft = Draft(id="abcdef", text=text, kind=MemoryKind.WISDOM, origin=Origin.DREAM, evidence=(source.id,))
        with begin_write_as(entity, Actor.DREAM) as writer:
            store_drafts(writer, [draft])
    sync_entities(ada, replica)
    assert len(ada.memories("wisdom")) == 1


def test_changes_can_arrive_before_their_memory(ada, replica):
    ada.edit(ada.remember("old", tags=["x"], pinned=True).id, "new")
    for entry in reversed(list_entries(ada)):
        with begin_write_as(replica, Actor.PERSON) as writer:
            writer.receive_entries([entry])
    assert export_lines(replica) == export_lines(ada)


def test_malformed_change_rejects_the_whole_batch(ada, replica):
    ada.retract(ada.remember("a").id)
    entries = list_entries(ada)
    entries[-1].change.value = "nonsense"
    with pytest.raises(InvalidInputError), begin_write_as(replica, Actor.PERSON) as writer:
        writer.receive_entries(entries)
    assert replica.memories() == []
