from datetime import UTC, datetime

import pytest
from PySide6.QtCore import Qt

from animawake.desktop.navigation import Page
from animawake.store.enums import MemoryKind

OLD_TEXT = "The staging server listens on port 8443."
NEW_TEXT = "The staging server listens on port 9443."


@pytest.fixture
def ada_with_conflict(ada):
    ada.remember(OLD_TEXT, at=datetime(2026, 3, 1, tzinfo=UTC))
    ada.remember(NEW_TEXT, at=datetime(2026, 4, 1, tzinfo=UTC))
    ada.dream(only=["embeddings", "reconcile"])
    return ada


def list_fact_texts(entity):
    return sorted(memory.text for memory in entity.memories(MemoryKind.FACT))


def test_accepting_a_proposal_can_be_undone(ada_with_conflict, driver):
    driver.wait_for_text("1 to review")
    driver.press_key(Qt.Key_3, Qt.ControlModifier)
    driver.wait_for_text("BEFORE\n")
    assert driver.get_text().count(OLD_TEXT) == 1
    assert driver.find_widget("Proposals").hasFocus()
    driver.press_key(Qt.Key_A)
    assert list_fact_texts(ada_with_conflict) == [NEW_TEXT]
    driver.wait_for_text("Nothing to review")
    driver.click_widget("Undo")
    assert list_fact_texts(ada_with_conflict) == [OLD_TEXT, NEW_TEXT]


@pytest.mark.parametrize(
    ("key", "expected_texts"),
    [(Qt.Key_R, [OLD_TEXT, NEW_TEXT]), (Qt.Key_K, [OLD_TEXT])],
    ids=["reject", "keep the other"],
)
def test_the_reject_and_keep_shortcuts_decide_the_proposal(ada_with_conflict, driver, key, expected_texts):
    driver.navigate_to(Page.REVIEW)
    driver.wait_for_text("These seem to disagree")
    driver.press_key(key)
    assert list_fact_texts(ada_with_conflict) == expected_texts
    assert ada_with_conflict.review.count_waiting() == 0


def test_accepting_with_edited_text_can_be_undone(ada_with_conflict, driver):
    driver.navigate_to(Page.REVIEW)
    driver.wait_for_text("These seem to disagree")
    driver.press_key(Qt.Key_E)
    driver.enter_text("Wording", "Staging moved to port 9443 in April.")
    driver.click_widget("Accept")
    assert list_fact_texts(ada_with_conflict) == ["Staging moved to port 9443 in April."]
    driver.click_widget("Undo")
    assert list_fact_texts(ada_with_conflict) == [OLD_TEXT, NEW_TEXT]
