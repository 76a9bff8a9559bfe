"""`config.toml`: one class per section. The descriptions become the settings reference."""

import re
import tomllib
from datetime import time
from enum import StrEnum
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from animawake.errors import InvalidInputError
from animawake.paths import AppPaths, write_atomically
from animawake.text.decoding import decode_text


class SettingsSection(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class DreamSettings(SettingsSection):
    at: time = Field(time(3), description="When this device dreams, in UTC.")
    minutes: float = Field(30, gt=0, description="A dream stops after this much awake time.")


class NotificationSettings(SettingsSection):
    show: Literal["all", "needs_me", "none"] = Field(
        "all", description="After each dream, only when one fails or leaves something to review, or never."
    )
    quiet_hours: tuple[time, time] | None = Field(
        None, description="Notifications wait between these local times, such as `[22:00:00, 08:00:00]`. Dreams go on."
    )


class StartupSettings(SettingsSection):
    budget: int = Field(1500, ge=50, description="The most tokens that the startup text may take.")


class ModelSettings(SettingsSection):
    embedder: str = Field("Xenova/all-MiniLM-L6-v2", description="The embedding model: a hub name or a folder.")


class AuthorityProfile(StrEnum):
    AUDIT = "audit"
    REVIEW = "review"
    DEFAULT = "default"
    AUTONOMOUS = "autonomous"


class Policy(StrEnum):
    """From the least authority to the most."""

    OFF = "off"
    AUDIT = "audit"
    REVIEW = "review"
    AUTO = "auto"


class ChangeKind(StrEnum):
    MERGE = "merge"
    CONFLICT = "conflict"
    CONNECTION = "connection"
    FACT = "fact"
    AMENDMENT = "amendment"
    LESSON = "lesson"
    RULE = "rule"
    COMPACTION = "compaction"
    FILE = "file"


class ReviewSettings(SettingsSection):
    profile: AuthorityProfile = Field(
        AuthorityProfile.DEFAULT,
        description="`audit` proposes everything and applies nothing; with `review`, a person decides all; "
        "with `autonomous`, the language model decides what is not kept for a person.",
    )
    policy: dict[ChangeKind, Policy] = Field(
        {}, description="For each kind of change: `off`, `audit`, `review` or `auto`. The profile is its ceiling."
    )
    proposals_a_night: int = Field(15, ge=0, description="The most new proposals for one entity in a night.")
    max_changes: int = Field(200, ge=0, description="The most changes that one dream's proposals apply unasked.")
    max_bytes: int = Field(200_000, ge=0, description="The most bytes that those changes may hold.")
    max_high_risk: int = Field(3, ge=0, description="The most high-risk proposals that one dream applies unasked.")


class LlmSettings(SettingsSection):
    engine: Literal["none", "openai", "anthropic", "command"] = Field(
        "none", description="`openai` is any OpenAI-compatible endpoint. Memory text is sent to what you choose here."
    )
    model: str = Field("", description="The model's name at the endpoint.")
    url: str = Field("", description="The endpoint, such as `http://localhost:11434/v1`. Optional for `anthropic`.")
    command: tuple[str, ...] = Field(
        (), description="A program and its arguments; it reads a prompt on standard input."
    )
    seconds_per_call: float = Field(180, gt=0, description="A call is abandoned after this long, retries included.")
    tokens_per_day: int = Field(
        200_000, ge=0, description="The most tokens for all entities, from 03:00 UTC to the next."
    )
    calls_per_dream: int = Field(80, ge=0, description="The most calls that one dream makes.")
    minutes_per_dream: float = Field(10, gt=0, description="The longest that one dream waits for the model in all.")
    reply_tokens: int = Field(4096, ge=64, description="The most tokens in one reply, the model's thinking included.")
    evidence_characters: int = Field(
        6000,
        ge=500,
        le=200_000,
        description="How much of a conversation is read at a time; the default suits 4,096 tokens.",
    )


class LifecycleSettings(SettingsSection):
    grace_days: float = Field(
        14, ge=0, le=36_500, description="How long a finished event keeps its details before it is summarised."
    )


class DirectoryRule(SettingsSection):
    folder: str = Field(description="A folder inside the notes folder; the rule covers its subfolders too.")
    type: str | None = Field(None, description="The front-matter `type` of its pages, which all belong there.")
    required: tuple[str, ...] = Field((), description="Front-matter keys that each of its pages must have.")


class Lookup(SettingsSection):
    pattern: re.Pattern[str] = Field(description="A regular expression for what memories call a row: `INV-\\d+`.")
    query: str = Field(pattern=r"\$1", description="One SELECT, in which `$1` is the match, or its first group.")


class Source(SettingsSection):
    entity: str = Field(description="The entity that reads this source.")


class NotesSource(Source):
    kind: Literal["notes"] = "notes"
    path: Path = Field(description="A folder of Markdown notes.")
    repairs: bool = Field(False, description="Propose repairs to these files. Each still waits for a person.")
    ignore: tuple[str, ...] = Field((), description="Patterns to leave unread, as in `.gitignore`.")
    longest: int = Field(3000, ge=100, description="A page of more words than this is overgrown.")
    rules: tuple[DirectoryRule, ...] = Field((), description="What belongs in which subfolder.")


class GitSource(Source):
    kind: Literal["git"] = "git"
    path: Path = Field(description="A local git repository. Only what is committed is read.")


class GitHubSource(Source):
    kind: Literal["github"] = "github"
    repository: str = Field(pattern=r"^[\w-]+/\.?[\w-][\w.-]*$", description="A repository, as `owner/name`.")
    api: str = Field("https://api.github.com", description="The API's address; GitHub Enterprise has its own.")


class PostgresSource(Source):
    kind: Literal["postgres"] = "postgres"
    url: str = Field(description="The database's URL. Its password is in the keyring.")
    lookups: tuple[Lookup, ...] = Field((), description="Queries for the rows that memories name.")


AnySource = Annotated[NotesSource | GitSource | GitHubSource | PostgresSource, Field(discriminator="kind")]


class TranscriptSettings(SettingsSection):
    leave_out: list[str] = Field([], description="Projects whose transcripts are never captured, by repository name.")


class Settings(SettingsSection):
    dream: DreamSettings = DreamSettings()
    notifications: NotificationSettings = NotificationSettings()
    startup: StartupSettings = StartupSettings()
    models: ModelSettings = ModelSettings()
    transcripts: TranscriptSettings = TranscriptSettings()
    review: ReviewSettings = ReviewSettings()
    llm: LlmSettings = LlmSettings()
    lifecycle: LifecycleSettings = LifecycleSettings()
    sources: dict[str, AnySource] = Field({}, description="What this device reads, as `[sources.NAME]`.")


def load_settings(home: AppPaths) -> Settings:
    """Read the file on every call, so that a running process follows an edit."""
    return _parse_settings(_read_config_text(home.config_file), home.config_file)


def update_settings(home: AppPaths, section: str, **values: object) -> Settings:
    """Set `values` in `section`, preserving the file's comments and layout. None restores a default."""
    import tomlkit

    load_settings(home)  # raises if the file is already invalid
    path = home.config_file
    try:
        document = tomlkit.parse(_read_config_text(path))
    except tomlkit.exceptions.TOMLKitError as error:
        raise InvalidInputError(f"{path} can't be edited: {error}", "correct that line or delete the file") from None
    table = document.setdefault(section, tomlkit.table())
    for key, value in values.items():
        if value is None:
            table.pop(key, None)
        else:
            table[key] = value
    text = tomlkit.dumps(document)
    settings = _parse_settings(text, path)
    write_atomically(path, text.encode())
    return settings


def _read_config_text(path: Path) -> str:
    try:
        return decode_text(path.read_bytes(), str(path))
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise InvalidInputError(
            f"{path} can't be read ({error.strerror})", "check its permissions, or delete it"
        ) from None


@lru_cache(maxsize=4)
def _parse_settings(text: str, path: Path) -> Settings:
    try:
        return Settings.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise InvalidInputError(f"{path} is not valid TOML: {error}", "correct that line or delete the file") from None
    except ValidationError as error:
        details = error.errors()[0]
        reason = "there is no such setting" if details["type"] == "extra_forbidden" else details["msg"].lower()
        key = ".".join(map(str, details["loc"]))
        raise InvalidInputError(f"{path} has a wrong `{key}`: {reason}", "correct or remove it") from None
    except RecursionError, OverflowError, ValueError:
        raise InvalidInputError(
            f"{path} is nested too deeply, or has a number that is too large", "correct that value or delete the file"
        ) from None
