import json

import pytest

from animawake import settings
from animawake.integrations import client_config, clients, diagnostics
from animawake.models import downloads, nli
from animawake.paths import AppPaths


@pytest.fixture(autouse=True)
def nli_model_directory(tmp_path, monkeypatch):
    """The real model takes seconds to load. A model that is named by a directory is never downloaded."""
    monkeypatch.setattr(nli, "MODEL_NAME", str(tmp_path))


def get_remedies():
    return {
        result.name: result.remedy
        for result in diagnostics.run_diagnostics(AppPaths.from_environment())
        if not result.ok
    }


def test_healthy_device_passes_every_check(ada, cli):
    cli("connect", "cursor")
    results = {result["name"]: result for result in cli("doctor", "--json")}
    assert {"store", "model", "keyring", "schedule", "backups", "server"} < results.keys()
    assert "connected to ada" in results["Cursor"]["detail"]
    assert list(results["store"]) == ["name", "ok", "detail", "remedy"]


def test_each_failed_check_has_remedy(clock, ada, workspace, tmp_path, cli):
    cursor = clients.get_client("cursor")
    codex = clients.get_client("codex")
    client_config.apply_changes(client_config.plan_connection(codex, workspace.home, "nobody"))
    cursor.config_file.parent.mkdir()
    cursor.config_file.write_text(json.dumps({"mcpServers": {"animawake": {"command": str(tmp_path / "gone")}}}))
    settings.update_settings(workspace.home, "models", embedder=str(tmp_path))
    settings.update_settings(workspace.home, "llm", engine="command")
    clock.advance(days=5)
    remedies = get_remedies()
    assert remedies.keys() == {"Cursor", "Codex", "model", "language model", "dreams of ada"}
    assert all(remedies.values())
    assert "animawake connect cursor" in remedies["Cursor"]
    cli("doctor", fails=True)


def test_corrupt_nli_model_fails_its_check(ada, tmp_path, monkeypatch):
    corrupt_file = tmp_path / "tokenizer.json"
    corrupt_file.write_text("Not a tokenizer")
    find_cached_file = downloads.find_cached_file
    nli._load_tokenizer.cache_clear()  # an earlier test may have loaded the valid tokenizer
    monkeypatch.setattr(
        downloads,
        "find_cached_file",
        lambda repo, name: corrupt_file if repo == nli.MODEL_NAME else find_cached_file(repo, name),
    )
    assert list(get_remedies()) == ["judge"]


def test_corrupt_store_and_invalid_settings_are_reported(home):
    home.mkdir()
    AppPaths.from_environment().store_path.write_bytes(b"not a database" * 100)
    assert "animawake restore" in get_remedies()["store"]
    AppPaths.from_environment().config_file.write_text("[dream\n")
    assert list(get_remedies()) == ["settings"]
