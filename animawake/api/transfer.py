"""Imports memories from files, and exports them."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from animawake.errors import InvalidInputError, PermissionDeniedError
from animawake.memory.context import EntityContext
from animawake.paths import write_atomically
from animawake.sources.exporters import jsonl, markdown
from animawake.sources.importers.files import find_files
from animawake.sources.importers.importer import Importer, ImportResult
from animawake.text.sanitization import escape_json_controls


@dataclass(frozen=True)
class TransferApi:
    entity_context: EntityContext

    def import_files(
        self, *paths: str | os.PathLike[str], progress: Callable[[int, int], None] = lambda done, total: None
    ) -> ImportResult:
        """Import files, directories or ZIP archives. `progress(bytes_read, total_bytes)` may raise to stop it."""
        if self.entity_context.audiences:
            raise PermissionDeniedError(
                "An agent with an audience can't import, since the files determine the audiences", "import as a person"
            )
        with ExitStack() as archives:
            input_files = find_files(map(Path, paths), archives)
            importer = Importer(self.entity_context.entity_store, self.entity_context.begin_write, progress)
            return importer.import_files(input_files)

    def export_lines(self) -> Iterator[str]:
        """Return JSON Lines that `import_files` reads back without loss, dreams and history included."""
        return (
            escape_json_controls(json.dumps(line, ensure_ascii=False)) + "\n"
            for line in jsonl.export_lines(self.entity_context.entity_store)
        )

    def export_file(self, path: Path) -> None:
        """Write `export_lines` atomically, to a file that only its owner can read."""
        write_atomically(path, map(str.encode, self.export_lines()))

    def export_markdown(self, output_directory: Path) -> None:
        if output_directory.exists() and any(output_directory.iterdir()):
            raise InvalidInputError(f"{output_directory} is not empty", "name a new directory")
        output_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        for file_name, text in markdown.render_pages(self.entity_context.entity_store):
            write_atomically(output_directory / file_name, text.encode())
