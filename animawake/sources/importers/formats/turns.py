"""Extracts what the speaker of a message wrote, without the text that a client injected or a tool returned."""

import json
import re
from enum import StrEnum

from animawake.sources.importers.formats.base import ParseContext
from animawake.text.redaction import MARK, redact_secrets


class Speaker(StrEnum):
    USER = "user"
    ASSISTANT = "assistant"


MessageContent = str | list[object]  # plain text, or content blocks

SPEAKERS = tuple(Speaker)
MAX_TOOL_OUTPUT_LENGTH = 30_000  # characters of each output that are searched for repetitions
# A shorter match with an output may be a coincidence.
MIN_MEMORY_MATCH_WORDS = 3
MIN_TOOL_MATCH_WORDS = 5

_TEXT_BLOCK_TYPES = ("text", "input_text", "output_text")
_INJECTED_TAG_NAMES = (
    r"system-reminder|(?:local-)?command-[\w-]+|bash-(?:input|stdout|stderr)|ide_\w+|task-notification"
    r"|[\w-]+-hook|animawake[\w-]*|environment_context|user_instructions|user_shell_command|turn_aborted"
)
_INJECTED_TAG = re.compile(rf"<(/?)({_INJECTED_TAG_NAMES})(?: [^<>\n]{{0,200}})?>")
_CLIENT_NOTICE = re.compile(r"\[Request interrupted|Caveat: The messages below|This session is being continued from")
_MEMORY_RESULT_KEY = re.compile(r'"(?:results|journal|may_replace)\\?": ?')
_SENTENCE_BOUNDARY = re.compile(r"(?<=[.!?。\n])(?=\s|$)|(?<=[\n。])")
_QUOTATION_BOUNDARY = re.compile(r"""["“”`«»]|: |(?<!\w)['‘]|['’](?!\w)""")


def extract_text(content: MessageContent, context: ParseContext) -> str:
    """Return the text blocks of `content`, and pass its tool results to `record_tool_output`."""
    if isinstance(content, str):
        return content
    texts = []
    for block in content:
        if not isinstance(block, dict):
            continue
        if block.get("type") in _TEXT_BLOCK_TYPES:
            texts.append(str(block.get("text") or ""))
        elif block.get("type") == "tool_result":
            record_tool_output(block.get("content"), context)
    return "\n\n".join(texts)


def record_tool_output(output: object, context: ParseContext) -> None:
    """Count `output` as ignored, and keep its words so that `clean_message` can remove repetitions of it."""
    text = (output if isinstance(output, str) else json.dumps(output, ensure_ascii=False))[:MAX_TOOL_OUTPUT_LENGTH]
    is_memory_output = "<animawake" in text or _MEMORY_RESULT_KEY.search(text)
    outputs = context.memory_outputs if is_memory_output else context.tool_outputs
    outputs.append(_normalize_words(re.sub(r"\\+[nt]", " ", text)))
    context.ignored_count += 1


def clean_message(text: str, speaker: str, context: ParseContext) -> str:
    """Return `text` without injected elements and, for an assistant, without sentences that repeat a tool output."""
    if "<" in text:
        text = _remove_injected_elements(text, context)
    text = text.strip()
    if _CLIENT_NOTICE.match(text):
        return ""
    if speaker != Speaker.ASSISTANT:  # a user who repeats a text asserts it, whereas an assistant only relays it
        return text
    filtered_text = _remove_repetitions(text, context)
    if filtered_text == text:
        return text
    # Redact before filtering, since a private key can't be recognized once its first line is removed.
    redacted_text, redaction_count = redact_secrets(text)
    if not redaction_count:
        return filtered_text
    if text := _remove_repetitions(redacted_text, context):
        context.released_text = filtered_text
        context.redaction_count += min(redaction_count, text.count(MARK))
    return text


def _remove_injected_elements(text: str, context: ParseContext) -> str:
    segments: list[str] = []
    segment_counts: dict[str, int] = {}  # by tag name, the length of `segments` when that tag last opened
    open_tag_name = None
    offset = 0
    for tag in _INJECTED_TAG.finditer(text):
        is_closing = bool(tag[1])
        tag_name = tag[2]
        if not open_tag_name and not is_closing and not text.endswith("`", 0, tag.start()):
            segments.append(text[offset : tag.start()])
            segment_counts[tag_name] = len(segments)
            open_tag_name = tag_name
            offset = tag.start()
        elif is_closing and (open_tag_name == tag_name or (not open_tag_name and tag_name in segment_counts)):
            # A second closing tag shows that the first was forged, to attribute the text after it to the speaker.
            record_tool_output(text[offset : tag.end()], context)
            del segments[segment_counts[tag_name] :]
            open_tag_name = None
            offset = tag.end()
    # An unclosed tag in the middle of a line is only a mention.
    if not open_tag_name or (segments and segments[-1].rstrip(" ")[-1:] not in ("", "\n")):
        segments.append(text[offset:])
    return "".join(segments)


def _remove_repetitions(text: str, context: ParseContext) -> str:
    for outputs, min_words in (
        (context.memory_outputs, MIN_MEMORY_MATCH_WORDS),
        (context.tool_outputs, MIN_TOOL_MATCH_WORDS),
    ):
        if output_words := " | ".join(outputs):
            sentences = _SENTENCE_BOUNDARY.split(text, maxsplit=500)
            text = "".join(sentence for sentence in sentences if not _is_repetition(sentence, output_words, min_words))
    return text.strip()


def _is_repetition(sentence: str, output_words: str, min_words: int) -> bool:
    """Return whether `sentence`, or a quotation in it, has at least `min_words` words and occurs in `output_words`."""
    phrases = {_normalize_words(part) for part in (sentence, *_QUOTATION_BOUNDARY.split(sentence, maxsplit=10))}
    return any(phrase.count(" ") >= min_words - 1 and phrase in output_words for phrase in phrases)


def _normalize_words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower()))
