"""What a step receives: the entity, fenced writes, its time budget, its counters and its checkpoint."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import batched
from typing import TYPE_CHECKING, Self

from animawake.dream import queries
from animawake.dream.local_keys import CHECKPOINT_KEY
from animawake.dream.pipeline import STEPS, Step
from animawake.dream.runs import CANCEL_FIELD, RUNNING_STATUSES, STOP_REASON_FIELD, Dream, StepProgress, StopReason
from animawake.errors import AnimawakeError, Problem
from animawake.memory.context import EntityContext
from animawake.settings import Settings
from animawake.store.entity_store import EntityStore
from animawake.store.enums import Actor, MemoryKind, MemoryStatus
from animawake.store.fields import PROGRESS_KEY, ProgressData
from animawake.store.items import Memory
from animawake.store.keys import LocalKey
from animawake.store.writer import Writer, begin_write

if TYPE_CHECKING:  # only the steps that call a language model import its client
    from animawake.models.llm.client import LlmClient

SHARED_TIME_SECONDS = 600  # for all the steps with `Step.uses_shared_time`
PROGRESS_SAVE_INTERVAL_SECONDS = 0.5


class StepSkippedError(AnimawakeError):
    """A step can't run, which does not fail the dream."""

    @classmethod
    def from_problems(cls, problems: Sequence[Problem]) -> Self:
        """Return an error that states all of `problems`, with the remedy action of the last."""
        *earlier, last = problems
        return cls(" ".join([*map(str, earlier), last.cause]), last.remedy, action=last.action)


class DreamStoppedError(BaseException):
    """The dream has ended. It is no `Exception`, so that no step catches it."""

    def __init__(self, reason: str) -> None:
        self.reason = reason


class AwakeClock:
    """Counts seconds without system sleep, even where the monotonic clock includes it. Read it every few seconds."""

    MAX_GAP_SECONDS = 10

    def __init__(self) -> None:
        self._seconds = 0.0
        self._last_read_at = time.monotonic()
        self._lock = threading.Lock()

    def read_seconds(self) -> float:
        with self._lock:
            now = time.monotonic()
            self._seconds += min(now - self._last_read_at, self.MAX_GAP_SECONDS)
            self._last_read_at = now
            return self._seconds


@dataclass
class StepContext:
    """One instance serves all the steps of a dream."""

    entity_context: EntityContext
    dream: Dream
    is_preview: bool = False  # the store is an in-memory copy, and steps must change nothing outside it
    on_progress: Callable[[StepProgress], None] = lambda _: None
    awake_clock: AwakeClock = field(default_factory=AwakeClock)
    shared_seconds_used: float = 0  # by the finished steps
    llm_client: LlmClient | None = None  # created on first use
    step: Step = STEPS[0]
    counters: Counter[str] = field(default_factory=Counter)  # added to the step's result, even if the step fails
    step_llm_call_count: int = 0
    _step_started_at: float = 0
    _progress_saved_at: float = 0

    @property
    def entity_store(self) -> EntityStore:
        return self.entity_context.entity_store

    @property
    def settings(self) -> Settings:
        return self.entity_context.settings

    def start_step(self, step: Step) -> None:
        self.step = step
        self.counters = Counter()
        self.step_llm_call_count = 0
        self._step_started_at = self.awake_clock.read_seconds()

    # Fencing

    @contextmanager
    def begin_write(self, cause: str | None = None) -> Iterator[Writer]:
        """Open a transaction, unless the dream was cancelled, declared stuck or timed out."""
        with begin_write(self.entity_store, Actor.DREAM, self.dream.id, cause or self.step.name) as writer:
            self.raise_if_stopped()
            yield writer

    def raise_if_stopped(self) -> None:
        if reason := self.get_stop_reason():
            raise DreamStoppedError(reason)

    def get_stop_reason(self) -> str | None:
        record = self.entity_store.get_records([self.dream.id])[self.dream.id]
        if record.status not in RUNNING_STATUSES or record.get_field(CANCEL_FIELD):
            return record.get_field(STOP_REASON_FIELD) or StopReason.CANCELLED
        return StopReason.TIMEOUT if self.awake_clock.read_seconds() > self.settings.dream.minutes * 60 else None

    # Time and progress

    def get_step_seconds(self) -> float:
        return self.awake_clock.read_seconds() - self._step_started_at

    def has_time_left(self) -> bool:
        """Return False once the step must leave its remaining work to the next dream."""
        if not self.step.uses_shared_time:
            return True
        return self.shared_seconds_used + self.get_step_seconds() < SHARED_TIME_SECONDS

    def report_progress(self, done: int, total: int) -> None:
        """Publish the step's progress, or raise DreamStoppedError if the dream has ended."""
        self.raise_if_stopped()
        self.on_progress(StepProgress(step=self.step.name, done=done, total=total))
        now = self.awake_clock.read_seconds()
        if now - max(self._progress_saved_at, self._step_started_at) > PROGRESS_SAVE_INTERVAL_SECONDS:
            self._progress_saved_at = now
            progress = ProgressData(dream=self.dream.id, step=self.step.name, done=done, total=total)
            self.entity_store.local_state.set_value(PROGRESS_KEY, progress)

    def iter_batches[T](self, items: Sequence[T], batch_size: int) -> Iterator[Sequence[T]]:
        """Yield `items` in batches and report progress, until the step has no time left."""
        for index, batch in enumerate(batched(items, batch_size, strict=False)):
            self.report_progress(index * batch_size, len(items))
            if not self.has_time_left():
                return
            yield batch

    def iter_items[T](self, items: Sequence[T]) -> Iterator[T]:
        """Yield `items` one by one, as `iter_batches` does."""
        return (item for [item] in self.iter_batches(items, 1))

    # Checkpoints and local state

    def iter_new_memories(self, *kinds: MemoryKind, batch_size: int = 1000) -> Iterator[list[Memory]]:
        """Yield batches of the current memories of `kinds` (by default, all) that follow the step's checkpoint.

        The checkpoint passes a batch when the caller requests the next one, so a batch may be repeated after a crash.
        """
        end_position = self.entity_store.get_position()
        kinds_by_position = queries.get_kinds_by_position(self.entity_store, self.get_checkpoint() + 1, end_position)
        positions = [position for position, kind in kinds_by_position.items() if not kinds or kind in kinds]
        for batch in self.iter_batches(positions, batch_size):
            memories = queries.list_memories_at_positions(self.entity_store, batch)
            if current_memories := [memory for memory in memories if memory.status == MemoryStatus.CURRENT]:
                yield current_memories
            self.set_checkpoint(batch[-1])
        last_position = max(kinds_by_position, default=0)
        if self.has_time_left() and self.get_checkpoint() < last_position:
            self.set_checkpoint(last_position)

    def get_checkpoint(self, name: str | None = None) -> int:
        """Return the change log position that `name` (by default, the running step) has reached on this store."""
        return self.entity_store.local_state.get_value(CHECKPOINT_KEY.with_suffix(name or self.step.name)) or 0

    def set_checkpoint(self, position: int, name: str | None = None) -> None:
        self.set_local_value(CHECKPOINT_KEY.with_suffix(name or self.step.name), position)

    def set_local_value[T](self, key: LocalKey[T], value: T | None) -> None:
        """Set local state in a fenced transaction."""
        with self.begin_write():
            self.entity_store.local_state.set_value(key, value)
