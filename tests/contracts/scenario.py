"""A fictional month that stores every record kind and one proposal of each kind, with no random memory id."""

import subprocess
from contextlib import closing
from datetime import UTC, datetime, timedelta
from unittest import mock

from animawake import clock
from animawake.device import scheduler
from tests.support.scripted_llm import ScriptedLlmServer, build_draft_reply

START = datetime(2026, 3, 2, 12, tzinfo=UTC)
NOTES = {
    "README.md": "# Workshop\n\nSee [[Kiln]] and [[Glaze]].  \n\n\n\nAsk first.\n",
    "Glaze.md": "# Glaze\n\nThe blue glaze is fired twice in the [[Oven]].\n",
    "Kiln.md": "---\naliases: [Oven]\n---\n# Kiln\n\nThe kiln burns larch offcuts.\n",
}
CONVERSATION = {
    "I live in Lisbon.": ("Ana lives in Lisbon.", {}),
    "I have a dog called Pico.": ("Ana has a dog called Pico.", {}),
    "Always answer in Portuguese.": ("Always answer in Portuguese.", {"kind": "rule"}),
    "Wet clay cracks in a hot oven.": ("Wet clay cracks in a hot oven.", {"kind": "lesson"}),
}
LINKED_FACTS = {
    "A migration locked the bookings table for 19 minutes during the morning rush, and 61 customers could not pay.": (
        "customers"
    ),
    "Rehearsed the vehicle-length migration on last night's snapshot. It would have locked the table.": "snapshot",
}
TRIP_SUMMARY = "Ana completed her June trip to Rome; her hotel was the Aurora."


def set_day(day):
    return clock.override_time(START + timedelta(days=day))


def run_scenario(workspace, directory):
    """Fill the entity `ada` of an empty `workspace`, with its sources under `directory`, and return it."""
    with set_day(0):
        entity = workspace.create("ada", "A fictional assistant.")
        _add_sources(entity, directory)
    _store_memories(entity)
    with closing(ScriptedLlmServer()) as server:
        _script_language_model(server)
        workspace.llm.configure_model(engine="openai", model="scripted", url=server.url)
        with set_day(20):
            entity.dream(only=["embeddings", "extract", "lifecycle"])
        workspace.llm.configure_model(engine="none")
    with set_day(20.1):
        entity.dream()
        [repair] = [proposal for proposal in entity.review.list() if proposal.changes[0].subject == "Glaze.md"]
        entity.review.accept(repair.id)
    [wisdom] = entity.memories("wisdom")
    with mock.patch.object(clock, "now", lambda: START + timedelta(days=20.2)):  # an id derives from this time
        for outcome in ("use", "helped", "misled"):
            entity.record_use([wisdom.id], outcome)
    with set_day(21):
        scheduler.enqueue_due_dreams(workspace.device)
        entity.dream(only=["confidence"])
    return entity


def _add_sources(entity, directory):
    (directory / "notes").mkdir()
    for name, text in NOTES.items():
        (directory / "notes" / name).write_bytes(text.encode())
    entity.sources.add_source(directory / "notes", repairs=True)
    repository = directory / "lantern"
    repository.mkdir()
    (repository / "billing.py").write_bytes(b'"""Rounds every invoice to whole cents."""')
    git = ["git", "-c", "user.name=Ines", "-c", "user.email=ines@example.org", "-c", "commit.gpgSign=false"]
    for arguments in (["init"], ["add", "-f", "."], ["commit", "-m", "Round to cents"]):
        subprocess.run([*git, *arguments], cwd=repository, check=True, capture_output=True)
    entity.sources.add_source(repository, kind="git")


def _store_memories(entity):
    memory_ids = (f"{index:06x}".ljust(20, "a") for index in range(1000))

    def store_memory(day, text, kind="fact", **fields):
        with set_day(day):
            return entity.remember(text, kind, id=next(memory_ids), at=START + timedelta(days=day), **fields).id

    store_memory(0, "Ana has a dog.")
    store_memory(0, "Staging listens on 8443.")
    store_memory(1, "Staging listens on 8444.")
    store_memory(0, "Ines is a vegetarian.")
    store_memory(1, "Ines doesn't eat meat.")
    store_memory(0, "Corwin owns billing.py.", pinned=True)
    store_memory(1, "The party is a surprise.", audience="family", project="lantern")
    store_memory(1, "Bo answers briefly.", "observation", about="bo")
    store_memory(1, "Ana's hotel for the Rome trip is the Aurora.")
    trip_id = store_memory(1, "Ana's trip to Rome is in June.")
    old_id = store_memory(1, "Đà Nẵng 🌧", tags=["weather"])
    store_memory(2, "上海 ☀", supersedes=old_id)
    shared_id = store_memory(2, "The office opens at nine.")
    forgotten_id = store_memory(2, "This one was forgotten.")
    for day, text in enumerate(("The backup was empty when we needed it.", "Last week's dump would not load.")):
        store_memory(day, text, "insight", lesson="Test a backup by restoring it.")
    for day, (text, tag) in enumerate(LINKED_FACTS.items(), 2):
        store_memory(day, text, tags=[tag, "migration", "table"])
    for index, text in enumerate(CONVERSATION):
        store_memory(4 + index / 1000, text, "trace", speaker="Ana", session="Chat", session_id="5" * 20)
    with set_day(4):
        entity.set_event(trip_id, state="completed", since=START)
        entity.sharing.share_memory(shared_id)
        entity.forget(forgotten_id)


def _script_language_model(server):
    rows = [(f"m{number}", quote, *draft) for number, (quote, draft) in enumerate(CONVERSATION.items(), 1)]
    agreement = {"verdict": "supported", "changes_behaviour": False}
    server.set_replies("draft", build_draft_reply(*rows))
    server.set_replies("verify", lambda evidence: dict.fromkeys(evidence["claims"], agreement))
    server.set_replies("support", {"supported": True})
    server.set_replies("compact", lambda evidence: {"details": list(evidence["memories"]), "text": TRIP_SUMMARY})
