"""Restoring a linked device's store, and the server's. All data is fictional."""

import subprocess
from contextlib import closing

import pytest

from animawake import Animawake
from animawake.api import backups
from animawake.paths import AppPaths
from animawake.server.dream_host import ServerHost


@pytest.fixture
def database():
    return None


@pytest.fixture
def link_default_home(cli, server, server_url, monkeypatch, create_device):
    """A function that links the default home. `create_device` is requested to disable automatic sync."""
    monkeypatch.setenv("ANIMAWAKE_TOKEN", server.tokens.create_token("home").token)
    return lambda: cli("link", server_url)


def get_texts(entity):
    return sorted(memory.text for memory in entity.memories())


def get_local_texts(name):
    with Animawake() as workspace:
        return get_texts(workspace.entity(name))


@pytest.mark.parametrize("is_damaged", [False, True])
@pytest.mark.parametrize("backup_index", range(4))
def test_sync_converges_after_restoring_any_backup(cli, home, server, link_default_home, backup_index, is_damaged):
    cli("entity", "create", "ada")
    cli("remember", "first")
    server.create_entity("home", "bo").remember("deployed")
    paths = []
    for step in (
        link_default_home,
        lambda: cli("entity", "upload", "ada"),
        lambda: cli("entity", "deploy", "bo"),
        lambda: None,
    ):
        paths.append(backups.create_backup(AppPaths.from_environment()))
        step()
    cli("remember", "second", "-e", "ada")
    cli("sync")
    if is_damaged:
        (home / "memory.db").write_bytes(b"damaged" * 1000)

    cli("restore", paths[backup_index])
    cli("remember", "third", "-e", "ada")

    assert cli("sync").startswith("In sync")
    assert (
        get_local_texts("ada") == get_texts(server.get_workspace("home").entity("ada")) == ["first", "second", "third"]
    )
    assert get_local_texts("bo") == ["deployed"]


def test_unsent_forget_survives_restoring_a_backup_without_the_entity(cli, server, link_default_home):
    link_default_home()
    path = backups.create_backup(AppPaths.from_environment())
    memory = server.create_entity("home", "bo").remember("forgotten")
    cli("entity", "deploy", "bo")
    cli("forget", memory.id, "--yes")
    cli("restore", path)
    cli("sync")
    assert get_local_texts("bo") == get_texts(server.get_workspace("home").entity("bo")) == []
    assert cli("entity", "list", "--json")[0]["deployed"]


@pytest.mark.parametrize("is_damaged", [False, True])
@pytest.mark.parametrize("is_relinked_first", [False, True])
def test_restore_does_not_resume_an_unlinked_upload(
    cli, home, server, link_default_home, is_relinked_first, is_damaged
):
    cli("entity", "create", "ada")
    link_default_home()
    cli("entity", "upload", "ada")
    path = backups.create_backup(AppPaths.from_environment())
    cli("unlink")
    if is_relinked_first:
        link_default_home()
    if is_damaged:
        (home / "memory.db").write_bytes(b"")
    cli("restore", path)
    assert cli("entity", "list", "--json")[0]["where"] == "device"
    link_default_home()
    cli("remember", "local only")
    assert "only on this device: ada." in cli("sync")
    assert get_texts(server.get_workspace("home").entity("ada")) == []


def test_unrelated_entity_with_the_same_name_in_a_backup_is_not_uploaded(cli, tmp_path, server, link_default_home):
    with Animawake(tmp_path / "other") as other:
        other.create("ada").remember("unrelated")
    cli("entity", "create", "ada")
    link_default_home()
    cli("entity", "upload", "ada")
    cli("restore", backups.create_backup(AppPaths.from_environment(tmp_path / "other")))
    assert cli("sync", "--json")["omitted"] == ["ada"]
    assert get_texts(server.get_workspace("home").entity("ada")) == []


def test_restore_does_not_share_a_withdrawn_memory_again(ada):
    memory = ada.remember("The gate code changes on Mondays.")
    ada.sharing.share_memory(memory.id)
    path = backups.create_backup(AppPaths.from_environment())
    ada.sharing.revoke_grants(memory.id)
    backups.restore_backup(AppPaths.from_environment(), path)
    assert ada.sharing.list() == []


@pytest.mark.parametrize("is_damaged", [False, True])
def test_server_restore_keeps_a_token_revoked(cli, home, tmp_path, is_damaged):
    kept, revoked = (cli("server", "token", "create", "--workspace", "home", "--json") for _ in range(2))
    path = cli("server", "backup", "--json")["path"]
    cli("server", "token", "revoke", revoked["id"])
    later = cli("server", "token", "create", "--workspace", "home", "--json")
    if is_damaged:
        (home / "server" / "memory.db").write_bytes(b"")
    cli("server", "restore", path)
    with closing(ServerHost(AppPaths.from_environment())) as server:
        is_valid = [server.tokens.find_token(token["token"]) is not None for token in (kept, revoked, later)]
    assert is_valid == [True, False, not is_damaged]


def test_server_restore_is_refused_until_the_server_is_killed(cli, spawn):
    cli("server", "backup")
    process = spawn("server", "run", "--port", 0, "--no-worker", stderr=subprocess.PIPE)
    with process.stderr:
        assert process.stderr.readline().startswith(b"Listening")
        assert "stop every `server run`" in cli("server", "restore", fails=True)
    process.kill()
    process.wait()
    assert cli("server", "restore").startswith("Restored")
