import json

import pytest


@pytest.fixture
def write_lines(tmp_path):
    """A function that writes a file and returns its path. A line that is not a string is written as JSON."""

    def write_lines(name, *lines):
        text = "".join(f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in lines)
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return write_lines
