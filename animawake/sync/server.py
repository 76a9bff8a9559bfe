"""The server's half of a sync. It keeps no state about a device, so a lost response costs only a retry."""

from animawake.errors import InvalidInputError
from animawake.memory.duplicates import merge_duplicate_wisdoms
from animawake.store.entity_store import EntityStore
from animawake.store.enums import Actor
from animawake.store.fields import PROGRESS_KEY
from animawake.store.writer import Writer
from animawake.sync import queries
from animawake.sync.batch import Batch, begin_receive
from animawake.sync.protocol import Cursor, EntitySyncRequest, EntitySyncResponse


def handle_sync_request(entity_store: EntityStore, request: EntitySyncRequest, batch: Batch) -> EntitySyncResponse:
    """Store the entries of `request`, and return those that the device lacks, as far as they fit in `batch`."""
    is_restarted = request.seen is not None and request.seen != _get_cursor(entity_store, request.seen.position)
    received_positions = _receive_entries(entity_store, request) if request.entries else range(0)
    start_position = 0 if is_restarted else request.pulled
    end_position = entity_store.get_position()
    entries, reached_position = batch.take_entries(entity_store, start_position, end_position, received_positions)
    return EntitySyncResponse(
        entries=entries,
        through=reached_position,
        head=_get_cursor(entity_store, end_position),
        restarted=is_restarted,
        progress=entity_store.local_state.get_value(PROGRESS_KEY),
    )


def _receive_entries(entity_store: EntityStore, request: EntitySyncRequest) -> range:
    """Return the change log positions of the new entries, which needn't be sent back."""
    malformed_error = InvalidInputError(
        f"A change to {entity_store.name!r} is malformed, so none was stored", "upgrade the device"
    )
    with begin_receive(entity_store, malformed_error) as writer:
        first_position = entity_store.get_position() + 1
        new_count = writer.receive_entries(request.entries)
        if request.last:  # until then, a wisdom may lack some of its evidence
            merge_duplicate_wisdoms(Writer(entity_store, Actor.DREAM, cause="wisdom"))
    return range(first_position, first_position + new_count)


def _get_cursor(entity_store: EntityStore, position: int) -> Cursor:
    return Cursor(position=position, stamp=queries.get_stamp(entity_store, position))
