"""Aging is computed, never stored: a dream records only when it ran each aging step.

So two dreams in one night fade nothing twice, a missed week needs no replay, and undoing a dream undoes its aging.
"""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from animawake import clock
from animawake.memory import queries
from animawake.store.entity_store import EntityStore
from animawake.store.enums import MemoryKind
from animawake.store.items import RecordContent
from animawake.store.record_types import NoFields, RecordType

DECAY_RECORD = RecordType[NoFields, NoFields]("aged")  # subject: the `DecayAspect`

NIGHTLY_DECAY_RATE = 0.024  # with no salience; full salience halves it
MIN_ACCESSIBILITY = 0.05
FEEL_START_NIGHTS = {"distant": 90, "settled": 14, "recent": 2, "vivid": 0}  # the age at which each feel begins
PRIOR_WEIGHT = 4  # how many uses it takes to outweigh a wisdom's evidence


class DecayAspect(StrEnum):
    FADE = "fade"
    FEEL = "feel"
    CONFIDENCE = "confidence"


@dataclass(frozen=True)
class DecayTimes:
    """When a dream last ran the step of each `DecayAspect`."""

    fade: datetime | None
    feel: datetime | None
    confidence: datetime | None


def get_decay_times(entity_store: EntityStore) -> DecayTimes:
    return DecayTimes(*queries.get_latest_record_times(entity_store, DECAY_RECORD, tuple(DecayAspect)))


def create_decay_record(
    entity_store: EntityStore, aspect: DecayAspect, at: datetime
) -> RecordContent[NoFields, NoFields]:
    record_id = entity_store.derive_id(DECAY_RECORD, aspect, at.timestamp())
    return DECAY_RECORD.create_record(record_id, at, subject=aspect, body={})


def count_nights(since: datetime, until: datetime | None) -> int:
    return max(0, (clock.get_night(until) - clock.get_night(since)).days) if until else 0


def compute_accessibility(unused_nights: int, salience: float | None) -> float:
    return max(MIN_ACCESSIBILITY, (1 - NIGHTLY_DECAY_RATE * (1 - (salience or 0) / 2)) ** unused_nights)


def get_feel(age_nights: int) -> str:
    return next(feel for feel, start_nights in FEEL_START_NIGHTS.items() if age_nights >= start_nights)


def compute_confidence(kind: str, evidence_count: int, helped_count: int, misled_count: int) -> float:
    """Return a prior (from a wisdom's evidence, or 0.5), updated by use. A misleading use counts double."""
    prior = 0.85 - 0.5 / max(evidence_count, 1) if kind == MemoryKind.WISDOM else 0.5
    return (PRIOR_WEIGHT * prior + helped_count) / (PRIOR_WEIGHT + helped_count + 2 * misled_count)
