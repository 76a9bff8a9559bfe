"""Statuses are recomputed incrementally, and equal those of a full computation."""

from contextlib import closing

from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import event

from animawake.memory.commands import store_drafts
from animawake.memory.draft import Draft
from animawake.store import merge
from animawake.store.enums import Actor, MemoryStatus, Origin
from animawake.store.fields import (
    MEMORY_STATUS_FIELD,
    PINNED_FIELD,
)
from animawake.store.filters import MemoryFilter
from animawake.store.store import LOCAL_WORKSPACE, Store
from animawake.store.writer import begin_write

MEMORY_IDS = [f"memory{index}" for index in range(5)]
ACTIONS = ["merged", "merged", "superseded", "superseded", "archived", "restore", "pin", "unpin", "forget"]
memory_ids = st.sampled_from(MEMORY_IDS)
operations = st.tuples(st.sampled_from(ACTIONS), memory_ids, memory_ids, st.sampled_from([Actor.AGENT, Actor.PERSON]))


def assert_statuses_match_full_computation(entity_store):
    memories = {memory.id: memory for memory in entity_store.list_memories(MemoryFilter(status=None))}
    stored_statuses = {memory.id: (memory.status, memory.ended_at) for memory in memories.values()}
    assert stored_statuses == merge.resolve_statuses(memories)


@settings(max_examples=25)
@given(st.lists(operations, min_size=8, max_size=20), st.randoms(use_true_random=True))
def test_incremental_statuses_equal_a_full_computation(operations, random):
    with closing(Store(None)) as store:
        entity_store = store.create_entity(LOCAL_WORKSPACE, "ada")
        replica = store.create_entity(LOCAL_WORKSPACE, "replica")
        with begin_write(entity_store, Actor.PERSON) as writer:
            store_drafts(
                writer, [Draft(id=memory_id, text=memory_id, origin=Origin.PERSON) for memory_id in MEMORY_IDS]
            )
        for action, memory_id, successor_id, actor in operations:
            with begin_write(entity_store, actor) as writer:
                if action == "forget":
                    for memory in entity_store.get_memories([memory_id] if memory_id == successor_id else []).values():
                        writer.forget_memory(memory)
                elif action in ("pin", "unpin"):
                    writer.set_field(memory_id, PINNED_FIELD, action == "pin" or None)
                elif action == "restore":
                    writer.set_field(memory_id, MEMORY_STATUS_FIELD, None)
                else:
                    writer.hide_memory(memory_id, MemoryStatus(action), None if action == "archived" else successor_id)
            assert_statuses_match_full_computation(entity_store)
        entries = entity_store.build_entries(entity_store.list_changes())
        for entry in random.sample(entries, len(entries)):
            with begin_write(replica, Actor.PERSON) as writer:
                writer.receive_entries([entry])
            assert_statuses_match_full_computation(replica)


def test_query_count_of_a_correction_is_independent_of_chain_length(workspace):
    entity = workspace.create("ada")
    statements = []
    query_counts = []
    event.listen(workspace.store.engine, "before_cursor_execute", lambda *arguments: statements.append(arguments[2]))
    memory = entity.remember("Version 0.", "trace")
    for index in range(1, 30):
        statements.clear()
        memory = entity.edit(memory.id, f"Version {index}.")
        query_counts.append(sum("FROM memory" in statement for statement in statements))
    assert query_counts[-1] == query_counts[2] > 0
