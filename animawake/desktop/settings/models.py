"""The Models tab: the local embedding and NLI models, and the optional language model."""

from functools import partial

from PySide6.QtWidgets import QWidget

from animawake.api import models
from animawake.api.llm import LlmStatus
from animawake.desktop.settings.llm_form import LlmForm
from animawake.desktop.tasks import TaskRunner
from animawake.desktop.widgets.controls import create_button, create_label, create_line_edit
from animawake.desktop.widgets.layout import create_column, create_setting_row, create_settings_group
from animawake.desktop.widgets.loading import JobPanel, create_lazy_view, create_live_view

LOCAL_MODELS_DESCRIPTION = (
    "Two small models find memories by meaning, and notice conflicts. They run here, and send nothing anywhere."
)


def create_tab(tasks: TaskRunner) -> QWidget:
    def create_form(llm_status: LlmStatus) -> QWidget:
        return create_column(_create_local_models_group(tasks), LlmForm(tasks, llm_status), spacing=16)

    return create_lazy_view(tasks, tasks.workspace.llm.get_status, create_form)


def create_download_panel(tasks: TaskRunner, *, auto_start: bool = False) -> QWidget:
    """Return the models' download status. With `auto_start`, missing models are downloaded without a click."""
    home = tasks.workspace.home
    job_panel = JobPanel(tasks)

    def start_download() -> None:
        job_panel.start_job("Downloading about 350 MB from Hugging Face…", partial(models.download_models, home))

    def create_status_view(is_downloaded: bool) -> QWidget:
        if is_downloaded:
            return create_label("✓  The models are downloaded.", "success")
        description = "About 350 MB, once. Otherwise the first dream fetches them."
        download_row = create_setting_row("Not downloaded yet", description, create_button("Download", start_download))
        job_panel.idle_changed.connect(download_row.setVisible)
        if auto_start:
            start_download()
        return download_row

    status_view = create_live_view(tasks, partial(models.are_models_downloaded, home), create_status_view)
    return create_column(status_view, job_panel)


def _create_local_models_group(tasks: TaskRunner) -> QWidget:
    name_field = create_line_edit("Embedding model", tasks.workspace.settings.models.embedder)
    job_panel = JobPanel(tasks)

    def switch_embedder() -> None:
        job_panel.start_job(
            "Loading the model…",
            partial(models.download_models, tasks.workspace.home, embedder_name=name_field.text().strip()),
            lambda _: tasks.signals.message_posted.emit("The next dream embeds with it."),
        )

    embedder_row = create_setting_row(
        "Embedding model", "A Hugging Face name, or a folder", (name_field, 1), create_button("Use", switch_embedder)
    )
    return create_settings_group(
        "On this device", LOCAL_MODELS_DESCRIPTION, create_download_panel(tasks), embedder_row, job_panel
    )
