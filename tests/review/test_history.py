"""A memory's history, as the command line and the window show it."""

from animawake.review.history import build_memory_history
from tests.review.helpers import DUPLICATE_TEXTS


def build_window_history(entity, memory_id):
    entity_store = entity.entity_context.entity_store
    return build_memory_history(entity_store, entity_store.resolve_memory(memory_id), for_window=True)


def test_history_has_the_provenance_events_and_sources(ada, remember_texts, run_dream):
    survivor_id, duplicate_id = remember_texts(*DUPLICATE_TEXTS)
    dream = run_dream()
    history = ada.review.history(duplicate_id)
    assert history.why.startswith("A person recorded it on ")
    merge_event = history.events[-1]
    assert (merge_event.action, merge_event.dream) == (f"merged into {survivor_id[:8]}", dream.id)
    assert merge_event.memory_ids == [survivor_id]
    assert [source.id for source in ada.review.history(survivor_id).sources] == [duplicate_id]


def test_history_for_the_window_quotes_memories_instead_of_ids(ada, remember_texts):
    [old_id] = remember_texts("Deploy on Tuesdays.")
    [new_id] = remember_texts("Deploy on Fridays.", supersedes=old_id)
    assert build_window_history(ada, new_id).why.endswith(", to replace “Deploy on Tuesdays.”.")
    assert "superseded by “Deploy on Fridays.”" in build_window_history(ada, old_id).events[-1].action
