"""Importing files again into a store that version 0.1.0 filled from them."""

import pytest

from animawake import Animawake
from tests.sources.released import samples


def get_memories(entity):
    return {memory.id: memory for memory in entity.memories(limit=1000)}


@pytest.fixture
def directory(ada, tmp_path):
    assert ada.transfer.import_files(samples.EXPORT_PATH).skips == []
    return samples.write_files(tmp_path / "files")


def test_import_adds_exactly_what_release_dropped(ada, directory):
    released_ids = get_memories(ada).keys()
    assert ada.transfer.import_files(directory).skips == []
    new_memories = [memory for memory in get_memories(ada).values() if memory.id not in released_ids]
    assert {
        (memory.text, memory.ref, memory.speaker, memory.project, *memory.audiences, *memory.tags)
        for memory in new_memories
    } == {
        ("Moored", "m", "Ivo", None),
        ("Rigged", None, None, None, "boom"),
        ("Painted\nBoat: Tern", None, None, "slip"),
        ("Painted\nBoat: Tern", None, None, "quay", "crew"),
        ("Painted\nBoat: Skua", None, None, "quay"),
        ("Rows on Sundays", "b.md:1", None, None),
        ("Wren:\nrank: bosun", "wren.md:1", None, None),
        ("Ivo > Work > Duties: Splices rope", "wren.md:16", None, None),
    }
    assert len(new_memories) == 8
    assert len({memory.session_id for memory in get_memories(ada).values() if memory.text == "Moored"}) == 1
    assert ada.transfer.import_files(*sorted(directory.iterdir(), reverse=True)).added == 0


def test_row_of_later_file_does_not_match_released_row(ada, directory, tmp_path):
    ada.transfer.import_files(directory / "rows.csv")
    (tmp_path / "more.csv").write_text("date,project,note,Boat\n03.25.2026,quay,Painted,Gull\n")
    assert ada.transfer.import_files(tmp_path / "more.csv").added == 1


def test_publishing_omits_statement_forgotten_in_released_wording(ada, directory):
    texts = [shared_memory.text for shared_memory in ada.sharing.publish_document(directory / "wren.md")]
    assert "Wren > Work > Duties: Splices rope" in texts
    assert not any(samples.FORGOTTEN_WORD in text or samples.KEY_LINES[0] in text for text in texts)


def test_self_identifying_rows_keep_released_ids(ada, directory, tmp_path):
    """So two devices that import one file, of which one is not upgraded, store one memory for each row."""
    with Animawake(tmp_path / "other") as other_workspace:
        entity = other_workspace.create("ada")
        entity.transfer.import_files(directory)
        released_ids = get_memories(ada).keys()
        texts = {memory.text for memory in get_memories(entity).values() if memory.id in released_ids}
    labels = ("claude code", "codex", "chatgpt", "claude.ai", "service")
    assert texts >= {"Moored", *(samples.get_texts(label)[0] for label in labels)}
