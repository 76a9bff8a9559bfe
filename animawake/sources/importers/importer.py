"""Stores parsed files in small batches. Ids derive from the content, so a repeated import adds only what is new."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import BaseModel

from animawake.errors import InvalidInputError
from animawake.memory.commands import MAX_LABEL_LENGTH, store_drafts, validate_draft
from animawake.memory.draft import Draft
from animawake.sources.exporters import jsonl
from animawake.sources.importers import reader
from animawake.sources.importers.files import ImportFile
from animawake.sources.importers.formats.base import ImportCandidate, ParseContext
from animawake.sources.importers.identity import ImportIdentity, derive_identity, resolve_ids
from animawake.sources.importers.reader import SkippedInput
from animawake.store.entity_store import EntityStore
from animawake.store.items import Entry
from animawake.store.writer import Writer
from animawake.text.decoding import escape_path

MAX_BATCH_ITEMS = 500
MAX_BATCH_CHARACTERS = 1_000_000
MAX_REPORTED_SKIPS = 1000

# The keys of `ImportResult.ignored`
UNSUPPORTED_FILES = "files of other kinds"
SYSTEM_TEXT = "tool output and system text"


class ImportResult(BaseModel):
    files: int = 0
    added: int = 0
    repeated: int = 0  # already stored, or forgotten
    redacted: int = 0  # the number of secrets
    local_times: int = 0  # timestamps with no offset, interpreted in this machine's time zone
    ignored: Counter[str] = Counter()  # omitted deliberately, by category
    skipped: int = 0
    skips: list[SkippedInput] = []  # the first `MAX_REPORTED_SKIPS`


@dataclass(frozen=True)
class _PendingDraft:
    identity: ImportIdentity
    session_ids: dict[str, str]  # by session name; shared by the drafts of one file or conversation


@dataclass(frozen=True)
class _PendingExportLine:
    entries: list[Entry]
    file: ImportFile
    line_number: int


@dataclass
class _ImportBatch:
    drafts: list[_PendingDraft] = field(default_factory=list)
    export_lines: list[_PendingExportLine] = field(default_factory=list)
    character_count: int = 0

    @property
    def is_full(self) -> bool:
        item_count = len(self.drafts) + len(self.export_lines)
        return item_count >= MAX_BATCH_ITEMS or self.character_count > MAX_BATCH_CHARACTERS


@dataclass
class Importer:
    entity_store: EntityStore
    begin_write: Callable[[], AbstractContextManager[Writer]]
    on_progress: Callable[[int, int], None]  # receives the bytes read and the total bytes
    should_import: Callable[[Draft], bool] = lambda _: True
    result: ImportResult = field(default_factory=ImportResult)
    _batch: _ImportBatch = field(default_factory=_ImportBatch)
    _session_ids: dict[str, str] = field(default_factory=dict)
    _duplicate_file_names: set[str] = field(default_factory=set)  # names that several files in this import have
    _first_directories: dict[str, Path] = field(default_factory=dict)  # by memory id, for statements of those files

    def import_files(self, files: Sequence[ImportFile]) -> ImportResult:
        supported_files = [file for file in files if file.is_explicit or file.suffix in reader.SUPPORTED_SUFFIXES]
        name_counts = Counter(file.path.name for file in supported_files)
        self._duplicate_file_names = {name for name, count in name_counts.items() if count > 1}
        self.result.ignored += Counter({UNSUPPORTED_FILES: len(files) - len(supported_files)})
        completed_bytes = 0
        total_bytes = sum(file.size for file in supported_files)
        for file in supported_files:
            self.on_progress(completed_bytes, total_bytes)
            self._import_file(file, completed_bytes, total_bytes)
            completed_bytes += file.size
        self._flush_batch()
        self.on_progress(total_bytes, total_bytes)
        return self.result

    def _import_file(self, file: ImportFile, completed_bytes: int, total_bytes: int) -> None:
        context = ParseContext(file)
        self._session_ids = {}
        is_empty = True
        with ExitStack() as stack:
            try:
                stream = stack.enter_context(file.open_text())
            except InvalidInputError as error:
                self._record_skip(SkippedInput.from_context(context, str(error)))
                return
            except reader.READ_ERRORS:
                reason = "it can't be opened; check its permissions, or get a new copy"
                self._record_skip(SkippedInput.from_context(context, reason))
                return
            for item in reader.parse_file(stream, context):
                is_empty = is_empty and isinstance(item, reader.ConversationBoundary)
                try:
                    self._add_item(item, context)
                except InvalidInputError as error:
                    self._record_skip(SkippedInput.from_context(context, str(error)))
                if self._batch.is_full:
                    self._flush_batch()
                    self.on_progress(completed_bytes + min(stream.buffer.tell(), file.size), total_bytes)
        if is_empty and (file.size or file.is_explicit):
            self._record_skip(SkippedInput.from_context(context, "nothing in this file is a memory or a message"))
        self.result.files += 1
        self.result.ignored += Counter({SYSTEM_TEXT: context.ignored_count})

    def _add_item(self, item: reader.ParsedItem, context: ParseContext) -> None:
        match item:
            case SkippedInput():
                self._record_skip(item)
            case reader.ConversationBoundary():
                self._session_ids = {}
            case reader.ExportLine(fields):
                entries, redaction_count = jsonl.parse_export_line(fields)
                self._batch.export_lines.append(_PendingExportLine(entries, context.file, context.line_number))
                self._batch.character_count += len(str(fields.get("text")))
                self.result.redacted += redaction_count
            case ImportCandidate(draft) if self.should_import(draft):
                validate_draft(draft)
                self.result.local_times += bool(draft.at and not draft.at.tzinfo)
                self._batch.drafts.append(_PendingDraft(self._derive_identity(item, context.file), self._session_ids))
                self._batch.character_count += len(draft.text) + len(str(draft.details))

    def _derive_identity(self, candidate: ImportCandidate, file: ImportFile) -> ImportIdentity:
        """Identify a document by its file name, so that it can be moved; within one import, by its directory too."""
        identity = derive_identity(self.entity_store, candidate)
        draft = candidate.draft
        if not draft.id or draft.project or file.path.name not in self._duplicate_file_names:
            return identity
        directory = Path(file.path.parent).absolute()
        first_directory = self._first_directories.setdefault(identity.memory_id, directory)
        if directory == first_directory:
            return identity
        ancestor = next((path for path in directory.parents if first_directory.is_relative_to(path)), directory.anchor)
        prefix = escape_path(directory.relative_to(ancestor).as_posix())
        draft = replace(draft, ref=f"{prefix}/{draft.ref}"[-MAX_LABEL_LENGTH:])
        candidate = replace(candidate, draft=draft, discriminator=[prefix, candidate.discriminator])
        return derive_identity(self.entity_store, candidate)

    def _flush_batch(self) -> None:
        batch = self._batch
        self._batch = _ImportBatch()
        if batch.export_lines:  # first, since they may contain a draft's tombstone
            self._store_export_lines(batch.export_lines)
        if batch.drafts:
            self._store_drafts(batch.drafts)

    def _store_drafts(self, pending_drafts: list[_PendingDraft]) -> None:
        drafts = []
        redaction_counts = Counter[str]()
        with self.begin_write() as writer:
            resolved_ids = resolve_ids(self.entity_store, [pending.identity for pending in pending_drafts])
            for pending, (memory_id, should_store) in zip(pending_drafts, resolved_ids, strict=True):
                candidate = pending.identity.candidate
                session_name = candidate.draft.session or ""
                # The id derives from the session's first memory: a file that grew continues it, and no other joins it.
                if session_name and session_name not in pending.session_ids:
                    pending.session_ids[session_name] = self.entity_store.derive_id("session", session_name, memory_id)
                if should_store:
                    drafts.append(
                        replace(candidate.draft, id=memory_id, session_id=pending.session_ids.get(session_name))
                    )
                    redaction_counts[memory_id] += candidate.redaction_count
            result = store_drafts(writer, drafts)
        self._count_memories(len(result.memories), len(pending_drafts))
        self.result.redacted += result.redaction_count + sum(redaction_counts[memory.id] for memory in result.memories)

    def _store_export_lines(self, lines: list[_PendingExportLine]) -> None:
        entries = [entry for line in lines for entry in line.entries]
        memory_ids = {entry.memory.id for entry in entries if entry.memory}
        unfiltered_store = self.entity_store.without_audience_filter()
        try:
            with self.begin_write() as writer:
                missing_ids = memory_ids - unfiltered_store.get_memories(memory_ids).keys()
                writer.receive_entries(entries)
                self._count_memories(len(unfiltered_store.get_memories(missing_ids)), len(memory_ids))
        except InvalidInputError as error:
            if len(lines) == 1:
                self._record_skip(SkippedInput(escape_path(str(lines[0].file.path)), lines[0].line_number, str(error)))
            else:
                for line in lines:  # isolate the invalid one
                    self._store_export_lines([line])

    def _count_memories(self, added_count: int, total_count: int) -> None:
        self.result.added += added_count
        self.result.repeated += total_count - added_count

    def _record_skip(self, skip: SkippedInput) -> None:
        self.result.skipped += 1
        if len(self.result.skips) < MAX_REPORTED_SKIPS:
            self.result.skips.append(skip)
