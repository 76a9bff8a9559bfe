"""The main window: the sidebar, the current page and the toast."""

import gc
import sys
from contextlib import closing, suppress
from functools import partial
from itertools import pairwise
from typing import override

from PySide6.QtGui import QResizeEvent
from PySide6.QtNetwork import QLocalSocket
from PySide6.QtWidgets import QApplication, QMainWindow, QWidget

from animawake import log
from animawake.api.viewmodels.overview import EntityState, Overview, RemoteEntityCache, load_overview
from animawake.api.workspace import Animawake
from animawake.desktop import ipc, theme
from animawake.desktop.entity_page import EntityPage, RemoteEntityPage
from animawake.desktop.navigation import SETTINGS_PAGES, Page, Route
from animawake.desktop.onboarding import OnboardingPage
from animawake.desktop.settings.page import SettingsPage
from animawake.desktop.sidebar import Sidebar
from animawake.desktop.tasks import TaskRunner, ViewLoader
from animawake.desktop.widgets.controls import Callback, add_shortcut, iter_tab_stops
from animawake.desktop.widgets.layout import ContentContainer, create_row
from animawake.desktop.widgets.toast import Toast
from animawake.paths import AppPaths, write_atomically

GEOMETRY_FILE_NAME = "window.geometry"
THREAD_SWITCH_INTERVAL_SECONDS = 0.0002


def run_main_window(app: QApplication, home: AppPaths, *, is_demo: bool = False) -> None:
    """Run the event loop until the window closes. With `is_demo`, there is no tray to connect to."""
    theme.follow_system_theme(app)
    log.configure_logging(home)
    _reduce_interpreter_pauses()
    socket = QLocalSocket() if is_demo else ipc.connect_to_tray(home)
    quit_app = app.quit if is_demo else partial(ipc.send_command, socket, ipc.IpcCommand.QUIT)
    geometry_path = home.get_data_path(GEOMETRY_FILE_NAME)
    with (
        Animawake(home.data_directory if is_demo else None) as workspace,
        closing(TaskRunner(workspace, is_demo=is_demo)) as tasks,
    ):
        window = MainWindow(tasks, quit_app)
        with suppress(OSError):
            window.restoreGeometry(geometry_path.read_bytes())
        window.show()
        if not is_demo:
            socket.readyRead.connect(lambda: window.navigate_to(ipc.read_last_route(socket)))
            socket.disconnected.connect(app.exit)
            ipc.send_command(socket, ipc.IpcCommand.REGISTER_WINDOW)
        app.exec()
        window.hide()
        write_atomically(geometry_path, bytes(window.saveGeometry().data()))
        socket.abort()


def _reduce_interpreter_pauses() -> None:
    """Shorten waits for the GIL and the garbage collector, since painting calls into Python many times per frame."""
    sys.setswitchinterval(THREAD_SWITCH_INTERVAL_SECONDS)
    gc.freeze()


