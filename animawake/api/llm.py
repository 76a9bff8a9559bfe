"""Configures and tests the language model, and reports its usage."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict, Unpack

from pydantic import BaseModel, ValidationError

from animawake import settings
from animawake.errors import InvalidInputError, RemedyAction
from animawake.models.llm import endpoint, usage
from animawake.models.llm.client import LlmClient, ResponseModel
from animawake.models.llm.errors import LlmError, LlmErrorCode
from animawake.models.llm.usage import LlmUsage
from animawake.paths import AppPaths
from animawake.settings import LlmSettings

_ENDPOINT_FIELDS = {"model", "url", "command"}


class LlmOverrides(TypedDict, total=False):
    """The fields of `LlmSettings`, as keyword arguments."""

    engine: str
    model: str
    url: str
    command: Sequence[str]
    seconds_per_call: float
    tokens_per_day: int
    calls_per_dream: int
    minutes_per_dream: float
    reply_tokens: int
    evidence_characters: int


class LlmStatus(BaseModel):
    settings: LlmSettings
    notice: str  # says where memory text is sent
    tonight: LlmUsage
    nights: list[LlmUsage]  # those with any call, newest first


class LlmTestResult(BaseModel):
    seconds: float
    tokens: int


class _TestResponse(ResponseModel):
    colour: str  # spelled as in the prompt


@dataclass(frozen=True)
class LlmApi:
    home: AppPaths

    def get_status(self) -> LlmStatus:
        llm_settings = settings.load_settings(self.home).llm
        return LlmStatus(
            settings=llm_settings,
            notice=endpoint.format_privacy_notice(llm_settings),
            tonight=usage.get_current_usage(self.home),
            nights=usage.list_nightly_usage(self.home),
        )

    def configure_model(self, key: str | None = None, **overrides: Unpack[LlmOverrides]) -> LlmStatus:
        """Save `overrides` in `[llm]`, and `key` in the keyring. A `key` of None keeps the saved one; "" deletes it."""
        saved_settings = settings.load_settings(self.home).llm
        new_settings = self._apply_overrides(overrides)
        if key is not None:
            endpoint.store_api_key(self.home, new_settings, key)
        default_settings = LlmSettings()
        updates = {
            name: None if value == getattr(default_settings, name) else value
            for name, value in new_settings
            if value != getattr(saved_settings, name)
        }
        settings.update_settings(self.home, "llm", **updates)
        return self.get_status()

    def test_connection(self, key: str | None = None, **overrides: Unpack[LlmOverrides]) -> LlmTestResult:
        """Send one fixed test prompt, using any `key` and `overrides`. Nothing is saved, and no memory is sent."""
        llm_settings = self._apply_overrides(overrides)
        if llm_settings.engine == "none":
            raise InvalidInputError(
                "No language model is set", "choose one with `animawake llm set`", action=RemedyAction.CONFIGURE_MODELS
            )
        api_key = key.strip() if key else endpoint.read_api_key(self.home, llm_settings)
        client = LlmClient(llm_settings, self.home, api_key)
        start_time = time.monotonic()
        response = client.request_response(
            "test", "Say which colour the door is.", {"text": "The door is green."}, _TestResponse
        )
        if "green" not in response.colour.lower():
            raise LlmError("test", LlmErrorCode.MALFORMED)
        return LlmTestResult(seconds=round(time.monotonic() - start_time, 2), tokens=client.token_count)

    def _apply_overrides(self, overrides: LlmOverrides) -> LlmSettings:
        """Return the saved settings with `overrides`. A new engine never inherits the saved endpoint."""
        saved_settings = settings.load_settings(self.home).llm
        is_new_engine = overrides.get("engine", saved_settings.engine) != saved_settings.engine
        saved_values = saved_settings.model_dump(exclude=_ENDPOINT_FIELDS if is_new_engine else None)
        try:
            llm_settings = LlmSettings.model_validate({**saved_values, **overrides})
        except ValidationError as error:
            first_error = error.errors()[0]  # its input is omitted, since a URL or a command may hold a secret
            raise InvalidInputError(
                f"`llm.{first_error['loc'][0]}` is invalid: {first_error['msg'].lower()}", "correct it"
            ) from None
        endpoint.validate_endpoint(llm_settings)
        return llm_settings
