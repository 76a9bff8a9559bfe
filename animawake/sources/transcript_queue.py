"""The transcripts that hooks have queued for the next dream. Hooks import this module, so it must load quickly."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from animawake.paths import AppPaths, write_atomically

QUEUE_DIRECTORY_NAME = "transcripts"


@dataclass(frozen=True)
class QueuedTranscript:
    entry_path: Path  # the queue entry's file, which contains no transcript text
    transcript_path: Path
    entity_name: str | None  # None means the workspace's only entity
    project_names: list[str]  # the session's project, and each component of its working directory's path


def enqueue_transcript(home: AppPaths, transcript_path: Path, entity_name: str | None, names: list[str]) -> None:
    content = json.dumps([str(transcript_path), entity_name, names]).encode()
    digest = hashlib.sha256(content).hexdigest()[:20]
    write_atomically(home.get_data_path(f"{QUEUE_DIRECTORY_NAME}/{digest}.json"), content)


def list_transcripts(home: AppPaths) -> Iterator[QueuedTranscript]:
    for entry_path in sorted((home.data_directory / QUEUE_DIRECTORY_NAME).glob("*.json")):
        with suppress(OSError, ValueError, TypeError):
            transcript_path, entity_name, names = json.loads(entry_path.read_bytes())
            yield QueuedTranscript(entry_path, Path(transcript_path), entity_name, names)


def clear_queue(home: AppPaths) -> None:
    for queued_transcript in list_transcripts(home):
        queued_transcript.entry_path.unlink(missing_ok=True)
