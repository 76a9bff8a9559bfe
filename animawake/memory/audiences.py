"""A memory's audiences. Each memory is private to its entity, and to its conversation's audience if one is given.

The audience is part of a memory's content, so no undo clears it and no sync delivers the text without it. A memory
inherits the audiences of its sources. An agent is in at most one, so only a person can read a memory that has two.
"""

from collections.abc import Iterable

from animawake.errors import InvalidInputError
from animawake.store.fields import AUDIENCE_DETAIL
from animawake.store.items import MemoryContent

MAX_AUDIENCE_NAME_LENGTH = 100


def normalize_audience(audience: str) -> str:
    """Return `audience` in lower case with single spaces, or raise `InvalidInputError`."""
    name = " ".join(audience.lower().split())
    if not 0 < len(name) <= MAX_AUDIENCE_NAME_LENGTH or not name.isprintable() or "," in name:
        raise InvalidInputError(
            f"The audience {audience[:40]!r} is not valid",
            f"name one audience, in 1 to {MAX_AUDIENCE_NAME_LENGTH} characters with no comma, such as `family`",
        )
    return name


def get_audience_key(memory: MemoryContent) -> str:
    """Return the audiences of `memory`, comma-separated; an empty string if it has none."""
    return str(memory.get_detail(AUDIENCE_DETAIL) or "")


def list_audiences(memory: MemoryContent) -> list[str]:
    audience_key = get_audience_key(memory)
    return audience_key.split(",") if audience_key else []


def build_audience_details(audience: str | None, sources: Iterable[MemoryContent]) -> dict[str, object]:
    """Return the details of a new memory that has `audience` and inherits the audiences of `sources`."""
    names = {name for source in sources for name in list_audiences(source)}
    if audience is not None:
        names.add(normalize_audience(audience))
    return AUDIENCE_DETAIL.build_dict(",".join(sorted(names))) if names else {}


def is_as_public(memory: MemoryContent, other: MemoryContent) -> bool:
    """Return whether every reader of `other` may read `memory`."""
    return set(list_audiences(memory)) <= set(list_audiences(other))
