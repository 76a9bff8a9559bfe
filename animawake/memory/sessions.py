"""A session is a record that memories refer to. It is open until an agent or a dream closes it."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from animawake.memory import queries
from animawake.store.entity_store import EntityStore
from animawake.store.enums import RecordStatus
from animawake.store.fields import RECORD_STATUS_FIELD
from animawake.store.items import RecordContent
from animawake.store.keys import StateKey
from animawake.store.record_types import SESSION_RECORD, NoFields, SessionBody
from animawake.store.writer import Writer

ENDED_AT_FIELD = StateKey[str]("ended_at")  # in ISO 8601


def create_session_record(
    session_id: str, name: str | None, project: str | None, started_at: datetime
) -> RecordContent[SessionBody, NoFields]:
    return SESSION_RECORD.create_record(session_id, started_at, subject=project, body={"name": name})


def get_last_activity(entity_store: EntityStore, session_ids: Iterable[str]) -> dict[str, datetime]:
    """Map each of `session_ids` that has a memory, in any audience, to the time of its latest one."""
    return queries.get_latest_memory_times(entity_store.without_audience_filter(), session_ids)


def close_sessions(writer: Writer, end_times: Mapping[str, datetime]) -> int:
    """Close the sessions in `end_times`, and return how many were open or got a different end time."""
    edits = []
    for session_id, ended_at in end_times.items():
        edits.append(RECORD_STATUS_FIELD.create_edit(session_id, RecordStatus.CLOSED))
        edits.append(ENDED_AT_FIELD.create_edit(session_id, ended_at.isoformat()))
    return len({change.subject for change in writer.set_fields(edits)})
