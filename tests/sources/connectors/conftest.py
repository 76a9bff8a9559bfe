import subprocess
import uuid

import pytest

from tests.support.fake_github import run_fake_github


@pytest.fixture
def github():
    with run_fake_github() as server:
        yield server


@pytest.fixture
def repository(tmp_path):
    root = tmp_path / "lantern"
    files = {
        "README.md": "Lantern prints invoices.",
        "src/billing.py": '"""Rounds every invoice to whole cents."""',
        "src/util.py": "one",
        "tools/util.py": "two",
        "logo.png": "\0",
        "config/prod.env": "PIN=4711",
        **{f"src/part{index}.py": f"Part {index}" for index in range(40)},
    }
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    git_command = ["git", "-c", "user.name=Ines", "-c", "user.email=ines@example.org", "-c", "commit.gpgSign=false"]
    for arguments in (["init"], ["add", "-f", "."], ["commit", "-m", "Round to cents"]):
        subprocess.run([*git_command, *arguments], cwd=root, check=True, capture_output=True)
    return root


@pytest.fixture
def shop_url(postgres_url):
    """The URL of a new database of fictional invoices."""
    import psycopg

    database_name = f"shop_{uuid.uuid4().hex}"
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {database_name}")
    url = f"{postgres_url.rpartition('/')[0]}/{database_name}"
    with psycopg.connect(url) as connection:
        connection.execute("""
            CREATE TABLE invoices (id serial, customer text);
            COMMENT ON TABLE invoices IS 'One row per bill sent.';
            INSERT INTO invoices (customer) SELECT 'Customer ' || n FROM generate_series(1, 100) n;
            CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM invoices RETURNING 1';
        """)
    return url
