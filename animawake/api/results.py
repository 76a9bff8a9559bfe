"""Result models that several modules of the API share."""

from datetime import datetime
from enum import StrEnum

from pydantic import BaseModel


class EntityLocation(StrEnum):
    DEVICE = "device"
    SERVER = "server"
    BOTH = "both"


class EntityInfo(BaseModel):
    name: str
    description: str | None
    deployed: bool
    deployed_at: datetime | None
    archived: bool
    paused: bool
    memories: int  # the count of current memories
    kinds: dict[str, int]  # the same count, by kind
    where: EntityLocation
