"""The Memory tab, with its views of all memories, wisdom, subjects, siblings and the startup text."""

from functools import partial

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QApplication, QWidget

from animawake import clock
from animawake.api.entity import Entity, RememberResult
from animawake.desktop.formatting import join_with_dots
from animawake.desktop.memory.browser import MemoryBrowser
from animawake.desktop.memory.subjects import SubjectBrowser
from animawake.desktop.memory.transfer import ImportPanel, export_entity, publish_document
from animawake.desktop.tasks import TaskRunner, ViewLoader
from animawake.desktop.widgets.controls import (
    Callback,
    Dropdown,
    create_button,
    create_checkbox,
    create_label,
    create_menu_button,
    create_paragraph,
    create_text_edit,
)
from animawake.desktop.widgets.dialog import open_dialog
from animawake.desktop.widgets.layout import (
    STRETCH,
    ContentContainer,
    create_card,
    create_column,
    create_empty_state,
    create_row,
    create_scroll_area,
    create_tabs,
)
from animawake.desktop.widgets.loading import create_live_view
from animawake.desktop.widgets.text_view import create_text_view
from animawake.memory.siblings import SiblingView
from animawake.startup.token_budget import StartupText
from animawake.store.enums import MemoryKind
from animawake.text.formatting import format_counter

KIND_TITLES = {
    MemoryKind.FACT: "A fact or a preference",
    MemoryKind.TRACE: "Something that happened",
    MemoryKind.INSIGHT: "A lesson learnt",
}
ALL_TAB_INDEX = 0
WISDOM_TAB_INDEX = 1


class MemoryTab(ContentContainer):
    def __init__(self, tasks: TaskRunner, entity: Entity) -> None:
        super().__init__()
        self.import_panel = ImportPanel(tasks, entity)
        self._tasks = tasks
        self._entity = entity
        self._all_browser = MemoryBrowser(tasks, entity, None, self._create_no_memories_state)
        self._wisdom_browser = MemoryBrowser(tasks, entity, MemoryKind.WISDOM, _create_no_wisdom_state)
        views = {
            "All": self._all_browser,
            "Wisdom": self._wisdom_browser,
            "Subjects": SubjectBrowser(tasks, entity),
            "Siblings": create_live_view(tasks, entity.list_sibling_views, _create_sibling_list),
            "Startup text": _create_startup_view(tasks, entity),
        }
        self._tab_bar, stack = create_tabs("Views of memory", views, "pills")
        transfer_actions: dict[str, Callback] = {
            "Import files…": self.import_panel.choose_files,
            "Import a folder…": self.import_panel.choose_directory,
            "Publish a document to its siblings…": partial(publish_document, tasks, entity, self),
            "Export everything…": partial(export_entity, tasks, entity, self),
        }
        toolbar = create_row(
            self._tab_bar,
            STRETCH,
            create_button("Add", self.open_add_dialog, icon_name="add"),
            create_menu_button("Import or export", "transfer", transfer_actions),
        )
        self.set_content(create_column(toolbar, self.import_panel, (stack, 1), margin=(24, 14, 24, 20)))

    def focus_search(self) -> None:
        self._tab_bar.setCurrentIndex(ALL_TAB_INDEX)
        self._all_browser.search_field.setFocus()
        self._all_browser.search_field.selectAll()

    def show_memory(self, memory_id: str) -> None:
        if self._tab_bar.currentIndex() == WISDOM_TAB_INDEX:
            self._wisdom_browser.show_memory(memory_id)
        else:
            self._tab_bar.setCurrentIndex(ALL_TAB_INDEX)
            self._all_browser.show_memory(memory_id)

    def open_add_dialog(self) -> None:
        text_field = create_text_edit("Memory")
        kind_dropdown = Dropdown("Kind", KIND_TITLES)
        pin_checkbox = create_checkbox("Pin it to the startup text")
        open_dialog(
            self._tasks,
            self,
            f"Something for {self._entity.name} to remember",
            text_field,
            create_row(kind_dropdown, STRETCH, pin_checkbox),
            confirm_title="Remember",
            create_task=lambda: partial(
                self._entity.remember,
                text_field.toPlainText(),
                kind_dropdown.selected_value,
                pinned=pin_checkbox.isChecked(),
            ),
            on_success=self._show_added_memory,
        )

    def _show_added_memory(self, result: RememberResult) -> None:
        signals = self._tasks.signals
        signals.memory_requested.emit(result.id)
        if result.redacted:
            signals.message_posted.emit(f"Stored, with {format_counter(result.redacted, 'secrets')} taken out.")

    def _create_no_memories_state(self) -> QWidget:
        return create_empty_state(
            "leaf",
            "No memories yet",
            "Connect an agent in Settings, drop transcripts or notes on this window, or write the first one.",
            create_button("Add a memory", self.open_add_dialog, "primary"),
            create_button("Import files…", self.import_panel.choose_files),
        )


def _create_no_wisdom_state() -> QWidget:
    hint = "When two insights teach the same lesson, a dream distils them into wisdom. Add some, or let the agent."
    return create_empty_state("moon", "No wisdom yet", hint)


def _create_sibling_list(views: list[SiblingView]) -> QWidget:
    if not views:
        hint = "When the agent notes something about another entity, a dream folds it into a private view."
        return create_empty_state("leaf", "No views of siblings yet", hint)
    description = create_paragraph("What this entity makes of the others. No other entity can read it.", "muted")
    content = create_column(description, *map(_create_sibling_card, views), STRETCH)
    return create_scroll_area(content, max_width=10_000, margin=0)


def _create_sibling_card(view: SiblingView) -> QWidget:
    subtitle = join_with_dots(format_counter(len(view.evidence), "observations"), clock.format_date(view.at))
    header = create_row(create_label(view.sibling, "heading"), STRETCH, create_label(subtitle, "small"))
    return create_card(header, create_text_view(view.text, role=""))


def _create_startup_view(tasks: TaskRunner, entity: Entity) -> QWidget:
    text_edit = create_text_edit("Startup text", read_only=True)
    text_edit.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
    text_edit.document().setDocumentMargin(12)
    summary_label = create_paragraph("", "muted")

    def render_startup_text(startup: StartupText) -> None:
        scroll_position = text_edit.verticalScrollBar().value()
        text_edit.setPlainText(startup.text)
        text_edit.verticalScrollBar().setValue(scroll_position)
        omissions = f"{format_counter(startup.left_out, 'memories')} left out" if startup.left_out else None
        summary_label.setText(join_with_dots("Exactly what the agent gets", f"{startup.tokens:,} tokens", omissions))

    ViewLoader(tasks, text_edit, entity.startup, render_startup_text)
    copy_button = create_button("Copy", lambda: QApplication.clipboard().setText(text_edit.toPlainText()), "link")
    return create_column(create_row((summary_label, 1), copy_button), text_edit)
