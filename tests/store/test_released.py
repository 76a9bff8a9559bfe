"""A store from a released version opens in every later one, with no loss of data."""

import json
from pathlib import Path
from zipfile import ZipFile

import pytest

from animawake import Animawake
from tests.store.released.record import dump_workspace


@pytest.mark.parametrize("version", ["0.1.0"])
def test_released_store_opens_without_data_loss(version, home, model):
    with ZipFile(Path(__file__).with_name("released") / f"{version}.zip") as archive:
        archive.extract("memory.db", home)
        expected = json.loads(archive.read("contents.json"))
    with Animawake() as workspace:
        assert dump_workspace(workspace) == expected
        for entity in workspace.list_entities():
            fact = entity.memories("fact")[0]
            assert fact.id in [hit.id for hit in entity.search(fact.text).results]
            assert entity.memories("wisdom")[0].id[:6] in entity.startup().text
            assert all(entity.dreams.get_detail(dream.id).id for dream in entity.dreams.list())
            assert entity.dream().status == "completed"
