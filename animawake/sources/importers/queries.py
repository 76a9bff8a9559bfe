"""The importer's SQL."""

from collections.abc import Iterable

from animawake.store import queries, tables
from animawake.store.entity_store import EntityStore
from animawake.store.keys import LocalKey


def get_local_values[T](entity_store: EntityStore, keys: Iterable[LocalKey[T]]) -> dict[LocalKey[T], T]:
    """Return the local state of those of `keys` that are set, without reading their whole family."""
    rows = entity_store.execute_in_batches(queries.prepare_lookup(tables.local_state, "key"), keys)
    return {LocalKey(row.key): row.value for row in rows}
