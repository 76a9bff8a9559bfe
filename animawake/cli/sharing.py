"""`animawake share`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from animawake.cli.context import open_entity
from animawake.cli.options import EntityOption, IdArgument, JsonOption, create_command_group
from animawake.cli.output import print_result

if TYPE_CHECKING:
    from animawake.memory.grants import SharedMemory

app = create_command_group("Share memories and documents with an entity's siblings.")


@app.command("memory")
def share_memory(memory_id: IdArgument, entity_name: EntityOption = None, as_json: JsonOption = False) -> None:
    """Let the siblings find this exact revision. An edit is private until you share it too."""
    with open_entity(entity_name) as entity:
        print_result(entity.sharing.share_memory(memory_id), as_json, format_shared_memory)


@app.command("document")
def publish_document(path: Path, entity_name: EntityOption = None, as_json: JsonOption = False) -> None:
    """Register a Markdown or text file, as it is now, as public: every sibling and audience can find it."""
    with open_entity(entity_name) as entity:
        print_result(entity.sharing.publish_document(path), as_json, _format_shared_memories)


@app.command("remove")
def revoke_grants(id_or_path: str, entity_name: EntityOption = None, as_json: JsonOption = False) -> None:
    """Stop sharing a memory or a document."""
    with open_entity(entity_name) as entity:
        memory_count = entity.sharing.revoke_grants(id_or_path)
    print_result({"withdrawn": memory_count}, as_json, lambda _: f"Memories no longer shared: {memory_count}.")


@app.command("list")
def list_shared_memories(entity_name: EntityOption = None, as_json: JsonOption = False) -> None:
    """Show what this entity's siblings can find."""
    with open_entity(entity_name) as entity:
        print_result(entity.sharing.list(), as_json, _format_shared_memories)


def format_shared_memory(memory: SharedMemory) -> str:
    label = f"public, in {memory.ref}" if memory.public else f"shared by {memory.entity}"
    return f"{memory.text}\n    {memory.id[:8]} · {label}"


def _format_shared_memories(memories: Sequence[SharedMemory]) -> str:
    return "\n".join(map(format_shared_memory, memories)) or "Nothing is shared."
