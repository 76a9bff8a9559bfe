"""`animawake server`."""

import os
import sys
from contextlib import closing, nullcontext
from typing import TYPE_CHECKING, Annotated

import typer

from animawake.cli.options import BackupArgument, IdArgument, JsonOption, create_command_group
from animawake.cli.output import format_local_time, print_result
from animawake.errors import InvalidInputError
from animawake.paths import AppPaths

if TYPE_CHECKING:
    from animawake.server.dream_host import ServerHost
    from animawake.server.tokens import Token

app = create_command_group("Run a server, which holds workspaces for several devices and dreams at 06:00 UTC.")
token_app = create_command_group("Make, list and revoke the server's tokens.")
app.add_typer(token_app, name="token")

DatabaseOption = Annotated[
    str | None,
    typer.Option(
        "--database",
        metavar="URL",
        envvar="ANIMAWAKE_DATABASE",
        help="postgresql://...; SQLite in the home by default.",
    ),
]


@app.command("run")
def run_server(
    host: Annotated[str, typer.Option("--host", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option("--port", min=0, max=65535, help="0 takes any that is free.")] = 8750,
    database_url: DatabaseOption = None,
    with_worker: Annotated[
        bool, typer.Option("--worker/--no-worker", help="Dream here too, not only in `server worker` processes.")
    ] = True,
) -> None:
    """Serve the API, and dream for every active entity each night."""
    from animawake.server.app import create_listener, create_web_server
    from animawake.server.restore import prevent_restore
    from animawake.server.worker import supervise_worker

    with (
        closing(_open_server(database_url)) as server,
        prevent_restore(server.store),
        create_listener(host, port) as listener,
    ):
        _configure_terminal_logging()
        address = f"[{host}]" if ":" in host else host
        print(f"Listening on http://{address}:{listener.getsockname()[1]}", file=sys.stderr)
        if not server.tokens.list_tokens():
            print("There is no token yet: `animawake server token create --workspace NAME`.", file=sys.stderr)
        with supervise_worker(server) if with_worker else nullcontext():
            create_web_server(server).run([listener])


@app.command("worker")
def run_worker(
    database_url: DatabaseOption = None,
    embedded: Annotated[bool, typer.Option("--embedded/--no-embedded", hidden=True)] = False,
) -> None:
    """Run the server's dreams. Any number of workers share them."""
    import signal

    signal.signal(signal.SIGINT, signal.SIG_DFL)  # exit at once; as after any other exit, its dream is retried
    from animawake.server import worker
    from animawake.server.restore import prevent_restore

    if embedded:
        worker.exit_with_parent()
    _configure_terminal_logging()
    server = _open_server(database_url)
    with prevent_restore(server.store):
        worker.run_worker(server)


@app.command("backup")
def create_backup(as_json: JsonOption = False) -> None:
    """Back up the server's SQLite store now. The pass also does, once a night."""
    from animawake.api import backups

    backup_path = backups.create_backup(_get_sqlite_server_paths())
    print_result({"path": backup_path}, as_json, lambda _: f"Backed up to {backup_path}")


@app.command("restore")
def restore_backup(backup_path: BackupArgument = None, as_json: JsonOption = False) -> None:
    """Take the stopped server's SQLite store back to a backup. Devices then send what it lacks."""
    from animawake.server.restore import restore_store

    restored_path = restore_store(_get_sqlite_server_paths(), backup_path)
    message = f"Restored {restored_path}. Revoked tokens stay revoked. Start the server."
    print_result({"path": restored_path}, as_json, lambda _: message)


@token_app.command("create")
def create_token(
    workspace_name: Annotated[
        str, typer.Option("--workspace", help="Its name. A workspace begins with its first token.")
    ],
    entity_name: Annotated[
        str | None, typer.Option("--entity", "-e", help="Reach only this entity, as an agent.")
    ] = None,
    audience: Annotated[
        str | None, typer.Option("--audience", metavar="NAME", help="Read and store as its agent.")
    ] = None,
    is_agent: Annotated[bool, typer.Option("--agent", help="It can't forget, decide, undo or sync.")] = False,
    label: Annotated[str | None, typer.Option("--label", help="To tell it by in the list.")] = None,
    database_url: DatabaseOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make a token, and print it this once."""
    with closing(_open_server(database_url)) as server:
        new_token = server.tokens.create_token(
            workspace_name, entity=entity_name, audience=audience, agent=is_agent, label=label
        )
    print_result(new_token, as_json, lambda _: new_token.token)


@token_app.command("list")
def list_tokens(
    workspace_name: Annotated[str | None, typer.Option("--workspace", help="Only this workspace's.")] = None,
    database_url: DatabaseOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the tokens by id."""
    with closing(_open_server(database_url)) as server:
        tokens = server.tokens.list_tokens(workspace_name)
    print_result(tokens, as_json, lambda _: "\n".join(map(_format_token, tokens)) or "No token yet.")


@token_app.command("revoke")
def revoke_token(token_id: IdArgument, database_url: DatabaseOption = None, as_json: JsonOption = False) -> None:
    """Revoke a token, at once."""
    with closing(_open_server(database_url)) as server:
        print_result(server.tokens.revoke_token(token_id), as_json, lambda token: f"Revoked {_format_token(token)}")


def _format_token(token: Token) -> str:
    scope = "agent" if token.agent else "full"
    if token.entity:
        scope = f"agent, only {token.entity}"
    if token.audience:
        scope += f", for {token.audience}"
    created_at = format_local_time(token.created_at)
    return f"{token.id}  {token.workspace}  {created_at}  [{scope}]  {token.label or ''}".rstrip()


def _open_server(database_url: str | None) -> ServerHost:
    from animawake.server.dream_host import ServerHost

    return ServerHost(AppPaths.from_environment(), database_url)


def _get_sqlite_server_paths() -> AppPaths:
    from animawake.server.dream_host import DATABASE_VARIABLE, get_server_paths

    if os.environ.get(DATABASE_VARIABLE):
        raise InvalidInputError(
            f"{DATABASE_VARIABLE} names another database", "use its own tools, such as pg_dump and pg_restore"
        )
    return get_server_paths(AppPaths.from_environment())


def _configure_terminal_logging() -> None:
    import logging

    logging.basicConfig(format="%(asctime)s %(process)d %(levelname)s %(message)s")
    logging.getLogger("animawake").setLevel(logging.INFO)
    logging.getLogger("procrastinate").setLevel(logging.ERROR)
