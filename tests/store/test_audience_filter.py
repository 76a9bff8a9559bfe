"""Every `EntityStore` read applies the caller's audiences, unless it opts out. The data is fictional."""

from contextlib import closing
from dataclasses import replace
from typing import TypedDict

import pytest

from animawake import clock
from animawake.errors import NotFoundError
from animawake.memory.commands import store_drafts
from animawake.memory.draft import Draft
from animawake.memory.views import build_memory_views
from animawake.store import tables
from animawake.store.enums import Actor, MemoryKind, Origin
from animawake.store.fields import EVIDENCE_FIELD
from animawake.store.filters import MemoryFilter
from animawake.store.items import MEMORY_TOPIC
from animawake.store.record_types import NoFields, RecordType
from animawake.store.store import LOCAL_WORKSPACE, Store
from animawake.store.writer import begin_write


class SummaryPrivate(TypedDict):
    text: str


SUMMARY_RECORD = RecordType[NoFields, SummaryPrivate]("summary")
AUDIENCES_BY_ID = {"public1": None, "crew001": "crew", "harbor1": "harbor"}
MEMORY_IDS = list(AUDIENCES_BY_ID)
RECORD_IDS = [f"about{memory_id}" for memory_id in MEMORY_IDS]

# Each returns the ids of the memories that it can read.
MEMORY_READS = {
    "list_memories": lambda store: list_ids(store.list_memories(MemoryFilter())),
    "list_memories_by": lambda store: list_ids(store.list_memories_by("id", MEMORY_IDS)),
    "get_memories": lambda store: store.get_memories(MEMORY_IDS),
    "get_memories_in_order": lambda store: list_ids(store.get_memories_in_order(MEMORY_IDS)),
    "resolve_memory": lambda store: [memory_id for memory_id in MEMORY_IDS if can_resolve(store, memory_id)],
    "select_memories": lambda store: list_ids(store.select_memories()),
    "build_select": lambda store: list_ids(store.database.fetch_rows(store.build_select(tables.memories))),
    "find_hidden_ids": lambda store: set(MEMORY_IDS) - store.find_hidden_ids(MEMORY_IDS),
    "list_changes": lambda store: list_memory_subjects(store.list_changes()),
    "select_changes": lambda store: list_memory_subjects(store.select_changes()),
    "get_history": lambda store: list_memory_subjects(store.get_history(MEMORY_IDS)),
    "build_entries": lambda store: list_ids(entry.memory for entry in build_all_entries(store) if entry.memory),
}
MEMORY_COUNTS = {
    "count_memories": lambda store: store.count_memories(MemoryFilter()),
    "count_memories_by_kind": lambda store: store.count_memories_by_kind()[MemoryKind.TRACE],
    "count_rows": lambda store: store.count_rows(tables.memories),
}
RECORD_READS = {
    "list_records": lambda store: store.list_records(SUMMARY_RECORD),
    "select_records": lambda store: store.select_records(SUMMARY_RECORD),
    "get_records": lambda store: store.get_records(RECORD_IDS).values(),
    "get_records_of_type": lambda store: store.get_records_of_type(SUMMARY_RECORD, RECORD_IDS).values(),
    "resolve_record": lambda store: [store.resolve_record(SUMMARY_RECORD, record_id) for record_id in RECORD_IDS],
    "build_entries": lambda store: [
        entry.record for entry in build_all_entries(store) if entry.change.topic == SUMMARY_RECORD
    ],
}

for_each_reader = pytest.mark.parametrize(
    ("audiences", "expected_ids"), [([], {"public1"}), (["crew"], {"public1", "crew001"})], ids=["none", "crew"]
)


def list_ids(items):
    return [item.id for item in items]


def list_memory_subjects(changes):
    return [change.subject for change in changes if change.topic == MEMORY_TOPIC]


def build_all_entries(entity_store):
    return entity_store.build_entries(entity_store.without_audience_filter().list_changes())


