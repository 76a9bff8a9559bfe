"""Look up what new memories name but don't explain, in the repositories and databases that the user has added."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import timedelta

from animawake import clock
from animawake.dream.context import StepContext, StepSkippedError
from animawake.dream.counters import StepCounter, StepCounters
from animawake.dream.digest import FIRSTHAND_ORIGINS
from animawake.dream.local_keys import SOURCE_PAUSE_KEY
from animawake.errors import (
    NotFoundError,
    PermissionDeniedError,
    Problem,
    RateLimitError,
    RemedyAction,
    UnavailableError,
)
from animawake.memory.commands import store_drafts
from animawake.memory.draft import Draft
from animawake.search.engine import SearchQuery, search_memories
from animawake.settings import GitHubSource, GitSource, PostgresSource, Source
from animawake.sources.configured import get_configured_sources
from animawake.sources.connectors.base import LOOKUP_RECORD, BudgetExceededError, Connector, LookupRequest, ReadBudget
from animawake.store.enums import MemoryStatus, Origin
from animawake.store.fields import MEMORY_STATUS_FIELD
from animawake.store.filters import MemoryFilter, MemoryOrder
from animawake.store.items import Memory, generate_id
from animawake.text.redaction import redact_json

MAX_MEMORIES_PER_DREAM = 2000
MAX_ANSWER_LENGTH = 1500  # characters
MAX_REF_LENGTH = 500
MAX_PAUSE_SECONDS = 86_400
ANSWER_MAX_AGE = timedelta(days=7)
DEFINITION_PATTERN = r"[`'\"]? (?:is an?|are the|means|stands for) "  # follows a name that the memory explains
TITLE_TEMPLATES = {
    "readme": "The README of {}",
    "file": "The file {}",
    "commit": "Commit {}",
    "issue": "Issue #{}",
    "table": "The table {}",
    "rows": "The record {}",
}


def run_step(context: StepContext) -> StepCounters:
    sources: dict[str, Source] = get_configured_sources(context.entity_context, GitSource, GitHubSource, PostgresSource)
    if not sources:
        raise StepSkippedError(
            "It is off until you add a repository or a database",
            "`animawake source add` does that",
            action=RemedyAction.CONFIGURE_SOURCES,
        )
    if context.is_preview:
        raise StepSkippedError("A preview asks nothing of outside sources")
    return _GapFiller(context).fill_gaps(sources)


class _GapFiller:
    """Runs one dream's lookups, within one read budget."""

    def __init__(self, context: StepContext) -> None:
        self._context = context
        self._entity_store = context.entity_store
        self._budget = ReadBudget()
        self._counters = Counter[str]()
        self._problems: dict[str, Problem] = {}  # by source; these get no more requests in this dream
        self._recorded_read_count = 0

    def fill_gaps(self, sources: dict[str, Source]) -> StepCounters:
        context = self._context
        connectors = self._create_connectors(sources)
        end_position = self._entity_store.get_position()
        checkpoints = {name: context.get_checkpoint(f"gaps:{name}") for name in sources}
        with suppress(BudgetExceededError):
            for batch in context.iter_batches(self._list_memories(min(checkpoints.values())), 100):
                for memory in batch:
                    for name, connector in connectors.items():
                        if name not in self._problems and (memory.position > checkpoints[name] or context.dream.focus):
                            self._run_lookups(memory, name, connector)
            if context.has_time_left() and not context.dream.focus:
                for name in sources.keys() - self._problems.keys():
                    context.set_checkpoint(end_position, f"gaps:{name}")
        if len(self._problems) == len(sources) and not self._counters:
            raise StepSkippedError.from_problems(list(self._problems.values()))
        return {
            StepCounter.GAPS_FILLED: 0,
            **self._counters,
            StepCounter.READS: len(self._budget.reads),
            StepCounter.BYTES_READ: self._budget.total_bytes,
            StepCounter.SOURCES_UNAVAILABLE: len(self._problems),
        }

    def _create_connectors(self, sources: dict[str, Source]) -> dict[str, Connector]:
        from animawake.sources.connectors.factory import create_connector  # an HTTP client is slow to import

        connectors = {}
        for name, source in sources.items():
            with self._isolate_source_errors(name):
                paused_until = self._entity_store.local_state.get_value(SOURCE_PAUSE_KEY.with_suffix(name)) or 0
                if paused_until > clock.now().timestamp():
                    raise UnavailableError(f"The source {name} asked for a pause", "a later dream will go on")
                connectors[name] = create_connector(self._context.entity_context.home, name, source, self._budget)
        return connectors

    def _list_memories(self, after_position: int) -> list[Memory]:
        """Return the best matches for the dream's focus, or else the newest memories after `after_position`."""
        # Outside text triggers no lookups, so that no source can direct further reads.
        memory_filter = MemoryFilter(origins=FIRSTHAND_ORIGINS)
        focus = self._context.dream.focus
        if not focus:
            new_filter = replace(memory_filter, after_position=after_position)
            return self._entity_store.list_memories(
                new_filter, order=MemoryOrder.LAST_STORED, limit=MAX_MEMORIES_PER_DREAM
            )
        ranked_ids = [hit.id for hit in search_memories(self._context.entity_context, SearchQuery(text=focus)).results]
        memories = self._entity_store.list_memories(replace(memory_filter, memory_ids=ranked_ids))
        return sorted(memories, key=lambda memory: ranked_ids.index(memory.id))

    def _run_lookups(self, memory: Memory, source_name: str, connector: Connector) -> None:
        with self._isolate_source_errors(source_name):
            try:
                for request in dict.fromkeys(connector.find_lookups(memory.text, memory.project)):
                    self._run_lookup(memory, source_name, connector, request)
            finally:
                self._record_reads(memory)  # listings, and reads that failed

    def _run_lookup(self, memory: Memory, source_name: str, connector: Connector, request: LookupRequest) -> None:
        lookup_key = self._entity_store.derive_id(LOOKUP_RECORD, source_name, request.operation, request.subject)
        last_reads = self._entity_store.list_records(LOOKUP_RECORD, subject=lookup_key, limit=1)
        is_fresh = any(read.at > min(memory.recorded_at, clock.now() - ANSWER_MAX_AGE) for read in last_reads)
        if is_fresh or re.search(re.escape(request.mention) + DEFINITION_PATTERN, memory.text):
            return
        self._context.raise_if_stopped()
        answer = ""
        try:
            answer = connector.run_lookup(request)
        except NotFoundError:
            self._counters[StepCounter.NOT_FOUND] += 1
        except PermissionDeniedError:
            self._counters[StepCounter.LOOKUPS_FAILED] += 1
        self._store_answer(memory, source_name, request, lookup_key, answer)

    def _store_answer(
        self, memory: Memory, source_name: str, request: LookupRequest, lookup_key: str, answer: str
    ) -> None:
        """Store `answer` as outside text that supersedes the earlier answers, unless one of those was forgotten."""
        text = redact_json(answer)[0].strip()  # before truncation, since a partial secret can't be recognized
        if len(text) > MAX_ANSWER_LENGTH:
            text = f"{text[:MAX_ANSWER_LENGTH].rstrip()} …"
        answer_id = self._entity_store.derive_id(lookup_key, text)
        draft = Draft(
            id=answer_id,
            text=f"{TITLE_TEMPLATES[request.operation].format(request.subject)}, read from {source_name}:\n{text}",
            origin=Origin.OUTSIDE,
            ref=textwrap.shorten(f"{source_name}: {request.operation} {request.subject}", MAX_REF_LENGTH),
            project=memory.project,
            evidence=(memory.id,),
        )
        with self._context.begin_write() as writer:
            earlier_reads = self._entity_store.list_records(LOOKUP_RECORD, subject=lookup_key)
            earlier_ids = {earlier_id for read in earlier_reads if (earlier_id := read.body.get("answer"))}
            if text and not self._entity_store.find_forgotten_ids(earlier_ids):
                self._counters[StepCounter.GAPS_FILLED] += len(store_drafts(writer, [draft]).memories)
                writer.set_field(answer_id, MEMORY_STATUS_FIELD, None)
                for earlier_answer in self._entity_store.get_memories(earlier_ids - {answer_id}).values():
                    if earlier_answer.status == MemoryStatus.CURRENT:
                        writer.hide_memory(earlier_answer.id, MemoryStatus.SUPERSEDED, answer_id)
            self._record_reads(memory, lookup_key, answer_id if text else None)

    def _record_reads(self, memory: Memory, lookup_key: str | None = None, answer_id: str | None = None) -> None:
        """Store a record for each read since the last call. With `lookup_key`, they mark that lookup as done."""
        reads = self._budget.reads[self._recorded_read_count :]
        self._recorded_read_count = len(self._budget.reads)
        if not reads:
            return
        with self._context.begin_write() as writer:
            writer.add_items(
                LOOKUP_RECORD.create_record(
                    generate_id(),
                    clock.now(),
                    subject=lookup_key,
                    body={
                        "source": read.source_name,
                        "operation": read.request.operation,
                        "bytes": read.byte_count,
                        "outcome": read.outcome,
                        "answer": answer_id,
                    },
                    memory_ids=[memory.id],
                    private={"reason": redact_json(read.request.subject)[0]},
                )
                for read in reads
            )

    @contextmanager
    def _isolate_source_errors(self, source_name: str) -> Iterator[None]:
        """Record a source's failure instead of raising it, so that the other sources continue."""
        try:
            yield
        except (UnavailableError, RateLimitError, PermissionDeniedError) as error:
            self._problems[source_name] = error.problem
            if isinstance(error, RateLimitError):
                paused_until = clock.now().timestamp() + min(error.retry_after, MAX_PAUSE_SECONDS)
                self._entity_store.local_state.set_value(SOURCE_PAUSE_KEY.with_suffix(source_name), paused_until)
