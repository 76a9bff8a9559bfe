"""Passwords that their position identifies: a command's arguments, SQL clauses, and lines of credential files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from animawake.text.redaction.values import Span, ValueContext, get_span, is_password, read_value

_ARGUMENTS = r"(?: (?:[^\n|;&]|(?<=\\)\n){0,200}?)?? "  # any arguments of the same command
_USER = r"""["']?[\w.@\\-]{1,60}+"""


@dataclass(frozen=True)
class _CommandRule:
    cues: tuple[str, ...]  # lower case; the pattern runs only on text that contains one
    prefix: str  # matches up to the start of the password
    context: ValueContext = ValueContext.LITERAL
    terminator: str | None = None  # the character that ends the password within its argument

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self.prefix, re.M)


def _create_option_rule(
    programs: str, option: str, context: ValueContext = ValueContext.LITERAL, terminator: str | None = None
) -> _CommandRule:
    """Return a rule for the password after `option` in a command line of any of the `|`-separated `programs`."""
    prefix = rf"(?<![\w-])(?:{programs})[\w.-]{{0,12}}+{_ARGUMENTS}(?:{option})"
    return _CommandRule(tuple(programs.lower().split("|")), prefix, context, terminator)


_OPTION_RULES = (
    _create_option_rule("mysql|mariadb|7z|rar|unrar", r"-h?p(?=\S)"),
    _create_option_rule("mysql|mariadb", "-p ", ValueContext.CODE),
    _CommandRule(("sshpass",), r"sshpass(?: -v)? -p ?"),
    _create_option_rule("mongo|cqlsh|cypher-shell|mqtt|useradd|usermod|smbmap|evil-winrm|twine", "-p "),
    _create_option_rule("login", "-p ", ValueContext.SETTING),
    _create_option_rule("redis-|valkey-|keydb-", "-a "),
    _create_option_rule("sqlcmd|bcp|osql|isql|tsql|ipmitool|mosquitto_|zip|unzip", "-P ?"),
    _create_option_rule("ldap|vsql", "-w "),
    _create_option_rule("ssh-keygen", "-[NP] "),
    _create_option_rule("slappasswd", "-s "),
    _create_option_rule("openssl", r"-k |-pass(?:in|out|word)? pass:"),
    _create_option_rule("security add-", "-w "),
    _create_option_rule("snmp", "-[cAX] ", ValueContext.PROSE),
    _create_option_rule("curl|http", rf"(?:-[a-zA-Z]{{0,3}}[uU] ?|--(?:proxy-)?user[ =]|-a |--auth[ =]){_USER}:"),
    _create_option_rule("lftp", f"-u {_USER},"),
    _create_option_rule("smb|rpcclient", f"(?:-U ?|--user=){_USER}%"),
    _create_option_rule("sqlplus|expdp|impdp|rman|sqlldr", f"{_USER}/", terminator="@"),
    _create_option_rule("freerdp|xfreerdp|cmdkey|schtasks", "/p:|/pass:|/[rR][pP] "),
    _create_option_rule("secret set|secrets set", "(?:--body|--value|-b) "),
    _create_option_rule("net use", r"/user:\S{1,60} ", ValueContext.PROSE),
)
_POSITIONAL_RULES = (
    _CommandRule(("nmcli",), f"nmcli{_ARGUMENTS}(?:password|wifi-sec.psk) "),
    _CommandRule(("vault login",), "vault login ", ValueContext.CODE),
    _CommandRule(("community ",), "(?:snmp-server |^r[ow])community ", ValueContext.PROSE),
    _CommandRule(("mc alias set ",), r"mc alias set (?:\S{1,200} ){3}"),
    _CommandRule(("netsh ",), f"netsh{_ARGUMENTS}key=", ValueContext.PROSE),
    _CommandRule(("connect to ",), r"(?i:connect to \w{1,60} user \w{1,60} using )", ValueContext.PROSE),  # Db2
    _CommandRule(
        ("secret 0 ", "password 0 ", "password 7 "), "(?:secret|password) [07] ", ValueContext.PROSE
    ),  # Cisco IOS
    _CommandRule(("net user ",), r"net user \S{1,60} ", ValueContext.PROSE),
    _CommandRule(("htpasswd",), r"htpasswd -(?=\w{0,4}b)(?:\w{0,4}n\w{0,4}|\w{1,5} \S{1,200}) \S{1,60} "),
    _CommandRule(("rabbitmqctl", "wpa_passphrase "), r"(?:add_user|change_password|wpa_passphrase) \S{1,60} "),
    _CommandRule(("securestring",), r"(?i:ConvertTo-SecureString (?:-String )?)(?=[\"'])"),
    _CommandRule(("chpasswd",), rf"echo {_USER}:(?=[^\n|]{{1,200}}\| ?(?:sudo )?chpasswd)"),
    _CommandRule(("sudo -s", "stdin"), r"(?:echo|printf) (?:-n )?(?=[^\n|]{1,200}\|[^\n|]{0,100}?(?:sudo -S|-stdin))"),
    _CommandRule(
        (" -u",), r" (?:-[uU]|--user(?:name)?) ?[A-Za-z]\S{0,60} -[pPw] ?", ValueContext.CODE
    ),  # any other program
    _CommandRule(("identified ",), r"(?i:identified (?:with \w{1,40} )?by )(?=[\"'])"),
    _CommandRule(("identified by",), r"IDENTIFIED BY ", ValueContext.PROSE),
    _CommandRule(("password for",), r"(?i:set password for \S{1,100} ?= ?(?:password\()?)"),
    _CommandRule(("auth ",), r"(?:^|> |redis-cli )AUTH (?:[a-z][\w-]{0,30} (?=\S))?", ValueContext.PROSE),
    _CommandRule((".login(",), r"""\.login\(["'][^"'\n]{1,100}["'], ?(?=["'])"""),
    # .netrc
    _CommandRule(
        ("machine ", "default"), r"(?:\bmachine \S{1,200}|^default)\s{1,20}(?:login \S{1,100}\s{1,20})?password "
    ),
    # .pgpass
    _CommandRule(
        (":",),
        r"(?<![^\s`])(?:\*|[a-z][\w.-]{0,100}+|[\d.]{7,15}+):(?:\d{4,5}|\*):"
        r"(?:\*|[A-Za-z_][\w-]{0,60}+):(?![\da-f]{1,4}:)[A-Za-z_*][\w.@-]{0,60}+:",
    ),
)
_POSITIONAL_CUES = [(cue, rule) for rule in _POSITIONAL_RULES for cue in rule.cues]
_ALL_CUES = [(cue, rule) for rule in _OPTION_RULES for cue in rule.cues] + _POSITIONAL_CUES


def find_spans(text: str, lowercase_text: str) -> Iterator[Span]:
    cues = _ALL_CUES if " -" in text or "/" in text else _POSITIONAL_CUES
    for rule in dict.fromkeys(rule for cue, rule in cues if cue in lowercase_text):
        offset = 0
        while match := rule.pattern.search(text, offset):
            offset = match.end()
            if value := read_value(text, offset):
                password = value.text.rpartition(rule.terminator)[0] if rule.terminator else value.text
                if is_password(password or value.text, rule.context):
                    start, offset = get_span(text, value)
                    yield start, start + len(password) if rule.terminator and password else offset
