"""One proposal: its reason, a side-by-side comparison of before and after, and its evidence."""

from difflib import SequenceMatcher

from PySide6.QtWidgets import QWidget

from animawake import clock
from animawake.desktop.formatting import join_with_dots, uppercase_first_letter
from animawake.desktop.memory.quotes import create_quote_section
from animawake.desktop.tasks import AppSignals
from animawake.desktop.widgets.controls import create_label, create_paragraph
from animawake.desktop.widgets.layout import STRETCH, align_top, create_column, create_row, create_section
from animawake.desktop.widgets.text_view import create_diff_highlighter, create_text_view
from animawake.review.file_effects import ChangeDescription
from animawake.review.proposals import MemoryQuote, Proposal
from animawake.settings import ChangeKind
from animawake.store.fields import MEMORY_STATUS_FIELD

KIND_TITLES: dict[str, str] = {
    ChangeKind.MERGE: "These seem to say the same",
    ChangeKind.CONFLICT: "These seem to disagree",
    ChangeKind.CONNECTION: "A connection",
    ChangeKind.FILE: "A repair to your notes",
}
HUNK_SEPARATOR = "\n⋯\n"
MISSING_FILE_TEXT = "No such file"


def create_proposal_view(signals: AppSignals, proposal: Proposal) -> QWidget:
    hidden_ids = list_hidden_ids(proposal)
    # If accepting hides a memory, the proposal's own memories appear in the comparison instead of the evidence.
    compared_ids = {*proposal.memories, *hidden_ids} if hidden_ids else set()
    compared_quotes = [quote for quote in proposal.quotes if quote.id in compared_ids]
    evidence = [quote for quote in proposal.quotes if quote.id not in compared_ids]
    file_comparisons = [_create_file_comparison(change) for change in proposal.changes if change.what == "file"]
    title_label = create_paragraph(KIND_TITLES.get(proposal.kind, f"A new {proposal.kind}"), "heading")
    return create_column(
        create_row((title_label, 1), create_label(f"{proposal.risk.title()} risk", "chip")),
        create_paragraph(proposal.reason or "", "muted"),
        *(file_comparisons or [_create_memory_comparison(proposal, compared_quotes)]),
        create_quote_section(signals, "EVIDENCE", evidence),
        STRETCH,
        spacing=16,
    )


def list_hidden_ids(proposal: Proposal) -> list[str]:
    """Return the ids of the memories that stop being current if `proposal` is accepted."""
    return [change.subject for change in proposal.changes if change.what == MEMORY_STATUS_FIELD]


def _create_memory_comparison(proposal: Proposal, quotes: list[MemoryQuote]) -> QWidget:
    hidden_ids = list_hidden_ids(proposal)
    changes = [change for change in proposal.changes if change.what != MEMORY_STATUS_FIELD]
    before = [_create_quote_box(quote, quotes) for quote in quotes]
    before += [_create_diff_box(change.before, change.after, change.what) for change in changes if change.before]
    after = [_create_quote_box(quote, quotes) for quote in quotes if quote.id not in hidden_ids]
    after += [_create_diff_box(change.after, change.before, change.what) for change in changes]
    return _create_side_by_side(before, after)


def _create_file_comparison(change: ChangeDescription) -> QWidget:
    before, after = _extract_hunks(change)
    comparison = _create_side_by_side([_create_diff_box(before, after)], [_create_diff_box(after, before)])
    return create_column(create_paragraph(change.subject, "strong"), comparison)


def _extract_hunks(change: ChangeDescription) -> tuple[str, str]:
    """Return the changed lines before and after `change`, with one line of context."""
    old_lines = (change.before or "").splitlines()
    new_lines = (change.after or "").splitlines()
    old_hunks = []
    new_hunks = []
    for opcodes in SequenceMatcher(None, old_lines, new_lines).get_grouped_opcodes(1):
        _, old_start, _, new_start, _ = opcodes[0]
        _, _, old_end, _, new_end = opcodes[-1]
        old_hunks.append("\n".join(old_lines[old_start:old_end]))
        new_hunks.append("\n".join(new_lines[new_start:new_end]))
    return (
        MISSING_FILE_TEXT if change.before is None else HUNK_SEPARATOR.join(old_hunks),
        MISSING_FILE_TEXT if change.after is None else HUNK_SEPARATOR.join(new_hunks),
    )


def _create_side_by_side(before: list[QWidget], after: list[QWidget]) -> QWidget:
    if before:
        sides = {"BEFORE": before, "AFTER": after or [_create_diff_box(None, None, caption="Nothing")]}
    else:
        sides = {"ACCEPTING ADDS": after}
    return create_row(*((align_top(create_section(title, *boxes)), 1) for title, boxes in sides.items()), spacing=12)


def _create_quote_box(quote: MemoryQuote, compared_quotes: list[MemoryQuote]) -> QWidget:
    other_text = " ".join(other.text for other in compared_quotes if other is not quote)
    return _create_diff_box(quote.text, other_text, join_with_dots(quote.kind, clock.format_date(quote.at)))


def _create_diff_box(text: str | None, other_text: str | None, caption: str = "") -> QWidget:
    """Highlight the words of `text` that are not in `other_text`, if that is given."""
    highlighter = create_diff_highlighter(other_text) if other_text else None
    return create_column(
        create_text_view(text, role="", highlighter=highlighter) if text else None,
        create_paragraph(uppercase_first_letter(caption), "small") if caption else None,
        spacing=4,
        margin=12,
        role="inset",
    )
