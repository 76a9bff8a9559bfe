"""The list of proposals, with a button and a keyboard shortcut for each decision."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QStackedWidget

from animawake import clock
from animawake.api.entity import Entity
from animawake.desktop.formatting import join_with_dots
from animawake.desktop.review.proposal_view import create_proposal_view, list_hidden_ids
from animawake.desktop.tasks import TaskRunner, ViewLoader
from animawake.desktop.theme import Color
from animawake.desktop.widgets.controls import add_shortcut, create_button, create_paragraph, create_text_edit
from animawake.desktop.widgets.dialog import open_dialog
from animawake.desktop.widgets.layout import (
    STRETCH,
    ContentContainer,
    create_column,
    create_empty_state,
    create_row,
    create_scroll_area,
    create_separator,
)
from animawake.desktop.widgets.row_list import ListRow, RowList
from animawake.review.proposals import Proposal
from animawake.settings import ChangeKind

KIND_COLORS: dict[str, Color] = {ChangeKind.CONFLICT: Color.ERROR, ChangeKind.CONNECTION: Color.HIGHLIGHT}


class ReviewTab(QStackedWidget):
    def __init__(self, tasks: TaskRunner, entity: Entity) -> None:
        super().__init__()
        self._tasks = tasks
        self._review = entity.review
        self._proposals_by_id: dict[str, Proposal] = {}
        self._row_list = RowList("Proposals")
        self._row_list.row_selected.connect(self._render_selected_proposal)
        self._proposal_container = ContentContainer()

        self._edit_button = create_button("Edit", self._open_edit_dialog)
        self._keep_other_button = create_button("Keep the other", self._keep_other_memory)
        buttons_by_key = {
            "A": create_button("Accept", self._accept_proposal, "primary"),
            "R": create_button("Reject", self._reject_proposal),
            "E": self._edit_button,
            "K": self._keep_other_button,
        }
        for key, button in buttons_by_key.items():
            add_shortcut(self, key, button.click)
            button.setToolTip(f"Press {key}")
        proposal_card = create_column(
            (create_scroll_area(self._proposal_container, margin=20), 1),
            create_separator(),
            create_row(*buttons_by_key.values(), STRETCH, spacing=6, margin=(20, 12, 12, 12)),
            spacing=0,
            role="card",
        )
        key_hint = create_paragraph("↑ and ↓ choose. A accepts, R rejects, E edits, and K keeps the other.", "small")
        list_column = create_column((self._row_list, 1), key_hint)
        empty_hint = "When a dream finds a likely duplicate, a conflict or a connection, it asks you here."
        self._empty_view = create_empty_state("calm", "Nothing to review", empty_hint)
        self._proposals_view = create_row((list_column, 1), (proposal_card, 2), spacing=12, margin=(24, 20, 24, 20))
        self.addWidget(self._empty_view)
        self.addWidget(self._proposals_view)
        self.setFocusProxy(self._row_list)
        self._loader = ViewLoader(tasks, self, self._review.list, self._render_proposals)

    @property
    def _selected_proposal(self) -> Proposal | None:
        return self._proposals_by_id.get(self._row_list.selected_key or "")

    def _render_proposals(self, proposals: list[Proposal]) -> None:
        """If the selected proposal is no longer listed, select the one that is now at its index."""
        self._proposals_by_id = {proposal.id: proposal for proposal in proposals}
        selected_id = self._row_list.selected_key
        if proposals and selected_id not in self._proposals_by_id:
            index = min(max(self._row_list.currentIndex().row(), 0), len(proposals) - 1)
            selected_id = proposals[index].id
        self._row_list.set_rows([_build_proposal_row(proposal) for proposal in proposals], selected_id)
        self.setCurrentWidget(self._proposals_view if proposals else self._empty_view)
        self._render_selected_proposal()

    def _render_selected_proposal(self) -> None:
        proposal = self._selected_proposal
        if proposal:
            self._edit_button.setEnabled(proposal.can_edit_text)
            self._keep_other_button.setEnabled(proposal.can_choose_memory)
        self._proposal_container.set_content(create_proposal_view(self._tasks.signals, proposal) if proposal else None)

    def _accept_proposal(self) -> None:
        self._run_decision(self._review.accept, "Accepted.", can_undo=True)

    def _reject_proposal(self) -> None:
        self._run_decision(self._review.reject, "Rejected. No dream will ask again.", can_undo=False)

    def _keep_other_memory(self) -> None:
        if proposal := self._selected_proposal:
            accept_reversed = partial(self._review.accept, keep=list_hidden_ids(proposal)[0])
            self._run_decision(accept_reversed, "Kept the other one.", can_undo=True)

    def _open_edit_dialog(self) -> None:
        proposal = self._selected_proposal
        if not proposal:
            return
        text_field = create_text_edit("Wording", proposal.new_text or "")
        open_dialog(
            self._tasks,
            self,
            "In your own words",
            text_field,
            confirm_title="Accept",
            create_task=lambda: partial(self._review.accept, proposal.id, text_field.toPlainText()),
            on_success=lambda _: self._finish_decision(proposal.id, "Accepted, in your words.", can_undo=True),
        )

    def _run_decision(self, decide: Callable[[str], object], message: str, *, can_undo: bool) -> None:
        if proposal_id := self._row_list.selected_key:
            self._tasks.run_action(
                partial(decide, proposal_id), lambda _: self._finish_decision(proposal_id, message, can_undo=can_undo)
            )

    def _finish_decision(self, proposal_id: str, message: str, *, can_undo: bool) -> None:
        # Remove it before the reload, so that the next key press applies to the next proposal.
        self._render_proposals([proposal for proposal in self._proposals_by_id.values() if proposal.id != proposal_id])
        self._loader.invalidate_view()
        if can_undo:
            self._tasks.signals.undoable_message_posted.emit(message, lambda: self._review.undo(proposal_id).summary)
        else:
            self._tasks.signals.message_posted.emit(message)


def _build_proposal_row(proposal: Proposal) -> ListRow:
    return ListRow(
        key=proposal.id,
        text=proposal.new_text or proposal.reason or "",
        subtitle=join_with_dots(proposal.kind.title(), clock.format_date(proposal.at)),
        dot_color=KIND_COLORS.get(proposal.kind, Color.ACCENT),
    )
