"""One entity's dreams."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from animawake.dream import runs
from animawake.dream.pipeline import SCOPES
from animawake.dream.queue import Runner
from animawake.dream.runner import NO_CALLBACKS, DreamCallbacks, preview_dream
from animawake.dream.runs import Dream, DreamRequest
from animawake.dream.undo import undo_dream
from animawake.errors import InvalidInputError, NotFoundError, PermissionDeniedError, RemedyAction
from animawake.memory.authorization import require_all_audiences, require_person
from animawake.memory.context import EntityContext
from animawake.review.decisions import set_proposal_status
from animawake.review.history import DreamChange, list_dream_changes
from animawake.review.policy import validate_profile
from animawake.review.proposals import PROPOSAL_RECORD, Proposal, ProposalStatus, build_proposals
from animawake.review.undo import UndoResult
from animawake.store.enums import Actor
from animawake.store.fields import PAUSED_FIELD
from animawake.store.record_types import ENTITY_RECORD_ID
from animawake.text.redaction import redact_json


class DreamDetail(Dream):
    changes: list[DreamChange]
    proposals: list[Proposal]


class DreamHost(Protocol):
    """What runs dreams: this device, or the server."""

    @property
    def runner(self) -> Runner: ...

    def trigger_dream(self, entity_context: EntityContext, request: DreamRequest, /) -> Dream: ...

    def cancel_dream(self, entity_context: EntityContext, dream_id: str, actor: Actor, /) -> Dream: ...

    def run_dream(
        self, entity_context: EntityContext, request: DreamRequest, callbacks: DreamCallbacks, /
    ) -> Dream: ...

    def reap_dead_dreams(self) -> bool: ...

    def refresh_remote_dreams(self) -> None:
        """Fetch the state of dreams that run on other hosts, with a short timeout."""


@dataclass(frozen=True)
class DreamsApi:
    entity_context: EntityContext
    host: DreamHost

    def run_dream(
        self,
        *,
        preview: bool = False,
        only: Sequence[str] | None = None,
        scope: str | None = None,
        focus: str | None = None,
        authority: str | None = None,
        watcher: DreamCallbacks = NO_CALLBACKS,
    ) -> Dream:
        """Run a dream in this process, and return when it has ended.

        `only` and `scope` select steps, and `authority` names a lower profile for this run. A `preview` changes
        nothing and isn't stored, so it is returned as a `DreamDetail`.
        """
        validate_profile(authority)
        require_all_audiences(self.entity_context, "a running dream")
        if scope and scope not in SCOPES:
            raise InvalidInputError(f"There is no scope {scope[:40]!r}", f"choose from {', '.join(SCOPES)}")
        step_names = [*(only or ()), *SCOPES.get(scope or "", ())]
        request = DreamRequest(only=step_names or None, focus=redact_json(focus)[0], authority=authority)
        if preview:
            return _build_detail(*preview_dream(self.entity_context, self.host.runner, request, watcher))
        return self.host.run_dream(self.entity_context, request, watcher)

    def trigger(self) -> Dream:
        """Queue a dream, and return without waiting for it."""
        if self.entity_context.entity_store.is_paused():
            raise PermissionDeniedError(
                f"Dreaming is paused for the entity {self.entity_context.name!r}",
                "a person can resume it with `animawake dream resume`",
                action=RemedyAction.RESUME_DREAMING,
            )
        return self.host.trigger_dream(self.entity_context, DreamRequest())

    def cancel(self, id: str | None = None) -> Dream:  # noqa: A002 - a public parameter name
        """Cancel the dream `id`, or the latest one if it is active."""
        self.host.refresh_remote_dreams()
        dream = self.get_dream(id) if id else self.get_latest()
        if not dream or not (id or dream.is_active):
            raise NotFoundError(
                f"No dream is queued or running for {self.entity_context.name!r}, so there is nothing to cancel"
            )
        return self._filter_journal(self.host.cancel_dream(self.entity_context, dream.id, self.entity_context.actor))

    def get_latest(self) -> Dream | None:
        self.host.reap_dead_dreams()
        dream = runs.get_latest_dream(self.entity_context.entity_store)
        return self._filter_journal(dream) if dream else None

    def get_dream(self, dream_id: str) -> Dream:
        self.host.reap_dead_dreams()
        return self._filter_journal(runs.get_dream(self.entity_context.entity_store, dream_id))

    def get_detail(self, dream_id: str) -> DreamDetail:
        require_all_audiences(self.entity_context, "what a dream changed")
        return _build_detail(self.get_dream(dream_id), self.entity_context)

    def list_changes(self, dream_id: str, limit: int | None = None, offset: int | None = None) -> Sequence[DreamChange]:
        require_all_audiences(self.entity_context, "what a dream changed")
        return list_dream_changes(self.entity_context.entity_store, self.get_dream(dream_id).id, limit, offset)

    def undo(self, id: str, change: str | None = None) -> UndoResult:  # noqa: A002 - a public parameter name
        """Revert a dream, or only its change with the id `change`. Later edits stay, and no dream repeats it."""
        require_person(self.entity_context.actor, "undo a dream")
        self.host.reap_dead_dreams()
        return undo_dream(self.entity_context, id, change)

    def pause_dreaming(self) -> None:
        """Stop scheduled and triggered dreams on every store. `run_dream` still works."""
        require_person(self.entity_context.actor, "pause dreaming")
        with self.entity_context.begin_write() as writer:
            writer.set_field(ENTITY_RECORD_ID, PAUSED_FIELD, True)

    def resume_dreaming(self) -> None:
        """End a pause, and allow again any kind of change that failed verification."""
        require_person(self.entity_context.actor, "resume dreaming")
        entity_store = self.entity_context.entity_store
        with self.entity_context.begin_write() as writer:
            writer.set_field(ENTITY_RECORD_ID, PAUSED_FIELD, None)
            failed_records = entity_store.list_records(PROPOSAL_RECORD, status=ProposalStatus.FAILED)
            set_proposal_status(entity_store, [record.id for record in failed_records], ProposalStatus.WITHDRAWN)

    def list(self, limit: int | None = None, offset: int | None = None) -> list[Dream]:
        """Return the dreams and the missed nights, newest first."""
        self.host.reap_dead_dreams()
        dreams = runs.list_dreams(self.entity_context.entity_store, limit=limit, offset=offset)
        return [self._filter_journal(dream) for dream in dreams]

    def _filter_journal(self, dream: Dream) -> Dream:
        """Omit the journal and its sources' ids if the caller can't read all of those sources."""
        if self.entity_context.entity_store.find_hidden_ids(dream.journal_sources):
            return dream.model_copy(update={"journal": None, "journal_sources": []})
        return dream


def _build_detail(dream: Dream, entity_context: EntityContext) -> DreamDetail:
    entity_store = entity_context.entity_store
    changes = list_dream_changes(entity_store, dream.id)
    proposal_ids = (change.subject for change in changes if change.id == change.subject)
    records = entity_store.get_records_of_type(PROPOSAL_RECORD, proposal_ids)
    return DreamDetail(
        **vars(dream), changes=changes, proposals=build_proposals(entity_context, list(records.values()))
    )
