"""Routes for an entity's memories."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import AwareDatetime, BaseModel, Field

from animawake.api.entity import RememberResult
from animawake.memory.forgetting import AffectedMemory
from animawake.memory.siblings import SiblingView
from animawake.memory.usage import UseOutcome
from animawake.memory.views import MemoryView
from animawake.search.engine import SearchResponse
from animawake.server.dependencies import PageLimit, PageOffset, PathEntity, PathId
from animawake.startup.token_budget import StartupText
from animawake.store.enums import MemoryKind, MemoryStatus, Origin

router = APIRouter(prefix="/entities/{name}", tags=["memories"])

Timestamp = Annotated[AwareDatetime, Field(gt=datetime(100, 1, 1, tzinfo=UTC), lt=datetime(9000, 1, 1, tzinfo=UTC))]


class RememberRequest(BaseModel, extra="forbid"):
    text: str
    kind: Literal["fact", "trace", "insight", "observation"] = "fact"
    at: Timestamp | None = Field(None, description="The time that it is about; now by default.")
    tags: list[str] = []
    pinned: bool = False
    supersedes: str | None = Field(None, description="The id of the memory that it replaces.")
    ref: str | None = None
    session: str | None = None
    speaker: str | None = None
    project: str | None = None
    lesson: str | None = None
    about: str | None = Field(None, description="The sibling that an observation is about.")
    audience: str | None = Field(None, description="Keeps it private to this audience. An agent's is its token's.")
    outside: bool = Field(False, description="It comes from a web page, a document or a tool's output.")


class RecordUseRequest(BaseModel, extra="forbid"):
    outcome: UseOutcome = UseOutcome.USE


class ForgetResponse(BaseModel):
    forgotten: int = Field(description="With its merged duplicates, and what was derived from it.")


@router.post("/memories", status_code=201)
def create_memory(entity: PathEntity, body: RememberRequest) -> RememberResult:
    origin = Origin.OUTSIDE if body.outside else Origin(entity.actor)
    return entity.remember(**body.model_dump(exclude={"outside"}), origin=origin)


@router.get("/memories")
def list_memories(
    entity: PathEntity,
    kind: MemoryKind | None = None,
    status: MemoryStatus = MemoryStatus.CURRENT,
    limit: PageLimit = 100,
    offset: PageOffset = 0,
) -> list[MemoryView]:
    """Newest first."""
    return entity.memories(kind, status, limit=limit, offset=offset)


@router.get("/search")
def search_memories(
    entity: PathEntity,
    query: str,
    limit: PageLimit = 10,
    kind: MemoryKind | None = None,
    tag: str | None = None,
    project: str | None = None,
    since: Timestamp | None = None,
    until: Timestamp | None = None,
    as_of: Timestamp | None = None,
) -> SearchResponse:
    """By meaning, words and time."""
    return entity.search(query, limit, kind=kind, tag=tag, project=project, since=since, until=until, as_of=as_of)


@router.get("/startup")
def get_startup_text(
    entity: PathEntity, budget: Annotated[int | None, Query(ge=50, le=1_000_000)] = None, project: str | None = None
) -> StartupText:
    """The text that the agent starts a session with. `budget` is in tokens."""
    return entity.startup(budget, project)


@router.get("/siblings")
def list_sibling_views(entity: PathEntity) -> list[SiblingView]:
    """What this entity makes of the others."""
    return entity.list_sibling_views()


@router.get("/memories/{id}")
def get_memory(entity: PathEntity, memory_id: PathId) -> MemoryView:
    return entity.memory(memory_id)


@router.get("/memories/{id}/forget-preview")
def preview_forget(entity: PathEntity, memory_id: PathId) -> list[AffectedMemory]:
    """The memories that deleting this one would erase: itself, its versions and what derives from them."""
    return entity.preview_forget(memory_id)


@router.delete("/memories/{id}")
def forget_memory(entity: PathEntity, memory_id: PathId) -> ForgetResponse:
    """Erase it for good, on every device too. Not for agents."""
    return ForgetResponse(forgotten=entity.forget(memory_id))


@router.post("/memories/{id}/retract")
def retract_memory(entity: PathEntity, memory_id: PathId) -> MemoryView:
    return entity.retract(memory_id)


@router.post("/memories/{id}/restore")
def restore_memory(entity: PathEntity, memory_id: PathId) -> MemoryView:
    """Make a hidden memory current again. Not for agents."""
    return entity.restore(memory_id)


@router.put("/memories/{id}/pin")
def pin_memory(entity: PathEntity, memory_id: PathId) -> MemoryView:
    """Not for agents."""
    return entity.pin(memory_id)


@router.delete("/memories/{id}/pin")
def unpin_memory(entity: PathEntity, memory_id: PathId) -> MemoryView:
    """Not for agents."""
    return entity.pin(memory_id, False)


@router.post("/memories/{id}/uses")
def record_use(entity: PathEntity, memory_id: PathId, body: RecordUseRequest) -> MemoryView:
    """Say that it was used, or that a wisdom helped or misled."""
    entity.record_use([memory_id], body.outcome)
    return entity.memory(memory_id)
