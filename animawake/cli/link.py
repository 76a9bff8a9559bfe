"""`animawake link`, `unlink` and `sync`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from animawake.cli.context import open_workspace
from animawake.cli.options import JsonOption
from animawake.cli.output import format_local_time, print_result, prompt_secret, show_progress_bar
from animawake.errors import InvalidInputError

if TYPE_CHECKING:
    from animawake.api.server_link import LinkStatus, SyncCallback
    from animawake.device.server_link import SyncResult

app = typer.Typer()


@app.command("link")
def link_server(
    url: Annotated[str | None, typer.Argument(help="The server's address. Leave it out to see the link.")] = None,
    plain_http: Annotated[
        bool, typer.Option("--plain-http", help="Allow http:// to another machine, as inside a VPN.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Link this device to a server's workspace. Nothing is uploaded.

    The token is asked for, or read from ANIMAWAKE_TOKEN, and is kept in the keyring.
    """
    with open_workspace() as workspace:
        if url:
            workspace.server.link_server(url, _read_token(), plain_http=plain_http)
        print_result(workspace.server.get_status(), as_json, _format_link_status)


@app.command("unlink")
def unlink_server(as_json: JsonOption = False) -> None:
    """Stop syncing, and drop the token. This device and the server both keep what they have."""
    with open_workspace() as workspace:
        unsent_count = workspace.server.unlink_server()
    message = "Unlinked."
    if unsent_count:
        message += f" The server could not be sent the last {unsent_count:,} changes; they stay here."
    print_result({"unsent": unsent_count}, as_json, lambda _: message)


@app.command("sync")
def sync_entities(
    background: Annotated[bool, typer.Option("--background/--no-background", hidden=True)] = False,
    as_json: JsonOption = False,
) -> None:
    """Sync with the server now. It also happens by itself."""
    with open_workspace() as workspace:
        if background:
            workspace.device.sync_scheduler.sync_until_idle()
            return
        with show_sync_progress() as progress:
            result = workspace.server.sync_entities(progress)
    print_result(result, as_json, _format_sync_result)


@contextmanager
def show_sync_progress() -> Iterator[SyncCallback]:
    with show_progress_bar("syncing") as update_progress:

        def report_progress(result: SyncResult) -> None:
            transferred_count = result.sent + result.received
            update_progress(transferred_count, transferred_count + result.left)

        yield report_progress


def _format_sync_result(result: SyncResult) -> str:
    counts = f"{result.sent:,} changes, received {result.received:,}."
    if not result.omitted:
        return f"In sync: sent {counts}"
    return (
        f"Sent {counts}\nNot synced, because only on this device: {', '.join(result.omitted)}. "
        "`animawake entity upload NAME` puts an entity on the server."
    )


def _format_link_status(status: LinkStatus | None) -> str:
    if not status:
        return "This device isn't linked to a server."
    lines = [f"Linked to the workspace {status.workspace} at {status.url}."]
    if status.entities:
        synced_at = format_local_time(status.synced_at) if status.synced_at else "never"
        lines.append(
            f"Shared: {', '.join(status.entities)}. Last synced: {synced_at}. Unsent changes: {status.unsent:,}."
        )
    else:
        lines.append(
            "Nothing is shared yet: `entity deploy NAME` brings an entity here, `entity upload NAME` sends one."
        )
    if status.problem:
        lines.append(status.problem)
    return "\n".join(lines)


def _read_token() -> str:
    if token := os.environ.get("ANIMAWAKE_TOKEN") or prompt_secret("Token"):
        return token
    raise InvalidInputError("Linking needs a token", "type it at a terminal, pipe it in, or set ANIMAWAKE_TOKEN")
