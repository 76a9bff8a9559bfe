"""All the commands, in the order that `--help` lists them."""

from typing import Annotated

import typer

from animawake import __version__, desktop
from animawake.cli import (
    agents,
    demo,
    device,
    dreams,
    entities,
    forget,
    graph,
    link,
    llm,
    memories,
    reports,
    review,
    server,
    sharing,
    sources,
    stored_secrets,
    transfer,
)
from animawake.paths import AppPaths

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.add_typer(demo.app)
app.add_typer(agents.app)
app.add_typer(memories.app)
app.add_typer(forget.app)
app.add_typer(stored_secrets.app, name="secrets")
app.add_typer(graph.app)
app.add_typer(transfer.app)
app.add_typer(entities.app, name="entity")
app.add_typer(dreams.app, name="dream")
app.add_typer(reports.app)
app.add_typer(review.app, name="review")
app.add_typer(review.explanation_app)
app.add_typer(sources.app, name="source")
app.add_typer(sharing.app, name="share")
app.add_typer(llm.app, name="llm")
app.add_typer(link.app)
app.add_typer(server.app, name="server")
app.add_typer(device.app)


@app.callback(invoke_without_command=True)
def run_tray(
    context: typer.Context,
    background: Annotated[bool, typer.Option("--background", help="Start in the tray, with no window.")] = False,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Lasting memory for AI agents, which gets better while its owner sleeps. With no command: the tray app."""
    if version:
        print(__version__)
        raise typer.Exit
    if context.invoked_subcommand is None:
        desktop.run_tray(AppPaths.from_environment(), open_window=not background)


@app.command("window", hidden=True)
def run_window() -> None:
    """The tray app's window, which it starts as a process of its own."""
    desktop.run_window(AppPaths.from_environment())
