import os
import signal
import subprocess
import sys
from datetime import time, timedelta
from pathlib import Path

import pytest

from animawake import Animawake, settings
from animawake.api.viewmodels.notifications import NotificationTracker
from animawake.api.viewmodels.overview import load_overview
from animawake.desktop import ipc, startup_error
from animawake.desktop.navigation import Page, Route
from animawake.desktop.tray import TrayIcon, TrayState
from animawake.device import scheduler, worker
from animawake.dream.runs import DreamStatus
from animawake.dream.steps import tags
from animawake.errors import StoreError
from animawake.paths import AppPaths
from tests.desktop.conftest import TIMEOUT_MS


def raise_error_with_memory_text(context):
    raise ValueError("Ines is leaving")


def collect_titles(tracker, workspace):
    return [notification.title for notification in tracker.collect_due_notifications(load_overview(workspace))]


def test_the_menu_triggers_and_cancels_dreams_and_notifications_omit_memory_text(
    qtbot, workspace, ada, tasks, monkeypatch
):
    def click_menu_item(title):
        def list_matches():
            return [action for action in tray.contextMenu().actions() if action.text() == title and action.isEnabled()]

        qtbot.waitUntil(lambda: bool(list_matches()), timeout=TIMEOUT_MS)
        list_matches()[0].trigger()

    def wait_for_state(state):
        qtbot.waitUntil(lambda: tray.state == state, timeout=TIMEOUT_MS)

    tray = TrayIcon(tasks)
    notifications = []
    routes = []
    monkeypatch.setattr(tray, "showMessage", lambda title, body, icon: notifications.append((title, body)))
    tray.window_requested.connect(routes.append)
    for port in (8443, 9443):
        ada.remember(f"The staging server listens on port {port}.")
    for title, expected_state in [
        ("Dream now", TrayState.DREAMING),
        ("Cancel dream", TrayState.IDLE),
        ("Dream now", TrayState.DREAMING),
    ]:
        click_menu_item(title)
        wait_for_state(expected_state)
    worker.drain_queue(workspace.device)
    click_menu_item("Review 1 proposal…")
    assert notifications == [("ada finished dreaming", "The journal is ready, with 1 proposal to review.")]

    monkeypatch.setattr(tags, "run_step", raise_error_with_memory_text)
    ada.dream(only=["tags"])
    wait_for_state(TrayState.ATTENTION)
    click_menu_item("ada's last dream failed…")
    assert notifications[1:] == [("ada's dream failed", "Nothing was lost. Open animawake to see why.")]
    assert routes == [Route(Page.REVIEW), Route(Page.GROWTH, "ada")]


@pytest.mark.parametrize(
    ("show", "success_count", "failure_count"), [("all", 1, 1), ("needs_me", 0, 1), ("none", 0, 0)]
)
def test_the_show_setting_selects_the_notifications(workspace, ada, monkeypatch, show, success_count, failure_count):
    settings.update_settings(workspace.home, "notifications", show=show)
    tracker = NotificationTracker()
    collect_titles(tracker, workspace)
    ada.dream()
    assert len(collect_titles(tracker, workspace)) == success_count
    monkeypatch.setattr(tags, "run_step", raise_error_with_memory_text)
    ada.dream(only=["tags"])
    assert len(collect_titles(tracker, workspace)) == failure_count
    assert collect_titles(tracker, workspace) == []


def test_quiet_hours_defer_the_notification_but_not_the_dream(clock, workspace, ada):
    clock.advance(days=3)
    quiet_hours = [time((clock.now() + timedelta(hours=hours)).astimezone().hour) for hours in (-13, 2)]
    settings.update_settings(workspace.home, "notifications", quiet_hours=quiet_hours)
    tracker = NotificationTracker()
    collect_titles(tracker, workspace)
    scheduler.enqueue_due_dreams(workspace.device)
    assert [dream.status for dream in worker.drain_queue(workspace.device)] == [DreamStatus.COMPLETED]
    assert collect_titles(tracker, workspace) == []
    clock.advance(hours=3)
    assert collect_titles(tracker, workspace) == ["ada finished dreaming"]


@pytest.mark.parametrize(
    "route", [Route(), Route(Page.REVIEW), Route(entity_name="ada"), Route(Page.GROWTH, "ada")], ids=repr
)
def test_a_route_round_trips_over_the_socket(qapp, workspace, route):
    server = ipc.start_server(workspace.home, qapp)
    window_socket = ipc.connect_to_tray(workspace.home)
    server.waitForNewConnection(TIMEOUT_MS)
    tray_socket = server.nextPendingConnection()
    ipc.send_route(tray_socket, route)
    assert window_socket.waitForReadyRead(TIMEOUT_MS)
    assert ipc.read_last_route(window_socket) == route
    server.close()


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_without_a_system_tray_one_window_opens_and_the_app_outlives_it(qtbot, workspace, spawn):
    def list_window_pids():
        return Path(f"/proc/{tray_process.pid}/task/{tray_process.pid}/children").read_text().split()

    tray_process = spawn("--background", stderr=subprocess.PIPE)
    qtbot.waitUntil(lambda: bool(list_window_pids()), timeout=TIMEOUT_MS)
    [window_pid] = list_window_pids()
    assert spawn().wait() == 0
    assert list_window_pids() == [window_pid]
    os.kill(int(window_pid), signal.SIGTERM)
    qtbot.waitUntil(lambda: not list_window_pids(), timeout=TIMEOUT_MS)
    assert tray_process.poll() is None
    ipc.send_command(ipc.connect_to_tray(workspace.home), ipc.IpcCommand.QUIT)
    _, stderr = tray_process.communicate()
    assert b"Traceback" not in stderr
    assert tray_process.returncode == 0


def test_without_a_display_the_error_names_the_headless_command(cli, monkeypatch):
    for name in ("QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(sys, "platform", "linux")
    assert "`animawake run`" in cli(fails=True)


def test_a_corrupt_store_is_restored_from_the_startup_dialog(cli, home, monkeypatch):
    cli("entity", "create", "ada")
    cli("backup")
    (home / "memory.db").write_bytes(b"damaged" * 1000)
    with pytest.raises(StoreError) as error_info:
        Animawake()
    monkeypatch.setattr(
        startup_error, "_show_message", lambda message, action_title=None: action_title == "Restore the latest backup"
    )
    startup_error.show_startup_error(AppPaths.from_environment(), error_info.value)
    assert [entity["name"] for entity in cli("entity", "list", "--json")] == ["ada"]
