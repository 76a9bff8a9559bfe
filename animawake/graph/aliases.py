"""Resolves the names that denote one subject. A short form becomes an alias only if it fits exactly one full name."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from animawake.nlp.subject_kinds import SubjectKind


@dataclass(frozen=True)
class NameUsage:
    kind: str
    mention_count: int
    is_speaker: bool
    is_capitalized: bool


def normalize_name(name: str) -> str:
    """Return the key by which names are compared."""
    return " ".join(name.casefold().replace("’", "'").split())


def resolve_aliases(usages: Mapping[str, NameUsage], explicit_aliases: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Map each normalized name in `usages` to its subject's. A memory states each pair in `explicit_aliases`."""
    candidates: dict[str, list[str]] = defaultdict(list)
    for name, usage in usages.items():
        for short_form in set(_generate_short_forms(name, usage)):
            if short_form in usages and _can_abbreviate(usages[short_form], name, usage):
                candidates[short_form].append(name)
    full_names = {short_form: names[0] for short_form, names in candidates.items() if len(names) == 1}

    def find_root(name: str) -> str:
        while name in full_names:
            name = full_names[name]
        return name

    for pair in explicit_aliases:
        shorter, longer = sorted(map(find_root, pair), key=lambda name: (len(name), name))
        if shorter != longer:
            full_names[shorter] = longer
    return {name: find_root(name) for name in usages}


def _can_abbreviate(short_usage: NameUsage, full_name: str, full_usage: NameUsage) -> bool:
    if short_usage.is_speaker or short_usage.kind == SubjectKind.PLACE:
        return False
    if " " not in full_name:
        # A nickname must be capitalized: the "car" of "the car project" isn't short for Caroline.
        return short_usage.is_capitalized or not full_usage.is_speaker
    # A word that is much more frequent than the full name is a subject of its own.
    return full_usage.kind == SubjectKind.PERSON or short_usage.mention_count <= 2 * full_usage.mention_count


def _generate_short_forms(name: str, usage: NameUsage) -> Iterator[str]:
    words = name.split()
    if usage.kind in (SubjectKind.FILE, SubjectKind.REPOSITORY):
        yield from name.rsplit("/", 1)[1:]
    elif len(words) > 1 and usage.kind == SubjectKind.PERSON:
        yield from (words[0], words[-1])  # "Priya" or "Raman" for Priya Raman
    elif len(words) == 2 and usage.kind != SubjectKind.PLACE:
        yield words[0]
    elif usage.is_speaker:
        yield from (name[:length] for length in range(2, len(name) - 1))  # "Mel" for Melanie
    elif usage.kind == SubjectKind.SERVICE and name.isalpha():
        yield from (name[:length] for length in range(max(7, len(name) - 3), len(name)))  # "Postgres" for PostgreSQL
