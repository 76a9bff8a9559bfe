"""The device's half of a sync: which entities it shares with a server, and how far each has synced."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from animawake.errors import UnavailableError
from animawake.store.entity_store import EntityStore
from animawake.store.fields import PROGRESS_KEY, SYNC_STATE_KEY, SyncStateData
from animawake.store.keys import LocalKey
from animawake.store.record_types import TOMBSTONE_RECORD
from animawake.store.store import Store
from animawake.sync import queries
from animawake.sync.batch import MAX_BATCH_ENTRIES, Batch, begin_receive
from animawake.sync.protocol import Cursor, EntitySyncRequest, EntitySyncResponse, SyncRequest, SyncResponse

_RUNNING_DREAM_STATUS = "dreaming"  # `DreamStatus` is in a package that this one can't import
_RECEIVED_PROGRESS_KEY = LocalKey[dict[str, Any]](PROGRESS_KEY)  # the server's value is stored as it arrives


class SyncState(BaseModel):
    """Stored in the entity's local state, so that it commits with each batch and a restore rolls it back."""

    server: str
    sent: int = 0  # the server has the local change log up to this position
    pulled: int = 0  # the device has the server's up to this position
    seen: Cursor | None = None  # the end of the server's change log in its last response


@dataclass(frozen=True)
class SyncRound:
    """The entry counts of one request and its response."""

    sent: int
    received: int
    remaining: int  # still to transfer, in both directions


@dataclass(frozen=True)
class _PendingUpload:
    """One entity's part of a request that has no response yet."""

    state: SyncState
    request: EntitySyncRequest
    reached_position: int
    end_position: int


def start_sharing(entity_store: EntityStore, server: str) -> None:
    _save_state(entity_store, SyncState(server=server))


def get_unsent_counts(store: Store, server: str) -> dict[EntityStore, int]:
    """Map each entity that is shared with `server` to its number of unsent changes."""
    return {
        entity_store: position - state["sent"]
        for entity_store, position, state in queries.list_sync_states(store)
        if state["server"] == server
    }


def run_sync_rounds(
    entity_stores: Sequence[EntityStore],
    send_request: Callable[[SyncRequest], SyncResponse],
    batch_size: int = MAX_BATCH_ENTRIES,
) -> Iterator[SyncRound]:
    """Sync until both sides have every change. It can be interrupted at any point, and resumed."""
    while entity_stores:
        batch = Batch(batch_size)
        uploads = {entity_store: _prepare_upload(entity_store, batch) for entity_store in entity_stores}
        requests = {entity_store.name: upload.request for entity_store, upload in uploads.items()}
        responses = send_request(SyncRequest(entities=requests)).entities

        received_count = 0
        remaining_counts = {}
        has_advanced = False
        for entity_store, upload in uploads.items():
            response = responses.get(entity_store.name)
            if not response or response.through > response.head.position:
                raise _create_invalid_response_error()
            state, new_count = _apply_response(entity_store, upload, response)
            _store_progress(entity_store, response)
            received_count += new_count
            has_advanced |= state != upload.state
            tombstone_position = entity_store.get_position(TOMBSTONE_RECORD) if new_count else 0
            unsent_count = max(max(upload.end_position, tombstone_position) - state.sent, 0)
            remaining_counts[entity_store] = unsent_count + response.head.position - response.through
        if any(remaining_counts.values()) and not has_advanced:  # or the loop would never end
            raise _create_invalid_response_error()

        sent_count = sum(len(request.entries) for request in requests.values())
        yield SyncRound(sent_count, received_count, sum(remaining_counts.values()))
        entity_stores = [entity_store for entity_store in entity_stores if remaining_counts[entity_store]]


def _prepare_upload(entity_store: EntityStore, batch: Batch) -> _PendingUpload:
    state = SyncState.model_validate(entity_store.local_state.get_value(SYNC_STATE_KEY))
    end_position = entity_store.get_position()
    entries, reached_position = batch.take_entries(entity_store, state.sent, end_position)
    is_last = reached_position == end_position
    request = EntitySyncRequest(seen=state.seen, pulled=state.pulled, entries=entries, last=is_last)
    return _PendingUpload(state, request, reached_position, end_position)


def _apply_response(
    entity_store: EntityStore, upload: _PendingUpload, response: EntitySyncResponse
) -> tuple[SyncState, int]:
    """Store the entries of `response`; return the new sync state, and how many entries were new."""
    sent_position = 0 if response.restarted else upload.reached_position
    state = SyncState(server=upload.state.server, sent=sent_position, pulled=response.through, seen=response.head)
    if not response.entries and state == upload.state:
        return state, 0
    with begin_receive(entity_store, _create_invalid_response_error()) as writer:
        is_all_sent = state.sent == entity_store.get_position()
        new_count = writer.receive_entries(response.entries)
        if is_all_sent:
            state.sent += new_count  # entries from the server needn't be sent back
        _save_state(entity_store, state)
    return state, new_count


def _store_progress(entity_store: EntityStore, response: EntitySyncResponse) -> None:
    """Store the progress of the server's dream, if that is still running."""
    progress = response.progress
    if progress and progress != entity_store.local_state.get_value(_RECEIVED_PROGRESS_KEY):
        dreams = entity_store.get_records([str(progress.get("dream"))]).values()
        if any(dream.status == _RUNNING_DREAM_STATUS for dream in dreams):
            entity_store.local_state.set_value(_RECEIVED_PROGRESS_KEY, progress)


def _save_state(entity_store: EntityStore, state: SyncState) -> None:
    seen = state.seen.model_dump() if state.seen else None
    value = SyncStateData(server=state.server, sent=state.sent, pulled=state.pulled, seen=seen)
    entity_store.local_state.set_value(SYNC_STATE_KEY, value)


def _create_invalid_response_error() -> UnavailableError:
    return UnavailableError(
        "The server's sync response is invalid, so it was discarded", "check the server's log and its version"
    )
