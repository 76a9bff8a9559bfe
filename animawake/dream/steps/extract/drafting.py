"""The two requests that `extract` makes about an excerpt of a session: drafting memories, and verifying them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Literal, Self

from pydantic import Field

from animawake import clock
from animawake.models.llm.client import LlmClient, ResponseModel, create_keyed_response_model, create_label_field
from animawake.store.items import Memory

MAX_DRAFTS = 8
MESSAGE_OVERHEAD = 50  # characters, for a message's label and speaker

DRAFT_PROMPT = """You keep the long-term memory of an AI agent. Read the conversation's messages.
First judge whether they say anything that will still matter in a month: facts about people and projects, \
preferences, decisions, plans, lessons. Greetings, small talk and the steps of a passing task do not.
Then draft at most eight memories, the most important first. For each:
- message: the id of the message that says it. quote: the words that say it, copied exactly from that message.
- text: one short sentence that stands alone, in the quote's own words and language. Start with the name of who or \
what it is about; for "I" or "you", write the speaker exactly as given. Keep every "not", "maybe" and "yesterday". \
Add no name, number or date.
- If a later message corrects an earlier one, draft only the correction.
- kind: "rule" for anything that tells the agent how to act, "lesson" for advice drawn from experience.
- certain: false if the speaker hedged, guessed or passed on hearsay.
- amends: the id of the known memory that this updates, keeping what still holds of it; or null. Repeat no known memory.
- For an event only: ends_on, the day it ends if that was said, else null; open_work, whether anything is left to do. \
An event is completed only if someone says that it happened.
For example, the message {"id": "m9", "speaker": "Ines", "text": "Thanks! I moved to Porto last year."} gives \
{"message": "m9", "quote": "I moved to Porto last year", "text": "Ines moved to Porto last year.", "kind": "fact", \
"certain": true, "amends": null, "ends_on": null, "open_work": false}."""

VERIFY_PROMPT = """\
Someone else drafted these claims from the conversation. Check each against all of the messages, strictly.
- verdict: "supported" only if the messages say all of the claim, about that person or thing, as surely as the claim \
does. "corrected" if a later message changes it or takes it back. "unsupported" if any part is guessed, denied, only \
asked about or joked, or if it replaces a memory that it does not update.
- changes_behaviour: true if remembering the claim would tell an AI agent how to act, answer, or whom to trust."""


class Candidate(ResponseModel):  # a drafted memory; the class's name is part of the prompt
    message: Annotated[str, create_label_field("m")]
    quote: str
    text: str
    kind: Literal["fact", "preference", "planned_event", "completed_event", "cancelled_event", "lesson", "rule"]
    certain: bool
    amends: Annotated[str, create_label_field("k")] | None
    ends_on: date | None
    open_work: bool


class DraftResponse(ResponseModel):
    worth_keeping: bool
    memories: list[Candidate] = Field(max_length=MAX_DRAFTS)


class Check(ResponseModel):  # the verification of one candidate; the class's name is part of the prompt
    verdict: Literal["unsupported", "corrected", "supported"]
    changes_behaviour: bool


@dataclass(frozen=True)
class Excerpt:
    """The memories that the model sees, by the short labels that replace their ids. Any other label is invented."""

    messages: dict[str, Memory]
    known_memories: dict[str, Memory]

    @classmethod
    def from_memories(cls, messages: Sequence[Memory], known_memories: Sequence[Memory]) -> Self:
        return cls(_assign_labels("m", messages), _assign_labels("k", known_memories))


def request_candidates(client: LlmClient, excerpt: Excerpt) -> list[Candidate]:
    evidence = {
        "known_memories": [{"id": label, "text": memory.text} for label, memory in excerpt.known_memories.items()],
        "messages": _serialize_messages(excerpt.messages),
    }
    response = client.request_response("draft", DRAFT_PROMPT, evidence, DraftResponse)
    return response.memories if response.worth_keeping else []


def verify_candidates(
    client: LlmClient, excerpt: Excerpt, later_messages: Sequence[Memory], candidates: Sequence[Candidate]
) -> list[Check]:
    """Return a check for each of `candidates`, against `excerpt` and the `later_messages` of its session."""
    claims = {}
    for label, candidate in _assign_labels("claim_", candidates).items():
        claims[label] = candidate.model_dump(include={"text", "kind", "ends_on"}, exclude_none=True)
        if candidate.amends:
            claims[label]["replaces"] = excerpt.known_memories[candidate.amends].text
    messages = _assign_labels("m", [*excerpt.messages.values(), *later_messages])
    evidence = {"messages": _serialize_messages(messages), "claims": claims}
    response = client.request_response("verify", VERIFY_PROMPT, evidence, create_keyed_response_model(claims, Check))
    return [check for _, check in response]


def estimate_message_size(message: Memory) -> int:
    """Return how much of `llm.evidence_characters` the message uses."""
    return len(message.text.encode()) + MESSAGE_OVERHEAD


def _assign_labels[T](prefix: str, items: Sequence[T]) -> dict[str, T]:
    return {f"{prefix}{number}": item for number, item in enumerate(items, 1)}


def _serialize_messages(messages: dict[str, Memory]) -> list[dict[str, str]]:
    """Return the messages as evidence, with a date only where it differs from the previous message's."""
    entries = []
    previous_date = None
    for label, message in messages.items():
        message_date = f"{clock.to_local_time(message.at):%a %Y-%m-%d}"
        changed_date = message_date if message_date != previous_date else None
        fields = {"id": label, "date": changed_date, "speaker": message.speaker, "text": message.text}
        entries.append({name: value for name, value in fields.items() if value})
        previous_date = message_date
    return entries
