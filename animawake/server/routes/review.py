"""Routes for proposals, a memory's history, and a dream's authority."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from animawake.api.review import Permission
from animawake.review.history import MemoryHistory
from animawake.review.proposals import Proposal, ProposalStatus
from animawake.review.undo import UndoResult
from animawake.server.dependencies import PageLimit, PageOffset, PathEntity, PathId

router = APIRouter(prefix="/entities/{name}", tags=["review"])


class AcceptRequest(BaseModel, extra="forbid"):
    text: str | None = Field(None, description="Rewords the result.")
    keep: str | None = Field(None, description="The memory of a merge or a conflict that stays.")


@router.get("/proposals")
def list_proposals(
    entity: PathEntity,
    status: ProposalStatus | Literal["all"] = ProposalStatus.WAITING,
    limit: PageLimit = 100,
    offset: PageOffset = 0,
) -> list[Proposal]:
    """Those that wait, the most useful first; or others, newest first."""
    return entity.review.list(status)[offset : offset + limit]


@router.get("/proposals/{id}")
def get_proposal(entity: PathEntity, proposal_id: PathId) -> Proposal:
    return entity.review.get_proposal(proposal_id)


@router.post("/proposals/{id}/accept")
def accept_proposal(entity: PathEntity, proposal_id: PathId, body: AcceptRequest | None = None) -> Proposal:
    """Not for agents."""
    edit = body or AcceptRequest()
    return entity.review.accept(proposal_id, text=edit.text, keep=edit.keep)


@router.post("/proposals/{id}/reject")
def reject_proposal(entity: PathEntity, proposal_id: PathId) -> Proposal:
    """No dream proposes it again. Not for agents."""
    return entity.review.reject(proposal_id)


@router.post("/proposals/{id}/undo")
def undo_proposal(entity: PathEntity, proposal_id: PathId) -> UndoResult:
    """Take back one that was accepted or applied. Not for agents."""
    return entity.review.undo(proposal_id)


@router.get("/memories/{id}/history")
def get_memory_history(entity: PathEntity, memory_id: PathId) -> MemoryHistory:
    """Why it exists, and all that has happened to it."""
    return entity.review.history(memory_id)


@router.get("/authority")
def list_permissions(
    entity: PathEntity, memory_id: Annotated[str | None, Query(alias="memory")] = None
) -> list[Permission]:
    """What a dream may do, for each kind of change, or to one memory."""
    return entity.review.list_permissions(memory_id)
