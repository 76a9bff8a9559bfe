"""The tray icon, with its menu and notifications."""

import sys
from dataclasses import dataclass
from enum import StrEnum, auto
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QApplication, QMenu, QSystemTrayIcon

from animawake.api.viewmodels.notifications import NotificationTracker
from animawake.api.viewmodels.overview import Overview, load_overview
from animawake.desktop import theme
from animawake.desktop.formatting import format_next_dream, format_problem, format_sync_status, format_timestamp
from animawake.desktop.navigation import Page, Route
from animawake.desktop.tasks import TaskRunner, ViewLoader
from animawake.desktop.widgets.controls import escape_mnemonics
from animawake.errors import AnimawakeError, Problem
from animawake.text.formatting import format_counter, truncate_text
from animawake.text.sanitization import sanitize_text


class TrayState(StrEnum):
    """Each value selects the icon `tray-VALUE.svg`."""

    IDLE = auto()
    DREAMING = auto()
    ATTENTION = auto()


@dataclass(frozen=True)
class TrayStatus:
    state: TrayState
    text: str  # the menu's first item
    route: Route  # where that item leads


class TrayIcon(QSystemTrayIcon):
    window_requested = Signal(object)  # a `Route`
    scheduler_ticked = Signal(object)  # an `AnimawakeError` or None, emitted on the scheduler's thread

    def __init__(self, tasks: TaskRunner) -> None:
        super().__init__()
        self.state: TrayState | None = None
        self._tasks = tasks
        self._notification_tracker = NotificationTracker()
        self._problem: Problem | None = None
        self._overview: Overview | None = None
        self._status_route = Route()
        self._notification_route = Route()

        self._menu = QMenu()
        self._status_item = self._menu.addAction("Starting…", lambda: self.window_requested.emit(self._status_route))
        self._next_dream_item = self._menu.addAction("")
        self._sync_item = self._menu.addAction("")
        self._menu.addSeparator()
        self._review_item = self._menu.addAction("", lambda: self.window_requested.emit(Route(Page.REVIEW)))
        self._dream_item = self._menu.addAction("Dream now", self._toggle_dreams)
        self._menu.addAction("Open animawake", lambda: self.window_requested.emit(Route()))
        self._menu.addSeparator()
        self._menu.addAction("Quit", QApplication.quit)
        for item in (self._next_dream_item, self._sync_item, self._dream_item):
            item.setEnabled(False)
        self.setContextMenu(self._menu)
        self._set_state(TrayState.IDLE)

        self.activated.connect(self._handle_activation)
        self.messageClicked.connect(lambda: self.window_requested.emit(self._notification_route))
        self.scheduler_ticked.connect(self._handle_scheduler_tick)
        tasks.signals.problem_reported.connect(self._set_problem)
        self._loader = ViewLoader(tasks, self, partial(load_overview, tasks.workspace), self._render_overview)
        self._loader.reload_view()

    def _render_overview(self, overview: Overview) -> None:
        self._overview = overview
        status = self._get_status(overview)
        self._status_route = status.route
        self._set_state(status.state)
        self.setToolTip(f"animawake: {status.text}")
        self._status_item.setText(status.text)
        self._next_dream_item.setText(format_next_dream(overview))
        self._sync_item.setText(format_sync_status(overview.link_status) if overview.link_status else "")
        self._sync_item.setVisible(bool(overview.link_status))
        self._review_item.setText(f"Review {format_counter(overview.proposal_count, 'proposals')}…")
        self._review_item.setVisible(overview.proposal_count > 0)
        self._dream_item.setText("Cancel dream" if overview.active_dreams else "Dream now")
        self._dream_item.setEnabled(bool(overview.active_dreams or overview.scheduled_entities))
        for notification in self._notification_tracker.collect_due_notifications(overview):
            self._notification_route = Route(Page.GROWTH, notification.entity_name)
            self._show_notification(notification.title, notification.body)

    def _get_status(self, overview: Overview) -> TrayStatus:
        """Return the most urgent status."""
        if self._problem:
            return TrayStatus(TrayState.ATTENTION, "Something needs fixing…", Route(Page.HEALTH))
        if link_problem := overview.permanent_link_problem:
            cause = escape_mnemonics(truncate_text(format_problem(link_problem), 80).rstrip("."))
            return TrayStatus(TrayState.ATTENTION, f"{cause}: mend the link…", Route(Page.SERVER))
        if overview.active_dreams:
            dream = overview.active_dreams[0]
            activity = f"is dreaming: {dream.progress.step}" if dream.progress else "is waiting to dream"
            return TrayStatus(TrayState.DREAMING, f"{dream.entity} {activity}", Route(Page.GROWTH, dream.entity))
        for entity in overview.scheduled_entities:
            if entity.has_failed_dream:
                text = f"{entity.name}'s last dream failed…"
                return TrayStatus(TrayState.ATTENTION, text, Route(Page.GROWTH, entity.name))
        if not overview.entities:
            return TrayStatus(TrayState.IDLE, "Set up your first entity…", Route())
        dreams = [entity.dream for entity in overview.entities if entity.dream]
        finish_times = [dream.finished_at for dream in dreams if dream.has_succeeded and dream.finished_at]
        text = f"Dreamt {format_timestamp(max(finish_times))}" if finish_times else "Awake"
        return TrayStatus(TrayState.IDLE, text, Route(Page.GROWTH))

    def _set_state(self, state: TrayState) -> None:
        if state != self.state:
            self.state = state
            icon = theme.load_icon(f"tray-{state}")
            icon.setIsMask(sys.platform == "darwin")
            self.setIcon(icon)

    def _toggle_dreams(self) -> None:
        """Cancel the active dreams; if there are none, trigger one for each scheduled entity."""
        if not self._overview:
            return
        if active_dreams := self._overview.active_dreams:
            for dream in active_dreams:
                self._send_dream_request(dream.entity, cancel=True)
        else:
            for entity in self._overview.scheduled_entities:
                self._send_dream_request(entity.name, cancel=False)

    def _send_dream_request(self, entity_name: str, *, cancel: bool) -> None:
        def send_request() -> str | None:
            dreams = self._tasks.workspace.entity(entity_name).dreams
            return (dreams.cancel() if cancel else dreams.trigger()).notice

        show_message = partial(self._show_notification, entity_name)
        self._tasks.run_action(send_request, show_message, lambda problem: show_message(str(problem)))

    def _handle_scheduler_tick(self, error: AnimawakeError | None) -> None:
        self._set_problem(error.problem if error else None)

    def _set_problem(self, problem: Problem | None) -> None:
        if problem == self._problem:
            return
        self._problem = problem
        is_muted = self._overview and self._overview.settings.notifications.show == "none"
        if problem and not is_muted:
            self._notification_route = Route(Page.HEALTH)
            self._show_notification("animawake needs attention", str(problem))
        if self._overview:
            self._render_overview(self._overview)

    def _show_notification(self, title: str, body: str | None) -> None:
        if body:
            self.showMessage(sanitize_text(title), sanitize_text(body), theme.load_icon("animawake"))

    def _handle_activation(self, reason: QSystemTrayIcon.ActivationReason) -> None:
        # On macOS, a click opens the menu instead.
        if reason == QSystemTrayIcon.ActivationReason.Trigger and sys.platform != "darwin":
            self.window_requested.emit(Route())
