import time

import pytest

from animawake import settings
from animawake.memory.commands import store_drafts
from animawake.memory.draft import Draft
from animawake.store.enums import Actor
from animawake.store.writer import begin_write


@pytest.fixture
def set_time_zone(monkeypatch):
    """A function that sets the local time zone, which starts as UTC."""
    if not hasattr(time, "tzset"):
        pytest.skip("This platform lacks time.tzset.")

    def set_zone(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    set_zone("UTC")
    yield set_zone
    monkeypatch.undo()
    time.tzset()


@pytest.fixture
def missing_embedder(workspace, tmp_path):
    settings.update_settings(workspace.home, "models", embedder=str(tmp_path / "missing"))


@pytest.fixture
def store_texts():
    """A function that stores many texts in one transaction."""

    def store_memories(entity, texts, kind="fact", **fields):
        with begin_write(entity.entity_context.entity_store, Actor.PERSON) as writer:
            return store_drafts(writer, [Draft(text=text, kind=kind, **fields) for text in texts]).memories

    return store_memories


@pytest.fixture
def search_texts(ada):
    """A function that searches `ada`, and returns the texts of the results."""
    return lambda query, limit=10, **filters: [hit.text for hit in ada.search(query, limit, **filters).results]
