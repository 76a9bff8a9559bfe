"""Reads the value at an offset, and decides whether it is a secret or a variable, a description or a name."""

import re
from dataclasses import dataclass
from enum import IntEnum, auto

from animawake.text.redaction.randomness import is_random, split_identifier

MARK = "[redacted]"
Span = tuple[int, int]

MAX_VALUE_LENGTH = 256  # characters that are classified; a longer value is still replaced whole
UNSPACED_SCRIPTS = "\u0e00-\u0e7f\u3000-\u9fff\uac00-\ud7af\uff00-\uffef"  # Thai, CJK and their punctuation


class ValueContext(IntEnum):
    """What the syntax around a value implies about it, in order of the evidence that a secret needs."""

    LITERAL = auto()  # a quoted string, an environment variable or a command's argument: any text can be a secret
    SETTING = auto()  # `name: value` on a line of its own: a single word can be a secret
    PROSE = auto()  # "the password is value": it must differ from a word
    CODE = auto()  # an unquoted expression: it must differ from an identifier


@dataclass(frozen=True)
class ValueToken:
    text: str
    start: int
    is_quoted: bool

    @property
    def end(self) -> int:
        return self.start + len(self.text)


_QUOTED = re.compile(
    r"""[Nbru]?(\\?["'])(?P<text>(?:(?!\1)(?:\\.|[^\n\\])){0,256}+)\1"""
    r"""|[“„«‘「](?P<typographic>[^\n”“»’」]{1,256}+)[”“»’」]"""
)
# It ends at whitespace (also an escaped one), a quote, a closing tag, or the next parameter of a list or a URL.
_UNQUOTED_CHARACTER = (
    rf"""(?:(?!\\[nrt"]|</|[;,&][A-Za-z][A-Za-z_ ]{{0,30}}=|["'](?!\w))[^\s\x00-\x1f`{UNSPACED_SCRIPTS}])"""
)
_UNQUOTED = re.compile(rf"""(?:\*\*(?=[\w`+~]))?[`"']?(?P<text>{_UNQUOTED_CHARACTER}{{1,{MAX_VALUE_LENGTH}}}+)""")
_UNQUOTED_REST = re.compile(f"{_UNQUOTED_CHARACTER}*+")

_PLACEHOLDER = re.compile(
    r"""\[redacted|[<\[{(](?:[\w .:|/$*-]*+(?:[>\]})]|$)|[{\["'])|\$[{(]|#\{|%[({]|%\w+%$|%[sd]$|\$env:|@\w+@$"""
    r"|[\W_]*$|.*(?:\.\.\.|…|\*\*\*)|(?i:x{3,}$|.*x{6}|(?:your|my|some|example|dummy|fake)(?:[_ -]|$))|\w+://"
)
_VARIABLE = re.compile(r"\$([A-Za-z_][\w.]*|\d)")
_REFERENCE = re.compile(
    r"(?:~|\.{0,2})/[a-z.][\w.-]*(?:/|$)|[A-Za-z]:\\|[\w.-]+@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}$"  # a path or an address
    r"|[A-Z][A-Z\d]*(?:_[A-Z\d]+)+$|--?[a-z][a-z-]*(?:=|$)"  # a constant or an option
    r"|!(?:secret|vault|env|ENV|include|Ref|Sub|GetAtt|ImportValue)$"  # a YAML tag
)
_EXPRESSION = re.compile(
    r"[&*!@:]?[A-Za-z_][\w.?!:]*(?:[(\[<]|->)"
    r"|[&*]?[A-Za-z_][\w-]*(?:(?:[?!]?\.|::)[A-Za-z_][\w-]*)+!?$"
)
_QUANTITY = re.compile(
    r"\d{4}-\d\d-\d\d.*|v?\d+(?:[.:/,-]\d+)+\w{0,2}|[~<>=+]*\d{1,5}[+%]?(?:-[a-z-]+|[a-z]{0,2}|(?:bit|byte|char|digit|sec"
    r"|min|hour|day|week|month|year)[a-z-]*)|[A-Z]{2,}-\d+|#\d+"
)
_TECHNICAL_TERM = re.compile(
    r"(?:argon2(?:id|i|d)?|[bs]crypt|yescrypt|pbkdf2?|sha|md|aes|rsa|hmac|[rhep]s|ed|ecdsa|secp|curve|x|chacha|blake|crc"
    r"|base|utf|u?int|float|n?varchar|oauth|fido|tlsv?|ssl|ipv|wpa|rfc|iso|nist|fips|pkcs#?|uuidv?|scram|ntlmv?|http|python"
    r"|(?:1|one)password|keepass|bitwarden|[2m]fa|auth0|k8s|web3)"
    r"[\d.]{0,5}(?:url|sum|[a-z]\d?|(?<=\d)(?-i:[A-Z][a-z]{2,})+)?(?:'s)?",
    re.I,
)
_RESOURCE_NAME = re.compile(r"(?![\da-f-]{36})[a-z\d]{1,13}(?:[-_.][a-z\d]{1,13})+|[a-z]{1,11}\d")
_SIZE_OR_VERSION = re.compile(r"(?:min|max)?\d{1,4}(?:bit|byte|char|digit|day)s?|v\d")
_NUMBERED_PARTICIPLE = re.compile(r"[a-z]{3,}ed\d{1,3}")  # a variable such as "decoded64"
_ADJECTIVE_SUFFIX = re.compile(
    r"-(?:[a-z]{2,}(?:ed|ing|ble|ant|ent|ive|ly|less)|ge[a-z]+t|only|safe|proof|free|style)$"
)
# Words that describe a secret's state or type, or that name the variable that holds it.
_NON_SECRET_WORDS = frozenset(
    re.findall(
        r"\w+",
        """
        jwt password passwords passwd passphrase pass pwd pw secret secrets token key credential credentials creds
        auth pin hash digest salt cipher ciphertext plain plaintext cleartext raw value val input arg args argv
        param params var data text field form config cfg conf settings options opts env result entry row buffer buf
        candidate attempt
        new old current next previous confirm confirmation user username name login email db tmp temp your my the this
        str string bytes int integer number bool boolean any object char varchar optional required mandatory unknown
        true false none null nil undefined yes no on off ok empty blank unset set default same todo tbd here see ask
        missing invalid valid wrong incorrect correct weak strong hidden secure short long prompt stdin file files
        vault keychain keyring redacted placeholder example xxx reset change error n a is and or not with for from to
        await async lambda function self ref sub include description type label flag option argument parameter
        erforderlich obligatoire requis obligatorio obligatoria obbligatorio verplicht wymagane passwort kennwort
        """,
    )
)


