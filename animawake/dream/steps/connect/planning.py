"""Words a selected connection, and builds the plan that stores it."""

from animawake import clock
from animawake.dream.context import StepContext
from animawake.dream.llm import rewriting
from animawake.dream.steps.connect.candidates import ConnectionCandidate, MemoryProfile, extract_stems
from animawake.memory.draft import Draft
from animawake.review.effects import AddMemory
from animawake.review.proposals import ChangePlan
from animawake.settings import ChangeKind
from animawake.store.enums import MemoryKind, Origin
from animawake.store.fields import PLAIN_TEXT_DETAIL
from animawake.text.formatting import format_count, join_with_and, truncate_text

MAX_QUOTE_LENGTH = 200  # characters


def plan_connection(context: StepContext, candidate: ConnectionCandidate) -> ChangePlan:
    older = candidate.older.memory
    newer = candidate.newer.memory
    tags_text = join_with_and([f"“{tag}”" for tag in candidate.shared_tags])
    quotes = [_quote_matching_sentences(side, candidate.shared_tags) for side in (candidate.older, candidate.newer)]
    plain_text = f"Linked by {tags_text}: {' and '.join(quotes)}."
    sources = [candidate.older.text, candidate.newer.text]
    rewritten_text = rewriting.rewrite_sources(context, rewriting.CONNECTION_PROMPT, sources)
    draft = Draft(
        id=context.entity_store.derive_id("connection", older.id, newer.id),
        kind=MemoryKind.CONNECTION,
        origin=Origin.DREAM,
        text=rewritten_text or plain_text,
        project=older.project if older.project == newer.project else None,
        evidence=(older.id, newer.id),
        details=PLAIN_TEXT_DETAIL.build_dict(plain_text) if rewritten_text else {},
    )
    return ChangePlan(
        kind=ChangeKind.CONNECTION,
        memories=(older.id, newer.id),
        evidence=tuple(profile.memory.id for profile in candidate.other_occurrences),
        reason=_format_reason(candidate, tags_text),
        effects=(AddMemory(draft=draft),),
        usefulness=round(0.2 + 0.1 * min(candidate.strength, 1.5), 2),
    )


def _quote_matching_sentences(profile: MemoryProfile, tags: list[str]) -> str:
    """Quote the sentences that mention any of `tags`, with their speaker and date."""
    tag_stems = extract_stems(" ".join(tags))
    text = " ".join(sentence for sentence in profile.sentences if extract_stems(sentence) & tag_stems)
    speaker_prefix = f"{profile.memory.speaker}, " if profile.memory.speaker else ""
    return f"“{truncate_text(text, MAX_QUOTE_LENGTH)}” ({speaker_prefix}{clock.format_date(profile.memory.at)})"


def _format_reason(candidate: ConnectionCandidate, tags_text: str) -> str:
    if candidate.other_occurrences:
        sessions_text = format_count(2 + len(candidate.other_occurrences), "session")
        return f"A thread runs through {sessions_text}: each speaks of {tags_text}."
    older_date = clock.to_local_time(candidate.older.memory.at).date()
    newer_date = clock.to_local_time(candidate.newer.memory.at).date()
    days_text = format_count((newer_date - older_date).days, "day").capitalize()
    return f"{days_text} apart and in different sessions, both speak of {tags_text}."
