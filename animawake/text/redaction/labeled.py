"""Secrets that a label identifies: in an assignment, in markup, after an option, or in the label's sentence."""

import re
from collections.abc import Iterator

from animawake.text.redaction.labels import LabelKind, SecretLabel, find_labels
from animawake.text.redaction.randomness import is_random
from animawake.text.redaction.values import (
    MARK,
    MAX_VALUE_LENGTH,
    UNSPACED_SCRIPTS,
    Span,
    ValueContext,
    ValueToken,
    get_span,
    is_key,
    is_password,
    read_value,
)

_MAX_DISTANCE = 160  # characters between a label and its value
_MAX_TOKEN_COUNT = 14
_MAX_LABEL_COUNT = 3  # a value beyond this many labels belongs to a later one

_ASSIGNMENT = re.compile(
    r"""(?:\\?["'`*\]]){0,3}(?:: ?&?(?:str|[Ss]tring)(?= =))?"""
    r"""(?P<operator>[ \t]{0,40}(?:=>|:=|\?=|=(?!=)|:-(?=\S{1,200}\})|:(?!:)|：))"""
    r"(?:\*\*(?=\s))?(?P<padding> [|>]-?\n {1,40}|[ \t]{0,40})"
)
# What else can be between a name and a literal: markup, a name and value pair, or a setter's parenthesis.
_LITERAL_SEPARATOR = re.compile(
    r"""["']?>(?=[^<\n]{1,256}</)|["']?,?\s{1,40}["']?[Vv]alue["']?(?:=|: ?)"""
    r"""|(?:["'], ?|\()(?=["'][^"'\n]{1,256}["']\))"""
)
_PARAMETER_PREFIXES = (";", "&", "?", "=", "--set ", "-var ", "-e ", "--env ")
_SPACES = re.compile(r"[ \t]{1,40}")
_LINE_PREFIX = re.compile(r"(?:^|\\n)[ \t]*(?:[-*>#] |export |set |ENV |ARG )?\Z", re.M)
_LINE_END = re.compile(r"[ \t\r]*(?:$|\\n| #)", re.M)
_SEPARATOR = re.compile(
    rf"(?:[.?;](?= [Ii]t)|(?<=\w)['’](?=s )|"
    rf"[ \t(,|)*](?<!\*(?=\w))|[{UNSPACED_SCRIPTS}](?<![「。])|:\n|(?:(?<=:)|(?<= is))\n|[:=](?=\S))*+"
)
_SENTENCE_END = re.compile(r"(?<!\b[A-Z][a-z])(?<!\be\.g|\bi\.e)[.?;](?! [Ii]t(?: is|['’]s))(?:\s|$)|。")
_COPULAS = re.compile(
    r"is|was|are|be|been|now|still|remains|reads|becomes|became|namely|s|it['’]s|[-–—→:=|]|->|=>"
    r"|ist|war|lautet|heißt|est|était|es|era|é|è|je|jest|är|er|este|adalah|là|это|είναι|היא|هي"
)
_ADVERBS = re.compile(r"[a-z]{3,}ly|just|also|always|again|either|then|jetzt|nun|maintenant|ahora|agora")
_TARGET_PREPOSITIONS = ("to", "as", "from")
_CHANGE_VERB = re.compile(r"chang|\b(?:re)?set\b|rotat|updat|switch|default|renew")
# After a label these keep it the subject: "the password for …". Another noun makes it a modifier: "password policy".
_CONTINUATION = re.compile(
    r"for|of|on|to|at|in|from|that|which|i|we|you|they|he|she|has|had|have|will|should|would|must|got|used|here|there"
    r"|today|currently|changed|reset|set|rotated|updated|remains|stays|code|as|this|yesterday|it"
    r"|string|di|de|du|da|do|del|para|pour|per|für|des|der|vom|voor|van|dla|для|от"
)
_LABEL_AFTER_VALUE = re.compile(
    r"""(?<!\S)(\S{6,100}) (?:as |(?:is|was|as|for) (?:the|my|our|your|his|her|their|its|a) (?:[\w-]{1,20} ){0,3})\Z"""
)
_FOLLOWING_NOUN = re.compile(r" (?!for|of|on|to|and|in|when|last|now)\w")
_USER_NAME = re.compile(
    r"""(?: (?:for|to|on) [\w .-]{1,50}?)?(?: ?[:=] ?| is | are | with | as |(?=\())\(?["']?"""
    r"""[\w.@-]{2,40}+(?: / |(?<=[a-z\d])[/:](?!/)|["'], ?(?=["']))"""
)


