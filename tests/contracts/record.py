"""Records the golden files of a release: `python -m tests.contracts.record VERSION`. Never replace a released set."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

from animawake import Animawake
from animawake.device.sync_scheduler import SyncScheduler
from tests.contracts import extraction, snapshot
from tests.contracts.scenario import run_scenario, set_day


def write_json(path, value):
    path.write_text(json.dumps(value, ensure_ascii=False, indent=1) + "\n", "utf-8")


def run_json_command(arguments):
    command = [sys.executable, "-P", "-m", "animawake", *arguments, "--json"]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def record_snapshot(directory, output_directory):
    """After one sync, each side stores changes that the other lacks."""
    with snapshot.run_server(directory) as (server, url), Animawake(directory / "home") as workspace:
        entity = run_scenario(workspace, directory)
        write_json(output_directory / "derived-ids.json", extraction.list_derived_ids(entity))
        os.environ["ANIMAWAKE_TOKEN"] = token = server.tokens.create_token("home").token
        (directory / "token.txt").write_text(token)
        with set_day(22):
            workspace.server.link_server(url, token)
            workspace.server.upload_entity(entity.name)
            entity.remember("The glaze supplier is in Leeds.", tags=["pottery"], pinned=True)
            entity.retract("00000caa")
            entity.forget(entity.remember("This one was forgotten before it was sent.").id)
            remote_entity = server.get_workspace("home").entity(entity.name)
            remote_entity.edit(remote_entity.remember("The studio closes at nine.").id, "The studio closes at ten.")
        entity.transfer.export_file(output_directory / "export.jsonl")
    snapshot.replace_server_url(directory, url, snapshot.RECORDED_URL)
    snapshot.pack_snapshot(directory, output_directory / "linked-device.zip")


def record_exchange_and_interface(directory, output_directory):
    snapshot.unpack_snapshot(directory, output_directory / "linked-device.zip")
    os.environ["ANIMAWAKE_HOME"] = str(directory / "home")
    with snapshot.run_server(directory) as (server, url):
        snapshot.replace_server_url(directory, snapshot.RECORDED_URL, url)
        with Animawake() as workspace, extraction.record_sync_exchanges() as exchanges:
            workspace.server.sync_entities()
        write_json(output_directory / "sync-exchange.json", exchanges)
        write_json(output_directory / "interface.json", extraction.list_interface_names(server, run_json_command))


if __name__ == "__main__":
    os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
    version_directory = snapshot.GOLDEN_DIRECTORY / sys.argv[1]
    version_directory.mkdir(parents=True)
    for record in (record_snapshot, record_exchange_and_interface):
        with (
            tempfile.TemporaryDirectory() as temporary,
            mock.patch.multiple(SyncScheduler, start=mock.DEFAULT, stop=mock.DEFAULT),
        ):
            record(Path(temporary).resolve(), version_directory)
