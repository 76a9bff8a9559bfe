"""Implements Claude Code's hooks. The end hook has a timeout of 1.5 s, so it opens neither store nor transcript."""

import json
from dataclasses import dataclass
from pathlib import Path

from animawake.errors import InvalidInputError
from animawake.paths import AppPaths
from animawake.sources.projects import find_project
from animawake.sources.transcript_queue import enqueue_transcript

MAX_OUTPUT_UTF16_UNITS = 10_000  # Claude Code's limit


@dataclass(frozen=True)
class HookEvent:
    transcript_path: Path | None
    working_directory: Path
    project: str | None

    @classmethod
    def parse_json(cls, content: bytes) -> HookEvent:
        try:
            fields = json.loads(content.strip() or "{}")
            transcript_path = Path(path).expanduser().absolute() if (path := fields.get("transcript_path")) else None
            working_directory = Path(fields.get("cwd") or ".").absolute()
            return cls(transcript_path, working_directory, find_project(working_directory))
        except ValueError, TypeError, AttributeError, RecursionError:
            raise InvalidInputError(
                "A hook needs its client's JSON on standard input", "`animawake connect` sets that up"
            ) from None


def capture_transcript(event: HookEvent, entity_name: str | None) -> None:
    """Queue the event's transcript, if it has one, for the next dream."""
    if event.transcript_path:
        project_names = [event.project or "", *event.working_directory.parts]
        enqueue_transcript(AppPaths.from_environment(), event.transcript_path, entity_name, project_names)


def build_hook_output(event: HookEvent, entity_name: str | None) -> str:
    """Return the startup text, with its token budget reduced until it fits `MAX_OUTPUT_UTF16_UNITS`."""
    from animawake.api.workspace import Animawake

    with Animawake() as workspace:
        entity = workspace.entity(entity_name)
        startup = entity.startup(project=event.project)
        while (length := len(startup.text.encode("utf-16-le")) // 2) >= MAX_OUTPUT_UTF16_UNITS:
            startup = entity.startup(int(startup.tokens * 0.95 * MAX_OUTPUT_UTF16_UNITS / length), event.project)
        return startup.text
