"""With a language model: read each idle session, one excerpt at a time, and propose what is worth keeping."""

from animawake.dream import proposer
from animawake.dream.context import StepContext, StepSkippedError
from animawake.dream.counters import StepCounter, StepCounters
from animawake.dream.llm.session import use_llm
from animawake.dream.steps.extract.reader import SessionReader
from animawake.memory.sessions import get_last_activity
from animawake.models.llm.errors import LlmBudgetExceededError, LlmError
from animawake.settings import ChangeKind
from animawake.store.enums import MemoryKind
from animawake.store.keys import LocalKey

DUE_SESSIONS_KEY = LocalKey[dict[str, int]]("extract:due")  # the failure count of each session that may be unread
PROPOSED_KINDS = (ChangeKind.FACT, ChangeKind.AMENDMENT, ChangeKind.LESSON, ChangeKind.RULE)
MAX_FAILED_SESSIONS = 2  # per dream


def run_step(context: StepContext) -> StepCounters:
    with use_llm(context) as client:
        if not any(proposer.is_kind_enabled(context, kind) for kind in PROPOSED_KINDS):
            raise StepSkippedError("The policy is `off` for all that it could propose")
        reader = SessionReader(context, client)
        reader.resume_pending_plans()
        due_sessions = _refresh_due_sessions(context)
        errors: list[LlmError] = []
        try:
            for index, session_id in enumerate(list(due_sessions)):
                context.report_progress(index, len(due_sessions))
                if len(errors) >= MAX_FAILED_SESSIONS or not reader.can_continue():
                    break
                try:
                    if reader.read_session(session_id):
                        del due_sessions[session_id]
                except LlmError as error:
                    if error.is_outage:
                        raise
                    errors.append(error)
                    due_sessions[session_id] += 1
        except LlmBudgetExceededError:
            if not reader.has_read_messages:
                raise
        finally:
            context.counters[StepCounter.SESSIONS_STILL_DUE] = len(due_sessions)
            context.counters[StepCounter.PLANS_HELD] = len(reader.held_plans)
            context.set_local_value(DUE_SESSIONS_KEY, due_sessions)
        if errors:
            raise errors[0]
    return {StepCounter.MESSAGES_READ: 0}  # shown even if `context.counters` has none


def _refresh_due_sessions(context: StepContext) -> dict[str, int]:
    """Return each due session's failure count: newest first, but failing sessions last, so that they block no other."""
    failure_counts = context.entity_store.local_state.get_value(DUE_SESSIONS_KEY) or {}
    for batch in context.iter_new_memories(MemoryKind.TRACE):
        failure_counts = {trace.session_id: 0 for trace in batch if trace.session_id} | failure_counts
        context.set_local_value(DUE_SESSIONS_KEY, failure_counts)
    last_activity = get_last_activity(context.entity_store, failure_counts)
    session_ids = sorted(
        last_activity, key=lambda session_id: (failure_counts[session_id], -last_activity[session_id].timestamp())
    )
    return {session_id: failure_counts[session_id] for session_id in session_ids}
