"""The journal, the weekly reflection, and the demo that shows them."""

from animawake.api import demo

DECISION = "We decided to move the ticket emails to Postmark"


def test_journal_quotes_salient_traces_and_names_its_sources(clock, ada):
    ada.remember("Good morning!", "trace")
    decision = ada.remember(f"{DECISION}.", "trace")
    dream = ada.dream(only=["salience", "journal"])
    assert dream.journal == f"I went through two new memories from 1 Jun 2026. What stayed with me: “{DECISION}”."
    assert dream.journal_sources == [decision.id]
    assert ada.dream(only=["journal"]).journal == "A quiet night: nothing new had come in."
    ada.forget(decision.id)
    assert not any("Postmark" in (dream.journal or "") for dream in ada.dreams.list())


def test_journal_never_quotes_outside_text(clock, ada):
    ada.remember(f"{DECISION}.", "trace", origin="outside")
    assert "Postmark" not in ada.dream(only=["tags", "salience", "journal"]).journal


def test_reflection_is_weekly_and_lists_themes_wisdom_and_fading_traces(clock, ada, run_steps):
    ada.remember("We signed the lease for the harbour office.", "trace")
    assert run_steps("reflection") == {}
    clock.advance(days=30)
    for text in (DECISION, "Wrote the template for the emails.", "The emails now reach the inbox."):
        ada.remember(text, "trace")
    for lesson in ("Keep pull requests small.", "Split work into small pull requests."):
        ada.remember("A review was slow.", "insight", lesson=lesson)
    assert run_steps("wisdom", "tags", "fade", "salience", "reflection") == {"reflections written": 1}
    themes_line, salient_line, wisdom_line, fading_line = ada.memories("reflection")[0].text.splitlines()
    assert "five new memories" in themes_line
    assert "emails" in themes_line
    assert DECISION in salient_line
    assert "pull requests" in wisdom_line
    assert "harbour office" in fading_line
    daily_results = []
    for _ in range(7):
        clock.advance(days=1)
        ada.remember("Answered the post.", "trace")
        daily_results.append(bool(run_steps("reflection")))
    assert daily_results == [False] * 6 + [True]


def test_every_core_step_has_nonzero_counters_in_the_demo(workspace, model, monkeypatch):
    monkeypatch.setattr(demo, "ENTITY_NAMES", demo.ENTITY_NAMES[:1])
    monkeypatch.setattr(demo, "DREAM_TIMES", (demo.DREAM_TIMES[0], demo.DREAM_TIMES[-1]))
    dreams = list(demo.replay_demo(workspace))
    assert {dream.status for dream in dreams} == {"completed"}
    assert [step.number for step in dreams[-1].steps if step.number and any(step.counts.values())] == list(range(1, 11))
    repeated_dream = workspace.entity().dream()
    assert [step.name for step in repeated_dream.steps if step.number and any(step.counts.values())] == ["startup"]
