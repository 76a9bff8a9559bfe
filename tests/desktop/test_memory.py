import json
import time
from itertools import combinations

import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QFileDialog, QLabel

from animawake.desktop.navigation import Page
from animawake.desktop.widgets.row_list import MAX_LOADED_ROWS
from animawake.store.enums import MemoryKind

MARKUP = '<h1>Big</h1> &amp; <img src="x.png"> **bold**'


def test_a_memory_can_be_added_pinned_edited_retracted_and_forgotten(ada, driver):
    driver.navigate_to(Page.MEMORY, "ada")
    driver.click_widget("Add a memory")
    driver.click_widget("Remember")
    assert not ada.memories()
    driver.enter_text("Memory", "Staging runs PostgreSQL 16.")  # the dialog stayed open
    driver.click_widget("Remember")
    driver.click_widget("Pin")
    assert [(memory.text, memory.pinned) for memory in ada.memories()] == [("Staging runs PostgreSQL 16.", True)]
    driver.click_widget("Edit")
    driver.enter_text("Memory", "Staging runs PostgreSQL 17.")
    driver.click_widget("Save")
    driver.wait_until(lambda: driver.list_row_texts("Memories") == ["Staging runs PostgreSQL 17."])
    driver.select_option("More actions", "Mark as a completed event")
    driver.wait_for_text("Completed")
    driver.select_option("More actions", "Share")
    assert [grant.text for grant in ada.sharing.list()] == ["Staging runs PostgreSQL 17."]
    driver.select_option("More actions", "Retract")
    driver.wait_for_text("No memories yet")
    driver.select_option("Status", "No longer current")
    driver.click_widget("Restore")
    driver.select_option("Status", "Current")
    driver.click_widget("Forget")
    driver.wait_for_text("This erases 2 memories")
    driver.wait_for_text("Staging runs PostgreSQL 16.")
    driver.click_widget("Forget")
    driver.wait_for_text("Forgot 2 memories")
    driver.wait_until(lambda: "PostgreSQL 17" not in driver.get_text())


def test_forgetting_selects_another_memory_even_if_the_list_reloads_first(ada, driver, monkeypatch):
    ada.remember("Marek takes the night shift.")
    ada.remember("Priya reviews the fares.")
    driver.navigate_to(Page.MEMORY, "ada")
    row_list = driver.find_widget("Memories")
    original_forget = type(ada).forget

    def forget_and_wait_for_reload(entity, memory_id):
        erased_count = original_forget(entity, memory_id)
        while len(row_list.rows) > 1:
            time.sleep(0.01)
        return erased_count

    monkeypatch.setattr(type(ada), "forget", forget_and_wait_for_reload)
    driver.click_widget("Forget")
    driver.click_widget("Forget")
    driver.wait_until(lambda: row_list.selected_key == ada.memories()[0].id)


def test_searching_filters_the_list_and_records_no_use(ada, driver):
    ada.remember("Staging runs PostgreSQL 17.")
    ada.remember("Ines booked the ferry to Skerry.", MemoryKind.TRACE)
    driver.press_key(Qt.Key_F, Qt.ControlModifier)
    assert driver.find_widget("Search").hasFocus()
    driver.enter_text("Search", "which database")
    driver.wait_until(lambda: driver.list_row_texts("Memories")[:1] == ["Staging runs PostgreSQL 17."])
    driver.select_option("Kind", "Trace")
    driver.enter_text("Search", "boat trip")
    driver.wait_until(lambda: driver.list_row_texts("Memories") == ["Ines booked the ferry to Skerry."])
    driver.wait_for_text("With no use, it fades to")
    driver.select_option("Status", "Pinned")
    driver.wait_for_text("Nothing matches")
    assert [memory.uses for memory in ada.memories()] == [0, 0]


def test_a_write_by_another_process_appears_and_markup_is_not_rendered(ada, driver, spawn):
    driver.navigate_to(Page.MEMORY, "ada")
    driver.wait_for_text("No memories yet")
    assert spawn("remember", MARKUP, "--tag", "<b>").wait() == 0
    driver.wait_until(lambda: driver.get_text().count(MARKUP) == 2)  # in the list, and in the detail panel
    driver.click_widget("Forget")
    assert {label.textFormat() for label in driver.window.findChildren(QLabel) if label.text()} == {Qt.PlainText}


