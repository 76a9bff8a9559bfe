"""Each use of a memory is a record: a search returned it, or it helped, or it misled."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from animawake import clock
from animawake.errors import InvalidInputError
from animawake.memory import queries
from animawake.store.entity_store import EntityStore
from animawake.store.items import RecordContent, generate_id
from animawake.store.record_types import NoFields, RecordType


class UseOutcome(StrEnum):
    USE = "use"
    HELPED = "helped"
    MISLED = "misled"


USE_RECORDS = {outcome: RecordType[NoFields, NoFields](outcome) for outcome in UseOutcome}


@dataclass
class MemoryUsage:
    use_count: int = 0  # of any outcome
    last_used_at: datetime | None = None
    helped_count: int = 0
    misled_count: int = 0


def create_use_record(
    memory_ids: Iterable[str], outcome: UseOutcome = UseOutcome.USE
) -> RecordContent[NoFields, NoFields]:
    if outcome not in USE_RECORDS:
        raise InvalidInputError(f"There is no outcome {str(outcome)[:40]!r}", "give use, helped or misled")
    return USE_RECORDS[outcome].create_record(generate_id(), clock.now(), body={}, memory_ids=memory_ids)


def aggregate_usage(
    entity_store: EntityStore, survivor_ids: Mapping[str, str], outcome_cutoff: datetime | None
) -> dict[str, MemoryUsage]:
    """Add the uses of each key of `survivor_ids` to its value's total. Outcomes after `outcome_cutoff` don't count."""
    totals: dict[str, MemoryUsage] = defaultdict(MemoryUsage)
    for row in queries.count_mentions(entity_store, survivor_ids, tuple(UseOutcome), outcome_cutoff or clock.EPOCH):
        total = totals[survivor_ids[row.memory_id]]
        total.use_count += row.total_count
        total.last_used_at = max(row.latest_at, total.last_used_at or row.latest_at)
        if row.record_kind == UseOutcome.HELPED:
            total.helped_count += row.count_before_cutoff
        elif row.record_kind == UseOutcome.MISLED:
            total.misled_count += row.count_before_cutoff
    return totals
