"""`animawake dream`."""

import textwrap
from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import typer

from animawake.cli.context import open_entity, open_owning_entity
from animawake.cli.options import EntityOption, IdArgument, JsonOption, create_command_group
from animawake.cli.output import LINE_WIDTH, format_local_time, print_result, show_progress_bar
from animawake.cli.review import MAX_QUOTES_PER_PROPOSAL, format_undo_result
from animawake.errors import AnimawakeError, RemedyAction
from animawake.text.formatting import truncate_text

if TYPE_CHECKING:
    from animawake.api.dreams import DreamDetail
    from animawake.dream.runs import Dream, StepResult
    from animawake.review.history import DreamChange
    from animawake.review.proposals import Proposal

app = create_command_group("Run, watch and undo dreams.")

MAX_PREVIEW_CHANGES_PER_STEP = 20
_CHANGE_INDENT = 14
_MAX_QUOTE_CHARACTERS = 84
_NO_DREAMS_MESSAGE = "No dream yet; `animawake dream run` has one now."


@app.command("run")
def run_dream(
    preview: Annotated[bool, typer.Option("--preview", help="Show what it would do, and change nothing.")] = False,
    only: Annotated[str | None, typer.Option("--only", metavar="STEP,...", help="Run just these steps.")] = None,
    scope: Annotated[
        str | None, typer.Option("--scope", help="Do just `housekeeping`, or just read `sources`.")
    ] = None,
    focus: Annotated[
        str | None, typer.Option("--focus", metavar="WORDS", help="What to look up and repair first.")
    ] = None,
    authority: Annotated[
        str | None,
        typer.Option("--authority", metavar="PROFILE", help="Lower this run's authority to `review` or `audit`."),
    ] = None,
    entity_name: EntityOption = None,
    as_json: JsonOption = False,
) -> None:
    """Dream here, in the foreground."""
    from animawake.dream.runner import DreamCallbacks
    from animawake.dream.runs import DreamStatus, StopReason

    step_names = [name.strip().lower() for name in (only or "").split(",") if name.strip()]
    with open_entity(entity_name) as entity, show_progress_bar("waiting for another dream") as update_progress:
        callbacks = DreamCallbacks(lambda progress: update_progress(progress.done, progress.total, progress.step))
        dream = entity.dreams.run_dream(
            preview=preview, only=step_names, scope=scope, focus=focus, authority=authority, watcher=callbacks
        )
    print_result(dream, as_json, format_dream)
    if dream.stop_reason == StopReason.CANCELLED:
        raise AnimawakeError("The dream was cancelled", "what it did stays, and `animawake dream run` does the rest")
    if dream.status != DreamStatus.COMPLETED:
        raise AnimawakeError(
            f"The dream ended {dream.status} ({dream.stop_reason})",
            "see its steps, or `animawake doctor`",
            action=RemedyAction.CHECK_HEALTH,
        )


@app.command("trigger")
def trigger_dream(entity_name: EntityOption = None, as_json: JsonOption = False) -> None:
    """Queue a dream, and return at once."""
    with open_entity(entity_name) as entity:
        print_result(entity.dreams.trigger(), as_json, format_dream_heading)


@app.command("cancel")
def cancel_dream(entity_name: EntityOption = None, as_json: JsonOption = False) -> None:
    """Stop the queued or running dream. No automatic one follows until the next night."""
    with open_entity(entity_name) as entity:
        print_result(entity.dreams.cancel(), as_json, format_dream_heading)


@app.command("status")
def show_status(entity_name: EntityOption = None, as_json: JsonOption = False) -> None:
    """Show the running dream, or else the latest."""
    with open_entity(entity_name) as entity:
        entity.host.refresh_remote_dreams()
        dream = entity.dreams.get_latest()
        print_result(dream, as_json, lambda _: format_dream(dream) if dream else _NO_DREAMS_MESSAGE)


@app.command("list")
def list_dreams(entity_name: EntityOption = None, as_json: JsonOption = False) -> None:
    """List the dreams and missed nights, newest first."""
    with open_entity(entity_name) as entity:
        print_result(entity.dreams.list(), as_json, _format_dream_list)


@app.command("show")
def show_dream(dream_id: IdArgument, entity_name: EntityOption = None, as_json: JsonOption = False) -> None:
    """Show a dream: its steps, its journal and every change."""
    with open_owning_entity(entity_name, lambda entity: entity.dreams.get_dream(dream_id)) as entity:
        print_result(entity.dreams.get_detail(dream_id), as_json, format_dream)


