"""The messages that a device and a server exchange."""

from typing import Annotated, Any

from pydantic import BaseModel, Field

from animawake.errors import ConflictError, InvalidInputError, NotFoundError, PermissionDeniedError, RateLimitError
from animawake.store.items import Entry

PROTOCOL_VERSION = 1  # incremented whenever a store could misread what an older or newer one sends
PROTOCOL_HEADER = "Animawake-Protocol"  # also on every response, to distinguish it from a proxy's or a login page
WORKSPACE_HEADER = "Animawake-Workspace"

HTTP_STATUS_CODES = {
    PermissionDeniedError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    InvalidInputError: 422,
    RateLimitError: 429,
}

Position = Annotated[int, Field(ge=0, lt=2**31)]


class Cursor(BaseModel):
    """A position in a change log. A log that has `stamp` at `position` also has the same earlier changes."""

    position: Position
    stamp: int


class EntitySyncRequest(BaseModel):
    """From a device, for one entity."""

    seen: Cursor | None = Field(None, description="The `head` of the last response.")
    pulled: Position = Field(0, description="The `through` of the last response.")
    entries: list[Entry] = Field([], max_length=10_000)
    last: bool = Field(False, description="With these entries, the device has sent all that it has.")


class EntitySyncResponse(BaseModel):
    """From the server, for one entity."""

    entries: list[Entry] = []
    through: Position = Field(description="With these entries, the device has the server's change log up to here.")
    head: Cursor = Field(description="The end of that change log, including the request's entries.")
    restarted: bool = Field(False, description="The change log is not the one that was `seen`: send everything again.")
    progress: dict[str, Any] | None = Field(None, description="How far the server's latest dream got in its step.")


class SyncRequest(BaseModel):
    entities: dict[str, EntitySyncRequest] = Field(max_length=1000)


class SyncResponse(BaseModel):
    entities: dict[str, EntitySyncResponse]


class ErrorResponse(BaseModel):
    detail: str = Field(description="One sentence, with the remedy.")


class TokenAccess(BaseModel):
    """What a token may do."""

    workspace: str
    entity: str | None = Field(None, description="The only entity that it can access.")
    audience: str | None = Field(None, description="The audience that its agent is in.")
    agent: bool = Field(description="It has an agent's authority: it can't forget, decide, undo or sync.")
