"""The Settings page. Most settings are saved as soon as they change."""

from animawake.desktop.navigation import SETTINGS_PAGES, Page
from animawake.desktop.settings import agents, general, health, models, server, sources
from animawake.desktop.tasks import TaskRunner
from animawake.desktop.widgets.controls import Callback, create_label
from animawake.desktop.widgets.layout import (
    STRETCH,
    ContentContainer,
    create_column,
    create_scroll_area,
    create_tabbed_page,
    create_tabs,
)


class SettingsPage(ContentContainer):
    def __init__(self, tasks: TaskRunner, initial_tab: Page, quit_app: Callback) -> None:
        super().__init__()
        contents = {
            Page.GENERAL: general.create_tab(tasks, quit_app),
            Page.AGENTS: agents.create_tab(tasks),
            Page.SOURCES: sources.create_tab(tasks),
            Page.SERVER: server.create_tab(tasks),
            Page.MODELS: models.create_tab(tasks),
            Page.HEALTH: health.HealthTab(tasks),
        }
        tabs = {
            page.title(): create_scroll_area(create_column(contents[page], STRETCH), max_width=820)
            for page in SETTINGS_PAGES
        }
        tab_bar, stack = create_tabs("Settings", tabs)
        tab_bar.setCurrentIndex(SETTINGS_PAGES.index(initial_tab))
        titles = create_column(create_label("Settings", "title"), create_label("For this device", "muted"), spacing=2)
        self.set_content(create_tabbed_page(titles, tab_bar, stack))
