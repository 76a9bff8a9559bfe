"""Assembles the HTTP API from its routes, error handlers and middleware."""

import socket
from typing import Any

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from animawake import __version__
from animawake.errors import AnimawakeError, InvalidInputError, NotFoundError
from animawake.server.dream_host import ServerHost
from animawake.server.middleware import AuthMiddleware, ErrorMiddleware, JsonEscapeMiddleware, build_error_response
from animawake.server.routes import dreams, entities, memories, review
from animawake.server.routes.mcp import McpEndpoint
from animawake.sync.protocol import PROTOCOL_HEADER, PROTOCOL_VERSION, ErrorResponse


def create_app(server: ServerHost) -> FastAPI:
    mcp_endpoint = McpEndpoint()
    # The interactive documentation is disabled, since it would load its scripts from another site.
    app = FastAPI(
        title="animawake", version=__version__, lifespan=mcp_endpoint.run_lifespan, docs_url=None, redoc_url=None
    )
    error_responses: dict[int | str, dict[str, Any]] = {code: {"model": ErrorResponse} for code in ("4XX", 422, 503)}
    for module in (entities, memories, dreams, review):
        app.include_router(module.router, prefix="/v1", responses=error_responses)
    app.add_route("/v1/entities/{name}/mcp", mcp_endpoint, include_in_schema=False)  # type: ignore[arg-type]
    _add_error_handlers(app)
    # The last one added is the outermost.
    app.add_middleware(AuthMiddleware, server=server)
    app.add_middleware(ErrorMiddleware)
    app.add_middleware(JsonEscapeMiddleware)

    @app.get("/healthz", responses={503: {"model": ErrorResponse}})
    def check_health() -> dict[str, str]:
        """Open to all. Answers 200 while the database does."""
        server.tokens.find_token("")
        return {"status": "ok"}

    return app


def create_listener(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]  # without the address that Python appends
        raise InvalidInputError(
            f"The server can't listen on {host}:{port} ({reason})", "choose another --host or --port"
        ) from None
    listener.setsockopt(
        socket.IPPROTO_TCP, socket.TCP_NODELAY, 1
    )  # asyncio doesn't set it on a socket that it is given
    return listener


def create_web_server(server: ServerHost) -> uvicorn.Server:
    config = uvicorn.Config(
        create_app(server),
        headers=[(PROTOCOL_HEADER, str(PROTOCOL_VERSION))],
        log_level="warning",
        access_log=False,  # a search's URL contains its query
        timeout_graceful_shutdown=5,
    )
    return uvicorn.Server(config)


def _add_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(AnimawakeError)
    def handle_expected_error(_: Request, error: AnimawakeError) -> JSONResponse:
        return build_error_response(error)

    @app.exception_handler(RequestValidationError)
    def handle_invalid_request(_: Request, error: RequestValidationError) -> JSONResponse:
        first_error = error.errors()[0]
        location = ".".join(map(str, first_error["loc"]))[:200]
        return build_error_response(InvalidInputError(f"`{location}`: {first_error['msg']}", "see /openapi.json"))

    @app.exception_handler(404)
    def handle_unknown_path(_request: Request, _error: Exception) -> JSONResponse:
        return build_error_response(NotFoundError("The server has no route at that path", "/openapi.json lists them"))
