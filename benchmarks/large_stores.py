"""Builds a large store from a small one, without embedding anything again."""

from sqlalchemy import insert, literal, select, update

from animawake.store import tables


def replicate_rows(entity_store, factor):
    """Copy the rows of a fresh import under new ids, until there are `factor` times as many."""
    database = entity_store.database
    end_position = entity_store.get_position()
    memories, records, changes, vectors = tables.memories, tables.records, tables.changes, tables.vectors
    original_ids = select(memories.c.id).where(memories.c.position <= end_position)
    id_columns_and_conditions = {
        vectors: (["memory"], vectors.c.memory.in_(original_ids)),
        memories: (["id", "session_id"], memories.c.position <= end_position),
        records: (["id"], (records.c.position <= end_position) & (records.c.kind == "session")),
        changes: (["id", "subject"], (changes.c.position <= end_position) & changes.c.topic.in_(["memory", "session"])),
    }
    for copy_index in range(1, factor):
        for table, (id_columns, is_original) in id_columns_and_conditions.items():
            columns = dict(table.c.items()) | {name: literal(f"{copy_index:03}") + table.c[name] for name in id_columns}
            if "position" in columns:
                columns["position"] = table.c.position + copy_index * end_position
            copies = select(*columns.values()).where(is_original)
            database.execute_write(insert(table).from_select(list(columns), copies))
    database.execute_write(update(tables.entities).values(position=end_position * factor))