def test_a_dropped_file_is_imported_paged_by_scrolling_and_exported(ada, driver, tmp_path, monkeypatch):
    lines = [
        json.dumps({"text": f"Note {number}", "at": "2026-05-08T12:00:00Z"}) for number in range(2 * MAX_LOADED_ROWS)
    ]
    import_path = tmp_path / "notes.jsonl"
    import_path.write_text("\n".join([*lines, "{broken"]))
    mime_data = QMimeData()
    mime_data.setUrls([QUrl.fromLocalFile(import_path)])
    driver.window.current_page.dropEvent(QDropEvent(QPointF(), Qt.CopyAction, mime_data, Qt.LeftButton, Qt.NoModifier))
    driver.wait_for_text(f"Added {2 * MAX_LOADED_ROWS} memories. Skipped: 1.")
    driver.wait_for_text(f"Note {2 * MAX_LOADED_ROWS - 1} ")

    row_list = driver.find_widget("Memories")
    scroll_bar = row_list.verticalScrollBar()
    scroll_bar.setValue(scroll_bar.maximum())
    top_row = row_list.rows[row_list.indexAt(QPoint(5, 5)).row()]
    driver.wait_until(lambda: row_list.rows[0].text != f"Note {2 * MAX_LOADED_ROWS - 1}")
    assert row_list.rows[row_list.indexAt(QPoint(5, 5)).row()] == top_row
    driver.wait_until(lambda: scroll_bar.setValue(scroll_bar.maximum()) or row_list.rows[-1].text == "Note 0")
    driver.wait_until(lambda: scroll_bar.setValue(0) or row_list.rows[0].text == f"Note {2 * MAX_LOADED_ROWS - 1}")
    assert len(row_list.rows) == MAX_LOADED_ROWS

    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "out.jsonl"), ""))
    driver.select_option("Import or export", "Export")
    driver.wait_for_text("Exported")
    assert (tmp_path / "out.jsonl").read_text().count('"Note ') == 2 * MAX_LOADED_ROWS


@pytest.mark.parametrize("width", [880, 1100, 1600])
def test_the_nodes_of_a_full_subject_map_do_not_overlap(ada, driver, width):
    for name in ("booking", "fares", "payments", "timetable", "harbour", "refunds", "tickets", "manifests"):
        ada.remember(f"Priya Raman owns {name}-service.")
    ada.remember("Priya Raman is married to Ines Okafor.")
    ada.dream(only=["graph"])
    driver.window.resize(width, 700)
    driver.navigate_to(Page.MEMORY, "ada")
    driver.select_tab("Subjects")
    driver.wait_for_text("Priya Raman is married to Ines Okafor\nsince")
    map_view = driver.find_widget("Map of Priya Raman")
    node_rects = [node.geometry() for node in map_view.children()]
    assert len(node_rects) == 10
    assert all(map_view.rect().contains(rect) for rect in node_rects)
    assert not any(first.intersects(second) for first, second in combinations(node_rects, 2))


def test_the_siblings_startup_text_and_subjects_views_show_their_data(workspace, ada, driver):
    workspace.create("wren")
    ada.remember("Wren checks the time zone before booking.", MemoryKind.OBSERVATION, about="wren")
    ada.remember("Priya Raman owns booking-api.")
    ada.remember("booking-api depends on fares-service.")
    ada.dream(only=["embeddings", "siblings", "graph", "startup"])
    driver.navigate_to(Page.MEMORY, "ada")
    driver.select_tab("Siblings")
    driver.wait_for_text("checks the time zone")
    driver.select_tab("Startup text")
    driver.wait_until(lambda: driver.find_widget("Startup text").toPlainText() == ada.startup().text)
    driver.select_tab("Subjects")
    driver.enter_text("Find a subject", "priya")
    driver.find_widget("Map of Priya Raman")
    driver.click_widget("booking-api")
    driver.find_widget("Map of booking-api")
    driver.click_widget("booking-api depends on fares-service")
    driver.wait_for_text("ORIGIN")


def test_a_document_is_published_and_withdrawn(ada, driver, tmp_path, monkeypatch):
    document_path = tmp_path / "rota.md"
    document_path.write_text("Priya is on call in March.")
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(document_path), ""))
    driver.navigate_to(Page.MEMORY, "ada")
    driver.select_option("Import or export", "Publish")
    assert [grant.public for grant in ada.sharing.list()] == [True]
    driver.click_widget("Undo")
    assert not ada.sharing.list()