def find_spans(text: str, lowercase_text: str) -> Iterator[Span]:
    offset = 0
    labels = list(find_labels(text, lowercase_text))
    for index, label in enumerate(labels):
        later_starts = [other.start for other in labels[index + _MAX_LABEL_COUNT : index + _MAX_LABEL_COUNT + 1]]
        limit = min([label.end + _MAX_DISTANCE, *later_starts])
        if label.start >= offset and (value := _find_value(text, lowercase_text, label, limit)):
            span = get_span(text, value)
            offset = span[1]
            yield span


def is_secret(kind: LabelKind, value: str, context: ValueContext) -> bool:
    """Return whether `value` is a secret, given the `kind` of its label."""
    match kind:
        case LabelKind.PASSWORD:
            return is_password(value, context)
        case LabelKind.ABBREVIATION:
            is_alphanumeric = re.search(r"\d", value) and not value.isdigit()
            return bool(is_alphanumeric or is_random(value)) and is_password(value, max(context, ValueContext.PROSE))
        case LabelKind.PIN:
            return value.isdigit() and 4 <= len(value) <= 8
        case LabelKind.KEY:
            return is_key(value, context)
        case LabelKind.GENERIC_KEY | LabelKind.LOGIN:
            return bool(re.fullmatch(r"[\w+/%.-]{20,}=*", value)) and is_random(value) and is_key(value, context)


def is_secret_field(name: object, value: object) -> bool:
    """Return whether the JSON member `name` labels its whole `value` as a secret."""
    if not (isinstance(name, str) and isinstance(value, str) and name.isascii() and name.isidentifier()):
        return False
    return any(
        label.kind in (LabelKind.PASSWORD, LabelKind.KEY)
        and is_secret(label.kind, value[:MAX_VALUE_LENGTH], ValueContext.LITERAL)
        for label in find_labels(name, name.lower())
        if label.end == len(name)
    )


def _find_value(text: str, lowercase_text: str, label: SecretLabel, limit: int) -> ValueToken | None:
    if text.endswith(("${", "$"), 0, label.start) and not text.startswith(("=", " =", ":-"), label.end):
        return None  # a variable is read here
    is_word = label.name.replace("-", "").isalpha() and not re.search("[a-z][A-Z]", label.name)
    if assignment := _read_assigned_value(text, label):
        value, context = assignment
        if _is_labeled_secret(label, value, context):
            return value
        if label.kind is LabelKind.LOGIN and _is_unstated_secret(LabelKind.PASSWORD, value.text, is_adjacent=False):
            return value
        is_expression = context is ValueContext.CODE or text.endswith(" = ", 0, value.start)
        if MARK[:-1] in value.text or (is_expression and label.kind is not LabelKind.LOGIN):
            return None
    if label.kind is LabelKind.LOGIN or lowercase_text.startswith("credential(", label.end - len("credential")):
        return _find_login_password(text, label)
    if label.name.startswith("-") or (assignment and not is_word):
        return None
    return _find_value_in_sentence(text, lowercase_text, label, limit) or _find_preceding_value(text, label)


def _is_labeled_secret(label: SecretLabel, value: ValueToken, context: ValueContext) -> bool:
    """A JSON or YAML member named just `key` is usually an identifier, which is seldom in mixed case."""
    if label.name.lower() == "key" and value.text in (value.text.lower(), value.text.upper()):
        return False
    return is_secret(label.kind, value.text, context)


def _read_assigned_value(text: str, label: SecretLabel) -> tuple[ValueToken, ValueContext] | None:
    """Return the value that syntax, not grammar, attaches to `label`."""
    window_start = max(0, label.start - 50)
    if separator := _LITERAL_SEPARATOR.match(text, label.end):
        is_getter = separator[0] == "(" and not re.search(r"(?i)(?:^|\.)(?:set|with)|\.password$", label.name)
        value = None if is_getter else read_value(text, separator.end())
        return (value, ValueContext.LITERAL) if value else None
    assignment = _ASSIGNMENT.match(text, label.end)
    separator = assignment or _SPACES.match(text, label.end)
    if not (separator and (value := read_value(text, separator.end()))):
        return None
    is_whole_line = _LINE_PREFIX.search(text, window_start, label.start) and _LINE_END.match(text, value.end)
    if not assignment:
        if label.name.startswith("--") or (label.name.startswith("-") and text[label.start - 1 : label.start] == " "):
            return value, ValueContext.LITERAL if value.is_quoted else ValueContext.SETTING
        if value.is_quoted and label.name.isupper():  # SQL, or a Dockerfile
            return value, ValueContext.LITERAL
        return (value, ValueContext.PROSE) if is_whole_line else None
    if value.is_quoted:
        return value, ValueContext.LITERAL
    if assignment["operator"] == "=" and not assignment["padding"]:
        is_parameter = text.endswith(_PARAMETER_PREFIXES, 0, label.start) or label.name.startswith("-")
        is_argument = text[value.end : value.end + 1] in (",", ")")
        if is_parameter or (label.name.isupper() and not is_argument):
            return value, ValueContext.LITERAL
    if is_whole_line:
        return value, ValueContext.SETTING
    is_code = "=" in assignment["operator"] or re.match(r",\s*(?:\n|$|\w+:)| ?[;}]", text[value.end : value.end + 30])
    return value, ValueContext.CODE if is_code else ValueContext.PROSE


