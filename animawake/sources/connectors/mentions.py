"""Finds the file paths and names that a memory's text mentions."""

import re

_FILE_PATH = re.compile(r"(?<![\w./\\:@%-])(?:[A-Za-z]:)?[\w./\\-]{1,250}\.[A-Za-z]\w{0,9}(?![\w/-])")
_SECRETS_FILE = re.compile(r"(^|/)(\.env[^/]*|[^/]*(secret|credential)s?\.\w+)$|\.(env|pem|key|p12|pfx|tfvars)$", re.I)


def find_paths(text: str) -> dict[str, str]:
    """Map each normalized file path in `text` that `can_read_path` allows to its original spelling."""
    mentions = {mention.replace("\\", "/").removeprefix("./"): mention for mention in _FILE_PATH.findall(text)}
    return {path: mention for path, mention in mentions.items() if can_read_path(path)}


def can_read_path(path: str) -> bool:
    """Return False if `path` has a dot segment, or names a file that usually contains secrets."""
    return {"..", "."}.isdisjoint(path.split("/")) and not _SECRETS_FILE.search(path)


def has_mention(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text, re.I))
