"""Formats counts, lists and excerpts in English."""

import re
from collections.abc import Sequence

_COUNTED_NOUN_PATTERN = re.compile(r"^(?:new |model |[\w-]+s )?[\w-]+s\b")  # "traces aged", "notes folders read"
_SENTENCE_ENDINGS = (*".!?…。", '."', ".”", "!”", "?”")
_SMALL_COUNT_WORDS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def truncate_text(text: str, max_length: int = 160) -> str:
    """Return `text` on one line, cut to `max_length` with an ellipsis: at a space, if one is in the second half."""
    text = " ".join(text.split())
    if len(text) <= max_length:
        return text
    last_space = text.rfind(" ", 0, max_length)
    end = last_space if last_space > max_length // 2 else max_length - 1
    return text[:end].rstrip(",;:.-–— ") + "…"


def capitalize_first(text: str) -> str:
    """Capitalize the first word, unless it is an identifier such as `iOS` or `app.py`."""
    first_word = text.split(" ", 1)[0].rstrip(",").removesuffix("'s")
    return text[0].upper() + text[1:] if first_word.isalpha() and first_word.islower() else text


def format_sentence(text: str) -> str:
    """Capitalize `text`, and add a period if it has no final punctuation."""
    text = capitalize_first(text.strip())
    return text if text.endswith(_SENTENCE_ENDINGS) else f"{text}."


def join_with_and(items: Sequence[str]) -> str:
    return " and ".join(items) if len(items) < 3 else f"{', '.join(items[:-1])} and {items[-1]}"


def format_counter(count: int, plural_phrase: str) -> str:
    """Format a count in digits: `format_counter(1, "memories tagged")` is "1 memory tagged"."""
    if count == 1:
        return f"{count} {_COUNTED_NOUN_PATTERN.sub(lambda match: singularize_noun(match[0]), plural_phrase)}"
    return f"{count:,} {plural_phrase}"


def format_count(count: int, singular: str, plural: str = "") -> str:
    """Format a count in words if it is below ten: `format_count(2, "memory", "memories")` is "two memories"."""
    number = _SMALL_COUNT_WORDS[count] if count < len(_SMALL_COUNT_WORDS) else f"{count:,}"
    noun = singular if count == 1 else plural or f"{singular}s"
    return f"{number} {noun}"


def singularize_noun(noun: str) -> str:
    if noun.endswith("ies"):
        return f"{noun[:-3]}y"
    return noun[:-2] if noun.endswith(("ches", "shes", "xes", "sses")) else re.sub(r"(?<!s)s$", "", noun)
