"""A real, temporary PostgreSQL cluster."""

import os
import secrets
import shutil
import socket
import subprocess

import pytest

# pg_virtualenv drops the cluster when its command ends, and `cat` ends with this process, however that happens.
CLUSTER_COMMAND = 'echo "postgresql://$PGUSER:$PGPASSWORD@127.0.0.1:$PGPORT/$PGDATABASE"; cat'


@pytest.fixture(scope="session")
def postgres_url():
    """A superuser's URL. Tests share the cluster, so each creates its own database or tables."""
    if not shutil.which("pg_virtualenv"):
        pytest.skip("pg_virtualenv is not installed")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    cluster = subprocess.Popen(
        ["pg_virtualenv", "-t", "-i", "--encoding=UTF8 --no-locale", "sh", "-c", CLUSTER_COMMAND],
        env=os.environ | {"PGPORT": str(port)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    try:
        url = next((line.strip() for line in cluster.stdout if line.startswith("postgresql://")), None)
        assert url, "pg_virtualenv could not start a cluster"
        yield url
    finally:
        cluster.communicate()


@pytest.fixture
def database_url(postgres_url):
    """The URL of a new, empty database."""
    import psycopg

    name = f"test_{secrets.token_hex(6)}"
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{postgres_url.rsplit('/', 1)[0]}/{name}"
