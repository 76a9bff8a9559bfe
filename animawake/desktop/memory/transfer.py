"""Importing, exporting and publishing files, each chosen in a file dialog."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from animawake.api.entity import Entity
from animawake.desktop.tasks import TaskRunner
from animawake.desktop.widgets.loading import JobPanel, ProgressCallback
from animawake.sources.importers.importer import ImportResult
from animawake.text.formatting import format_counter

MAX_LISTED_SKIPS = 5


class ImportPanel(JobPanel):
    def __init__(self, tasks: TaskRunner, entity: Entity) -> None:
        super().__init__(tasks)
        self._entity = entity

    def choose_files(self) -> None:
        paths, _ = QFileDialog.getOpenFileNames(self.window(), "Import transcripts, exports or notes")
        self.import_paths(paths)

    def choose_directory(self) -> None:
        if directory := QFileDialog.getExistingDirectory(self.window(), "Import a folder"):
            self.import_paths([directory])

    def import_paths(self, paths: Sequence[str | Path]) -> None:
        def run_import(report_progress: ProgressCallback) -> None:
            """Post the result from the task, so that it is shown even if this panel has been deleted."""
            result = self._entity.transfer.import_files(*paths, progress=report_progress)
            signal = self._tasks.signals.warning_posted if result.skipped else self._tasks.signals.message_posted
            signal.emit(_format_import_result(result))

        if paths:
            self.start_job("Importing…", run_import)


def export_entity(tasks: TaskRunner, entity: Entity, parent: QWidget) -> None:
    default_path = Path.home() / f"{entity.name}.jsonl"
    path, _ = QFileDialog.getSaveFileName(parent.window(), "Export", str(default_path), "JSON Lines (*.jsonl)")

    def run_export() -> str:
        entity.transfer.export_file(Path(path))
        return f"Exported {entity.name}'s memories, dreams and history to {path}."

    if path:
        tasks.signals.message_posted.emit("Exporting…")
        tasks.run_action_with_message(run_export)


def publish_document(tasks: TaskRunner, entity: Entity, parent: QWidget) -> None:
    path, _ = QFileDialog.getOpenFileName(parent.window(), "Publish", "", "Documents (*.md *.markdown *.txt)")

    def withdraw_document() -> str:
        return f"Withdrew {format_counter(entity.sharing.revoke_grants(path), 'memories')}."

    if path:
        message = "Every sibling and audience can now find this document, as it is today."
        tasks.run_action(
            lambda: entity.sharing.publish_document(path),
            lambda _: tasks.signals.undoable_message_posted.emit(message, withdraw_document),
        )


def _format_import_result(result: ImportResult) -> str:
    counts = {"Already here": result.repeated, "Secrets taken out": result.redacted, "Skipped": result.skipped}
    sentences = [f"Added {format_counter(result.added, 'memories')}."]
    sentences += [f"{title}: {count:,}." for title, count in counts.items() if count]
    return "\n".join([" ".join(sentences), *map(str, result.skips[:MAX_LISTED_SKIPS])])
