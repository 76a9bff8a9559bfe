"""The quick, seeded part of `python -m benchmarks faults`, whose own assertions check the stores."""

import pytest

from benchmarks.faults import failures, kills


def test_one_kill_in_each_trial_loses_nothing(tmp_path, model):
    summary = next(kills.run_kills(tmp_path, kill_count=len(kills.TRIALS), seed=1))
    assert summary.startswith("6 kills (") and summary.count("1 in ") == 6


@pytest.mark.parametrize(
    ("scenario", "expected_text"),
    [(failures.simulate_locked_keyring, "keyring is locked"), (failures.simulate_damaged_settings, "config.toml")],
)
def test_failure_is_reported_and_loses_nothing(scenario, expected_text, tmp_path, model):
    messages = failures.run_scenario(scenario, tmp_path)
    assert messages and all(expected_text in message for message in messages)