def read_value(text: str, offset: int) -> ValueToken | None:
    """Return the quoted string or the token at `offset`, without the punctuation that follows it."""
    if quoted := _QUOTED.match(text, offset):
        group = "text" if quoted[1] else "typographic"
        return ValueToken(quoted[group], quoted.start(group), True)
    if not (token := _UNQUOTED.match(text, offset)):
        return None
    value = token["text"]
    if len(value) < MAX_VALUE_LENGTH:
        value = value.rstrip(".,;:?)]}").removesuffix("**") or value
    return ValueToken(value, token.start("text"), False)


def get_span(text: str, value: ValueToken) -> Span:
    """Return the span to replace, including what `read_value` left out of a value longer than `MAX_VALUE_LENGTH`."""
    rest = _UNQUOTED_REST.match(text, value.end) if len(value.text) >= MAX_VALUE_LENGTH else None
    return value.start, rest.end() if rest and not value.is_quoted else value.end


def is_placeholder(value: str) -> bool:
    """Return whether `value` is a template field, a mask or a shell variable."""
    if variable := _VARIABLE.fullmatch(value):
        name = variable[1]
        return (name.isupper() and "_" in name) or not (
            _is_generated(name) or re.fullmatch(r"[A-Za-z]{4,}\d{2,}", name)
        )
    return bool(_PLACEHOLDER.match(value))


def is_password(value: str, context: ValueContext) -> bool:
    """Return whether `value`, which a label or an option calls a password, is one."""
    if context is ValueContext.LITERAL and _has_generated_part(value):
        return True
    if len(value) < 4 or is_placeholder(value) or _REFERENCE.match(value):
        return False
    if " " in value:
        return context is ValueContext.LITERAL and _is_passphrase(value)
    if _TECHNICAL_TERM.fullmatch(value) or _is_variable_name(value, context):
        return False
    if context is ValueContext.LITERAL:
        return True
    if _is_description(value):
        return False
    if _EXPRESSION.match(value) and not _is_generated(re.sub(r"\W", "", value)):
        return False
    if _is_generated(value):
        return True
    if not value.isascii() and not re.search(r"\d", value):
        return False
    if value.isdigit():
        return len(value) >= 6
    if _QUANTITY.fullmatch(value) or re.fullmatch(r"[a-z][a-z\d.-]*(?:/[\w.-]+)+", value):
        return False
    if context is ValueContext.CODE and value.isidentifier():
        return bool(re.fullmatch(r"[A-Za-z]{4,}\d{2,}|[A-Za-z]+\d[a-z]+\d[a-z\d]*", value))
    if value.isalpha() and len(split_identifier(value)) >= 4:
        return True
    if context is ValueContext.SETTING and value.isalpha():
        return len(value) >= 6 and not re.search(r"(?:ed|ing|ble|[a-z][A-Z][a-z]+)$", value)
    has_digit_or_symbol = re.search(r"\d|[!@#$%^&*+~;=]\w|\w[@#$%^&]", value)
    return len(value) >= 6 and bool(has_digit_or_symbol or re.fullmatch(r"[a-z]{4,}(?:-[a-z]{4,}){2,}", value))


