import pytest

from animawake import Animawake
from animawake.device.sync_scheduler import SyncScheduler


@pytest.mark.parametrize(
    "use_workspace",
    [
        Animawake.__enter__,
        Animawake.list_entities,
        lambda workspace: workspace.create("ada"),
        lambda workspace: workspace.server,
    ],
    ids=["with", "list_entities", "create", "server"],
)
def test_sync_starts_once_at_first_use(monkeypatch, use_workspace):
    started_schedulers = []
    monkeypatch.setattr(SyncScheduler, "start", lambda scheduler: started_schedulers.append(scheduler))
    workspace = Animawake()
    assert started_schedulers == []
    use_workspace(workspace)
    assert len(started_schedulers) == 1
    workspace.list_entities()
    workspace.close()
    assert len(started_schedulers) == 1
