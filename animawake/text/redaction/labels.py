"""Finds the words that name a secret, in identifiers and in prose of several languages."""

import re
import string
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from animawake.text.redaction.randomness import split_identifier


class LabelKind(Enum):
    PASSWORD = auto()
    ABBREVIATION = auto()  # such as "pass" or "pw", which have other meanings too
    PIN = auto()
    LOGIN = auto()  # followed by a user name and a password
    KEY = auto()
    GENERIC_KEY = auto()  # "key" with no qualifier that implies a secret


@dataclass(frozen=True)
class SecretLabel:
    kind: LabelKind
    name: str  # the whole identifier or word
    start: int
    end: int
    is_english: bool


_ENGLISH_TERMS = {
    LabelKind.PASSWORD: "password|passwd|passphrase|pass phrase|pass_phrase|passcode|pwd|psk|requirepass|masterauth"
    "|rootpw|bindpw|storepass|keypass|passwords|seed phrase|recovery phrase",
    LabelKind.ABBREVIATION: "pass|pw",
    LabelKind.PIN: "pin|door code|alarm code|gate code|lock code|safe code",
    LabelKind.LOGIN: "login|credentials|creds|auth|wifi|wi-fi",
    LabelKind.KEY: "secret|token|apikey|totp seed|recovery code|backup code|access code|_pat|_salt"
    "|auth string|credential",
    LabelKind.GENERIC_KEY: "key",
}
# These are stems: an inflection can follow.
_TRANSLATED_TERMS = {
    LabelKind.PASSWORD: "passwort|kennwort|mot de passe|mdp|contraseña|contrasena|clave|senha|palavra-passe|wachtwoord"
    "|hasło|haslo|heslo|lösenord|passord|adgangskode|kodeord|salasana|jelsz|parola|parolă|şifre|sifre|lozink|geslo"
    "|contrasenya|kata sandi|kata laluan|mật khẩu|slaptažod|парол|лозинк|κωδικό|סיסמ|كلمة المرور|كلمة السر|رمز عبور"
    "|zugangscode|код доступа|code d'accès|código de acceso|nenosiri|parool|lykilorð|fjalëkalim|گذرواژه|পাসওয়ার্ড"
    "|पासवर्ड|รหัสผ่าน|密码|密碼|口令|パスワード|パスフレーズ|暗証番号|비밀번호|비번|암호|패스워드",
    LabelKind.KEY: "schlüssel|geheimnis|clé|jeton|chave|chiave|sleutel|klucz|nyckel|anahtar|ключ|токен|секрет"
    "|密钥|秘钥|密鑰|金鑰|令牌|キー|トークン|シークレット|토큰|api 키|시크릿",
}
_TERM_PROPERTIES = {  # each term's kind, and whether it is English
    term: (kind, terms is _ENGLISH_TERMS)
    for terms in (_ENGLISH_TERMS, _TRANSLATED_TERMS)
    for kind, alternatives in terms.items()
    for term in alternatives.split("|")
}
_TERM = re.compile(f"(?:{'|'.join(sorted(_TERM_PROPERTIES, key=len, reverse=True))})(?!(?<=pass)(?:w|phrase))")
# Substring tests are several times faster than `_TERM`, so they run first.
_CUES = [term for term in _TERM_PROPERTIES if not any(other != term and other in term for other in _TERM_PROPERTIES)]
_ASCII_CUES = [cue for cue in _CUES if cue.isascii()]
_NAME_CHARACTERS = f"{string.ascii_letters}{string.digits}_.-"
_NAME_SUFFIX = re.compile(
    r"(?ai:[_-]?(?:\d{1,2}|prod|production|staging|dev|test|live|old|new|base|value|data))?(?a:\b)"
)
# In a variable such as API_KEY_MAPS the term is not the last word. Some suffixes name a property of the secret.
_VARIABLE_SUFFIX = re.compile(
    r"(?:_(?!ID|NAME|FILE|PATH|DIR|UR[IL]|HASH|SHA|REF|ARN|PREFIX|FINGERPRINT|VERSION|REGEX|PATTERN)"
    r"[A-Z\d]{1,20}+){1,3}(?= ?=|: )"
)
_INFLECTION = re.compile(r"[a-zà-ỿ]{0,4}(?![a-z])")
_SECRET_QUALIFIER = re.compile(
    r"(?:api|access|secret|private|signing|encryption|account|auth|master|app|application|licen[cs]e|subscription"
    r"|shared|client|service|admin|unseal|recovery|deploy|consumer|hmac|jwt|webhook|wep|wpa|wi-?fi)[ _.-]?\Z"
)
_PUBLIC_QUALIFIER = re.compile(
    r"(?<![a-z])(?:public|pub|publishable|site|host|cache|primary|foreign|sort|partition|idempotency|row|object|lookup"
    r"|dedup|routing|unique|gpg|pgp|page|next|continuation|cursor|has|is|use|no|max|min)[ _.-]?\Z"
)
_NON_SECRET_NAMES = re.compile(r".*(?:by|com|sur|tres|over|under|multi)pass\Z")
_MAX_NAME_LENGTH = 60


def find_labels(text: str, lowercase_text: str) -> Iterator[SecretLabel]:
    """Yield each word or identifier of `text` that ends in a term for a secret."""
    cues = filter(lowercase_text.__contains__, _ASCII_CUES if lowercase_text.isascii() else _CUES)
    if not next(cues, None):
        return
    for match in _TERM.finditer(lowercase_text):
        kind, is_english = _TERM_PROPERTIES[match[0]]
        suffix = _NAME_SUFFIX.match(text, match.end()) if is_english else _INFLECTION.match(lowercase_text, match.end())
        if not suffix and (suffix := _VARIABLE_SUFFIX.match(text, match.end())) and kind is LabelKind.PASSWORD:
            kind = LabelKind.ABBREVIATION
        if not suffix:
            continue
        window_start = max(0, match.start() - _MAX_NAME_LENGTH)
        start = window_start + len(text[window_start : match.start()].rstrip(_NAME_CHARACTERS))
        start += start < match.start() and text.endswith(("\\n", "\\t"), 0, start + 1)  # an escaped line break or tab
        name = text[start : suffix.end()]
        if name in ("PWD", "OLDPWD", "PASS") and not text.startswith("=", suffix.end()):
            continue
        qualifier = lowercase_text[max(0, match.start() - 14) : match.start()]
        if kind in (LabelKind.KEY, LabelKind.GENERIC_KEY) and _PUBLIC_QUALIFIER.search(qualifier):
            continue
        if kind is LabelKind.GENERIC_KEY and _SECRET_QUALIFIER.search(qualifier):
            kind = LabelKind.KEY
        elif len(match[0]) <= 4 and match[0].isalpha() and match[0] != "pwd" and match[0].isascii():
            is_whole_word = match[0] in split_identifier(name) or name.isupper()
            if not is_whole_word or _NON_SECRET_NAMES.match(name.lower()):
                continue
        if match[0] in ("pass", "pw") and suffix.re is _NAME_SUFFIX and re.search(r"[_.]|[a-z]P|[A-Z]{2}P", name):
            kind = LabelKind.PASSWORD
        yield SecretLabel(kind, name, start, suffix.end(), is_english)
