"""Records a store created by this version, from the demo's fictional entities: `python -m tests.store.released.record`.

Run it once for a release whose format is new. Never replace a released one.
"""

import json
import tempfile
from pathlib import Path
from zipfile import ZIP_LZMA, ZipFile

import animawake
from animawake import Animawake
from animawake.api import demo

COMPARED_FIELDS = (
    "id",
    "kind",
    "text",
    "origin",
    "status",
    "at",
    "tags",
    "pinned",
    "evidence",
    "conflicts_with",
    "lesson",
)


def dump_workspace(workspace):
    """Return the user-visible data of each entity. None of it depends on today's date."""
    return {entity.name: _dump_entity(entity) for entity in workspace.list_entities(archived=True)}


def _dump_entity(entity):
    lines = [json.loads(line) for line in entity.transfer.export_lines()]
    return {
        "memories": [{name: line[name] for name in COMPARED_FIELDS} for line in lines if "record" not in line],
        "records": [line["record"]["id"] for line in lines if "record" in line],
        "changes": [change["id"] for line in lines for change in line["history"]],
        "dreams": [
            [dream.id, dream.status, dream.journal, [step.name for step in dream.steps]]
            for dream in entity.dreams.list()
        ],
        "waiting": sorted([proposal.id, proposal.kind] for proposal in entity.review.list()),
        "reports": len(entity.list_reports()),
    }


def record_archive(archive_path, home):
    with Animawake(home) as workspace:
        *_, last_event = demo.replay_demo(workspace)
        entity = workspace.entity(last_event.entity)
        entity.forget(entity.remember("This one was forgotten.").id)
        entity.retract(entity.remember("This one was retracted.").id)
        entity.edit(entity.remember("Đà Nẵng 🌧", tags=["weather"]).id, "上海 ☀")
        entity.dreams.undo(entity.dream().id)
        proposal, *_ = workspace.entity(demo.ENTITY_NAMES[0]).review.list()
        workspace.entity(demo.ENTITY_NAMES[0]).review.accept(proposal.id)
        expected = dump_workspace(workspace)
    with ZipFile(archive_path, "x", ZIP_LZMA) as archive:
        archive.write(Path(home, "memory.db"), "memory.db")
        archive.writestr("contents.json", json.dumps(expected))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        record_archive(Path(__file__).with_name(f"{animawake.__version__}.zip"), temporary_directory)
