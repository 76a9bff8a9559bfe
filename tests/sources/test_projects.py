from animawake.sources.projects import find_project


def test_worktree_belongs_to_its_repository(tmp_path):
    git_directory = tmp_path / "shop" / ".git" / "worktrees" / "fix"
    git_directory.mkdir(parents=True)
    (git_directory / "commondir").write_text("../..\n")
    (tmp_path / "fix" / "src").mkdir(parents=True)
    (tmp_path / "fix" / ".git").write_text(f"gitdir: {git_directory}\n")
    assert [find_project(tmp_path / directory) for directory in ("shop", "fix/src", "")] == ["shop", "shop", None]
