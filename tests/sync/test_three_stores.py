"""A state machine of a server and two devices, with network, clock and restore faults. The data is fictional."""

import os
from contextlib import suppress
from datetime import timedelta
from itertools import count

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test
from sqlalchemy import insert

from animawake.api.entity import Entity
from animawake.dream import queue, runner, undo
from animawake.dream.runs import DREAM_RECORD, DreamRequest, DreamStatus
from animawake.errors import AnimawakeError, PermissionDeniedError
from animawake.memory.context import EntityContext
from animawake.paths import AppPaths
from animawake.sources.exporters import jsonl
from animawake.store import tables
from animawake.store.enums import Actor, MemoryKind, MemoryStatus, Origin
from animawake.store.filters import MemoryFilter
from animawake.store.items import compute_fingerprint
from animawake.store.record_types import SESSION_RECORD, TOMBSTONE_RECORD
from animawake.store.store import LOCAL_WORKSPACE, Store
from animawake.store.writer import begin_write
from animawake.sync import client, server
from animawake.sync.batch import Batch
from animawake.sync.protocol import SyncRequest, SyncResponse

SERVER = 0  # a node is the index of a store; the devices are 1 and 2
STEPS = ["embeddings", "wisdom", "fade", "journal"]
LESSONS = ["Back up the database before running a migration.", "Water the seedlings early in the morning."]
EXAMPLE_COUNT = int(os.environ.get("SYNC_EXAMPLES", 12))
ENTITY_TABLES = [table for table in tables.metadata.sorted_tables if "entity" in table.c and table is not tables.tokens]

nodes = st.integers(0, 2)
devices = st.integers(1, 2)
indexes = st.integers(0, 30)
batch_sizes = st.sampled_from([1, 3, 8, 500])
actions = st.sampled_from(["edit", "pin", "unpin", "retract", "restore", "use"])
workspace_numbers = count()


class ConnectionDroppedError(Exception):
    pass


