"""Splits a change log into batches, and stores a received batch."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import pydantic_core

from animawake.errors import AnimawakeError, InvalidInputError
from animawake.store.entity_store import EntityStore
from animawake.store.enums import Actor
from animawake.store.items import Entry
from animawake.store.record_types import TOMBSTONE_RECORD
from animawake.store.writer import Writer, begin_write
from animawake.sync import queries

MAX_BATCH_ENTRIES = 2000
MAX_BATCH_BYTES = 4_000_000


@dataclass
class Batch:
    """The remaining capacity of one message, which all its entities share."""

    remaining_entries: int = MAX_BATCH_ENTRIES
    remaining_bytes: int = MAX_BATCH_BYTES
    remaining_tombstones: int = MAX_BATCH_ENTRIES  # in addition to `remaining_entries`

    def take_entries(
        self, entity_store: EntityStore, after_position: int, end_position: int, excluded_positions: range = range(0)
    ) -> tuple[list[Entry], int]:
        """Return the entries after `after_position` that fit, and the position up to which they are complete."""
        entries = []
        reached_position = min(after_position, end_position)
        if after_position < end_position and self.remaining_entries > 0 and self.remaining_bytes > 0:
            changes = queries.list_changes(
                entity_store,
                after_position=after_position,
                end_position=end_position,
                excluded_positions=excluded_positions,
                limit=self.remaining_entries,
            )
            reached_position = end_position if len(changes) < self.remaining_entries else changes[-1].position
            for entry in entity_store.build_entries(changes):
                entries.append(entry)
                self.remaining_entries -= 1
                self.remaining_bytes -= len(pydantic_core.to_json(entry))
                if self.remaining_bytes <= 0:
                    reached_position = entry.change.position
                    break
        if reached_position < end_position and self.remaining_tombstones:  # tombstones are sent ahead of the backlog
            tombstone_changes = queries.list_changes(
                entity_store,
                after_position=reached_position,
                topic=TOMBSTONE_RECORD,
                excluded_positions=excluded_positions,
                limit=self.remaining_tombstones,
            )
            self.remaining_tombstones -= len(tombstone_changes)
            entries += entity_store.build_entries(tombstone_changes)
        return entries, reached_position


@contextmanager
def begin_receive(entity_store: EntityStore, malformed_error: AnimawakeError) -> Iterator[Writer]:
    """Open the transaction that stores a batch. If the batch is malformed, roll back and raise `malformed_error`."""
    try:
        with queries.replace_statement_errors(malformed_error), begin_write(entity_store, Actor.PERSON) as writer:
            yield writer
    except InvalidInputError, OverflowError, ValueError:
        raise malformed_error from None
