"""Parses the conversations in a ChatGPT or Claude.ai export."""

from collections.abc import Iterator

from pydantic import AliasPath, Field

from animawake.memory.draft import Draft
from animawake.sources.importers.formats.base import JsonObject, ParseContext
from animawake.sources.importers.formats.dates import parse_timestamp
from animawake.sources.importers.formats.fields import ExternalRecord, Keyword, NormalizedText, Timestamp
from animawake.sources.importers.formats.turns import SPEAKERS, MessageContent, Speaker, clean_message, extract_text

_CHATGPT_TEXT_TYPES = (None, "text", "multimodal_text")
_CLAUDE_SPEAKERS = {"human": Speaker.USER, "assistant": Speaker.ASSISTANT}


class _ChatGptMessage(ExternalRecord):
    role: Keyword = Field("", validation_alias=AliasPath("author", "role"))
    content_type: str | None = Field(None, validation_alias=AliasPath("content", "content_type"))
    parts: list[object] | None = Field(None, validation_alias=AliasPath("content", "parts"))
    is_hidden: object = Field(None, validation_alias=AliasPath("metadata", "is_visually_hidden_from_conversation"))
    recipient: str = "all"  # otherwise, the tool that is being called
    create_time: float = 0

    @property
    def is_visible_text(self) -> bool:
        is_visible = self.role in SPEAKERS and self.recipient == "all" and not self.is_hidden
        return is_visible and self.content_type in _CHATGPT_TEXT_TYPES

    @property
    def text(self) -> str:
        parts = (part.get("text") if isinstance(part, dict) else part for part in self.parts or ())
        return "\n".join(part for part in parts if isinstance(part, str))


class _ChatGptNode(ExternalRecord):
    parent: str | None = None
    message: _ChatGptMessage | None = None


class _ChatGptConversation(ExternalRecord):
    title: NormalizedText = "Untitled"
    create_time: float = 0
    current_node: str | None = None
    mapping: dict[str, _ChatGptNode]


def parse_chatgpt_conversation(record: JsonObject, context: ParseContext) -> Iterator[Draft]:
    conversation = _ChatGptConversation.model_validate(record)
    unix_time = conversation.create_time
    for node_id, message in _get_current_branch(conversation):
        unix_time = message.create_time or unix_time
        if not message.is_visible_text:
            context.ignored_count += 1
        elif text := clean_message(message.text, message.role, context):
            at = parse_timestamp(unix_time) if unix_time else None
            yield Draft(text=text, at=at, ref=node_id, session=conversation.title, speaker=message.role)


def _get_current_branch(conversation: _ChatGptConversation) -> list[tuple[str, _ChatGptMessage]]:
    """Return the node ids and messages from the root to the current node. The user discarded the other branches."""
    nodes = dict(conversation.mapping)
    node_id = conversation.current_node if conversation.current_node in nodes else _find_latest_leaf(nodes)
    branch = []
    while node_id is not None and (node := nodes.pop(node_id, None)):  # popping terminates a cycle
        if node.message:
            branch.append((node_id, node.message))
        node_id = node.parent
    return branch[::-1]


def _find_latest_leaf(nodes: dict[str, _ChatGptNode]) -> str | None:
    parent_ids = {node.parent for node in nodes.values()}
    leaf_times = {
        node_id: node.message.create_time if node.message else 0
        for node_id, node in reversed(nodes.items())
        if node_id not in parent_ids
    }
    return max(leaf_times, key=leaf_times.__getitem__, default=None)


class _ClaudeMessage(ExternalRecord):
    uuid: NormalizedText | None = None
    sender: Keyword = ""
    created_at: Timestamp | None = None
    content: MessageContent = ""
    text: str = ""


class _ClaudeConversation(ExternalRecord):
    name: NormalizedText = "Untitled"
    created_at: Timestamp | None = None
    chat_messages: list[_ClaudeMessage]


def parse_claude_conversation(record: JsonObject, context: ParseContext) -> Iterator[Draft]:
    conversation = _ClaudeConversation.model_validate(record)
    at = conversation.created_at
    for message in conversation.chat_messages:
        at = message.created_at or at
        if not (speaker := _CLAUDE_SPEAKERS.get(message.sender)):
            continue
        if text := clean_message(extract_text(message.content or message.text, context), speaker, context):
            yield Draft(text=text, at=at, ref=message.uuid, session=conversation.name, speaker=speaker.value)
