"""The HTTP API, on both databases."""

import json

import anyio
import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from animawake.server import middleware
from animawake.store import tables

ENTITY_PATH = "/entities/ada"
sqlite_only = pytest.mark.parametrize("database", [None])


def create_memory(person_client, text, **fields):
    response = person_client.post(f"{ENTITY_PATH}/memories", json={"text": text, **fields})
    assert response.status_code == 201, response.text
    return response.json()["id"]


def list_texts(person_client, **query):
    return [memory["text"] for memory in person_client.get(f"{ENTITY_PATH}/memories", params=query).json()]


def test_memories_are_stored_searched_paged_and_forgotten(person_client, model):
    staging_id = create_memory(person_client, "Staging runs PostgreSQL 17.")
    create_memory(person_client, "Ines eats\0 fish in Đà Nẵng 🌧.")
    create_memory(person_client, "Deploys are on Tuesdays.")
    search_response = person_client.get(
        f"{ENTITY_PATH}/search", params={"query": "which database does staging use?"}
    ).json()
    assert (search_response["results"][0]["id"], search_response["degraded"]) == (staging_id, None)
    assert list_texts(person_client, limit=1, offset=1) == ["Ines eats fish in Đà Nẵng 🌧."]
    assert person_client.delete(f"{ENTITY_PATH}/memories/{staging_id}").json() == {"forgotten": 1}
    assert person_client.get(f"{ENTITY_PATH}/memories/{staging_id}").status_code == 404
    assert "PostgreSQL" not in (exported := person_client.get(f"{ENTITY_PATH}/export").text) and "Tuesdays" in exported


@sqlite_only
def test_forget_preview_lists_the_versions_that_delete_erases(person_client, model):
    first_id = create_memory(person_client, "Staging runs PostgreSQL 16.")
    second_id = create_memory(person_client, "Staging runs PostgreSQL 17.", supersedes=first_id)
    preview = person_client.get(f"{ENTITY_PATH}/memories/{first_id}/forget-preview").json()
    assert [(memory["id"], memory["relation"]) for memory in preview] == [
        (first_id, "requested"),
        (second_id, "version"),
    ]
    assert person_client.delete(f"{ENTITY_PATH}/memories/{first_id}").json() == {"forgotten": 2}


def test_trigger_enforces_one_active_dream_and_the_rate_limit(clock, person_client, run_due_dreams):
    first = person_client.post(f"{ENTITY_PATH}/dreams")
    assert (first.status_code, first.json()["status"], first.json()["where"]) == (202, "pending", "server")
    second = person_client.post(f"{ENTITY_PATH}/dreams")
    assert second.status_code == 409
    assert second.json() == {"detail": "A dream is already queued or running for this entity."}

    clock.advance(hours=2, seconds=1)
    for _ in range(4):
        dream_id = person_client.post(f"{ENTITY_PATH}/dreams").json()["id"]
        assert person_client.post(f"/dreams/{dream_id}/cancel").json()["stop_reason"] == "cancelled"
    assert person_client.get(f"/dreams/{first.json()['id']}").json()["stop_reason"] == "stuck"
    clock.advance(minutes=20)
    fifth = person_client.post(f"{ENTITY_PATH}/dreams")
    assert (fifth.status_code, fifth.headers["Retry-After"]) == (429, "2400")

    clock.advance(seconds=2400)
    assert person_client.post(f"{ENTITY_PATH}/dreams").status_code == 202
    assert run_due_dreams() == 1
    assert [dream["status"] for dream in person_client.get(f"{ENTITY_PATH}/dreams").json()] == [
        "completed",
        *["interrupted"] * 5,
    ]


