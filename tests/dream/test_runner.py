import subprocess
import sys
import threading
import time
from datetime import timedelta

from animawake import settings
from animawake.device import scheduler
from animawake.dream.context import AwakeClock
from animawake.dream.runner import DreamCallbacks
from animawake.dream.steps import embeddings, fade
from animawake.memory.decay import DECAY_RECORD
from animawake.sources.exporters import jsonl

CORE_STEPS = [
    "embeddings",
    "wisdom",
    "siblings",
    "tags",
    "confidence",
    "sessions",
    "fade",
    "feel",
    "salience",
    "startup",
]
PREFERENCES = [
    f"The user's favourite {preference}."
    for preference in """colour is teal|editor is Helix|tea is oolong|bird is the wren|city is Porto|sport is fencing|
    composer is Ravel|cheese is comté|season is autumn|font is Garamond|tree is the larch|film is Stalker|
    shell is fish|planet is Saturn|game is go|flower is the iris|poet is Basho|river is the Tagus|fruit is quince|
    airline is Finnair|spice is cumin|painter is Klee|number is 27|metal is copper|dance is the tango|fabric is linen|
    soup is borscht|mountain is Fuji|gem is opal|insect is the moth""".replace("\n    ", "").split("|")
]
EXIT_IN_STEP_2_SCRIPT = """
import os
from animawake import Animawake
from animawake.dream.runner import DreamCallbacks
Animawake().entity().dream(watcher=DreamCallbacks(lambda progress: progress.step == "wisdom" and os._exit(9)))
"""


def get_outcomes(dream):
    return {step.name: step.outcome for step in dream.steps}


def test_core_steps_run_in_order_and_repeated_dreams_add_nothing(ada):
    for text in ("Pin exact versions of dependencies.", "Always pin dependency versions exactly.", "Rest."):
        ada.remember(text, "insight")
    ada.remember("We decided to move the billing service to PostgreSQL.", "trace")
    dream = ada.dream()
    assert dream.status == "completed"
    expected_results = [(number, name, "done") for number, name in enumerate(CORE_STEPS, 1)]
    assert [(step.number, step.name, step.outcome) for step in dream.steps if step.number] == expected_results
    initial_memories = ada.memories()
    for _ in range(2):
        assert ada.dream().status == "completed"
    assert ada.memories() == initial_memories


def test_ten_dreams_and_a_process_exit_lose_no_preference(clock, workspace, ada):
    for text in PREFERENCES:
        ada.remember(text)
    for night in range(10):
        if night == 1:
            assert subprocess.run([sys.executable, "-c", EXIT_IN_STEP_2_SCRIPT], check=False).returncode == 9
        clock.advance(days=1)
        assert ada.dream().status == "completed"
    assert [ada.search(text).results[0].text for text in PREFERENCES] == PREFERENCES


def test_dream_whose_process_died_is_interrupted_and_still_due(workspace, ada, monkeypatch):
    subprocess.run([sys.executable, "-c", EXIT_IN_STEP_2_SCRIPT], check=False)
    dream = ada.dreams.get_latest()
    assert (dream.status, dream.stop_reason) == ("interrupted", "process_died")
    assert (get_outcomes(dream)["embeddings"], get_outcomes(dream)["wisdom"]) == ("done", "skipped")
    monkeypatch.setattr("animawake.device.schedule.RETRY_DELAY", timedelta(0))
    assert [queued.trigger for queued in scheduler.enqueue_due_dreams(workspace.device)] == ["catch_up"]


def test_blocked_embedder_does_not_block_another_process_from_writing(ada, model, monkeypatch, spawn):
    ada.remember("Something to embed.")
    exit_codes = []
    embedder_class = type(model)

    def patch_method(name):
        original_method = getattr(embedder_class, name)

        def call_after_concurrent_write(*arguments, **options):
            if not exit_codes:
                exit_codes.append(spawn("remember", "Written meanwhile.").wait(30))
            return original_method(*arguments, **options)

        monkeypatch.setattr(embedder_class, name, call_after_concurrent_write)

    for name in vars(embedder_class).copy():
        if not name.startswith("_") and callable(getattr(embedder_class, name)):
            patch_method(name)
    assert ada.dream(only=["embeddings"]).status == "completed"
    assert exit_codes == [0]


def test_failed_step_skips_only_its_dependents_and_leaks_no_text(ada, monkeypatch, caplog):
    memory = ada.remember("A private " + "matter.")
    monkeypatch.setattr(embeddings, "run_step", lambda _: int(memory.text))
    dream = ada.dream()
    assert dream.status == "failed"
    assert [get_outcomes(dream)[name] for name in ("embeddings", "wisdom", "fade")] == ["failed", "skipped", "done"]
    assert "private matter" not in str(dream.steps) + caplog.text


def test_cancelled_dream_commits_nothing_more(ada, monkeypatch):
    original_run_step = fade.run_step

    def cancel_and_run_step(context):
        ada.dreams.cancel()
        return original_run_step(context)

    monkeypatch.setattr(fade, "run_step", cancel_and_run_step)
    dream = ada.dream()
    assert (dream.status, dream.stop_reason) == ("interrupted", "cancelled")
    assert [get_outcomes(dream)[name] for name in ("sessions", "fade", "startup")] == ["done", "skipped", "skipped"]
    assert ada.entity_context.entity_store.list_records(DECAY_RECORD) == []


def test_dream_stops_at_its_time_limit(ada, monkeypatch):
    def exceed_time_limit(context):
        context.awake_clock.read_seconds = lambda: 31 * 60
        return {}

    monkeypatch.setattr(fade, "run_step", exceed_time_limit)
    dream = ada.dream()
    assert (dream.status, dream.stop_reason, get_outcomes(dream)["feel"]) == ("interrupted", "timeout", "skipped")


def test_watchdog_reports_a_hung_step(workspace, ada, monkeypatch):
    hang_reported = threading.Event()
    monkeypatch.setattr("animawake.dream.runner.STOP_GRACE_SECONDS", 0)

    def hang_past_time_limit(_):
        settings.update_settings(workspace.home, "dream", minutes=1e-9)
        hang_reported.wait(20)
        return {}

    monkeypatch.setattr(fade, "run_step", hang_past_time_limit)
    assert ada.dream(only=["fade"], watcher=DreamCallbacks(on_hang=hang_reported.set)).stop_reason == "timeout"
    assert hang_reported.is_set()


def test_awake_clock_excludes_system_sleep(monkeypatch):
    awake_clock = AwakeClock()
    wake_time = time.monotonic() + 8 * 3600
    monkeypatch.setattr(time, "monotonic", lambda: wake_time)
    assert awake_clock.read_seconds() <= AwakeClock.MAX_GAP_SECONDS


def test_preview_changes_nothing(ada):
    ada.remember("We decided to adopt a dog.", "trace")
    initial_export = list(jsonl.export_lines(ada.entity_context.entity_store))
    assert ada.dream(preview=True).status == "completed"
    assert list(jsonl.export_lines(ada.entity_context.entity_store)) == initial_export