class ThreeStores(RuleBasedStateMachine):
    def __init__(self, server_store, clock):
        super().__init__()
        self.clock = clock
        self.true_time = clock.time
        self.clock_skews = [timedelta(0)] * 3
        self.entity_stores = [server_store.create_entity(f"w{next(workspace_numbers)}", "ada")]
        self.entity_stores += [Store(None).create_entity(LOCAL_WORKSPACE, name) for name in ("ada", "Ada")]
        for entity_store in self.entity_stores[1:]:
            client.start_sharing(entity_store, "the server")
        self.serial_numbers = count()
        self.backup = self.dump_rows(SERVER)
        self.requests = []
        self.ids_seen_on_devices = set()
        self.forget_request_ids = set()
        self.merge_pairs = set()
        self.edit_pairs = set()
        self.source_pairs = set()
        self.wisdom_texts = {}
        self.forgotten_texts = [set(), set(), set()]

    def switch_to(self, node):
        """Set the clock to that of `node`, and return its entity."""
        self.true_time += timedelta(seconds=1)
        self.clock.set(self.true_time + self.clock_skews[node])
        return Entity(EntityContext(self.entity_stores[node], AppPaths.from_environment()), host=None)

    def list_memories(self, node, status=None):
        return self.entity_stores[node].list_memories(MemoryFilter(status=status))

    def get_memory_ids(self, node):
        return {memory.id for memory in self.list_memories(node)}

    def choose_memory(self, node, index, status=None):
        """Return the memory at `index` from the newest, wrapping around."""
        memories = self.list_memories(node, status)
        return memories[-1 - index % len(memories)] if memories else None

    def dump_rows(self, node):
        """Return the entity's rows by table, and its change log position."""
        entity_store = self.entity_stores[node]
        rows = {table: entity_store.database.fetch_rows(entity_store.build_select(table)) for table in ENTITY_TABLES}
        return rows, entity_store.get_position()

    def send_request(self, request):
        """Serialize both `request` and its response, as HTTP does."""
        self.requests.append(request.model_dump_json())
        batch = Batch(self.batch_size)
        responses = {
            name: server.handle_sync_request(self.entity_stores[SERVER], entity_request, batch)
            for name, entity_request in SyncRequest.model_validate_json(self.requests[-1]).entities.items()
        }
        return SyncResponse.model_validate_json(SyncResponse(entities=responses).model_dump_json())

    def run_sync(self, device, send_request, batch_size):
        self.batch_size = batch_size
        list(client.run_sync_rounds([self.switch_to(device).entity_context.entity_store], send_request, batch_size))

    def correct_memory(self, entity, memory_id):
        return entity.edit(memory_id, f"Correction {next(self.serial_numbers)}x stands.")

    def forget_and_check_preview(self, node, memory):
        previewed_ids = {affected.id for affected in self.switch_to(node).preview_forget(memory.id)}
        stored_ids = self.get_memory_ids(node)
        assert self.switch_to(node).forget(memory.id) == len(previewed_ids)
        assert self.get_memory_ids(node) == stored_ids - previewed_ids
        self.forget_request_ids.add(memory.id)
        self.forgotten_texts[node].add(memory.text)

    @initialize()
    def store_shared_memories(self):
        for lesson_index in (0, 0, 1):
            self.store_insight(1, lesson_index)
        self.store_memory(1, "fact")
        self.store_memory(1, "fact")
        self.sync_device(1, 500)
        self.sync_device(2, 500)

    @rule(node=nodes, kind=st.sampled_from(["fact", "trace"]))
    def store_memory(self, node, kind):
        self.switch_to(node).remember(f"Locker {next(self.serial_numbers)}x is in use.", kind, tags=["lockers"])

    @rule(node=nodes, lesson_index=st.integers(0, 1))
    def store_insight(self, node, lesson_index):
        text = f"Incident {next(self.serial_numbers)}x went badly."
        self.switch_to(node).remember(text, "insight", lesson=LESSONS[lesson_index])

    @rule(node=nodes, session=st.integers(0, 2))
    def store_chat_message(self, node, session):
        text = f"Message {next(self.serial_numbers)}x was sent."
        entity = self.switch_to(node)
        entity.remember(text, "trace", session=f"Chat {node}-{session}", session_id=f"chat{node}{session}")

    @rule(node=nodes, index=indexes, action=actions, is_agent=st.booleans())
    def update_memory(self, node, index, action, is_agent):
        entity = self.switch_to(node).as_agent() if is_agent else self.switch_to(node)
        handlers = {
            "edit": lambda memory_id: self.correct_memory(entity, memory_id),
            "pin": entity.pin,
            "unpin": lambda memory_id: entity.pin(memory_id, False),
            "retract": entity.retract,
            "restore": entity.restore,
            "use": lambda memory_id: entity.record_use([memory_id], "helped"),
        }
        if memory := self.choose_memory(node, index):
            with suppress(PermissionDeniedError):
                handlers[action](memory.id)

    @rule(node=nodes, duplicate_index=indexes, survivor_index=indexes)
    def merge_memories(self, node, duplicate_index, survivor_index):
        duplicate = self.choose_memory(node, duplicate_index, MemoryStatus.CURRENT)
        survivor = self.choose_memory(node, survivor_index, MemoryStatus.CURRENT)
        if duplicate != survivor:
            with begin_write(self.switch_to(node).entity_context.entity_store, Actor.DREAM) as writer:
                writer.hide_memory(duplicate.id, MemoryStatus.MERGED, survivor.id)

    @rule(node=nodes, index=indexes)
    def forget_memory(self, node, index):
        if memory := self.choose_memory(node, index):
            self.forget_and_check_preview(node, memory)

    @rule(forgetting_node=nodes, editing_node=nodes, index=indexes, edit_count=st.integers(1, 3))
    def forget_concurrently_edited_memory(self, forgetting_node, editing_node, index, edit_count):
        memory = self.choose_memory(forgetting_node, index)
        if memory and self.entity_stores[editing_node].get_memories([memory.id]):
            memory_id = memory.id
            for _ in range(edit_count):
                memory_id = self.correct_memory(self.switch_to(editing_node), memory_id).id
            self.check_forgotten_memories()  # records the edits
            self.forget_and_check_preview(forgetting_node, memory)

    @rule(node=nodes)
    def run_dream(self, node):
        entity_context = self.switch_to(node).entity_context
        dream_runner = queue.SERVER_RUNNER if node == SERVER else queue.Runner("device", str(node))
        queued = queue.enqueue_dream(entity_context.entity_store, dream_runner, DreamRequest(only=STEPS), limited=False)
        dream = runner.run_dream(entity_context, queued.id)
        assert dream.status == DreamStatus.COMPLETED, dream.steps

    @rule(node=nodes)
    def undo_last_dream(self, node):
        for dream in self.entity_stores[node].list_records(DREAM_RECORD, status=DreamStatus.COMPLETED, limit=1):
            with suppress(AnimawakeError):
                undo.undo_dream(self.switch_to(node).entity_context, dream.id, None)

    @rule(node=nodes, hours=st.sampled_from([-500, -2, 0, 2, 500]))
    def skew_clock(self, node, hours):
        self.clock_skews[node] = timedelta(hours=hours)

    @rule()
    def advance_one_day(self):
        self.true_time += timedelta(days=1)

    @rule(device=devices, batch_size=st.sampled_from([8, 500]))
    def sync_device(self, device, batch_size):
        self.run_sync(device, self.send_request, batch_size)

    @rule(device=devices, batch_size=batch_sizes, response_count=st.integers(0, 2), is_delivered=st.booleans())
    def sync_until_disconnected(self, device, batch_size, response_count, is_delivered):
        """Drop the connection after `response_count` responses. With `is_delivered`, the next request still arrives."""
        request_numbers = count()

        def send_or_disconnect(request):
            if next(request_numbers) < response_count:
                return self.send_request(request)
            if is_delivered:
                self.send_request(request)
            raise ConnectionDroppedError

        with suppress(ConnectionDroppedError):
            self.run_sync(device, send_or_disconnect, batch_size)

    @rule(index=indexes)
    def replay_request(self, index):
        self.send_request(SyncRequest.model_validate_json(self.requests[index % len(self.requests)]))

    @rule()
    def back_up_server(self):
        self.backup = self.dump_rows(SERVER)

    @rule()
    def restore_server(self):
        rows_by_table, position = self.backup
        entity_store = self.entity_stores[SERVER]
        database = entity_store.database
        for table, rows in rows_by_table.items():
            database.execute_write(table.delete().where(table.c.entity == entity_store.key))
            database.execute_write(insert(table), [row._asdict() for row in rows])
        entity_update = tables.entities.update().where(tables.entities.c.key == entity_store.key)
        database.execute_write(entity_update.values(position=position))
        self.forgotten_texts[SERVER].clear()

    @invariant()
    def check_forgotten_memories(self):
        """Assert that nothing forgotten is stored, and record the links between memories for `teardown`."""
        for node, entity_store in enumerate(self.entity_stores):
            memories = self.list_memories(node)
            tombstones = entity_store.list_records(TOMBSTONE_RECORD)
            forgotten_ids = {tombstone.subject for tombstone in tombstones}
            assert not forgotten_ids & {memory_id for memory in memories for memory_id in (memory.id, *memory.sources)}
            chain_ids = {tombstone.subject for tombstone in tombstones if tombstone.body.get("versions")}
            assert not chain_ids & {memory.supersedes for memory in memories}
            if unique_texts := self.forgotten_texts[node] - {*LESSONS}:
                dump = repr(self.dump_rows(node))
                assert not [text for text in unique_texts if text in dump]
            for memory in memories:
                self.record_links(memory)
                if node != SERVER:
                    self.ids_seen_on_devices.add(memory.id)

    def record_links(self, memory):
        self.source_pairs |= {(source_id, memory.id) for source_id in memory.sources}
        if memory.supersedes:
            self.edit_pairs.add((memory.supersedes, memory.id))
        if memory.status == MemoryStatus.MERGED:
            self.merge_pairs.add((memory.id, memory.successor))
        if memory.origin == Origin.DREAM:
            self.wisdom_texts[memory.id] = memory.text

    def find_erasable_ids(self):
        """Return the ids that the forget requests may have erased, directly or through links."""
        links = self.merge_pairs | self.edit_pairs
        links |= {(target, source) for source, target in links}
        links |= self.source_pairs
        texts = self.wisdom_texts
        links |= {(source, target) for source in texts for target in texts if texts[source] == texts[target]}
        erasable_ids = set(self.forget_request_ids)
        while frontier := {target for source, target in links if source in erasable_ids} - erasable_ids:
            erasable_ids |= frontier
        return erasable_ids

    def teardown(self):
        """Sync every node, and assert that they converged and lost only what was forgotten."""
        if not self.requests:
            return
        self.clock_skews = [timedelta(0)] * 3
        for device in (1, 2) * 3:
            self.sync_device(device, 500)
        self.switch_to(SERVER)
        server_export, *device_exports = (list(jsonl.export_lines(store)) for store in self.entity_stores)
        assert device_exports == [server_export, server_export]
        self.forgotten_texts = [self.forgotten_texts[1] | self.forgotten_texts[2]] * 3
        self.check_forgotten_memories()

        entity_store = self.entity_stores[SERVER]
        memories = self.list_memories(SERVER)
        assert self.ids_seen_on_devices - self.find_erasable_ids() <= {memory.id for memory in memories}
        titled_ids = {session.id for session in entity_store.list_records(SESSION_RECORD) if session.body["name"]}
        assert titled_ids <= {memory.session_id for memory in memories}
        fingerprints = {tombstone.body.get("fingerprint") for tombstone in entity_store.list_records(TOMBSTONE_RECORD)}
        dream_texts = [memory.text for memory in memories if memory.origin == Origin.DREAM]
        assert not [text for text in dream_texts if compute_fingerprint(text) in fingerprints]


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_stores_converge_without_losing_memories_or_restoring_forgotten_text(database, request, clock, model):
    store = Store(request.getfixturevalue("database_url") if database == "postgres" else None)
    example_count = EXAMPLE_COUNT if database == "sqlite" else EXAMPLE_COUNT // 3
    machine_settings = settings(max_examples=example_count, stateful_step_count=30, phases=[Phase.generate])
    run_state_machine_as_test(lambda: ThreeStores(store, clock), settings=machine_settings)
    store.close()