@app.command("undo")
def undo_dream(
    dream_id: IdArgument,
    change_id: Annotated[
        str | None, typer.Option("--change", metavar="ID", help="Just this change, from `dream show`.")
    ] = None,
    entity_name: EntityOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take back a dream, or one change of it. Later edits stay, and no dream redoes it."""
    with open_owning_entity(entity_name, lambda entity: entity.dreams.get_dream(dream_id)) as entity:
        print_result(entity.dreams.undo(dream_id, change_id), as_json, format_undo_result)


@app.command("pause")
def pause_dreaming(entity_name: EntityOption = None, as_json: JsonOption = False) -> None:
    """Stop an entity's automatic and triggered dreams, on every device and the server."""
    with open_entity(entity_name) as entity:
        entity.dreams.pause_dreaming()
    print_result({"entity": entity.name, "paused": True}, as_json, lambda _: f"Dreaming is paused for {entity.name}.")


@app.command("resume")
def resume_dreaming(entity_name: EntityOption = None, as_json: JsonOption = False) -> None:
    """Dream again, and try again any kind of change that failed verification."""
    with open_entity(entity_name) as entity:
        entity.dreams.resume_dreaming()
    print_result({"entity": entity.name, "paused": False}, as_json, lambda _: f"Dreaming goes on for {entity.name}.")


def format_dream_heading(dream: Dream) -> str:
    labels = [dream.trigger.replace("_", "-"), f"on the {dream.where}"]
    if dream.preview:
        labels.append("preview")
    if dream.undone:
        labels.append("undone")
    status = f"{dream.status} ({dream.stop_reason})" if dream.stop_reason else dream.status
    line = f"{dream.id[:8]}  {dream.entity}  {format_local_time(dream.began_at)}  {status}  [{', '.join(labels)}]"
    return f"{line}\n{dream.notice}" if dream.notice else line


def format_dream(dream: Dream) -> str:
    from animawake.api.dreams import DreamDetail

    lines = [format_dream_heading(dream), "", *map(_format_step, dream.steps)]
    if progress := dream.progress:
        counts = f": {progress.done:,} of {progress.total:,}" if progress.total else ""
        lines.append(f"    {progress.step:<13} running{counts}")
    if dream.journal:
        lines += ["", *(textwrap.fill(paragraph, LINE_WIDTH) for paragraph in dream.journal.splitlines())]
    if isinstance(dream, DreamDetail) and dream.changes:
        lines += ["", *_format_changes(dream)]
    return "\n".join(lines).rstrip()


def _format_step(step: StepResult) -> str:
    from animawake.dream.runs import StepOutcome

    outcome = "" if step.outcome == StepOutcome.DONE else f"{step.outcome}: "
    return f"{step.number or '':>2}  {step.name:<13} {outcome}{step.summary}"


def _format_changes(dream: DreamDetail) -> list[str]:
    """Return a title, and the changes grouped by step."""
    if dream.preview:
        lines = ["Nothing was changed. This is what the dream would do:"]
    else:
        lines = [f"Changes (`animawake dream undo {dream.id[:8]} --change ID` takes one back)"]
    changes_by_step: dict[str, list[DreamChange]] = {}
    for change in dream.changes:
        if not change.implied:
            changes_by_step.setdefault(change.step, []).append(change)
    proposals = {proposal.id: proposal for proposal in dream.proposals}
    for step_name, changes in changes_by_step.items():
        listed_changes = changes[:MAX_PREVIEW_CHANGES_PER_STEP] if dream.preview else changes
        lines.append(f"  {step_name}")
        lines += [_format_change(change, proposals.get(change.id)) for change in listed_changes]
        if omitted_count := len(changes) - len(listed_changes):
            lines.append(f"    and {omitted_count:,} more, which `--json` lists")
    return lines


def _format_change(change: DreamChange, proposal: Proposal | None) -> str:
    action = f"{change.action} (undone)" if change.undone else change.action
    if proposal:
        quotes = [_quote_text(quote.text) for quote in proposal.quotes if quote.id in proposal.memories]
        parts = [f"{action}: {change.text or ''}", *quotes[:MAX_QUOTES_PER_PROPOSAL]]
    else:
        parts = [_quote_text(change.text), action] if change.text else [action]
    text = " ".join(parts)
    if len(text) > LINE_WIDTH - _CHANGE_INDENT:
        text = ("\n" + " " * _CHANGE_INDENT).join(parts)
    return f"    {change.id[:8]}  {text}"


def _quote_text(text: str) -> str:
    return f"“{truncate_text(text, _MAX_QUOTE_CHARACTERS)}”"


def _format_dream_list(dreams: list[Dream]) -> str:
    """Collapse each run of missed nights into one line."""
    from animawake.dream.runs import DreamStatus

    lines: list[str] = []
    for is_missed, group in groupby(dreams, lambda dream: dream.status == DreamStatus.MISSED_STALE):
        if not is_missed:
            lines += map(format_dream_heading, group)
            continue
        nights = [dream.night for dream in group]
        span = f"{len(nights)} nights, {nights[-1]} to {nights[0]}" if len(nights) > 1 else f"the night of {nights[0]}"
        lines.append(f"          slept through {span}")
    return "\n".join(lines) or _NO_DREAMS_MESSAGE
