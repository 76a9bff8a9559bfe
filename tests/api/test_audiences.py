"""Tries every read path on one entity whose memories are partly private to `family`. The people are fictional."""

import json
import re
from contextlib import closing, suppress
from datetime import timedelta

import anyio
import pytest
from fastapi.testclient import TestClient
from mcp import Client

from animawake.api.agent_session import AgentSession
from animawake.errors import InvalidInputError, NotFoundError, PermissionDeniedError
from animawake.integrations.hooks import HookEvent, build_hook_output
from animawake.mcp.server import TOOLS, build_server
from animawake.paths import AppPaths
from animawake.server.app import create_app
from animawake.server.dream_host import ServerHost
from tests.support.dreams import list_texts

SECRET = "Zorblat"
PRIVATE_FACT = "Ana Costa works at Zorblat Clinic."
LESSONS = ("Take a backup before a database migration.", "Always back up the database before migrating it.")


def populate_entity(entity, clock):
    """Store a week of memories. Return the id of a private fact, and a dream that has processed them all."""
    family = entity.as_agent("Family")
    entity.remember("Ana Costa lives in Lisbon.", at=clock.now() - timedelta(days=9))
    entity.remember("Bo is punctual.", "observation", about="Bo")
    family.retract(family.remember("Zorblat Clinic is in Porto.").id)
    family.remember("Bo is afraid of Zorblat Clinic.", "observation", about="Bo")
    family.remember("I was told my diagnosis at Zorblat Clinic today, and I cried.", "trace", speaker="Ana")
    entity.remember("Never mention Zorblat to Grandma.", audience="family", pinned=True)
    for lesson in LESSONS:
        family.remember("A migration went wrong.", "insight", lesson=lesson.replace("database", "Zorblat database"))
    return family.remember(PRIVATE_FACT).id, entity.dream()


def find_leaking_reads(agent, fact_id, dream):
    """Return the names of the reads whose result contains `SECRET`, and the names of all the reads."""
    reads = {
        "search": lambda: agent.search("Where does Ana Costa work?", 50),
        "search of the past": lambda: agent.search("clinic", 50, as_of=dream.started_at),
        "reflections": lambda: agent.search("the week", kind="reflection"),
        "startup": agent.startup,
        "list": agent.memories,
        "archive": lambda: agent.memories(status="archived"),
        "one memory": lambda: agent.memory(fact_id),
        "siblings": agent.list_sibling_views,
        "subjects": lambda: agent.graph.subjects(),
        "subject": lambda: agent.graph.about("Ana Costa"),
        "map": lambda: agent.graph.map(),
        "journal": lambda: agent.dreams.get_dream(dream.id),
        "journals": lambda: agent.dreams.list(),
        "changes": lambda: agent.dreams.get_detail(dream.id),
        "history": lambda: agent.review.history(fact_id),
        "export": lambda: list(agent.transfer.export_lines()),
    }
    leaking_names = set()
    for name, read in reads.items():
        with suppress(NotFoundError, PermissionDeniedError):
            if SECRET.lower() in repr(read()).lower():
                leaking_names.add(name)
    return leaking_names, set(reads)


def find_leaking_tools(agent, fact_id):
    arguments = {
        "search": {"query": "Where does Ana Costa work?"},
        "get_subject": {"name": "Ana Costa"},
        "remember": {"text": "Ana Costa works at a clinic."},
        "add_insight": {"text": "A migration failed.", "lesson": LESSONS[0]},
        "retract": {"id": fact_id},
        "record_wisdom_use": {"id": fact_id, "outcome": "helped"},
    }
    session = AgentSession(agent)

    async def call_tools():
        async with Client(build_server(lambda _: session)) as client:
            names = [name for name, tool in TOOLS.items() if tool.read_only or name in arguments]
            return {name: str(await client.call_tool(name, arguments.get(name, {}))) for name in names}

    responses = anyio.run(call_tools)
    session.flush_uses()
    return {name for name, text in responses.items() if SECRET.lower() in text.lower()}


def test_python_api_hook_and_mcp_reveal_private_memories_only_to_their_audience(clock, ada):
    fact_id, dream = populate_entity(ada, clock)
    leaking_names, all_read_names = find_leaking_reads(ada.as_agent("family"), fact_id, dream)
    assert leaking_names == all_read_names
    assert SECRET not in build_hook_output(HookEvent.parse_json(b"{}"), "ada")
    for outsider in (ada.as_agent(), ada.as_agent("work")):
        assert find_leaking_reads(outsider, fact_id, dream)[0] == find_leaking_tools(outsider, fact_id) == set()
        assert "Lisbon" in outsider.search("Where does Ana live?", 1).results[0].text
    assert find_leaking_tools(ada.as_agent("family"), fact_id) >= {
        "get_startup",
        "search",
        "get_subject",
        "remember",
        "retract",
    }
    ada.dreams.undo(dream.id)
    assert find_leaking_reads(ada.as_agent(), fact_id, dream)[0] == set()


