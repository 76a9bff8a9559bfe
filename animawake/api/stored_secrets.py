"""Lists and erases the secrets that a workspace already holds. No result contains a secret."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel

from animawake.errors import NotFoundError
from animawake.memory.stored_secrets.overwriting import overwrite_secrets
from animawake.memory.stored_secrets.replacing import replace_memories
from animawake.memory.stored_secrets.scanning import ScanResult, scan_all
from animawake.store import backups
from animawake.store.backups import BackupReason
from animawake.store.entity_store import MIN_ID_PREFIX_LENGTH, EntityStore
from animawake.store.enums import Actor
from animawake.store.fields import DESCRIPTION_FIELD
from animawake.store.items import Content
from animawake.store.name_erasure import create_record_tombstone
from animawake.store.record_types import ENTITY_RECORD_ID
from animawake.store.writer import begin_write
from animawake.text.redaction import MARK, redact_secrets

_EXCERPT_PREFIX_LENGTH = 60
_EXCERPT_SUFFIX_LENGTH = 30


class StoredSecret(BaseModel):
    """A memory, a record or a description that holds at least one secret."""

    entity: str
    id: str
    kind: str  # a memory's or a record's kind, or "description"
    at: datetime
    fields: list[str]
    excerpt: str  # after redaction


@dataclass(frozen=True)
class StoredSecretsApi:
    store_path: Path | None  # None unless the store is a SQLite file
    list_entity_stores: Callable[[str | None], list[EntityStore]]  # of the named entity, or of every entity

    def scan(self, entity: str | None = None) -> list[StoredSecret]:
        """Return what holds a secret in `entity`, or in every entity."""
        return [
            secret
            for entity_store in self.list_entity_stores(entity)
            for secret in _list_secrets(entity_store, scan_all(entity_store))
        ]

    def erase(self, entity: str | None = None, ids: Collection[str] | None = None) -> list[StoredSecret]:
        """Erase the secrets that `scan` lists, or only those with `ids`, and return them. This can't be undone."""
        results = {entity_store: scan_all(entity_store) for entity_store in self.list_entity_stores(entity)}
        secrets = [secret for entity_store, result in results.items() for secret in _list_secrets(entity_store, result)]
        if ids is not None:
            secrets = select_secrets(secrets, ids)
        for entity_store, result in results.items():
            if selected_ids := {secret.id for secret in secrets if secret.entity == entity_store.name}:
                _erase_secrets(entity_store, result, selected_ids)
        if secrets and self.store_path and backups.list_backups(self.store_path):
            # The earlier backups now have neither the original memories nor their redacted copies.
            with backups.get_backup_lock(self.store_path):
                backups.create_backup(self.store_path, BackupReason.UPGRADE)
        return secrets


def select_secrets(secrets: list[StoredSecret], id_prefixes: Collection[str]) -> list[StoredSecret]:
    """Return the `secrets` whose id starts with one of `id_prefixes`; raise NotFoundError if one matches none."""
    requested_prefixes = set(id_prefixes)
    valid_prefixes = {
        secret.id[:length] for secret in secrets for length in range(MIN_ID_PREFIX_LENGTH, len(secret.id) + 1)
    }
    if unknown_prefixes := requested_prefixes - valid_prefixes:
        raise NotFoundError(
            f"Nothing with the id {min(unknown_prefixes)[:40]!r} holds a secret",
            f"give {MIN_ID_PREFIX_LENGTH} or more characters of an id from `animawake secrets scan`",
        )
    lengths = set(map(len, requested_prefixes))
    return [secret for secret in secrets if any(secret.id[:length] in requested_prefixes for length in lengths)]


def _erase_secrets(entity_store: EntityStore, result: ScanResult, selected_ids: set[str]) -> None:
    """A tombstone erases a record's names. A dream's focus and old descriptions are overwritten in place instead."""
    memories = [(memory, fields) for memory, fields in result.memories if memory.id in selected_ids]
    records = [(record, fields) for record, fields in result.records if record.id in selected_ids]
    overwritten_ids = {record.id for record, fields in records if "focus" in fields}
    with begin_write(entity_store, Actor.PERSON) as writer:
        replace_memories(writer, memories)
        writer.add_items(create_record_tombstone(record.id) for record, fields in records if "focus" not in fields)
        if ENTITY_RECORD_ID in selected_ids:
            overwritten_ids.add(ENTITY_RECORD_ID)
            if description := entity_store.get_entity_record().get_field(DESCRIPTION_FIELD):
                writer.set_field(ENTITY_RECORD_ID, DESCRIPTION_FIELD, redact_secrets(description)[0])
    if overwritten_ids:
        overwrite_secrets(entity_store, overwritten_ids)


def _list_secrets(entity_store: EntityStore, result: ScanResult) -> Iterator[StoredSecret]:
    items: list[tuple[Content, Mapping[str, object]]] = [*result.memories, *result.records]
    for item, fields in items:
        excerpt = _create_excerpt(fields)
        yield StoredSecret(
            entity=entity_store.name, id=item.id, kind=item.kind, at=item.at, fields=[*fields], excerpt=excerpt
        )
    if result.descriptions:
        change = result.descriptions[-1]
        yield StoredSecret(
            entity=entity_store.name,
            id=ENTITY_RECORD_ID,
            kind="description",
            at=change.at,
            fields=["description"],
            excerpt=_create_excerpt({"description": redact_secrets(change.value)[0]}),
        )


def _create_excerpt(fields: Mapping[str, object]) -> str:
    """Return the text around the first redaction. A private body is omitted: it can quote a secret with no label."""
    first_value = next((str(value) for name, value in fields.items() if name != "private"), "")
    text = " ".join(first_value.split())
    index = max(text.find(MARK), 0)
    start = max(index - _EXCERPT_PREFIX_LENGTH, 0)
    end = index + len(MARK) + _EXCERPT_SUFFIX_LENGTH
    return f"{'…' if start else ''}{text[start:end]}{'…' if end < len(text) else ''}"
