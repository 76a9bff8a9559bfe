"""The SQL that loads an entity's annotations."""

from animawake.graph.annotations import ANNOTATION_RECORD, AnnotationPrivate, MemoryAnnotation, SubjectMention
from animawake.nlp.relations import RelationMention
from animawake.store import tables
from animawake.store.entity_store import EntityStore
from animawake.store.enums import MemoryStatus, RecordStatus
from animawake.store.queries import filter_by_audiences


def list_annotations(entity_store: EntityStore) -> list[MemoryAnnotation]:
    """Return those of current and superseded memories within the store's audiences, oldest first."""
    records = tables.records.c
    memories = tables.memories.c
    columns = (memories.id, memories.at, memories.ended_at, memories.speaker, memories.session_id, records.private)
    query = (
        entity_store.build_select(tables.records, *columns)
        .join(tables.memories, (memories.entity == records.entity) & (memories.id == records.subject))
        .where(records.kind == ANNOTATION_RECORD, records.status == RecordStatus.CURRENT)
        .where(memories.status.not_in([MemoryStatus.ARCHIVED, MemoryStatus.MERGED]))
        .where(filter_by_audiences(entity_store.audiences))
    )
    annotations = []
    private: AnnotationPrivate | None
    for memory_id, at, ended_at, speaker, session_id, private in entity_store.database.fetch_rows(query):
        if private:
            mentions = list(map(SubjectMention._make, private["mentions"]))
            relations = list(map(RelationMention._make, private["claims"]))
            annotations.append(MemoryAnnotation(memory_id, at, ended_at, speaker, session_id, mentions, relations))
    return sorted(annotations, key=lambda annotation: (annotation.at, annotation.memory_id))
