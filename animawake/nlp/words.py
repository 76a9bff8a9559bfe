"""Word splitting that the heuristics share. Search has its own `tokenizer`, on which stored index entries depend."""

import re

_WORD_PATTERN = re.compile(r"\w+")


def split_lowercase_words(text: str) -> list[str]:
    return _WORD_PATTERN.findall(text.lower())


def build_token_regex(connectors: str) -> str:
    """Return a regex for one symbol, or for one word with `connectors` inside it, such as "app.py" or "C++"."""
    return rf"[^\W_]+(?:[{re.escape(connectors)}][^\W_]+)*(?:\+\+|#)?|\S"
