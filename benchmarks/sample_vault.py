"""A fictional Obsidian vault of any size, which records the expected target of each link."""

import os
import posixpath
import random
import re
import time
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote

NAMES = ["Café", "Đà Nẵng", "上海机房", "Größe", "Harbour (east)", "Orchard", "Ledger", "O'Neill", "Ферма", "Kiln"]
DIRECTORIES = ["Projects", "Projects/2026 plans", "Places", "Références"]
WORDS = ["the", "ferry", "kiln", "orchard", "invoice", "ledger", "harbour", "crew", "winter", "ships", "before", "with"]
RULES = [{"folder": "People", "type": "person"}, {"folder": "Ventures", "type": "venture"}]
CODE_TEMPLATE = "```md\n[[{name}]] and [gone](missing.md) \n\n\n```\n\nWrite `[[{name}]]` to link it.\n"
VENTURE_TEMPLATE = "---\ntype: venture\n---\nWith [Zoë]({prefix}People/Zoë%20{index}.md)\n"


@dataclass
class Vault:
    root: Path
    paths: list[str] = field(default_factory=list)  # by note index, which is the last word of a note's title
    links: list[list[int]] = field(default_factory=list)  # for each note, the indexes of its link targets, in order

    def move_notes(self, count: int) -> None:
        """Move and rename `count` notes as a file manager would, without updating any link."""
        (self.root / "Archive").mkdir(exist_ok=True)
        for index in random.Random(1).sample(range(len(self.paths)), count):
            name_prefix = "Old " if index % 2 else ""
            new_path = f"Archive/{name_prefix}{posixpath.basename(self.paths[index])}"
            (self.root / self.paths[index]).rename(self.root / new_path)
            self.paths[index] = new_path

    def add_faults(self, count: int) -> dict[str, str | None]:
        """Add `count` pages that need each other kind of repair under `RULES`. Return the expected texts by path."""
        expected_texts: dict[str, str | None] = {}
        for index in range(count):
            long_section = f"## A\r\n{f'Row {index}. ' * 1000}\r\n\r\n"
            short_section = f"## B\r\n{f'Bed {index}. ' * 600}"
            original_text = (self.root / self.paths[index]).read_bytes().decode()
            for path, text, expected_text in [
                (self.paths[index].replace(".md", " 1.md"), original_text, None),
                (f"People/Zoë {index}.md", f"Zoë {index}\r\n", f"---\r\ntype: person\r\n---\r\nZoë {index}\r\n"),
                (f"Plan {index}.md", VENTURE_TEMPLATE.format(prefix="", index=index), None),
                (f"Draft {index}.md", f"A {index} \n\n\n```\nb \n\n\n```\n", f"A {index}\n\n```\nb \n\n\n```\n"),
                (
                    f"Log {index}.md",
                    long_section + short_section,
                    f"## A\r\n\r\nSee [[Log {index} - A]].\r\n\r\n{short_section}",
                ),
            ]:
                (self.root / path).parent.mkdir(exist_ok=True)
                (self.root / path).write_bytes(text.encode())
                expected_texts[path] = expected_text
            expected_texts[f"Ventures/Plan {index}.md"] = VENTURE_TEMPLATE.format(prefix="../", index=index)
            expected_texts[f"Log {index} - A.md"] = long_section
        return expected_texts

    def count_wrong_links(self) -> int:
        """Count the links that don't resolve to their expected target, without using the product's parser."""
        wrong_count = 0
        for path, target_indexes in zip(self.paths, self.links, strict=True):
            prose = (self.root / path).read_text(encoding="utf-8").partition("```")[0]
            matches = re.findall(r"\[\[([^#|\]]+)|\]\((\S+)\)", prose)
            for (wiki_target, markdown_target), target_index in zip(matches, target_indexes, strict=True):
                target = f"{wiki_target}.md" if wiki_target else unquote(markdown_target)
                expected_path = self.paths[target_index]
                resolves_by_path = posixpath.normpath(posixpath.join(posixpath.dirname(path), target)) == expected_path
                resolves_by_name = wiki_target and target == posixpath.basename(expected_path)
                wrong_count += not (resolves_by_path or resolves_by_name)
        return wrong_count


def build_vault(root: Path, note_count: int) -> Vault:
    rng = random.Random(0)
    (root / ".obsidian").mkdir(parents=True)
    names = [f"{rng.choice(NAMES)} {index:04}" for index in range(note_count)]
    vault = Vault(root, paths=[f"{rng.choice(DIRECTORIES)}/{name}.md" for name in names])
    for index, path in enumerate(vault.paths):
        targets = [(index + 1) % note_count, rng.randrange(note_count), rng.randrange(note_count)]
        next_name = names[targets[0]]
        relative_path = posixpath.relpath(vault.paths[targets[1]], posixpath.dirname(path))
        third_link = f"Site {targets[2]}" if index % 100 == 7 else f"{names[targets[2]]}#Details|details"
        sentences = [" ".join(rng.choices(WORDS, k=40)).capitalize() + "." for _ in range(2)]
        text = (
            f"---\naliases: [Site {index}]\n---\n# {names[index]}\n\n{sentences[0]} Next is [[{next_name}]].\n\n"
            f"## Details\n\n{sentences[1]} See [this]({quote(relative_path)}) and [[{third_link}]].\n\n"
        )
        if index % 4 == 0:
            text += CODE_TEMPLATE.format(name=next_name)
        if index % 3 == 0:
            text = text.replace("\n", "\r\n")
        if index % 11 == 0:
            text = "\ufeff" + text
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(text.encode())
        yesterday = time.time() - 86400
        os.utime(root / path, (yesterday, yesterday))
        vault.links.append(targets)
    return vault


def read_tree(root: Path) -> dict[str, bytes | None]:
    """Map the relative path of each file to its bytes, and that of each directory to None."""
    return {
        path.relative_to(root).as_posix(): path.read_bytes() if path.is_file() else None for path in root.rglob("*")
    }
