"""An agent's use of its memory: the current session, the project, and the similar memories returned as hints."""

import logging
import re
import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import TYPE_CHECKING

from animawake import clock
from animawake.api.entity import Entity, RememberResult, TimeArgument
from animawake.errors import AnimawakeError, InvalidInputError, UnavailableError
from animawake.memory import commands
from animawake.memory.usage import UseOutcome, create_use_record
from animawake.memory.views import MemoryView
from animawake.startup.token_budget import StartupText
from animawake.store.enums import MemoryKind, MemoryStatus, Origin
from animawake.store.fields import EVIDENCE_FIELD
from animawake.store.filters import MemoryFilter, MemoryOrder
from animawake.store.items import Memory, RecordContent, derive_id, generate_id
from animawake.store.writer import Writer
from animawake.text.redaction import redact_json
from animawake.timeouts import MonotonicTimer

if TYPE_CHECKING:
    from animawake.search.embedding_cache import EmbeddingPrefetch
    from animawake.search.engine import SearchResponse

SESSION_IDLE_TIMEOUT = timedelta(hours=6)
USE_FLUSH_DELAY_SECONDS = 1.0  # use records are buffered for this long, and written in one transaction
MAX_HINTS = 3
MAX_HINT_CANDIDATES = 8
MIN_COSINE_SIMILARITY = {MemoryKind.FACT: 0.5, MemoryKind.WISDOM: 0.3}
MIN_JACCARD_SIMILARITY = 0.2
MAX_MEMORIES_COMPARED_BY_WORDS = 300
MAX_COMPARED_CHARACTERS = 2000

logger = logging.getLogger(__name__)


