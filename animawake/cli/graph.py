"""`animawake subjects` and `animawake about`."""

from typing import TYPE_CHECKING, Annotated

import typer

from animawake import clock
from animawake.cli.context import open_entity
from animawake.cli.options import EntityOption, JsonOption
from animawake.cli.output import print_result
from animawake.text.formatting import truncate_text

if TYPE_CHECKING:
    from animawake.api.graph import SubjectProfile
    from animawake.graph.subject_graph import Edge, Subject

app = typer.Typer()

LimitOption = Annotated[int, typer.Option("--limit", metavar="N", help="The most to show.")]
_NO_SUBJECTS_MESSAGE = "No subjects found; `animawake dream run` looks for them in new memories."


@app.command("subjects")
def list_subjects(
    substring: Annotated[str, typer.Argument(metavar="containing", help="Only those whose name has this in it.")] = "",
    limit: LimitOption = 50,
    entity_name: EntityOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the people, projects, services and files that dreams have found, most mentioned first."""
    with open_entity(entity_name) as entity:
        subjects = entity.graph.subjects(substring, limit)
    print_result(subjects, as_json, lambda _: "\n".join(map(_format_subject_row, subjects)) or _NO_SUBJECTS_MESSAGE)


@app.command("about")
def show_subject(
    name: str, limit: LimitOption = 20, entity_name: EntityOption = None, as_json: JsonOption = False
) -> None:
    """Show what is known about a subject: its relations, and the memories that name it."""
    with open_entity(entity_name) as entity:
        print_result(entity.graph.about(name, limit), as_json, _format_profile)


def _format_subject_row(subject: Subject) -> str:
    return f"{subject.mentions:>5}  {subject.kind:<12}  {_format_subject_name(subject)}"


def _format_subject_name(subject: Subject) -> str:
    return f"{subject.name} (also {', '.join(subject.aliases)})" if subject.aliases else subject.name


def _format_profile(profile: SubjectProfile) -> str:
    subject = profile.subject
    relation_lines = [_format_relation(edge) for edge in profile.edges if edge.stated]
    cooccurring_names = [
        edge.target if edge.source == subject.name else edge.source for edge in profile.edges if not edge.stated
    ]
    if cooccurring_names:
        relation_lines.append(f"Appears with {', '.join(cooccurring_names)}")
    memory_lines = [
        f"{memory.id[:8]}  {clock.format_date(memory.at):>11}  {truncate_text(memory.text, 200)}"
        for memory in profile.memories
    ]
    sections = [[f"{_format_subject_name(subject)}: {subject.kind}"], relation_lines, memory_lines]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _format_relation(edge: Edge) -> str:
    if not edge.until:
        period = f"since {clock.format_date(edge.since)}"
    elif edge.since < edge.until:
        period = f"{clock.format_date(edge.since)} to {clock.format_date(edge.until)}"
    else:
        period = f"until {clock.format_date(edge.until)}"
    return f"{edge} ({period}) [{', '.join(memory_id[:8] for memory_id in edge.evidence[:3])}]"