def _iterate_tokens(text: str, offset: int, limit: int) -> Iterator[tuple[str, ValueToken]]:
    """Yield each token from `offset` to `limit` or the end of the sentence, with the separator before it."""
    for _ in range(_MAX_TOKEN_COUNT):
        separator = _SEPARATOR.match(text, offset, limit)
        if not separator or offset >= limit or not (value := read_value(text, separator.end())):
            return
        if MARK[:-1] in value.text or value.text.startswith(("{", "}")):
            return
        yield separator[0], value
        offset = value.end + (value.is_quoted or text.startswith("`", value.end))
        if _SENTENCE_END.match(text, offset):
            return


def _find_value_in_sentence(text: str, lowercase_text: str, label: SecretLabel, limit: int) -> ValueToken | None:
    if (
        label.kind is LabelKind.PIN
        and label.name in ("pin", "Pin")
        and not lowercase_text.startswith((" is", " code", ":"), label.end)
    ):
        return None
    has_change_verb = _CHANGE_VERB.search(lowercase_text, max(0, label.start - 60), label.end + 40)
    is_subject = True
    is_stated = False
    for index, (separator, value) in enumerate(_iterate_tokens(text, label.end, limit)):
        word = value.text.lower()
        is_stated = is_stated or bool(re.search(r"[:=：|是为為はが는은]", separator))
        is_apposition = separator == ", " and text.startswith(".", value.end)
        is_adjacent = index == 0 and (separator in (" ", " (", " **", "** ") or is_apposition)
        if text.startswith(("の", "的"), value.end):  # the token qualifies a noun
            continue
        if is_subject and is_stated:
            is_literal = value.is_quoted and label.kind is LabelKind.PASSWORD
            if is_secret(label.kind, value.text, ValueContext.LITERAL if is_literal else ValueContext.PROSE):
                return value
        elif _is_unstated_secret(
            label.kind, value.text, is_adjacent or not (label.is_english or re.fullmatch(r"[A-Z][a-z]+\d", value.text))
        ):
            return value
        if index == 0 and label.is_english and not is_stated:
            is_subject = bool(_COPULAS.fullmatch(word) or _CONTINUATION.fullmatch(word) or separator == " (")
        if index == 0 and label.kind is LabelKind.ABBREVIATION and label.name.lower() != "pw":
            return None
        is_target = word in _TARGET_PREPOSITIONS and (has_change_verb or word == "as")
        is_stated = bool(_COPULAS.fullmatch(word) or is_target or (is_stated and _ADVERBS.fullmatch(word)))
    return None


def _is_unstated_secret(kind: LabelKind, value: str, is_adjacent: bool) -> bool:
    """Return whether `value`, which follows a label of `kind` with no copula, is a secret and no identifier or hash."""
    if is_adjacent and is_secret(kind, value, ValueContext.CODE):
        return True
    if not re.fullmatch(r"(?=.*\d)(?=.*[A-Za-z])[^-_./:=]{7,40}", value) or not is_password(value, ValueContext.PROSE):
        return False
    is_generated = len(value) >= 9 and value not in (value.lower(), value.upper()) and is_random(value)
    if kind is LabelKind.PASSWORD:
        return is_adjacent or is_generated
    return kind is LabelKind.KEY and is_adjacent and is_generated


def _find_preceding_value(text: str, label: SecretLabel) -> ValueToken | None:
    """Return the value before `label`, as in "use X as the password"."""
    if label.kind not in (LabelKind.PASSWORD, LabelKind.KEY) or _FOLLOWING_NOUN.match(text, label.end):
        return None
    match = _LABEL_AFTER_VALUE.search(text, max(0, label.start - _MAX_DISTANCE), label.start)
    if not match or (" for " in match[0] and not text.endswith(("with ", "se ", "using "), 0, match.start())):
        return None
    value = read_value(text, match.start(1))
    return value if value and is_secret(label.kind, value.text, ValueContext.PROSE) else None


def _find_login_password(text: str, label: SecretLabel) -> ValueToken | None:
    """Return the value after a user name, as in "login: admin / X", or `auth=("admin", "X")`."""
    user_name = _USER_NAME.match(text, label.end)
    value = read_value(text, user_name.end()) if user_name else None
    if value and "/" not in value.text and _is_unstated_secret(LabelKind.PASSWORD, value.text, is_adjacent=True):
        return value
    return None
