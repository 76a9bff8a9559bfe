"""The people, projects, services and files that an entity's memories are about."""

from dataclasses import dataclass

from animawake.errors import InvalidInputError
from animawake.graph.subject_graph import Edge, Subject, SubjectMap, load_subject_graph
from animawake.memory.context import EntityContext
from animawake.memory.views import MemoryView, build_memory_views

MAX_MAP_SUBJECTS = 100


@dataclass(frozen=True)
class SubjectProfile:
    subject: Subject
    edges: list[Edge]  # stated relations first
    memories: list[MemoryView]  # current ones: those that state a relation, then the newest


@dataclass(frozen=True)
class GraphApi:
    entity_context: EntityContext

    def subjects(self, containing: str = "", limit: int = 50) -> list[Subject]:
        """List the subjects whose name includes `containing`, most mentioned first."""
        _require_positive(limit, "limit")
        graph = load_subject_graph(self.entity_context.entity_store)
        return graph.list_subjects(containing)[:limit]

    def about(self, name: str, limit: int = 20) -> SubjectProfile:
        """Return the profile of the subject with this name or alias, in any letter case, or raise NotFoundError."""
        _require_positive(limit, "limit")
        entity_store = self.entity_context.entity_store
        graph = load_subject_graph(entity_store)
        subject = graph.find_subject(name)
        memories = entity_store.get_memories_in_order(graph.list_memory_ids(subject)[:limit])
        return SubjectProfile(subject, graph.list_edges(subject)[:limit], build_memory_views(entity_store, memories))

    def map(self, name: str | None = None, size: int = 16) -> SubjectMap:
        """Return the subgraph around the subject `name` or, with no name, of the main subjects."""
        _require_positive(size, "size")
        graph = load_subject_graph(self.entity_context.entity_store)
        return graph.build_map(graph.find_subject(name) if name else None, min(size, MAX_MAP_SUBJECTS))


def _require_positive(value: int, parameter_name: str) -> None:
    if value < 1:
        raise InvalidInputError(f"The {parameter_name} must be 1 or more, not {value!r:.40}")
