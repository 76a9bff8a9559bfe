import pytest

from animawake.dream.steps import reconcile
from animawake.models.nli import NliModel


@pytest.fixture(scope="session")
def nli_model():
    return NliModel()


@pytest.fixture(autouse=True)
def shared_nli_model(nli_model, monkeypatch):
    """Make every dream use the real model, which is loaded once."""
    monkeypatch.setattr(reconcile, "NliModel", lambda: nli_model)


@pytest.fixture
def run_dream(clock, ada):
    """Return a function that advances one day and runs the steps that create and apply proposals."""

    def run_next_dream(*extra_steps, authority=None):
        clock.advance(days=1)
        dream = ada.dream(only=["embeddings", "reconcile", "verify", "housekeeping", *extra_steps], authority=authority)
        assert dream.status == "completed", dream.steps
        return dream

    return run_next_dream


@pytest.fixture
def remember_texts(clock, ada):
    """Return a function that stores each text with the same `fields`, and returns the ids."""
    return lambda *texts, **fields: [ada.remember(text, **fields).id for text in texts]


@pytest.fixture
def configure_review(home, workspace):
    return lambda toml_lines: (home / "config.toml").write_text(f"[review]\n{toml_lines}\n")
