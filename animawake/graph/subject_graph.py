"""Builds subjects and edges from annotations, and answers queries on them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from datetime import datetime
from difflib import get_close_matches
from functools import lru_cache

from animawake.errors import NotFoundError
from animawake.graph.aliases import NameUsage, normalize_name, resolve_aliases
from animawake.graph.annotations import MemoryAnnotation, SubjectMention
from animawake.graph.queries import list_annotations
from animawake.nlp.relations import ALIAS_RELATION
from animawake.nlp.subject_kinds import SubjectKind
from animawake.store.entity_store import EntityStore

# The types of co-occurrence edge
TALKS_ABOUT = "talks about"
TALKS_WITH = "talks with"
MENTIONED_WITH = "mentioned with"

MAX_EVIDENCE_IDS = 20
MAX_SUGGESTIONS = 3
MAX_QUERY_LENGTH = 80  # in characters, for fuzzy matching and error messages
MIN_NAME_CONFIDENCE = 2

type _EdgeKey = tuple[str, str, str]  # source, type, target


@dataclass(frozen=True)
class Subject:
    name: str
    kind: str  # a `SubjectKind`
    aliases: list[str]
    mentions: int  # the number of current memories that mention it
    last_at: datetime


@dataclass(frozen=True)
class Edge:
    source: str
    type: str
    target: str
    stated: bool  # a memory states the relation; otherwise the two subjects only co-occur
    since: datetime
    until: datetime | None
    evidence: list[str]  # memory ids, newest first

    def __str__(self) -> str:
        if self.type in ("part of", "married to"):
            return f"{self.source} is {self.type} {self.target}"
        if self.type.endswith(" of"):
            return f"{self.source} is {self.target}'s {self.type.removesuffix(' of')}"
        return f"{self.source} {self.type} {self.target}"


@dataclass(frozen=True)
class SubjectMap:
    centre: str | None
    subjects: list[Subject]
    edges: list[Edge]


class SubjectGraph:
    """A subject is identified by its name, which is the most frequent spelling of its fullest alias."""

    def __init__(self, annotations: Sequence[MemoryAnnotation]) -> None:
        """Build the graph from `annotations`, which must be oldest first."""
        spelling_counts: dict[str, Counter[str]] = defaultdict(Counter)
        kind_votes: dict[str, Counter[str]] = defaultdict(Counter)
        for annotation in annotations:
            for mention in annotation.mentions:
                key = normalize_name(mention.name)
                spelling_counts[key][mention.name] += 1
                kind_votes[key][mention.kind] += _get_vote_weight(mention)
        spellings = {key: _get_most_common(counts) for key, counts in spelling_counts.items()}
        speaker_keys = {normalize_name(annotation.speaker) for annotation in annotations if annotation.speaker}
        usages = {
            key: NameUsage(
                kind=_get_most_common(kind_votes[key]),
                mention_count=spelling_counts[key].total(),
                is_speaker=key in speaker_keys,
                is_capitalized=not spelling.islower(),
            )
            for key, spelling in spellings.items()
        }
        root_keys = resolve_aliases(usages, _list_explicit_aliases(annotations))

        self._names_by_key = {key: spellings[root_key] for key, root_key in root_keys.items()}
        self._speakers = {self._names_by_key[key] for key in speaker_keys if key in self._names_by_key}
        self._annotations_by_name: dict[str, list[MemoryAnnotation]] = defaultdict(list)
        for annotation in annotations:
            for name in self._get_mentioned_names(annotation):
                self._annotations_by_name[name].append(annotation)
        self._subjects = self._build_subjects(spellings, kind_votes)
        self._stated_edges = self._build_stated_edges(annotations)
        self._confirmed_names = self._find_confident_names(annotations).union(_list_endpoints(self._stated_edges))

    def list_subjects(self, containing: str = "") -> list[Subject]:
        """Return the subjects whose name or alias has the substring `containing`, most mentioned first."""
        substring = normalize_name(containing)
        names = {name for key, name in self._names_by_key.items() if substring in key} & self._confirmed_names
        subjects = [self._subjects[name] for name in names if self._subjects[name].mentions]
        return sorted(subjects, key=lambda subject: (-subject.mentions, subject.name))

    def find_subject(self, name: str) -> Subject:
        """Return the subject whose name or alias is `name` in any letter case, or the only one that contains it."""
        key = normalize_name(name)
        if key in self._names_by_key:
            return self._subjects[self._names_by_key[key]]
        partial_matches = self.list_subjects(name) if key else []
        if len(partial_matches) == 1:
            return partial_matches[0]
        suggestions = [subject.name for subject in partial_matches[:MAX_SUGGESTIONS]]
        if not suggestions:
            close_keys = get_close_matches(key[:MAX_QUERY_LENGTH], self._names_by_key, n=1, cutoff=0.75)
            suggestions = [self._names_by_key[close_key] for close_key in close_keys]
        raise NotFoundError(
            f"No single subject matches the name {name[:MAX_QUERY_LENGTH]!r}",
            f"try {' or '.join(suggestions)}" if suggestions else "search for it, or dream to process new memories",
        )

    def list_memory_ids(self, subject: Subject) -> list[str]:
        """Return the current memories that mention `subject`: those that state a relation first, then the newest."""
        evidence_ids = {memory_id for edge in self._list_stated_edges(subject.name) for memory_id in edge.evidence}
        memory_ids = [annotation.memory_id for annotation in reversed(self._list_current_annotations(subject.name))]
        return sorted(memory_ids, key=lambda memory_id: memory_id not in evidence_ids)

    def list_edges(self, subject: Subject) -> list[Edge]:
        """Return the stated edges of `subject` and then its co-occurrence edges, each with the most evidence first."""
        stated_edges = self._list_stated_edges(subject.name)
        excluded_names = {subject.name, *_list_endpoints(stated_edges)}
        return sorted(
            stated_edges + self._build_cooccurrence_edges(subject.name, excluded_names),
            key=lambda edge: (not edge.stated, bool(edge.until), -len(edge.evidence), edge.source, edge.target),
        )

    def build_map(self, center: Subject | None, max_subjects: int) -> SubjectMap:
        """Return `center` with its neighbors or, if it is None, the main subjects.

        To keep the map readable, a co-occurrence edge is included only if it joins two separate components.
        """
        if center:
            ranked_names = [center.name, *_list_endpoints(self.list_edges(center))]
        else:
            degrees = Counter(_list_endpoints(self._stated_edges))
            ranked = sorted(self.list_subjects(), key=lambda subject: -subject.mentions - 2 * degrees[subject.name])
            ranked_names = [subject.name for subject in ranked]
        names = list(dict.fromkeys(ranked_names))[:max_subjects]
        subjects = [self._subjects[name] for name in names]

        stated_edges = [edge for edge in self._stated_edges if edge.source in names and edge.target in names]
        candidates = [edge for subject in (subjects[:1] if center else subjects) for edge in self.list_edges(subject)]
        candidates.sort(key=lambda edge: -len(edge.evidence))
        forest = _find_spanning_forest(names, stated_edges + candidates)
        edges = stated_edges + [edge for edge in forest if not edge.stated]
        return SubjectMap(center.name if center else None, subjects, edges)

    def _build_subjects(
        self, spellings: Mapping[str, str], kind_votes: Mapping[str, Counter[str]]
    ) -> dict[str, Subject]:
        keys_by_name: dict[str, list[str]] = defaultdict(list)
        for key, name in self._names_by_key.items():
            keys_by_name[name].append(key)
        return {
            name: Subject(
                name=name,
                kind=_get_most_common(sum((kind_votes[key] for key in keys_by_name[name]), Counter())),
                aliases=sorted({spellings[key] for key in keys_by_name[name]} - {name}),
                mentions=sum(annotation.is_current for annotation in annotations),
                last_at=annotations[-1].at,
            )
            for name, annotations in self._annotations_by_name.items()
        }

    def _build_stated_edges(self, annotations: Sequence[MemoryAnnotation]) -> list[Edge]:
        statements: dict[_EdgeKey, list[tuple[MemoryAnnotation, bool]]] = defaultdict(list)
        for annotation in annotations:
            for relation in annotation.relations:
                source = self._resolve_name(relation.source)
                target = self._resolve_name(relation.target)
                if source != target:
                    statements[source, relation.type, target].append((annotation, relation.ended))
        return [_build_stated_edge(edge_key, edge_statements) for edge_key, edge_statements in statements.items()]

    def _build_cooccurrence_edges(self, name: str, excluded_names: Set[str]) -> list[Edge]:
        """Return edges to the subjects that share a memory with `name`, and to the speakers who share a session."""
        evidence: dict[_EdgeKey, list[MemoryAnnotation]] = defaultdict(list)
        for annotation in self._list_current_annotations(name):
            speaker = self._get_speaker(annotation)
            for other in (self._get_mentioned_names(annotation) & self._confirmed_names) - excluded_names:
                source, target = sorted((name, other), key=lambda endpoint: (endpoint != speaker, endpoint))
                evidence[source, TALKS_ABOUT if source == speaker else MENTIONED_WITH, target].append(annotation)

        session_ids = {annotation.session_id for annotation in self._list_spoken_annotations(name)}
        other_speakers = self._speakers - excluded_names if session_ids - {None} else set()
        for other in other_speakers:
            replies = [
                annotation
                for annotation in self._list_spoken_annotations(other)
                if annotation.is_current and annotation.session_id in session_ids
            ]
            if replies:
                evidence.pop((name, TALKS_ABOUT, other), None)
                evidence.pop((other, TALKS_ABOUT, name), None)
                evidence[min(name, other), TALKS_WITH, max(name, other)] = replies
        return [
            Edge(*edge_key, stated=False, since=annotations[0].at, until=None, evidence=_list_evidence_ids(annotations))
            for edge_key, annotations in evidence.items()
        ]

    def _find_confident_names(self, annotations: Sequence[MemoryAnnotation]) -> set[str]:
        """Return the names that aren't just capitalized words. Outside dialog, starting two sentences is enough."""
        confidence: Counter[str] = Counter()
        for annotation in annotations:
            uncertain_score = -1 if annotation.speaker else 1
            for mention in annotation.mentions:
                confidence[self._resolve_name(mention.name)] += 4 if mention.is_certain else uncertain_score
        return {name for name, score in confidence.items() if score >= MIN_NAME_CONFIDENCE}

    def _list_stated_edges(self, name: str) -> list[Edge]:
        return [edge for edge in self._stated_edges if name in (edge.source, edge.target)]

    def _list_current_annotations(self, name: str) -> list[MemoryAnnotation]:
        return [annotation for annotation in self._annotations_by_name[name] if annotation.is_current]

    def _list_spoken_annotations(self, name: str) -> list[MemoryAnnotation]:
        return [annotation for annotation in self._annotations_by_name[name] if self._get_speaker(annotation) == name]

    def _get_speaker(self, annotation: MemoryAnnotation) -> str | None:
        return self._names_by_key.get(normalize_name(annotation.speaker)) if annotation.speaker else None

    def _get_mentioned_names(self, annotation: MemoryAnnotation) -> set[str]:
        return {self._resolve_name(mention.name) for mention in annotation.mentions}

    def _resolve_name(self, alias: str) -> str:
        return self._names_by_key[normalize_name(alias)]


