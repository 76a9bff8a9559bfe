"""The sources that this device reads for an entity: notes directories, and those that the `gaps` step queries."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import batched
from pathlib import Path

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from animawake import credentials, settings
from animawake.api.arguments import parse_enum
from animawake.api.source_locations import SourceKind, format_location, infer_source_kind, parse_location
from animawake.dream.local_keys import CHECKPOINT_KEY, SOURCE_PAUSE_KEY, UNSAFE_REPAIRS_KEY
from animawake.errors import AnimawakeError, ConflictError, InvalidInputError, NotFoundError, Problem, RemedyAction
from animawake.memory.context import EntityContext
from animawake.review import decisions, proposals
from animawake.review.file_effects import EditFiles
from animawake.review.proposals import ProposalStatus
from animawake.settings import AnySource, NotesSource
from animawake.sources.configured import get_configured_sources, get_secret_names
from animawake.sources.connectors.base import ReadBudget
from animawake.sources.notes import exclusion, mirror, scanner
from animawake.sources.notes.ignore import find_unmatched_patterns
from animawake.sources.notes.linter import LintIssue
from animawake.store.enums import Actor, MemoryStatus
from animawake.store.note_state import get_listing_key
from animawake.store.writer import begin_write

_SOURCE_ADAPTER: TypeAdapter[AnySource] = TypeAdapter(AnySource)
_NOTES_PER_TRANSACTION = 100


class SourceInfo(BaseModel):
    name: str
    kind: str
    where: str
    repairs: bool


class AddedSource(SourceInfo):
    unmatched_patterns: list[str] = []  # those of `ignore` that match no file or directory


class SourceCheckResult(SourceInfo):
    problem: str | None = None  # why it can't be read
    problem_detail: Problem | None = Field(None, exclude=True)
    notes: int | None = None  # a count
    findings: list[LintIssue] = []


@dataclass(frozen=True)
class SourcesApi:
    entity_context: EntityContext

    def add_source(
        self,
        where: str | os.PathLike[str],
        *,
        kind: SourceKind | str | None = None,
        name: str | None = None,
        repairs: bool = False,
        ignore: Sequence[str] = (),
        secret: str | None = None,
        api: str | None = None,
    ) -> AddedSource:
        """Add a directory, a repository or a database. Adding it again sets `repairs`, and extends `ignore`."""
        kind = parse_enum(SourceKind, kind.lower(), "source kind") if kind else infer_source_kind(str(where))
        if (repairs or ignore) and kind != SourceKind.NOTES:
            raise InvalidInputError(f"A source of the kind {kind} takes neither `repairs` nor `ignore`", "omit them")
        location = parse_location(kind, str(where).strip(), api)
        source = self._validate_source({"kind": kind.value, **location.settings})
        if existing_name := self._find_existing_name(source):
            name = existing_name
            source = self._validate_source(_dump_source(self._get_source(name)) | location.settings)
        else:
            name = self._choose_name(name, location.suggested_name)
            self._require_no_overlap(source)
        if isinstance(source, NotesSource):
            earlier_patterns = [pattern for pattern in source.ignore if pattern not in ignore]
            patterns = [*earlier_patterns, *dict.fromkeys(ignore)]  # the last pattern that matches wins
            source = self._validate_source(_dump_source(source) | {"repairs": repairs, "ignore": patterns})
        else:
            secret = secret or location.password
            self._check_connection(name, source, secret)
            if secret:
                credentials.store_secret(self.entity_context.home, *get_secret_names(name), secret)
        settings.update_settings(self.entity_context.home, "sources", **{name: _dump_source(source)})
        result = AddedSource(**vars(_build_source_info(name, source)))
        if isinstance(source, NotesSource) and ignore:
            entity_store = self.entity_context.entity_store
            exclusion.archive_ignored_notes(entity_store, name, source, partial(begin_write, entity_store, Actor.DREAM))
            root_directory = scanner.get_root_directory(source)
            result.unmatched_patterns = find_unmatched_patterns(root_directory, ignore, scanner.MAX_FILES)
        return result

    def remove_source(self, name: str) -> SourceInfo:
        """Remove a source. A directory's memories are archived until it is added again; no file changes."""
        source = self._get_source(name)
        settings.update_settings(self.entity_context.home, "sources", **{name: None})
        self._clear_local_state(name)
        self._withdraw_repairs(name)
        self._archive_notes(name)
        if not isinstance(source, NotesSource):
            keyring_entry, _ = get_secret_names(name)
            credentials.delete_secret(self.entity_context.home, keyring_entry, f"{name} is removed")
        return _build_source_info(name, source)

    def check_sources(self, name: str | None = None) -> Sequence[SourceCheckResult]:
        """Check that each source, or only `name`, can be read, and lint each notes directory."""
        sources = {name: self._get_source(name)} if name else self._get_sources()
        return [self._check_source(source_name, source) for source_name, source in sources.items()]

    def list(self) -> Sequence[SourceInfo]:
        return [_build_source_info(name, source) for name, source in self._get_sources().items()]

    def _get_sources(self) -> dict[str, AnySource]:
        names = get_configured_sources(self.entity_context, settings.Source)
        return {name: source for name, source in self.entity_context.settings.sources.items() if name in names}

    def _get_source(self, name: str) -> AnySource:
        if source := self._get_sources().get(name):
            return source
        raise NotFoundError(
            f"There is no source named {name[:64]!r}",
            "`animawake source list` shows the names",
            action=RemedyAction.CONFIGURE_SOURCES,
        )

    def _validate_source(self, values: Mapping[str, object]) -> AnySource:
        try:
            return _SOURCE_ADAPTER.validate_python({**values, "entity": self.entity_context.name})
        except ValidationError:  # `repository` is the only location with a pattern
            raise InvalidInputError("That is no GitHub repository", "give its URL, or `owner/name`") from None

    def _find_existing_name(self, new_source: AnySource) -> str | None:
        for name, source in self._get_sources().items():
            if (source.kind, format_location(source)) == (new_source.kind, format_location(new_source)):
                return name
        return None

    def _choose_name(self, requested_name: str | None, suggested_name: str) -> str:
        """Return a name whose environment variable is not that of any entity's source."""
        used_variables = {get_secret_names(name)[1] for name in self.entity_context.settings.sources}
        if requested_name:
            if not re.fullmatch(r"[\w.-]{1,64}", requested_name):
                raise InvalidInputError(
                    f"The source name {requested_name[:64]!r} is invalid",
                    "use 1 to 64 letters, digits, dots, dashes or underscores",
                )
            if get_secret_names(requested_name)[1] in used_variables:
                raise ConflictError(f"There is already a source named {requested_name!r}", "choose another name")
            return requested_name
        base_name = re.sub(r"\W+", "-", suggested_name).strip("-").lower()[:50] or "source"
        candidates = [base_name, *(f"{base_name}-{number}" for number in range(2, len(used_variables) + 3))]
        return next(name for name in candidates if get_secret_names(name)[1] not in used_variables)

    def _require_no_overlap(self, new_source: AnySource) -> None:
        if not isinstance(new_source, NotesSource):
            return
        new_path = Path(format_location(new_source))
        for name, source in get_configured_sources(self.entity_context, NotesSource).items():
            path = source.path.expanduser().resolve()
            if new_path.is_relative_to(path) or path.is_relative_to(new_path):
                raise ConflictError(f"{new_path} overlaps the source {name!r}", "remove that source first")

    def _check_connection(self, name: str, source: AnySource, secret: str | None = None) -> None:
        from animawake.sources.connectors.factory import create_connector

        create_connector(self.entity_context.home, name, source, ReadBudget(), secret).check_connection()

    def _check_source(self, name: str, source: AnySource) -> SourceCheckResult:
        result = SourceCheckResult(**vars(_build_source_info(name, source)))
        try:
            if isinstance(source, NotesSource):
                linter = mirror.create_linter(self.entity_context.entity_store, name, source)
                result.findings = [*linter.find_issues()]
                result.notes = len(linter.pages)
            else:
                self._check_connection(name, source)
        except AnimawakeError as error:
            result.problem = str(error)
            result.problem_detail = error.problem
        return result

    def _clear_local_state(self, name: str) -> None:
        local_state = self.entity_context.entity_store.local_state
        with local_state.database.begin_transaction():
            local_state.set_value(get_listing_key(name), None)
            local_state.set_value(UNSAFE_REPAIRS_KEY.with_suffix(name), None)
            local_state.set_value(CHECKPOINT_KEY.with_suffix(f"gaps:{name}"), None)
            local_state.set_value(SOURCE_PAUSE_KEY.with_suffix(name), None)

    def _withdraw_repairs(self, name: str) -> None:
        entity_store = self.entity_context.entity_store
        for record in proposals.list_waiting_proposals(entity_store):
            plan = proposals.load_verified_plan(record)
            if plan and any(isinstance(effect, EditFiles) and effect.source == name for effect in plan.effects):
                decisions.set_proposal_status(entity_store, [record.id], ProposalStatus.WITHDRAWN)

    def _archive_notes(self, name: str) -> None:
        entity_store = self.entity_context.entity_store
        notes_mirror = mirror.NotesMirror(entity_store, name)
        for paths in batched(list(notes_mirror.stored_chunks), _NOTES_PER_TRANSACTION):
            with begin_write(entity_store, Actor.DREAM) as writer:  # `gather` restores only what a dream archived
                notes_mirror.hide_notes(writer, dict.fromkeys(paths), MemoryStatus.ARCHIVED)


def _dump_source(source: AnySource) -> dict[str, object]:
    """Return the table `[sources.NAME]`."""
    return {"kind": source.kind, **source.model_dump(mode="json", exclude_defaults=True)}


def _build_source_info(name: str, source: AnySource) -> SourceInfo:
    has_repairs = isinstance(source, NotesSource) and source.repairs
    return SourceInfo(name=name, kind=source.kind, where=format_location(source), repairs=has_repairs)
