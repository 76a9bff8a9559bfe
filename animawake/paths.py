"""File locations, atomic writes, and the command that runs this program. Light enough for hooks to import."""

import os
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs

MAX_REPLACE_RETRIES = 20
REPLACE_RETRY_INTERVAL_SECONDS = 0.05


@dataclass(frozen=True)
class AppPaths:
    data_directory: Path
    config_file: Path

    @classmethod
    def from_environment(cls, directory: str | os.PathLike[str] | None = None) -> AppPaths:
        """Use `directory`, or else `ANIMAWAKE_HOME`, or else the platform's directories."""
        if home_directory := directory or os.environ.get("ANIMAWAKE_HOME"):
            data_directory = config_directory = Path(home_directory).expanduser().resolve()
        else:
            data_directory = platformdirs.user_data_path("animawake", appauthor=False)
            config_directory = platformdirs.user_config_path("animawake", appauthor=False)
        return cls(data_directory, config_directory / "config.toml")

    @property
    def store_path(self) -> Path:
        return self.get_data_path("memory.db")

    def get_data_path(self, name: str) -> Path:
        """Return the path of `name` in the data directory, after creating its parents with mode 0700."""
        path = self.data_directory / name
        for directory in (self.data_directory, path.parent):
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        return path

    def get_environment(self) -> dict[str, str]:
        """Return the environment variables that make another animawake process use these paths."""
        is_default = self == AppPaths.from_environment() and "ANIMAWAKE_HOME" not in os.environ
        return {} if is_default else {"ANIMAWAKE_HOME": str(self.data_directory)}


def build_own_command(*arguments: str, windowed: bool = False) -> list[str]:
    """Return the command line that runs this program. `-P` keeps the working directory off the import path.

    On Windows a program has a console or none, so there are two: `python` and `pythonw`, `animawake` and `animawakew`.
    """
    is_frozen = getattr(sys, "frozen", False)
    program = Path(sys.executable)
    if sys.platform == "win32":
        program = program.with_stem(program.stem.removesuffix("w") + ("w" if windowed else ""))
    return [str(program), *([] if is_frozen else ["-P", "-m", "animawake"]), *arguments]


def get_resource_path(name: str) -> Path:
    """Return the path of `name` in `resources/`, which is beside the package in a checkout and inside it once built."""
    package = Path(__file__).parent
    return (package if (package / "resources").is_dir() else package.parent) / "resources" / name


def write_atomically(path: Path, content: bytes | Iterable[bytes]) -> None:
    """Replace `path` atomically, preserving its mode and any symbolic link to it. A new file has mode 0600."""
    import shutil
    import tempfile

    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, temporary_name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    temporary_path = Path(temporary_name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            os.fsync(descriptor)
        if path.exists():
            shutil.copymode(path, temporary_path)
        _replace_with_retries(temporary_path, path)
    finally:
        temporary_path.unlink(missing_ok=True)


def _replace_with_retries(source: Path, target: Path) -> None:
    """Retry, because Windows denies it while another process, such as a virus scanner, is reading either file."""
    for _ in range(MAX_REPLACE_RETRIES):
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(REPLACE_RETRY_INTERVAL_SECONDS)
    source.replace(target)
