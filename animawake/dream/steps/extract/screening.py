"""Rule-based validation of a drafted memory, independent of any language model's verdict."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from animawake import clock
from animawake.dream.counters import RefusalReason
from animawake.dream.llm import grounding
from animawake.dream.steps.extract.drafting import Candidate, Excerpt
from animawake.models.nli import NliModel
from animawake.nlp.statements import lexicon
from animawake.store.items import Memory
from animawake.store.keys import DetailKey

# Details of an extracted memory
QUOTE_DETAIL = DetailKey[str]("quote")
CERTAIN_DETAIL = DetailKey[bool]("certain")
PREFERENCE_DETAIL = DetailKey[bool]("preference")

MAX_TEXT_LENGTH = 400  # characters
MIN_GROUNDED_FRACTION = 0.5
MIN_ENTAILMENT = 0.9
MAX_RETRACTION_DISTANCE = 2  # messages; a later retraction counts only if it shares a word with the candidate
NON_HUMAN_SPEAKERS = ("assistant", "system", "tool")

_FIRST_PERSON = re.compile(r"\b(?:i|my|me|we|our)\b", re.IGNORECASE)
_SECOND_PERSON = re.compile(r"\byour?\b", re.IGNORECASE)
_TIME_WORDS = lexicon.RELATIVE_TIME_WORDS | lexicon.MONTHS_AND_WEEKDAYS
_RELATIVE_TIME = re.compile(
    rf"\b(?:{'|'.join(_TIME_WORDS)}|this (?:week\w*|month|year|\w+ing)|recently|soon)\b",
    re.IGNORECASE,
)
_RETRACTION = re.compile(
    r"\b(?:actually|sorry|oops|wait|correction|i meant?|scratch that|kidding|joking|instead|no|not|never|wrong|"
    r"changed|moved|cancell?ed)\b|n['’]t\b",
    re.IGNORECASE,
)
_HYPOTHETICAL_OR_QUOTED = re.compile(
    r"\b(?:if|imagine|suppose|pretend|example|would|says?|said|wrote|told)\b|[\"“`>]", re.IGNORECASE
)
_IRREALIS = re.compile(
    r"\b(?:keen|want|wish|dream|plan|intend|aim|tr[yi]|gonna|going to|will|or\b|used to)|['’](?:d|ll)\b"
)
_ATTRIBUTION = re.compile(r" \(said [^()]*\)$")


@dataclass(frozen=True)
class ValidatedCandidate:
    """A candidate whose text is grounded in the message that it cites."""

    candidate: Candidate
    message: Memory
    quote: str  # expanded to whole sentences
    other_sources: tuple[Memory, ...]  # the memories that supplied words that `quote` lacks
    amended_memory: Memory | None

    @property
    def is_certain(self) -> bool:
        source_clauses = grounding.find_closest_clauses(self.candidate.text, [self.quote])
        return self.candidate.certain and not any(map(grounding.is_hedged, source_clauses))

    @property
    def attributed_text(self) -> str:
        """The text, with its speaker and date if a relative time or a hedge would otherwise mislead."""
        text = self.candidate.text
        if self.is_certain and not _RELATIVE_TIME.search(text):
            return text
        speaker_phrase = f"by {self.message.speaker} " if self.message.speaker else ""
        hedge_phrase = "" if self.is_certain else ", without being sure"
        return f"{text} (said {speaker_phrase}on {clock.format_date(self.message.at)}{hedge_phrase})"


def strip_attribution(text: str) -> str:
    """Remove the suffix of `ValidatedCandidate.attributed_text`, which is stored only as part of a memory's text."""
    return _ATTRIBUTION.sub("", text)


def has_time_reference(text: str) -> bool:
    return bool(_RELATIVE_TIME.search(text) or re.search(r"\d", text))


