"""Extracts the subjects and relations that memories mention."""

from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import PurePath

from animawake.graph.annotations import SubjectMention
from animawake.models.embedding import Embedder
from animawake.nlp.names import USER_NAME, Name, find_linked_repositories, find_names, is_vocative
from animawake.nlp.relations import RelationMention, extract_relations
from animawake.nlp.subject_kinds import HintedName, SubjectKind, predict_kinds
from animawake.store.enums import Origin
from animawake.store.items import Memory
from animawake.text.sentences import MAX_ANALYZED_LENGTH, split_sentences, strip_markup

MAX_NAMES_PER_MEMORY = 16
USER_ROLES = ("user", "human")
CHAT_ROLES = (*USER_ROLES, "assistant", "system", "tool")  # values of `speaker` that aren't names


def extract_annotations(
    embedder: Embedder, memories: Sequence[Memory]
) -> list[tuple[list[SubjectMention], list[RelationMention]]]:
    """Return the mentions of each memory. `embedder` predicts the kinds that the texts don't state."""
    extractions = [_extract_names_and_relations(memory) for memory in memories]
    hinted_names = sorted(
        {(name.text, name.kind_hint) for names, _ in extractions for name in names if not name.kind},
        key=lambda hinted_name: (hinted_name[0], hinted_name[1] or ""),
    )
    predicted_kinds = dict(zip(hinted_names, predict_kinds(embedder, hinted_names), strict=True))
    return [(_build_mentions(names, relations, predicted_kinds), relations) for names, relations in extractions]


def _build_mentions(
    names: Sequence[Name],
    relations: Sequence[RelationMention],
    predicted_kinds: Mapping[HintedName, SubjectKind | None],
) -> list[SubjectMention]:
    """Return the distinct mentions. A name that is predicted to be no subject is kept only if it is in a relation."""
    related_names = {name for relation in relations for name in (relation.source, relation.target)}
    mentions = []
    for name in names:
        kind = name.kind or predicted_kinds[name.text, name.kind_hint]
        if kind or name.text in related_names:
            mentions.append(SubjectMention(name.text, kind or SubjectKind.THING, bool(name.kind), name.is_certain))
    return list(dict.fromkeys(mentions))


def _extract_names_and_relations(memory: Memory) -> tuple[list[Name], list[RelationMention]]:
    names = find_linked_repositories(memory.text[:MAX_ANALYZED_LENGTH])
    relations = []
    speaker = _resolve_first_person(memory)
    is_dialog = _has_named_speaker(memory)
    for sentence in split_sentences(strip_markup(memory.text, memory.speaker)):
        sentence_names = list(islice(find_names(sentence), max(0, MAX_NAMES_PER_MEMORY - len(names))))
        if is_dialog:
            sentence_names = [name for name in sentence_names if not is_vocative(name, sentence)]
        names += sentence_names
        if not memory.is_trusted:
            continue
        for relation, source, target in extract_relations(sentence, sentence_names, speaker):
            if is_dialog and not source.is_certain:  # "Running takes me to Paris" names no one called Running
                continue
            relations.append(relation)
            names += [name for name in (source, target) if name.kind]

    if is_dialog and speaker and any(name.is_certain for name in names):
        names.append(speaker)
    if memory.about:
        names.append(_create_implicit_name(memory.about, SubjectKind.AGENT))
    if memory.project and names:
        names.append(_create_implicit_name(PurePath(memory.project).name, SubjectKind.PROJECT))
    return names, list(dict.fromkeys(relations))


def _resolve_first_person(memory: Memory) -> Name | None:
    """Return the subject to which "I" and "we" refer in `memory`."""
    if memory.speaker and _has_named_speaker(memory):
        return _create_implicit_name(memory.speaker, SubjectKind.PERSON)
    if memory.project:
        project = _create_implicit_name(PurePath(memory.project).name, SubjectKind.PROJECT)
        return project if memory.text.startswith("We ") else None
    is_from_user = memory.speaker.lower() in USER_ROLES if memory.speaker else memory.origin == Origin.PERSON
    return _create_implicit_name(USER_NAME, SubjectKind.PERSON) if is_from_user else None


def _has_named_speaker(memory: Memory) -> bool:
    return memory.speaker.lower() not in CHAT_ROLES if memory.speaker else False


def _create_implicit_name(text: str, kind: SubjectKind) -> Name:
    """Return a name that comes from a memory's fields, and so has no span in its text."""
    return Name(text, start=0, end=0, kind=kind)
