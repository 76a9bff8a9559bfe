"""Today's code reads and writes what each release did. The golden files were recorded by that release."""

import json

import pytest

from animawake.review import proposals
from animawake.store.items import MemoryContent, RecordContent
from animawake.store.writer import begin_write
from tests.contracts import extraction
from tests.contracts.scenario import NOTES, run_scenario, set_day

PROPOSAL_KINDS = {"merge", "conflict", "connection", "fact", "amendment", "lesson", "rule", "compaction", "file"}


def read_json(path):
    return json.loads(path.read_bytes())


@pytest.fixture
def export_lines(golden_directory):
    return [json.loads(line) for line in (golden_directory / "export.jsonl").read_bytes().splitlines()]


def assert_export_matches(entity, expected_lines):
    """A later version may add fields to a line."""
    for line, expected in zip(extraction.read_export(entity), expected_lines, strict=True):
        assert {name: line[name] for name in expected} == expected


def test_same_inputs_derive_released_ids(golden_directory, workspace, model, tmp_path):
    derived_ids = extraction.list_derived_ids(run_scenario(workspace, tmp_path))
    for kind, expected_ids in read_json(golden_directory / "derived-ids.json").items():
        assert set(derived_ids[kind]) >= set(expected_ids), kind


def test_same_content_derives_released_change_id(workspace, export_lines):
    entity_store = workspace.create("ada").entity_context.entity_store
    for line in export_lines:
        content = RecordContent(**line["record"]) if "record" in line else MemoryContent(**line)
        creation = line["history"][0]
        if content.kind == "extraction":  # its private body was pruned after its change id was derived
            continue
        with begin_write(entity_store, creation["actor"], creation.get("dream"), creation.get("cause")) as writer:
            writer.add_items([content])
        assert entity_store.get_history([content.id])[0].id == creation["id"], content.kind


def test_released_store_exports_released_lines(released_device, export_lines):
    assert_export_matches(released_device.entity(), export_lines)


def test_released_export_imports_without_loss(golden_directory, workspace, export_lines):
    entity = workspace.create("ada")
    assert entity.transfer.import_files(golden_directory / "export.jsonl").skipped == 0
    assert_export_matches(entity, export_lines)


def test_released_export_adds_nothing_to_its_own_store(golden_directory, released_device, export_lines):
    assert released_device.entity().transfer.import_files(golden_directory / "export.jsonl").added == 0
    assert_export_matches(released_device.entity(), export_lines)


def test_released_device_and_server_exchange_released_messages(golden_directory, released_server, released_device):
    with extraction.record_sync_exchanges() as exchanges:
        released_device.server.sync_entities()
    assert exchanges == read_json(golden_directory / "sync-exchange.json")
    remote_entity = released_server.get_workspace("home").entity()
    assert extraction.read_export(released_device.entity()) == extraction.read_export(remote_entity)


def test_released_device_keeps_identity_link_and_checkpoints(released_device, home, model):
    device_id = read_json(home / "device.json")["id"]
    status = released_device.server.get_status()
    assert (status.workspace, status.entities, status.synced_at.date().isoformat()) == ("home", ["ada"], "2026-03-24")
    checkpoint_names = released_device.entity().entity_context.entity_store.local_state.get_values("checkpoint:").keys()
    assert {"reconcile", "tags", "salience", "graph"} <= checkpoint_names
    with set_day(22.1):
        dream = released_device.entity().dream(only=["embeddings", "reconcile", "tags", "salience", "graph"])
    assert (dream.status, dream.runner) == ("completed", device_id)
    counts = {name: count for step in dream.steps for name, count in step.counts.items()}
    assert counts.get("pairs judged", 0) <= 4  # the neighbors of the one new fact
    assert (
        released_device.entity().entity_context.entity_store.local_state.get_values("checkpoint:").keys()
        == checkpoint_names
    )


def test_released_proposals_of_each_kind_seal_identically(released_device, export_lines):
    entity_store = released_device.entity().entity_context.entity_store
    records = [RecordContent(**line["record"]) for line in export_lines if line["history"][0]["topic"] == "proposal"]
    assert {record.body["kind"] for record in records} == PROPOSAL_KINDS
    for record in records:
        sealed = proposals.create_proposal_record(
            entity_store, proposals.load_verified_plan(record), queued=record.body["queued"]
        )
        assert sealed.model_dump(exclude={"at"}) == record.model_dump(exclude={"at"})


def test_released_proposals_can_be_accepted_and_undone(released_device, tmp_path):
    review = released_device.entity().review
    waiting = review.list()
    assert {proposal.kind for proposal in waiting} == PROPOSAL_KINDS - {"fact"}
    assert [review.accept(proposal.id).status for proposal in waiting] == ["accepted"] * len(waiting)
    for proposal in review.list("all"):
        assert review.undo(proposal.id).undone, proposal.kind
    assert {path.name: path.read_text() for path in (tmp_path / "notes").iterdir()} == NOTES


def test_released_public_names_still_exist(golden_directory, released_server, cli, model):
    names = extraction.list_interface_names(released_server, lambda arguments: cli(*arguments, "--json"))
    for interface, expected_names in read_json(golden_directory / "interface.json").items():
        assert sorted(set(expected_names) - set(names[interface])) == [], interface
