"""One entity's memory, with the authority of a person or of an agent."""

# ruff: noqa: A002 - `id` is a documented parameter name

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from types import EllipsisType
from typing import TYPE_CHECKING

from animawake import clock
from animawake.api.arguments import parse_enum
from animawake.api.dreams import DreamHost, DreamsApi
from animawake.dream.report import FlourishingReport, list_reports
from animawake.dream.runner import NO_CALLBACKS, DreamCallbacks
from animawake.dream.runs import Dream
from animawake.errors import InvalidInputError, PermissionDeniedError
from animawake.memory import audiences, commands, events, forgetting, sessions
from animawake.memory.authorization import require_all_audiences, require_person, resolve_write_audience
from animawake.memory.context import EntityContext
from animawake.memory.draft import Draft
from animawake.memory.siblings import SiblingView, list_sibling_views
from animawake.memory.usage import UseOutcome, create_use_record
from animawake.memory.views import MemoryView, build_memory_views
from animawake.startup.cache import get_startup_text
from animawake.startup.token_budget import StartupText
from animawake.store import fields
from animawake.store.entity_store import EntityStore
from animawake.store.enums import Actor, MemoryKind, MemoryStatus, Origin, RecordStatus
from animawake.store.filters import MemoryFilter, MemoryOrder
from animawake.store.items import generate_id
from animawake.store.keys import StateKey
from animawake.store.record_types import ENTITY_RECORD_ID, SESSION_RECORD
from animawake.text.redaction import redact_json

if TYPE_CHECKING:
    from animawake.api.graph import GraphApi
    from animawake.api.review import ReviewApi
    from animawake.api.sharing import SharingApi
    from animawake.api.sources import SourcesApi
    from animawake.api.transfer import TransferApi
    from animawake.search.engine import SearchResponse

type TimeArgument = str | date | None  # as `clock.parse_time` reads it

SUMMARY_SALIENCE = 0.95
_STORABLE_KINDS = (MemoryKind.FACT, MemoryKind.TRACE, MemoryKind.INSIGHT, MemoryKind.OBSERVATION)  # without a dream


class RememberResult(MemoryView):
    redacted: int  # the count of secrets that were redacted from it


