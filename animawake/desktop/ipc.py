"""The line-based protocol between the tray and its clients, over a local socket.

The window process and a second launch send an `IpcCommand`. The tray sends routes to the window.
"""

import secrets
import time
from contextlib import suppress
from enum import StrEnum

from PySide6.QtCore import QObject
from PySide6.QtNetwork import QLocalServer, QLocalSocket

from animawake.desktop.navigation import Page, Route
from animawake.errors import UnavailableError
from animawake.paths import AppPaths, write_atomically

ADDRESS_FILE_NAME = "tray.address"
MAX_CONNECT_ATTEMPTS = 100
RETRY_INTERVAL_SECONDS = 0.1
SOCKET_TIMEOUT_MS = 1000


class IpcCommand(StrEnum):
    REGISTER_WINDOW = "window"
    OPEN_WINDOW = "open"
    QUIT = "quit"


def start_server(home: AppPaths, parent: QObject) -> QLocalServer:
    """Listen on a random address that only this user can access, and write it to `ADDRESS_FILE_NAME`."""
    server = QLocalServer(parent)
    server.setSocketOptions(QLocalServer.SocketOption.UserAccessOption)
    server.listen(f"animawake-{secrets.token_hex(8)}")
    write_atomically(home.get_data_path(ADDRESS_FILE_NAME), server.fullServerName().encode())
    return server


def connect_to_tray(home: AppPaths) -> QLocalSocket:
    """Connect with retries, since the tray may still be starting."""
    socket = QLocalSocket()
    for _ in range(MAX_CONNECT_ATTEMPTS):
        with suppress(FileNotFoundError):
            socket.connectToServer(home.get_data_path(ADDRESS_FILE_NAME).read_text())
            if socket.waitForConnected(SOCKET_TIMEOUT_MS):
                return socket
        time.sleep(RETRY_INTERVAL_SECONDS)
    raise UnavailableError(
        f"The tray app is not responding after {MAX_CONNECT_ATTEMPTS} connection attempts",
        "end its process, and start it again",
    )


def send_command(socket: QLocalSocket, command: IpcCommand) -> None:
    _write_line(socket, command)


def read_commands(socket: QLocalSocket) -> list[IpcCommand]:
    """Return the buffered commands, ignoring unknown ones."""
    return [IpcCommand(line) for line in _read_lines(socket) if line in IpcCommand]


def send_route(socket: QLocalSocket, route: Route) -> None:
    _write_line(socket, f"{route.page or ''} {route.entity_name or ''}")


def read_last_route(socket: QLocalSocket) -> Route:
    """Return the newest buffered route, or an empty one if there is none."""
    lines = _read_lines(socket)
    page_name, _, entity_name = (lines[-1] if lines else "").partition(" ")
    return Route(Page(page_name) if page_name in Page else None, entity_name or None)


def _write_line(socket: QLocalSocket, line: str) -> None:
    socket.write(f"{line}\n".encode())
    socket.waitForBytesWritten(SOCKET_TIMEOUT_MS)


def _read_lines(socket: QLocalSocket) -> list[str]:
    lines = []
    while socket.canReadLine():
        lines.append(bytes(socket.readLine().data()).decode(errors="replace").rstrip())
    return lines
