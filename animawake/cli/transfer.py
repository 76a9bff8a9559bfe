"""`animawake import` and `animawake export`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from animawake.cli.context import get_or_create_first_entity, open_entity, open_workspace
from animawake.cli.options import EntityOption, JsonOption
from animawake.cli.output import print_result, show_progress_bar
from animawake.cli.streams import INTERRUPTED_EXIT_CODE
from animawake.errors import InvalidInputError
from animawake.text.formatting import format_counter

if TYPE_CHECKING:
    from animawake.sources.importers.importer import ImportResult

app = typer.Typer()

MAX_LISTED_SKIPS = 20


@app.command("import")
def import_files(
    paths: Annotated[list[Path], typer.Argument(help="Files, folders or ZIP archives.")],
    entity_name: EntityOption = None,
    as_json: JsonOption = False,
) -> None:
    """Bring in transcripts, chat exports, other memory stores, Markdown, text or CSV. Adds only what is new."""
    with open_workspace() as workspace, show_progress_bar("importing") as update_progress:
        try:
            entity = get_or_create_first_entity(workspace, entity_name)
            result = entity.transfer.import_files(*paths, progress=update_progress)
        except KeyboardInterrupt:
            print("Stopped. What was stored stays; run the same import again to add the rest.", file=sys.stderr)
            raise typer.Exit(INTERRUPTED_EXIT_CODE) from None
    print_result(result, as_json, _format_import_result)


@app.command("export")
def export_entity(
    path: Annotated[Path | None, typer.Argument(help="The file, or with --markdown the folder, to write.")] = None,
    as_markdown: Annotated[bool, typer.Option("--markdown", help="Write a folder for a person to read.")] = False,
    entity_name: EntityOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print an entity's whole memory, dreams and history as JSON Lines that `import` reads back."""
    with open_entity(entity_name) as entity:
        if as_markdown:
            output_directory = path or Path(f"{entity.name}-memory")
            entity.transfer.export_markdown(output_directory)
            message = f"Wrote {output_directory / 'README.md'} and the pages that it lists."
            print_result({"path": output_directory}, as_json, lambda _: message)
        elif path:
            if path.exists() and not path.is_file():
                raise InvalidInputError(f"{path} is not a file", "name one, or add --markdown to write a directory")
            entity.transfer.export_file(path)
            print_result({"path": path}, as_json, lambda _: f"Wrote {path}, which `animawake import` reads back.")
        elif as_json:
            raise InvalidInputError(
                "An export is JSON Lines, not one JSON value", "omit --json, or name a file to write"
            )
        else:
            sys.stdout.writelines(entity.transfer.export_lines())


def _format_import_result(result: ImportResult) -> str:
    counts = {
        "Files read": result.files,
        "Already here, or forgotten": result.repeated,
        "Secrets taken out": result.redacted,
        "Times with no offset, read in this machine's time zone": result.local_times,
        **{f"Left out as {kind}": count for kind, count in result.ignored.items()},
        "Skipped": result.skipped,
    }
    lines = [f"Added {format_counter(result.added, 'memories')}."]
    lines += [f"{label}: {count:,}" for label, count in counts.items() if count]
    lines += [f"  {skip}" for skip in result.skips[:MAX_LISTED_SKIPS]]
    if result.skipped > MAX_LISTED_SKIPS:
        lines.append("  and more, which --json lists")
    return "\n".join(lines)
