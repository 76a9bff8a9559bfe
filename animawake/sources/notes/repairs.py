"""Plans the repairs of a notes directory from its listing. Only `build_file_change` reads the files."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from pathlib import PurePosixPath

from animawake.errors import PermissionDeniedError
from animawake.sources.notes import rewrite
from animawake.sources.notes.apply import resolve_note_path
from animawake.sources.notes.change import ChangeSet, TextsByPath, UnsafeRepairError, compute_change_set, compute_digest
from animawake.sources.notes.link_resolver import WIKI_RESERVED_PATTERN, LinkResolver
from animawake.sources.notes.linter import NotesLinter
from animawake.sources.notes.note_paths import get_stem, normalize_name
from animawake.sources.notes.rewrite import LinkDestination
from animawake.sources.notes.scanner import FILING_PAGE_TYPE
from animawake.sources.notes.syntax import NoteLink, ParsedNote, apply_edits
from animawake.text.redaction import redact_secrets

type InputTexts = Mapping[str, str]  # by path

MAX_ORPHANS_PER_REPAIR = 25
MAX_SECTION_NAME_CHARACTERS = 60
_INVALID_NAME_PATTERN = re.compile(r"""\]\(\S*\)|[\x00-\x1f\\/:*?"<>|#^\[\]`%$]""")  # on Windows, or in a link


class RepairOperation(StrEnum):
    """The values are hashed into the operation ids of proposals."""

    FIX_LINKS = "link"
    SET_TYPE = "type"
    MOVE_PAGE = "move"
    MERGE_PAGES = "merge"
    SPLIT_PAGE = "split"
    LIST_ORPHANS = "adopt"
    REMOVE_WHITESPACE = "tidy"
    MARK_CONFLICT = "mark"


@dataclass(frozen=True)
class Repair:
    operation: RepairOperation
    subject: str  # a rejection applies to every later repair with this `operation` and `subject`
    summary: str
    paths: tuple[str, ...]  # the notes that it reads
    build_texts: Callable[[InputTexts], TextsByPath]  # from the texts of `paths` to the new texts
    memory_ids: tuple[str, ...] = ()  # the ids of the memories that it is about


def find_repairs(linter: NotesLinter) -> Iterator[Repair]:
    yield from _find_link_repairs(linter)
    yield from _find_rule_repairs(linter)
    yield from _find_merge_repairs(linter)
    yield from _find_split_repairs(linter)
    yield from _find_orphan_repairs(linter)
    yield from _find_whitespace_repairs(linter)


def create_conflict_callout(
    linter: NotesLinter, path: str, find_line: Callable[[str], int], other_location: str, memory_ids: tuple[str, ...]
) -> Repair:
    """Return a repair that inserts a callout at the line that `find_line` finds in the text of `path`.

    `other_location` is the path of the page with the conflicting statement, or else a phrase that identifies it.
    """

    def build_texts(texts: InputTexts) -> TextsByPath:
        label = _format_link(linter, path, other_location) if other_location in linter.pages else other_location
        return {path: rewrite.insert_conflict_callout(texts[path], find_line(texts[path]), label)}

    summary = f"Mark where {path} may contradict {other_location}"
    return Repair(RepairOperation.MARK_CONFLICT, path, summary, (path,), build_texts, memory_ids)


def build_change_set(linter: NotesLinter, repair: Repair) -> ChangeSet | None:
    """Return None if a file has changed since the scan or isn't UTF-8, or if the repair is unsafe or empty."""
    try:
        texts = {path: _read_scanned_text(linter, path) for path in repair.paths}
        change_set = compute_change_set(texts, repair.build_texts(texts))
        created_paths = [file.path for file in change_set.files if not file.before]
        if any(resolve_note_path(linter.root, path).exists() for path in created_paths):
            return None
    except UnsafeRepairError, PermissionDeniedError, OSError:
        return None
    named_paths = [*repair.paths, *(file.path for file in change_set.files)]
    if any(path in named_paths or f" {path}" in repair.summary for path in linter.forgotten_paths):
        return None
    if not change_set.files or redact_secrets(change_set.get_literal_text())[1]:
        return None
    directories = {str(directory) for path in created_paths for directory in PurePosixPath(path).parents}
    new_directories = sorted(directory for directory in directories if not (linter.root / directory).exists())
    return replace(change_set, new_folders=tuple(new_directories))


def _read_scanned_text(linter: NotesLinter, path: str) -> str:
    content = resolve_note_path(linter.root, path).read_bytes()
    if compute_digest(content) != linter.pages[path].digest or not linter.pages[path].utf8:
        raise UnsafeRepairError
    return content.decode()


