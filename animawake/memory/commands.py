"""Stores, corrects and retracts memories. Every new memory is validated and redacted here."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import MAXYEAR, UTC, datetime, timedelta

from animawake import clock
from animawake.errors import InvalidInputError, PermissionDeniedError
from animawake.memory import audiences, events
from animawake.memory.draft import MAX_TEXT_LENGTH, Draft
from animawake.memory.sessions import create_session_record
from animawake.store.enums import Actor, MemoryKind, MemoryStatus, Origin
from animawake.store.fields import CONFLICT_FIELD, PINNED_FIELD, TAG_FIELD
from animawake.store.items import Memory, MemoryContent, compute_fingerprint, generate_id
from animawake.store.keys import FieldEdit, StateKey
from animawake.store.writer import Writer
from animawake.text.redaction import redact_json

DREAM_ONLY_KINDS = (MemoryKind.WISDOM, MemoryKind.CONNECTION, MemoryKind.REFLECTION)
MAX_LABEL_LENGTH = 1000  # characters of a tag, a name or a reference
MAX_TAGS = 100

_JSON_ESCAPE_LENGTH = 6  # of one character as `\uXXXX`
_REDACTED_FIELDS = ("text", "ref", "session", "speaker", "project", "lesson", "about", "tags", "details")


@dataclass(frozen=True)
class StoreResult:
    memories: list[MemoryContent]  # those that were new
    redaction_count: int  # how many secrets were removed from them


@dataclass(frozen=True)
class _PreparedMemory:
    content: MemoryContent
    edits: list[FieldEdit]  # its tags and its pin
    redaction_count: int


def store_drafts(writer: Writer, drafts: Sequence[Draft]) -> StoreResult:
    """Store `drafts`, except one whose id exists, and forgotten text that comes from an import or a dream."""
    now = clock.now()
    is_automatic = any(draft.origin not in (Origin.PERSON, Origin.AGENT) for draft in drafts)
    if is_automatic and (fingerprints := writer.entity_store.get_forgotten_fingerprints()):
        drafts = [draft for draft in drafts if compute_fingerprint(redact_json(draft.text)[0]) not in fingerprints]
    prepared_by_id: dict[str, _PreparedMemory] = {}
    for index, draft in enumerate(drafts):
        recorded_at = now + timedelta(microseconds=index)  # preserves their order on every store
        prepared = _prepare_memory(writer, draft, recorded_at)
        prepared_by_id.setdefault(prepared.content.id, prepared)

    memories = writer.add_items(prepared.content for prepared in prepared_by_id.values())
    writer.add_items(
        create_session_record(memory.session_id, memory.session, memory.project, memory.at)
        for memory in memories
        if memory.session_id
    )
    writer.set_fields(edit for memory in memories for edit in prepared_by_id[memory.id].edits)
    for memory in memories:
        if memory.supersedes:
            _apply_correction(writer, memory.id, memory.supersedes, min(memory.at, now))
    return StoreResult(memories, sum(prepared_by_id[memory.id].redaction_count for memory in memories))


def can_replace(new: Memory, old: Memory) -> bool:
    """Return whether `new` may hide `old`: it is trusted if `old` is, and every reader of `old` may read it."""
    return (new.is_trusted or not old.is_trusted) and audiences.is_as_public(new, old)


def retract_memory(writer: Writer, memory: Memory) -> None:
    """Archive `memory`, or the memory that it was merged into. It can be restored."""
    survivor = resolve_merged_memory(writer, memory)
    if (memory.pinned or survivor.pinned) and writer.actor != Actor.PERSON:
        raise PermissionDeniedError(
            f"The memory {memory.id[:8]} is pinned, so only a person can retract it", "ask them to"
        )
    if writer.entity_store.audiences and not audiences.get_audience_key(survivor):
        raise PermissionDeniedError(
            f"Other audiences read the memory {memory.id[:8]} too, so an agent in one audience can't retract it",
            "store a correction with `supersedes`, or ask a person",
        )
    if survivor.status == MemoryStatus.CURRENT:
        writer.hide_memory(survivor.id, MemoryStatus.ARCHIVED)


def resolve_merged_memory(writer: Writer, memory: Memory) -> Memory:
    """Follow the merges from `memory`, and return the last memory that `writer` may read."""
    while memory.status == MemoryStatus.MERGED and memory.successor:
        successor = writer.entity_store.get_memories([memory.successor]).get(memory.successor)
        if successor is None:
            break
        memory = successor
    return memory


def get_tag_field(tag: str) -> StateKey[bool]:
    return TAG_FIELD.with_suffix(" ".join(tag.lower().split()))


def validate_draft(draft: Draft) -> None:
    """Raise `InvalidInputError` if `draft` can't be stored."""
    if not draft.text.replace("\0", "").strip():
        raise InvalidInputError("A memory needs some text, but `text` is blank")
    _validate_sizes(draft)
    if draft.audience is not None:
        audiences.normalize_audience(draft.audience)
    if draft.kind not in tuple(MemoryKind):
        raise InvalidInputError(f"There is no kind {draft.kind[:40]!r}", "use fact, trace, insight or observation")
    needs_evidence = draft.kind in DREAM_ONLY_KINDS or draft.origin == Origin.DREAM
    if needs_evidence and not (draft.evidence or draft.supersedes):
        raise InvalidInputError(
            f"Only a dream makes a {draft.kind}, from evidence", "store this as a fact or an insight"
        )
    if draft.kind == MemoryKind.OBSERVATION and not (draft.about or draft.supersedes):
        raise InvalidInputError("An observation is about a sibling", "say which with `about`")
    if draft.at and not 1 < draft.at.year < MAXYEAR:
        raise InvalidInputError(f"The year {draft.at.year} of `at` is out of range", "check the time")


