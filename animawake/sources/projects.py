"""A project is a git repository. Its name is that of its main worktree, which is the same on every device."""

from contextlib import suppress
from pathlib import Path


def find_project(directory: Path) -> str | None:
    """Return the name of the repository that contains `directory`, or that its linked worktree belongs to."""
    with suppress(OSError, ValueError):
        directory = directory.resolve()
        for ancestor in (directory, *directory.parents):
            git_path = ancestor / ".git"
            if git_path.exists() and ancestor != Path.home():  # a dotfiles repository is not a project
                return _find_main_worktree(git_path).name.removesuffix(".git")
    return None


def resolve_project_name(name_or_path: str) -> str:
    """Return the project that a user specified, either by name or by the path of a directory in it."""
    path = Path(name_or_path)
    if name_or_path not in (".", "..") and path.name == name_or_path:
        return name_or_path
    return find_project(path) or path.resolve().name


def _find_main_worktree(git_path: Path) -> Path:
    """Return the main worktree, or the bare repository, of the `.git` file or directory `git_path`."""
    if git_path.is_file():
        git_directory = git_path.parent / git_path.read_text("utf-8").removeprefix("gitdir:").strip()
        commondir_path = git_directory / "commondir"
        if commondir_path.is_file():
            common_directory = (git_directory / commondir_path.read_text("utf-8").strip()).resolve()
            return common_directory.parent if common_directory.name.startswith(".") else common_directory
    return git_path.parent
