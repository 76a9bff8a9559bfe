"""Texts and functions that the review tests share."""

from animawake.store.enums import Actor
from animawake.store.writer import begin_write

CONFLICTING_TEXTS = ("Staging listens on 8443", "Staging listens on 8444")
DUPLICATE_TEXTS = ("Ines eats fish.", "Ines eats fish.")


def sync_entities(*entities):
    """Send the whole change log of each entity to all of them."""
    entity_stores = [entity.entity_context.entity_store for entity in entities]
    for source in entity_stores:
        for target in entity_stores:
            with begin_write(target, Actor.PERSON) as writer:
                writer.receive_entries(source.build_entries(source.list_changes()))
