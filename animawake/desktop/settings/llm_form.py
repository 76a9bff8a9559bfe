"""The form that configures and tests the language model."""

import shlex
import sys
from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QSpinBox

from animawake.api.llm import LlmOverrides, LlmStatus
from animawake.desktop.formatting import format_problem
from animawake.desktop.tasks import TaskRunner
from animawake.desktop.widgets.controls import (
    Dropdown,
    configure_widget,
    create_button,
    create_label,
    create_line_edit,
    create_paragraph,
    ignore_wheel_events,
)
from animawake.desktop.widgets.layout import (
    ContentContainer,
    create_column,
    create_row,
    create_setting_row,
    create_settings_group,
)
from animawake.errors import InvalidInputError

ENGINE_TITLES = {
    "none": "None",
    "openai": "An OpenAI-compatible endpoint",
    "anthropic": "Anthropic's API",
    "command": "A command of mine",
}
MAX_SPIN_BOX_VALUE = 2**31 - 1


class LlmForm(ContentContainer):
    def __init__(self, tasks: TaskRunner, status: LlmStatus) -> None:
        super().__init__()
        self._tasks = tasks
        settings = status.settings
        self._engine_dropdown = Dropdown("Engine", ENGINE_TITLES, settings.engine)
        self._url_field = create_line_edit("Endpoint", settings.url, placeholder="http://localhost:11434/v1")
        self._model_field = create_line_edit("Model", settings.model)
        self._key_field = create_line_edit("API key", placeholder="Unchanged if left empty", masked=True)
        self._command_field = create_line_edit("Command", shlex.join(settings.command))
        self._budget_field = QSpinBox(maximum=MAX_SPIN_BOX_VALUE, singleStep=10_000)
        ignore_wheel_events(configure_widget(self._budget_field, accessible_name="Tokens a day"))
        self._budget_field.setValue(min(settings.tokens_per_day, MAX_SPIN_BOX_VALUE))
        self._budget_field.setGroupSeparatorShown(True)
        self._privacy_label = create_paragraph(status.notice, "strong")
        self._result_container = ContentContainer()

        self._endpoint_rows = create_column(
            create_setting_row("Endpoint", "Optional for Anthropic", (self._url_field, 1)),
            create_setting_row("Model", "Its name at the endpoint", (self._model_field, 1)),
            create_setting_row("API key", "Kept in your keyring", (self._key_field, 1)),
        )
        self._command_row = create_setting_row(
            "Command", "It reads a prompt on standard input", (self._command_field, 1)
        )
        self._budget_row = create_setting_row("Tokens a day", "For all entities together", self._budget_field)
        self._test_button = create_button("Test", partial(self._submit_form, self._test_connection))
        save_button = create_button("Save", partial(self._submit_form, self._save_settings), "primary")
        group = create_settings_group(
            "Language model",
            "Optional. With one, dreams also draw facts from conversations, and word their wisdom better.",
            create_setting_row("Engine", "", (self._engine_dropdown, 1)),
            self._endpoint_rows,
            self._command_row,
            self._budget_row,
            self._privacy_label,
            create_row(save_button, self._test_button, (self._result_container, 1)),
        )
        self.set_content(group)
        self._update_visibility()
        self._engine_dropdown.currentIndexChanged.connect(self._handle_engine_change)
        self._url_field.textEdited.connect(self._update_privacy_notice)
        self._command_field.textEdited.connect(self._update_privacy_notice)

    def _update_visibility(self) -> None:
        engine = self._engine_dropdown.selected_value
        self._endpoint_rows.setVisible(engine in ("openai", "anthropic"))
        self._command_row.setVisible(engine == "command")
        self._budget_row.setVisible(engine != "none")
        self._test_button.setVisible(engine != "none")

    def _handle_engine_change(self) -> None:
        """Clear the endpoint fields, so that one engine's URL and key are never used for another."""
        for field in (self._url_field, self._model_field, self._key_field):
            field.clear()
        self._update_visibility()
        self._update_privacy_notice()

    def _update_privacy_notice(self) -> None:
        engine = self._engine_dropdown.selected_value
        destination_field = self._command_field if engine == "command" else self._url_field
        destination = destination_field.text() or ("Anthropic" if engine == "anthropic" else "what you name above")
        self._privacy_label.setText("" if engine == "none" else f"Once saved, memory text is sent to {destination}.")

    def _submit_form(self, task: Callable[[str | None, LlmOverrides], str]) -> None:
        """Run `task` with the API key and the other fields, and show the message that it returns."""
        engine = self._engine_dropdown.selected_value
        api_key = self._key_field.text() or None
        command_line = self._command_field.text() if engine == "command" else ""
        overrides = LlmOverrides(
            engine=engine,
            url=self._url_field.text().strip(),
            model=self._model_field.text().strip(),
            tokens_per_day=self._budget_field.value(),
        )
        show_result = self._result_container.set_content
        show_result(create_label("Working…", "muted"))
        self._tasks.run_action(
            lambda: task(api_key, {**overrides, "command": _split_command(command_line)}),
            lambda message: show_result(create_paragraph(message, "success")),
            lambda problem: show_result(create_paragraph(format_problem(problem), "error")),
        )

    def _test_connection(self, api_key: str | None, overrides: LlmOverrides) -> str:
        result = self._tasks.workspace.llm.test_connection(key=api_key, **overrides)
        return f"It answered a made-up question in {result.seconds:.1f} s."

    def _save_settings(self, api_key: str | None, overrides: LlmOverrides) -> str:
        status = self._tasks.workspace.llm.configure_model(key=api_key, **overrides)
        return f"Saved. {status.notice}"


def _split_command(command_line: str) -> list[str]:
    try:
        return shlex.split(command_line.replace("\\", "/") if sys.platform == "win32" else command_line)
    except ValueError:  # the message omits the value, which may contain a key
        raise InvalidInputError("The command has an unclosed quotation mark", "close it") from None
