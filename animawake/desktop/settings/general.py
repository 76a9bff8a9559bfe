"""The General tab: the dream schedule, the authority profile, notifications and autostart."""

from datetime import UTC, datetime, time
from functools import partial

from PySide6.QtCore import QTime
from PySide6.QtWidgets import QTimeEdit, QWidget

from animawake import clock
from animawake.desktop.tasks import TaskRunner
from animawake.desktop.widgets.controls import (
    Callback,
    Dropdown,
    configure_widget,
    create_button,
    create_checkbox,
    create_label,
    ignore_wheel_events,
)
from animawake.desktop.widgets.layout import create_column, create_setting_row, create_settings_group
from animawake.desktop.widgets.loading import create_lazy_view
from animawake.device import autostart
from animawake.device.schedule import get_next_dream_time
from animawake.settings import AuthorityProfile, NotificationSettings, Settings, update_settings

PROFILE_TITLES = {
    AuthorityProfile.DEFAULT: "Apply what is proven, ask the rest",
    AuthorityProfile.REVIEW: "Ask me about everything",
    AuthorityProfile.AUDIT: "Only show what would change",
    AuthorityProfile.AUTONOMOUS: "Let the language model decide",
}
NOTIFICATION_LEVEL_TITLES = {"all": "After each dream", "needs_me": "Only what needs me", "none": "Never"}
DEFAULT_QUIET_HOURS = (time(22), time(8))


def create_tab(tasks: TaskRunner, quit_app: Callback) -> QWidget:
    def create_form(settings: Settings) -> QWidget:
        return create_column(
            _create_dreaming_group(tasks, settings),
            _create_notifications_group(tasks, settings.notifications),
            _create_tray_group(tasks, quit_app),
            spacing=16,
        )

    return create_lazy_view(tasks, lambda: tasks.workspace.settings, create_form)


def create_autostart_checkbox(tasks: TaskRunner) -> QWidget:
    def save_autostart(is_enabled: bool) -> None:
        tasks.run_action(partial(autostart.set_autostart, tasks.workspace.home, is_enabled))

    def build_checkbox(is_enabled: bool) -> QWidget:
        checkbox = create_checkbox("Start animawake at login", checked=is_enabled)
        checkbox.setEnabled(not tasks.is_demo)
        checkbox.toggled.connect(save_autostart)
        return checkbox

    return create_lazy_view(tasks, autostart.is_autostart_enabled, build_checkbox)


def _create_dreaming_group(tasks: TaskRunner, settings: Settings) -> QWidget:
    next_dream_at = get_next_dream_time(clock.now(), settings.dream.at).astimezone()

    def save_dream_time() -> None:
        local_timestamp = datetime.combine(next_dream_at.date(), _read_time(time_edit), next_dream_at.tzinfo)
        _save_setting(tasks, "dream", "at", local_timestamp.astimezone(UTC).time())

    time_edit = _create_time_edit("Dream time", next_dream_at.time())
    time_edit.editingFinished.connect(save_dream_time)
    profile_dropdown = Dropdown("Authority", PROFILE_TITLES, settings.review.profile)
    profile_dropdown.currentIndexChanged.connect(
        lambda: _save_setting(tasks, "review", "profile", profile_dropdown.selected_value)
    )
    return create_settings_group(
        "Dreaming",
        "",
        create_setting_row(
            "Dream each night at", "Your local time. A night that this device sleeps through is caught up.", time_edit
        ),
        create_setting_row("Authority", "What a dream may merge, replace or add. It never deletes.", profile_dropdown),
    )


def _create_notifications_group(tasks: TaskRunner, settings: NotificationSettings) -> QWidget:
    def save_quiet_hours() -> None:
        quiet_hours = [_read_time(start_edit), _read_time(end_edit)] if quiet_checkbox.isChecked() else None
        _save_setting(tasks, "notifications", "quiet_hours", quiet_hours)

    start_time, end_time = settings.quiet_hours or DEFAULT_QUIET_HOURS
    start_edit = _create_time_edit("Quiet from", start_time)
    end_edit = _create_time_edit("Quiet until", end_time)
    quiet_checkbox = create_checkbox("Quiet hours", checked=bool(settings.quiet_hours))
    for signal in (quiet_checkbox.toggled, start_edit.editingFinished, end_edit.editingFinished):
        signal.connect(save_quiet_hours)
    level_dropdown = Dropdown("Notifications", NOTIFICATION_LEVEL_TITLES, settings.show)
    level_dropdown.currentIndexChanged.connect(
        lambda: _save_setting(tasks, "notifications", "show", level_dropdown.selected_value)
    )
    quiet_controls = (quiet_checkbox, start_edit, create_label("to", "muted"), end_edit)
    return create_settings_group(
        "Notifications",
        "",
        create_setting_row("Notify me", "They never show what a memory says.", level_dropdown),
        create_setting_row("Hold them at night", "Dreams go on regardless.", *quiet_controls),
    )


def _create_tray_group(tasks: TaskRunner, quit_app: Callback) -> QWidget:
    quit_row = create_setting_row(
        "Closing this window keeps the schedule",
        "A dream that has begun goes on after you quit.",
        create_button("Quit animawake", quit_app),
    )
    return create_settings_group("The tray app", "", create_autostart_checkbox(tasks), quit_row)


def _save_setting(tasks: TaskRunner, section: str, key: str, value: object) -> None:
    tasks.run_action(partial(update_settings, tasks.workspace.home, section, **{key: value}))


def _create_time_edit(accessible_name: str, initial_time: time) -> QTimeEdit:
    time_edit = QTimeEdit(QTime(initial_time.hour, initial_time.minute))
    time_edit.setDisplayFormat("HH:mm")
    return ignore_wheel_events(configure_widget(time_edit, accessible_name=accessible_name))


def _read_time(time_edit: QTimeEdit) -> time:
    return time(time_edit.time().hour(), time_edit.time().minute())