@dataclass(frozen=True)
class Entity:
    """An `id` may be a prefix of six characters or more. Kinds, statuses, origins and outcomes may be plain strings."""

    entity_context: EntityContext
    host: DreamHost

    @property
    def name(self) -> str:
        return self.entity_context.name

    @property
    def actor(self) -> Actor:
        return self.entity_context.actor

    @property
    def _entity_store(self) -> EntityStore:
        return self.entity_context.entity_store

    @property
    def dreams(self) -> DreamsApi:
        return DreamsApi(self.entity_context, self.host)

    @property
    def review(self) -> ReviewApi:
        from animawake.api.review import ReviewApi

        return ReviewApi(self.entity_context)

    @property
    def transfer(self) -> TransferApi:
        from animawake.api.transfer import TransferApi

        require_all_audiences(self.entity_context, "an export")
        return TransferApi(self.entity_context)

    @property
    def sources(self) -> SourcesApi:
        from animawake.api.sources import SourcesApi

        require_person(self.actor, "see or change the sources")
        return SourcesApi(self.entity_context)

    @property
    def graph(self) -> GraphApi:
        from animawake.api.graph import GraphApi

        return GraphApi(self.entity_context)

    @property
    def sharing(self) -> SharingApi:
        from animawake.api.sharing import SharingApi

        require_person(self.actor, "share a memory")
        return SharingApi(self.entity_context)

    def as_agent(self, audience: str | None = None) -> Entity:
        """Return this entity with an agent's authority. What it stores is private to `audience`, if one is given.

        An agent can't forget, decide a proposal, hide a pinned memory, or read another audience's memories.
        """
        agent_audiences = frozenset() if audience is None else frozenset([audiences.normalize_audience(audience)])
        if self.actor != Actor.AGENT:
            return Entity(self.entity_context.as_agent(agent_audiences), self.host)
        if agent_audiences and agent_audiences != self.entity_context.audiences:
            raise PermissionDeniedError(
                f"An agent can't change its audience to {audience!r:.42}", "call `as_agent` on the person's entity"
            )
        return self

    def remember(
        self,
        text: str,
        kind: MemoryKind | str = MemoryKind.FACT,
        *,
        tags: Sequence[str] = (),
        at: TimeArgument = None,
        pinned: bool = False,
        supersedes: str | None = None,
        project: str | None = None,
        lesson: str | None = None,
        about: str | None = None,
        audience: str | None = None,
        speaker: str | None = None,
        session: str | None = None,
        session_id: str | None = None,
        ref: str | None = None,
        origin: Origin | str | None = None,
        evidence: Sequence[str] = (),
        details: Mapping[str, object] | None = None,
        id: str | None = None,
    ) -> RememberResult:
        """Store a memory. `Draft` describes the keywords; `origin` defaults to the caller's own."""
        if pinned:
            require_person(self.actor, "pin a memory")
        if self.entity_context.audiences is not None:
            audience = resolve_write_audience(self.entity_context, audience)
        draft = Draft(
            text=text,
            kind=parse_enum(MemoryKind, kind, "kind", suggestions=_STORABLE_KINDS),
            origin=parse_enum(Origin, origin or self.actor, "origin"),
            id=id,
            at=clock.parse_time(at),
            ref=ref,
            session=session,
            session_id=session_id,
            speaker=speaker,
            project=project,
            lesson=lesson,
            about=about,
            audience=audience,
            tags=(tags,) if isinstance(tags, str) else tuple(tags),
            pinned=pinned,
            supersedes=supersedes,
            evidence=tuple(evidence),
            details=dict(details or {}),
        )
        if supersedes and self.entity_context.audiences is not None:
            self._entity_store.resolve_memory(supersedes)  # raises NotFoundError for another audience's memory
        with self.entity_context.begin_write() as writer:
            result = commands.store_drafts(writer, [draft])
            if not result.memories:
                raise InvalidInputError("That memory is already stored, or was forgotten")
            return RememberResult(**vars(self.memory(result.memories[0].id)), redacted=result.redaction_count)

    def edit(self, id: str, text: str) -> RememberResult:
        """Store `text` as a new memory of the same kind, which supersedes the memory `id`."""
        original = self.memory(id)
        return self.remember(
            text,
            original.kind,
            supersedes=original.id,
            at=original.at if original.kind == MemoryKind.TRACE else None,
            project=original.project,
            lesson=original.lesson,
            speaker=original.speaker,
            session=original.session,
            session_id=original.session_id,
        )

    def search(
        self,
        query: str,
        limit: int = 10,
        *,
        kind: MemoryKind | str | None = None,
        tag: str | None = None,
        project: str | None = None,
        near_project: str | None = None,
        since: TimeArgument = None,
        until: TimeArgument = None,
        as_of: TimeArgument = None,
    ) -> SearchResponse:
        """Search by meaning, words and time. `project` filters, and `near_project` only raises the rank."""
        from animawake.search.engine import SearchQuery, search_memories

        search_query = SearchQuery(
            text=query,
            limit=limit,
            kind=kind,
            tag=tag,
            project=project,
            near_project=near_project,
            since=clock.parse_time(since),
            until=clock.parse_time(until, last=True),
            as_of=clock.parse_time(as_of, last=True),
        )
        return search_memories(self.entity_context, search_query)

    def startup(self, budget: int | None = None, project: str | None = None) -> StartupText:
        """Return the text that an agent starts a session with, in at most `budget` tokens."""
        return get_startup_text(self.entity_context, budget, project)

    def dream(
        self,
        *,
        preview: bool = False,
        only: Sequence[str] | None = None,
        scope: str | None = None,
        focus: str | None = None,
        authority: str | None = None,
        watcher: DreamCallbacks = NO_CALLBACKS,
    ) -> Dream:
        """Run a dream in this process, as `DreamsApi.run_dream` does."""
        return self.dreams.run_dream(
            preview=preview, only=only, scope=scope, focus=focus, authority=authority, watcher=watcher
        )

    def memory(self, id: str) -> MemoryView:
        return build_memory_views(self._entity_store, [self._entity_store.resolve_memory(id)])[0]

    def memories(
        self,
        kind: MemoryKind | str | None = None,
        status: MemoryStatus | str = MemoryStatus.CURRENT,
        *,
        limit: int | None = None,
        offset: int | None = None,
    ) -> list[MemoryView]:
        """List the memories, newest first."""
        memory_filter = MemoryFilter(
            status=parse_enum(MemoryStatus, status, "status"),
            kinds=[parse_enum(MemoryKind, kind, "kind")] if kind else None,
        )
        memories = self._entity_store.list_memories(memory_filter, order=MemoryOrder.NEWEST, limit=limit, offset=offset)
        return build_memory_views(self._entity_store, memories)

    def list_reports(self, limit: int | None = None, offset: int | None = None) -> list[FlourishingReport]:
        """Return the flourishing reports, newest first."""
        require_all_audiences(self.entity_context, "the reports")
        return list_reports(self._entity_store, limit, offset)

    def list_sibling_views(self) -> list[SiblingView]:
        return list_sibling_views(self.entity_context)

    def pin(self, id: str, pinned: bool = True) -> MemoryView:
        """Keep a memory in the startup text. Pinning outside text also accepts it."""
        require_person(self.actor, "pin or unpin a memory")
        with self.entity_context.begin_write() as writer:
            memory = self._entity_store.resolve_memory(id)
            writer.set_field(memory.id, fields.PINNED_FIELD, pinned or None)
            if pinned and not memory.is_trusted:
                writer.set_field(memory.id, fields.ACCEPTED_FIELD, True)
        return self.memory(id)

    def retract(self, id: str) -> MemoryView:
        with self.entity_context.begin_write() as writer:
            commands.retract_memory(writer, self._entity_store.resolve_memory(id))
            return self.memory(id)

    def set_event(
        self,
        id: str,
        *,
        state: str | None = None,
        since: datetime | str | None = None,
        ends_on: date | str | EllipsisType | None = ...,
        open_work: bool | None = None,
        keep_details: bool | None = None,
    ) -> MemoryView:
        """Make a memory an event, or update its event. Omitted values stay; `ends_on=None` clears the date."""
        arguments = {"state": state, "since": since, "open_work": open_work, "keep_details": keep_details}
        updates: dict[str, object] = {name: value for name, value in arguments.items() if value is not None}
        if ends_on is not ...:
            updates["ends_on"] = ends_on
        with self.entity_context.begin_write() as writer:
            memory = self.memory(id)
            if self.entity_context.audiences and not memory.audiences:
                raise PermissionDeniedError(
                    f"Other audiences read the memory {memory.id[:8]} too", "ask a person to change its event"
                )
            event = events.update_event(memory.event, updates)
            writer.set_field(memory.id, events.EVENT_FIELD, event.model_dump(mode="json"))
        return self.memory(id)

    def restore(self, id: str) -> MemoryView:
        """Make a retracted, superseded or merged memory current again."""
        require_person(self.actor, "restore a memory")
        with self.entity_context.begin_write() as writer:
            writer.set_field(self._entity_store.resolve_memory(id).id, fields.MEMORY_STATUS_FIELD, None)
        return self.memory(id)

    def forget(self, id: str, *, keep_versions: bool = False) -> int:
        """Permanently erase a memory, its versions and the memories derived from them, and return their count."""
        require_person(self.actor, "forget a memory")
        return len(forgetting.forget_memory(self._entity_store, id, keep_versions=keep_versions))

    def preview_forget(self, id: str, *, keep_versions: bool = False) -> list[forgetting.AffectedMemory]:
        """Return the memories that `forget` would erase, starting with the requested one. Nothing changes."""
        require_person(self.actor, "forget a memory")
        return forgetting.preview_forget(self._entity_store, id, keep_versions=keep_versions)

    def record_use(self, ids: Iterable[str], outcome: UseOutcome | str = UseOutcome.USE) -> None:
        outcome = parse_enum(UseOutcome, outcome, "outcome")
        with self.entity_context.begin_write() as writer:
            memory_ids = [self._entity_store.resolve_memory(id_prefix).id for id_prefix in ids]
            writer.add_items([create_use_record(memory_ids, outcome)])

    def open_session(self, project: str | None = None) -> str:
        """Return the `session_id` to pass to `remember`."""
        with self.entity_context.begin_write() as writer:
            [record] = writer.add_items([sessions.create_session_record(generate_id(), None, project, clock.now())])
        return record.id

    def close_session(self, id: str, summary: str | None = None) -> None:
        """Close a session. `summary` comes first in its entry in the startup text."""
        with self.entity_context.begin_write() as writer:
            session = self._entity_store.resolve_record(SESSION_RECORD, id)
            if summary:
                trace = self.remember(summary, MemoryKind.TRACE, session_id=session.id, project=session.subject)
                writer.set_field(trace.id, fields.SALIENCE_FIELD, SUMMARY_SALIENCE)
            sessions.close_sessions(writer, {session.id: clock.now()})

    def set_description(self, description: str | None) -> None:
        """Set the text that opens the entity's startup text."""
        redacted_text = redact_json(description[: commands.MAX_LABEL_LENGTH])[0] if description else None
        self._set_entity_field(fields.DESCRIPTION_FIELD, redacted_text)

    def set_archived(self, archived: bool = True) -> None:
        """Archive or reactivate the entity. An archived entity keeps its memory, and has no dreams."""
        self._set_entity_field(fields.RECORD_STATUS_FIELD, RecordStatus.ARCHIVED if archived else None)

    def _set_entity_field[T](self, key: StateKey[T], value: T | None) -> None:
        require_person(self.actor, "change an entity")
        with self.entity_context.begin_write() as writer:
            writer.set_field(ENTITY_RECORD_ID, key, value)