class MainWindow(QMainWindow):
    def __init__(self, tasks: TaskRunner, quit_app: Callback) -> None:
        super().__init__()
        self.tasks = tasks
        self.current_page: QWidget | None = None
        self._quit_app = quit_app
        self._overview: Overview | None = None
        self._pending_route: Route | None = Route()  # followed once its entity is loaded
        self._server_entity_names: list[str] = []

        self._page_container = ContentContainer()
        self._sidebar = Sidebar(tasks)
        self.setCentralWidget(create_row(self._sidebar, (self._page_container, 1), spacing=0))
        self.setWindowTitle("animawake demo (fictional entities)" if tasks.is_demo else "animawake")
        self.setMinimumSize(880, 580)
        self.resize(self.screen().availableSize().boundedTo(self.size().expandedTo(self.minimumSize() * 1.42)))
        self._toast = Toast(tasks, self, self._sidebar)

        tasks.signals.route_requested.connect(self.navigate_to)
        add_shortcut(self, "Ctrl+W", self.close)
        add_shortcut(self, "Ctrl+Q", quit_app)
        add_shortcut(self, "Ctrl+,", lambda: self.navigate_to(Route(Page.GENERAL)))
        ViewLoader(tasks, self, partial(load_overview, tasks.workspace), self._render_overview)
        ViewLoader(tasks, self, RemoteEntityCache(tasks.workspace).list_names, self._set_server_entity_names)

    def navigate_to(self, route: Route) -> None:
        """Raise the window, and show `route` unless it is empty."""
        if route != Route():
            self._pending_route = route
        if self._overview:
            self._render_overview(self._overview)
        elif self._pending_route and self._pending_route.page in (Page.HEALTH, Page.GENERAL):
            self._open_page(Page.HEALTH)  # it must open even if the overview can't be loaded
        if self.isMinimized():
            self.showNormal()
        self.raise_()
        self.activateWindow()

    @override
    def focusNextPrevChild(self, forward: bool) -> bool:
        for first, second in pairwise(iter_tab_stops(self)):
            self.setTabOrder(first, second)
        return super().focusNextPrevChild(forward)

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        self._toast.update_position()

    def _set_server_entity_names(self, names: list[str]) -> None:
        self._server_entity_names = names
        if self._overview:
            self._render_overview(self._overview)

    def _render_overview(self, overview: Overview) -> None:
        self._overview = overview
        states = {entity.name: entity for entity in overview.entities}
        local_names = {name.casefold() for name in states}
        remote_names = [name for name in self._server_entity_names if name.casefold() not in local_names]

        route = self._pending_route
        if route and route.entity_name in (None, *states, *remote_names):
            self._pending_route = None
            entity_name = route.entity_name or self._choose_default_entity(overview.entities, route.page)
            self._open_page(route.page, entity_name, is_remote=route.entity_name in remote_names)

        page = self.current_page
        current_name = page.entity_name if isinstance(page, EntityPage | RemoteEntityPage) else None
        state = states.get(current_name) if current_name else None
        if isinstance(page, RemoteEntityPage) and state and state.deployed:
            self._open_page(Page.GROWTH, current_name)
        self._sidebar.render_overview(
            overview, remote_names, current_name, is_settings_open=isinstance(page, SettingsPage)
        )
        if isinstance(self.current_page, EntityPage) and state:
            self.current_page.render_state(state, is_linked=bool(overview.link_status))

    def _choose_default_entity(self, entities: list[EntityState], page: Page | None) -> str | None:
        """Prefer an entity with proposals if `page` is REVIEW, then the current one, then an unarchived one."""
        current_name = self.current_page.entity_name if isinstance(self.current_page, EntityPage) else None

        def get_priority(entity: EntityState) -> tuple[bool, bool, bool]:
            return page == Page.REVIEW and entity.proposal_count > 0, entity.name == current_name, not entity.archived

        return max(entities, key=get_priority).name if entities else None

    def _open_page(self, page: Page | None, entity_name: str | None = None, *, is_remote: bool = False) -> None:
        entity_page = self.current_page if isinstance(self.current_page, EntityPage) else None
        if page and page in SETTINGS_PAGES:
            self._set_current_page(SettingsPage(self.tasks, page, self._quit_app))
        elif not entity_name:
            self._set_current_page(OnboardingPage(self.tasks))
        elif is_remote:
            self._set_current_page(RemoteEntityPage(self.tasks, entity_name))
        elif entity_page and entity_page.entity_name == entity_name:
            entity_page.select_tab(page or entity_page.current_tab)
        else:
            default_tab = entity_page.current_tab if entity_page else Page.GROWTH
            entity = self.tasks.workspace.entity(entity_name)
            self._set_current_page(EntityPage(self.tasks, entity, page or default_tab))

    def _set_current_page(self, page: QWidget) -> None:
        is_onboarding = isinstance(page, OnboardingPage)
        self.current_page = page
        self._page_container.set_content(page)
        self._sidebar.setVisible(not is_onboarding)
        (page if is_onboarding else self._sidebar).setFocus()
