from contextlib import closing
from datetime import timedelta

import pytest

from animawake import clock as product_clock
from tests.support.scripted_llm import ScriptedLlmServer


@pytest.fixture
def llm(workspace):
    """A scripted server as the workspace's language model. By default, it finds every text supported."""
    with closing(ScriptedLlmServer()) as server:
        workspace.llm.configure_model(engine="openai", model="scripted", url=server.url)
        supported = {"verdict": "supported", "changes_behaviour": False}
        server.set_replies("verify", lambda evidence: dict.fromkeys(evidence["claims"], supported))
        server.set_replies("support", {"supported": True})
        yield server


@pytest.fixture
def store_messages(ada):
    """Stores lines of the form "Speaker: text" as the traces of a session from two hours ago."""

    def store_lines(*lines, session="one", **fields):
        fields = {"at": product_clock.now() - timedelta(hours=2), "session_id": session.ljust(20, "0"), **fields}
        messages = [line.split(": ", 1) for line in lines]
        return [ada.remember(text, "trace", speaker=speaker, **fields) for speaker, text in messages]

    return store_lines
