"""Secrets that an earlier version stored. The tests bypass redaction to store them, and every one is fictional."""

import base64
import random
import re
from dataclasses import replace

import pytest

from animawake import clock
from animawake.api import backups, health
from animawake.errors import NotFoundError, UnavailableError
from animawake.memory import commands
from animawake.memory.draft import Draft
from animawake.store.enums import Actor, MemoryKind, MemoryStatus, Origin
from animawake.store.fields import (
    DESCRIPTION_FIELD,
)
from animawake.store.filters import MemoryFilter
from animawake.store.record_types import ENTITY_RECORD_ID
from animawake.store.store import LOCAL_WORKSPACE, Store
from animawake.store.writer import begin_write

PASSWORD = "Tolv4kQ9zum"
LEAKED_TEXT = f"The password for the loft camera is {PASSWORD}, says Ines."
REDACTED_TEXT = LEAKED_TEXT.replace(PASSWORD, "[redacted]")


@pytest.fixture
def store_unredacted(ada, monkeypatch):
    def store_memory(text, **fields):
        with monkeypatch.context() as patch, begin_write(ada.entity_context.entity_store, Actor.PERSON) as writer:
            patch.setattr(commands, "redact_json", lambda value: (value, 0))
            draft = replace(Draft(text=text, kind=MemoryKind.FACT, origin=Origin.PERSON), **fields)
            return commands.store_drafts(writer, [draft]).memories[0]

    return store_memory


def find_files_containing(directory, secret):
    files = [path for path in directory.rglob("*") if path.is_file()]
    return [path.name for path in files if secret.lower().encode() in path.read_bytes().lower()]


def generate_key_lines(seed):
    return re.findall(".{1,64}", base64.b64encode(random.Random(seed).randbytes(48 * 4 + 5)).decode())


def test_copy_keeps_everything_but_the_secret(workspace, ada, store_unredacted, home):
    fields = {"speaker": "Ines", "project": "loft", "session": "Cameras", "session_id": "s1", "audience": "family"}
    original = store_unredacted(LEAKED_TEXT, tags=("camera", PASSWORD), pinned=True, **fields)
    ada.record_use([original.id], "helped")
    original_fields = ada.memory(original.id).model_dump()
    backups.create_backup(workspace.home)
    assert len(find_files_containing(home, PASSWORD)) > 1

    [erased] = workspace.secrets.erase()

    [copy] = ada.memories()
    assert erased.id == original.id != copy.id
    assert copy.model_dump() == original_fields | {"id": copy.id, "text": REDACTED_TEXT, "tags": ["camera"]}
    assert find_files_containing(home, PASSWORD) == []
    assert workspace.secrets.scan() == []


def test_versions_duplicates_and_derived_memories_survive(workspace, ada, store_unredacted):
    entity_store = ada.entity_context.entity_store
    first = ada.remember("The loft camera has no password.")
    second = store_unredacted(LEAKED_TEXT, supersedes=first.id)
    third = ada.edit(second.id, "The loft camera's password is in the safe.")
    duplicate = ada.remember("Ines knows how to open the loft camera.")
    with begin_write(entity_store, Actor.DREAM) as writer:
        writer.hide_memory(duplicate.id, MemoryStatus.MERGED, second.id)
    store_unredacted(
        f"Ines prefers {PASSWORD} lately.", kind=MemoryKind.CONNECTION, origin=Origin.DREAM, evidence=(second.id,)
    )
    expected = {
        memory.text.replace(PASSWORD, "[redacted]"): memory.status
        for memory in entity_store.list_memories(MemoryFilter(status=None))
    }

    workspace.secrets.erase()

    memories = {memory.text: memory for memory in entity_store.list_memories(MemoryFilter(status=None))}
    assert {text: memory.status for text, memory in memories.items()} == expected
    copy = memories[REDACTED_TEXT]
    assert entity_store.resolve_memory(first.id).successor == copy.id
    assert (copy.supersedes, copy.successor) == (first.id, third.id)
    assert memories["Ines prefers [redacted] lately."].sources == [copy.id]


