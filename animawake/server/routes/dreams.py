"""Routes that trigger, inspect, preview and undo dreams."""

import threading
from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Depends
from pydantic import BaseModel, Field

from animawake.api.dreams import DreamDetail, DreamsApi
from animawake.api.workspace import EntityInfo
from animawake.dream.runs import Dream
from animawake.errors import NotFoundError, RateLimitError
from animawake.memory.authorization import require_person
from animawake.review.history import DreamChange
from animawake.review.undo import UndoResult
from animawake.server import queries
from animawake.server.dependencies import CurrentCaller, PageLimit, PageOffset, PathEntity, PathId

router = APIRouter(tags=["dreams"])

_preview_lock = threading.Lock()  # a preview holds a copy of its entity in memory


class PreviewRequest(BaseModel, extra="forbid"):
    only: list[str] | None = Field(None, description="Just these steps.")
    scope: str | None = Field(None, description="A named group of steps.")
    focus: str | None = Field(None, max_length=1000)
    authority: str | None = Field(None, description="A profile that lowers this run's authority.")


class UndoRequest(BaseModel, extra="forbid"):
    change: str | None = Field(None, description="One change's id; the whole dream by default.")


def _get_dreams_api(dream_id: PathId, caller: CurrentCaller) -> DreamsApi:
    """Return the API of the entity that owns the dream."""
    name = queries.find_entity_name_by_dream(caller.server.store, caller.token.workspace, dream_id)
    if not name or not caller.can_access_entity(name):
        raise NotFoundError(
            f"There is no dream with the id {dream_id[:40]!r}", "give the whole id, from the entity's list of dreams"
        )
    return caller.get_entity(name).dreams


OwnerDreamsApi = Annotated[DreamsApi, Depends(_get_dreams_api)]


@router.post("/entities/{name}/dreams", status_code=202)
def trigger_dream(entity: PathEntity) -> Dream:
    """Queue a dream. 409 while one is queued or running; 429, with `Retry-After`, past four in an hour."""
    return entity.dreams.trigger()


@router.get("/entities/{name}/dreams")
def list_dreams(entity: PathEntity, limit: PageLimit = 100, offset: PageOffset = 0) -> list[Dream]:
    """Newest first, with the devices' dreams and missed nights."""
    return entity.dreams.list(limit, offset)


@router.post("/entities/{name}/dreams/preview", response_model=DreamDetail)
def preview_dream(entity: PathEntity, caller: CurrentCaller, body: PreviewRequest | None = None) -> Dream:
    """Wait for what a dream would do. It changes nothing. Not for agents."""
    require_person(caller.actor, "preview a dream")
    if not _preview_lock.acquire(blocking=False):
        raise RateLimitError("Another preview is running", retry_after=10, remedy="try again shortly")
    try:
        options = body or PreviewRequest()
        return entity.dreams.run_dream(
            preview=True, only=options.only, scope=options.scope, focus=options.focus, authority=options.authority
        )
    finally:
        _preview_lock.release()


@router.post("/entities/{name}/dreams/pause")
def pause_dreaming(entity: PathEntity, caller: CurrentCaller) -> EntityInfo:
    """Stop dreaming for it, here and on every device. Not for agents."""
    entity.dreams.pause_dreaming()
    return caller.workspace.get_entity_info(entity)


@router.post("/entities/{name}/dreams/resume")
def resume_dreaming(entity: PathEntity, caller: CurrentCaller) -> EntityInfo:
    """Dream again, and try again any kind of change that failed verification. Not for agents."""
    entity.dreams.resume_dreaming()
    return caller.workspace.get_entity_info(entity)


@router.get("/dreams/{id}")
def get_dream(dream_id: PathId, dreams: OwnerDreamsApi) -> Dream:
    return dreams.get_dream(dream_id)


@router.post("/dreams/{id}/cancel")
def cancel_dream(dream_id: PathId, dreams: OwnerDreamsApi) -> Dream:
    """It commits nothing more. A device's dream stops when that device next syncs."""
    return dreams.cancel(dream_id)


@router.get("/dreams/{id}/changes")
def list_changes(
    dream_id: PathId, dreams: OwnerDreamsApi, limit: PageLimit = 100, offset: PageOffset = 0
) -> Sequence[DreamChange]:
    return dreams.list_changes(dream_id, limit, offset)


@router.post("/dreams/{id}/undo")
def undo_dream(dream_id: PathId, dreams: OwnerDreamsApi, body: UndoRequest | None = None) -> UndoResult:
    """Take it back, on every device too. Later edits are left alone. Not for agents."""
    return dreams.undo(dream_id, body.change if body else None)