@pytest.fixture
def machine(clock, model):
    machine = ThreeStores(Store(None), clock)
    machine.store_shared_memories()
    return machine


def test_restore_is_detected_when_the_same_change_returns_to_the_same_position(machine):
    machine.back_up_server()
    machine.update_memory(1, 0, "use", is_agent=False)
    machine.sync_device(1, 500)
    machine.update_memory(2, 0, "use", is_agent=False)
    machine.sync_device(2, 500)
    machine.sync_device(1, 500)
    machine.restore_server()
    machine.update_memory(SERVER, 0, "use", is_agent=False)
    machine.replay_request(-2)
    machine.teardown()


@pytest.mark.parametrize("batch_size", [1, 500])
def test_sync_merges_duplicate_wisdoms_and_sums_their_uses(machine, batch_size):
    for device in (1, 2):
        machine.store_insight(device, 0)
        machine.run_dream(device)
        machine.switch_to(device).record_use([machine.switch_to(device).memories("wisdom")[0].id], "helped")
    first = machine.switch_to(1).memories("wisdom")[0]
    machine.sync_device(2, batch_size)
    machine.sync_device(1, batch_size)
    [wisdom] = machine.switch_to(1).memories("wisdom")
    assert (wisdom.id, wisdom.uses, len(wisdom.evidence)) == (first.id, 2, 4)


