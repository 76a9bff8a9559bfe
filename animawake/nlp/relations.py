"""Extracts the relation that the words between two names state."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from animawake.nlp.names import Name
from animawake.nlp.subject_kinds import SubjectKind
from animawake.nlp.word_lists import WordListFile

ALIAS_RELATION = "is also called"
MAX_CONNECTING_TEXT_LENGTH = 60


class RelationMention(NamedTuple):
    """One memory's statement of a relation. It is stored as a list, in field order."""

    source: str
    type: str
    target: str
    ended: bool  # as in "no longer uses"


class ExtractedRelation(NamedTuple):
    """A mention with its two names, which have the kinds that the relation implies if they had none."""

    mention: RelationMention
    source: Name
    target: Name


@dataclass(frozen=True)
class RelationRule:
    type: str
    regex: str  # matches the text between two names
    source_kind: SubjectKind | None = None
    target_kind: SubjectKind | None = None
    is_reversed: bool = False  # the target comes first in the sentence


class _RuleMatch(NamedTuple):
    rule: RelationRule
    is_ended: bool = False


_PERSON = SubjectKind.PERSON
_ORGANIZATION = SubjectKind.ORGANIZATION
_PLACE = SubjectKind.PLACE
_SERVICE = SubjectKind.SERVICE
_THING = SubjectKind.THING

_JOB_TITLE = r"(?:as )?(?:an?|the) (?:\w+ ){1,3}"
_TRIP = r"(?:took|had|went on|was on) an? (?:\w+ )?(?:trip|holiday|vacation)"
# The first rule that matches applies.
RELATION_RULES = (
    RelationRule(
        ALIAS_RELATION, r",? ?\(?(?:is )?(?:aka|a\.k\.a\.|also (?:known as|called)|known as|short for|formerly|goes by)"
    ),
    RelationRule(ALIAS_RELATION, r"(?:was |has been )?renamed(?: to)?"),
    RelationRule("reports to", r"reports? to", _PERSON, _PERSON),
    RelationRule("works with", r"(?:work\w*|pair\w*) with"),
    RelationRule(
        "works at", rf"work\w* (?:{_JOB_TITLE})?(?:at|for)|joined|(?:is|am) {_JOB_TITLE}at", _PERSON, _ORGANIZATION
    ),
    RelationRule("studies at", r"(?:stud\w+(?: \w+)? at|graduated from)", _PERSON, _ORGANIZATION),
    RelationRule("works on", r"work\w* on|contributes? to|is on call for", _PERSON),
    RelationRule("owns", r"owned by", is_reversed=True),
    RelationRule("owns", r"owns?|t(?:ook|akes) over|is responsible for"),
    RelationRule("maintains", r"maintained by", _PERSON, is_reversed=True),
    RelationRule("maintains", r"maintain(?:s|ing)?|looks after", _PERSON),
    RelationRule("leads", r"(?:led|managed|run) by", _PERSON, is_reversed=True),
    RelationRule("leads", r"leads?|manages?|heads", _PERSON),
    RelationRule("lives in", r"(?:lives?|living|settled) in", _PERSON, _PLACE),
    RelationRule("works from", r"works? from", _PERSON, _PLACE),
    RelationRule("comes from", r"(?:is|am|'m|comes?) (?:originally )?from|grew up in|was born in", _PERSON, _PLACE),
    RelationRule("is in", r"is (?:based |located )?in|is an? (?:\w+ ){1,3}in"),
    RelationRule(
        "visited", rf"visited|(?:went|been|travell?ed|flew|drove|{_TRIP})(?: up| back)? to|{_TRIP} in", _PERSON
    ),
    RelationRule(
        "plans to visit", r"(?:plan|want|hop)\w* to (?:visit|go to|travel to)|planning a (?:\w+ )?trip to", _PERSON
    ),
    RelationRule("runs on", r"(?:runs?|running|hosts?|hosted|deployed|deploys) (?:on|in|to)", target_kind=_SERVICE),
    RelationRule("depends on", r"depends? on|relies on|requires?|calls|(?:reads?|pulls?) (?:\w+ ){0,3}from|talks to"),
    RelationRule(
        "uses",
        r"us(?:es?|ed|ing)|runs|(?:is )?(?:written|built) (?:in|with|on)|(?:switched|migrated) to",
        target_kind=_SERVICE,
    ),
    RelationRule(
        "uses",
        r"(?:stores|keeps|caches|sends|writes|takes|publishes) (?:\w+ ){0,4}(?:in|to|through|with|via)",
        target_kind=_SERVICE,
    ),
    RelationRule("moved to", r"(?:moved|moving|relocated) to"),
    RelationRule("part of", r"is part of|belongs to"),
    RelationRule("is defined in", r"(?:defined|declared|kept) in"),
    RelationRule("replaces", r"(?:is |was )?replaced by", is_reversed=True),
    RelationRule("replaces", r"replace[sd]"),
    RelationRule("married to", r"(?:is |am |got )?married(?: to)?", _PERSON, _PERSON),
    RelationRule("knows", r"met(?: with| up with)?|knows?", _PERSON),
    RelationRule("likes", r"(?<!m )(?<!is )(?:love[sd]?|like[sd]?|enjoy(?:s|ed)?|prefers?)|a (?:\w+ )?fan of", _PERSON),
    RelationRule("likes", r"(?:'s )?favou?rite (?:\w+ ){1,2}(?:is|are|has to be)", _PERSON),
    RelationRule("reads", r"(?:started |finished |loved )?read(?:s|ing)?", _PERSON, _THING),
    RelationRule("watches", r"(?:started |finished )?watch(?:es|ed|ing)?", _PERSON, _THING),
    RelationRule("plays", r"(?:started )?play(?:s|ed|ing)?", _PERSON, _THING),
    RelationRule("listens to", r"listen(?:s|ed|ing)? to", _PERSON),
    RelationRule("drives", r"drives? an?(?: \d+)?", _PERSON, _THING),
)