def test_token_is_limited_to_its_workspace_and_entity(server, server_url, person_client, create_client):
    memory_id = create_memory(person_client, "The safe is behind the map.")
    dream_id = person_client.post(f"{ENTITY_PATH}/dreams").json()["id"]
    person_client.post("/entities", json={"name": "bo"})
    other_workspace_client = create_client("work")
    bo_client = create_client(entity="Bo")
    assert other_workspace_client.get("/entities").json() == []
    other_workspace_client.post("/entities", json={"name": "ada"})
    assert list_texts(other_workspace_client) == []
    assert other_workspace_client.post("/sync", json={"entities": {"ada": {}}}).text.count("safe") == 0
    assert person_client.post("/sync", json={"entities": {"ada": {}}}).text.count("safe") == 1
    assert other_workspace_client.get(f"{ENTITY_PATH}/memories/{memory_id}").status_code == 404
    for unauthorized_client in (other_workspace_client, bo_client):
        assert unauthorized_client.get(f"/dreams/{dream_id}").status_code == 404
        assert unauthorized_client.post(f"/dreams/{dream_id}/cancel").status_code == 404
    assert [entity["name"] for entity in bo_client.get("/entities").json()] == ["bo"]
    assert bo_client.get("/entities/bo/siblings").status_code == 200

    paths = person_client.get(f"{server_url}/openapi.json").json()["paths"]
    routes = [(path, method) for path, methods in paths.items() for method in methods]
    for path, method in [("/v1/entities/{name}/mcp", "post"), *routes]:
        request_url = server_url + path.format(name="ada", id=memory_id)
        if path != "/healthz":
            assert (
                person_client.request(method, request_url, headers={"Authorization": "Bearer aw_no"}).status_code == 401
            ), path
        if "{name}" in path:
            assert bo_client.request(method, request_url).status_code == 403, path

    secret = bo_client.headers["Authorization"].split()[1]
    assert secret not in repr(server.store.fetch_rows(tables.tokens.select()))
    server.tokens.revoke_token(server.tokens.find_token(secret).id)
    assert bo_client.get("/entities").status_code == 401
    assert bo_client.get(f"{server_url}/healthz").json() == {"status": "ok"}


def test_preview_review_history_and_undo(person_client, create_client, run_due_dreams, home):
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text('[review]\nprofile = "review"\n')
    duplicate_ids = {
        create_memory(person_client, "Staging runs PostgreSQL 17."),
        create_memory(person_client, "staging runs PostgreSQL 17"),
    }
    export_before = person_client.get(f"{ENTITY_PATH}/export").text
    preview = person_client.post(f"{ENTITY_PATH}/dreams/preview", json={"only": ["embeddings", "reconcile"]}).json()
    assert [proposal["kind"] for proposal in preview["proposals"]] == ["merge"]
    assert person_client.get(f"{ENTITY_PATH}/export").text == export_before

    dream_id = person_client.post(f"{ENTITY_PATH}/dreams").json()["id"]
    run_due_dreams()
    [proposal] = person_client.get(f"{ENTITY_PATH}/proposals").json()
    proposal_path = f"{ENTITY_PATH}/proposals/{proposal['id']}"
    memory_id = min(duplicate_ids)
    agent_client = create_client(agent=True)
    assert set(proposal["memories"]) == duplicate_ids
    assert [item["id"] for item in agent_client.get(f"{ENTITY_PATH}/proposals").json()] == [proposal["id"]]
    forbidden_paths = [
        f"{proposal_path}/accept",
        f"{proposal_path}/reject",
        f"{proposal_path}/undo",
        f"/dreams/{dream_id}/undo",
        f"{ENTITY_PATH}/dreams/pause",
    ]
    for path in [*forbidden_paths, f"{ENTITY_PATH}/dreams/preview", f"{ENTITY_PATH}/memories/{memory_id}/restore"]:
        assert agent_client.post(path).status_code == 403, path
    assert agent_client.post("/sync", json={"entities": {}}).status_code == 403
    assert agent_client.delete(f"{ENTITY_PATH}/memories/{memory_id}").status_code == 403
    assert agent_client.put(f"{ENTITY_PATH}/memories/{memory_id}/pin").status_code == 403

    for _ in range(2):
        assert person_client.post(f"{proposal_path}/accept").json()["status"] == "accepted"
    [merged_memory] = person_client.get(f"{ENTITY_PATH}/memories", params={"status": "merged"}).json()
    assert "merged" in person_client.get(f"{ENTITY_PATH}/memories/{merged_memory['id']}/history").text.lower()
    assert person_client.post(f"{proposal_path}/undo").status_code == 200
    assert len(list_texts(person_client, kind="fact")) == 2
    assert person_client.get(f"/dreams/{dream_id}/changes").json()
    assert person_client.post(f"/dreams/{dream_id}/undo").status_code == 200
    assert person_client.get(f"/dreams/{dream_id}").json()["undone"]


