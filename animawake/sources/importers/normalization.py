"""Turns a parser's result into candidates that can be stored: with normalized text, and within `MAX_TEXT_LENGTH`."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from animawake.memory.draft import MAX_TEXT_LENGTH, Draft
from animawake.sources.importers.formats.base import ImportCandidate, ParseContext
from animawake.sources.importers.formats.fields import UNPAIRED_SURROGATE, normalize_text
from animawake.sources.importers.released.redaction import redact_as_released
from animawake.text.decoding import DecodingError
from animawake.text.redaction import MARK, redact_secrets

_TEXT_FIELDS = ("text", "ref", "session", "speaker", "project", "lesson", "about", "audience")
_SPLIT_SEPARATORS = ("\n\n", "\n", " ")  # in order of preference


def normalize_candidate(result: Draft | ImportCandidate, context: ParseContext) -> Iterator[ImportCandidate]:
    """Yield `result` with normalized text, as several candidates if it is too long for one memory."""
    candidate = result if isinstance(result, ImportCandidate) else _create_candidate(result, context)
    draft = _normalize_draft(candidate.draft, surrogate_replacement="")
    text = draft.text.strip()
    if len(text) > MAX_TEXT_LENGTH:  # redact first, since a secret that is split can't be recognized
        text, redaction_count = redact_secrets(text)
        context.redaction_count += redaction_count
    context.redaction_count += candidate.redaction_count
    released_drafts = _split_as_released(candidate.released_draft)
    for index, part in enumerate(_split_draft(draft, text)):
        redaction_count = min(context.redaction_count, part.text.count(MARK))
        context.redaction_count -= redaction_count
        released_draft = released_drafts[min(index, len(released_drafts) - 1)] if released_drafts else None
        yield replace(candidate, draft=part, released_draft=released_draft, redaction_count=redaction_count)


def _create_candidate(draft: Draft, context: ParseContext) -> ImportCandidate:
    """Consume `context.released_text`, if the parser set it."""
    released_draft = draft if context.released_text is None else replace(draft, text=context.released_text)
    context.released_text = None
    return ImportCandidate(draft, released_draft)


def _split_as_released(draft: Draft | None) -> list[Draft]:
    """Return the drafts that version 0.1.0 made of `draft`."""
    if draft:
        with suppress(DecodingError):
            draft = _normalize_draft(draft, surrogate_replacement="\N{REPLACEMENT CHARACTER}")
            text = redact_as_released(draft.text) if len(draft.text) > MAX_TEXT_LENGTH else draft.text
            return list(_split_draft(draft, text))
    return []


def _normalize_draft(draft: Draft, surrogate_replacement: str) -> Draft:
    draft = replace(draft, text=normalize_text(draft.text))
    changes: dict[str, Any] = {
        name: value.replace(UNPAIRED_SURROGATE, surrogate_replacement)
        for name in _TEXT_FIELDS
        if UNPAIRED_SURROGATE in (value := getattr(draft, name) or "")
    }
    if any(UNPAIRED_SURROGATE in tag for tag in draft.tags):
        changes["tags"] = tuple(tag.replace(UNPAIRED_SURROGATE, surrogate_replacement) for tag in draft.tags)
    return replace(draft, **changes) if changes else draft


def _split_draft(draft: Draft, text: str) -> Iterator[Draft]:
    """Yield a copy of `draft` for each part of `text`, of at most `MAX_TEXT_LENGTH` characters."""
    start = 0
    while start < len(text):
        end = start + MAX_TEXT_LENGTH
        if end < len(text):
            offsets = (text.rfind(separator, start + MAX_TEXT_LENGTH // 2, end) for separator in _SPLIT_SEPARATORS)
            end = next((offset for offset in offsets if offset > 0), end)
        part = text[start:end].strip()
        yield draft if part == draft.text else replace(draft, text=part)
        start = end
