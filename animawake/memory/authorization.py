"""Checks of the caller's authority. `EntityStore` applies the audience filter to reads by itself."""

from animawake.errors import PermissionDeniedError
from animawake.memory.audiences import normalize_audience
from animawake.memory.context import EntityContext
from animawake.store.enums import Actor


def require_person(actor: Actor, action: str) -> None:
    """Raise `PermissionDeniedError` for any other `actor`. `action` is a verb phrase, such as "forget a memory"."""
    if actor != Actor.PERSON:
        raise PermissionDeniedError(f"Only a person can {action}", "ask them to")


def resolve_write_audience(entity_context: EntityContext, requested_audience: str | None) -> str | None:
    """Return the agent's own audience, or raise `PermissionDeniedError` if `requested_audience` is another."""
    agent_audience = min(entity_context.audiences or (), default=None)
    if requested_audience is not None and normalize_audience(requested_audience) != agent_audience:
        raise PermissionDeniedError(
            f"An agent stores only for the audience that it was started with, not for {requested_audience[:40]!r}",
            "leave `audience` out",
        )
    return agent_audience


def require_all_audiences(entity_context: EntityContext, resource: str) -> None:
    """Raise `PermissionDeniedError` if the caller can't read every memory. `resource` is what can't be filtered."""
    if entity_context.entity_store.has_hidden_memories():
        raise PermissionDeniedError(
            f"Some of this memory is private to other audiences, so only a person can see {resource}"
        )
