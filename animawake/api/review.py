"""One entity's proposals, the history of its memories, and the policies that govern changes to them."""

# ruff: noqa: A002 - `id` is a documented parameter name

from dataclasses import dataclass

from pydantic import BaseModel

from animawake.dream.undo import undo_proposal
from animawake.errors import InvalidInputError
from animawake.memory.authorization import require_all_audiences, require_person
from animawake.memory.context import EntityContext
from animawake.review import decisions, policy, proposals
from animawake.review.history import MemoryHistory, build_memory_history
from animawake.review.proposals import PROPOSAL_RECORD, Proposal, ProposalStatus
from animawake.review.undo import UndoResult
from animawake.settings import ChangeKind, Policy

ALL_STATUSES = "all"
# The kinds of change that can hide a memory.
HIDING_CHANGE_KINDS = (ChangeKind.MERGE, ChangeKind.CONFLICT, ChangeKind.AMENDMENT, ChangeKind.COMPACTION)


class Permission(BaseModel):
    kind: ChangeKind
    policy: Policy
    because: str


@dataclass(frozen=True)
class ReviewApi:
    entity_context: EntityContext

    def count_waiting(self) -> int:
        """Count the waiting proposals, except those that involve a memory that the caller can't read."""
        entity_store = self.entity_context.entity_store
        if self.entity_context.audiences is None:
            return proposals.count_waiting_proposals(entity_store)
        records = proposals.list_waiting_proposals(entity_store)
        hidden_ids = entity_store.find_hidden_ids(memory_id for record in records for memory_id in record.memories)
        return sum(hidden_ids.isdisjoint(record.memories) for record in records)

    def get_proposal(self, id: str) -> Proposal:
        require_all_audiences(self.entity_context, "proposals")
        record = self.entity_context.entity_store.resolve_record(PROPOSAL_RECORD, id)
        return proposals.build_proposals(self.entity_context, [record])[0]

    def accept(self, id: str, text: str | None = None, keep: str | None = None) -> Proposal:
        """Apply a proposal. `text` replaces its new text; `keep` is the id of the one of two memories to keep."""
        require_person(self.entity_context.actor, "decide a proposal")
        decisions.accept_proposal(self.entity_context, id, text=text, keep=keep)
        return self.get_proposal(id)

    def reject(self, id: str) -> Proposal:
        require_person(self.entity_context.actor, "decide a proposal")
        decisions.reject_proposal(self.entity_context, id)
        return self.get_proposal(id)

    def undo(self, id: str) -> UndoResult:
        """Revert a proposal that was accepted or applied."""
        require_person(self.entity_context.actor, "undo a change")
        return undo_proposal(self.entity_context, id)

    def history(self, memory_id: str) -> MemoryHistory:
        require_all_audiences(self.entity_context, "a memory's history")
        entity_store = self.entity_context.entity_store
        return build_memory_history(entity_store, entity_store.resolve_memory(memory_id))

    def list_permissions(self, memory_id: str | None = None) -> list[Permission]:
        """Return the policy for each kind of change or, with `memory_id`, for each kind that could hide that memory."""
        entity_store = self.entity_context.entity_store
        decisions_by_kind = {kind: policy.get_kind_policy(self.entity_context, kind) for kind in ChangeKind}
        if memory_id is not None:
            memory = entity_store.resolve_memory(memory_id)
            decisions_by_kind = {
                kind: policy.restrict_by_memory(entity_store, decisions_by_kind[kind], memory)
                for kind in HIDING_CHANGE_KINDS
            }
        return [Permission(kind=kind, **vars(decision)) for kind, decision in decisions_by_kind.items()]

    def list(self, status: ProposalStatus | str = ProposalStatus.WAITING) -> list[Proposal]:
        """Return the waiting proposals, most useful first; or those of another `status`, or "all", newest first."""
        require_all_audiences(self.entity_context, "proposals")
        entity_store = self.entity_context.entity_store
        if status == ProposalStatus.WAITING:
            records = [
                record
                for record in proposals.list_waiting_proposals(entity_store)
                if proposals.load_applicable_plan(self.entity_context, record)
            ]
        elif status == ALL_STATUSES:
            records = entity_store.list_records(PROPOSAL_RECORD)
        elif status in ProposalStatus:
            records = entity_store.list_records(PROPOSAL_RECORD, status=status)
        else:
            raise InvalidInputError(
                f"There is no status {status[:40]!r}", f"choose from {', '.join(ProposalStatus)} or {ALL_STATUSES}"
            )
        return proposals.build_proposals(self.entity_context, records)
