"""Which entities sync with the linked server. A restore changes a store's content, never this choice."""

from collections.abc import Iterable

from pydantic import BaseModel

from animawake import clock
from animawake.store.entity_store import EntityStore
from animawake.store.fields import SYNC_STATE_KEY
from animawake.store.store import LOCAL_WORKSPACE, Store
from animawake.sync import client, queries


class SharedEntity(BaseModel):
    name: str
    key: int
    first_stamp: int  # of its first change: random, so it differs for an unrelated entity of the same name
    is_deployed: bool


class Membership(BaseModel):
    server: str
    entities: list[SharedEntity]


def get_membership(store: Store, server: str) -> Membership:
    entities = [
        SharedEntity(
            name=entity_store.name,
            key=entity_store.key,
            first_stamp=_get_first_stamp(entity_store),
            is_deployed=entity_store.get_deployed_at() is not None,
        )
        for entity_store in client.get_unsent_counts(store, server)
    ]
    return Membership(server=server, entities=entities)


def apply_membership(store: Store, membership: Membership) -> None:
    """Make `store`, a copy of a backup, share the entities of `membership` and no others.

    An entity that the backup lacks is created empty, and the next sync fills it.
    """
    already_shared = client.get_unsent_counts(store, membership.server)
    members = set()
    for entity in sorted(membership.entities, key=lambda entity: entity.key):
        entity_store = store.find_entity_store(LOCAL_WORKSPACE, entity.name)
        if entity_store is None:
            # A running process addresses an entity by key, and must not write to another one after the restore.
            is_key_free = all(other.key != entity.key for other in store.list_entity_stores())
            entity_store = store.create_entity(LOCAL_WORKSPACE, entity.name, key=entity.key if is_key_free else None)
            entity_store.set_deployed_at(clock.now() if entity.is_deployed else None)
        elif entity_store not in already_shared and _get_first_stamp(entity_store) != entity.first_stamp:
            continue  # merging with another entity of that name is permanent, so it requires `entity upload --join`
        if entity_store not in already_shared:
            client.start_sharing(entity_store, membership.server)
        members.add(entity_store)
    stop_sharing(
        entity_store for entity_store in store.list_entity_stores(LOCAL_WORKSPACE) if entity_store not in members
    )


def stop_sharing(entity_stores: Iterable[EntityStore]) -> None:
    for entity_store in entity_stores:
        entity_store.local_state.set_value(SYNC_STATE_KEY, None)


def _get_first_stamp(entity_store: EntityStore) -> int:
    return queries.get_stamp(entity_store, position=1)
