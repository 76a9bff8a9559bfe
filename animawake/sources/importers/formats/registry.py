"""The supported JSON formats, and the keys that identify each."""

from dataclasses import dataclass

from animawake.sources.importers.formats import chats, lines, stores, transcripts
from animawake.sources.importers.formats.base import JsonObject, RecordParser


@dataclass(frozen=True)
class RecordFormat:
    parse_record: RecordParser
    key_sets: list[set[str]]  # a record has this format if it has all the keys of any one set
    is_conversation: bool = False  # each record is a whole conversation


RECORD_FORMATS = (  # the first match wins
    RecordFormat(transcripts.parse_claude_code_line, [{"sessionId", "type"}]),
    RecordFormat(transcripts.parse_codex_line, [{"payload", "type"}]),
    RecordFormat(
        chats.parse_chatgpt_conversation,
        [{"mapping"}, {"current_node"}, {"title", "create_time"}],
        is_conversation=True,
    ),
    RecordFormat(chats.parse_claude_conversation, [{"chat_messages"}], is_conversation=True),
    RecordFormat(lines.parse_line, [{"text"}]),
    RecordFormat(stores.parse_claude_memories, [{"conversations_memory"}, {"project_memories"}]),
    RecordFormat(stores.parse_graph_record, [{"type", "entityType"}, {"type", "relationType"}]),
    RecordFormat(stores.parse_mem0_record, [{"memory"}]),
    RecordFormat(stores.parse_memory_service_record, [{"content", "content_hash"}]),
)


def detect_format(record: JsonObject) -> RecordFormat | None:
    for record_format in RECORD_FORMATS:
        if any(keys <= record.keys() for keys in record_format.key_sets):
            return record_format
    return None
