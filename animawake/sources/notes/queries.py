"""The SQL of notes sources."""

from collections.abc import Iterable

from animawake.store import tables
from animawake.store.entity_store import EntityStore
from animawake.store.fields import NOTE_PATH_DETAIL, NOTE_SOURCE_DETAIL


def find_note_memory_ids(entity_store: EntityStore, source_name: str, paths: Iterable[str]) -> set[str]:
    """Return the ids of the memories, of any status, that came from the notes at `paths`."""
    column = tables.memories.c
    query = entity_store.build_select(tables.memories, column.id)
    query = query.where(column.details[str(NOTE_SOURCE_DETAIL)].as_string() == source_name)
    path_column = column.details[str(NOTE_PATH_DETAIL)].as_string()
    return {row.id for row in entity_store.fetch_rows_in(query, path_column, paths)}
