"""The FastAPI dependencies and parameter types that the routes share."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Path, Query, Request
from fastapi.security import HTTPBearer

from animawake.api.entity import Entity
from animawake.api.workspace import Workspace
from animawake.errors import PermissionDeniedError
from animawake.server.dream_host import ServerHost
from animawake.server.tokens import Token
from animawake.store.enums import Actor


@dataclass(frozen=True)
class Caller:
    """An authenticated client, which `AuthMiddleware` stores in `request.state.caller`."""

    server: ServerHost
    token: Token

    @property
    def workspace(self) -> Workspace:
        return self.server.get_workspace(self.token.workspace)

    @property
    def actor(self) -> Actor:
        return Actor.AGENT if self.token.agent else Actor.PERSON

    def can_access_entity(self, name: str) -> bool:
        return not self.token.entity or self.token.entity.casefold() == name.casefold()

    def get_entity(self, name: str) -> Entity:
        """Return the entity, limited to the token's authority and audience."""
        if not self.can_access_entity(name):
            raise PermissionDeniedError(
                f"This token is limited to the entity {self.token.entity!r}", "use another token"
            )
        entity = self.workspace.entity(name)
        self.server.mark_recently_used(entity.entity_context)
        return entity.as_agent(self.token.audience) if self.token.agent else entity


async def _get_caller(request: Request, _: Annotated[object, Depends(HTTPBearer())]) -> Caller:
    """Return the caller. `HTTPBearer` only declares the security scheme in OpenAPI."""
    caller: Caller = request.state.caller
    return caller


CurrentCaller = Annotated[Caller, Depends(_get_caller)]


def _get_path_entity(name: str, caller: CurrentCaller) -> Entity:
    return caller.get_entity(name)


PathEntity = Annotated[Entity, Depends(_get_path_entity)]
PathId = Annotated[str, Path(alias="id")]
PageLimit = Annotated[int, Query(ge=1, le=1000, description="The most items in this page.")]
PageOffset = Annotated[int, Query(ge=0, lt=2**31, description="How many items to skip.")]
