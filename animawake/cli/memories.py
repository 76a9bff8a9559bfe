"""Commands that store, search and change an entity's memories."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from animawake import clock
from animawake.cli.context import open_entity
from animawake.cli.options import EntityOption, IdArgument, JsonOption
from animawake.cli.output import print_result
from animawake.cli.sharing import format_shared_memory
from animawake.errors import InvalidInputError
from animawake.memory.draft import MAX_TEXT_LENGTH
from animawake.sources.projects import resolve_project_name
from animawake.store.enums import MemoryKind, MemoryStatus
from animawake.text.decoding import decode_text, validate_text

if TYPE_CHECKING:
    from animawake.memory.views import MemoryView
    from animawake.search.engine import SearchResponse

app = typer.Typer()

ProjectOption = Annotated[
    str | None,
    typer.Option(
        "--project",
        parser=resolve_project_name,
        metavar="PROJECT",
        help="A project's name, or a path in its repository.",
    ),
]
UndoOption = Annotated[bool, typer.Option("--undo", help="Take it back.")]


@app.command("remember")
def store_memory(
    text: Annotated[str, typer.Argument(help="In quotes, or - to read it from standard input.")],
    kind: Annotated[str, typer.Option("--kind", help="fact, trace, insight or observation.")] = MemoryKind.FACT.value,
    at: Annotated[
        str | None, typer.Option("--at", metavar="TIME", help="The time that it is about; now by default.")
    ] = None,
    tags: Annotated[list[str] | None, typer.Option("--tag", help="May be repeated.")] = None,
    pinned: Annotated[bool, typer.Option("--pin", help="Keep it in the startup text.")] = False,
    supersedes: Annotated[
        str | None, typer.Option("--supersedes", metavar="ID", help="The memory that it replaces.")
    ] = None,
    lesson: Annotated[str | None, typer.Option("--lesson", help="An insight's general lesson.")] = None,
    about: Annotated[
        str | None, typer.Option("--about", metavar="NAME", help="The sibling that an observation is about.")
    ] = None,
    project: ProjectOption = None,
    audience: Annotated[
        str | None, typer.Option("--audience", metavar="NAME", help="Keep it private to this audience.")
    ] = None,
    entity_name: EntityOption = None,
    as_json: JsonOption = False,
) -> None:
    """Store a memory."""
    for argument in filter(None, [text, *(tags or ()), lesson, about, project, audience]):
        validate_text(argument, "An argument")
    if text == "-":
        text = _read_standard_input()
    with open_entity(entity_name) as entity:
        memory = entity.remember(
            text,
            kind.lower(),
            tags=tags or (),
            at=at,
            pinned=pinned,
            supersedes=supersedes,
            lesson=lesson,
            about=about,
            project=project,
            audience=audience,
        )
    if memory.redacted:
        print(f"Secrets taken out before it was stored: {memory.redacted}.", file=sys.stderr)
    print_result(memory, as_json, format_memory)


@app.command("search")
def search_memories(
    query: list[str],
    limit: Annotated[int, typer.Option("--limit", help="The most results to show.")] = 10,
    kind: Annotated[str | None, typer.Option("--kind", help="Only this kind.")] = None,
    tag: Annotated[str | None, typer.Option("--tag", help="Only with this tag.")] = None,
    project: ProjectOption = None,
    since: Annotated[str | None, typer.Option("--since", metavar="TIME", help="Only from this time on.")] = None,
    until: Annotated[str | None, typer.Option("--until", metavar="TIME", help="Only up to this time.")] = None,
    as_of: Annotated[str | None, typer.Option("--as-of", metavar="TIME", help="Search what was current then.")] = None,
    entity_name: EntityOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find memories by meaning, words and time."""
    with open_entity(entity_name) as entity:
        response = entity.search(
            " ".join(query), limit, kind=kind, tag=tag, project=project, since=since, until=until, as_of=as_of
        )
    print_result(response, as_json, _format_search_response)


