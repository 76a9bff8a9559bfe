"""Secrets that their own format identifies: issuer prefixes, private keys, and credentials in URLs and headers."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from animawake.text.redaction.values import MARK, Span, is_key, is_placeholder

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


def _is_literal(value: str) -> bool:
    return not is_placeholder(value)


@dataclass(frozen=True)
class _FormatRule:
    cues: tuple[str, ...]  # lower case; the pattern runs only on text that contains one, which is far faster
    prefix: str
    secret: str
    is_secret: Callable[[str], bool] = bool

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(f"(?:{self.prefix})(?P<secret>{self.secret})")


_RULES = (
    _FormatRule(
        ("private key",),
        "",
        rf"-----BEGIN {_PEM_LABEL}(?s:(?=.{{0,200}}?[A-Za-z0-9+/]{{16}})(?:(?!-----).)*+-----END {_PEM_LABEL}"
        r"|(?:(?:\s|\\[nr])*+[A-Za-z0-9+/=]{16,}+)++)",
    ),
    _FormatRule(  # a private key's body without its armor: PKCS #1, PKCS #8, SEC 1 or OpenSSH
        ("ibaak", "ibadan", "caqee", "ageamb", "caqawbq", "b3blbnnzac1rzxktdje"),
        _WORD_START,
        r"(?:MII[\w+/]{3}IBA(?:AK|DAN)|MH[cQ]CAQEE|MIG[EH]AgEAMB|MC4CAQAwBQ|b3BlbnNzaC1rZXktdjE)[\w+/=]{16,}+"
        r"(?:(?:\s|\\[nr]){1,20}+(?:[A-Za-z0-9+/=]{16,}+|[A-Za-z0-9+/]++=++))*+",
    ),
    _FormatRule(
        ("private-lines:",), r"Private-Lines: \d{1,3}\r?\n", r"[\w+/=]{16,}+(?:\r?\n[\w+/=]++(?![:-]))*+"
    ),  # PuTTY
    *(
        _FormatRule(tuple(map(str.lower, prefixes)), _WORD_START, f"(?:{'|'.join(map(re.escape, prefixes))}){body}")
        for prefixes, body in _TOKEN_BODIES_BY_PREFIX.items()
    ),
    _FormatRule(
        ("://",),
        r"://[^\s:/\[]{0,200}+:(?!\d{1,5}[/?#])",
        r"""(?:[^\s/"]{1,500}|[^\s@"]{1,100})(?=@[\w\[])""",
        _is_literal,
    ),
    _FormatRule(("://",), "://", r"[\w-]{20,200}+(?=@)", is_key),
    _FormatRule(("@tcp(",), r"\w:", r"[^\s:]{1,100}(?=@tcp\()", _is_literal),  # Go's MySQL data source name
    _FormatRule((":aa",), r"\b\d{8,10}:", r"AA[\w-]{33}"),  # Telegram
    _FormatRule(
        ("hooks.slack", "/webhooks/"), r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/", r"[\w/-]{20,}"
    ),
    _FormatRule(("bearer ",), r"(?i:bearer) ", r"[\w.~+/=-]{12,}(?<!\.)", is_key),
    _FormatRule(("authorization",), r"""(?i:authorization["']?: ?["']?(?:basic|token)) """, r"[\w+/=-]{12,}"),
    _FormatRule(("sig=", "signature="), r"(?i:[?&](?:sig|x-\w{3,4}-signature)=)", r"[\w+/%=-]{20,}", is_key),
    _FormatRule(
        ("cookie",),
        r"(?i:cookie: [^\n]{0,200}?(?:sess(?:ion)?_?(?:id)?|sid)=)",
        r"[\w.+/%=:-]{16,}",
        is_key,
    ),
)
_CUES = [(cue, rule) for rule in _RULES for cue in rule.cues]


def find_spans(text: str, lowercase_text: str) -> Iterator[Span]:
    # Most cues end in punctuation that prose lacks, and one character is found much faster than several.
    for rule in dict.fromkeys(rule for cue, rule in _CUES if cue[-1] in lowercase_text and cue in lowercase_text):
        for match in rule.pattern.finditer(text):
            if not match["secret"].startswith(MARK[:-1]) and rule.is_secret(match["secret"]):
                yield match.span("secret")
