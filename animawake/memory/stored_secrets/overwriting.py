"""Redacts in place the two texts that no tombstone covers: an entity's earlier descriptions and a dream's focus."""

from collections.abc import Collection
from pathlib import Path

from animawake.memory.stored_secrets import queries
from animawake.memory.stored_secrets.scanning import find_secret_descriptions
from animawake.store import backups, tombstones
from animawake.store.entity_store import EntityStore
from animawake.store.enums import Actor
from animawake.store.record_types import ENTITY_RECORD_ID
from animawake.store.store import open_copy
from animawake.store.writer import begin_write
from animawake.text.redaction import redact_json


def overwrite_secrets(entity_store: EntityStore, record_ids: Collection[str]) -> None:
    """Redact `record_ids` in this store and its backups. `ENTITY_RECORD_ID` selects the entity's descriptions."""
    _overwrite_rows(entity_store, record_ids)
    if store_path := entity_store.database.path:
        with backups.get_backup_lock(store_path):
            for backup_path in backups.list_backups(store_path):
                if backups.is_valid_store(backup_path):
                    _overwrite_backup(backup_path, entity_store, record_ids)
    entity_store.database.purge_after_forget()


def _overwrite_backup(backup_path: Path, entity_store: EntityStore, record_ids: Collection[str]) -> None:
    with open_copy(backup_path) as backup:
        for entity_copy in backup.list_entity_stores(entity_store.workspace):
            if entity_copy.name == entity_store.name:
                _overwrite_rows(entity_copy, record_ids)


def _overwrite_rows(entity_store: EntityStore, record_ids: Collection[str]) -> None:
    with begin_write(entity_store, Actor.PERSON):
        if ENTITY_RECORD_ID in record_ids:
            for change in find_secret_descriptions(entity_store):
                queries.overwrite_change_value(entity_store, change, redact_json(change.value)[0])
        for record in entity_store.get_records(record_ids).values():
            body, _ = redact_json(record.body)
            state, _ = redact_json(record.state)
            queries.overwrite_record(entity_store, record.id, body=body, state=state)
        tombstones.delete_caches(entity_store, [])