def _find_link_repairs(linter: NotesLinter) -> Iterator[Repair]:
    """Yield one repair for each intended target, starting with the target that the most pages link to."""
    links_by_target: dict[str, dict[str, list[NoteLink]]] = defaultdict(lambda: defaultdict(list))
    for page_path, link in linter.link_graph.broken_links:
        if linter.pages[page_path].utf8 and (target_path := linter.link_graph.find_intended_target(page_path, link)):
            links_by_target[target_path][page_path].append(link)
    for target_path, links_by_page in sorted(links_by_target.items(), key=lambda item: -len(item[1])):
        page_paths = tuple(links_by_page)
        pages_label = page_paths[0] if len(page_paths) == 1 else f"{len(page_paths)} pages"
        broken_targets = {link.target for links in links_by_page.values() for link in links}
        yield Repair(
            RepairOperation.FIX_LINKS,
            subject="\n".join([target_path, *sorted(broken_targets)]),
            summary=f"Repair links to {target_path} in {pages_label}",
            paths=page_paths,
            build_texts=partial(_fix_links, linter, target_path, links_by_page),
        )


def _find_rule_repairs(linter: NotesLinter) -> Iterator[Repair]:
    """Skip a page that is in one type's directory and has another directory's type, since either could be wrong."""
    for path in filter(linter.is_misfiled, sorted(linter.pages)):
        required_type = linter.get_required_type(path)
        type_rules = linter.list_type_rules(path)
        if required_type and not type_rules:
            summary = f"Set the type of {path} to {required_type}"
            yield Repair(RepairOperation.SET_TYPE, path, summary, (path,), partial(_set_type, path, required_type))
        elif not required_type and len(type_rules) == 1:
            new_path = type_rules[0].folder + posixpath.basename(path)
            if normalize_name(new_path) not in map(normalize_name, linter.link_graph.resolver.find_by_name(new_path)):
                yield Repair(
                    RepairOperation.MOVE_PAGE,
                    subject=path,
                    summary=f"Move {path} to {new_path}",
                    paths=(path, *linter.link_graph.list_linking_pages(path)),
                    build_texts=partial(_move_page, linter, path, new_path),
                )


def _find_merge_repairs(linter: NotesLinter) -> Iterator[Repair]:
    for kept_path, duplicate_path, reason, is_proven in linter.find_duplicates():
        if is_proven:
            yield Repair(
                RepairOperation.MERGE_PAGES,
                subject="\n".join(sorted((kept_path, duplicate_path))),
                summary=f"Merge {duplicate_path}, which {reason} {kept_path}, into that page",
                paths=(kept_path, duplicate_path, *linter.link_graph.list_linking_pages(duplicate_path)),
                build_texts=partial(_move_page, linter, duplicate_path, kept_path),
            )


def _find_split_repairs(linter: NotesLinter) -> Iterator[Repair]:
    for path, page in sorted(linter.pages.items()):
        if page.words > linter.source.longest and not linter.is_exempt(path):
            summary = f"Move sections of {path} ({page.words:,} words) to pages of their own, word for word"
            yield Repair(RepairOperation.SPLIT_PAGE, path, summary, (path,), partial(_split_page, linter, path))


def _find_orphan_repairs(linter: NotesLinter) -> Iterator[Repair]:
    """Yield one repair for each directory, which lists its orphans on a filing page."""
    duplicate_paths = {pair.duplicate_path for pair in linter.find_duplicates() if pair.is_proven}
    orphans_by_directory = defaultdict(list)
    for path in linter.find_orphans():
        may_move = path in duplicate_paths or (path in linter.pages and linter.is_misfiled(path))
        if not may_move and path not in linter.forgotten_paths and not WIKI_RESERVED_PATTERN.search(path):
            orphans_by_directory[posixpath.dirname(path)].append(path)
    for directory, all_orphans in orphans_by_directory.items():
        filing_path = posixpath.join(directory, f"Filed in {posixpath.basename(directory) or linter.root.name}.md")
        orphans = all_orphans[:MAX_ORPHANS_PER_REPAIR]
        orphans_label = orphans[0] if len(orphans) == 1 else f"{len(orphans)} orphan documents"
        yield Repair(
            RepairOperation.LIST_ORPHANS,
            subject=filing_path,
            summary=f"List {orphans_label} on the page {filing_path}",
            paths=(filing_path,) if filing_path in linter.pages else (),
            build_texts=partial(_append_orphan_links, linter, filing_path, orphans),
        )


def _find_whitespace_repairs(linter: NotesLinter) -> Iterator[Repair]:
    for path, page in sorted(linter.pages.items()):
        if page.untidy and not page.is_managed:
            summary = f"Remove stray spaces and blank lines from {path}"
            yield Repair(RepairOperation.REMOVE_WHITESPACE, path, summary, (path,), partial(_remove_whitespace, path))


