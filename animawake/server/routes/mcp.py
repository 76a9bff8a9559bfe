"""The MCP tools over streamable HTTP."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Receive, Scope, Send

from animawake.api.agent_session import AgentSession
from animawake.mcp.server import build_server
from animawake.server.dependencies import Caller


class McpEndpoint:
    """An ASGI application. Its transport is stateless, so any server process can respond."""

    def __init__(self) -> None:
        self._agent_sessions: dict[tuple[str, str], AgentSession] = {}  # by token id and entity name
        mcp_server = build_server(lambda context: context.request.state.agent_session)  # type: ignore[union-attr]
        self._session_manager = StreamableHTTPSessionManager(mcp_server, json_response=True, stateless=True)

    @asynccontextmanager
    async def run_lifespan(self, _: FastAPI) -> AsyncIterator[None]:
        async with self._session_manager.run():
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        caller: Caller = request.state.caller
        entity = await run_in_threadpool(caller.get_entity, request.path_params["name"])
        session_key = (caller.token.id, entity.name)
        request.state.agent_session = self._agent_sessions.setdefault(session_key, AgentSession(entity))
        await self._session_manager.handle_request(scope, receive, send)
