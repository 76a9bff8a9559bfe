"""The page of one finished or previewed dream: its journal, its steps and its changes."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QWidget

from animawake.api.dreams import DreamDetail
from animawake.api.entity import Entity
from animawake.desktop.formatting import (
    format_dream_outcome,
    format_timestamp,
    get_dream_problem,
    join_with_dots,
    uppercase_first_letter,
)
from animawake.desktop.growth.steps import create_results_card
from animawake.desktop.tasks import AppSignals, TaskRunner, ViewLoader
from animawake.desktop.theme import Color
from animawake.desktop.widgets.banner import create_error_banner
from animawake.desktop.widgets.controls import Callback, add_shortcut, create_button, create_label, create_paragraph
from animawake.desktop.widgets.dialog import open_dialog
from animawake.desktop.widgets.layout import (
    STRETCH,
    ContentContainer,
    ResponsiveRow,
    create_column,
    create_row,
    create_scroll_area,
)
from animawake.desktop.widgets.loading import JobPanel, ProgressCallback, create_live_view
from animawake.desktop.widgets.row_list import MAX_LOADED_ROWS, ListRow, RowList
from animawake.desktop.widgets.text_view import create_journal_view
from animawake.dream.runner import DreamCallbacks
from animawake.dream.runs import Dream, list_step_names
from animawake.review.history import DreamChange

BREAKPOINT_WIDTH = 740


def create_dream_page(tasks: TaskRunner, entity: Entity, dream_id: str, on_back: Callback) -> QWidget:
    def open_undo_dialog() -> None:
        hint = "What it made is archived, and what it changed goes back. Later edits stay, and no dream redoes it."
        open_dialog(
            tasks,
            page,
            "Undo this dream?",
            create_paragraph(hint),
            confirm_title="Undo",
            create_task=lambda: partial(entity.dreams.undo, dream_id),
            on_success=lambda result: tasks.signals.message_posted.emit(result.summary),
        )

    def undo_change(change: DreamChange) -> None:
        tasks.run_action_with_message(lambda: entity.dreams.undo(dream_id, change.id).summary)

    def create_dream_header(dream: Dream) -> QWidget:
        undo_button = None if dream.undone else create_button("Undo this dream", open_undo_dialog)
        title = f"Dream of {format_timestamp(dream.began_at)}"
        return _create_header(title, format_dream_outcome(dream), on_back, undo_button)

    load_dream = partial(entity.dreams.get_dream, dream_id)
    change_list = ChangeList(tasks, partial(entity.dreams.list_changes, dream_id), undo_change)
    content = create_column(
        create_live_view(tasks, load_dream, create_dream_header),
        create_live_view(tasks, load_dream, partial(_create_journal_card, tasks.signals)),
        ResponsiveRow(
            BREAKPOINT_WIDTH, (create_live_view(tasks, load_dream, create_results_card), 1), (change_list, 1)
        ),
        STRETCH,
        spacing=16,
    )
    page = create_scroll_area(content)
    add_shortcut(page, "Esc", on_back)
    return page


def create_preview_page(tasks: TaskRunner, entity: Entity, on_back: Callback) -> QWidget:
    """Start a preview dream, which is cancelled when the returned page is deleted."""

    def run_preview(report_progress: ProgressCallback) -> Dream:
        step_names = list_step_names(None)
        callbacks = DreamCallbacks(lambda progress: report_progress(step_names.index(progress.step), len(step_names)))
        return entity.dreams.run_dream(preview=True, watcher=callbacks)

    def render_preview(dream: Dream) -> None:
        changes = dream.changes if isinstance(dream, DreamDetail) else []
        change_list = ChangeList(tasks, lambda limit, offset: changes[offset : offset + limit], undo_change=None)
        details = ResponsiveRow(BREAKPOINT_WIDTH, (create_results_card(dream), 1), (change_list, 1))
        result_container.set_content(create_column(_create_journal_card(tasks.signals, dream), details, spacing=16))

    job_panel = JobPanel(tasks)
    result_container = ContentContainer()
    header = _create_header("Preview", "Nothing is changed", on_back)
    page = create_scroll_area(create_column(header, job_panel, result_container, STRETCH, spacing=16))
    page.destroyed.connect(lambda: job_panel.cancel_job())  # a bound method is disconnected when its widget is deleted
    add_shortcut(page, "Esc", on_back)
    job_panel.start_job("Dreaming on a scratch copy…", run_preview, render_preview)
    return page


class ChangeList(ContentContainer):
    """`load_changes` takes a limit and an offset. If `undo_change` is None, the list is read-only."""

    def __init__(
        self,
        tasks: TaskRunner,
        load_changes: Callable[[int, int], Sequence[DreamChange]],
        undo_change: Callable[[DreamChange], None] | None,
    ) -> None:
        super().__init__()
        self._load_changes = load_changes
        self._undo_change = undo_change
        self._changes_by_id: dict[str, DreamChange] = {}
        self._offset = 0
        self._row_list = RowList("Changes")
        self._row_list.row_selected.connect(self._update_undo_button)
        self._row_list.offset_requested.connect(self._set_offset)
        self._row_list.setMinimumHeight(360)
        self._title_label = create_label("CHANGES", "section_title")
        self._title_label.setMinimumHeight(24)
        self._undo_button = create_button("Undo this change", self._undo_selected_change, "link")
        header = create_row(self._title_label, STRETCH, self._undo_button, margin=(10, 6, 10, 0))
        self.set_content(create_column(header, self._row_list, spacing=4, margin=10, role="card"))
        self._undo_button.hide()
        self._loader = ViewLoader(tasks, self, self._load_page, lambda page: self._render_page(*page))

    def _update_undo_button(self, change_id: str) -> None:
        self._undo_button.setVisible(self._undo_change is not None and not self._changes_by_id[change_id].undone)

    def _undo_selected_change(self) -> None:
        if self._undo_change and (change_id := self._row_list.selected_key):
            self._undo_change(self._changes_by_id[change_id])

    def _set_offset(self, offset: int) -> None:
        self._offset = offset
        self._loader.reload_view()

    def _load_page(self) -> tuple[int, Sequence[DreamChange]]:
        offset = self._offset  # read once, since the GUI thread may change it
        return offset, self._load_changes(MAX_LOADED_ROWS, offset)

    def _render_page(self, offset: int, changes: Sequence[DreamChange]) -> None:
        self._changes_by_id = {change.id: change for change in changes}
        self._title_label.setText("CHANGES" if changes else "NO CHANGES")
        self._undo_button.hide()
        self._row_list.set_rows([_build_change_row(change) for change in changes], None, offset)


def _build_change_row(change: DreamChange) -> ListRow:
    return ListRow(
        key=change.id,
        text=change.text or uppercase_first_letter(change.action),
        subtitle=join_with_dots(
            "Undone" if change.undone else None, change.step, change.action if change.text else None
        ),
        dot_color=Color.BORDER if change.undone else Color.ACCENT,
    )


def _create_header(title: str, status: str, on_back: Callback, action_button: QWidget | None = None) -> QWidget:
    back_button = create_button("Back", on_back, "icon", "back")
    status_chip = create_column(STRETCH, create_label(status, "chip"), STRETCH, spacing=0)
    return create_row(back_button, create_label(title, "heading"), status_chip, STRETCH, action_button)


def _create_journal_card(signals: AppSignals, dream: Dream) -> QWidget | None:
    problem = get_dream_problem(dream)
    if not (problem or dream.journal):
        return None
    return create_column(
        create_label("JOURNAL", "section_title"),
        create_error_banner(signals, problem) if problem else None,
        create_journal_view(dream.journal) if dream.journal else None,
        margin=24,
        role="night_sky",
    )
