"""Routes for the workspace: its entities, and sync."""

from contextlib import suppress

from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from animawake.api.workspace import EntityInfo
from animawake.dream.report import FlourishingReport
from animawake.errors import ConflictError, NotFoundError
from animawake.memory.authorization import require_person
from animawake.memory.commands import MAX_LABEL_LENGTH
from animawake.server.dependencies import Caller, CurrentCaller, PageLimit, PageOffset, PathEntity
from animawake.store.entity_store import EntityStore
from animawake.sync import server as sync_server
from animawake.sync.batch import Batch
from animawake.sync.protocol import SyncRequest, SyncResponse, TokenAccess

router = APIRouter(tags=["entities"])


class CreateEntityRequest(BaseModel, extra="forbid"):
    name: str
    description: str | None = Field(None, max_length=MAX_LABEL_LENGTH)


class UpdateEntityRequest(BaseModel, extra="forbid"):
    description: str | None = Field(None, max_length=MAX_LABEL_LENGTH)
    archived: bool | None = None


@router.get("/access")
def get_access(caller: CurrentCaller) -> TokenAccess:
    """What this token may do."""
    return caller.token


@router.get("/entities")
def list_entities(caller: CurrentCaller, limit: PageLimit = 100, offset: PageOffset = 0) -> list[EntityInfo]:
    """By name, the archived ones too."""
    entities = [
        entity for entity in caller.workspace.list_entities(archived=True) if caller.can_access_entity(entity.name)
    ]
    return [caller.workspace.get_entity_info(entity) for entity in entities[offset : offset + limit]]


@router.post("/entities", status_code=201)
def create_entity(body: CreateEntityRequest, caller: CurrentCaller) -> EntityInfo:
    require_person(caller.actor, "create an entity")
    entity = caller.server.create_entity(caller.token.workspace, body.name, body.description)
    return caller.workspace.get_entity_info(entity)


@router.get("/entities/{name}")
def get_entity(entity: PathEntity, caller: CurrentCaller) -> EntityInfo:
    return caller.workspace.get_entity_info(entity)


@router.patch("/entities/{name}")
def update_entity(entity: PathEntity, body: UpdateEntityRequest, caller: CurrentCaller) -> EntityInfo:
    """Nothing dreams for an archived entity."""
    if "description" in body.model_fields_set:
        entity.set_description(body.description)
    if body.archived is not None:
        entity.set_archived(body.archived)
    return caller.workspace.get_entity_info(entity)


@router.get("/entities/{name}/reports")
def list_reports(entity: PathEntity, limit: PageLimit = 100, offset: PageOffset = 0) -> list[FlourishingReport]:
    """The flourishing reports, newest first."""
    return entity.list_reports(limit, offset)


@router.get(
    "/entities/{name}/export", response_class=StreamingResponse, responses={200: {"content": {"application/jsonl": {}}}}
)
def export_entity(entity: PathEntity) -> StreamingResponse:
    """JSON Lines that `animawake import` reads back whole."""
    return StreamingResponse(entity.transfer.export_lines(), media_type="application/jsonl")


@router.post("/sync")
def sync_entities(body: SyncRequest, caller: CurrentCaller) -> SyncResponse:
    """Exchange one batch of changes with a device."""
    require_person(caller.actor, "sync")
    batch = Batch()
    responses = {
        name: sync_server.handle_sync_request(_get_or_create_entity_store(caller, name), request, batch)
        for name, request in body.entities.items()
    }
    return SyncResponse(entities=responses)


def _get_or_create_entity_store(caller: Caller, name: str) -> EntityStore:
    """Create the entity if it is missing, as after a restore of a backup that predates its upload."""
    try:
        return caller.server.store.get_entity_store(caller.token.workspace, name)
    except NotFoundError:
        with suppress(ConflictError):
            caller.server.create_entity(caller.token.workspace, name)
        return caller.server.store.get_entity_store(caller.token.workspace, name)