def _validate_sizes(draft: Draft) -> None:
    text_lengths = {
        "text": len(draft.text),
        "lesson": len(draft.lesson or ""),
        "details": len(json.dumps(draft.details)) // _JSON_ESCAPE_LENGTH,
    }
    for name, length in text_lengths.items():
        if length > MAX_TEXT_LENGTH:
            raise InvalidInputError(
                f"A memory holds at most {MAX_TEXT_LENGTH:,} characters, but `{name}` has {length:,}",
                "split it, or import it as a file",
            )
    if len(draft.tags) > MAX_TAGS:
        raise InvalidInputError(f"A memory takes at most {MAX_TAGS} tags, not {len(draft.tags):,}", "remove some")
    labels = [(name, getattr(draft, name)) for name in ("ref", "session", "speaker", "project", "about")]
    for name, label in [*labels, *(("tags", tag) for tag in draft.tags)]:
        if len(label or "") > MAX_LABEL_LENGTH:
            raise InvalidInputError(
                f"A tag or a name takes at most {MAX_LABEL_LENGTH:,} characters, but `{name}` has {len(label):,}",
                "shorten it",
            )


def _prepare_memory(writer: Writer, draft: Draft, recorded_at: datetime) -> _PreparedMemory:
    """Validate and redact `draft`, and give it the audiences of the memories that it derives from."""
    validate_draft(draft)
    if draft.supersedes:
        draft = _inherit_fields(writer, draft, draft.supersedes)
    fields, redaction_count = redact_json({name: getattr(draft, name) for name in _REDACTED_FIELDS})
    source_ids = [*draft.evidence, *filter(None, [draft.supersedes])]
    sources = writer.entity_store.without_audience_filter().get_memories(source_ids).values()
    fields["details"] |= audiences.build_audience_details(draft.audience, sources)
    content = MemoryContent(
        **fields,
        id=draft.id or generate_id(),
        kind=draft.kind,
        origin=draft.origin,
        at=clock.ensure_time_zone(draft.at).astimezone(UTC) if draft.at else recorded_at,
        recorded_at=recorded_at,
        session_id=draft.session_id,
        supersedes=draft.supersedes,
        sources=list(draft.evidence),
    )
    edits = [get_tag_field(tag).create_edit(content.id, True) for tag in fields["tags"] if tag.strip()]
    if draft.pinned:
        edits.append(PINNED_FIELD.create_edit(content.id, True))
    return _PreparedMemory(content, edits, redaction_count)


def _inherit_fields(writer: Writer, draft: Draft, superseded_id: str) -> Draft:
    """Return `draft` with the superseded memory's `about`; a person's edit also gets its tags, pin and event."""
    old = resolve_merged_memory(writer, writer.entity_store.resolve_memory(superseded_id))
    draft = replace(
        draft,
        supersedes=old.id,
        about=draft.about or old.about,
        evidence=draft.evidence or (tuple(old.sources) if draft.kind in DREAM_ONLY_KINDS else ()),
    )
    if writer.actor != Actor.PERSON:
        return draft
    return replace(
        draft,
        tags=(*draft.tags, *old.list_field_suffixes(TAG_FIELD)),
        pinned=draft.pinned or (old.pinned and draft.origin != Origin.OUTSIDE),
        details=events.build_event_details(events.get_event(old)) | draft.details,
    )


def _apply_correction(writer: Writer, correction_id: str, old_id: str, ended_at: datetime) -> None:
    """Supersede `old_id`, or mark the two as conflicting if `correction_id` may not replace it."""
    entity_store = writer.entity_store.without_audience_filter()  # the marks must not depend on who writes
    new, old = entity_store.get_memories_in_order([correction_id, old_id])
    if old.status != MemoryStatus.CURRENT:
        return
    if not can_replace(new, old):
        writer.set_fields([_create_conflict_edit(new, old), _create_conflict_edit(old, new)])
        return
    writer.hide_memory(old.id, MemoryStatus.SUPERSEDED, new.id, ended_at)
    # A later version of such a correction disputes the same memories. `views` derives the opposite direction.
    if disputed := entity_store.get_memories(old.list_field_suffixes(CONFLICT_FIELD)).values():
        writer.set_fields(_create_conflict_edit(new, other) for other in disputed if not can_replace(new, other))


def _create_conflict_edit(memory: Memory, conflicting_memory: Memory) -> FieldEdit:
    return CONFLICT_FIELD.with_suffix(conflicting_memory.id).create_edit(memory.id, True)
