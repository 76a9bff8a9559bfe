"""The first-run wizard, from naming an entity to its first dream. It needs no account."""

from functools import partial

from PySide6.QtWidgets import QWidget

from animawake.api.entity import Entity
from animawake.desktop.memory.transfer import ImportPanel
from animawake.desktop.navigation import Page, Route
from animawake.desktop.settings import agents, general, models
from animawake.desktop.tasks import TaskRunner
from animawake.desktop.widgets.controls import (
    Callback,
    configure_widget,
    create_button,
    create_icon_label,
    create_label,
    create_line_edit,
    create_paragraph,
)
from animawake.desktop.widgets.layout import (
    STRETCH,
    ContentContainer,
    LayoutItem,
    create_card,
    create_column,
    create_row,
    create_scroll_area,
    create_setting_row,
)
from animawake.desktop.widgets.loading import create_lazy_view
from animawake.errors import Problem
from animawake.integrations import clients

STEP_COUNT = 5


class OnboardingPage(ContentContainer):
    def __init__(self, tasks: TaskRunner) -> None:
        super().__init__()
        self._tasks = tasks
        self._step_container = ContentContainer()
        self.set_content(create_scroll_area(create_column(STRETCH, self._step_container, STRETCH), 560, centered=True))
        configure_widget(self, "onboarding")
        self._show_name_step()

    def _show_name_step(self) -> None:
        def create_entity() -> None:
            task = partial(self._tasks.workspace.create, name_field.text().strip())
            self._tasks.run_action(task, self._show_models_step, show_problem)

        def show_problem(problem: Problem) -> None:
            error_label.setText(str(problem))
            error_label.show()

        name_field = create_line_edit("Name", placeholder="A name, such as ada")
        name_field.returnPressed.connect(create_entity)
        error_label = create_paragraph("", "error")
        error_label.hide()
        open_server_settings = partial(self._tasks.signals.route_requested.emit, Route(Page.SERVER))
        self._show_step(
            1,
            "Welcome to animawake",
            "Your agent remembers by day. Each night it dreams, and turns what happened into wisdom. "
            "It all stays on this device.\n\nWhat shall we call it?",
            name_field,
            error_label,
            on_continue=create_entity,
            secondary_button=create_button("My entities are on a server", open_server_settings, "link"),
        )
        self.setFocusProxy(name_field)

    def _show_models_step(self, entity: Entity) -> None:
        self._show_step(
            2,
            "Get the models",
            models.LOCAL_MODELS_DESCRIPTION,
            models.create_download_panel(self._tasks, auto_start=True),
            on_continue=partial(self._show_agents_step, entity),
        )

    def _show_agents_step(self, entity: Entity) -> None:
        self._show_step(
            3,
            "Connect your agents",
            agents.DESCRIPTION,
            agents.create_client_list(self._tasks),
            on_continue=partial(self._show_import_step, entity),
        )

    def _show_import_step(self, entity: Entity) -> None:
        def create_history_row(history: clients.ClientHistory) -> QWidget:
            import_button = create_button("Import", partial(import_panel.import_paths, [history.path]))
            return create_setting_row(history.title, str(history.path), import_button)

        def continue_if_idle() -> None:
            if import_panel.is_running:
                self._tasks.signals.message_posted.emit("Wait for the import to finish, or stop it.")
            else:
                self._show_dream_step(entity)

        import_panel = ImportPanel(self._tasks, entity)
        history_list = create_lazy_view(
            self._tasks,
            clients.find_client_histories,
            lambda histories: create_column(*map(create_history_row, histories)),
        )
        choose_button = create_button("Choose…", import_panel.choose_files)
        self._show_step(
            4,
            "Bring its history",
            f"Give {entity.name} a head start. Keys and passwords are taken out, and your files are only read.",
            history_list,
            create_setting_row("Something else", "Chat exports, notes, other memory stores", choose_button),
            import_panel,
            on_continue=continue_if_idle,
        )

    def _show_dream_step(self, entity: Entity) -> None:
        def finish_onboarding() -> None:
            self._tasks.signals.route_requested.emit(Route(Page.GROWTH, entity.name))

        def trigger_dream() -> None:
            self._tasks.run_action(entity.dreams.trigger)
            finish_onboarding()

        self._show_step(
            5,
            "A first dream",
            f"{entity.name} dreams every night while the tray app runs, and catches up when this device wakes.",
            general.create_autostart_checkbox(self._tasks),
            on_continue=trigger_dream,
            continue_title="Dream now",
            secondary_button=create_button("Not now", finish_onboarding, "link"),
        )

    def _show_step(
        self,
        step_number: int,
        title: str,
        description: str,
        *items: LayoutItem,
        on_continue: Callback,
        continue_title: str = "Continue",
        secondary_button: QWidget | None = None,
    ) -> None:
        step_label = create_label(f"Step {step_number} of {STEP_COUNT}", "small")
        continue_button = create_button(continue_title, on_continue, "primary")
        content = create_column(
            create_row(create_icon_label("animawake", 48), STRETCH, step_label),
            create_paragraph(title, "title"),
            create_paragraph(description, "muted"),
            *items,
            create_row(secondary_button, STRETCH, continue_button, margin=(0, 6, 0, 0)),
            spacing=14,
            margin=12,
        )
        self._step_container.set_content(create_card(content))
        continue_button.setAutoDefault(True)  # so that Return clicks it
        continue_button.setFocus()
