"""The SQL of the `connect` step."""

from animawake.review.proposals import PROPOSAL_RECORD, ProposalRecord
from animawake.settings import ChangeKind
from animawake.store import tables
from animawake.store.entity_store import EntityStore


def list_connection_proposals(entity_store: EntityStore, limit: int) -> list[ProposalRecord]:
    """Return those of any status, newest first."""
    is_connection = tables.records.c.body["kind"].as_string() == ChangeKind.CONNECTION
    return entity_store.select_records(PROPOSAL_RECORD, is_connection, limit=limit)
