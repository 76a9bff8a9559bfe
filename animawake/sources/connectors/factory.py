"""Creates the connector for each kind of source."""

from animawake import credentials
from animawake.paths import AppPaths
from animawake.settings import GitHubSource, GitSource, PostgresSource, Source
from animawake.sources.configured import get_secret_names
from animawake.sources.connectors.base import Connector, ReadBudget
from animawake.sources.connectors.git import GitConnector
from animawake.sources.connectors.github import GitHubConnector
from animawake.sources.connectors.postgres import PostgresConnector


def create_connector(
    home: AppPaths, source_name: str, source: Source, budget: ReadBudget, secret: str | None = None
) -> Connector:
    """Without `secret`, use the source's stored token or password."""
    if isinstance(source, GitSource):
        return GitConnector(source_name, source, budget)
    secret = secret or credentials.read_secret(home, *get_secret_names(source_name))
    if isinstance(source, GitHubSource):
        return GitHubConnector(source_name, source, budget, secret)
    assert isinstance(source, PostgresSource)
    return PostgresConnector(source_name, source, budget, secret)
