"""Builds the tools' results from the API's result models, omitting what would only use up the agent's context."""

import re
from typing import TYPE_CHECKING, Any

from animawake import clock
from animawake.store.enums import MemoryStatus, Origin

if TYPE_CHECKING:
    from animawake.api.agent_session import AgentSession
    from animawake.api.entity import RememberResult
    from animawake.api.graph import SubjectProfile
    from animawake.dream.runs import Dream
    from animawake.memory.views import MemoryView
    from animawake.search.engine import SearchResponse
    from animawake.store.items import Memory

type ToolResult = dict[str, Any]

MAX_RESULT_CHARACTERS = 2000
MAX_SUMMARY_CHARACTERS = 300  # of a memory that is only mentioned
MAX_RELATED_MEMORIES = 3  # for each relation
_MAX_QUERY_WORDS = 30
_OPTIONAL_MEMORY_FIELDS = (
    "speaker",
    "project",
    "lesson",
    "about",
    "pinned",
    "confidence",
    "replaces",
    "conflicts_with",
    "redacted",
)
_OMITTED_DREAM_FIELDS = {"runner", "journal_sources", "only", "focus", "authority", "preview", "changes"}


def build_memory_result(memory: MemoryView, query: str = "", max_length: int = MAX_RESULT_CHARACTERS) -> ToolResult:
    optional_fields = {name: value for name in _OPTIONAL_MEMORY_FIELDS if (value := getattr(memory, name, None))}
    return _summarize_memory(memory) | {"text": _select_excerpt(memory.text, query, max_length)} | optional_fields


def build_search_result(response: SearchResponse, query: str, session: AgentSession) -> ToolResult:
    is_weak = response.weak and bool(response.results)
    related_ids = {
        hit.id: [] if is_weak else [*hit.replaces[:MAX_RELATED_MEMORIES], *hit.conflicts_with[:MAX_RELATED_MEMORIES]]
        for hit in response.results
    }
    related_memories = session.get_memories(memory_id for ids in related_ids.values() for memory_id in ids)
    hit_results = []
    for hit in response.results:
        hit_result = build_memory_result(hit, query, MAX_SUMMARY_CHARACTERS if is_weak else MAX_RESULT_CHARACTERS)
        hit_result["score"] = round(hit.score, 2)
        if visible_ids := [memory_id for memory_id in related_ids[hit.id] if memory_id in related_memories]:
            hit_result["related"] = [_summarize_memory(related_memories[memory_id]) for memory_id in visible_ids]
        hit_results.append(hit_result)
    result: ToolResult = {"results": hit_results, "degraded": response.degraded}
    if response.shared:
        result["shared_by_siblings"] = [
            memory.model_dump(mode="json") | {"text": _select_excerpt(memory.text, query, MAX_RESULT_CHARACTERS)}
            for memory in response.shared
        ]
    elif is_weak:
        result = {"weak": True, "note": "These matches are weak: the answer is probably not stored."} | result
    return result


def build_remember_result(
    memory: RememberResult, hints_key: str, hints: list[Memory], instruction: str | None
) -> ToolResult:
    """Return a new memory, with similar memories under `hints_key` and an `instruction` on how to use them."""
    hints = [hint for hint in hints if hint.id != memory.supersedes]
    notes = []
    if memory.supersedes in memory.conflicts_with:
        notes.append(
            "Both stay, marked as disputed: a correction can't replace a pinned memory, nor one that is more trusted "
            "or has a wider audience. Tell the user, who alone can replace it."
        )
    elif hints and instruction:
        notes.append(instruction)
    if memory.redacted:
        notes.append("A secret was taken out: remember where it is kept instead.")
    result = build_memory_result(memory) | {"status": memory.status, hints_key: list(map(_summarize_memory, hints))}
    if notes:
        result["note"] = " ".join(notes)
    return result


def build_subject_result(profile: SubjectProfile) -> ToolResult:
    subject = profile.subject
    return {
        "name": subject.name,
        "kind": subject.kind,
        "mentions": subject.mentions,
        "relations": [
            f"{edge} (until {clock.format_date(edge.until)})" if edge.until else str(edge)
            for edge in profile.edges
            if edge.stated
        ],
        "memories": [build_memory_result(memory, subject.name, MAX_SUMMARY_CHARACTERS) for memory in profile.memories],
    }


def build_dream_result(dream: Dream) -> ToolResult:
    """Include the ten numbered steps, and any other step that failed or has a nonzero counter."""
    from animawake.dream.runs import StepOutcome

    result = dream.model_dump(mode="json", exclude=_OMITTED_DREAM_FIELDS)
    result["steps"] = []
    for step in dream.steps:
        counts = {name: count for name, count in step.counts.items() if count}
        if step.number or counts or step.outcome == StepOutcome.FAILED:
            step_result: ToolResult = {"number": step.number, "name": step.name, "outcome": step.outcome}
            if step.reason:
                step_result["reason"] = step.reason
            if counts:
                step_result["counts"] = counts
            result["steps"].append(step_result)
    if not dream.finished_at:
        result["note"] = "It runs in the background; carry on, and ask get_dream_status later."
    return result


def _summarize_memory(memory: Memory | MemoryView) -> ToolResult:
    result = {
        "id": memory.id,
        "ref": memory.ref,
        "kind": memory.kind,
        "text": _select_excerpt(memory.text, "", MAX_SUMMARY_CHARACTERS),
        "at": clock.to_local_time(memory.at).isoformat(timespec="seconds"),
    }
    if memory.status != MemoryStatus.CURRENT:
        result["status"] = memory.status
    if memory.origin == Origin.OUTSIDE:
        result["origin"] = memory.origin
    return result


def _select_excerpt(text: str, query: str, max_length: int) -> str:
    """Return the window of `max_length` characters that contains the most words of `query`."""
    if len(text) <= max_length:
        return text
    query_words = set(re.findall(r"\w{2,}", query.lower())[:_MAX_QUERY_WORDS])

    def count_matches(start: int) -> int:
        window = text[start : start + max_length].lower()
        return sum(word in window for word in query_words)

    stride = max_length // 2
    start = max(range(0, len(text) - stride, stride), key=count_matches) if query_words else 0
    end = start + max_length
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")