def test_http_reveals_private_memories_only_to_a_token_of_their_audience(clock, model):
    with closing(ServerHost(AppPaths.from_environment())) as server, TestClient(app := create_app(server)) as http:
        server.tokens.create_token("home")
        fact_id, dream = populate_entity(server.create_entity("home", "ada"), clock)
        paths = [path for path, methods in app.openapi()["paths"].items() if "get" in methods]

        def create_headers(**token_options):
            return {"Authorization": f"Bearer {server.tokens.create_token('home', **token_options).token}"}

        def find_leaking_paths(headers):
            urls = (path.format(name="ada", id=dream.id if "dreams" in path else fact_id) for path in paths)
            responses = {url: http.get(url, params={"query": "clinic"}, headers=headers).text for url in urls}
            call = {"name": "search", "arguments": {"query": "clinic"}}
            request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
            mcp_headers = headers | {"Accept": "application/json, text/event-stream"}
            responses["mcp"] = http.post("/v1/entities/ada/mcp", json=request, headers=mcp_headers).text
            return {url.rpartition("/")[2] for url, text in responses.items() if re.search(SECRET, text, re.IGNORECASE)}

        assert find_leaking_paths(create_headers(audience="family")) >= {
            "search",
            "startup",
            "memories",
            "export",
            "dreams",
            "mcp",
            fact_id,
        }
        assert (
            find_leaking_paths(create_headers(agent=True))
            == find_leaking_paths(create_headers(audience="work"))
            == set()
        )
        memories_path = "/v1/entities/ada/memories"
        response = http.post(memories_path, json={"text": "Hi."}, headers=create_headers(audience="Work"))
        assert response.json()["audiences"] == ["work"]
        for token_options, status in (({}, 201), ({"audience": "work"}, 403)):
            response = http.post(
                memories_path, json={"text": "Hi.", "audience": "family"}, headers=create_headers(**token_options)
            )
            assert response.status_code == status


def test_agent_cannot_change_or_join_another_audience(ada):
    fact_id = ada.remember(PRIVATE_FACT, audience="family").id
    outsider = ada.as_agent("work")
    for action in (
        lambda: outsider.retract(fact_id),
        lambda: outsider.edit(fact_id, "Ana has left."),
        lambda: outsider.set_event(fact_id, state="completed"),
        lambda: outsider.record_use([fact_id]),
    ):
        with pytest.raises(NotFoundError):
            action()
    with pytest.raises(PermissionDeniedError):
        outsider.as_agent("family")
    with pytest.raises(InvalidInputError):
        ada.as_agent("family,work")
    assert list_texts(ada) == [PRIVATE_FACT]


def test_derived_memory_inherits_the_audiences_of_all_its_sources(ada):
    family_id, work_id = (ada.remember(f"A {name} matter.", audience=name).id for name in ("family", "work"))
    connection = ada.remember("They are linked.", "connection", origin="dream", evidence=(family_id, work_id))
    assert connection.audiences == ["family", "work"]
    assert ada.edit(family_id, "Another matter.").audiences == ["family"]
    assert [memory.text for memory in ada.as_agent("family").memories()] == ["Another matter."]


def test_dream_keeps_audiences_apart(ada):
    for audience in (None, "family"):
        ada.remember("Ana lives in Lisbon.", audience=audience)
        for number, lesson in enumerate(LESSONS):
            ada.remember(f"Migration {number} went wrong.", "insight", lesson=lesson, audience=audience)
    for _ in range(2):
        ada.dream(only=["embeddings", "reconcile", "wisdom"])
        ada.remember("The soup was bland.", "insight")
    assert len(list_texts(ada)) == 2
    wisdoms = ada.memories("wisdom")
    assert sorted(wisdom.audiences for wisdom in wisdoms) == [[], ["family"]]
    assert all(
        ada.memory(insight_id).audiences == wisdom.audiences for wisdom in wisdoms for insight_id in wisdom.evidence
    )


def test_audience_survives_import_and_export(workspace, ada, tmp_path):
    chat_file = tmp_path / "chat.jsonl"
    chat_file.write_text(json.dumps({"text": PRIVATE_FACT, "Audience": " Family "}))
    ada.transfer.import_files(chat_file)
    export_file = tmp_path / "all.jsonl"
    ada.transfer.export_file(export_file)
    copy = workspace.create("copy")
    copy.transfer.import_files(export_file)
    assert [memory.audiences for memory in copy.memories()] == [["family"]]
