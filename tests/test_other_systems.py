"""Behavior specific to Windows and macOS, simulated on any platform."""

import logging
import os
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import keyring
import pytest
import typer.core

from animawake import clock, credentials, log
from animawake.errors import StoreError, UnavailableError
from animawake.paths import AppPaths, write_atomically
from animawake.store.store import Store


def fail_renames(monkeypatch, failure_count):
    """Fail as Windows does while another process has the file open."""
    original_replace = Path.replace
    failures = iter(range(failure_count))

    def replace_path(self, target):
        if next(failures, None) is not None:
            raise PermissionError(13, "Access is denied")
        return original_replace(self, target)

    monkeypatch.setattr(Path, "replace", replace_path)


def test_atomic_write_retries_while_file_is_open(tmp_path, monkeypatch):
    fail_renames(monkeypatch, 2)
    write_atomically(tmp_path / "config.toml", b"new")
    assert (tmp_path / "config.toml").read_bytes() == b"new"


def test_log_is_written_when_rotation_fails(monkeypatch):
    path = AppPaths.from_environment().get_data_path("animawake.log")
    path.write_bytes(b" " * (log.MAX_LOG_BYTES + 1))
    fail_renames(monkeypatch, 1)
    log.configure_logging(AppPaths.from_environment())
    logging.getLogger("animawake").info("still here")
    assert path.read_text("utf-8").endswith("still here\n")


@pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="needs a list of open files")
def test_rejected_store_file_is_closed(tmp_path):
    path = tmp_path / "memory.db"
    Store(path).close()
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = 'newer'")
    with pytest.raises(StoreError) as error:  # still referenced, as while a message box displays it
        Store(path)
    assert error.value and path not in [link.resolve() for link in Path("/proc/self/fd").iterdir()]


def test_only_path_arguments_are_expanded_on_windows(cli, ada, tmp_path, monkeypatch):
    monkeypatch.setattr(typer.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setenv("TOKEN", "its value")
    assert cli("remember", "Deploys read $TOKEN.", "--json")["text"] == "Deploys read $TOKEN."
    (tmp_path / "note.md").write_text("Staging listens on 8443.")
    assert cli("import", tmp_path / "*.md", "--json")["added"] == 1


def test_backend_specific_keyring_error_is_reported_with_remedy(monkeypatch):
    def raise_logon_error(*_):
        raise Exception(1312, "CredRead", "A specified logon session does not exist.")

    for method in ("get_password", "set_password", "delete_password"):
        monkeypatch.setattr(keyring.get_keyring(), method, raise_logon_error)
    with pytest.raises(UnavailableError, match="set ANIMAWAKE_TOKEN"):
        credentials.read_secret(AppPaths.from_environment(), "token", "ANIMAWAKE_TOKEN")
    with pytest.raises(UnavailableError, match="set ANIMAWAKE_TOKEN"):
        credentials.store_secret(AppPaths.from_environment(), "token", "ANIMAWAKE_TOKEN", "secret")
    with pytest.raises(UnavailableError, match="Done, but the keyring is locked"):
        credentials.delete_secret(AppPaths.from_environment(), "token", "Done")


class WindowsDatetime(datetime):
    def astimezone(self, tz=None):
        if self.year < 1970 and not (tz and self.tzinfo):
            raise OSError(22, "Invalid argument")
        return super().astimezone(tz)


def test_times_before_1970_are_stored_and_formatted_on_windows(ada):
    memory = ada.remember("They watched the landing together.", at=WindowsDatetime(1969, 7, 20, 21, 17))
    assert clock.format_date(WindowsDatetime.fromtimestamp(memory.at.timestamp() - 7200, UTC)) == "20 Jul 1969"
