"""Real devices, linked to a real server."""

import itertools
import json

import keyring
import pytest

from animawake.device import scheduler
from animawake.device.http_client import ServerUnreachableError
from animawake.device.server_link import SyncResult
from animawake.errors import ConflictError, PermissionDeniedError, UnavailableError

sqlite_only = pytest.mark.parametrize("database", [None])
LESSON = "Back up the database before running a migration."


@pytest.fixture
def device_pair(create_device):
    """Two devices, with `ada` uploaded from the first and deployed to the second."""
    laptop = create_device("laptop")
    desktop = create_device("desktop")
    laptop.create("ada")
    laptop.server.upload_entity("ada")
    desktop.deploy_entity("ada")
    return laptop, desktop


def sync_devices(*devices):
    for workspace in devices * 2:
        workspace.server.sync_entities()


def read_export(entity):
    return [json.loads(line) for line in entity.transfer.export_lines()]


def find_files_containing(directory, text):
    return [path.name for path in directory.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def test_three_stores_converge_after_dreaming_independently(clock, server, device_pair, run_due_dreams):
    laptop, desktop = device_pair
    laptop_entity, desktop_entity, server_entity = (
        workspace.entity("ada") for workspace in (laptop, desktop, server.get_workspace("home"))
    )
    trace_id = laptop_entity.remember("Moved the staging database.", "trace").id
    for incident in ("Lost a table on Monday.", "Lost an index on Tuesday.", "Lost a column on Friday."):
        laptop_entity.remember(incident, "insight", lesson=LESSON)
    sync_devices(laptop, desktop)
    for entity, incident in ((laptop_entity, "Lost a view."), (desktop_entity, "Lost a trigger.")):
        entity.remember(incident, "insight", lesson=LESSON)

    clock.set("2026-06-04T03:00:00Z")
    assert laptop_entity.dream().status == desktop_entity.dream().status == "completed"
    first_accessibility = laptop_entity.memory(trace_id).accessibility
    clock.set("2026-06-04T06:00:00Z")
    assert run_due_dreams() == 1
    sync_devices(laptop, desktop)

    assert read_export(laptop_entity) == read_export(desktop_entity) == read_export(server_entity)
    [wisdom] = server_entity.memories("wisdom")
    assert len(wisdom.evidence) == 5
    assert server_entity.memory(trace_id).accessibility == first_accessibility < 1
    assert [dream.where for dream in desktop_entity.dreams.list() if dream.journal] == ["server", "device", "device"]
    assert len(desktop_entity.list_reports()) == 1


def test_forget_reaches_every_store_including_an_offline_device(tmp_path, server, device_pair):
    laptop, desktop = device_pair
    memory_id = laptop.entity().remember("The spare key is under the zinc heron.").id
    sync_devices(laptop, desktop)
    assert find_files_containing(tmp_path / "desktop", "zinc heron")
    laptop.entity().forget(memory_id)
    laptop.server.sync_entities()
    desktop.entity().pin(memory_id)
    sync_devices(desktop, laptop)
    for workspace in (laptop, desktop, server.get_workspace("home")):
        assert workspace.entity("ada").memories() == []
    assert find_files_containing(tmp_path, "zinc heron") == []


@sqlite_only
def test_missed_nights_merge_and_server_dream_prevents_catch_up(clock, server, device_pair, run_due_dreams):
    clock.set("2026-06-03T06:00:00Z")
    run_due_dreams()
    clock.set("2026-06-03T09:00:00Z")
    for workspace in device_pair * 2:
        assert scheduler.enqueue_due_dreams(workspace.device) == []
    sync_devices(*device_pair)
    dreams = server.get_workspace("home").entity("ada").dreams.list()
    assert [str(dream.night) for dream in dreams if dream.status == "missed_stale"] == ["2026-06-03", "2026-06-02"]


@sqlite_only
def test_trigger_and_cancel_use_the_server_and_fall_back_with_a_notice(server, device_pair, monkeypatch):
    laptop, desktop = device_pair
    laptop.entity().remember("Staging runs PostgreSQL 17.")
    dream = laptop.entity().dreams.trigger()
    server_entity = server.get_workspace("home").entity("ada")
    assert (dream.where, len(server_entity.memories())) == ("server", 1)
    with pytest.raises(ConflictError, match="already queued"):
        desktop.entity().dreams.trigger()
    assert desktop.entity().dreams.cancel().id == dream.id
    assert server_entity.dreams.get_latest().stop_reason == "cancelled"

    for token in server.tokens.list_tokens():
        server.tokens.revoke_token(token.id)
    monkeypatch.setattr(desktop.device, "start_worker", lambda: None)
    dream = desktop.entity().dreams.trigger()
    assert dream.where == "device" and "revoked" in dream.notice
    status = desktop.server.get_status()
    assert "link again" in status.problem
    assert str(status.problem_detail) == status.problem
    assert "problem_detail" not in status.model_dump()


@sqlite_only
def test_only_uploaded_entities_sync(tmp_path, server, server_url, create_device):
    laptop = create_device("laptop")
    server_entity = server.create_entity("home", "Ada")
    server_entity.remember("Kept on the server.")
    laptop.create("ada").remember("Kept on the laptop.")
    laptop.create("private")
    assert laptop.server.sync_entities().sent == 0
    with pytest.raises(ConflictError, match="--join"):
        laptop.server.upload_entity("ada")
    assert len(server_entity.memories()) == len(laptop.entity("ada").memories()) == 1

    laptop.server.upload_entity("ada", join=True)
    assert laptop.server.sync_entities() == SyncResult(requests=1, omitted=["private"])
    laptop.entity("ada").remember("Said last.")
    laptop.undeploy_entity("ada")
    assert len(server_entity.memories()) == len(laptop.entity("ada").memories()) == 3
    assert [entity.name for entity in laptop.server.list_entities()] == ["Ada"]

    with pytest.raises(ConflictError, match="unlink"):
        laptop.server.link_server(server_url, server.tokens.create_token("work").token)
    with pytest.raises(PermissionDeniedError, match="agent's token"):
        laptop.server.link_server(server_url, server.tokens.create_token("home", agent=True).token)
    [token] = keyring.get_keyring().secrets.values()
    assert find_files_containing(tmp_path, token) == []
    assert laptop.server.unlink_server() == 0
    assert laptop.server.get_status() is None
    assert keyring.get_keyring().secrets == {}


@sqlite_only
@pytest.mark.parametrize(("version", "older_side"), [(0, "this device"), (10, "the server")])
def test_version_mismatch_names_the_side_to_upgrade(create_device, monkeypatch, version, older_side):
    laptop = create_device("laptop")
    monkeypatch.setattr("animawake.device.http_client.PROTOCOL_VERSION", version)
    with pytest.raises(UnavailableError, match=f"upgrade animawake on {older_side}"):
        laptop.server.sync_entities()
    assert older_side in laptop.server.get_status().problem


@sqlite_only
def test_sync_runs_after_write_and_wake_and_backs_off_while_offline(clock, server, device_pair, monkeypatch):
    laptop, _ = device_pair
    server_entity = server.get_workspace("home").entity("ada")
    attempt_times = []

    def advance_and_poll(seconds):
        for _ in range(seconds // 2):
            clock.advance(seconds=2)
            laptop.device.sync_scheduler.sync_if_due()

    laptop.entity().remember("Written on the laptop.")
    advance_and_poll(4)
    assert len(server_entity.memories()) == 1
    server_entity.remember("Written on the server.")
    advance_and_poll(60)
    assert len(laptop.entity().memories()) == 1
    clock.advance(hours=8)
    advance_and_poll(2)
    assert len(laptop.entity().memories()) == 2

    def raise_unreachable(*_, **__):
        attempt_times.append(clock.time)
        raise ServerUnreachableError("No network.")

    with monkeypatch.context() as patch:
        patch.setattr("animawake.device.http_client.ServerClient.send_request", raise_unreachable)
        laptop.entity().remember("Written on a train.")
        advance_and_poll(600)
    backoff_seconds = [round((later - earlier).total_seconds()) for earlier, later in itertools.pairwise(attempt_times)]
    assert backoff_seconds == [4, 8, 16, 32, 64, 128, 256] and laptop.server.get_status().offline
    advance_and_poll(300)
    assert len(server_entity.memories()) == 3 and laptop.server.get_status().problem is None


@sqlite_only
def test_unlink_reports_that_a_locked_keyring_keeps_the_token(create_device, monkeypatch):
    laptop = create_device("laptop")

    def raise_locked(*_):
        raise keyring.errors.KeyringLocked

    monkeypatch.setattr(keyring.get_keyring(), "get_password", raise_locked)
    with pytest.raises(UnavailableError, match=r"is unlinked, but the keyring is locked.*'token for "):
        laptop.server.unlink_server()
    assert laptop.server.get_status() is None
