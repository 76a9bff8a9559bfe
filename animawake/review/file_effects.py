"""The only effect outside the store: an edit of the user's notes."""

from contextlib import suppress
from pathlib import Path
from typing import Literal, TypedDict

from pydantic import BaseModel

from animawake import clock
from animawake.errors import PermissionDeniedError
from animawake.memory.context import EntityContext
from animawake.settings import NotesSource
from animawake.sources.configured import get_configured_sources
from animawake.sources.notes.apply import apply_change_set, read_expected_texts
from animawake.sources.notes.change import ChangeSet, TextsByPath
from animawake.store.record_types import NoFields, RecordType
from animawake.store.writer import Writer
from animawake.text.redaction import redact_secrets


class FileEditPrivate(TypedDict):
    """`EditFiles` as JSON."""

    do: str
    source: str
    change: dict[str, object]


# Keeps the effect, which undo needs long after its proposal is pruned.
FILE_EDIT_RECORD = RecordType[NoFields, FileEditPrivate]("edit")


class ChangeDescription(BaseModel):
    """The exact value before and after one change. None means no value, or no file."""

    subject: str  # a memory's id, or a file's path
    what: str  # a field's name, `file`, or `new` and a memory kind
    before: str | None = None
    after: str | None = None


class EditFiles(BaseModel, frozen=True):
    do: Literal["files"] = "files"
    source: str  # the source's name; only the settings give its directory, and the permission to write there
    change: ChangeSet

    def check_precondition(self, entity_context: EntityContext) -> bool:
        """Return True on a device that lacks the directory, since it can't check the files."""
        return not self._find_writable_root(entity_context) or self._compute_texts(entity_context) is not None

    def apply_effect(self, entity_context: EntityContext, writer: Writer) -> None:
        record_id = entity_context.entity_store.derive_id(FILE_EDIT_RECORD, writer.cause)
        change_data = self.model_dump(mode="json")["change"]
        private = FileEditPrivate(do=self.do, source=self.source, change=change_data)
        writer.add_items([FILE_EDIT_RECORD.create_record(record_id, clock.now(), body={}, private=private)])
        self._write_files(entity_context, self.change)

    def revert_effect(self, entity_context: EntityContext) -> None:
        """Raise `ConflictError` if a file was edited after this effect."""
        self._write_files(entity_context, self.change.build_inverse())

    def check_postcondition(self, entity_context: EntityContext) -> bool:
        return True  # writing the files compares their checksums, and rolls back on a mismatch

    def describe_changes(self, entity_context: EntityContext) -> list[ChangeDescription]:
        before, after = self._compute_texts(entity_context) or ({}, {})
        return [
            ChangeDescription(
                subject=file.path,
                what="file",
                before=_redact_text(before.get(file.path)),
                after=_redact_text(after.get(file.path)),
            )
            for file in self.change.files
        ]

    def _compute_texts(self, entity_context: EntityContext) -> tuple[TextsByPath, TextsByPath] | None:
        """Return the texts before and after the change, or None if the files on disk match neither."""
        with suppress(OSError, PermissionDeniedError):
            if root := self._find_writable_root(entity_context):
                if before := read_expected_texts(root, self.change):
                    return before, self.change.build_new_texts(before)
                inverse = self.change.build_inverse()
                if after := read_expected_texts(root, inverse):
                    return inverse.build_new_texts(after), after
        return None

    def _find_writable_root(self, entity_context: EntityContext) -> Path | None:
        source = get_configured_sources(entity_context, NotesSource).get(self.source)
        return source.path.expanduser().resolve() if source and source.repairs else None

    def _write_files(self, entity_context: EntityContext, change_set: ChangeSet) -> None:
        if not (root := self._find_writable_root(entity_context)):
            raise PermissionDeniedError(
                f"That changes the notes source {self.source[:40]!r}",
                "do it on the device that has its directory, with repairs on",
            )
        apply_change_set(entity_context.home, root, change_set)


def _redact_text(text: str | None) -> str | None:
    return None if text is None else redact_secrets(text)[0]
