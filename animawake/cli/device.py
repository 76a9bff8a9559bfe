"""Commands for this device's schedule, worker and backups."""

import sys
from typing import Annotated

import typer

from animawake.cli.context import open_workspace
from animawake.cli.dreams import format_dream_heading
from animawake.cli.options import BackupArgument, JsonOption
from animawake.cli.output import format_local_time, print_result
from animawake.paths import AppPaths

app = typer.Typer()


@app.command("run")
def run_schedule(
    once: Annotated[bool, typer.Option("--once", help="Do all that is due, wait for it, and exit.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Keep the schedule with no display: dream each night, and catch up after sleep."""
    import time

    from animawake import clock
    from animawake.device.schedule import get_next_dream_time
    from animawake.device.scheduler import Scheduler, enqueue_due_dreams
    from animawake.device.worker import drain_queue

    with open_workspace() as workspace:
        if once:
            enqueue_due_dreams(workspace.device)
            dreams = drain_queue(workspace.device)
            print_result(dreams, as_json, lambda _: "\n".join(map(format_dream_heading, dreams)) or "Nothing was due.")
            return
        due_at = get_next_dream_time(clock.now(), workspace.settings.dream.at)
        print(f"Next dream: {format_local_time(due_at)}.", file=sys.stderr)
        scheduler = Scheduler(workspace.device, lambda error: print(error, file=sys.stderr) if error else None)
        scheduler.start()
        try:
            while True:
                time.sleep(3600)
        finally:
            scheduler.stop()


@app.command("worker", hidden=True)
def run_worker() -> None:
    """Run this device's queued dreams, and exit."""
    from animawake.device import worker

    with open_workspace() as workspace:
        worker.run_worker(workspace.device)


@app.command("backup")
def create_backup(
    list_only: Annotated[bool, typer.Option("--list", help="List the backups instead, newest first.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Back up the store now. Dreams also do, once a night."""
    from animawake.api import backups

    home = AppPaths.from_environment()
    if list_only:
        print_result(backups.list_backups(home), as_json, lambda paths: "\n".join(map(str, paths)) or "No backup yet.")
    else:
        backup_path = backups.create_backup(home)
        print_result({"path": backup_path}, as_json, lambda _: f"Backed up to {backup_path}")


@app.command("restore")
def restore_backup(backup_path: BackupArgument = None, as_json: JsonOption = False) -> None:
    """Go back to a backup. The store as it is now is kept, and what was forgotten stays forgotten."""
    from animawake.api import backups

    restored_path = backups.restore_backup(AppPaths.from_environment(), backup_path)
    message = (
        f"Restored {restored_path}. Restart the tray and any connected agents.\n"
        "What was stored after that backup is no longer in the store. Unless the store was damaged, "
        "`animawake restore` now takes this back."
    )
    print_result({"path": restored_path}, as_json, lambda _: message)
