"""Extractive summaries. Sentences are scored by their words alone, so no model is loaded."""

import math
import re

from animawake.nlp.word_lists import FUNCTION_WORDS, WordListFile
from animawake.text.formatting import truncate_text
from animawake.text.sentences import split_sentences, strip_markup

MAX_SCORED_WORDS = 12

_NON_CONTENT_WORDS = FUNCTION_WORDS | WordListFile("summary").get_word_set("filler_words")

_WORD_PATTERN = re.compile(r"[\u3040-\u9fff]{2}|\w{2,}")  # two CJK characters count as one word
_MAJOR_EVENT_PATTERN = re.compile(
    r"\b(?:decided(?! not)|agreed (?:on|that)|chose|approved|signed(?! in| off)|"
    r"accepted (?:\w+ ){0,2}(?:job|offer|into|it)|"
    r"rejected|cancell?ed|quit|resigned|retired|hired|fired|laid off|promoted|new job|joined|applied (?:to|for)|"
    r"got (?:married|engaged|into|hurt)|proposed to|divorced?|broke up|pregnant|was born|gave birth|died|passed away|"
    r"funeral|diagnosed|surgery|injured|an accident|adopted|graduated|passed (?:the|my|her|his)|won(?!')|"
    r"(?:moved|moving) (?:to|in|house|abroad)|(?:bought|sold) (?:an?|my|our|the) (?:new )?(?:house|flat|home|car)|"
    r"lost (?:my|our|her|his)|launched|shipped|released|outage|incident|breach|rolled back|root cause|deadline|"
    r"from now on|switch(?:ed|ing) (?:\w+ ){0,3}to|go(?:ing)? with|we(?:'ll| will) use)\b"
)
_PAST_ACTION_PATTERN = re.compile(
    r"(?:^|\b(?P<subject>i|we|my \w+)(?:'ve| have| just| finally| recently| also| even)* )"
    r"(?:\w{2,}[^e\W]ed|went|got|had|took|made|met|found|wrote|rewrote|built|ran|saw|began|bought|sent|set|left)\b"
)
_TIME_OR_NUMBER_PATTERN = re.compile(
    r"\b(?:yesterday|recently|ago|(?:last|next|this) (?:week\w*|month|year|night|\w+day))\b|\d"
)
_EXPLANATION_PATTERN = re.compile(r"\b(?:because|turned out|caused?|which broke|fail(?:s|ed)|flaw|bug)\b")
_REACTION_PATTERN = re.compile(r"\b(?:you|your|you're|sorry|congrat\w+|glad|sounds|must (?:be|have))\b")
_ANAPHORA_PATTERN = re.compile(r"(?:it|that|they|this is|this was|he|she|but|and|so)\b", re.IGNORECASE)
_INTERJECTIONS_PATTERN = re.compile(
    r"^(?:(?:yeah|yes|yep|yup|wow|oh|hey|hi|well|ok|okay|haha|lol|btw|anyways?|by the way|as for me|thanks|oops)"
    r"(?:,? (?-i:[A-Z])\w+(?=[,!]))?[,!] )+",
    re.IGNORECASE,
)


def score_informativeness(sentence: str) -> float:
    """Return about 0 for a greeting or a question, 1 for a plain statement, and up to 3 for a dated major event."""
    sentence = sentence.lower()
    if sentence.endswith("?"):
        return 0
    content_word_count = sum(word not in _NON_CONTENT_WORDS for word in _WORD_PATTERN.findall(sentence))
    content_score = 0.45 * math.log1p(min(MAX_SCORED_WORDS, content_word_count))

    cue_score = 1.0 if _MAJOR_EVENT_PATTERN.search(sentence) else 0.0
    if past_action := _PAST_ACTION_PATTERN.search(sentence):
        cue_score += 0.5 if past_action["subject"] else 0.15  # every line of a log starts with a past tense
    if _TIME_OR_NUMBER_PATTERN.search(sentence):
        cue_score += 0.35
    if _EXPLANATION_PATTERN.search(sentence):
        cue_score += 0.3
    is_reaction = not past_action and _REACTION_PATTERN.search(sentence)
    return (content_score + cue_score) * (0.5 if is_reaction else 1)


def summarize_text(text: str, speaker: str | None = None, max_length: int = 200) -> str:
    """Return the most informative sentence verbatim, with the informative neighbors that fit in `max_length`."""
    sentences = [" ".join(sentence.split()) for sentence in split_sentences(strip_markup(text, speaker))] or [text]
    needs_antecedent = [bool(_ANAPHORA_PATTERN.match(sentence)) for sentence in sentences]
    scores = [
        score_informativeness(sentence) - 0.3 * needs_antecedent[index] for index, sentence in enumerate(sentences)
    ]
    first = last = scores.index(max(scores))
    min_score = max(0.6, 0.6 * scores[first]) if speaker else 0.1  # conversation has more filler than a note

    def can_include(start: int, end: int) -> bool:
        return start >= 0 and end < len(sentences) and len(" ".join(sentences[start : end + 1])) <= max_length

    while can_include(first - 1, last) and scores[first - 1] >= (0.3 if needs_antecedent[first] else min_score):
        first -= 1
    while can_include(first, last + 1) and scores[last + 1] >= min_score:
        last += 1
    return truncate_text(_strip_interjections(" ".join(sentences[first : last + 1])), max_length)


def _strip_interjections(text: str) -> str:
    """Remove an opening such as "Wow, Mel!", unless it is the whole of `text`."""
    remainder = _INTERJECTIONS_PATTERN.sub("", text)
    return text if remainder in (text, "") else remainder[0].upper() + remainder[1:]
