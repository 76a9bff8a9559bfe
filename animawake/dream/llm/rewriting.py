"""Has the model reword what a step has already selected. On any failure, the step keeps its own wording."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from animawake.dream.context import StepContext
from animawake.dream.counters import RefusalReason, StepCounter
from animawake.dream.llm import grounding
from animawake.dream.llm.session import try_request_response
from animawake.models.llm.client import LlmClient, ResponseModel, create_label_field
from animawake.store.items import Memory
from animawake.text.redaction import redact_json

WISDOM_PROMPT = (
    "The sources are insights that teach one lesson. State that lesson as one short sentence of general advice that "
    "every source bears out, without the details of any one incident."
)
CONNECTION_PROMPT = (
    "Two memories have something in common. Say in one sentence what links them, claiming no cause or effect."
)
SIBLING_PROMPT = (
    "The sources are observations of one colleague, the latest first. Describe them fairly, in two or three sentences."
)
JOURNAL_PROMPT = (
    "The sources are an AI agent's notes on its night. Retell them as its diary, in the first person, in a few warm "
    "and plain sentences. Keep the specifics, and add no event, feeling or number."
)
PRINCIPLE_PROMPT = (
    "If three or more of these wisdoms follow from one deeper principle, give their ids, and state the principle in "
    "one sentence, mostly in their words. If not, give no ids."
)
SUPPORT_PROMPT = (
    "Someone else wrote this text from these sources. It is supported only if all that it says is in the sources or "
    "follows from them, and it reverses and overstates nothing. Be strict."
)

MIN_GROUNDED_FRACTION = 0.5  # of a text's words
MIN_COVERED_FRACTION = 0.25  # of each remark's words, in a rewritten journal
MIN_PRINCIPLE_WISDOMS = 3
DEFAULT_MAX_LENGTH = 300  # characters
MAX_JOURNAL_LENGTH = 1200


class TextResponse(ResponseModel):
    text: str


class PrincipleResponse(ResponseModel):
    wisdoms: list[Annotated[str, create_label_field("w")]] = Field(max_length=12)
    text: str


class SupportResponse(ResponseModel):
    supported: bool


def rewrite_sources(
    context: StepContext, instructions: str, sources: Sequence[str], max_length: int = DEFAULT_MAX_LENGTH
) -> str | None:
    """Return the model's text, or None if there is no model or `sources` don't support the text."""
    instructions = f"{instructions} Use the sources' own words and language."
    response = try_request_response(context, "word", instructions, {"sources": sources}, TextResponse)
    return verify_text(context, response.text, sources, max_length) if response else None


def rewrite_journal(context: StepContext, remarks: Sequence[str]) -> str | None:
    """Return the model's narrative of `remarks`, unless it omits one of them."""
    text = rewrite_sources(context, JOURNAL_PROMPT, remarks, MAX_JOURNAL_LENGTH)
    if not text:
        return None
    word_forms = grounding.get_word_forms(text)
    for remark in remarks:
        content_words = set(grounding.parse_text(remark).content_keys)
        if len(word_forms & content_words) < MIN_COVERED_FRACTION * len(content_words):
            context.counters[StepCounter.WORDED_BY_MODEL] -= 1
            context.counters[RefusalReason.INCOMPLETE.counter] += 1
            return None
    return text


def find_principle(context: StepContext, wisdoms: Sequence[Memory]) -> tuple[str, list[Memory]] | None:
    """Return a principle that several of `wisdoms` share, and those wisdoms."""
    if len(wisdoms) < MIN_PRINCIPLE_WISDOMS:
        return None
    wisdoms_by_label = {f"w{number}": wisdom for number, wisdom in enumerate(wisdoms, 1)}
    evidence = {"wisdoms": {label: wisdom.text for label, wisdom in wisdoms_by_label.items()}}
    response = try_request_response(context, "principle", PRINCIPLE_PROMPT, evidence, PrincipleResponse)
    if not response or len(set(response.wisdoms)) < MIN_PRINCIPLE_WISDOMS:
        return None
    if set(response.wisdoms) - wisdoms_by_label.keys():
        context.counters[RefusalReason.UNKNOWN_ID.counter] += 1
        return None
    cited_wisdoms = [wisdoms_by_label[label] for label in dict.fromkeys(response.wisdoms)]
    text = verify_text(context, response.text, [wisdom.text for wisdom in cited_wisdoms])
    return (text, cited_wisdoms) if text else None


def verify_text(
    context: StepContext,
    text: str,
    sources: Sequence[str],
    max_length: int = DEFAULT_MAX_LENGTH,
    client: LlmClient | None = None,
) -> str | None:
    """Return `text`, redacted, if it passes the grounding checks and a second request finds it supported.

    If `client` is given, a failure of that request raises instead of returning None.
    """
    text = str(redact_json(" ".join(text.split()))[0])
    if len(text) > max_length:
        context.counters[RefusalReason.TOO_LONG.counter] += 1
        return None
    if reason := grounding.check_grounding(text, sources, MIN_GROUNDED_FRACTION):
        context.counters[reason.counter] += 1
        return None
    evidence = {"sources": sources, "text": text}
    response: SupportResponse | None
    if client:
        response = client.request_response("support", SUPPORT_PROMPT, evidence, SupportResponse)
    else:
        response = try_request_response(context, "support", SUPPORT_PROMPT, evidence, SupportResponse)
    if not response:
        return None
    if not response.supported:
        context.counters[RefusalReason.UNSUPPORTED.counter] += 1
        return None
    context.counters[StepCounter.WORDED_BY_MODEL] += 1
    return text
