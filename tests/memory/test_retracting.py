import pytest

from animawake.errors import PermissionDeniedError
from animawake.store.enums import Actor, MemoryStatus
from animawake.store.writer import begin_write


def test_agent_cannot_retract_a_pinned_memory_through_its_merged_duplicate(ada):
    pinned = ada.remember("Deploys need two approvals.", pinned=True)
    duplicate = ada.remember("A deploy takes two approvals.")
    with begin_write(ada.entity_context.entity_store, Actor.DREAM) as writer:
        writer.hide_memory(duplicate.id, MemoryStatus.MERGED, pinned.id)
    with pytest.raises(PermissionDeniedError, match="pinned"):
        ada.as_agent().retract(duplicate.id)
    assert ada.pin(pinned.id, False).status == MemoryStatus.CURRENT
