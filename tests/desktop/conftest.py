"""Fixtures that drive the real window on a real store, by accessible name. All data is fictional."""

from contextlib import closing

import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel, QPlainTextEdit, QTabBar, QTextEdit, QWidget

from animawake.desktop import theme
from animawake.desktop.main_window import MainWindow
from animawake.desktop.navigation import Route
from animawake.desktop.tasks import TaskRunner
from animawake.desktop.widgets.row_list import RowList
from animawake.device.dream_host import DeviceHost
from animawake.store.enums import MemoryKind

TIMEOUT_MS = 60_000


class WindowDriver:
    """Each action waits for its widget to appear, and then for the tasks that it starts to finish."""

    def __init__(self, qtbot, window):
        self.qtbot = qtbot
        self.window = window

    def wait_until(self, condition):
        try:
            self.qtbot.waitUntil(lambda: bool(condition()), timeout=TIMEOUT_MS)
        except self.qtbot.TimeoutError:
            pytest.fail(f"The condition was still false after {TIMEOUT_MS} ms. Visible text:\n{self.get_text()}")

    def wait_until_idle(self):
        for _ in range(2):  # an action, then the reloads that it causes
            self.qtbot.wait(5)
            self.wait_until(lambda: not self.window.tasks.pending_task_count)

    def wait_for_text(self, expected_text):
        self.wait_until(lambda: expected_text in self.get_text())

    def list_visible_widgets(self, widget_type=QWidget):
        root = QApplication.activeModalWidget() or self.window
        return [widget for widget in root.findChildren(widget_type) if widget.isVisible()]

    def get_text(self):
        texts = [label.text() for label in self.list_visible_widgets(QLabel)]
        for widget_type in (QTextEdit, QPlainTextEdit):
            texts += [text_edit.toPlainText() for text_edit in self.list_visible_widgets(widget_type)]
        for row_list in self.list_visible_widgets(RowList):
            texts += [f"{row.text} {row.subtitle}" for row in row_list.rows]
        return "\n".join(texts)

    def find_widget(self, name_prefix):
        """Return the enabled widget with the shortest accessible name that starts with `name_prefix`."""

        def list_matches():
            widgets = self.list_visible_widgets()
            return [
                widget for widget in widgets if widget.accessibleName().startswith(name_prefix) and widget.isEnabled()
            ]

        self.wait_until_idle()
        self.wait_until(list_matches)
        return min(list_matches(), key=lambda widget: len(widget.accessibleName()))

    def list_row_texts(self, name_prefix):
        return [row.text for row in self.find_widget(name_prefix).rows]

    def navigate_to(self, page, entity_name=None):
        self.window.navigate_to(Route(page, entity_name))
        self.wait_until_idle()

    def click_widget(self, name_prefix):
        widget = self.find_widget(name_prefix)
        if isinstance(widget, QAbstractButton):
            widget.click()
        else:
            self.qtbot.mouseClick(widget, Qt.LeftButton)
        self.wait_until_idle()

    def select_option(self, name_prefix, title_prefix):
        """Select an item of a menu button or a dropdown."""
        widget = self.find_widget(name_prefix)
        if isinstance(widget, QAbstractButton):
            next(action for action in widget.menu().actions() if action.text().startswith(title_prefix)).trigger()
        else:
            widget.setCurrentIndex(widget.findText(title_prefix, Qt.MatchStartsWith))
        self.wait_until_idle()

    def select_tab(self, title):
        [(tab_bar, index)] = [
            (tab_bar, index)
            for tab_bar in self.list_visible_widgets(QTabBar)
            for index in range(tab_bar.count())
            if tab_bar.tabText(index) == title
        ]
        self.qtbot.mouseClick(tab_bar, Qt.LeftButton, pos=tab_bar.tabRect(index).center())
        self.wait_until_idle()

    def enter_text(self, name_prefix, text):
        field = self.find_widget(name_prefix)
        field.clear()
        self.qtbot.keyClicks(field, text)
        self.wait_until_idle()

    def press_key(self, key, modifier=Qt.NoModifier):
        self.window.activateWindow()
        self.wait_until(self.window.isActiveWindow)
        self.qtbot.keyClick(QApplication.focusWidget() or self.window, key, modifier)
        self.wait_until_idle()


@pytest.fixture(scope="session")
def applied_theme(qapp):
    theme.follow_system_theme(qapp)


@pytest.fixture
def tasks(qtbot, applied_theme, workspace, monkeypatch):
    """A task runner with no dream worker: a queued dream stays pending until the test drains the queue."""
    monkeypatch.setattr(DeviceHost, "start_worker", lambda _: None)
    with closing(TaskRunner(workspace, poll_interval_seconds=0.1)) as task_runner:
        yield task_runner


@pytest.fixture
def driver(qtbot, tasks):
    """List this fixture after those that populate the store, since it opens the window."""
    window = MainWindow(tasks, quit_app=lambda: None)
    window.show()
    window_driver = WindowDriver(qtbot, window)
    window_driver.wait_until_idle()
    yield window_driver
    window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.DeferredDelete)


@pytest.fixture
def ada_with_wisdom(ada):
    """`ada` after a dream that distilled one wisdom."""
    lesson = "Rehearse every migration on a copy first."
    ada.remember("The migration locked the bookings table in production.", MemoryKind.INSIGHT, lesson=lesson)
    ada.remember("A rehearsal caught the slow migration before release.", MemoryKind.INSIGHT, lesson=lesson)
    ada.remember("Priya showed the new departure boards.", MemoryKind.TRACE)
    ada.dream()
    return ada
