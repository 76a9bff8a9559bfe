"""The tray process, which runs the scheduler. The window is a child process, so closing it frees its memory."""

import subprocess
import sys
import threading
from contextlib import closing

from filelock import FileLock, Timeout
from PySide6.QtCore import QObject, Qt
from PySide6.QtNetwork import QLocalSocket
from PySide6.QtWidgets import QApplication
from shiboken6 import isValid

from animawake.desktop import ipc
from animawake.desktop.ipc import IpcCommand
from animawake.desktop.navigation import Route
from animawake.paths import AppPaths, build_own_command

POLL_INTERVAL_SECONDS = 3


def run_tray_app(app: QApplication, home: AppPaths, *, open_window: bool) -> None:
    """Run until quit. If a tray is already running for `home`, only forward `open_window` to it."""
    try:
        with FileLock(home.get_data_path("tray.lock"), timeout=0, mode=0o600):
            _run_event_loop(app, home, open_window=open_window)
    except Timeout:
        if open_window:
            ipc.send_command(ipc.connect_to_tray(home), IpcCommand.OPEN_WINDOW)


class WindowLauncher(QObject):
    """Starts the window process, or raises the window that is already open."""

    def __init__(self, home: AppPaths) -> None:
        super().__init__()
        self._starting_process: subprocess.Popen[bytes] | None = None  # until it connects
        self._window_socket: QLocalSocket | None = None
        self._route = Route()
        self._server = ipc.start_server(home, self)
        self._server.newConnection.connect(self._accept_connection)

    def open_window(self, route: Route) -> None:
        self._route = route
        if self._window_socket and isValid(self._window_socket):
            ipc.send_route(self._window_socket, route)
        elif not self._starting_process or self._starting_process.poll() is not None:
            command = build_own_command("window", windowed=True)
            self._starting_process = subprocess.Popen(command, stdin=subprocess.DEVNULL)
            threading.Thread(target=self._starting_process.wait, daemon=True).start()  # reaps the process

    def close(self) -> None:
        """Terminate a window that is still starting. A connected one finishes its tasks, then exits."""
        self._server.close()
        if self._starting_process:
            self._starting_process.terminate()

    def _accept_connection(self) -> None:
        socket = self._server.nextPendingConnection()
        socket.readyRead.connect(lambda: self._handle_commands(socket))
        socket.disconnected.connect(socket.deleteLater)

    def _handle_commands(self, socket: QLocalSocket) -> None:
        for command in ipc.read_commands(socket):
            match command:
                case IpcCommand.REGISTER_WINDOW:
                    self._window_socket = socket
                    self._starting_process = None
                    self.open_window(self._route)
                case IpcCommand.OPEN_WINDOW:
                    self.open_window(Route())
                case IpcCommand.QUIT:
                    QApplication.quit()


def _run_event_loop(app: QApplication, home: AppPaths, *, open_window: bool) -> None:
    # Imported here so that a second launch, which only sends a command, starts quickly.
    from animawake import log
    from animawake.api.workspace import Animawake
    from animawake.desktop.tasks import TaskRunner
    from animawake.desktop.tray import TrayIcon
    from animawake.device.scheduler import Scheduler

    def open_window_on_activation(state: Qt.ApplicationState) -> None:
        if state == Qt.ApplicationState.ApplicationActive:
            launcher.open_window(Route())

    log.configure_logging(home)
    app.setQuitOnLastWindowClosed(False)
    with (
        Animawake() as workspace,
        closing(WindowLauncher(home)) as launcher,
        closing(TaskRunner(workspace, POLL_INTERVAL_SECONDS)) as tasks,
    ):
        tray = TrayIcon(tasks)
        tray.window_requested.connect(launcher.open_window)
        tray.show()
        if sys.platform == "darwin":  # on macOS, a second launch only activates the running process
            app.applicationStateChanged.connect(open_window_on_activation)
        if open_window or not tray.isSystemTrayAvailable() or not workspace.list_entities(archived=True):
            launcher.open_window(Route())
        scheduler = Scheduler(workspace.device, tray.scheduler_ticked.emit)
        scheduler.start()
        try:
            app.exec()
        finally:
            tray.hide()
            scheduler.stop()
