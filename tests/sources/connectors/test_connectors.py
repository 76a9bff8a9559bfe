import subprocess

import pytest

from animawake.errors import NotFoundError, PermissionDeniedError, RateLimitError, UnavailableError
from animawake.settings import GitHubSource, GitSource, PostgresSource
from animawake.sources.connectors import postgres
from animawake.sources.connectors.base import (
    MAX_TOTAL_BYTES,
    BudgetExceededError,
    LookupOperation,
    LookupRequest,
    ReadBudget,
)
from animawake.sources.connectors.git import GitConnector
from animawake.sources.connectors.github import GitHubConnector
from tests.support.fake_github import TOKEN


def create_git_connector(path):
    return GitConnector("code", GitSource(entity="ada", path=path), ReadBudget())


def create_github_connector(server, token=TOKEN):
    return GitHubConnector(
        "hub", GitHubSource(entity="ada", repository="elm/lantern", api=server.url), ReadBudget(), token
    )


def create_postgres_connector(url, query="SELECT * FROM invoices WHERE id = $1;"):
    source = PostgresSource(entity="ada", url=url, lookups=[{"pattern": r"(?<=INV-)\d+", "query": query}])
    return postgres.PostgresConnector("shop", source, ReadBudget())


def run_lookups(connector, text, project=None):
    return [connector.run_lookup(request).strip() for request in connector.find_lookups(text, project)]


def test_git_reads_committed_content(repository):
    (repository / "src/billing.py").write_text("not committed")
    for spelling in ("billing.py", "./src/billing.py", "src\\billing.py", f"{repository}/src/billing.py"):
        assert (
            run_lookups(create_git_connector(repository), f"It broke in {spelling}.")[0]
            == '"""Rounds every invoice to whole cents."""'
        )
    assert run_lookups(create_git_connector(repository), "We ship Lantern on Friday") == ["Lantern prints invoices."]
    commit_hash = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=repository, text=True)[:20]
    assert "Round to cents" in create_git_connector(repository).run_lookup(
        LookupRequest(LookupOperation.COMMIT, commit_hash)
    )
    assert list(create_git_connector(repository).find_lookups("Reverted 12ab34c today", None)) == [
        LookupRequest(LookupOperation.COMMIT, "12ab34c")
    ]


def test_git_ignores_ambiguous_secret_and_external_paths(repository):
    assert (
        run_lookups(
            create_git_connector(repository), "See util.py, config/prod.env, ../billing.py and /other/src/billing.py"
        )
        == []
    )
    for request in (LookupRequest(LookupOperation.FILE, "logo.png"), LookupRequest(LookupOperation.COMMIT, "12ab34c")):
        with pytest.raises(NotFoundError):
            create_git_connector(repository).run_lookup(request)
    with pytest.raises(UnavailableError, match="not a git repository"):
        create_git_connector(repository.parent / "missing").check_connection()


def test_github_reads_readme_file_and_paginated_issue(github):
    assert run_lookups(create_github_connector(github), "elm/lantern has docs/café.md") == [
        "Lantern prints invoices.",
        "Café rules.",
    ]
    for text, project in [("https://github.com/elm/lantern/pull/7", None), ("lantern#7", None), ("#7", "lantern")]:
        [issue] = run_lookups(create_github_connector(github), text, project)
        assert issue.startswith("Exports time out (closed)\n\nines: \n\nghost: Comment 125.\n\nghost: Comment 124.")
    assert all(path.startswith("/repos/elm/lantern/") for path in github.request_paths)


def test_github_requests_only_configured_repository(github):
    text = f"oak/lantern#7, elm/lantern-ui#7, #7, {github.url}/repos/elm/other"
    assert run_lookups(create_github_connector(github), text) == []
    assert run_lookups(create_github_connector(github), "elm/lantern/blob/main/%2e%2e/x.md") == []
    for issue_number in "8", "9", "10":  # transferred, deleted, nonexistent
        with pytest.raises(NotFoundError):
            create_github_connector(github).run_lookup(LookupRequest(LookupOperation.ISSUE, issue_number))
    assert not [path for path in github.request_paths if "other" in path]


