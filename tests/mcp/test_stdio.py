import threading

import pytest

from animawake.errors import NotFoundError
from animawake.mcp.stdio import _SessionProvider


def test_calls_for_unknown_entity_open_workspace_once(monkeypatch):
    thread_names = []
    monkeypatch.setattr(threading.Thread, "start", lambda thread: thread_names.append(thread.name))
    provider = _SessionProvider("nobody", None)
    for _ in range(3):
        with pytest.raises(NotFoundError):
            provider.get_session()
    assert thread_names == ["sync"]