def is_key(value: str, context: ValueContext = ValueContext.PROSE) -> bool:
    """Return whether `value`, which a label calls a key, a token or a secret, is one and not the name of one."""
    if len(value) < 8 or " " in value or is_placeholder(value) or _is_description(value):
        return False
    if len(value) >= 32 and re.fullmatch(r"[A-Za-z\d+/]+={0,2}", value) and is_random(value.replace("/", "")):
        return True
    if _REFERENCE.match(value) or (_EXPRESSION.match(value) and not is_random(value)):
        return False
    if context in (ValueContext.SETTING, ValueContext.CODE) and _NUMBERED_PARTICIPLE.fullmatch(value):
        return False
    if _RESOURCE_NAME.fullmatch(value):
        segments = re.split("[-_.]", value)
        return len(segments) > 2 and len(set(map(len, segments))) == 1 and is_random("".join(segments))  # in groups
    if _is_generated(value):
        return len(value) >= 12 or context is not ValueContext.CODE
    is_single_word = re.fullmatch(r"[^\W_]+[!@#$%^&*]*[^\W_]*", value) and not value.isalpha() and not value.isdigit()
    is_assigned = context in (ValueContext.LITERAL, ValueContext.SETTING)
    return bool(is_single_word) and is_password(value, ValueContext.PROSE if is_assigned else ValueContext.CODE)


def _is_generated(value: str) -> bool:
    """Abbreviations have improbable letter pairs too, so an identifier with a known word is excluded."""
    if not (value.isascii() and is_random(value)):
        return False
    remainder = re.sub(
        r"[A-Za-z][a-z]{2,}", lambda word: "" if word[0].lower() in _NON_SECRET_WORDS else word[0], value
    )
    return remainder == value or (len(remainder) * 3 > len(value) * 2 and is_random(remainder))


def _has_generated_part(value: str) -> bool:
    """Such a value is a password even if its punctuation resembles a placeholder or a path."""
    if re.search(r"\[redacted|\$[{(]|\{\{|/.*/", value) or len(value.split()) > 2:
        return False
    parts = re.findall(r"[A-Za-z\d]{8,}", value)
    return any(re.search(r"\d", part) and re.search("[a-z]", part) and _is_generated(part) for part in parts)


def _is_description(value: str) -> bool:
    """Return whether `value` describes a secret, like "Argon2id", "RS256-signed" or "2048bit-minimum"."""
    first_part, *other_parts = value.split("-")
    if _TECHNICAL_TERM.fullmatch(first_part) or _SIZE_OR_VERSION.fullmatch(first_part):
        return all(len(part) < 16 for part in other_parts)
    if re.fullmatch(r"[A-Za-z]{2,9}\d{1,4}-[a-z]{6,14}", value) and not is_random(other_parts[0]):
        return True
    return 0 < len(other_parts) < 3 and len(first_part) < 12 and bool(_ADJECTIVE_SUFFIX.search(value))


def _is_variable_name(value: str, context: ValueContext) -> bool:
    """Return True for "db_pw", "hashed2" or "required". Outside code, "password123" is a password."""
    if context in (ValueContext.SETTING, ValueContext.CODE) and _NUMBERED_PARTICIPLE.fullmatch(value):
        return True
    if not re.fullmatch(r"[!:]?[A-Za-z_][A-Za-z_.-]*(?:_?v?\d)?", value) or _is_generated(value):
        return False
    words = [word for word in split_identifier(value) if not word.isdigit() and word != "v"]
    is_known_word = [word in _NON_SECRET_WORDS or word.removesuffix("ed") in _NON_SECRET_WORDS for word in words]
    if context is ValueContext.LITERAL:
        return all(is_known_word) and not value[-1].isdigit()
    if context is ValueContext.PROSE:
        return len(words) > 1 and any(is_known_word)
    return any(is_known_word)


def _is_passphrase(value: str) -> bool:
    """Return False for a form's label or message, such as "Enter your password"."""
    is_message = re.search(r"pass|\b(?:your|enter|no|not|must|required|invalid|too|least|characters|see|in)\b", value)
    return not is_message and bool(re.fullmatch(r"[a-z\d]+(?: [a-z\d]+){2,23}", value))