def _fix_links(
    linter: NotesLinter, target_path: str, links_by_page: Mapping[str, list[NoteLink]], texts: InputTexts
) -> TextsByPath:
    graph = linter.link_graph

    def get_destination(page_path: str, link: NoteLink) -> LinkDestination | None:
        if link not in links_by_page.get(page_path, ()):
            return None
        return LinkDestination(target_path, keeps_label=graph.is_alias_link(link, target_path))

    return {
        path: rewrite.rewrite_links(text, path, graph.strict_resolver, partial(get_destination, path))
        for path, text in texts.items()
    }


def _set_type(path: str, page_type: str, texts: InputTexts) -> TextsByPath:
    return {path: rewrite.set_page_type(texts[path], page_type)}


def _move_page(linter: NotesLinter, old_path: str, new_path: str, texts: InputTexts) -> TextsByPath:
    """Move the page, merging it into any page at `new_path`, so that every link keeps its target."""
    if linter.listing.unread:  # an unread note might link to `old_path`
        raise UnsafeRepairError
    graph = linter.link_graph
    new_resolver = LinkResolver(graph.resolver.paths - {old_path} | {new_path}, is_obsidian=False)
    changes_directory = posixpath.dirname(old_path) != posixpath.dirname(new_path)

    def get_destination(page_path: str, link: NoteLink) -> LinkDestination | None:
        target_path = graph.resolver.resolve_link(page_path, link)
        if not target_path:
            if page_path == old_path and changes_directory and not link.wiki:
                raise UnsafeRepairError  # the move would break a relative path to a file outside the scan
            return None
        if target_path == old_path:
            target_path = new_path
        if page_path == old_path or target_path == new_path or target_path in graph.resolver.find_by_name(new_path):
            return LinkDestination(target_path, keeps_label=graph.is_alias_link(link, target_path))
        return None

    new_texts = {}
    for path, text in texts.items():
        final_path = new_path if path == old_path else path
        new_texts[path] = rewrite.rewrite_links(text, final_path, new_resolver, partial(get_destination, path))
    moved_text = new_texts[old_path]
    if new_path in new_texts:
        moved_text = rewrite.merge_pages(new_texts[new_path], moved_text, get_stem(old_path))
    return {**new_texts, old_path: None, new_path: moved_text}


def _split_page(linter: NotesLinter, path: str, texts: InputTexts) -> TextsByPath:
    """Move sections to new pages. Each heading stays, above a link to its new page, so links to it still resolve."""
    graph = linter.link_graph
    note = ParsedNote(texts[path])
    required_type = linter.get_required_type(path)
    linked_fragments = [link.fragment for _, link in graph.inbound_links.get(path, ()) if link.fragment]
    new_pages: dict[str, str] = {}
    edits = []
    for heading, end in rewrite.choose_sections_to_move(note.text, linked_fragments, linter.source.longest):
        title_words = _INVALID_NAME_PATTERN.sub(" ", heading.title).split()
        title = " ".join(title_words)[:MAX_SECTION_NAME_CHARACTERS].rstrip(". ")
        new_path = posixpath.join(posixpath.dirname(path), f"{get_stem(path)} - {title}.md")
        is_repeated_title = normalize_name(new_path) in map(normalize_name, new_pages)
        if not title or is_repeated_title or graph.resolver.find_by_name(new_path):
            continue
        section = note.text[heading.start : end]
        new_pages[new_path] = rewrite.set_page_type(section, required_type) if required_type else section
        link = LinkResolver([new_path], is_obsidian=False).format_link(path, new_path, is_wiki=graph.prefers_wiki_links)
        trailing_newlines = note.newline * (2 if end < len(note.text) else 1)
        edits.append((heading.end, end, f"{note.newline}See {link}.{trailing_newlines}"))
    return {path: apply_edits(note.text, edits), **new_pages}


def _append_orphan_links(linter: NotesLinter, filing_path: str, orphans: list[str], texts: InputTexts) -> TextsByPath:
    text = texts.get(filing_path, f"---\ntype: {FILING_PAGE_TYPE}\n---\n# {get_stem(filing_path)}\n")
    newline = ParsedNote(text).newline
    link_list = "".join(f"- {_format_link(linter, filing_path, orphan)}{newline}" for orphan in orphans)
    return {filing_path: rewrite.append_block(text, link_list)}


def _remove_whitespace(path: str, texts: InputTexts) -> TextsByPath:
    return {path: rewrite.remove_extra_whitespace(texts[path])}


def _format_link(linter: NotesLinter, page_path: str, target_path: str) -> str:
    graph = linter.link_graph
    return graph.resolver.format_link(page_path, target_path, is_wiki=graph.prefers_wiki_links)
