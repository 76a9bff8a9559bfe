from PySide6.QtCore import Qt

from animawake.device import scheduler, worker
from animawake.dream import runner
from animawake.dream.runs import DreamStatus, StopReason
from animawake.dream.steps import tags
from animawake.store.enums import MemoryKind

WISDOM_TEXT = "Rehearse every migration on a copy first"


def test_a_pending_dream_can_be_cancelled(ada, driver):
    driver.wait_for_text("No journal yet")
    driver.click_widget("Dream now")
    driver.wait_for_text("Waiting to dream")
    driver.click_widget("Cancel dream")
    driver.wait_for_text("Cancelled")
    assert [(dream.status, dream.stop_reason) for dream in ada.dreams.list()] == [
        (DreamStatus.INTERRUPTED, StopReason.CANCELLED)
    ]


def test_a_running_dream_shows_its_step_and_then_its_journal(workspace, ada, driver, monkeypatch):
    def capture_window_text(context):
        driver.wait_for_text("Choosing tags")
        captured_texts.append(driver.get_text())
        return {}

    captured_texts = []
    monkeypatch.setattr(tags, "run_step", capture_window_text)
    ada.remember("We decided to move the launch to March.", MemoryKind.TRACE)
    driver.click_widget("Dream now")
    [dream] = worker.drain_queue(workspace.device, runner.NO_CALLBACKS)
    assert all(label in captured_texts[0] for label in ("✓  embeddings", "●  tags", "○  startup"))
    driver.wait_for_text(dream.journal)
    driver.wait_for_text("1\nEmbeddings processed")


def test_the_fifth_trigger_in_an_hour_shows_the_rate_limit(ada, driver):
    for _ in range(4):
        ada.dreams.cancel(ada.dreams.trigger().id)
    driver.click_widget("Dream now")
    driver.wait_for_text("an hour")
    assert len(ada.dreams.list()) == 4


def test_a_failed_dream_names_its_step(ada, driver, monkeypatch):
    monkeypatch.setattr(tags, "run_step", lambda context: 1 / 0)
    ada.dream(only=["tags"])
    driver.wait_for_text("The tags step failed")
    driver.wait_for_text("Last dream failed")


def test_missed_nights_share_one_history_row_and_appear_in_the_calendar(clock, workspace, ada, driver):
    clock.advance(days=3)
    scheduler.enqueue_due_dreams(workspace.device)
    worker.drain_queue(workspace.device)
    driver.wait_for_text("Slept through 3 nights")
    assert {"2 June: Missed", "3 June: Missed"} <= {widget.accessibleName() for widget in driver.list_visible_widgets()}
    driver.click_widget("4 June: Caught up")
    driver.wait_for_text("STEPS")


def test_a_finished_dream_lists_its_changes_and_can_be_undone(ada_with_wisdom, driver):
    driver.wait_for_text("THIS WEEK")
    assert driver.find_widget("Wisdom over time").accessibleName().endswith("now 1")
    driver.click_widget("See what changed")
    change_list = driver.find_widget("Changes")
    driver.wait_until(lambda: change_list.rows)
    change_id = next(row.key for row in change_list.rows if WISDOM_TEXT in row.text)
    change_list.row_selected.emit(change_id)
    change_list.select_row(change_id)
    driver.click_widget("Undo this change")
    assert not ada_with_wisdom.memories(MemoryKind.WISDOM)
    driver.click_widget("Undo this dream")
    driver.click_widget("Undo")
    assert ada_with_wisdom.dreams.get_latest().undone
    driver.press_key(Qt.Key_Escape)
    driver.wait_for_text("HISTORY")


def test_clicking_a_star_opens_its_wisdom(ada_with_wisdom, driver):
    star = driver.find_widget(f"Wisdom: {WISDOM_TEXT}")
    assert star.parentWidget().rect().contains(star.geometry())
    driver.click_widget(f"Wisdom: {WISDOM_TEXT}")
    driver.wait_for_text("THE INSIGHTS BEHIND IT")
    driver.click_widget("A rehearsal caught")
    driver.wait_for_text("LESSON")


def test_a_preview_lists_changes_without_writing_them(ada, driver):
    ada.remember("We decided to move the launch to March.", MemoryKind.TRACE)
    position = ada.entity_context.entity_store.get_position()
    driver.click_widget("Preview")
    driver.wait_for_text("1 embedded")
    driver.wait_until(lambda: "We decided to move the launch to March." in driver.list_row_texts("Changes"))
    assert ada.entity_context.entity_store.get_position() == position
