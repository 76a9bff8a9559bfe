"""A linked device and its server, packed into one archive and unpacked at another path and port."""

import json
import sqlite3
import threading
from contextlib import closing, contextmanager
from pathlib import Path
from zipfile import ZIP_LZMA, ZipFile

from animawake.paths import AppPaths
from animawake.server import app
from animawake.server.dream_host import ServerHost

GOLDEN_DIRECTORY = Path(__file__).with_name("golden")
RECORDED_URL = "http://127.0.0.1:8750"
DIRECTORY_PLACEHOLDER = "DIRECTORY"
DEVICE_DATABASE = "home/memory.db"
DATABASES = (DEVICE_DATABASE, "remote/server/memory.db")
TEXT_FILE_PATTERNS = ("home/*.json", "home/config.toml", "notes/*.md", "token.txt")


@contextmanager
def run_server(directory):
    """Yield the server whose home is `directory`/remote, and its URL."""
    with (
        closing(ServerHost(AppPaths.from_environment(directory / "remote"))) as server,
        app.create_listener("127.0.0.1", 0) as listener,
    ):
        web_server = app.create_web_server(server)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=web_server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield server, url
        finally:
            web_server.should_exit = True
            thread.join()


def replace_server_url(directory, old_url, new_url):
    link_file = directory / "home/link.json"
    link_file.write_text(link_file.read_text().replace(old_url, new_url))
    with closing(sqlite3.connect(directory / DEVICE_DATABASE)) as connection, connection:
        connection.execute("UPDATE note SET value = replace(value, ?, ?) WHERE key = 'shared'", (old_url, new_url))


def pack_snapshot(directory, archive_path):
    with ZipFile(archive_path, "x", ZIP_LZMA) as archive:
        for name in DATABASES:
            archive.write(directory / name, name)
        for path in sorted(path for pattern in TEXT_FILE_PATTERNS for path in directory.glob(pattern)):
            text = path.read_text("utf-8").replace(str(directory), DIRECTORY_PLACEHOLDER)
            archive.writestr(path.relative_to(directory).as_posix(), text)


def unpack_snapshot(directory, archive_path):
    """The device keeps its identity, which is tied to its home's path and inode."""
    with ZipFile(archive_path) as archive:
        archive.extractall(directory)
    config_file = directory / "home/config.toml"
    config_file.write_text(config_file.read_text().replace(DIRECTORY_PLACEHOLDER, directory.as_posix()))
    device_file = directory / "home/device.json"
    location = [str(device_file.parent), device_file.parent.stat().st_ino]
    device_file.write_text(json.dumps(json.loads(device_file.read_text()) | {"folder": location}))