def test_tombstones_are_sent_in_the_first_batch(machine):
    for _ in range(5):
        machine.store_memory(1, "fact")
    machine.forget_memory(1, 5)
    machine.sync_until_disconnected(1, batch_size=1, response_count=1, is_delivered=False)
    assert machine.entity_stores[SERVER].find_forgotten_ids(machine.forget_request_ids) == machine.forget_request_ids


@pytest.mark.parametrize("batch_size", [1, 500])
@pytest.mark.parametrize("sync_order", [(1, 2), (2, 1)])
def test_offline_edit_of_a_forgotten_memory_is_erased_on_every_node(machine, sync_order, batch_size):
    machine.forget_concurrently_edited_memory(forgetting_node=1, editing_node=2, index=0, edit_count=3)
    for device in sync_order * 2:
        machine.sync_device(device, batch_size)
    for node in range(3):
        assert "Correction" not in repr(machine.dump_rows(node))
    machine.teardown()


def test_title_is_erased_when_two_devices_each_forget_half_of_a_session(machine):
    for _ in range(2):
        machine.store_chat_message(1, 0)
    machine.sync_device(1, 500)
    machine.sync_device(2, 500)
    machine.forget_memory(1, 0)
    machine.forget_memory(2, 1)
    machine.teardown()
    for node in range(3):
        assert "Chat 1-0" not in repr(machine.dump_rows(node))


def test_dream_on_another_device_does_not_recreate_a_forgotten_wisdom(machine):
    machine.run_dream(1)
    machine.check_forgotten_memories()  # records the wisdom's text
    machine.forget_memory(1, 0)
    machine.store_insight(2, 0)
    machine.run_dream(2)
    machine.check_forgotten_memories()
    machine.teardown()
    assert not [memory for memory in machine.list_memories(2) if memory.kind == MemoryKind.WISDOM]
