"""Reads and edits one key of a client's JSON or TOML configuration file, preserving the rest of its text."""

import re
import tomllib
from pathlib import Path
from typing import Any

from animawake.errors import InvalidInputError, UnavailableError
from animawake.integrations import jsonc
from animawake.paths import write_atomically


def read_table(path: Path, table_name: str) -> dict[str, Any]:
    """Return an empty table if the file or the table is missing."""
    return _parse_table(path, table_name, _read_text(path))


def write_value(path: Path, table_name: str, key: str, value: object) -> None:
    """Set `table_name.key`, or remove it if `value` is None. The edit is verified before the file is replaced."""
    text = _read_text(path)
    expected_table = _parse_table(path, table_name, text) | {key: value}
    set_value = _set_toml_value if path.suffix == ".toml" else jsonc.set_value
    edited_text = set_value(text, table_name, key, value)
    try:
        is_correct = {key: None} | _parse_table(path, table_name, edited_text) == expected_table
    except InvalidInputError:
        is_correct = False
    if not is_correct:
        raise InvalidInputError(f"`{table_name}` in {path} has a layout that can't be edited", "edit it by hand")
    try:
        write_atomically(path, edited_text.encode())
    except OSError as error:
        raise UnavailableError(f"{path} can't be written ({error.strerror})", "check its permissions") from None


def _read_text(path: Path) -> str:
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return ""
    except OSError, UnicodeDecodeError:
        raise UnavailableError(f"{path} can't be read as UTF-8 text", "check its permissions and encoding") from None


def _parse_table(path: Path, table_name: str, text: str) -> dict[str, Any]:
    try:
        document = tomllib.loads(text.removeprefix("\ufeff")) if path.suffix == ".toml" else jsonc.parse_document(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(
            f"{path} is not valid ({error}), so it was not changed", "correct it and try again"
        ) from None
    table = document.get(table_name, {}) if isinstance(document, dict) else None
    if not isinstance(table, dict):
        raise InvalidInputError(
            f"`{table_name}` in {path} is not a table, so it was not changed", "correct it and try again"
        )
    return table


def _set_toml_value(text: str, table_name: str, key: str, value: object) -> str:
    """Delete the key's tables and append new ones. An edit with tomlkit would move or drop the comments after them."""
    import tomlkit

    table_pattern = rf'(?m)(?:^\r?\n)?^\[{table_name}\."?{key}"?[.\]].*\n?(?:(?:(?:#.*|\r?)\n)*+[ \t]*[^\s\[#].*\n?)*'
    text = re.sub(table_pattern, "", text)
    if value is None:
        return text
    new_text = ("\n" if text else "") + tomlkit.dumps({table_name: {key: value}})
    return text + (new_text.replace("\n", "\r\n") if "\r\n" in text else new_text)