def load_subject_graph(entity_store: EntityStore) -> SubjectGraph:
    """Return the graph of the memories within the audiences of `entity_store`."""
    return _build_cached_graph(entity_store, (entity_store.get_position(), entity_store.audiences))


@lru_cache(maxsize=2)
def _build_cached_graph(entity_store: EntityStore, cache_key: tuple[int, frozenset[str] | None]) -> SubjectGraph:
    """Build one graph per `cache_key`, which must hold the audiences because stores compare equal without them."""
    return SubjectGraph(list_annotations(entity_store))


def _get_vote_weight(mention: SubjectMention) -> int:
    """Rank an explicit kind above any number of predicted ones, and a specific prediction above the fallback."""
    if mention.is_kind_explicit:
        return 1000
    return 1 if mention.kind == SubjectKind.THING else 2


def _list_explicit_aliases(annotations: Sequence[MemoryAnnotation]) -> list[tuple[str, str]]:
    return [
        (normalize_name(relation.source), normalize_name(relation.target))
        for annotation in annotations
        for relation in annotation.relations
        if relation.type == ALIAS_RELATION
    ]


def _build_stated_edge(edge_key: _EdgeKey, statements: Sequence[tuple[MemoryAnnotation, bool]]) -> Edge:
    """Build an edge that lasts until all of its evidence is superseded, or the newest statement says that it ended."""
    annotations = [annotation for annotation, _ in statements]
    current_statements = [(annotation, is_ended) for annotation, is_ended in statements if annotation.is_current]
    if current_statements:
        newest, is_ended = current_statements[-1]
        until = newest.at if is_ended else None
    else:
        until = max(annotation.ended_at or annotation.at for annotation in annotations)
    return Edge(*edge_key, stated=True, since=annotations[0].at, until=until, evidence=_list_evidence_ids(annotations))


def _find_spanning_forest(names: Iterable[str], edges: Iterable[Edge]) -> list[Edge]:
    """Return each of `edges` that joins two components of `names` which the edges before it left separate."""
    components = {name: name for name in names}
    forest = []
    for edge in edges:
        source = components.get(edge.source)
        target = components.get(edge.target)
        if source and target and source != target:
            components = {name: source if component == target else component for name, component in components.items()}
            forest.append(edge)
    return forest


def _list_endpoints(edges: Iterable[Edge]) -> list[str]:
    return [name for edge in edges for name in (edge.source, edge.target)]


def _list_evidence_ids(annotations: Sequence[MemoryAnnotation]) -> list[str]:
    return [annotation.memory_id for annotation in reversed(annotations[-MAX_EVIDENCE_IDS:])]


def _get_most_common(counts: Counter[str]) -> str:
    """Break ties alphabetically, so that the result doesn't depend on insertion order."""
    return min(counts, key=lambda value: (-counts[value], value))
