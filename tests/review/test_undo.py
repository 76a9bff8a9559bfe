"""Previewing and undoing dreams."""

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from animawake import Animawake
from animawake.errors import NotFoundError
from animawake.store import tables
from tests.review.helpers import CONFLICTING_TEXTS, DUPLICATE_TEXTS, sync_entities

MEMORIES = [
    *((text, {}) for text in (*CONFLICTING_TEXTS, DUPLICATE_TEXTS[0], "Ines never eats fish.")),
    ("Corwin owns the billing module.", {"tags": ["team"]}),
    ("The billing module is owned by Corwin.", {"pinned": True}),
    ("The restore failed.", {"kind": "insight", "lesson": "Test a backup by restoring it."}),
    ("Last night's dump was empty.", {"kind": "insight", "lesson": "Test every backup by restoring it."}),
    ("The archive was corrupt.", {"kind": "insight", "lesson": "Always test backups by restoring them."}),
    ("Bea writes careful database migrations.", {"kind": "observation", "about": "bea"}),
    ("We booked the camping trip to the lakes for August.", {"kind": "trace", "session_id": "1" * 20}),
    ("My back still hurts from the camping trip, so I saw a doctor.", {"kind": "trace", "session_id": "2" * 20}),
]
DAYS = st.lists(st.lists(st.sampled_from(MEMORIES), min_size=3, max_size=10), min_size=1, max_size=2)


def get_visible_state(entity):
    """Return the entity's memories, some search responses and its startup text."""
    responses = [entity.search(query).model_dump() for query in ("staging port", "backups", "camping trip")]
    return [memory.model_dump() for memory in entity.memories()], responses, entity.startup().text


def fetch_stored_rows(entity):
    entity_store = entity.entity_context.entity_store
    return [
        entity_store.database.fetch_rows(entity_store.build_select(table))
        for table in (tables.changes, tables.records, tables.local_state)
    ]


def list_links_and_tags(entity):
    memories = [memory for memory in entity.memories() if memory.kind != "reflection"]
    return [(memory.id, memory.conflicts_with, memory.tags) for memory in memories]


@settings(max_examples=4, phases=[Phase.generate])  # an example runs several dreams, so shrinking is too slow
@given(days=DAYS)
def test_a_preview_changes_nothing_and_undo_restores_the_visible_state(clock, model, workspace, days):
    entity = workspace.create(f"ada-{len(workspace.list_entities())}")
    for index, day in enumerate(days):
        if index:
            entity.dream()
        for text, fields in day:
            entity.remember(text, **fields)
        clock.advance(days=8)
    original_state = get_visible_state(entity)
    original_links_and_tags = list_links_and_tags(entity)
    original_rows = fetch_stored_rows(entity)

    preview = entity.dream(preview=True)
    assert get_visible_state(entity) == original_state
    assert fetch_stored_rows(entity) == original_rows

    dream = entity.dream()
    assert dream.status == "completed"
    changes = entity.dreams.list_changes(dream.id)
    assert sorted(change.step for change in changes) == sorted(change.step for change in preview.changes)
    assert entity.dreams.undo(dream.id).left == []
    assert get_visible_state(entity) == original_state

    clock.advance(days=1)
    entity.dream()
    assert list_links_and_tags(entity) == original_links_and_tags


def test_an_undone_wisdom_is_searchable_once_restored(ada, run_dream):
    for text, fields in MEMORIES[6:9]:
        ada.remember(text, **fields)
    dream = run_dream("wisdom")
    [wisdom] = ada.memories("wisdom")
    ada.dreams.undo(dream.id)
    assert wisdom.id not in [result.id for result in ada.search("backups").results]
    ada.restore(wisdom.id)
    assert wisdom.id in [result.id for result in ada.search("backups").results]


def test_a_single_change_can_be_undone(ada, remember_texts, run_dream):
    _, fish_id, _, port_id = remember_texts(*DUPLICATE_TEXTS, CONFLICTING_TEXTS[0], CONFLICTING_TEXTS[0])
    dream = run_dream()
    [merge] = [change for change in ada.dreams.list_changes(dream.id) if change.subject == fish_id]
    assert ada.dreams.undo(dream.id, merge.id[:8]).undone == 1
    assert ada.dreams.undo(dream.id, merge.id).undone == 0
    run_dream()
    assert (ada.memory(fish_id).status, ada.memory(port_id).status) == ("current", "merged")
    undone_changes = [change for change in ada.dreams.list_changes(dream.id) if change.undone]
    assert [change.subject for change in undone_changes if change.text == DUPLICATE_TEXTS[0]] == [fish_id]
    with pytest.raises(NotFoundError):
        ada.dreams.undo(dream.id, "")


def test_undo_skips_and_reports_a_later_edit(ada, remember_texts, run_dream):
    _, duplicate_id = remember_texts(*DUPLICATE_TEXTS)
    dream = run_dream()
    ada.restore(duplicate_id)
    ada.retract(duplicate_id)
    [skipped] = ada.dreams.undo(dream.id).left
    assert (skipped.subject, skipped.reason) == (duplicate_id, "its status was changed again, by a person")
    assert ada.memory(duplicate_id).status == "archived"


@pytest.mark.parametrize("syncs_before_undo", [True, False])
def test_undo_takes_effect_on_a_replica_whose_dream_made_the_same_changes(
    ada, remember_texts, run_dream, tmp_path, syncs_before_undo
):
    remember_texts(*DUPLICATE_TEXTS, *CONFLICTING_TEXTS)
    with Animawake(tmp_path / "other") as other_workspace:
        replica = other_workspace.create("ada")
        sync_entities(ada, replica)
        dream = run_dream()
        replica.dream(only=["embeddings", "reconcile"])
        if syncs_before_undo:
            sync_entities(ada, replica)
        ada.dreams.undo(dream.id)
        sync_entities(ada, replica)
        replica.dream(only=["reconcile"])
        for entity in (ada, replica):
            assert [memory.conflicts_with for memory in entity.memories()] == [[]] * 4
            assert entity.review.list() == []
