import pytest


@pytest.fixture
def run_steps(ada):
    """Runs only the named steps, which must succeed, and returns the last one's nonzero counters."""

    def run_named_steps(*step_names):
        dream = ada.dream(only=list(step_names))
        assert [step.outcome for step in dream.steps] == ["done"] * len(step_names), dream.steps
        return {counter: count for counter, count in dream.steps[-1].counts.items() if count}

    return run_named_steps
