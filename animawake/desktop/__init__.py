"""The entry points of the tray and the window. Qt is imported lazily, and only if there is a display."""

import builtins
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from animawake.errors import AnimawakeError, Problem, UnavailableError
from animawake.paths import AppPaths

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication

NO_DISPLAY_REMEDY = "`animawake run` keeps the schedule without one"
# On macOS, Qt adds a Dock icon and takes the focus unless this environment variable is set.
MACOS_BACKGROUND_VARIABLE = "QT_MAC_DISABLE_FOREGROUND_APPLICATION_TRANSFORM"


def run_tray(home: AppPaths, *, open_window: bool) -> None:
    os.environ[MACOS_BACKGROUND_VARIABLE] = "1"
    with create_application(home) as app:
        from animawake.desktop.tray_app import run_tray_app

        run_tray_app(app, home, open_window=open_window)


def run_window(home: AppPaths, *, demo: bool = False) -> None:
    os.environ.pop(MACOS_BACKGROUND_VARIABLE, None)
    with create_application(home) as app:
        from animawake.desktop.main_window import run_main_window

        run_main_window(app, home, is_demo=demo)


def has_display() -> bool:
    """Return whether a window would be visible to the user."""
    if os.environ.get("QT_QPA_PLATFORM") in ("offscreen", "minimal"):
        return False
    return sys.platform in ("win32", "darwin") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


@contextmanager
def create_application(home: AppPaths) -> Iterator[QApplication]:
    """Yield the Qt application. With no terminal, an `AnimawakeError` from the block is also shown in a dialog."""
    if not (has_display() or os.environ.get("QT_QPA_PLATFORM")):
        raise UnavailableError("There is no display for the tray app", NO_DISPLAY_REMEDY)
    original_import = builtins.__import__
    try:
        from PySide6.QtCore import QTimer, QtMsgType, qInstallMessageHandler
        from PySide6.QtWidgets import QApplication
    except ImportError as error:
        raise UnavailableError(
            f"Qt can't be loaded ({error})", "install that library, or use `animawake run`"
        ) from None
    # PySide's import hook for `__feature__` retains the source of every later import, which costs the tray 34 MB.
    builtins.__import__ = original_import
    from animawake.desktop.theme import load_icon

    def exit_on_fatal_message(message_type: QtMsgType, _context: object, _message: str) -> None:
        """Exit with a remedy, where Qt would abort the process."""
        if message_type == QtMsgType.QtFatalMsg:
            problem = Problem("The display can't be opened (on Linux, Qt needs libxcb-cursor0)", NO_DISPLAY_REMEDY)
            print(problem, file=sys.stderr)
            os._exit(1)

    qInstallMessageHandler(exit_on_fatal_message)
    app = QApplication(["animawake"])
    qInstallMessageHandler(None)
    app.setDesktopFileName("animawake")
    app.setWindowIcon(load_icon("animawake"))
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        # The exit is queued, because the signal may arrive before the event loop starts.
        signal.signal(signal_number, lambda *_: QTimer.singleShot(0, app.exit))
    try:
        yield app
    except AnimawakeError as error:
        if has_display() and not (sys.stderr and sys.stderr.isatty()):  # started from a menu, or at login
            from animawake.desktop.startup_error import show_startup_error

            show_startup_error(home, error)
        raise
