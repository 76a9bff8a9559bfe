"""The window and the tray of a device that is linked to a real server on a loopback port."""

import threading
from contextlib import closing

import pytest

from animawake.desktop.navigation import Page
from animawake.desktop.tasks import TaskRunner
from animawake.desktop.tray import TrayIcon, TrayState
from animawake.device.sync_scheduler import SyncScheduler
from animawake.paths import AppPaths
from animawake.server import app, worker
from animawake.server.dream_host import ServerHost


@pytest.fixture(autouse=True)
def disabled_background_sync(monkeypatch):
    monkeypatch.setattr(SyncScheduler, "start", lambda _: None)
    monkeypatch.setattr(SyncScheduler, "stop", lambda _: None)


@pytest.fixture
def running_server(tmp_path):
    with (
        closing(ServerHost(AppPaths.from_environment(tmp_path / "server"), None)) as server,
        app.create_listener("127.0.0.1", 0) as listener,
    ):
        web_server = app.create_web_server(server)
        port = listener.getsockname()[1]
        thread = threading.Thread(target=web_server.run, args=[[listener]], daemon=True)
        thread.start()
        yield server, f"http://127.0.0.1:{port}"
        web_server.should_exit = True
        thread.join()


@pytest.fixture
def tray(qtbot, workspace):
    with closing(TaskRunner(workspace, poll_interval_seconds=0.05)) as tasks:
        yield TrayIcon(tasks)


def test_linking_deploying_uploading_remote_dreaming_and_replacing_a_revoked_token(running_server, ada, driver, tray):
    server, url = running_server
    token = server.tokens.create_token("home")
    server.get_workspace("home").create("wren").remember("Ines keeps her mornings free.")

    def get_menu_text():
        return " | ".join(action.text() for action in tray.contextMenu().actions() if action.isVisible())

    driver.navigate_to(Page.SERVER)
    driver.click_widget("Link to a server")
    driver.enter_text("Address", url)
    driver.enter_text("Token", token.token)
    driver.click_widget("Link")
    driver.wait_for_text("wren Only on the server")
    driver.navigate_to(None, "wren")
    driver.click_widget("Deploy to this device")
    driver.wait_for_text("wren 1 memory")
    driver.wait_until(lambda: "Synced today" in get_menu_text())

    driver.navigate_to(Page.GROWTH, "ada")
    driver.select_option("More", "Upload")
    driver.click_widget("Upload")
    driver.wait_for_text("ada now syncs")
    driver.click_widget("Dream now")
    driver.wait_for_text("Dreaming on the server")
    assert worker.drain_queue(server) == 1
    driver.navigate_to(Page.SERVER)
    driver.click_widget("Sync now")
    driver.navigate_to(Page.GROWTH, "ada")
    driver.wait_for_text("On the server · today")

    server.tokens.revoke_token(token.id)
    driver.navigate_to(Page.SERVER)
    driver.click_widget("Sync now")
    driver.wait_for_text("Sync has stopped")
    driver.wait_until(lambda: tray.state == TrayState.ATTENTION and "mend the link" in get_menu_text())
    driver.click_widget("Replace the token")
    driver.enter_text("Token", server.tokens.create_token("home").token)
    driver.click_widget("Link")
    driver.wait_until(lambda: tray.state == TrayState.IDLE)