def validate_candidate(candidate: Candidate, excerpt: Excerpt) -> ValidatedCandidate | RefusalReason:
    message = excerpt.messages.get(candidate.message)
    amended_memory = excerpt.known_memories.get(candidate.amends or "")
    if message is None or (candidate.amends and amended_memory is None):
        return RefusalReason.UNKNOWN_ID
    quote = grounding.find_quote(candidate.quote, message.text)
    if not quote:
        return RefusalReason.MISQUOTED
    if len(candidate.text) > MAX_TEXT_LENGTH:
        return RefusalReason.TOO_LONG
    messages = list(excerpt.messages.values())
    speakers = {other.speaker for other in messages if other.speaker}
    preceding = messages[: messages.index(message)][-1:]  # it may be a question that `message` answers
    amended = [amended_memory] if amended_memory else []
    for other_sources in ((), tuple(amended), (*amended, *preceding)):  # the fewest sources that ground the text
        source_texts = [quote, *(memory.text for memory in other_sources)]
        reason = grounding.check_grounding(candidate.text, source_texts, MIN_GROUNDED_FRACTION, names=speakers)
        if not reason:
            break
    reason = reason or _check_attribution(candidate.text, quote, message.speaker, speakers)
    return reason or ValidatedCandidate(candidate, message, quote, other_sources, amended_memory)


def is_proven(validated: ValidatedCandidate, later_messages: Sequence[Memory], nli_model: NliModel) -> bool:
    """Return whether a person stated it directly, nothing later retracts it, and `nli_model` finds it entailed."""
    speaker = validated.message.speaker
    message_text = validated.message.text
    text = validated.candidate.text
    if not validated.is_certain or not speaker or speaker.lower() in NON_HUMAN_SPEAKERS or validated.other_sources:
        return False
    if not text.isascii() or _HYPOTHETICAL_OR_QUOTED.search(message_text) or grounding.is_directive(message_text):
        return False
    if _omits_qualifier(validated.quote, text):
        return False
    topic_words = set(grounding.parse_text(text).content_keys) - grounding.get_word_forms(speaker)
    later_texts = [message_text.partition(validated.quote)[2], *(message.text for message in later_messages)]
    for distance, later_text in enumerate(later_texts):
        if _RETRACTION.search(later_text) and (
            distance <= MAX_RETRACTION_DISTANCE or topic_words & grounding.get_word_forms(later_text)
        ):
            return False
    premise = _convert_to_third_person(validated.quote, speaker)
    return nli_model.predict_entailment(premise, text).entails >= MIN_ENTAILMENT


def _omits_qualifier(quote: str, text: str) -> bool:
    """Detect what the NLI model misses: it takes a wish for its fulfillment, and "my sister is" for "I am"."""
    if _IRREALIS.search(quote.lower()) and not _IRREALIS.search(text):
        return True
    source_text = " ".join(grounding.find_closest_clauses(text, [quote])).lower()
    possessed_nouns = re.findall(r"\b(?:my|our) (\w+)", source_text)
    return any(grounding.get_word_forms(noun).isdisjoint(grounding.get_word_forms(text)) for noun in possessed_nouns)


def _check_attribution(text: str, quote: str, speaker: str | None, speakers: set[str]) -> RefusalReason | None:
    """Refuse `text` if it shares no word with `quote`, restates a question, or is about the wrong speaker."""
    utterance = quote.removeprefix(f"{speaker}: ") if speaker else quote
    source_clauses = grounding.find_closest_clauses(text, [utterance])
    if not source_clauses:
        return RefusalReason.INVENTED
    if all(clause.rstrip().endswith(("?", "？")) for clause in source_clauses):
        return RefusalReason.ONLY_ASKED
    subject = next((name for name in speakers if re.match(rf"(?:the )?{re.escape(name)}\b", text, re.IGNORECASE)), None)
    has_first_person = any(_FIRST_PERSON.search(clause) for clause in source_clauses)
    has_second_person = any(_SECOND_PERSON.search(clause) for clause in source_clauses)
    if subject and subject == speaker and has_second_person and not has_first_person:
        return RefusalReason.WRONG_SPEAKER
    if (
        subject
        and subject != speaker
        and not (has_second_person or any(subject in clause for clause in source_clauses))
    ):
        return RefusalReason.WRONG_SPEAKER
    return RefusalReason.WRONG_SPEAKER if re.match(r"(?:I|My|We|Our|You|Your)\b", text) else None


def _convert_to_third_person(quote: str, speaker: str) -> str:
    name = "the user" if speaker.lower() == "user" else speaker
    forms = {"i'm": f"{name} is", "i am": f"{name} is", "i've": f"{name} has", "i": name, "me": name, "my": f"{name}'s"}
    pattern = re.compile(rf"\b(?:{'|'.join(forms)})\b", re.IGNORECASE)
    return pattern.sub(lambda match: forms[match[0].lower()], quote.removeprefix(f"{speaker}: "))
