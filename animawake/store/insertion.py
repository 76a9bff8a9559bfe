"""Appends entries to the change log and inserts their content. Only `Writer` calls it, with an unfiltered store."""

import secrets
from collections.abc import Sequence

from sqlalchemy import Table, insert, update

from animawake.store import queries, tables, tombstones
from animawake.store.entity_store import EntityStore
from animawake.store.enums import MemoryStatus, RecordStatus
from animawake.store.items import (
    Change,
    Content,
    MemoryContent,
    RecordContent,
    get_content_hash,
    get_topic,
    list_referenced_ids,
)

_INITIAL_STATE_COLUMNS: dict[Table, dict[str, object]] = {
    tables.memories: {"status": MemoryStatus.CURRENT, "state": {}, "pinned": False},
    tables.records: {"status": RecordStatus.CURRENT, "state": {}},
}


def append_changes(entity_store: EntityStore, changes: Sequence[Change]) -> int:
    """Append `changes`, of which there is at least one, and return the position of the first."""
    database = entity_store.database
    database.execute_write(queries.ADVANCE_POSITION, [{"entity_key": entity_store.key, "by": len(changes)}])
    first_position = entity_store.get_position() - len(changes) + 1
    local_columns = {"entity": entity_store.key, "stamp": secrets.randbits(31)}
    rows = [
        {**vars(change), **local_columns, "position": position}
        for position, change in enumerate(changes, first_position)
    ]
    database.execute_write(insert(tables.changes), rows)
    return first_position


def store_items(entity_store: EntityStore, positioned_items: Sequence[tuple[int, Content]]) -> None:
    """Store each item with its change log position. Of two contents for one id, the lower hash wins."""
    items = [item for _, item in positioned_items]
    existing: dict[str, Content] = {
        **entity_store.get_memories(item.id for item in items if isinstance(item, MemoryContent)),
        **entity_store.get_records(item.id for item in items if isinstance(item, RecordContent)),
    }
    new_rows: dict[Table, dict[str, dict[str, object]]] = {tables.memories: {}, tables.records: {}}
    winners: dict[str, Content] = {}
    for position, item in positioned_items:
        previous = winners.get(item.id) or existing.get(item.id)
        if previous and get_content_hash(previous) <= get_content_hash(item):
            continue
        winners[item.id] = item
        table = tables.memories if isinstance(item, MemoryContent) else tables.records
        if item.id in existing:
            statement = update(table).where(table.c.entity == entity_store.key, table.c.id == item.id)
            entity_store.database.execute_write(statement.values(item.model_dump()))
            tombstones.delete_caches(entity_store, [item.id])
        else:
            local_columns = {"entity": entity_store.key, "position": position}
            new_rows[table][item.id] = {**item.model_dump(), **_INITIAL_STATE_COLUMNS[table], **local_columns}
    for table, rows in new_rows.items():
        entity_store.database.execute_write(insert(table), list(rows.values()))
    tombstones.delete_mentions(entity_store, [existing[item_id] for item_id in winners if item_id in existing])
    mentions = [
        {"entity": entity_store.key, "memory": memory_id, "by": item.id, "topic": get_topic(item), "at": item.at}
        for item in winners.values()
        for memory_id in dict.fromkeys(list_referenced_ids(item))
    ]
    entity_store.database.execute_write(insert(tables.mentions), mentions)
