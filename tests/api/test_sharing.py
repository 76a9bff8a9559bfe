import pytest

from animawake.api.agent_session import AgentSession
from animawake.errors import InvalidInputError, NotFoundError, PermissionDeniedError
from animawake.mcp.tools import SearchTool

PORT_FACT = "Staging listens on port 8443."


@pytest.fixture
def bo(workspace, ada):
    return workspace.create("bo")


def search_shared_texts(entity, query="Which port does staging listen on?"):
    return [shared.text for shared in entity.search(query).shared]


def test_memory_is_visible_to_siblings_only_while_a_person_shares_it(ada, bo):
    memory_id = ada.remember(PORT_FACT).id
    ada.remember("Staging's other port is 9000.")
    assert search_shared_texts(bo) == []
    with pytest.raises(PermissionDeniedError):
        ada.as_agent().sharing.share_memory(memory_id)
    ada.sharing.share_memory(memory_id)
    assert (
        search_shared_texts(bo) == [PORT_FACT]
        and search_shared_texts(ada) == search_shared_texts(bo, "What is for dinner?") == []
    )
    [shared_result] = SearchTool(query="staging port").run(AgentSession(bo))["shared_by_siblings"]
    assert (shared_result["entity"], shared_result["text"]) == ("ada", PORT_FACT)
    assert ada.sharing.revoke_grants(memory_id) == 1
    assert search_shared_texts(bo) == list(ada.sharing.list()) == []
    with pytest.raises(NotFoundError):
        ada.sharing.revoke_grants(memory_id)


def test_new_version_needs_a_new_grant(ada, bo):
    memory_id = ada.remember(PORT_FACT).id
    ada.sharing.share_memory(memory_id)
    new_version = ada.as_agent().edit(memory_id, "Staging listens on port 8444.")
    assert search_shared_texts(bo) == []
    with pytest.raises(InvalidInputError):
        ada.sharing.share_memory(memory_id)
    ada.sharing.share_memory(new_version.id)
    assert search_shared_texts(bo) == [new_version.text]


def test_neither_undo_nor_restore_reinstates_a_grant(ada, bo):
    first_id = ada.remember(PORT_FACT).id
    second_id = ada.remember(PORT_FACT).id
    ada.sharing.share_memory(second_id)
    ada.dream(only=["embeddings", "reconcile"])
    assert search_shared_texts(bo) == [PORT_FACT]  # a dream revokes no grant without review
    ada.review.undo(ada.review.accept(ada.review.list()[0].id).id)
    ada.sharing.share_memory(first_id)
    ada.retract(first_id)
    ada.restore(first_id)
    assert len(ada.memories()) == 2 and search_shared_texts(bo) == list(ada.sharing.list()) == []


def test_forgetting_revokes_a_grant(ada, bo):
    memory_id = ada.remember(PORT_FACT).id
    ada.sharing.share_memory(memory_id)
    assert search_shared_texts(bo) == [PORT_FACT]
    ada.forget(memory_id)
    assert search_shared_texts(bo) == list(ada.sharing.list()) == []


def test_shared_memory_keeps_its_audience(ada, bo):
    ada.sharing.share_memory(ada.remember(PORT_FACT, audience="ops").id)
    assert (
        search_shared_texts(bo.as_agent("ops")),
        search_shared_texts(bo.as_agent()),
        search_shared_texts(bo.as_agent("sales")),
    ) == ([PORT_FACT], [], [])


def test_published_document_is_searched_as_of_its_publication(cli, ada, bo, tmp_path):
    handbook = tmp_path / "handbook.md"
    handbook.write_text(f"# Staging\n\n{PORT_FACT}\n\n# Lunch\n\nLunch is at noon.\n")
    assert len(cli("share", "document", handbook, "-e", "ada", "--json")) == 2
    handbook.write_text(handbook.read_text().replace("8443", "8444"))
    assert "8443" in search_shared_texts(bo.as_agent("sales"))[0]
    ada.sharing.publish_document(handbook)
    assert ["8444" in text for text in search_shared_texts(bo)] == [True] and len(ada.sharing.list()) == 2
    assert "public" in cli("search", "staging port", "-e", "bo")
    cli("share", "remove", handbook, "-e", "ada")
    assert search_shared_texts(bo) == []
    assert "not a Markdown" in cli("share", "document", tmp_path, "-e", "ada", fails=True)
