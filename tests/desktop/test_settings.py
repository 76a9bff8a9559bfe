import configparser
import os
import plistlib
import shlex
import sys
import time as system_time
from contextlib import closing
from datetime import time

import pytest
from PySide6.QtCore import Qt, QTime
from PySide6.QtWidgets import QFileDialog

from animawake.desktop.navigation import Page
from animawake.device import autostart
from animawake.paths import AppPaths, build_own_command
from animawake.settings import AuthorityProfile
from animawake.store.enums import Actor
from animawake.store.fields import DESCRIPTION_FIELD
from animawake.store.record_types import ENTITY_RECORD_ID
from animawake.store.writer import begin_write
from tests.support.scripted_llm import ScriptedLlmServer


@pytest.fixture
def tokyo_time_zone():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        system_time.tzset()
        yield
    system_time.tzset()


@pytest.mark.skipif(sys.platform == "win32", reason="a process can't change its time zone on Windows")
def test_general_settings_are_saved_as_they_change(tokyo_time_zone, workspace, ada, driver):
    driver.press_key(Qt.Key_Comma, Qt.ControlModifier)
    time_edit = driver.find_widget("Dream time")
    assert time_edit.time() == QTime(12, 0)
    time_edit.setTime(QTime(4, 30))
    driver.qtbot.keyClick(time_edit, Qt.Key_Return)
    driver.select_option("Authority", "Ask me")
    driver.select_option("Notifications", "Only what needs me")
    driver.click_widget("Quiet hours")
    settings = workspace.settings
    assert (settings.dream.at, settings.review.profile) == (time(19, 30), AuthorityProfile.REVIEW)
    assert (settings.notifications.show, settings.notifications.quiet_hours) == ("needs_me", (time(22), time(8)))
    driver.wait_for_text("at 04:30")
    for expected in (True, False):
        driver.click_widget("Start animawake at login")
        assert autostart.is_autostart_enabled() == expected


def test_autostart_entries_launch_this_home_in_the_background(tmp_path):
    home = AppPaths.from_environment(tmp_path / '50% "mine"')
    entry = configparser.RawConfigParser()
    entry.read_string(autostart.build_autostart_entry(home).decode())
    command_line = entry["Desktop Entry"]["Exec"].replace("\\\\", "\\").replace("%%", "%")
    assert shlex.split(command_line) == [
        "env",
        f"ANIMAWAKE_HOME={home.data_directory}",
        *build_own_command("--background"),
    ]
    launch_agent = plistlib.loads(autostart.build_launch_agent(home))
    assert (launch_agent["ProgramArguments"][-1], launch_agent["ProcessType"]) == ("--background", "Interactive")
    assert launch_agent["EnvironmentVariables"] == {
        "ANIMAWAKE_HOME": str(home.data_directory),
        "PATH": os.environ["PATH"],
    }


def test_a_language_model_is_tested_then_saved_and_its_usage_appears_in_growth(workspace, ada, driver):
    with closing(ScriptedLlmServer()) as endpoint:
        endpoint.set_replies("test", {"colour": "green"})
        driver.navigate_to(Page.MODELS)
        driver.select_option("Engine", "An OpenAI")
        driver.enter_text("Endpoint", endpoint.url)
        driver.wait_for_text(f"memory text is sent to {endpoint.url}")
        driver.click_widget("Test")
        driver.wait_for_text("The language model has no name")
        driver.enter_text("Model", "scripted")
        driver.click_widget("Test")
        driver.wait_for_text("It answered")
    assert workspace.settings.llm.engine == "none"
    driver.click_widget("Save")
    assert workspace.settings.llm.url == endpoint.url
    driver.navigate_to(Page.GROWTH)
    driver.wait_for_text("in 1 call")


def test_a_notes_source_is_added_checked_and_removed(ada, driver, tmp_path, monkeypatch):
    notes_directory = tmp_path / "notes"
    notes_directory.mkdir()
    (notes_directory / "ferries.md").write_text("# Ferries\n\nSee [[timetable]].\n")
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(notes_directory))
    driver.navigate_to(Page.SOURCES)
    driver.click_widget("Follow a notes folder")
    driver.click_widget("Propose repairs")
    assert [(source.where, source.repairs) for source in ada.sources.list()] == [(str(notes_directory), True)]
    driver.click_widget("Check")
    driver.wait_for_text("ferries.md: broken link")
    driver.click_widget("Remove")
    assert not ada.sources.list()


def test_health_shows_a_failed_check_without_commands_and_restores_a_backup(workspace, ada, driver):
    workspace.undeploy_entity("ada")
    driver.navigate_to(Page.HEALTH)
    driver.wait_for_text("1 thing to fix")
    driver.wait_for_text("No entity is deployed here")
    assert "`animawake" not in driver.get_text()
    driver.click_widget("Back up now")
    driver.wait_for_text("1 kept")
    ada.remember("Staging runs PostgreSQL 17.")
    driver.click_widget("Restore")
    driver.click_widget("Restore")
    driver.wait_for_text("Restored")
    assert not ada.memories()


def test_health_previews_and_erases_stored_secrets(workspace, ada, driver):
    with begin_write(ada.entity_context.entity_store, Actor.PERSON) as writer:
        writer.set_field(ENTITY_RECORD_ID, DESCRIPTION_FIELD, "Her wifi password is Tolv4kQ9zum")
    driver.navigate_to(Page.HEALTH)
    driver.wait_for_text("choose Find secrets")
    driver.click_widget("Find secrets")
    assert "Her wifi password is [redacted]" in driver.find_widget("Items after erasing").toPlainText()
    driver.click_widget("Erase")
    driver.wait_for_text("None was found in the store.")
    assert workspace.get_entity_info(ada).description == "Her wifi password is [redacted]"
