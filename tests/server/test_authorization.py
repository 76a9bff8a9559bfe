"""What the HTTP API and MCP over HTTP reveal about private memories, and which origins may call MCP."""

import pytest

from animawake.mcp.server import TOOLS
from animawake.server.app import create_app

MCP_PATH = "/entities/ada/mcp"
MEMORIES_PATH = "/entities/ada/memories"
PINNED_ID = "aaaaaaaa01"
UNPINNED_ID = "bbbbbbbb01"
UNKNOWN_ID = "cccccccc01"


@pytest.fixture
def database():
    return None


def call_tool(client, name, arguments, headers=None):
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
    return client.post(MCP_PATH, json=body, headers={"Accept": "application/json, text/event-stream"} | (headers or {}))


def test_private_id_gets_the_response_of_an_unknown_id(server, person_client, create_client):
    ada = server.get_workspace("home").entity("ada")
    other_audience_client = create_client(audience="harbor")
    ada.remember("The crew meets at six.", id=PINNED_ID, audience="crew", pinned=True)
    ada.remember("The crew eats at seven.", id=UNPINNED_ID, audience="crew")
    paths = create_app(server).openapi()["paths"]
    routes = [(method, path) for path, methods in paths.items() if "/memories/{id}" in path for method in methods]
    tool_names = [name for name, tool in TOOLS.items() if "id" in tool.model_fields]

    def get_responses(memory_id):
        responses = [
            other_audience_client.request(method, path.removeprefix("/v1").format(name="ada", id=memory_id), json={})
            for method, path in routes
        ]
        responses += [
            other_audience_client.get("/entities/ada/authority", params={"memory": memory_id}),
            other_audience_client.post(MEMORIES_PATH, json={"text": "No.", "supersedes": memory_id}),
            call_tool(other_audience_client, "remember", {"text": "No.", "supersedes": memory_id}),
            call_tool(other_audience_client, "add_insight", {"text": "No.", "supports": memory_id}),
            call_tool(other_audience_client, "record_wisdom_use", {"id": memory_id, "outcome": "helped"}),
            *(call_tool(other_audience_client, name, {"id": memory_id}) for name in tool_names),
        ]
        return [(response.status_code, response.text.replace(memory_id, "ID")) for response in responses]

    assert routes and tool_names
    for length in (6, None):
        expected = get_responses(UNKNOWN_ID[:length])
        assert get_responses(PINNED_ID[:length]) == get_responses(UNPINNED_ID[:length]) == expected


@pytest.mark.parametrize("audience", [None, "crew"])
def test_mcp_reports_that_a_correction_only_disputes(person_client, create_client, audience):
    fact_id = person_client.post(MEMORIES_PATH, json={"text": "The ferry leaves at six."}).json()["id"]
    arguments = {"text": "The ferry leaves at eight.", "supersedes": fact_id, "outside": audience is None}
    response = call_tool(create_client(agent=True, audience=audience), "remember", arguments)
    reply = response.json()["result"]["structuredContent"]
    assert reply["conflicts_with"] == [fact_id] and reply["note"].startswith("Both stay")


def test_mcp_runs_a_tool_only_for_a_loopback_origin(person_client):
    allowed = ["http://localhost:6274", "https://127.0.0.1", "http://[::1]:8750"]
    rejected = ["null", "", "https://pages.example", "http://localhost.example", "ftp://localhost", "http://[::1"]
    for origin in allowed + rejected:
        response = call_tool(
            person_client, "remember", {"text": f"From {origin}.", "kind": "trace"}, {"Origin": origin}
        )
        assert response.status_code == (200 if origin in allowed else 403), origin
    rebinding_headers = {"Origin": "http://pages.example:8750", "Host": "pages.example:8750"}
    assert call_tool(person_client, "remember", {"text": "Rebound."}, rebinding_headers).status_code == 403
    assert len(person_client.get(MEMORIES_PATH).json()) == len(allowed)
