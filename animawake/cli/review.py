"""`animawake review`, `history` and `authority`."""

import difflib
import textwrap
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Annotated

import typer

from animawake.cli.context import open_entity, open_owning_entity
from animawake.cli.options import EntityOption, IdArgument, JsonOption, create_command_group
from animawake.cli.output import LINE_WIDTH, format_local_time, print_result
from animawake.store.enums import MemoryStatus
from animawake.text.formatting import truncate_text

if TYPE_CHECKING:
    from animawake.api.entity import Entity
    from animawake.api.review import Permission
    from animawake.review.file_effects import ChangeDescription
    from animawake.review.history import MemoryHistory
    from animawake.review.proposals import MemoryQuote, Proposal
    from animawake.review.undo import UndoResult

app = create_command_group("Decide what dreams propose.")
explanation_app = typer.Typer()  # top-level commands

MAX_QUOTES_PER_PROPOSAL = 4
_MAX_EXCERPT_CHARACTERS = 370
_QUOTE_INDENT = 26


@app.command("list")
def list_proposals(
    status: Annotated[
        str, typer.Option("--status", help="Another status, such as accepted or applied, or all.")
    ] = "waiting",
    entity_name: EntityOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the proposals that wait, the most useful first."""
    with open_entity(entity_name) as entity:
        proposals = entity.review.list(status.strip().lower())
    print_result(proposals, as_json, lambda _: _format_proposal_list(proposals) or f"No proposal is {status}.")


@app.command("show")
def show_proposal(proposal_id: IdArgument, entity_name: EntityOption = None, as_json: JsonOption = False) -> None:
    """Show a proposal: its reason, its evidence, and the exact before and after."""
    with _open_proposal_owner(entity_name, proposal_id) as entity:
        print_result(entity.review.get_proposal(proposal_id), as_json, _format_proposal)


@app.command("accept")
def accept_proposal(
    proposal_id: IdArgument,
    text: Annotated[str | None, typer.Option("--text", help="Accept it in your own words.")] = None,
    kept_memory_id: Annotated[
        str | None, typer.Option("--keep", metavar="ID", help="Of a merge or a conflict, keep this memory.")
    ] = None,
    entity_name: EntityOption = None,
    as_json: JsonOption = False,
) -> None:
    """Apply a proposal."""
    with _open_proposal_owner(entity_name, proposal_id) as entity:
        print_result(entity.review.accept(proposal_id, text, kept_memory_id), as_json, _format_decision)


@app.command("reject")
def reject_proposal(proposal_id: IdArgument, entity_name: EntityOption = None, as_json: JsonOption = False) -> None:
    """Turn a proposal down, for good. Rejecting a conflict says that both claims stand."""
    with _open_proposal_owner(entity_name, proposal_id) as entity:
        print_result(entity.review.reject(proposal_id), as_json, _format_decision)


@app.command("undo")
def undo_proposal(proposal_id: IdArgument, entity_name: EntityOption = None, as_json: JsonOption = False) -> None:
    """Take back a proposal that was accepted or applied."""
    with _open_proposal_owner(entity_name, proposal_id) as entity:
        print_result(entity.review.undo(proposal_id), as_json, format_undo_result)


@explanation_app.command("history")
def show_history(memory_id: IdArgument, entity_name: EntityOption = None, as_json: JsonOption = False) -> None:
    """Show why a memory exists, and all that has happened to it."""
    with _open_memory_owner(entity_name, memory_id) as entity:
        print_result(entity.review.history(memory_id), as_json, _format_history)


@explanation_app.command("authority")
def show_authority(
    memory_id: Annotated[str | None, typer.Argument(metavar="id", help="A memory.")] = None,
    entity_name: EntityOption = None,
    as_json: JsonOption = False,
) -> None:
    """Explain what a dream may change, and why: in general, or for one memory."""
    with _open_memory_owner(entity_name, memory_id) if memory_id else open_entity(entity_name) as entity:
        print_result(entity.review.list_permissions(memory_id), as_json, _format_permissions)


def format_undo_result(result: UndoResult) -> str:
    summary = f"{result.summary} No dream will redo that." if result.undone else result.summary
    return "\n".join([summary, *(f"  {skipped.subject[:8]}  {skipped.reason}" for skipped in result.left)])


def _open_proposal_owner(entity_name: str | None, proposal_id: str) -> AbstractContextManager[Entity]:
    return open_owning_entity(entity_name, lambda entity: entity.review.get_proposal(proposal_id))


def _open_memory_owner(entity_name: str | None, memory_id: str) -> AbstractContextManager[Entity]:
    return open_owning_entity(entity_name, lambda entity: entity.memory(memory_id))


def _format_proposal_list(proposals: list[Proposal]) -> str:
    from animawake.review.proposals import ProposalStatus

    entries = []
    for proposal in proposals:
        quotes = [_format_quote(quote, _MAX_EXCERPT_CHARACTERS) for quote in proposal.quotes[:MAX_QUOTES_PER_PROPOSAL]]
        entries.append("\n".join([_format_proposal_heading(proposal), *quotes]))
    if waiting_count := sum(proposal.status == ProposalStatus.WAITING for proposal in proposals):
        entries.append(f"{waiting_count:,} waiting. Decide with `animawake review accept ID` or `reject ID`.")
    return "\n\n".join(entries)


def _format_proposal(proposal: Proposal) -> str:
    lines_by_title = {
        "Memories": [_format_quote(quote) for quote in proposal.quotes if quote.id in proposal.memories],
        "Evidence": [_format_quote(quote) for quote in proposal.quotes if quote.id not in proposal.memories],
        "Before and after": [_format_change(change) for change in proposal.changes],
        "Decide": [f"    animawake review {command}" for command in _list_available_commands(proposal)],
    }
    sections = ["\n".join([title, *lines]) for title, lines in lines_by_title.items() if lines]
    return "\n\n".join([_format_proposal_heading(proposal), *sections])


def _format_proposal_heading(proposal: Proposal) -> str:
    from animawake.review.proposals import ProposalStatus

    status = "" if proposal.status == ProposalStatus.WAITING else f", {proposal.status}"
    reason = proposal.reason or "Its details are no longer kept."
    wrapped_reason = textwrap.fill(reason, LINE_WIDTH, initial_indent="  ", subsequent_indent="  ")
    return f"{proposal.id[:8]}  {proposal.kind} ({proposal.risk} risk{status})\n{wrapped_reason}"


def _list_available_commands(proposal: Proposal) -> list[str]:
    from animawake.review.proposals import ProposalStatus

    short_id = proposal.id[:8]
    if proposal.status in (ProposalStatus.ACCEPTED, ProposalStatus.APPLIED):
        return [f"undo {short_id}"]
    if proposal.status != ProposalStatus.WAITING:
        return []
    commands = [f"accept {short_id}"]
    if proposal.can_choose_memory:
        commands.append(f"accept {short_id} --keep {proposal.changes[0].subject[:8]}")
    if proposal.can_edit_text:
        commands.append(f'accept {short_id} --text "Your own words."')
    return [*commands, f"reject {short_id}"]


def _format_decision(proposal: Proposal) -> str:
    from animawake.review.proposals import ProposalStatus

    if proposal.status == ProposalStatus.REJECTED:
        return f"Rejected the {proposal.kind}; no dream will propose it again."
    summary = f"Accepted the {proposal.kind}; `animawake review undo {proposal.id[:8]}` takes it back."
    quotes = [
        _format_quote(quote, _MAX_EXCERPT_CHARACTERS) for quote in proposal.quotes if quote.id in proposal.memories
    ]
    return "\n".join([summary, *quotes])


def _format_history(history: MemoryHistory) -> str:
    lines = [_format_quote(history.memory), "", history.why, *map(_format_quote, history.sources), ""]
    for event in history.events:
        cause_ids = {"dream": event.dream, "proposal": event.proposal}
        causes = [f"{kind} {cause_id[:8]}" for kind, cause_id in cause_ids.items() if cause_id]
        line = f"{format_local_time(event.at)}  {event.actor:<6}  {event.action}"
        lines.append(f"{line}  [{', '.join(causes)}]" if causes else line)
    return "\n".join(lines)


def _format_permissions(permissions: list[Permission]) -> str:
    from animawake.settings import Policy

    labels = {
        Policy.OFF: "never made",
        Policy.AUDIT: "only shown",
        Policy.REVIEW: "waits for you",
        Policy.AUTO: "applied if proven",
    }
    return "\n".join(
        f"{permission.kind:<11} {permission.policy:<7} {labels[permission.policy]}, because {permission.because}"
        for permission in permissions
    )


def _format_quote(quote: MemoryQuote, max_length: int | None = None) -> str:
    text = truncate_text(quote.text[: 2 * max_length], max_length) if max_length else quote.text
    if quote.status != MemoryStatus.CURRENT:
        text += f" ({quote.status})"
    lines = []
    for paragraph in text.splitlines():
        lines += textwrap.wrap(paragraph, LINE_WIDTH - _QUOTE_INDENT) or [""]
    return f"    {quote.id[:8]}  {format_local_time(quote.at)[:10]}  " + ("\n" + " " * _QUOTE_INDENT).join(lines)


def _format_change(change: ChangeDescription) -> str:
    if change.what != "file":
        before = f"{change.before} -> " if change.before else ""
        line = f"    {change.subject[:8]}  {change.what}: {before}{change.after or 'cleared'}"
        return textwrap.fill(line, LINE_WIDTH, subsequent_indent=" " * 14)
    before_lines = (change.before or "").splitlines()
    after_lines = (change.after or "").splitlines()
    diff = difflib.unified_diff(before_lines, after_lines, change.subject, change.subject, lineterm="", n=1)
    return textwrap.indent("\n".join(diff) or change.subject, "    ")
