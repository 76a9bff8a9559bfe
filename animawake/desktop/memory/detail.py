"""The details of one memory: its text, actions, evidence, decay and history."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from animawake import clock
from animawake.api.entity import Entity
from animawake.api.viewmodels.browse import MemoryDetails, get_memory_details
from animawake.desktop.formatting import join_with_dots, uppercase_first_letter
from animawake.desktop.memory.quotes import MAX_EXCERPT_LENGTH, create_quote_section
from animawake.desktop.tasks import TaskRunner, ViewLoader
from animawake.desktop.widgets.controls import (
    Callback,
    configure_widget,
    create_button,
    create_label,
    create_menu_button,
    create_paragraph,
    create_progress_bar,
    create_text_edit,
)
from animawake.desktop.widgets.dialog import open_dialog
from animawake.desktop.widgets.layout import (
    STRETCH,
    ContentContainer,
    create_column,
    create_row,
    create_scroll_area,
    create_section,
    create_separator,
)
from animawake.desktop.widgets.text_view import create_text_view, highlight_quotes
from animawake.memory.events import Event
from animawake.memory.forgetting import AffectedMemory, AffectedRelation
from animawake.memory.views import MemoryView
from animawake.review.history import HistoryEvent
from animawake.store.enums import Actor, MemoryKind, MemoryStatus, Origin
from animawake.text.formatting import format_counter, truncate_text

MAX_HISTORY_EVENTS = 12
MAX_UNSCROLLED_MEMORIES = 3  # in the Forget dialog
ACTOR_TITLES = {Actor.PERSON: "you", Actor.AGENT: "the agent", Actor.DREAM: "a dream"}


class MemoryDetailPanel(ContentContainer):
    memory_forgotten = Signal()

    def __init__(self, tasks: TaskRunner, entity: Entity) -> None:
        super().__init__()
        self.memory_id: str | None = None
        self._tasks = tasks
        self._entity = entity
        self._details_container = ContentContainer()
        self.set_content(create_scroll_area(self._details_container, margin=20))
        configure_widget(self, "card")
        self._loader = ViewLoader(tasks, self, self._load_details, self._render_details)

    def show_memory(self, memory_id: str | None) -> None:
        self.memory_id = memory_id
        self._loader.reload_view()

    def _load_details(self) -> MemoryDetails | None:
        memory_id = self.memory_id  # read once, since the GUI thread may change it
        return get_memory_details(self._entity, memory_id) if memory_id else None

    def _render_details(self, details: MemoryDetails | None) -> None:
        self._details_container.set_content(self._create_details_view(details) if details else None)

    def _create_details_view(self, details: MemoryDetails) -> QWidget:
        memory = details.memory
        signals = self._tasks.signals
        evidence_title = "THE INSIGHTS BEHIND IT" if memory.kind == MemoryKind.WISDOM else "EVIDENCE"
        return create_column(
            _create_header(details),
            _create_memory_text(memory),
            create_paragraph("  ".join(f"#{tag}" for tag in memory.tags), "muted") if memory.tags else None,
            self._create_action_row(details),
            create_separator(),
            create_section("LESSON", create_paragraph(memory.lesson)) if memory.lesson else None,
            create_section("EVENT", create_paragraph(_format_event(memory.event))) if memory.event else None,
            _create_decay_section(details),
            create_quote_section(signals, "DISPUTED BY", details.conflicting_memories),
            create_quote_section(signals, "REPLACED BY", details.successors),
            create_quote_section(signals, evidence_title, details.history.sources),
            create_section("ORIGIN", create_paragraph(_format_origin(details))),
            create_section("HISTORY", _create_timeline(details.history.events)),
            STRETCH,
            spacing=16,
        )

    def _create_action_row(self, details: MemoryDetails) -> QWidget:
        memory = details.memory
        run_action = self._tasks.run_action
        preview_forget = partial(self._entity.preview_forget, memory.id)
        forget_button = create_button("Forget", partial(run_action, preview_forget, self._open_forget_dialog), "danger")
        if memory.status != MemoryStatus.CURRENT:
            restore_memory = partial(self._entity.restore, memory.id)
            return create_row(create_button("Restore", partial(run_action, restore_memory)), STRETCH, forget_button)
        toggle_pin = partial(self._entity.pin, memory.id, pinned=not memory.pinned)
        menu_actions = {title: partial(run_action, task) for title, task in self._build_menu_tasks(details).items()}
        return create_row(
            create_button("Unpin" if memory.pinned else "Pin", partial(run_action, toggle_pin)),
            create_button("Edit", partial(self._open_edit_dialog, memory)),
            create_menu_button("More actions", "more", menu_actions),
            STRETCH,
            forget_button,
            spacing=6,
        )

    def _build_menu_tasks(self, details: MemoryDetails) -> dict[str, Callback]:
        memory = details.memory
        menu_tasks: dict[str, Callback] = {}
        if details.is_shared:
            menu_tasks["Stop sharing"] = partial(self._entity.sharing.revoke_grants, memory.id)
        else:
            menu_tasks["Share with its siblings"] = partial(self._entity.sharing.share_memory, memory.id)
        menu_tasks["Retract, as wrong"] = partial(self._entity.retract, memory.id)
        if memory.kind in (MemoryKind.FACT, MemoryKind.TRACE):
            for state in ("planned", "completed", "cancelled"):
                if not memory.event or memory.event.state != state:
                    menu_tasks[f"Mark as a {state} event"] = partial(self._entity.set_event, memory.id, state=state)
        return menu_tasks

    def _open_edit_dialog(self, memory: MemoryView) -> None:
        text_field = create_text_edit("Memory", memory.text)
        open_dialog(
            self._tasks,
            self,
            "Edit this memory",
            create_paragraph("The new wording replaces the old, which stays in its history.", "muted"),
            text_field,
            confirm_title="Save",
            create_task=lambda: partial(self._entity.edit, memory.id, text_field.toPlainText()),
            on_success=lambda new_version: self.show_memory(new_version.id),
        )

    def _open_forget_dialog(self, affected_memories: list[AffectedMemory]) -> None:
        """The first of `affected_memories` is the requested one."""
        cards: QWidget = create_column(*map(_create_affected_card, affected_memories), spacing=6)
        if len(affected_memories) > MAX_UNSCROLLED_MEMORIES:
            cards = create_scroll_area(create_column(cards, STRETCH), margin=0)
            cards.setFixedHeight(300)
        count_text = format_counter(len(affected_memories), "memories")
        open_dialog(
            self._tasks,
            self,
            "Forget this for good?",
            cards,
            create_paragraph(f"This erases {count_text} from every store and backup. It can't be undone.", "muted"),
            confirm_title="Forget",
            create_task=lambda: partial(self._entity.forget, affected_memories[0].id),
            on_success=self._handle_forgotten,
            is_destructive=True,
        )

    def _handle_forgotten(self, erased_count: int) -> None:
        self.show_memory(None)
        self.memory_forgotten.emit()
        self._tasks.signals.message_posted.emit(f"Forgot {format_counter(erased_count, 'memories')}.")


def _create_header(details: MemoryDetails) -> QWidget:
    memory = details.memory
    chip_texts = (
        memory.kind,
        None if memory.status == MemoryStatus.CURRENT else memory.status,
        "pinned" if memory.pinned else None,
        "shared" if details.is_shared else None,
    )
    chips = [create_label(text.title(), "chip") for text in chip_texts if text]
    return create_row(*chips, STRETCH, create_label(clock.format_date(memory.at), "small"), spacing=6)


def _create_memory_text(memory: MemoryView) -> QWidget:
    if memory.origin == Origin.DREAM:
        return create_text_view(memory.text.replace("\n", "\n\n"), highlighter=highlight_quotes)
    return create_text_view(memory.text)


def _create_decay_section(details: MemoryDetails) -> QWidget | None:
    memory = details.memory
    if memory.confidence is not None:
        title = "Confidence"
        fraction = memory.confidence
        explanation = "It rises when it helps, and falls when it misleads."
    elif memory.accessibility is not None:
        title = "Accessibility"
        fraction = memory.accessibility
        if memory.pinned:
            forecast = "Pinned, so it doesn't fade."
        else:
            forecast = f"With no use, it fades to {details.accessibility_forecast:.0%} in a month."
        explanation = f"It feels {memory.feel}. {forecast}"
    else:
        return None
    usage = f"Used {format_counter(memory.uses, 'times')}." if memory.uses else "Not used yet."
    return create_column(
        create_row(create_label(title.upper(), "section_title"), STRETCH, create_label(f"{fraction:.0%}", "strong")),
        create_progress_bar(title, fraction),
        create_paragraph(f"{usage} {explanation}", "small"),
        spacing=6,
    )


def _create_timeline(events: list[HistoryEvent]) -> QWidget:
    items = [
        create_column(
            create_paragraph(uppercase_first_letter(event.action)),
            create_label(f"{clock.format_date(event.at)}, by {ACTOR_TITLES[event.actor]}", "small"),
            spacing=1,
        )
        for event in reversed(events[-MAX_HISTORY_EVENTS:])
    ]
    return create_column(*items, spacing=8, margin=(12, 2, 0, 2), role="timeline")


def _create_affected_card(memory: AffectedMemory) -> QWidget:
    relation_titles = {
        AffectedRelation.REQUESTED: "This memory",
        AffectedRelation.VERSION: "Another version",
        AffectedRelation.DERIVED: f"Derived {memory.kind}",
    }
    subtitle = join_with_dots(relation_titles[memory.relation], memory.status, "pinned" if memory.pinned else None)
    excerpt_label = create_paragraph(truncate_text(memory.text, MAX_EXCERPT_LENGTH))
    return create_column(excerpt_label, create_label(subtitle, "small"), spacing=3, margin=10, role="card")


def _format_origin(details: MemoryDetails) -> str:
    memory = details.memory
    attributes = {
        "Said by": memory.speaker,
        "About": memory.about,
        "Project": memory.project,
        "Private to": ", ".join(memory.audiences),
    }
    return " ".join([details.history.why, *(f"{title} {value}." for title, value in attributes.items() if value)])


def _format_event(event: Event) -> str:
    end_text = f"ends {clock.format_date(event.ends_on)}" if event.ends_on else None
    return join_with_dots(event.state.title(), end_text, "work is still open" if event.open_work else None)
