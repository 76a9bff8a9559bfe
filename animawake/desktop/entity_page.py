"""The page of one entity: a header with its actions, and the Growth, Memory and Review tabs."""

from functools import partial
from typing import override

from PySide6.QtGui import QDragEnterEvent, QDropEvent

from animawake.api.entity import Entity
from animawake.api.results import EntityLocation
from animawake.api.viewmodels.overview import EntityState
from animawake.desktop.formatting import format_entity_status, join_with_dots
from animawake.desktop.growth.tab import GrowthTab
from animawake.desktop.memory.tab import MemoryTab
from animawake.desktop.navigation import ENTITY_PAGES, Page
from animawake.desktop.review.tab import ReviewTab
from animawake.desktop.tasks import TaskRunner
from animawake.desktop.widgets.controls import (
    Callback,
    add_shortcut,
    create_button,
    create_checkbox,
    create_elided_label,
    create_line_edit,
    create_menu_button,
    create_paragraph,
)
from animawake.desktop.widgets.dialog import open_dialog
from animawake.desktop.widgets.layout import (
    ContentContainer,
    create_column,
    create_empty_state,
    create_row,
    create_tabbed_page,
    create_tabs,
)
from animawake.desktop.widgets.loading import JobPanel, ProgressCallback


class EntityPage(ContentContainer):
    def __init__(self, tasks: TaskRunner, entity: Entity, initial_tab: Page) -> None:
        super().__init__()
        self.entity_name = entity.name
        self._tasks = tasks
        self._entity = entity
        self._description = ""
        self._menu_titles: list[str] = []
        self._growth_tab = GrowthTab(tasks, entity)
        self._memory_tab = MemoryTab(tasks, entity)
        self._review_tab = ReviewTab(tasks, entity)
        tabs = {"Growth": self._growth_tab, "Memory": self._memory_tab, "Review": self._review_tab}
        self._tab_bar, stack = create_tabs("Pages", tabs)

        self._subtitle_label = create_elided_label("", "muted")
        self._dream_button = create_button("Dream now", self._trigger_dream, "primary")
        self._cancel_button = create_button("Cancel dream", self._cancel_dream)
        self._cancel_button.hide()
        self._menu_container = ContentContainer()
        preview_button = create_button("Preview", self._preview_dream)
        preview_button.setToolTip("See what a dream would do now, changing nothing")
        titles = create_column(create_elided_label(entity.name, "title"), self._subtitle_label, spacing=2)
        header = create_row((titles, 1), preview_button, self._dream_button, self._cancel_button, self._menu_container)
        self.set_content(create_tabbed_page(header, self._tab_bar, stack))

        for number, tab in enumerate(ENTITY_PAGES, start=1):
            add_shortcut(self, f"Ctrl+{number}", partial(self.select_tab, tab))
        add_shortcut(self, "Ctrl+F", self._focus_search)
        add_shortcut(self, "Ctrl+N", self._memory_tab.open_add_dialog)
        add_shortcut(self, "Ctrl+D", self._dream_button.click)
        tasks.signals.memory_requested.connect(self._show_memory)
        self._tab_bar.currentChanged.connect(self._handle_tab_change)
        self.setAcceptDrops(True)
        self.select_tab(initial_tab)

    @property
    def current_tab(self) -> Page:
        return ENTITY_PAGES[self._tab_bar.currentIndex()]

    def select_tab(self, tab: Page) -> None:
        self._tab_bar.setCurrentIndex(ENTITY_PAGES.index(tab))

    def render_state(self, state: EntityState, *, is_linked: bool) -> None:
        self._description = state.description or ""
        menu_actions = self._build_menu_actions(state, is_linked=is_linked)
        if list(menu_actions) != self._menu_titles:  # replacing the button closes its menu if that is open
            self._menu_titles = list(menu_actions)
            self._menu_container.set_content(create_menu_button("More", "more", menu_actions))
        subtitle = state.description or format_entity_status(state)
        self._subtitle_label.setText(" ".join(subtitle.split()))
        self._dream_button.setVisible(not state.active_dream)
        self._dream_button.setEnabled(not state.archived and not state.paused)
        self._cancel_button.setVisible(bool(state.active_dream))
        review_title = join_with_dots("Review", str(state.proposal_count or ""))
        self._tab_bar.setTabText(ENTITY_PAGES.index(Page.REVIEW), review_title)

    @override
    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    @override
    def dropEvent(self, event: QDropEvent) -> None:
        self.select_tab(Page.MEMORY)
        paths = [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]
        self._memory_tab.import_panel.import_paths(paths)

    def _handle_tab_change(self) -> None:
        if self.current_tab == Page.REVIEW:
            self._review_tab.setFocus()  # for its single-key shortcuts and arrow keys

    def _build_menu_actions(self, state: EntityState, *, is_linked: bool) -> dict[str, Callback]:
        entity = self._entity
        workspace = self._tasks.workspace
        toggle_tasks: dict[str, Callback] = {}
        if state.paused:
            toggle_tasks["Resume dreaming"] = entity.dreams.resume_dreaming
        else:
            toggle_tasks["Pause dreaming"] = entity.dreams.pause_dreaming
        if state.deployed:
            toggle_tasks["Undeploy from this device"] = partial(workspace.undeploy_entity, entity.name)
        else:
            toggle_tasks["Deploy to this device"] = partial(workspace.deploy_entity, entity.name)
        toggle_tasks["Unarchive" if state.archived else "Archive"] = partial(entity.set_archived, not state.archived)

        actions: dict[str, Callback] = {"Edit description…": self._open_description_dialog}
        if is_linked and state.where == EntityLocation.DEVICE:
            actions["Upload to the server…"] = self._open_upload_dialog
        return actions | {title: partial(self._tasks.run_action, task) for title, task in toggle_tasks.items()}

    def _open_description_dialog(self) -> None:
        description_field = create_line_edit("Description", self._description)
        open_dialog(
            self._tasks,
            self,
            f"Who is {self.entity_name}?",
            create_paragraph("This opens its startup text.", "muted"),
            description_field,
            confirm_title="Save",
            create_task=lambda: partial(self._entity.set_description, description_field.text()),
        )

    def _open_upload_dialog(self) -> None:
        name = self.entity_name
        server = self._tasks.workspace.server
        join_checkbox = create_checkbox("If the server has an entity of this name, merge the two for good")
        open_dialog(
            self._tasks,
            self,
            f"Upload {name}?",
            create_paragraph("All of its memory goes to the server, and stays in sync from then on.", "muted"),
            join_checkbox,
            confirm_title="Upload",
            create_task=lambda: partial(server.upload_entity, name, join=join_checkbox.isChecked()),
            on_success=lambda _: self._tasks.signals.message_posted.emit(
                f"Uploaded. {name} now syncs with the server."
            ),
        )

    def _trigger_dream(self) -> None:
        self.select_tab(Page.GROWTH)
        self._growth_tab.show_dashboard()
        self._tasks.run_action_with_message(lambda: self._entity.dreams.trigger().notice)

    def _cancel_dream(self) -> None:
        self._tasks.run_action_with_message(lambda: self._entity.dreams.cancel().notice)

    def _preview_dream(self) -> None:
        self.select_tab(Page.GROWTH)
        self._growth_tab.show_preview()

    def _focus_search(self) -> None:
        self.select_tab(Page.MEMORY)
        self._memory_tab.focus_search()

    def _show_memory(self, memory_id: str) -> None:
        self.select_tab(Page.MEMORY)
        self._memory_tab.show_memory(memory_id)


class RemoteEntityPage(ContentContainer):
    """The page of an entity that exists only on the server."""

    def __init__(self, tasks: TaskRunner, entity_name: str) -> None:
        super().__init__()
        self.entity_name = entity_name

        def deploy_entity(report_progress: ProgressCallback) -> None:
            tasks.workspace.deploy_entity(
                entity_name, lambda result: report_progress(result.received, result.received + result.left)
            )

        job_panel = JobPanel(tasks)
        start_deployment = partial(job_panel.start_job, "Fetching its memory…", deploy_entity)
        empty_state = create_empty_state(
            "moon",
            f"{entity_name} is on the server",
            "Deploying brings its memory here, and this device dreams for it from then on.",
            create_button("Deploy to this device", start_deployment, "primary"),
        )
        self.set_content(create_column((empty_state, 1), job_panel, margin=24))
