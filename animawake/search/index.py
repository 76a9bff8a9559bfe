"""One entity's in-memory search index, updated from the change log. It serves every audience, and holds no text."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from itertools import batched

import numpy as np
from numpy.typing import NDArray

from animawake.models.embedding import Embedder, Vectors, batch_by_size
from animawake.search import embedding_cache, index_entry, queries
from animawake.search.columns import ColumnTable, Indexes, expand_runs
from animawake.search.queries import IndexedMemory
from animawake.store.entity_store import EntityStore
from animawake.store.enums import MemoryKind, MemoryStatus
from animawake.store.items import CREATED_FIELD, UNDO_CAUSE
from animawake.store.record_types import TOMBSTONE_RECORD

KIND_CODES: dict[str, int] = {kind: code for code, kind in enumerate(MemoryKind)}
TRAIT_COLUMNS = ("mentioned_start", "mentioned_end", "question_ratio", "first_person", "mentions_time")
FIXED_POINT_SCALE = 2**20
# A search first embeds the backlog among the newest memories, within these limits.
MAX_INLINE_MEMORIES = 500
MAX_INLINE_CHARACTERS = 80_000


class EntryPart(StrEnum):
    """The variable-length parts of an index entry. Each has a table, in which a memory owns one run of rows."""

    TERM = "term"
    WORD = "word"
    CHUNK = "chunk"

    @property
    def start_column(self) -> str:
        return f"{self}_start"

    @property
    def count_column(self) -> str:
        return f"{self}_count"


class SearchIndex:
    """A *row* is the index of a memory in `rows` and in `memory_ids`."""

    def __init__(self, entity_store: EntityStore, embedder: Embedder | None) -> None:
        self.entity_store = entity_store.without_audience_filter()
        self.embedder = embedder
        self.dimensions = embedder.dimensions if embedder else 1
        self.position = 0  # in the change log
        self.memory_ids: list[str] = []
        self.row_by_id: dict[str, int] = {}
        self.speaker_codes: dict[str | None, int] = {None: 0}
        self.project_codes: dict[str | None, int] = {None: 0}
        self.audience_codes: dict[str, int] = {"": 0}
        self.unembedded_ids: set[str] = set()
        self.rows = ColumnTable(
            kind=np.int8,
            at=np.float64,
            recorded_at=np.float64,  # breaks ties equally in every store, which row order doesn't
            ended_at=np.float64,  # infinity while it is current; negative infinity once it is forgotten
            speaker=np.int32,
            project=np.int32,
            audience=np.int32,
            session=np.intp,  # the session's first row
            turn=np.int32,
            previous=np.intp,  # its neighbors in the session; the row itself where there is none
            next=np.intp,
            **{name: index_entry.HEADER_DTYPE[name] for name in TRAIT_COLUMNS},
            **{name: np.int64 for part in EntryPart for name in (part.count_column, part.start_column)},
        )
        self.terms = ColumnTable(hash=np.uint32, row=np.int32)
        self.words = ColumnTable(bits=(np.uint64, (index_entry.WORD_BITS // 64,)))
        self.chunks = ColumnTable(
            vector=(np.int8, (self.dimensions,)),
            norm=np.float32,
            bits=(np.uint64, (-(-self.dimensions // 64),)),
            row=np.intp,
        )
        self._part_tables = {EntryPart.TERM: self.terms, EntryPart.WORD: self.words, EntryPart.CHUNK: self.chunks}
        self._model_key = embedding_cache.get_model_key(embedder)
        self._vector_sum = np.zeros(self.dimensions, np.int64)  # of all the chunks' unit vectors, in fixed point
        self._sessions: dict[str, tuple[int, int, int]] = {}  # by id: the first row, the last row, and the last turn

    @property
    def centroid(self) -> Vectors:
        """The mean chunk vector, shrunk towards zero when there are few chunks."""
        return (self._vector_sum / (FIXED_POINT_SCALE * (len(self.chunks) + 100))).astype(np.float32)

    def is_outdated(self, end_position: int) -> bool:
        """Return whether the index must be rebuilt to reach `end_position`.

        It omits what an undo archived, so that this affects no score. An undo, or a restore of such a memory,
        therefore needs a rebuild.
        """
        if end_position <= self.position:
            return end_position < self.position
        changes = queries.list_status_changes(self.entity_store, self.position, end_position)
        if any(cause == UNDO_CAUSE for _, cause in changes):
            return True
        unindexed_ids = (memory_id for memory_id, _ in changes if memory_id not in self.row_by_id)
        unindexed_memories = self.entity_store.get_memories(unindexed_ids).values()
        return any(memory.position <= self.position for memory in unindexed_memories)

    def advance_to(self, end_position: int) -> None:
        """Apply the change log up to `end_position`, and load or build missing embeddings."""
        if end_position > self.position:
            has_status_changes = self._apply_changes(end_position) if self.position else False
            self._load_new_memories(end_position)
            if has_status_changes:
                self._reload_end_times()
        if self.unembedded_ids and self.embedder:
            self._load_missing_embeddings(self.embedder)

    def locate_part(self, part: EntryPart, rows: Indexes) -> tuple[Indexes, NDArray[np.int64]]:
        """Return the indexes in the table of `part` that belong to `rows`, and their count for each row."""
        counts = self.rows[part.count_column][rows]
        return expand_runs(self.rows[part.start_column][rows], counts), counts

    def get_first_chunk_vectors(self, rows: Indexes) -> Vectors:
        """Return unit vectors, or zeros for a row that isn't embedded."""
        vectors = np.zeros((len(rows), self.dimensions), np.float32)
        is_embedded = self.rows["chunk_count"][rows] > 0
        chunk_indexes = self.rows["chunk_start"][rows[is_embedded]]
        vectors[is_embedded] = self.chunks["vector"][chunk_indexes] / self.chunks["norm"][chunk_indexes, None]
        return vectors

    def compute_cosines(self, unit_vector: Vectors, chunk_indexes: Indexes) -> Vectors:
        chunk_vectors = self.chunks["vector"].take(chunk_indexes, 0).astype(np.float32)
        # A matrix product would wake the BLAS threads, which costs more than they save.
        cosines: Vectors = np.einsum("ij,j->i", chunk_vectors, unit_vector)
        cosines /= self.chunks["norm"][chunk_indexes] + np.float32(1e-9)
        return cosines

    def find_rows_with_term(self, term_hash: int) -> NDArray[np.int32]:
        """Scan all term hashes, which is as fast as an inverted index and needs no maintenance."""
        rows: NDArray[np.int32] = self.terms["row"][np.flatnonzero(self.terms["hash"] == term_hash)]
        return rows

    def _load_new_memories(self, end_position: int) -> None:
        while page := queries.list_memory_page(self.entity_store, self._model_key, self.position, end_position):
            self._add_memories(page)
            self.position = page[-1].position
            if len(page) < queries.PAGE_SIZE:
                break
        self.position = end_position

    def _add_memories(self, memories: Sequence[IndexedMemory]) -> None:
        rows = self.rows.append_rows(
            len(memories),
            kind=[KIND_CODES.get(memory.kind, 0) for memory in memories],
            at=[memory.at.timestamp() for memory in memories],
            recorded_at=[memory.recorded_at.timestamp() for memory in memories],
            ended_at=[
                np.inf if memory.status == MemoryStatus.CURRENT else memory.ended_at.timestamp() for memory in memories
            ],
            speaker=[self.speaker_codes.setdefault(memory.speaker, len(self.speaker_codes)) for memory in memories],
            project=[self.project_codes.setdefault(memory.project, len(self.project_codes)) for memory in memories],
            audience=[self.audience_codes.setdefault(memory.audience, len(self.audience_codes)) for memory in memories],
        )
        memory_ids = [memory.id for memory in memories]
        self.memory_ids += memory_ids
        self.row_by_id.update(zip(memory_ids, rows.tolist(), strict=True))
        # Only traces are turns of a conversation: two facts from one session may be unrelated.
        self._link_turns(rows, [memory.session_id if memory.kind == MemoryKind.TRACE else None for memory in memories])
        self._set_entries({memory.id: memory.entry for memory in memories if memory.entry})
        self._set_lexical_entries([memory.id for memory in memories if not memory.entry])

    def _link_turns(self, rows: Indexes, session_ids: list[str | None]) -> None:
        links = []
        for row, session_id in zip(rows.tolist(), session_ids, strict=True):
            first_row, last_row, last_turn = self._sessions.get(session_id or "", (row, row, -1))
            links.append((first_row, last_row, last_turn + 1))
            if session_id:
                self._sessions[session_id] = first_row, row, last_turn + 1
        self.rows["session"][rows], self.rows["previous"][rows], self.rows["turn"][rows] = np.array(links).T
        self.rows["next"][rows] = rows
        linked_rows = rows[self.rows["previous"][rows] != rows]
        self.rows["next"][self.rows["previous"][linked_rows]] = linked_rows

    def _set_entries(self, entries: Mapping[str, bytes]) -> None:
        """Load `entries`, given by memory id, replacing any that those memories had."""
        if not entries:
            return
        rows = np.array([self.row_by_id[memory_id] for memory_id in entries])
        if self.rows["term_count"][rows].any():
            self._clear_entries(rows)
        unpacked = index_entry.unpack_entries(list(entries.values()), self.dimensions)
        headers = unpacked.headers
        for name in TRAIT_COLUMNS:
            self.rows[name][rows] = headers[name]
        for part, table in self._part_tables.items():
            counts = headers[part.count_column].astype(np.int64)
            self.rows[part.count_column][rows] = counts
            self.rows[part.start_column][rows] = len(table) + np.cumsum(counts) - counts

        term_rows = np.repeat(rows, headers["term_count"])
        self.terms.append_rows(len(term_rows), hash=unpacked.term_hashes, row=term_rows)
        self.words.append_rows(len(unpacked.word_bits), bits=unpacked.word_bits)
        vectors = unpacked.chunk_vectors
        chunk_indexes = self.chunks.append_rows(
            len(vectors),
            vector=vectors,
            norm=np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float32)) + 1e-9,
            bits=index_entry.pack_signs(vectors),
            row=np.repeat(rows, headers["chunk_count"]),
        )
        self._vector_sum += self._sum_unit_vectors(chunk_indexes)
        self.unembedded_ids.difference_update(entries)

    def _set_lexical_entries(self, memory_ids: Sequence[str]) -> None:
        """Make `memory_ids` searchable by their terms until they are embedded."""
        memories = self.entity_store.get_memories(memory_ids).values()
        entries = {memory.id: index_entry.build_entry(memory) for memory in memories}
        self._set_entries(entries)
        self.unembedded_ids.update(entries)

    def _clear_entries(self, rows: Indexes) -> None:
        chunk_indexes, _ = self.locate_part(EntryPart.CHUNK, rows)
        self._vector_sum -= self._sum_unit_vectors(chunk_indexes)
        for part, table in self._part_tables.items():
            indexes, _ = self.locate_part(part, rows)
            table.zero_rows(indexes)
            self.rows[part.count_column][rows] = 0

    def _sum_unit_vectors(self, chunk_indexes: Indexes) -> NDArray[np.int64]:
        """Sum in fixed point: integer addition is associative, so the order of loading has no effect."""
        weights = np.rint(FIXED_POINT_SCALE / np.maximum(self.chunks["norm"][chunk_indexes], 1)).astype(np.int64)
        vector_sum: NDArray[np.int64] = np.einsum("i,ij->j", weights, self.chunks["vector"][chunk_indexes])
        return vector_sum

    def _apply_changes(self, end_position: int) -> bool:
        """Remove forgotten memories and reindex rewritten ones. Return whether any status may have changed."""
        changes = queries.list_indexed_changes(self.entity_store, self.position, end_position)
        tombstone_ids = (change.subject for change in changes if change.topic == TOMBSTONE_RECORD)
        tombstones = self.entity_store.get_records(tombstone_ids).values()
        if forgotten_ids := [str(tombstone.subject) for tombstone in tombstones if tombstone.subject in self.row_by_id]:
            rows = np.array([self.row_by_id.pop(memory_id) for memory_id in dict.fromkeys(forgotten_ids)])
            self._clear_entries(rows)
            self.rows["ended_at"][rows] = -np.inf
            self.unembedded_ids.difference_update(forgotten_ids)
        created_ids = (change.subject for change in changes if change.field == CREATED_FIELD)
        if rewritten_ids := [memory_id for memory_id in created_ids if memory_id in self.row_by_id]:
            self._set_lexical_entries(rewritten_ids)
        return any(change.topic == TOMBSTONE_RECORD or change.field != CREATED_FIELD for change in changes)

    def _reload_end_times(self) -> None:
        """Reload all of them, since one change can alter the status of every related version and duplicate."""
        end_times = queries.get_end_times(self.entity_store)
        column = self.rows["ended_at"]
        column[np.isfinite(column)] = np.inf
        for memory_id, ended_at in end_times.items():
            if memory_id in self.row_by_id:
                column[self.row_by_id[memory_id]] = ended_at.timestamp()

    def _load_missing_embeddings(self, embedder: Embedder) -> None:
        """Load the entries that others have cached meanwhile, then embed the newest memories that have none."""
        newest_first_ids = sorted(self.unembedded_ids, key=self.row_by_id.__getitem__, reverse=True)
        for memory_ids in batched(newest_first_ids, MAX_INLINE_MEMORIES):
            entries = queries.get_entries(self.entity_store, self._model_key, memory_ids)
            if not entries:
                break  # a backlog is embedded newest first, so older memories have no entries either
            self._set_entries(entries)
        recent_ids = self.memory_ids[-MAX_INLINE_MEMORIES:]
        missing_ids = (memory_id for memory_id in recent_ids if memory_id in self.unembedded_ids)
        memories = sorted(self.entity_store.get_memories(missing_ids).values(), key=lambda memory: -memory.position)
        batch = next(batch_by_size(((memory, len(memory.text)) for memory in memories), MAX_INLINE_CHARACTERS), [])
        self._set_entries(embedding_cache.embed_memories(self.entity_store, embedder, batch))
