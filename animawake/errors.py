"""Failures that a person can act on. A message is one sentence with its remedy, and holds no memory text."""

from dataclasses import dataclass
from enum import StrEnum


class RemedyAction(StrEnum):
    """What a remedy asks for, where the command line and the window each have their own way to do it."""

    REVIEW_PROPOSALS = "review_proposals"
    CHECK_HEALTH = "check_health"
    RESTORE_BACKUP = "restore_backup"
    CONFIGURE_MODELS = "configure_models"
    CONFIGURE_SERVER = "configure_server"
    CONNECT_AGENT = "connect_agent"
    CONFIGURE_SOURCES = "configure_sources"
    DEPLOY_ENTITY = "deploy_entity"
    RESUME_DREAMING = "resume_dreaming"
    INSPECT_DREAMS = "inspect_dreams"


@dataclass(frozen=True)
class Problem:
    """`cause` and `remedy` are clauses with no final period. With an `action`, `remedy` names a command."""

    cause: str
    remedy: str | None = None
    action: RemedyAction | None = None

    def __str__(self) -> str:
        return format_period(f"{self.cause}; {self.remedy}" if self.remedy else self.cause)


class AnimawakeError(Exception):
    """Front ends show `problem`, with no traceback."""

    def __init__(self, cause: str, remedy: str | None = None, *, action: RemedyAction | None = None) -> None:
        self.problem = Problem(cause, remedy, action)
        super().__init__(str(self.problem))


class InvalidInputError(AnimawakeError):
    """The input is wrong, or exceeds a limit."""


class NotFoundError(AnimawakeError):
    """Nothing has the given name or id."""


class PermissionDeniedError(AnimawakeError):
    """The caller lacks the authority."""


class ConflictError(AnimawakeError):
    """The request conflicts with the stored state."""


class UnavailableError(AnimawakeError):
    """A model, a server or the keyring can't be used at present."""


class RateLimitError(AnimawakeError):
    def __init__(self, cause: str, retry_after: int, remedy: str | None = None) -> None:
        super().__init__(cause, remedy)
        self.retry_after = retry_after  # in seconds


class StoreError(AnimawakeError):
    """The database can't be read or written."""


def format_period(clause: str) -> str:
    return clause if clause.endswith(".") else f"{clause}."


def format_os_error(error: OSError) -> str:
    return f"{error.filename or 'A file'} can't be used ({error.strerror}); check its path, disk and permissions."
