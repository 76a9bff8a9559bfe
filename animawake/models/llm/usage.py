"""The language model's usage per night. It is kept outside the store, so previews and connection tests count too."""

from datetime import date

from filelock import FileLock
from pydantic import BaseModel, TypeAdapter, ValidationError

from animawake import clock
from animawake.paths import AppPaths, write_atomically

USAGE_FILE_NAME = "language-usage.json"
MAX_STORED_NIGHTS = 90


class LlmUsage(BaseModel):
    night: date
    calls: int = 0
    tokens: int = 0
    estimated: int = 0  # the part of `tokens` that the engine did not report


_USAGE_LIST_ADAPTER = TypeAdapter(list[LlmUsage])


def list_nightly_usage(home: AppPaths) -> list[LlmUsage]:
    """Return the nights that had any call, newest first."""
    try:
        return _USAGE_LIST_ADAPTER.validate_json(home.get_data_path(USAGE_FILE_NAME).read_bytes())
    except FileNotFoundError, ValidationError:
        return []


def get_current_usage(home: AppPaths) -> LlmUsage:
    night = clock.get_current_night()
    return next((usage for usage in list_nightly_usage(home) if usage.night == night), LlmUsage(night=night))


def record_call(home: AppPaths, token_count: int, *, is_estimated: bool) -> None:
    with FileLock(home.get_data_path(f"{USAGE_FILE_NAME}.lock"), mode=0o600):
        current_usage = get_current_usage(home)
        current_usage.calls += 1
        current_usage.tokens += token_count
        if is_estimated:
            current_usage.estimated += token_count
        other_nights = [usage for usage in list_nightly_usage(home) if usage.night != current_usage.night]
        content = _USAGE_LIST_ADAPTER.dump_json([current_usage, *other_nights][:MAX_STORED_NIGHTS])
        write_atomically(home.get_data_path(USAGE_FILE_NAME), content)
