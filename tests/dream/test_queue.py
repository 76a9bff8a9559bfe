import time

import pytest

from animawake.dream import queue
from animawake.dream.runs import DreamRequest
from animawake.errors import ConflictError, InvalidInputError, RateLimitError


def enqueue_dream(workspace, entity):
    return queue.enqueue_dream(entity.entity_context.entity_store, workspace.device.runner, DreamRequest())


def test_active_dream_blocks_another_until_it_is_stuck(clock, workspace, ada):
    first_dream = enqueue_dream(workspace, ada)
    clock.advance(minutes=119)
    with pytest.raises(ConflictError, match=r"^A dream is already queued or running for this entity\.$"):
        enqueue_dream(workspace, ada)
    clock.advance(minutes=2)
    enqueue_dream(workspace, ada)
    assert ada.dreams.get_dream(first_dream.id).stop_reason == "stuck"


def test_rate_limit_is_four_requests_per_hour_and_exempts_foreground_dreams(clock, workspace, ada):
    for _ in range(4):
        ada.dreams.cancel(enqueue_dream(workspace, ada).id)
        clock.advance(minutes=10)
    with pytest.raises(RateLimitError) as error_info:
        enqueue_dream(workspace, ada)
    assert error_info.value.retry_after == pytest.approx(20 * 60, abs=2)
    assert ada.dream(only=["fade"]).status == "completed"
    clock.advance(minutes=21)
    assert enqueue_dream(workspace, ada).status == "pending"


def test_error_names_an_unknown_step(ada):
    with pytest.raises(InvalidInputError, match="wisdon"):
        ada.dream(only=["wisdon"])


def test_triggered_dream_runs_in_a_worker_process(ada):
    dream = ada.dreams.trigger()
    assert dream.status == "pending"
    deadline = time.monotonic() + 90
    while ada.dreams.get_dream(dream.id).is_active and time.monotonic() < deadline:
        time.sleep(0.1)
    assert ada.dreams.get_dream(dream.id).status == "completed"
