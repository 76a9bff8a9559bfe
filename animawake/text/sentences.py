"""Extracts the prose from a memory's text, and splits it into sentences."""

import re

MAX_ANALYZED_LENGTH = 4000  # in characters; the start of a long memory is enough to show its topic

_SENTENCE_BOUNDARY_PATTERN = re.compile(
    r"(?<=[.!?…])(?<!\b[A-Z]\.)(?<!\b[DM][rs]\.)(?<!e\.g\.)(?<!i\.e\.)\s+"  # not after an initial or an abbreviation
    r"|(?<!\s)\s*\n\s*|\n\s*"  # the lookbehind keeps the scan of a long run of whitespace linear
    r"|(?<=[。！？])"
)
_MARKUP_PATTERN = re.compile(r"\[[a-z]+: [^\]]{0,500}\]|```.*?(?:```|$)|\bhttps?://\S+", re.DOTALL)


def strip_markup(text: str, speaker: str | None = None) -> str:
    """Return the start of `text` without the `speaker` label, attachments, code blocks and URLs."""
    text = text[:MAX_ANALYZED_LENGTH].removeprefix(f"{speaker}:" if speaker else "")
    return _MARKUP_PATTERN.sub("\n", text.replace("’", "'")).strip()


def split_sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_BOUNDARY_PATTERN.split(text) if sentence.strip()]
