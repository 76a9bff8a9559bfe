"""`animawake entity`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from animawake.cli.context import open_workspace
from animawake.cli.link import show_sync_progress
from animawake.cli.options import JsonOption, create_command_group
from animawake.cli.output import print_result
from animawake.errors import AnimawakeError
from animawake.text.formatting import format_counter

if TYPE_CHECKING:
    from animawake.api.results import EntityInfo
    from animawake.api.workspace import Animawake

app = create_command_group("Create entities, and choose which of them this device dreams for.")

_NO_ENTITIES_MESSAGE = "There is no entity yet; make one with `animawake entity create NAME`."


@app.command("create")
def create_entity(
    name: str,
    description: Annotated[str | None, typer.Option("--description", help="Who it is; opens its startup text.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Create an entity, and deploy it to this device."""
    with open_workspace() as workspace:
        print_result(workspace.get_entity_info(workspace.create(name, description)), as_json, _format_entity)


@app.command("list")
def list_entities(as_json: JsonOption = False) -> None:
    """List the entities, with those on the linked server."""
    from animawake.api.results import EntityLocation

    with open_workspace() as workspace:
        entities = [workspace.get_entity_info(entity) for entity in workspace.list_entities(archived=True)]
        synced_names = {entity.name.casefold() for entity in entities if entity.where == EntityLocation.BOTH}
        entities += [
            entity for entity in _list_server_entities(workspace) if entity.name.casefold() not in synced_names
        ]
    print_result(entities, as_json, lambda _: "\n".join(map(_format_entity, entities)) or _NO_ENTITIES_MESSAGE)


@app.command("deploy")
def deploy_entity(name: str, as_json: JsonOption = False) -> None:
    """Dream for an entity on this device. One that is on the linked server is pulled first."""
    from animawake.api.results import EntityLocation

    with open_workspace() as workspace:
        with show_sync_progress() as progress:
            entity = workspace.get_entity_info(workspace.deploy_entity(name, progress))
        server_entities = _list_server_entities(workspace) if entity.where == EntityLocation.DEVICE else []
        if any(server_entity.name.casefold() == name.casefold() for server_entity in server_entities):
            command = f"animawake entity upload {entity.name} --join"
            print(f"The server's entity of that name is another one; `{command}` merges the two.", file=sys.stderr)
        print_result(entity, as_json, _format_entity)


@app.command("upload")
def upload_entity(
    name: str,
    join: Annotated[bool, typer.Option("--join", help="Merge it, for good, with the server's namesake.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Put a local entity on the linked server, and keep the two in sync."""
    with open_workspace() as workspace:
        with show_sync_progress() as progress:
            workspace.server.upload_entity(name, join=join, progress=progress)
        print_result(workspace.get_entity_info(workspace.entity(name)), as_json, _format_entity)


@app.command("undeploy")
def undeploy_entity(name: str, as_json: JsonOption = False) -> None:
    """Stop dreaming for an entity on this device. Its memory stays."""
    with open_workspace() as workspace:
        print_result(workspace.get_entity_info(workspace.undeploy_entity(name)), as_json, _format_entity)


@app.command("archive")
def archive_entity(
    name: str,
    undo: Annotated[bool, typer.Option("--undo", help="Make it active again.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Retire an entity everywhere. It keeps its memory, and nothing dreams for it."""
    with open_workspace() as workspace:
        entity = workspace.entity(name)
        entity.set_archived(not undo)
        print_result(workspace.get_entity_info(entity), as_json, _format_entity)


def _format_entity(entity: EntityInfo) -> str:
    from animawake.api.results import EntityLocation

    if entity.archived or entity.paused:
        state = "archived" if entity.archived else "paused"
    else:
        state = "dreams here" if entity.deployed else "not deployed here"
    suffixes = {EntityLocation.BOTH: ", synced with the server", EntityLocation.SERVER: ", only on the server"}
    return f"{entity.name}: {format_counter(entity.memories, 'memories')}, {state}{suffixes.get(entity.where, '')}"


def _list_server_entities(workspace: Animawake) -> list[EntityInfo]:
    """Print any error and return no entities, so that the command works offline."""
    try:
        return workspace.server.list_entities() if workspace.server.get_status() else []
    except AnimawakeError as error:
        print(error, file=sys.stderr)
        return []
