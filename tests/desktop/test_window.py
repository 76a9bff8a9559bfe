"""Onboarding, entity management, and the behavior that all pages share."""

import json
from itertools import pairwise
from pathlib import Path

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QLabel, QPushButton, QScrollArea, QTimeEdit

from animawake.api import models
from animawake.desktop import theme
from animawake.desktop.navigation import REMEDY_LINKS, Page, Route
from animawake.desktop.tasks import AppSignals
from animawake.desktop.widgets.banner import create_error_banner
from animawake.desktop.widgets.controls import iter_tab_stops
from animawake.device import autostart
from animawake.errors import Problem, RemedyAction
from animawake.integrations import client_config, clients


def test_onboarding_ends_with_a_pending_dream(workspace, driver, monkeypatch):
    def record_download(home, report_progress):
        report_progress(1, 2)
        downloaded_homes.append(home)

    downloaded_homes = []
    project_directory = Path.home() / ".claude/projects/ferries"
    monkeypatch.setattr(models, "are_models_downloaded", lambda home: bool(downloaded_homes))
    monkeypatch.setattr(models, "download_models", record_download)
    project_directory.mkdir(parents=True)
    turn = {"type": "user", "uuid": "1", "sessionId": "s", "timestamp": "2026-05-08T12:00:00Z"}
    (project_directory / "s.jsonl").write_text(
        json.dumps(turn | {"message": {"role": "user", "content": "I prefer tabs."}})
    )

    driver.click_widget("Continue")
    driver.wait_for_text("Step 1 of 5")
    driver.enter_text("Name", "ada")
    driver.press_key(Qt.Key_Return)
    driver.wait_for_text("The models are downloaded")
    driver.press_key(Qt.Key_Return)
    driver.click_widget("Connect… Claude Code")
    driver.click_widget("Connect")
    driver.wait_for_text("Connected to ada")
    driver.click_widget("Continue")
    driver.click_widget("Import")
    driver.wait_for_text("Added 1 memory")
    driver.click_widget("Continue")
    driver.click_widget("Start animawake at login")
    driver.click_widget("Dream now")
    driver.wait_for_text("Waiting to dream")
    assert client_config.read_connection(clients.get_client("claude-code")).entity == "ada"
    assert autostart.is_autostart_enabled()


def test_an_entity_can_be_created_undeployed_and_archived(workspace, ada, driver):
    driver.click_widget("New entity")
    driver.enter_text("Name", "ada")
    driver.click_widget("Create")
    driver.wait_for_text("already")
    driver.enter_text("Name", "wren")
    driver.click_widget("Create")
    driver.wait_until(lambda: driver.window.current_page.entity_name == "wren")
    for menu_title, expected_status in [
        ("Undeploy", "Not deployed here"),
        ("Deploy", "0 memories"),
        ("Archive", "Archived"),
    ]:
        driver.select_option("More", menu_title)
        driver.wait_for_text(f"wren {expected_status}")
    assert [entity.name for entity in workspace.list_entities()] == ["ada"]


def test_every_page_fits_the_minimum_window_size_and_has_a_complete_tab_order(ada_with_wisdom, driver):
    ada_with_wisdom.remember("https://example.org/" + "long" * 200)
    driver.window.resize(1, 1)
    for page in Page:
        driver.navigate_to(page)
        tab_stops = [widget for widget in iter_tab_stops(driver.window) if widget.isEnabled()]
        assert all(widget.accessibleName() for widget in tab_stops), page
        assert all(
            area.widget().width() <= area.viewport().width() for area in driver.list_visible_widgets(QScrollArea)
        ), page
        tab_stops[0].setFocus()
        for current, expected in pairwise(tab_stops):
            for _ in range(2 if isinstance(current, QTimeEdit) else 1):  # its hours, then its minutes
                driver.qtbot.keyClick(current, Qt.Key_Tab)
            assert driver.window.focusWidget() is expected, (page, expected.accessibleName())


def test_the_window_follows_the_system_theme(ada, driver):
    for scheme, colors in [(Qt.ColorScheme.Dark, theme.DARK_COLORS), (Qt.ColorScheme.Light, theme.LIGHT_COLORS)]:
        QApplication.styleHints().colorSchemeChanged.emit(scheme)
        assert driver.window.grab().toImage().pixelColor(5, 300).name() == colors[theme.Color.SIDEBAR]


def test_a_dialog_resizes_to_fit_its_error_message(ada, driver):
    driver.click_widget("New entity")
    driver.enter_text("Name", "not a name/")
    driver.click_widget("Create")
    driver.wait_for_text("An entity's name is")
    assert driver.find_widget("Create").height() == driver.find_widget("Create").sizeHint().height()


def test_an_invalid_settings_file_is_reported_with_its_remedy(workspace, ada, driver):
    workspace.home.config_file.write_text("[dream]\nat = 'soon'")
    driver.wait_for_text("has a wrong `dream.at`")
    driver.wait_for_text("correct or remove it")


@pytest.mark.parametrize(
    ("problem", "expected_text", "expected_page"),
    [
        (
            Problem("Decide them", "`animawake review list` has them", RemedyAction.REVIEW_PROPOSALS),
            "Decide them.",
            Page.REVIEW,
        ),
        (
            Problem("Run `animawake llm set`", action=RemedyAction.CONFIGURE_MODELS),
            "Run `animawake llm set`.",
            Page.MODELS,
        ),
        (
            Problem("No such token", "see `animawake server token list`"),
            "No such token; see `animawake server token list`.",
            None,
        ),
    ],
)
def test_only_a_remedy_with_an_action_is_replaced_by_a_link(qtbot, problem, expected_text, expected_page):
    signals = AppSignals()
    routes = []
    signals.route_requested.connect(routes.append)
    banner = create_error_banner(signals, problem)
    for button in banner.findChildren(QPushButton):
        button.click()
    assert banner.findChild(QLabel).text() == expected_text
    assert routes == ([Route(expected_page)] if expected_page else [])


def test_every_remedy_action_has_a_link():
    assert set(REMEDY_LINKS) == set(RemedyAction)
