"""Failures of a language model call. A provider's message can echo the prompt, so only a stage and a code are kept."""

from enum import StrEnum

from animawake.errors import AnimawakeError, RemedyAction, UnavailableError
from animawake.urls import PROXY_REMEDY


class LlmErrorCode(StrEnum):
    UNREACHABLE = "unreachable"
    INVALID_PROXY = "invalid_proxy"
    UNAUTHORIZED = "unauthorised"
    NOT_FOUND = "not_found"
    BAD_REQUEST = "bad_request"
    RATE_LIMITED = "rate_limited"
    SERVER_ERROR = "server_error"
    COMMAND_FAILED = "command_failed"
    TIMEOUT = "timeout"
    DECLINED = "declined"
    TRUNCATED = "truncated"
    MALFORMED = "malformed"


REMEDIES = {
    LlmErrorCode.UNREACHABLE: "check that it is running, and its address or command",
    LlmErrorCode.INVALID_PROXY: PROXY_REMEDY,
    LlmErrorCode.UNAUTHORIZED: "give it a valid key with `animawake llm set --key`",
    LlmErrorCode.NOT_FOUND: "check the model's name, and the address, which often ends in /v1",
    LlmErrorCode.BAD_REQUEST: "check that the model supports JSON schemas, or lower `llm.evidence_characters`",
    LlmErrorCode.RATE_LIMITED: "wait, or check your quota with the provider",
    LlmErrorCode.SERVER_ERROR: "try again later, or read the endpoint's own log",
    LlmErrorCode.COMMAND_FAILED: "run the command yourself to see why",
    LlmErrorCode.TIMEOUT: "raise `llm.seconds_per_call`, or choose a faster model",
    LlmErrorCode.DECLINED: "choose another model if it keeps declining",
    LlmErrorCode.TRUNCATED: "raise `llm.reply_tokens`, or give the model a larger context",
    LlmErrorCode.MALFORMED: "choose a model that can follow a JSON schema",
}
REQUEST_SPECIFIC_CODES = (
    LlmErrorCode.DECLINED,
    LlmErrorCode.TRUNCATED,
    LlmErrorCode.MALFORMED,
    LlmErrorCode.BAD_REQUEST,
)


class LlmError(AnimawakeError):
    def __init__(self, stage: str, code: LlmErrorCode) -> None:
        action = RemedyAction.CONFIGURE_MODELS if code == LlmErrorCode.UNAUTHORIZED else None
        super().__init__(
            f"The language model failed at stage `{stage}` with code `{code}`", REMEDIES[code], action=action
        )
        self.stage = stage
        self.code = code

    @property
    def is_outage(self) -> bool:
        """Whether any other request would currently fail too."""
        return self.code not in REQUEST_SPECIFIC_CODES


class LlmBudgetExceededError(UnavailableError):
    def __init__(self, setting_name: str) -> None:
        super().__init__(
            "The language model's budget is spent", f"wait for the next night, or raise `llm.{setting_name}`"
        )