class AgentSession:
    """Thread-safe."""

    def __init__(self, entity: Entity, project: str | None = None, *, warm: bool = True) -> None:
        """Unless `warm`, hints use word overlap until `warm_up` has run, so that no write waits for the embedder."""
        self.entity = entity.as_agent()
        self.project = project
        self._is_warm = warm
        self._entity_context = self.entity.entity_context
        self._entity_store = self._entity_context.entity_store
        self._lock = threading.Lock()
        self._session_id: str | None = None
        self._last_active_at = clock.now()
        self._pending_uses: list[RecordContent] = []
        self._stored_ids: dict[str, list[str]] = {}  # this session's memories, by `_hash_call`

    def warm_up(self) -> None:
        """Load the embedder and the search index, and start embedding the backlog."""
        from animawake.search import embedding_cache

        with suppress(UnavailableError):
            embedding_cache.get_embedder(self._entity_context, download=True)
        self.entity.search("warm up")
        self._is_warm = True
        with suppress(AnimawakeError):
            embedding_cache.embed_backlog_in_background(self._entity_context)

    def start_session(self) -> StartupText:
        self._session_id = self.entity.open_session(self.project)
        self._last_active_at = clock.now()
        self._stored_ids.clear()
        return self.entity.startup(project=self.project)

    def close_session(self, summary: str | None) -> int:
        """Return the count of secrets that were redacted from `summary`."""
        with self._lock:
            session_id = self._session_id
            self._session_id = None
        if session_id or summary:
            if not (session_id and self._entity_store.get_records([session_id])):
                session_id = self.entity.open_session(self.project)
            self.entity.close_session(session_id, summary)
        return int(redact_json(summary)[1])

    def remember(
        self,
        text: str,
        kind: MemoryKind | str,
        *,
        everywhere: bool = False,
        tags: Sequence[str] = (),
        at: TimeArgument = None,
        pinned: bool = False,
        supersedes: str | None = None,
        lesson: str | None = None,
        about: str | None = None,
        audience: str | None = None,
        speaker: str | None = None,
        session: str | None = None,
        ref: str | None = None,
        origin: Origin | str | None = None,
        evidence: Sequence[str] = (),
        details: Mapping[str, object] | None = None,
        id: str | None = None,  # noqa: A002 - as in `Entity.remember`
    ) -> RememberResult:
        """Store a memory in this session. Unless `everywhere`, its project is that of `supersedes`, or this one."""
        project = self._entity_store.resolve_memory(supersedes).project if supersedes else self.project
        prefetch = self._prefetch_embedding(text) if kind == MemoryKind.FACT else None  # for `find_similar_memories`
        session_id = self._renew_session()
        with self._entity_context.begin_write() as writer:
            memory = self.entity.remember(
                text,
                kind,
                project=None if everywhere else project,
                session_id=session_id,
                tags=tags,
                at=at,
                pinned=pinned,
                supersedes=supersedes,
                lesson=lesson,
                about=about,
                audience=audience,
                speaker=speaker,
                session=session,
                ref=ref,
                origin=origin,
                evidence=evidence,
                details=details,
                id=id,
            )
            if supersedes:
                self._merge_earlier_calls(writer, memory)
            self._stored_ids.setdefault(_hash_call(memory), []).append(memory.id)
        if prefetch:
            prefetch.store_entry(memory)
        return memory

    def add_insight(self, text: str, lesson: str | None, supports: str | None) -> RememberResult:
        """Store an insight, as evidence for the wisdom whose id is `supports`, if one is given."""
        with self._entity_context.begin_write() as writer:
            wisdom = commands.resolve_merged_memory(writer, self._resolve_wisdom(supports)) if supports else None
            insight = self.remember(text, MemoryKind.INSIGHT, lesson=lesson)
            if wisdom:
                writer.set_field(wisdom.id, EVIDENCE_FIELD.with_suffix(insight.id), True)
                self._merge_earlier_calls(writer, insight)
        return insight

    def record_wisdom_use(self, wisdom_id: str, outcome: UseOutcome | str) -> MemoryView:
        self.entity.record_use([self._resolve_wisdom(wisdom_id).id], outcome)
        return self.entity.memory(wisdom_id)

    def search(
        self,
        query: str,
        limit: int,
        *,
        kind: MemoryKind | str | None = None,
        tag: str | None = None,
        project: str | None = None,
        since: TimeArgument = None,
        until: TimeArgument = None,
        as_of: TimeArgument = None,
    ) -> SearchResponse:
        """Search with a preference for this project, and record a use of the results unless they are weak."""
        response = self.entity.search(
            query,
            limit,
            kind=kind,
            tag=tag,
            project=project,
            near_project=self.project,
            since=since,
            until=until,
            as_of=as_of,
        )
        if response.results and not response.weak:
            with self._lock:
                if not self._pending_uses:
                    MonotonicTimer(USE_FLUSH_DELAY_SECONDS, self.flush_uses).start()
                self._pending_uses.append(create_use_record(hit.id for hit in response.results))
        return response

    def flush_uses(self) -> None:
        with self._lock:
            use_records = self._pending_uses
            self._pending_uses = []
        if not use_records:
            return
        try:
            with self._entity_context.begin_write() as writer:
                writer.add_items(use_records)
        except AnimawakeError as error:
            logger.warning("%d uses were not recorded: %s", len(use_records), error)

    def get_memories(self, memory_ids: Iterable[str]) -> dict[str, Memory]:
        return self._entity_store.get_memories(memory_ids)

    def find_similar_memories(self, memory: MemoryView, kind: MemoryKind) -> list[Memory]:
        """Return the current memories of `kind` that are most similar to `memory`, except other projects' facts."""
        candidates = self._entity_store.get_memories_in_order(self._find_candidate_ids(memory, kind))
        candidates = [candidate for candidate in candidates if candidate.id != memory.id]
        if kind == MemoryKind.FACT and memory.project:
            candidates = [candidate for candidate in candidates if candidate.project in (None, memory.project)]
        return candidates[:MAX_HINTS]

    def _renew_session(self) -> str:
        """Return the session's id, which is a new one after `SESSION_IDLE_TIMEOUT`."""
        with self._lock:
            if not self._session_id or clock.now() - self._last_active_at > SESSION_IDLE_TIMEOUT:
                self._session_id = generate_id()
                self._stored_ids.clear()
            self._last_active_at = clock.now()
            return self._session_id

    def _prefetch_embedding(self, text: str) -> EmbeddingPrefetch | None:
        if self._is_warm:
            from animawake.search.embedding_cache import EmbeddingPrefetch

            with suppress(UnavailableError):
                return EmbeddingPrefetch(self._entity_context, text)
        return None

    def _merge_earlier_calls(self, writer: Writer, memory: MemoryView) -> None:
        """Merge duplicates into `memory`: an agent follows a hint by repeating its call with an id added."""
        call_hash = _hash_call(memory)
        latest_memory = self._entity_store.resolve_memory(memory.id)
        remaining_ids = []
        for earlier_memory in self._entity_store.get_memories_in_order(self._stored_ids.get(call_hash, [])):
            if earlier_memory.status != MemoryStatus.CURRENT:
                continue
            if earlier_memory.id != memory.id and commands.can_replace(latest_memory, earlier_memory):
                writer.hide_memory(earlier_memory.id, MemoryStatus.MERGED, memory.id)
            else:
                remaining_ids.append(earlier_memory.id)
        self._stored_ids[call_hash] = remaining_ids

    def _find_candidate_ids(self, memory: MemoryView, kind: MemoryKind) -> list[str]:
        if self._is_warm:
            with suppress(UnavailableError):
                return self._find_ids_by_embedding(memory, kind)
        return self._find_ids_by_word_overlap(memory, kind)

    def _find_ids_by_embedding(self, memory: MemoryView, kind: MemoryKind) -> list[str]:
        from animawake.search import embedding_cache
        from animawake.search.nearest_neighbors import find_nearest_neighbors

        if memory.lesson:
            vectors = embedding_cache.get_embedder(self._entity_context).embed_texts([memory.lesson])
        else:
            vectors = embedding_cache.get_vectors(self._entity_context, [memory])
        neighbors = find_nearest_neighbors(self._entity_context, vectors, [kind], MAX_HINT_CANDIDATES)[0]
        return [memory_id for memory_id, similarity in neighbors if similarity >= MIN_COSINE_SIMILARITY[kind]]

    def _find_ids_by_word_overlap(self, memory: MemoryView, kind: MemoryKind) -> list[str]:
        words = _extract_words(memory.lesson or memory.text)
        candidates = self._entity_store.list_memories(
            MemoryFilter(kinds=[kind]), order=MemoryOrder.NEWEST, limit=MAX_MEMORIES_COMPARED_BY_WORDS
        )
        scored_ids = []
        for candidate in candidates:
            candidate_words = _extract_words(candidate.text)
            similarity = len(words & candidate_words) / (len(words | candidate_words) or 1)
            if similarity >= MIN_JACCARD_SIMILARITY:
                scored_ids.append((similarity, candidate.id))
        return [memory_id for _, memory_id in sorted(scored_ids, reverse=True)[:MAX_HINT_CANDIDATES]]

    def _resolve_wisdom(self, id_prefix: str) -> Memory:
        memory = self._entity_store.resolve_memory(id_prefix)
        if memory.kind not in (MemoryKind.WISDOM, MemoryKind.CONNECTION):
            raise InvalidInputError(
                f"The memory {memory.id[:8]} is of the kind {memory.kind}", "give the id of a wisdom"
            )
        return memory


def _hash_call(memory: MemoryView) -> str:
    """Return a key that is equal for the memories that repeats of one call store."""
    return derive_id(memory.session_id, memory.kind, memory.text)


def _extract_words(text: str) -> set[str]:
    return set(re.findall(r"\w{4,}", text[:MAX_COMPARED_CHARACTERS].lower()))
