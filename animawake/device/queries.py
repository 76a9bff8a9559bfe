"""The device's SQL."""

from collections.abc import Iterable
from datetime import datetime

from sqlalchemy import select

from animawake.dream.queue import SERVER_RUNNER
from animawake.dream.runs import ACTIVE_STATUSES, DREAM_RECORD
from animawake.store.entity_store import EntityStore
from animawake.store.store import Store
from animawake.store.tables import records


def has_active_server_dream(store: Store, entity_stores: Iterable[EntityStore], requested_after: datetime) -> bool:
    column = records.c
    query = select(column.id).where(
        column.kind == DREAM_RECORD,
        column.status.in_(ACTIVE_STATUSES),
        column.subject == SERVER_RUNNER.store_id,
        column.at > requested_after,
        column.entity.in_([entity_store.key for entity_store in entity_stores]),
    )
    return bool(store.fetch_rows(query))
