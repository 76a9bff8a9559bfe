"""Gives each imported draft its memory id, so that no import stores a draft twice or restores a forgotten one.

Version 0.1.0 derived the id from a draft's ref, time and text alone, so several drafts can share one *released id*.
A memory that has it stands for one of them: the first whose fields match. Local state records which, and each other
draft gets an id that also derives from its discriminator.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC
from typing import NamedTuple

from animawake.memory import audiences
from animawake.memory.draft import Draft
from animawake.sources.importers import queries
from animawake.sources.importers.formats.base import ImportCandidate
from animawake.sources.importers.released.redaction import redact_as_released
from animawake.store.entity_store import EntityStore
from animawake.store.items import Memory, compute_fingerprint, derive_id
from animawake.store.keys import LocalKey
from animawake.text.redaction import redact_json

OWNER_KEY = LocalKey[str | None]("import")  # suffix: a released id; the discriminator digest of the draft that has it


@dataclass(frozen=True)
class ImportIdentity:
    candidate: ImportCandidate
    memory_id: str
    released_id: str  # `memory_id`, if version 0.1.0 made no draft
    released_text: str
    discriminator_digest: str | None
    prefers_released_id: bool  # so that a device on version 0.1.0 that imports the file derives the same id


class ResolvedId(NamedTuple):
    memory_id: str
    should_store: bool  # False if the draft is known to be stored or forgotten


def derive_identity(entity_store: EntityStore, candidate: ImportCandidate) -> ImportIdentity:
    """Hash only redacted text into a new id, since the hash of a secret could reveal it."""
    draft = candidate.draft
    released_draft = candidate.released_draft
    text, _ = redact_json(draft.text)
    digest = None if candidate.discriminator is None else derive_id(redact_json(candidate.discriminator)[0])
    memory_id = _derive_memory_id(entity_store, draft, text, *filter(None, [digest]))
    if not released_draft:
        return ImportIdentity(candidate, memory_id, memory_id, "", digest, prefers_released_id=False)
    released_text = redact_as_released(released_draft.text)
    is_unique = not draft.id and (bool(draft.ref) or draft == Draft(text=draft.text, at=draft.at, kind=draft.kind))
    prefers_released_id = is_unique and draft == released_draft and text == released_text
    released_id = _derive_memory_id(entity_store, released_draft, released_text)
    return ImportIdentity(candidate, memory_id, released_id, released_text, digest, prefers_released_id)


def resolve_ids(entity_store: EntityStore, identities: Sequence[ImportIdentity]) -> list[ResolvedId]:
    """Choose between the new and the released id of each of `identities`. Call it in a write transaction."""
    ambiguous_identities = [identity for identity in identities if identity.released_id != identity.memory_id]
    memory_ids = {
        memory_id for identity in ambiguous_identities for memory_id in (identity.memory_id, identity.released_id)
    }
    memories = entity_store.without_audience_filter().get_memories(memory_ids)
    forgotten_ids = entity_store.find_forgotten_ids(memory_ids)
    forgotten_fingerprints = entity_store.get_forgotten_fingerprints() if ambiguous_identities else {}
    stored_owners = queries.get_local_values(entity_store, map(OWNER_KEY.with_suffix, memories))
    owners = dict(stored_owners)

    def resolve_id(identity: ImportIdentity) -> ResolvedId:
        memory_id = identity.memory_id
        released_id = identity.released_id
        if memory_id == released_id or memory_id in memories or memory_id in forgotten_ids:
            return ResolvedId(memory_id, should_store=memory_id == released_id)
        if released_id in forgotten_ids or compute_fingerprint(identity.released_text) in forgotten_fingerprints:
            return ResolvedId(released_id, should_store=False)
        memory = memories.get(released_id)
        digest = identity.discriminator_digest
        if memory and digest is None:
            return ResolvedId(released_id, should_store=False)
        candidate = identity.candidate
        is_eligible = _matches_memory(candidate.released_draft, memory) if memory else identity.prefers_released_id
        owner_key = OWNER_KEY.with_suffix(released_id)
        if is_eligible and not candidate.is_supplement and owners.setdefault(owner_key, digest) == digest:
            return ResolvedId(released_id, should_store=memory is None)
        return ResolvedId(memory_id, should_store=True)

    resolved_ids = [resolve_id(identity) for identity in identities]
    if new_owners := {key: digest for key, digest in owners.items() if key not in stored_owners}:
        entity_store.local_state.set_values(new_owners)
    return resolved_ids


def _derive_memory_id(entity_store: EntityStore, draft: Draft, *inputs: str) -> str:
    at = draft.at.astimezone(UTC) if draft.at and draft.at.tzinfo else draft.at
    # A parser sets `draft.id` if the ref and the time change whenever the file is edited.
    return entity_store.derive_id("import", draft.id or (draft.ref, at), *inputs)


def _matches_memory(draft: Draft | None, memory: Memory) -> bool:
    """Return whether version 0.1.0 could have stored `memory` from `draft`, which has its released id."""
    if not draft:
        return False
    pairs = [
        (getattr(draft, name), getattr(memory, name)) for name in ("kind", "speaker", "project", "about", "lesson")
    ]
    if draft.id:  # a statement of a document, whose ref is its file name and a line number that may have changed
        pairs.append((str(draft.ref).rpartition(":")[0], str(memory.ref).rpartition(":")[0]))
    else:
        pairs.append((draft.session, memory.session))
    pairs.append((draft.audience and audiences.normalize_audience(draft.audience), audiences.get_audience_key(memory)))
    return all(
        (stored_value or "") in (redact_as_released(draft_value or ""), redact_json(draft_value or "")[0])
        for draft_value, stored_value in pairs
    )
