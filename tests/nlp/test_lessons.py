import pytest

from animawake.nlp.lessons import Lesson

CONTRADICTORY_ADVICE = [
    ("Always squash commits before merging.", "Never squash commits before merging."),
    ("Deploy on Fridays, when traffic is low.", "Avoid deploying on Fridays."),
    ("Use tabs, not spaces.", "Use spaces, not tabs."),
    ("Use tabs for indentation.", "Use spaces for indentation."),
    ("Prefer rebasing over merging.", "Prefer merging over rebasing."),
    ("Keep pull requests small.", "Keep pull requests large."),
    ("Write tests before the code.", "Write tests after the code."),
    ("Mock the database in tests.", "Don’t mock the database in tests."),
    ("Mock the database in tests.", "Mocking the database in tests is a mistake."),
    ("Retry failed payments automatically.", "Do not retry failed payments; a retry charged someone twice."),
    ("Caching helped the search page; always cache API responses.", "Stale prices hurt us; never cache API responses."),
    ("Always retry failed requests, because the network is flaky.", "Never retry failed requests, as it hides bugs."),
    ("Always squash commits.", "Never squash commits on shared release branches that other teams track."),
    ("Pin dependency versions.", "Stop pinning dependency versions."),
    ("Enable verbose logging in production.", "Disable verbose logging in production."),
    ("Retrying a flaky test is a good idea.", "Retrying a flaky test is a bad idea."),
    ("You should run migrations at start-up.", "You shouldn't run migrations at start-up."),
    ("The user likes long, detailed answers.", "The user dislikes long, detailed answers."),
    ("Squashing kept the history clean, so always squash commits.", "Never squash commits: it destroys history."),
]
CONSISTENT_ADVICE = [
    ("Never deploy without a backup.", "Always take a backup before you deploy."),
    ("Don't forget to pin versions.", "Pin versions."),
    ("Never store local times.", "Avoid storing local times."),
    ("Store times in UTC.", "Keep timestamps in UTC, never in local time."),
    ("Never skip the dry run.", "Do a dry run first."),
    ("Lock exact versions.", "Pin exact versions."),
    ("I stop when I'm tired.", "I pause when I'm tired."),
]


@pytest.mark.parametrize(("first", "second"), CONTRADICTORY_ADVICE + CONSISTENT_ADVICE)
def test_contradiction_is_detected_symmetrically(first, second):
    first_lesson = Lesson.from_insight(first)
    second_lesson = Lesson.from_insight(second)
    expected = (first, second) in CONTRADICTORY_ADVICE
    assert first_lesson.contradicts_lesson(second_lesson) == expected
    assert second_lesson.contradicts_lesson(first_lesson) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The cron job hung for days; always set a timeout.", "always set a timeout"),
        ("Set a timeout. The cron job hung for days.", "Set a timeout"),
        ("The job hung, so I now set timeouts.", "I now set timeouts"),
        ("先备份再迁移", "先备份再迁移"),
    ],
)
def test_advice_is_extracted_before_or_after_the_incident(text, expected):
    assert Lesson.from_insight(text).advice == expected
