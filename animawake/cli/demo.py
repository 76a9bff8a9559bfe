"""`animawake demo`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from animawake import desktop
from animawake.cli.dreams import format_dream
from animawake.cli.options import JsonOption
from animawake.cli.output import print_result
from animawake.paths import AppPaths

if TYPE_CHECKING:
    from animawake.dream.runs import Dream

app = typer.Typer()


@app.command("demo")
def run_demo(
    open_window: Annotated[
        bool, typer.Option("--window/--no-window", help="Open the window afterwards, where there is a display.")
    ] = True,
    as_json: JsonOption = False,
) -> None:
    """Watch two fictional entities dream, in a scratch home. Your own data is left alone."""
    from tempfile import TemporaryDirectory

    from animawake.api.demo import replay_demo
    from animawake.api.workspace import Animawake

    print("Replaying six weeks of two fictional agents. The first run downloads the models.", file=sys.stderr)
    with TemporaryDirectory(prefix="animawake-demo-", ignore_cleanup_errors=True) as home_directory:
        with Animawake(home_directory) as workspace:
            latest_dreams = {}
            for dream in replay_demo(workspace):
                latest_dreams[dream.entity] = dream
                print(f"  {dream.entity:<8} night of {dream.night}: {dream.status}", file=sys.stderr)
        print_result(list(latest_dreams.values()), as_json, _format_dreams)
        if open_window and not as_json and desktop.has_display():
            desktop.run_window(AppPaths.from_environment(home_directory), demo=True)
    print("That was a scratch home, now removed. `animawake connect` gives your own agent a memory.", file=sys.stderr)


def _format_dreams(dreams: list[Dream]) -> str:
    return "".join(f"\n{format_dream(dream)}\n" for dream in dreams)
