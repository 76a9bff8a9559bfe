"""Every failure of a command is reported as one sentence, with no traceback."""

import os
import subprocess
import threading

import pytest

from animawake.api.entity import Entity
from animawake.device.http_client import ServerClient
from animawake.errors import UnavailableError
from animawake.models.llm.errors import LlmError

INVALID_PROXIES = ["gopher://user:hunter2@127.0.0.1:9", "http://127.0.0.1:port"]


def raise_lookup_error(*_):
    raise LookupError("the text of a memory")


def test_unexpected_error_is_logged_without_its_message(ada, cli, home, monkeypatch):
    monkeypatch.setattr(Entity, "startup", raise_lookup_error)
    message = cli("startup", fails=True)
    log_text = (home / "animawake.log").read_text()
    assert "unexpected LookupError" in message
    assert "animawake.log" in message
    assert "raise_lookup_error" in log_text
    assert "text of a memory" not in message + log_text.replace('raise LookupError("the text of a memory")', "")


def test_unexpected_error_in_thread_is_logged(ada, cli, home, monkeypatch):
    original_startup = Entity.startup

    def raise_in_thread(*arguments):
        thread = threading.Thread(target=raise_lookup_error)
        thread.start()
        thread.join()
        return original_startup(*arguments)

    monkeypatch.setattr(Entity, "startup", raise_in_thread)
    assert "You are ada" in cli("startup")
    assert "raised LookupError" in (home / "animawake.log").read_text()


def test_closed_pipe_prints_nothing(spawn):
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    process = spawn("--version", stdout=write_descriptor, stderr=subprocess.PIPE)
    os.close(write_descriptor)
    assert process.communicate()[1] == b""
    assert process.returncode == 1


def test_startup_accepts_huge_budget_and_rejects_small_one(ada, cli):
    ada.remember("The ferry leaves at six.")
    assert "ferry" in cli("startup", "--budget", 10**400)
    for budget in (0, -(10**20)):
        assert f"budget of 50 tokens or more, not {budget}" in cli("startup", "--budget", budget, fails=True)


@pytest.mark.parametrize("proxy", INVALID_PROXIES)
def test_invalid_proxy_error_names_variable_without_password(workspace, monkeypatch, proxy):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ALL_PROXY", proxy)
    with pytest.raises(UnavailableError, match="ALL_PROXY") as error:
        ServerClient("https://memory.invalid", "aw_token")
    assert "hunter2" not in str(error.value)
    for engine in ("openai", "anthropic"):
        with pytest.raises(LlmError, match="ALL_PROXY"):
            workspace.llm.test_connection("key", engine=engine, model="small", url="https://model.invalid/v1")