def can_resolve(entity_store, memory_id):
    try:
        return bool(entity_store.resolve_memory(memory_id))
    except NotFoundError:
        return False


def create_filtered_store(entity_store, audiences):
    return replace(entity_store, audiences=frozenset(audiences))


@pytest.fixture(scope="module")
def database():
    with closing(Store(None)) as store:
        yield store


@pytest.fixture(scope="module")
def entity_store(database):
    """One memory for each audience, and for each a record whose private body is that memory's id."""
    entity_store = database.create_entity(LOCAL_WORKSPACE, "ada")
    with begin_write(entity_store, Actor.PERSON) as writer:
        for record_id, (memory_id, audience) in zip(RECORD_IDS, AUDIENCES_BY_ID.items(), strict=True):
            store_drafts(writer, [Draft(id=memory_id, text=memory_id, audience=audience, tags=("ferry",))])
            record = SUMMARY_RECORD.create_record(
                record_id, clock.now(), body={}, memory_ids=["public1", memory_id], private={"text": memory_id}
            )
            writer.add_items([record])
    return entity_store


@for_each_reader
@pytest.mark.parametrize("method", MEMORY_READS)
def test_read_omits_memories_of_other_audiences(entity_store, method, audiences, expected_ids):
    filtered_store = create_filtered_store(entity_store, audiences)
    assert set(MEMORY_READS[method](filtered_store)) == expected_ids
    assert set(MEMORY_READS[method](filtered_store.without_audience_filter())) == set(MEMORY_IDS)


@for_each_reader
@pytest.mark.parametrize("method", MEMORY_COUNTS)
def test_count_omits_memories_of_other_audiences(entity_store, method, audiences, expected_ids):
    filtered_store = create_filtered_store(entity_store, audiences)
    assert MEMORY_COUNTS[method](filtered_store) == len(expected_ids)
    assert MEMORY_COUNTS[method](filtered_store.without_audience_filter()) == len(MEMORY_IDS)


@for_each_reader
@pytest.mark.parametrize("method", RECORD_READS)
def test_read_omits_private_body_that_names_a_hidden_memory(entity_store, method, audiences, expected_ids):
    def read_private_texts(store):
        records = list(RECORD_READS[method](store))
        assert sorted(list_ids(records)) == sorted(RECORD_IDS)
        return {record.private["text"] for record in records if record.private}

    filtered_store = create_filtered_store(entity_store, audiences)
    assert read_private_texts(filtered_store) == expected_ids
    assert read_private_texts(filtered_store.without_audience_filter()) == set(MEMORY_IDS)


def test_hidden_memories_are_detected_only_under_a_filter(entity_store):
    assert create_filtered_store(entity_store, ["crew"]).has_hidden_memories()
    assert not create_filtered_store(entity_store, ["crew", "harbor"]).has_hidden_memories()
    assert not entity_store.has_hidden_memories()


def test_view_omits_hidden_evidence_but_confidence_counts_it(database):
    entity_store = database.create_entity(LOCAL_WORKSPACE, "bo")
    drafts = [Draft(id=memory_id, text=memory_id, audience=audience) for memory_id, audience in AUDIENCES_BY_ID.items()]
    wisdom = Draft(id="wisdom1", text="A lesson.", kind=MemoryKind.WISDOM, origin=Origin.DREAM, evidence=("public1",))
    with begin_write(entity_store, Actor.DREAM) as writer:
        store_drafts(writer, [*drafts, wisdom])
        writer.set_field("wisdom1", EVIDENCE_FIELD.with_suffix("crew001"), True)
    memories = entity_store.get_memories_in_order(["wisdom1"])

    [full_view] = build_memory_views(entity_store, memories)
    [filtered_view] = build_memory_views(create_filtered_store(entity_store, []), memories)

    assert full_view.evidence == ["public1", "crew001"]
    assert filtered_view.evidence == ["public1"]
    assert filtered_view.confidence == full_view.confidence
