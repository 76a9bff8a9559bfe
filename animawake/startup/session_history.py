"""The startup text's history section: the highlights of the latest sessions, and the milestones before them."""

from collections import defaultdict

from animawake import clock
from animawake.nlp.summary import summarize_text
from animawake.startup import queries
from animawake.startup.queries import DEFAULT_SALIENCE, USER_SPEAKER
from animawake.startup.token_budget import LONG_LINE_LENGTH, StartupLine, escape_line, format_project_name
from animawake.store.entity_store import EntityStore
from animawake.store.items import Memory

MIN_SALIENCE = 0.27  # below it, a trace is small talk
MILESTONE_SALIENCE = 0.66
SUMMARY_SALIENCE = 0.9  # above it, a trace with no speaker is already a summary
MAX_GROUP_TRACES = 3  # of one session or day
PRIORITY_GROUP_COUNT = 3  # the newest groups outrank older milestones, which outrank the other groups
ROLE_LABELS = {"assistant": "You", USER_SPEAKER: "The user"}


def build_history_lines(entity_store: EntityStore, project: str | None, row_limit: int) -> list[StartupLine]:
    """Return the lines, most important first."""
    groups = []
    for traces in _load_trace_groups(entity_store, project, row_limit):
        if highlights := [trace for trace in traces if _is_highlight(trace)][:MAX_GROUP_TRACES]:
            groups.append(highlights)
    groups.sort(key=lambda traces: traces[0].at, reverse=True)

    ranked_lines = []
    for group_index, traces in enumerate(groups):
        heading = _format_heading(traces[0])
        chronological = sorted(traces, key=lambda trace: (trace.at, trace.recorded_at, trace.position))
        for trace in traces:
            display_order = group_index * MAX_GROUP_TRACES + chronological.index(trace)
            is_milestone = _get_salience(trace) >= MILESTONE_SALIENCE
            rank = min(group_index, PRIORITY_GROUP_COUNT - 0.5) if is_milestone else group_index
            ranked_lines.append((rank, StartupLine(_format_trace(trace), (trace.id,), heading, display_order)))
    return [line for _, line in sorted(ranked_lines, key=lambda ranked_line: ranked_line[0])]


def _load_trace_groups(entity_store: EntityStore, project: str | None, row_limit: int) -> list[list[Memory]]:
    """Return a group for each of the latest sessions, then the other traces grouped by day and project."""
    session_groups = {
        session_id: _load_session_traces(entity_store, project, session_id)
        for session_id in queries.list_recent_session_ids(entity_store, project, row_limit // 8 + 1)
    }
    sessionless_traces = queries.list_sessionless_traces(entity_store, project, row_limit)
    milestones = queries.list_salient_traces(entity_store, project, MILESTONE_SALIENCE, row_limit // 8)
    other_traces = {trace.id: trace for trace in sessionless_traces + milestones}.values()
    day_groups = defaultdict(list)
    for trace in sorted(other_traces, key=_get_salience, reverse=True):
        if trace.session_id not in session_groups:
            day_groups[clock.format_date(trace.at), trace.project].append(trace)
    return [*session_groups.values(), *day_groups.values()]


def _load_session_traces(entity_store: EntityStore, project: str | None, session_id: str) -> list[Memory]:
    """Return the most salient traces. In a chat, the user's first request precedes them, since it gives the topic."""
    traces = queries.list_top_session_traces(entity_store, project, session_id, MAX_GROUP_TRACES)
    is_chat = any(trace.speaker in ROLE_LABELS for trace in traces)
    if is_chat and (request := queries.find_first_request(entity_store, project, session_id)):
        return [request, *(trace for trace in traces if trace.id != request.id)]
    return traces


def _is_highlight(trace: Memory) -> bool:
    min_salience = MIN_SALIENCE / 2 if trace.speaker == USER_SPEAKER else MIN_SALIENCE
    return trace.is_trusted and _get_salience(trace) >= min_salience


def _get_salience(trace: Memory) -> float:
    return DEFAULT_SALIENCE if trace.salience is None else trace.salience


def _format_heading(trace: Memory) -> str:
    location = f", in {format_project_name(trace.project)}" if trace.project else ""
    return f"On {clock.format_date(trace.at)}{location}:"


def _format_trace(trace: Memory) -> str:
    speaker = ROLE_LABELS.get(trace.speaker or "", trace.speaker)
    if _get_salience(trace) > SUMMARY_SALIENCE and not speaker:
        quotation = escape_line(trace.text, LONG_LINE_LENGTH)
    else:
        quotation = escape_line(summarize_text(trace.text, trace.speaker))
    attribution = f"{escape_line(speaker, 40)} said " if speaker else ""
    return f'- {attribution}"{quotation}" [{trace.id[:8]}]'
