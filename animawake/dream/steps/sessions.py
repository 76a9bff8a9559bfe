"""Step 6: close the sessions that have been idle for six hours, with the time of their last activity."""

from datetime import timedelta

from animawake import clock
from animawake.dream.context import StepContext
from animawake.dream.counters import StepCounter, StepCounters
from animawake.memory import sessions
from animawake.store.enums import RecordStatus
from animawake.store.fields import RECORD_STATUS_FIELD
from animawake.store.record_types import SESSION_RECORD

IDLE_TIMEOUT = timedelta(hours=6)


def run_step(context: StepContext) -> StepCounters:
    _reopen_resumed_sessions(context)
    closed_count = 0
    open_sessions = context.entity_store.list_records(SESSION_RECORD, status=RecordStatus.CURRENT)
    for batch in context.iter_batches(open_sessions, 500):
        with context.begin_write() as writer:
            last_activity = {session.id: session.at for session in batch}
            last_activity |= sessions.get_last_activity(context.entity_store, last_activity)
            end_times = {session_id: at for session_id, at in last_activity.items() if clock.now() - at >= IDLE_TIMEOUT}
            closed_count += sessions.close_sessions(writer, end_times)
    return {StepCounter.SESSIONS_CLOSED: closed_count}


def _reopen_resumed_sessions(context: StepContext) -> None:
    """Reopen each session that has a new memory, as happens when a transcript is resumed."""
    for batch in context.iter_new_memories(batch_size=5000):
        records = context.entity_store.get_records(memory.session_id for memory in batch if memory.session_id)
        with context.begin_write() as writer:
            writer.set_fields(RECORD_STATUS_FIELD.create_edit(session_id, None) for session_id in records)
