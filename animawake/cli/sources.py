"""`animawake source`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from animawake.cli.context import open_entity
from animawake.cli.options import EntityOption, JsonOption, create_command_group
from animawake.cli.output import print_result, prompt_secret
from animawake.errors import UnavailableError

if TYPE_CHECKING:
    from animawake.api.sources import SourceCheckResult, SourceInfo

app = create_command_group("Follow notes folders, and add repositories and databases to look things up in.")

MAX_LISTED_ISSUES_PER_KIND = 20
_NO_SOURCES_MESSAGE = "No source yet; `animawake source add FOLDER` follows a folder of notes."


@app.command("add")
def add_source(
    location: Annotated[
        str, typer.Argument(metavar="where", help="A folder, a GitHub repository's address, or a postgresql:// URL.")
    ],
    kind: Annotated[
        str | None, typer.Option("--kind", help="notes, git, github or postgres. A folder is notes by default.")
    ] = None,
    name: Annotated[str | None, typer.Option("--name", help="What to call it.")] = None,
    repairs: Annotated[bool, typer.Option("--repairs", help="Let dreams propose repairs to these notes.")] = False,
    ignore_patterns: Annotated[
        list[str] | None, typer.Option("--ignore", metavar="PATTERN", help="Leave this unread, as in .gitignore.")
    ] = None,
    prompt_for_secret: Annotated[
        bool, typer.Option("--secret", help="Ask for a token or password, for the keyring.")
    ] = False,
    api_url: Annotated[
        str | None, typer.Option("--api", metavar="URL", help="The API of a GitHub Enterprise server.")
    ] = None,
    entity_name: EntityOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add a source on this device. Add it again to turn repairs on or off, or to change its secret."""
    with open_entity(entity_name) as entity:
        source = entity.sources.add_source(
            location,
            kind=kind,
            name=name,
            repairs=repairs,
            ignore=ignore_patterns or (),
            secret=prompt_secret("Token or password") if prompt_for_secret else None,
            api=api_url,
        )
    hint = "The next dream reads it; `animawake dream run --scope sources` does so now."
    warnings = [
        f"--ignore '{pattern}' matches nothing in that folder; write it as in .gitignore, relative to the folder."
        for pattern in source.unmatched_patterns
    ]
    print_result(source, as_json, lambda _: "\n".join([_format_source(source), *warnings, hint]))


@app.command("list")
def list_sources(entity_name: EntityOption = None, as_json: JsonOption = False) -> None:
    """List the entity's sources on this device."""
    with open_entity(entity_name) as entity:
        sources = entity.sources.list()
    print_result(sources, as_json, lambda _: "\n".join(map(_format_source, sources)) or _NO_SOURCES_MESSAGE)


@app.command("remove")
def remove_source(name: str, entity_name: EntityOption = None, as_json: JsonOption = False) -> None:
    """Stop reading a source. A folder's memories are archived; its files are left alone."""
    with open_entity(entity_name) as entity:
        print_result(entity.sources.remove_source(name), as_json, lambda _: f"Removed {name}.")


@app.command("check")
def check_sources(
    name: Annotated[str | None, typer.Argument(help="Just this source.")] = None,
    entity_name: EntityOption = None,
    as_json: JsonOption = False,
) -> None:
    """Try each source, and list the broken links, orphans, duplicates and broken rules in each folder."""
    with open_entity(entity_name) as entity:
        results = entity.sources.check_sources(name)
    print_result(results, as_json, _format_check_results)
    if any(result.problem for result in results):
        raise UnavailableError("A source can't be read", "the remedy is under its name")


def _format_source(source: SourceInfo) -> str:
    return f"{source.name}  {source.kind}  {source.where}  ({'proposes repairs' if source.repairs else 'read-only'})"


def _format_check_results(results: Sequence[SourceCheckResult]) -> str:
    lines = []
    for result in results:
        summary = "it answers" if result.notes is None else f"{result.notes:,} notes, {len(result.findings):,} findings"
        lines += [_format_source(result), f"  {result.problem or summary}"]
        for kind in dict.fromkeys(issue.kind for issue in result.findings):
            issues = [issue for issue in result.findings if issue.kind == kind]
            lines += [f"  {kind}: {issue.path}: {issue.detail}" for issue in issues[:MAX_LISTED_ISSUES_PER_KIND]]
            if len(issues) > MAX_LISTED_ISSUES_PER_KIND:
                lines.append(f"  {kind}: {len(issues) - MAX_LISTED_ISSUES_PER_KIND:,} more; --json lists all")
    return "\n".join(lines) or _NO_SOURCES_MESSAGE
