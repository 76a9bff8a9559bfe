"""The server's nightly schedule and its workers, on both databases."""

import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from animawake.dream.runner import run_dream
from animawake.search import embedding_cache
from animawake.server import worker
from animawake.server.dream_host import ServerHost
from animawake.server.queries import DreamJob


def list_dream_outcomes(entity):
    return [(str(dream.night), dream.trigger, dream.status) for dream in reversed(entity.dreams.list())]


def test_every_active_entity_gets_one_dream_and_one_report_per_night(clock, server, run_due_dreams):
    ada = server.create_entity("home", "ada")
    work_ada = server.create_entity("work", "ada")
    archived = server.create_entity("home", "bo")
    archived.set_archived()
    clock.set("2026-06-02T05:59:59Z")
    assert run_due_dreams() == 0

    clock.set("2026-06-02T06:00:00Z")
    with closing(ServerHost(server.home, server.database)) as second_server, ThreadPoolExecutor(4) as pool:
        list(pool.map(worker.run_tick, [server, second_server] * 2))
    assert (run_due_dreams(), run_due_dreams()) == (2, 0)
    assert list_dream_outcomes(ada) == list_dream_outcomes(work_ada) == [("2026-06-02", "scheduled", "completed")]
    assert [str(report.night) for report in ada.list_reports()] == ["2026-06-02"]
    assert list_dream_outcomes(archived) == []

    work_ada.dreams.pause_dreaming()
    clock.set("2026-06-05T04:00:00Z")  # the server was down for two nights
    assert (run_due_dreams(), run_due_dreams()) == (1, 0)
    assert list_dream_outcomes(ada)[1:] == [("2026-06-04", "catch_up", "completed")]


def test_failing_dream_is_attempted_three_times_and_blocks_no_other(clock, server, run_due_dreams, monkeypatch):
    ada = server.create_entity("home", "ada")
    bo = server.create_entity("home", "bo")

    def run_or_fail(entity_context, *arguments):
        if entity_context.name == "ada":
            raise RuntimeError
        return run_dream(entity_context, *arguments)

    monkeypatch.setattr("animawake.server.dream_host.run_dream", run_or_fail)
    clock.set("2026-06-02T06:00:00Z")
    assert (run_due_dreams(), run_due_dreams()) == (2, 0)
    for _ in range(4):
        clock.advance(minutes=5)
        run_due_dreams()
    assert [status for *_, status in list_dream_outcomes(ada)] == ["failed"] * 3
    assert [status for *_, status in list_dream_outcomes(bo)] == ["completed"]


def test_worker_embeds_new_memories_between_dreams(server, model):
    ada = server.create_entity("home", "ada")
    embedded_positions = {}
    for text in ("Staging runs PostgreSQL 17.", "Deploys are on Tuesdays."):
        memory = ada.remember(text)
        assert embedding_cache.list_unembedded_ids(ada.entity_context.entity_store, model) == [memory.id]
        worker.embed_new_memories(server, embedded_positions)
        assert embedding_cache.list_unembedded_ids(ada.entity_context.entity_store, model) == []


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_job_submitted_twice_is_queued_once(server):
    ada = server.create_entity("home", "ada")
    server.dispatch_job(DreamJob(ada.entity_context.entity_store, ada.dreams.trigger().id, is_manual=True))
    assert len(server.job_queue._producer.job_manager.list_jobs()) == 1


def test_one_of_twenty_concurrent_triggers_across_two_processes_is_accepted(server, server_url, person_client, spawn):
    database_options = ["--database", server.database] if server.database else []
    second_process = spawn(
        "server", "run", "--port", 0, "--no-worker", *database_options, stderr=subprocess.PIPE, text=True
    )
    urls = [server_url, second_process.stderr.readline().split()[-1]]
    assert person_client.get(f"{urls[1]}/healthz").status_code == 200
    with ThreadPoolExecutor(20) as pool:
        responses = pool.map(lambda base_url: person_client.post(f"{base_url}/v1/entities/ada/dreams"), urls * 10)
        assert Counter(response.status_code for response in responses) == {202: 1, 409: 19}


STALLING_WORKER_SCRIPT = """
import time, animawake.cli, animawake.dream.steps.tags as tags
tags.run_step = lambda context: print(flush=True) or time.sleep(600)
animawake.cli.main()
"""


def test_killed_worker_loses_no_memory_and_its_dream_is_retried(server, model, spawn):
    ada = server.create_entity("home", "ada")
    database_options = ["--database", server.database] if server.database else []
    ada.entity_context.entity_store.set_deployed_at(None)  # as if it predated the last scheduled time
    trace_ids = {ada.remember(f"Locker {number} is in use.", "trace").id for number in range(5)}
    command = [sys.executable, "-c", STALLING_WORKER_SCRIPT, "server", "worker", *database_options]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as stalled_worker:
        try:
            assert stalled_worker.stdout.readline()
            assert ada.dreams.get_latest().status == "dreaming"
        finally:
            stalled_worker.kill()

    second_worker = spawn("server", "worker", *database_options)
    for _ in range(2400):
        if second_worker.poll() is not None or ada.dreams.get_latest().status == "completed":
            break
        time.sleep(0.1)
    completed, killed = ada.dreams.list()
    assert (killed.status, killed.stop_reason) == ("interrupted", "process_died")
    assert (completed.status, completed.night) == ("completed", killed.night)
    assert {memory.id for memory in ada.memories("trace")} == trace_ids
    assert len(ada.list_reports()) == 1