_MODIFIERS = (
    r"(?:(?:and|who|which|,|'ve|have|has|had|is|am|'m|are|been|also|now|still|just|recently|actually|really|currently|"
    r"finally|always|absolutely|personally) ?)*"
)
_ENDED = r"(?P<ended>no longer |stopped |used to )?"
_RULE_PATTERNS = [
    (rule, re.compile(rf"{_MODIFIERS}{_ENDED}(?:{rule.regex})(?: (?:the|our|project))?")) for rule in RELATION_RULES
]
_RESIGNATION_PATTERN = re.compile(rf"{_MODIFIERS}(?:left|quit|resigned from)")
_MIGRATION_PATTERN = re.compile(rf"{_MODIFIERS}(?:switched|migrated|moved) (?:\w+ ){{0,3}}from")

_WORD_LISTS = WordListFile("relations")
_PETS = _WORD_LISTS.get_phrases("pets")
_ROLE = rf"(?:\w+ )?(?P<role>{'|'.join(_WORD_LISTS.get_words('person_roles') + _PETS)})"
_ROLE_BEFORE_NAME_PATTERN = re.compile(  # "Ana's sister Dara"
    rf"(?:'s|(?:just )?(?:have|has|got|adopted) (?:an?|another))? ?{_ROLE}(?:'s name)?"
    r"(?:,| is| named| called| is called)?(?: (?:dr|mr|mrs|ms)\.?)?"
)
_ROLE_AFTER_NAME_PATTERN = re.compile(rf", my {_ROLE}\b")  # "Oscar, my guinea pig"
_ROLE_OF_PATTERN = re.compile(rf"(?:is|,) (?:the|an?) {_ROLE} of")
_POSSESSION_PREFIXES = ("'s", "ha", "got", "just", "adopted")

