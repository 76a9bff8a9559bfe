"""The local state of notes sources, as far as the store needs it to erase a note's path from itself or a backup."""

import json
from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePosixPath
from typing import TypedDict

from animawake.store import tables
from animawake.store.entity_store import EntityStore
from animawake.store.fields import NOTE_PATH_DETAIL, NOTE_SOURCE_DETAIL
from animawake.store.items import derive_id
from animawake.store.keys import LocalKey

type StoredChunks = Sequence[Sequence[str]]  # for each chunk: its memory id, its location and its text fingerprint

STORED_CHUNKS_PREFIX = LocalKey[StoredChunks]("taken:")


class _ListingData(TypedDict):
    """The fields of a source's listing that contain paths."""

    unread: list[str]
    gone: dict[str, str | None]  # the old path, and the new one if the note was moved
    stamps: dict[str, object]
    pages: dict[str, object]


def get_listing_key(source_name: str) -> LocalKey[str]:
    """Return the key of the last directory listing of `source_name`, which is stored as JSON text."""
    return LocalKey(f"listing:{source_name}")


def get_stored_chunks_key(source_name: str, path: str = "") -> LocalKey[StoredChunks]:
    """Return the key of a note's stored chunks, or with no `path` the prefix of all such keys."""
    return LocalKey(f"{STORED_CHUNKS_PREFIX}{source_name}:{path}")


def get_forgotten_key(source_name: str, path: str = "") -> LocalKey[StoredChunks]:
    """Return the key that replaces `get_taken_key` once all of a note's chunks are forgotten. It contains no name."""
    return LocalKey(f"forgotten:{derive_id(source_name)}:{path and derive_id(path)}")


def find_stored_paths(entity_store: EntityStore, source_name: str) -> set[str]:
    """Return the path of each note of `source_name` that has a memory of any status."""
    details = tables.memories.c.details
    query = entity_store.build_select(tables.memories, details[NOTE_PATH_DETAIL].as_string()).distinct()
    query = query.where(details[NOTE_SOURCE_DETAIL].as_string() == source_name)
    return {path for (path,) in entity_store.database.fetch_rows(query) if path}


def erase_paths(
    entity_store: EntityStore, source_name: str, paths: Collection[str], stored_paths: Collection[str]
) -> None:
    """Remove `paths` from the local state, with each of their directories that contains none of `stored_paths`."""
    local_state = entity_store.local_state
    for path in paths:
        chunks_key = get_stored_chunks_key(source_name, path)
        if chunks := local_state.get_value(chunks_key):
            local_state.set_values({chunks_key: None, get_forgotten_key(source_name, path): chunks})
    listing_key = get_listing_key(source_name)
    if not (serialized := local_state.get_value(listing_key)):
        return
    directories = tuple(_list_directories(paths) - _list_directories(stored_paths))

    def is_erased(path: str | None) -> bool:
        return path is not None and (path in paths or path.startswith(directories))

    def omit_erased[T](values: Mapping[str, T]) -> dict[str, T]:
        return {path: value for path, value in values.items() if not is_erased(path)}

    listing: _ListingData = json.loads(serialized)
    listing["unread"] = []
    listing["gone"] = {old: new for old, new in omit_erased(listing["gone"]).items() if not is_erased(new)}
    listing["stamps"] = omit_erased(listing["stamps"])
    listing["pages"] = omit_erased(listing["pages"])
    local_state.set_value(listing_key, json.dumps(listing))


def _list_directories(paths: Collection[str]) -> set[str]:
    return {f"{directory}/" for path in paths for directory in PurePosixPath(path).parents[:-1]}
