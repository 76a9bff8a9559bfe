"""Finds private keys that version 0.1.0 imported as several memories, which redaction can't recognize one by one."""

import re
from collections.abc import Iterator, Sequence

from animawake.store.items import Memory
from animawake.text.redaction import MARK
from animawake.text.redaction.randomness import is_random

_ARMOR = re.compile(r"-----(BEGIN|END) ([A-Z0-9 ]{1,40})-----")
_ARMOR_HEADER = re.compile(r"(?:Proc-Type|DEK-Info|Version|Comment): ")
_BASE64_LINES = re.compile(
    r"(?<!\S)[A-Za-z0-9+/]{16,}+={0,2}(?:\s++[A-Za-z0-9+/]{16,}+={0,2})*+"
    r"(?:\n[A-Za-z0-9+/=]{1,15}+(?=\n=|\n-----END|\Z)){0,2}(?=\n|\Z| -----END)"
)
_LAST_LINE = re.compile(r"(?:^|(?<=: ))[A-Za-z0-9+/=]{4,16}(?=\n-----END|\Z)")
_FULL_LINE = re.compile(r"(?<!\S)(?![0-9a-f]{64})(?:[A-Za-z0-9+/]{64}|[A-Za-z0-9+/]{70})(?!\S)")
_PUBLIC_PREFIX = re.compile(r"MII.{3}CC|MII.IjAN|MFkw|MCow|mQ|mDM")  # a certificate or a public key


def redact_split_keys(memories: Sequence[Memory]) -> dict[str, str]:
    """Return the text without key material, by memory id, for those of `memories` that contain part of a private key.

    `memories` are in the order of their import, from a store that has a private key's armor line.
    """
    return {
        memory.id: _LAST_LINE.sub(MARK, _BASE64_LINES.sub(MARK, memory.text))
        for run in _find_private_runs(memories)
        for memory in run
    }


def _find_private_runs(memories: Sequence[Memory]) -> Iterator[list[Memory]]:
    """Yield each run of consecutive base64 memories that is a private key's body."""
    run: list[Memory] = []
    label = None  # of the armor that is open
    for memory, following in zip(memories, [*memories[1:], None], strict=False):
        armor = _ARMOR.findall(memory.text) if "-----" in memory.text else []  # (BEGIN or END, label) pairs
        is_before_end = bool(armor) or (following is not None and "-----END" in following.text)
        lines = _BASE64_LINES.search(memory.text)
        is_base64 = (lines and is_random(lines[0][:64].replace("/", ""))) or (
            run and is_before_end and (lines or _LAST_LINE.search(memory.text))
        )
        if armor and armor[0][0] == "BEGIN":
            if _is_private(run, label):
                yield run
            run = []
            label = armor[0][1]
        if is_base64:
            run.append(memory)
        if (armor and armor[-1][0] == "END") or (run and not is_base64):
            if _is_private(run, armor[-1][1] if armor else label):
                yield run
            run = []
            label = None
        elif not (armor or is_base64 or _ARMOR_HEADER.search(memory.text)):
            label = None
    if _is_private(run, label):
        yield run


def _is_private(run: Sequence[Memory], label: str | None) -> bool:
    """Use the line width if there is no `label`: an import stores equal lines once, so a second key has no armor."""
    if label:
        return "PRIVATE KEY" in label
    full_lines = [line for memory in run for line in _FULL_LINE.findall(memory.text)]
    is_armored = any("-----BEGIN" in memory.text for memory in run)
    return len(full_lines) >= 2 and not is_armored and not _PUBLIC_PREFIX.match(full_lines[0])