_VERSION_PATTERN = re.compile(r"^ ?v?[\d.]+\b")
_FIRST_PERSON_PATTERN = re.compile(r"\b(?:I|[Ww]e|[Mm]y|[Oo]ur)\b")
_HYPOTHETICAL_PATTERN = re.compile(r"\?$|^(?:if|maybe|suppose|what if)\b", re.IGNORECASE)


def extract_relations(sentence: str, names: Sequence[Name], speaker: Name | None) -> Iterator[ExtractedRelation]:
    """Yield the relations between adjacent `names`. First-person pronouns refer to `speaker`."""
    if not names or _HYPOTHETICAL_PATTERN.search(sentence):
        return
    pronouns: set[Name] = set()
    if speaker:
        for match in _FIRST_PERSON_PATTERN.finditer(sentence):
            pronouns.add(replace(speaker, start=match.start(), end=match.end()))
        for name in names:
            if apposition := _ROLE_AFTER_NAME_PATTERN.match(sentence, name.end):
                yield _build_relation(speaker, _RuleMatch(_build_role_rule(apposition["role"])), name)

    ordered_names = sorted([*names, *pronouns], key=lambda name: name.start)
    subject = ordered_names[0]
    rule_match: _RuleMatch | None = None
    for left, right in pairwise(ordered_names):
        if right in pronouns:
            subject = right
            rule_match = None
            continue
        connecting_text = _VERSION_PATTERN.sub("", sentence[left.end : right.start]).strip(' "“”').lower()
        continues_list = rule_match and connecting_text in ("and", ",", ", and", "and the")  # "uses Redis and Kafka"
        if rule_match and rule_match.is_ended and connecting_text == "to":  # "switched from Redis to Kafka"
            rule_match = _RuleMatch(rule_match.rule)
        elif not continues_list:
            is_possessive = sentence[left.start : left.end].lower() in ("my", "our")
            rule_match = _match_rule(connecting_text, is_possessive=is_possessive)
            if not connecting_text.startswith(("and ", ", and ")):  # "Ana owns billing and works on search"
                subject = left
        if rule_match and subject.text != right.text:
            yield _build_relation(subject, rule_match, right)


def _match_rule(connecting_text: str, *, is_possessive: bool) -> _RuleMatch | None:
    if len(connecting_text) > MAX_CONNECTING_TEXT_LENGTH:
        return None
    has_owner = is_possessive or connecting_text.startswith(_POSSESSION_PREFIXES)
    if has_owner and (match := _ROLE_BEFORE_NAME_PATTERN.fullmatch(connecting_text)):
        return _RuleMatch(_build_role_rule(match["role"]))
    if match := _ROLE_OF_PATTERN.fullmatch(connecting_text):
        return _RuleMatch(replace(_build_role_rule(match["role"]), is_reversed=False))
    if _RESIGNATION_PATTERN.fullmatch(connecting_text):
        return _RuleMatch(RelationRule("works at", "", _PERSON), is_ended=True)
    if _MIGRATION_PATTERN.fullmatch(connecting_text):
        return _RuleMatch(RelationRule("uses", ""), is_ended=True)
    for rule, pattern in _RULE_PATTERNS:
        if match := pattern.fullmatch(connecting_text):
            return _RuleMatch(rule, is_ended=bool(match["ended"]))
    return None


def _build_role_rule(role: str) -> RelationRule:
    """Return the rule by which the second name is the first name's `role`."""
    if role in _PETS:
        return RelationRule("pet of", "", SubjectKind.PET, _PERSON, is_reversed=True)
    return RelationRule(f"{role} of", "", _PERSON, _PERSON, is_reversed=True)


def _build_relation(subject: Name, rule_match: _RuleMatch, other: Name) -> ExtractedRelation:
    rule = rule_match.rule
    source, target = (other, subject) if rule.is_reversed else (subject, other)
    return ExtractedRelation(
        RelationMention(source.text, rule.type, target.text, rule_match.is_ended),
        replace(source, kind=source.kind or rule.source_kind),
        replace(target, kind=target.kind or rule.target_kind),
    )
