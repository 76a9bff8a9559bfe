"""The SQL of sync: ranges of the change log, and the sync state of all entities."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import select
from sqlalchemy.exc import StatementError

from animawake.errors import AnimawakeError
from animawake.store.entity_store import EntityStore
from animawake.store.fields import SYNC_STATE_KEY, SyncStateData
from animawake.store.items import Change
from animawake.store.store import LOCAL_WORKSPACE, Store
from animawake.store.tables import changes, entities, local_state


def list_changes(
    entity_store: EntityStore,
    *,
    after_position: int,
    excluded_positions: range,
    limit: int,
    end_position: int | None = None,
    topic: str | None = None,
) -> list[Change]:
    """Return them in change log order. `end_position` is inclusive."""
    conditions = []
    if end_position is not None:
        conditions.append(changes.c.position <= end_position)
    if topic is not None:
        conditions.append(changes.c.topic == topic)
    if excluded_positions:
        conditions.append(~changes.c.position.between(excluded_positions[0], excluded_positions[-1]))
    return entity_store.select_changes(*conditions, after=after_position, limit=limit)


def get_stamp(entity_store: EntityStore, position: int) -> int:
    """Return the random stamp of the change at `position`, or -1 if there is none."""
    query = entity_store.build_select(changes, changes.c.stamp).where(changes.c.position == position)
    stamp: int | None = entity_store.database.fetch_scalar(query)
    return -1 if stamp is None else stamp


def list_sync_states(store: Store) -> list[tuple[EntityStore, int, SyncStateData]]:
    """Return each local entity that syncs, with its last change log position and its sync state, ordered by name."""
    query = select(entities, local_state.c.value).join_from(entities, local_state).order_by(entities.c.name)
    rows = store.fetch_rows(query.where(entities.c.workspace == LOCAL_WORKSPACE, local_state.c.key == SYNC_STATE_KEY))
    return [(EntityStore(store, row.key, LOCAL_WORKSPACE, row.name), row.position, row.value) for row in rows]


@contextmanager
def replace_statement_errors(replacement: AnimawakeError) -> Iterator[None]:
    """Raise `replacement` if the database rejects a statement, since its own error may quote the values."""
    try:
        yield
    except StatementError:
        raise replacement from None