@app.command("startup")
def print_startup_text(
    budget: Annotated[int | None, typer.Option("--budget", metavar="TOKENS", help="The most that it may take.")] = None,
    project: ProjectOption = None,
    entity_name: EntityOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print the text that the agent starts a session with."""
    with open_entity(entity_name) as entity:
        print_result(entity.startup(budget, project), as_json, lambda startup: startup.text)


@app.command("pin")
def pin_memory(
    memory_id: IdArgument, undo: UndoOption = False, entity_name: EntityOption = None, as_json: JsonOption = False
) -> None:
    """Keep a memory in the startup text. Only a person can then hide it."""
    with open_entity(entity_name) as entity:
        print_result(entity.pin(memory_id, not undo), as_json, format_memory)


@app.command("event")
def set_event(
    memory_id: IdArgument,
    state: Annotated[str | None, typer.Argument(help="planned, completed or cancelled.")] = None,
    ends_on: Annotated[str | None, typer.Option("--ends", metavar="DATE", help="The day on which it ends.")] = None,
    open_work: Annotated[
        bool | None, typer.Option("--open-work/--no-open-work", help="Whether anything is left to do.")
    ] = None,
    keep_details: Annotated[
        bool | None, typer.Option("--keep-details/--no-keep-details", help="Whether to spare it from being summarised.")
    ] = None,
    entity_name: EntityOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make a memory an event, or say how it went. A finished event is summarised after a grace period."""
    with open_entity(entity_name) as entity:
        memory = entity.set_event(
            memory_id,
            state=state and state.lower(),
            ends_on=... if ends_on is None else ends_on,
            open_work=open_work,
            keep_details=keep_details,
        )
    print_result(memory, as_json, format_memory)


@app.command("retract")
def retract_memory(
    memory_id: IdArgument, undo: UndoOption = False, entity_name: EntityOption = None, as_json: JsonOption = False
) -> None:
    """Archive a memory that is wrong. --undo makes any hidden memory current again."""
    with open_entity(entity_name) as entity:
        print_result(entity.restore(memory_id) if undo else entity.retract(memory_id), as_json, format_memory)


def format_memory(memory: MemoryView) -> str:
    labels = [memory.id[:8], memory.kind, clock.format_date(memory.at)]
    if memory.speaker:
        labels.append(f"said by {memory.speaker}")
    if memory.project:
        labels.append(f"in {memory.project}")
    if memory.pinned:
        labels.append("pinned")
    if memory.status != MemoryStatus.CURRENT:
        labels.append(memory.status)
    if memory.confidence is not None:
        labels.append(f"confidence {memory.confidence:.2f}")
    labels += [f"replaces {memory_id[:8]}" for memory_id in memory.replaces]
    labels += [f"disputed by {memory_id[:8]}" for memory_id in memory.conflicts_with]
    labels += [f"private to {audience}" for audience in memory.audiences]
    if memory.event:
        labels.append(str(memory.event))
    if memory.ref:
        labels.append(memory.ref)
    if memory.tags:
        labels.append(" ".join(f"#{tag}" for tag in memory.tags))
    return f"{memory.text}\n    {' · '.join(labels)}"


def _format_search_response(response: SearchResponse) -> str:
    lines = []
    if response.degraded:
        lines.append(f"Searching on words alone: {response.degraded}")
    if response.weak and response.results:
        lines.append("These matches are weak.")
    entries = [*map(format_memory, response.results), *map(format_shared_memory, response.shared)]
    return "\n".join(lines + (entries or ["Nothing matches."]))


def _read_standard_input() -> str:
    max_bytes = 4 * (MAX_TEXT_LENGTH + 1)  # a UTF-8 character, or the byte-order mark, takes up to four
    content = sys.stdin.buffer.read(max_bytes + 1) if sys.stdin else b""
    if len(content) > max_bytes:
        raise InvalidInputError(
            f"Standard input exceeds a memory's limit of {MAX_TEXT_LENGTH:,} characters", "import it as a file"
        )
    return decode_text(content, "Standard input").strip()