@pytest.mark.parametrize(
    ("response", "expected_seconds"),
    [
        (None, 1800),
        ((429, {}, {"Retry-After": 90}), 90),
        ((403, {"message": "You exceeded a secondary rate limit"}), 60),
    ],
)
def test_github_rate_limit_error_has_retry_delay(github, response, expected_seconds):
    github.forced_response = response
    github.remaining_requests = 10 if response else 0
    with pytest.raises(RateLimitError) as error_info:
        create_github_connector(github).check_connection()
    assert error_info.value.retry_after == pytest.approx(expected_seconds, abs=5)


def test_github_errors_name_their_remedy(github):
    with pytest.raises(UnavailableError, match="valid token"):
        create_github_connector(github, "expired").check_connection()
    with pytest.raises(PermissionDeniedError, match="what your token may read"):
        create_github_connector(github).run_lookup(LookupRequest(LookupOperation.ISSUE, "6"))
    github.forced_response = (301, {"message": "Moved Permanently"}, {"Location": f"{github.url}/repositories/1"})
    with pytest.raises(UnavailableError, match="renamed"):
        create_github_connector(github).check_connection()
    github.forced_response = (502, b"<html>")
    with pytest.raises(UnavailableError, match="502"):
        create_github_connector(github).check_connection()


def test_reads_stop_at_total_byte_limit(github):
    github.files["/readme"] = b"x" * 1_000_000
    connector = create_github_connector(github)
    with pytest.raises(BudgetExceededError):
        while True:
            connector.run_lookup(LookupRequest(LookupOperation.README, "elm/lantern"))
    assert connector.budget.total_bytes == MAX_TOTAL_BYTES
    assert len(github.request_paths) == len(connector.budget.reads)


def test_postgres_reads_table_definitions_and_rows(shop_url, monkeypatch):
    assert run_lookups(
        create_postgres_connector(shop_url), "INV-7 is missing from the invoices table; other invoices are fine"
    ) == [
        '{"id":7,"customer":"Customer 7"}',
        "One row per bill sent.\nColumns: id integer, customer text",
    ]
    [rows] = run_lookups(
        create_postgres_connector(shop_url, "SELECT * FROM invoices WHERE customer LIKE '%' || $1 || '%' OR true"),
        "INV-1",
    )
    assert len(rows.splitlines()) == postgres.MAX_ROWS
    for mention in "INV-999", "INV-99999999999999":
        with pytest.raises(NotFoundError):
            run_lookups(create_postgres_connector(shop_url), mention)
    monkeypatch.setattr(postgres, "READ_TIMEOUT_SECONDS", 0.1)
    with pytest.raises(PermissionDeniedError, match="seconds"):
        run_lookups(create_postgres_connector(shop_url, "SELECT pg_sleep($1)"), "INV-5")


def test_postgres_rejects_query_that_writes(shop_url):
    for query in (
        "DELETE FROM invoices WHERE id = $1 RETURNING *",
        "WITH gone AS (DELETE FROM invoices RETURNING *) SELECT * FROM gone WHERE id = $1",
        "SELECT wipe(), $1::text",
        "SELECT nextval('invoices_id_seq'), $1::text",
        "SELECT set_config('transaction_read_only', 'off', true), wipe(), $1::text",
        "SELECT $1::text) lookup_row; COMMIT; DELETE FROM invoices; SELECT * FROM (SELECT 1",
    ):
        with pytest.raises(PermissionDeniedError, match="one SELECT"):
            run_lookups(create_postgres_connector(shop_url, query), "INV-1")
    assert run_lookups(
        create_postgres_connector(shop_url, "SELECT count(*) FROM invoices WHERE id >= $1"), "INV-1"
    ) == ['{"count":100}']
