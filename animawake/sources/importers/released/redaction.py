"""The redaction rules of version 0.1.0, frozen. They only compute the ids that it derived from redacted text.

A forgotten memory leaves nothing but such hashes, so no other rules could recognize it.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

MARK = "[redacted]"

# The prefixes with which issuers mark their tokens, and the pattern of what follows.
_TOKEN_BODIES_BY_PREFIX = {
    ("sk-", "gsk_", "xai-", "pplx-"): r"(?=[\w-]{0,200}?(?:\d|[A-Z]))(?=[\w-]{0,60}?[A-Za-z0-9_]{12})[\w-]{20,}",
    ("sk-ant-", "sk-proj-"): r"[\w-]{20,}",
    ("sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"): r"\w{16,}",
    ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"): r"\w{20,}",
    ("glpat-", "GOCSPX-", "dckr_pat_", "pypi-AgE", "ya29.", "hvs.", "tskey-"): r"[\w-]{20,}",
    ("xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xapp-"): r"\d[\w-]{10,}",
    ("hf_", "npm_", "r8_", "dop_v1_", "shpat_", "lin_api_", "ntn_", "sbp_", "AGE-SECRET-KEY-"): r"[A-Za-z0-9]{30,}",
    ("AKIA", "ASIA"): r"[A-Z0-9]{16}\b",
    ("AIza",): r"[\w-]{30,}",
    ("SG.",): r"[\w-]{16,}+\.[\w-]{16,}",
    ("eyJ",): r"[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,}",
    ("aw_",): r"(?=[\w-]{0,60}?[A-Z\d])[\w-]{40,}",
}
_WORD_START = r"(?:(?<![A-Za-z0-9_-])|(?<=\\[nt]))"  # also after an escaped line break, as in JSON
_PEM_LABEL = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_KEY_NAMES = r"(?:(?:api|access|secret|private|signing|encryption|account|auth|master)[ _-]?key(?:_base)?|secret|token)"
_PASSWORD_NAMES = r"(?:password|passwd|passphrase|[_;]pwd|_pass)"
_ASSIGNMENT = r"""\\?["'`*]{0,2}(?:[ \t]{0,8}(?:=>|:=|[:=])\*{0,2}[ \t]{0,8}| is:? (?:now )?)\\?["'`]?"""
_VALUE = r"""(?:(?<=["'`])[^\s"'`\\]{4,}+|[^\s"'`\\,;]{4,}(?<![.)\]}]))"""

# Values that are not secrets: a variable, a call, a path, a URL, a date, a template field or an algorithm.
_PLACEHOLDER = re.compile(
    r"""[<{\[(%*~]|\$[{(A-Za-z_]|\.{0,2}/[\w.-]+/|\w+://|[A-Za-z_][\w.]*[(\[]|[A-Za-z_]+(\.[A-Za-z_]+)+$"""
    r"|[A-Z]+(_[A-Z]+\d?)+$|(?i:x{4}|your[_-]|true$|false$|none$|null$)|\d{4}-\d\d-\d\d|\d{1,3}[+-][a-z]*$"
    r"|(?i:argon2|bcrypt|pbkdf2|sha-?\d|aes-?\d|base64)"
)


def _is_literal(match: re.Match[str]) -> bool:
    return not re.match(r"[<{*]|\$[{(A-Z]", match["secret"])


def _is_password(match: re.Match[str]) -> bool:
    """Digits, symbols, quotes or NAME=value distinguish a password from prose about one."""
    value = match["secret"]
    prefix = match["prefix"]
    is_assigned = " is" not in prefix and prefix.endswith(("=", '"', "'")) and not re.search("(?i)pass|pwd", value)
    has_digit_or_symbol = bool(re.search(r"\d|[!@#$%^&*+]\w", value))
    return not _PLACEHOLDER.match(value) and (is_assigned or (len(value) >= 6 and has_digit_or_symbol))


def _is_passphrase(match: re.Match[str]) -> bool:
    """Return False for a form's label or message, such as "Enter your password"."""
    return match["secret"].islower() and "pass" not in match["secret"]


def _is_key(match: re.Match[str]) -> bool:
    value = match["secret"]
    is_mixed = re.search(r"\d[A-Za-z]|[A-Za-z]\d\d", value) or len(re.findall("[a-z][A-Z]", value)) >= 5
    return len(value) >= 12 and bool(is_mixed) and not _PLACEHOLDER.match(value)


def _is_random(match: re.Match[str]) -> bool:
    """Require interleaved digits and both letter cases, which no hash, UUID or identifier has."""
    value = match["secret"]
    transitions = re.findall(r"[a-z](?=[A-Z\d])|\d(?=[A-Za-z])", value)
    return len(transitions) * 4 >= len(value) and all(
        re.search(pattern, value) for pattern in ("[a-z]", "[A-Z]", r"\d")
    )


@dataclass(frozen=True)
class _ReleasedRule:
    cues: tuple[str, ...]  # lower case; the pattern runs only on text that contains one, which is far faster
    prefix: str
    secret: str
    is_secret: Callable[[re.Match[str]], bool] = bool


_RULES = (
    _ReleasedRule(
        ("private key",),
        "",
        rf"-----BEGIN {_PEM_LABEL}(?s:(?=.{{0,200}}?[A-Za-z0-9+/]{{16}})(?:(?!-----).)*+-----END {_PEM_LABEL}"
        r"|(?:(?:\s|\\[nr])*+[A-Za-z0-9+/=]{16,}+)++)",
    ),
    *(
        _ReleasedRule(tuple(map(str.lower, prefixes)), _WORD_START, f"(?:{'|'.join(map(re.escape, prefixes))}){body}")
        for prefixes, body in _TOKEN_BODIES_BY_PREFIX.items()
    ),
    _ReleasedRule(
        ("://",),
        r"://[^\s:/\[]{0,200}+:(?!\d{1,5}[/?#])",
        r"""(?:[^\s/"]{1,500}|[^\s@"]{1,100})(?=@[\w\[])""",
        _is_literal,
    ),
    _ReleasedRule(("://",), "://", r"[\w-]{20,200}+(?=@)", _is_key),
    _ReleasedRule(
        ("curl ",), r"""curl [^\n]{0,300}?(?<= )(?:-u|--user) ["']?[^\s:]{1,100}:""", r"""[^\s"']+""", _is_literal
    ),
    _ReleasedRule((":aa",), r"\b\d{8,10}:", r"AA[\w-]{33}"),  # Telegram
    _ReleasedRule(
        ("hooks.slack", "/webhooks/"), r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/", r"[\w/-]{20,}"
    ),
    _ReleasedRule(("bearer ",), r"(?i:bearer) ", r"[\w.~+/=-]{12,}(?<!\.)", _is_key),
    _ReleasedRule(("authorization",), r"""(?i:authorization["']?: ?["']?(?:basic|token)) """, r"[\w+/=-]{12,}"),
    _ReleasedRule(("key", "secret", "token"), f"(?i:{_KEY_NAMES}){_ASSIGNMENT}", _VALUE, _is_key),
    _ReleasedRule(
        ("key", "secret", "token", "sig="),
        rf"(?i:(?<!public.)key|secret|token|[?&]sig)(?:{_ASSIGNMENT}| [`'\"]?)",
        r"[\w+/%=-]{20,}+",
        _is_random,
    ),
    _ReleasedRule(
        ("pass",), rf"""(?i:{_PASSWORD_NAMES})["']? ?[:=] ?["']""", r"""\w+(?: \w+){2,7}(?=["'])""", _is_passphrase
    ),
    _ReleasedRule(("pass", "pwd"), f"(?i:{_PASSWORD_NAMES}){_ASSIGNMENT}", _VALUE, _is_password),
    _ReleasedRule(("pass",), "--password |<password>", r"""[^\s<]{4,}+""", _is_password),
)
_CUES = [(cue, rule) for rule in _RULES for cue in rule.cues]


def redact_as_released(text: str) -> str:
    """Return `text` as version 0.1.0 stored it."""
    text = text.replace("\0", "").encode(errors="replace").decode()
    lowercase_text = text.lower()
    for rule in dict.fromkeys(rule for cue, rule in _CUES if cue[-1] in lowercase_text and cue in lowercase_text):
        text = _apply_rule(rule, text)
    return text


def _apply_rule(rule: _ReleasedRule, text: str) -> str:
    def replace_secret(match: re.Match[str]) -> str:
        is_secret = not match["secret"].startswith(MARK[:-1]) and rule.is_secret(match)
        return match["prefix"] + MARK if is_secret else match[0]

    return re.sub(f"(?P<prefix>{rule.prefix})(?P<secret>{rule.secret})", replace_secret, text)
