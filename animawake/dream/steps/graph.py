"""Annotate new memories with the people, projects, services, repositories and files that they name, and relations."""

from animawake.dream.context import StepContext
from animawake.dream.counters import StepCounter, StepCounters
from animawake.dream.llm import classification, grounding
from animawake.dream.llm.session import is_llm_configured
from animawake.graph.annotations import (
    SubjectMention,
    create_annotation_record,
    derive_annotation_id,
)
from animawake.graph.extraction import extract_annotations
from animawake.nlp.relations import ALIAS_RELATION, RELATION_RULES, RelationMention
from animawake.search import embedding_cache
from animawake.store.entity_store import EntityStore
from animawake.store.enums import MemoryKind
from animawake.store.items import Memory

ANNOTATED_KINDS = (MemoryKind.TRACE, MemoryKind.FACT, MemoryKind.INSIGHT, MemoryKind.OBSERVATION)


def run_step(context: StepContext) -> StepCounters:
    linked_count = 0
    relation_count = 0
    for batch in context.iter_new_memories(*ANNOTATED_KINDS):
        memories = batch + _list_unannotated_versions(context.entity_store, batch)
        annotations = extract_annotations(embedding_cache.get_embedder(context.entity_context), memories)
        records = []
        for memory, (subjects, rule_relations) in zip(memories, annotations, strict=True):
            if subjects:
                relations = rule_relations or _extract_relations_with_llm(context, memory, subjects)
                records.append(create_annotation_record(context.entity_store, memory, subjects, relations))
        with context.begin_write() as writer:
            new_records = writer.add_items(records)
        linked_count += len(new_records)
        relation_count += sum(len(record.private["claims"]) for record in new_records if record.private)
    return {StepCounter.MEMORIES_LINKED: linked_count, StepCounter.RELATIONS_FOUND: relation_count}


def _list_unannotated_versions(entity_store: EntityStore, memories: list[Memory]) -> list[Memory]:
    """Return the earlier versions that were superseded before any dream annotated them. They give past relations."""
    versions: dict[str, Memory] = {}
    while memories:
        version_ids = [memory.supersedes for memory in memories if memory.supersedes]
        predecessors = entity_store.get_memories(version_id for version_id in version_ids if version_id not in versions)
        versions |= predecessors
        memories = list(predecessors.values())
    versions_by_annotation_id = {derive_annotation_id(entity_store, memory.id): memory for memory in versions.values()}
    existing = entity_store.get_records(versions_by_annotation_id)
    return [memory for annotation_id, memory in versions_by_annotation_id.items() if annotation_id not in existing]


def _extract_relations_with_llm(
    context: StepContext, memory: Memory, subjects: list[SubjectMention]
) -> list[RelationMention]:
    """Ask the language model about a fact that no rule matches. It may not declare one name an alias of another."""
    names = [subject.name for subject in subjects if subject.name in memory.text]
    if memory.kind != MemoryKind.FACT or not memory.is_trusted or len(names) < 2 or not is_llm_configured(context):
        return []
    if grounding.parse_text(memory.text).is_negated or grounding.is_hedged(memory.text):
        return []
    relation_types = sorted({rule.type for rule in RELATION_RULES} - {ALIAS_RELATION})
    return [
        RelationMention(relation.source, relation.type, relation.target, ended=False)
        for relation in classification.extract_relations(context, memory.text, names, relation_types)
    ]
