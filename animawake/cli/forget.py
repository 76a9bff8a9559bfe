"""`animawake forget`."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from animawake.cli.context import open_entity
from animawake.cli.memories import format_memory
from animawake.cli.options import EntityOption, IdArgument, JsonOption, YesOption
from animawake.cli.output import confirm_action, print_result
from animawake.errors import InvalidInputError
from animawake.text.formatting import format_counter
from animawake.text.sanitization import sanitize_text

if TYPE_CHECKING:
    from animawake.memory.forgetting import AffectedMemory

app = typer.Typer()


@app.command("forget")
def forget_memory(
    memory_id: IdArgument,
    assume_yes: YesOption = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List what would be erased, and erase nothing.")] = False,
    keep_versions: Annotated[
        bool, typer.Option("--keep-versions", help="Keep its earlier and later versions.")
    ] = False,
    entity_name: EntityOption = None,
    as_json: JsonOption = False,
) -> None:
    """Erase a memory for good, with its versions and all that was derived from them, from every store and backup."""
    with open_entity(entity_name) as entity:
        memory = entity.memory(memory_id)
        if dry_run or not assume_yes:
            affected_memories = entity.preview_forget(memory.id, keep_versions=keep_versions)
            if dry_run:
                print_result(affected_memories, as_json, _format_affected_memories)
                return
            print(sanitize_text(_format_affected_memories(affected_memories)), file=sys.stderr)
            if not confirm_action("Forget for good?"):
                raise InvalidInputError("Nothing was forgotten", "since it can't be undone, add --yes")
        erased_count = entity.forget(memory.id, keep_versions=keep_versions)
    suffix = f" and {erased_count - 1:,} more (versions or derived memories)" if erased_count > 1 else ""
    print_result({"id": memory.id, "forgotten": erased_count}, as_json, lambda _: f"Forgot {memory.id[:8]}{suffix}.")


def _format_affected_memories(memories: Sequence[AffectedMemory]) -> str:
    from animawake.memory.forgetting import AffectedRelation

    headings = {
        AffectedRelation.REQUESTED: "This memory",
        AffectedRelation.VERSION: "Its other versions",
        AffectedRelation.DERIVED: "Derived from these",
    }
    sections = [f"Forgetting erases {format_counter(len(memories), 'memories')}."]
    for relation, heading in headings.items():
        if entries := [format_memory(memory) for memory in memories if memory.relation == relation]:
            sections.append("\n".join([f"{heading}:", *entries]))
    return "\n\n".join(sections)