def test_invalid_requests_get_an_error_detail_and_store_nothing(person_client):
    memories_path = f"{ENTITY_PATH}/memories"
    change = {"id": "c1", "topic": "memory", "subject": "m1", "field": "pinned", "actor": "person"}

    def build_sync_body(*changes):
        return json.dumps({"entities": {"ada": {"entries": [{"change": item} for item in changes]}}})

    valid_change = {**change, "id": "c0", "at": "2026-06-01T12:00:00Z"}
    for expected_status, path, body in [
        (413, memories_path, b" " * (middleware.MAX_BODY_BYTES + 1)),
        (413, memories_path, iter([b" " * middleware.MAX_BODY_BYTES, b"{}"])),  # with no Content-Length
        (400, memories_path, "[" * 100_000),
        (400, memories_path, '{"text": "\\ud800"}'),
        (400, memories_path, b'{"text": "\xff"}'),
        (422, memories_path, '{"text": " "}'),
        (422, memories_path, '{"text": "x", "at": "0001-01-01T00:00:00+23:00"}'),
        (422, memories_path, '{"txet": "x"}'),
        (422, "/entities", '{"name": "../ada"}'),
        (409, "/entities", '{"name": "ADA"}'),
        (422, "/entities/a%00/dreams", None),
        (404, "/entities/nobody/dreams", None),
        (404, "/nowhere", None),
        (422, "/sync", build_sync_body(valid_change, {**change, "at": "2026-06-01T12:00:00"})),
        (422, "/sync", build_sync_body(valid_change, {**valid_change, "id": "c1", "field": "status", "value": 7})),
    ]:
        response = person_client.post(path, content=body, headers={"Content-Type": "application/json"})
        assert response.status_code == expected_status, response.text
        assert response.json()["detail"].endswith(".")
    assert list_texts(person_client) == []
    assert '"m1"' not in person_client.post("/sync", json=json.loads(build_sync_body())).text


@sqlite_only
def test_unexpected_error_is_logged_without_its_message(person_client, monkeypatch, caplog):
    def raise_error(self, text, *_, **__):
        raise RuntimeError(text)

    monkeypatch.setattr("animawake.api.entity.Entity.remember", raise_error)
    response = person_client.post(f"{ENTITY_PATH}/memories", json={"text": "The safe is behind the map."})
    assert response.status_code == 500
    assert "RuntimeError" in caplog.text and "safe is" not in caplog.text + response.text


@pytest.mark.parametrize(("database", "mode"), [("sqlite", "legacy"), ("postgres", "auto")], indirect=["database"])
def test_mcp_tools_work_with_the_official_client(server_url, person_client, model, mode):
    headers = {"Authorization": person_client.headers["Authorization"]}

    async def call_tools():
        async with (
            httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False) as transport,
            Client(
                streamable_http_client(f"{server_url}/v1{ENTITY_PATH}/mcp", http_client=transport), mode=mode
            ) as client,
        ):
            assert {"remember", "search", "trigger_dream"} <= {tool.name for tool in (await client.list_tools()).tools}
            await client.call_tool("remember", {"text": "Staging runs PostgreSQL 17."})
            assert (await client.call_tool("trigger_dream", {})).structured_content["status"] == "pending"
            assert "already queued" in (await client.call_tool("trigger_dream", {})).content[0].text
            assert (await client.call_tool("cancel_dream", {})).structured_content["status"] == "interrupted"

    anyio.run(call_tools)
    [memory] = person_client.get(f"{ENTITY_PATH}/memories").json()
    assert (memory["text"], memory["origin"]) == ("Staging runs PostgreSQL 17.", "agent")
    assert person_client.get(f"{ENTITY_PATH}/mcp").status_code == 405


def test_control_characters_are_escaped_in_responses_and_exports(person_client, server):
    text = "Log \x9b31m \u202e end"
    response = person_client.post("/entities/ada/memories", json={"text": text})
    [line] = server.get_workspace("home").entity("ada").transfer.export_lines()
    assert response.text.isascii() and response.json()["text"] == text
    assert line.isascii() and json.loads(line)["text"] == text