def test_another_store_gets_the_copy_and_loses_the_original(workspace, ada, store_unredacted):
    def send_changes():
        with begin_write(replica, Actor.PERSON) as writer:
            writer.receive_entries(entity_store.build_entries(entity_store.list_changes()))

    entity_store = ada.entity_context.entity_store
    replica = Store(None).create_entity(LOCAL_WORKSPACE, "ada")
    store_unredacted(LEAKED_TEXT, origin=Origin.IMPORTED, pinned=True)
    send_changes()
    workspace.secrets.erase()
    send_changes()
    assert [(memory.text, memory.pinned) for memory in replica.list_memories(MemoryFilter(status=None))] == [
        (REDACTED_TEXT, True)
    ]


def test_shared_memory_stays_shared(workspace, ada, store_unredacted):
    ada.sharing.share_memory(store_unredacted(LEAKED_TEXT).id)
    workspace.secrets.erase()
    assert [shared.text for shared in ada.sharing.list()] == [REDACTED_TEXT]


def test_secrets_in_other_fields_are_erased(workspace, ada, store_unredacted, home):
    store_unredacted("A lesson.", kind=MemoryKind.INSIGHT, lesson=LEAKED_TEXT)
    store_unredacted("A detail.", details={"password": PASSWORD})
    store_unredacted("A title.", session=LEAKED_TEXT, session_id="s1")
    with begin_write(ada.entity_context.entity_store, Actor.PERSON) as writer:
        writer.set_field(ENTITY_RECORD_ID, DESCRIPTION_FIELD, LEAKED_TEXT)
    backups.create_backup(workspace.home)

    erased = workspace.secrets.erase()

    assert sorted(secret.fields[0] for secret in erased) == ["description", "details", "lesson", "name", "session"]
    assert find_files_containing(home, PASSWORD) == []
    assert (len(ada.memories()), workspace.get_entity_info(ada).description) == (3, REDACTED_TEXT)


@pytest.mark.parametrize("is_one_line_each", [False, True])
def test_split_private_key_is_erased_and_certificate_is_kept(workspace, ada, store_unredacted, is_one_line_each):
    def split_body(seed):
        lines = [f"Deploy: {line}" for line in generate_key_lines(seed)]
        return lines if is_one_line_each else ["\n".join(generate_key_lines(seed))]

    begin, end = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))
    certificate = ["-----BEGIN CERTIFICATE-----", *split_body(1), "-----END CERTIFICATE-----"]
    for text in [begin, *split_body(2), end, *certificate, "A key whose armor lines were repeats.", *split_body(3)[:4]]:
        store_unredacted(text, origin=Origin.IMPORTED)

    workspace.secrets.erase()

    stored_text = "\n".join(memory.text for memory in ada.memories())
    assert all(line in stored_text for line in generate_key_lines(1))
    assert [line for seed in (2, 3) for line in generate_key_lines(seed) if line in stored_text] == []


def test_commands_list_without_the_secret_and_erase_only_on_request(workspace, ada, store_unredacted, cli):
    selected = store_unredacted(LEAKED_TEXT)
    kept = store_unredacted("Das Kennwort lautet Wq81nzzPe4")
    output = cli("secrets", "scan")
    assert REDACTED_TEXT in output
    assert PASSWORD not in output + str(cli("secrets", "scan", "--json"))
    assert "--yes" in cli("secrets", "erase", fails=True)
    with pytest.raises(NotFoundError, match="'abc'"):
        workspace.secrets.erase(ids=["abc"])
    assert "1 item." in cli("secrets", "erase", selected.id[:8], "--yes")
    assert [secret.id for secret in workspace.secrets.scan()] == [kept.id]


def test_health_check_resumes_from_its_checkpoint(workspace, ada, store_unredacted, monkeypatch):
    monkeypatch.setattr(health, "MAX_SCANNED_MEMORIES", 2)
    for text in ("One.", "Two.", LEAKED_TEXT):
        store_unredacted(text, at=clock.now())
    check = dict(health.list_health_checks(workspace))["secrets"]
    assert "animawake secrets scan" in check().remedy
    with pytest.raises(UnavailableError, match="animawake secrets erase"):
        check()
    workspace.secrets.erase()
    assert check() == "None was found in the store."
