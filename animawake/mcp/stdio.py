"""The stdio transport of `animawake mcp`. The store and the embedder load in the background, after the handshake."""

import ctypes
import gc
import logging
import os
import platform
import sys
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import anyio
from mcp.server.stdio import stdio_server

from animawake import log
from animawake.errors import AnimawakeError
from animawake.mcp.server import build_server
from animawake.sources.projects import find_project

if TYPE_CHECKING:
    from animawake.api.agent_session import AgentSession
    from animawake.api.workspace import Animawake

SCHEDULE_INTERVAL_SECONDS = 300  # some clients keep a server running for days
HAS_GLIBC = sys.platform == "linux" and platform.libc_ver()[0] == "glibc"
M_ARENA_MAX = -8  # from glibc's malloc.h

logger = logging.getLogger(__name__)


class _SessionProvider:
    """Opens the session on first use. If that fails, the call gets the error, and the next call tries again."""

    def __init__(self, entity_name: str | None, audience: str | None) -> None:
        self.tools_listed = threading.Event()
        self.session: AgentSession | None = None
        self._workspace: Animawake | None = None
        self._entity_name = entity_name
        self._audience = audience
        self._lock = threading.Lock()

    def get_session(self) -> AgentSession:
        with self._lock:
            if not self.session:
                from animawake.api.agent_session import AgentSession
                from animawake.api.workspace import Animawake

                self._workspace = self._workspace or Animawake()
                log.configure_logging(self._workspace.home)
                agent = self._workspace.entity(self._entity_name).as_agent(self._audience)
                self.session = AgentSession(agent, _detect_project(), warm=False)
                threading.Thread(target=_warm_up, args=[self.session], daemon=True).start()
                threading.Thread(target=_run_schedule, args=[self._workspace], daemon=True).start()
            return self.session

    def open_after_handshake(self) -> None:
        self.tools_listed.wait(timeout=1)
        time.sleep(0.02)  # the imports would delay the response that is being written
        try:
            self.get_session()
        except AnimawakeError as error:
            print(error, file=sys.stderr)


def serve_stdio(entity_name: str | None, audience: str | None) -> NoReturn:
    if HAS_GLIBC:
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)  # an arena for each thread would use 12 MB more
    provider = _SessionProvider(entity_name, audience)
    server = build_server(lambda _: provider.get_session(), provider.tools_listed.set)

    async def run_server() -> None:
        async with stdio_server() as (read_stream, write_stream):
            sys.stdout = sys.stderr  # or a library's output could stay buffered, and reach the client at exit
            threading.Thread(target=provider.open_after_handshake, daemon=True).start()
            await server.run(read_stream, write_stream, server.create_initialization_options())

    try:
        anyio.run(run_server)
    finally:
        if provider.session:
            provider.session.flush_uses()
    os._exit(0)  # every write is durable, and a model that is still loading must not keep the process alive


def _detect_project() -> str | None:
    """Prefer the environment to the working directory: Cursor starts its servers outside the project."""
    directory = os.environ.get("CLAUDE_PROJECT_DIR") or os.environ.get("WORKSPACE_FOLDER_PATHS", "").split(",")[0]
    return find_project(Path(directory))


def _warm_up(session: AgentSession) -> None:
    session.warm_up()
    gc.collect()
    gc.freeze()  # so that no later collection traverses all the modules during a call
    if HAS_GLIBC:
        ctypes.CDLL(None).malloc_trim(0)  # glibc would retain the 25 MB that loading the model has freed


def _run_schedule(workspace: Animawake) -> None:
    """Start the due dreams periodically, for a user who never runs the tray app."""
    from animawake.device import scheduler

    while True:
        try:
            scheduler.start_due_dreams(workspace.device)
        except AnimawakeError as error:
            logger.warning("%s", error)
        except Exception as error:
            log.log_unexpected_error("A tick of the schedule", error)
        time.sleep(SCHEDULE_INTERVAL_SECONDS)
