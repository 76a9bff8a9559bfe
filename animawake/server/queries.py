"""The server's SQL: dreams across all entities, tokens, and the job queue's schema."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import and_, delete, insert, select, text

from animawake.dream.queue import SERVER_RUNNER
from animawake.dream.runs import DREAM_RECORD, DreamStatus, DreamTrigger
from animawake.store.entity_store import EntityStore
from animawake.store.enums import RecordStatus
from animawake.store.fields import PAUSED_FIELD
from animawake.store.items import Record
from animawake.store.record_types import ENTITY_RECORD_ID
from animawake.store.store import Store
from animawake.store.tables import entities, records, tokens

_IS_SERVER_DREAM = and_(records.c.kind == DREAM_RECORD, records.c.subject == SERVER_RUNNER.store_id)


@dataclass(frozen=True)
class DreamJob:
    entity_store: EntityStore
    dream_id: str
    is_manual: bool  # someone is waiting for it, so it runs before the scheduled dreams


@dataclass(frozen=True)
class ActiveEntity:
    entity_store: EntityStore
    deployed_at: datetime | None
    dream_records: list[Record] = field(default_factory=list)  # oldest first


class StoredToken(NamedTuple):
    hash: str
    workspace: str
    entity: str | None
    agent: bool
    audience: str | None
    label: str | None
    created_at: datetime


def list_dream_jobs(store: Store, statuses: Collection[DreamStatus]) -> list[DreamJob]:
    """Return the server's dreams that have one of `statuses`, in the order in which they should run."""
    is_manual = (records.c.body["trigger"].as_string() == DreamTrigger.MANUAL).label("is_manual")
    query = select(entities, records.c.id, is_manual).join_from(records, entities)
    query = query.where(_IS_SERVER_DREAM, records.c.status.in_(statuses)).order_by(is_manual.desc(), records.c.at)
    return [
        DreamJob(EntityStore(store, row.key, row.workspace, row.name), row.id, row.is_manual)
        for row in store.fetch_rows(query)
    ]


def find_entity_name_by_dream(store: Store, workspace: str, dream_id: str) -> str | None:
    query = select(entities.c.name).join_from(entities, records).where(entities.c.workspace == workspace)
    name: str | None = store.fetch_scalar(query.where(records.c.id == dream_id, records.c.kind == DREAM_RECORD))
    return name


def list_active_entities(
    store: Store, since: datetime, until: datetime, entity_key: int | None = None
) -> list[ActiveEntity]:
    """Return the entities that are neither archived nor paused, with their server dreams in a range, in one query."""
    entity_records = records.alias()
    is_unarchived = and_(
        entity_records.c.entity == entities.c.key,
        entity_records.c.id == ENTITY_RECORD_ID,
        entity_records.c.status != RecordStatus.ARCHIVED,
    )
    is_dream_in_range = and_(records.c.entity == entities.c.key, _IS_SERVER_DREAM, records.c.at.between(since, until))
    query = (
        select(
            entities, entity_records.c.state.label("entity_state"), *records.c["id", "at", "status", "body", "state"]
        )
        .select_from(entities.join(entity_records, is_unarchived).outerjoin(records, is_dream_in_range))
        .order_by(entities.c.key, records.c.at)
    )
    if entity_key is not None:
        query = query.where(entities.c.key == entity_key)

    entities_by_key: dict[int, ActiveEntity] = {}
    for row in store.fetch_rows(query):
        if PAUSED_FIELD.read_value(row.entity_state):
            continue
        entity_store = EntityStore(store, row.key, row.workspace, row.name)
        entity = entities_by_key.setdefault(row.key, ActiveEntity(entity_store, row.deployed_at))
        if row.id:
            record = Record(id=row.id, kind=DREAM_RECORD, at=row.at, status=row.status, body=row.body, state=row.state)
            entity.dream_records.append(record)
    return list(entities_by_key.values())


def insert_tokens(store: Store, stored_tokens: Iterable[StoredToken]) -> None:
    store.execute_write(insert(tokens), [token._asdict() for token in stored_tokens])


def find_token(store: Store, token_hash: str) -> StoredToken | None:
    rows = store.fetch_rows(select(tokens).where(tokens.c.hash == token_hash))
    return StoredToken(**rows[0]._asdict()) if rows else None


def list_tokens(store: Store, workspace: str | None = None) -> list[StoredToken]:
    query = select(tokens).order_by(tokens.c.workspace, tokens.c.created_at)
    if workspace:
        query = query.where(tokens.c.workspace == workspace)
    return [StoredToken(**row._asdict()) for row in store.fetch_rows(query)]


def delete_token(store: Store, hash_prefix: str) -> None:
    store.execute_write(delete(tokens).where(tokens.c.hash.startswith(hash_prefix)))


def delete_all_tokens(store: Store) -> None:
    store.execute_write(delete(tokens))


def create_schema_if_missing(store: Store, schema_name: str, get_ddl: Callable[[], str]) -> None:
    """Create a PostgreSQL schema and run `get_ddl()` in it. `schema_name` is not escaped."""
    with store.begin_transaction() as connection:
        store.acquire_global_lock()
        if not store.fetch_scalar(text(f"SELECT to_regnamespace('{schema_name}')")):
            connection.exec_driver_sql(f"CREATE SCHEMA {schema_name}; SET LOCAL search_path = {schema_name}")
            connection.exec_driver_sql(get_ddl().replace("%", "%%"))
