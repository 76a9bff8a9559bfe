"""A dream's use of the language model: one budget for all its steps, revoked if a person pauses or reconfigures it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from enum import StrEnum

from animawake.dream.context import StepContext
from animawake.dream.counters import StepCounter
from animawake.errors import InvalidInputError, RemedyAction, UnavailableError
from animawake.models.llm import endpoint
from animawake.models.llm.client import LlmClient, ResponseModel, serialize_evidence
from animawake.models.llm.errors import LlmBudgetExceededError, LlmError, LlmErrorCode

# Limits of `try_request_response`
MAX_STEP_CALL_FRACTION = 0.25  # of `llm.calls_per_dream`
MIN_STEP_CALLS = 2
MAX_EVIDENCE_FACTOR = 1.5  # times `llm.evidence_characters`


class FallbackReason(StrEnum):
    """Why a step did without the model, other than an `LlmErrorCode`."""

    TOO_LONG = "too long"
    BUDGET = "budget"
    UNAVAILABLE = "unavailable"


def is_llm_configured(context: StepContext) -> bool:
    return context.settings.llm.engine != "none"


@contextmanager
def use_llm(context: StepContext) -> Iterator[LlmClient]:
    """Yield the dream's client, and count its usage for the step. Raise UnavailableError if no model is usable."""
    if context.llm_client is None:
        context.llm_client = _create_client(context)
    client = context.llm_client
    initial_usage = _get_usage_counters(client)
    initial_call_count = client.call_count
    try:
        yield client
    except LlmError as error:
        if error.code == LlmErrorCode.UNREACHABLE:  # an offline laptop or a stopped server must not fail the dream
            raise UnavailableError(error.problem.cause, error.problem.remedy) from None
        raise
    finally:
        context.counters.update(_get_usage_counters(client) - initial_usage)
        context.step_llm_call_count += client.call_count - initial_call_count


def try_request_response[T: ResponseModel](
    context: StepContext, stage: str, instructions: str, evidence: Mapping[str, object], response_model: type[T]
) -> T | None:
    """Request a response for work that has a fallback. On any failure, count its reason and return None."""
    if not is_llm_configured(context):
        return None
    config = context.settings.llm
    reason: FallbackReason | LlmErrorCode
    if len(serialize_evidence(evidence)) > config.evidence_characters * MAX_EVIDENCE_FACTOR:
        reason = FallbackReason.TOO_LONG
    elif context.step_llm_call_count >= max(MIN_STEP_CALLS, config.calls_per_dream * MAX_STEP_CALL_FRACTION):
        reason = FallbackReason.BUDGET
    else:
        try:
            with use_llm(context) as client:
                return client.request_response(stage, instructions, evidence, response_model)
        except LlmError as error:
            reason = error.code
        except LlmBudgetExceededError:
            reason = FallbackReason.BUDGET
        except UnavailableError, InvalidInputError:
            reason = FallbackReason.UNAVAILABLE
    context.counters[f"done without the model ({reason})"] += 1
    return None


def _get_usage_counters(client: LlmClient) -> Counter[str]:
    return Counter(
        {
            StepCounter.MODEL_CALLS: client.call_count,
            StepCounter.MODEL_TOKENS: client.token_count,
            StepCounter.MODEL_SECONDS: int(client.elapsed_seconds),
        }
    )


def _create_client(context: StepContext) -> LlmClient:
    config = context.settings.llm
    was_paused = context.entity_store.is_paused()
    if not is_llm_configured(context):
        raise UnavailableError(
            "No language model is set", "`animawake llm set` chooses one", action=RemedyAction.CONFIGURE_MODELS
        )

    def raise_if_cancelled() -> None:
        context.raise_if_stopped()
        remedy = "the next dream redoes it"
        if context.settings.llm != config:
            raise UnavailableError("The language model's settings changed, so its work was dropped", remedy)
        if context.entity_store.is_paused() and not was_paused:
            raise UnavailableError("Dreaming was paused, so the language model's work was dropped", remedy)

    home = context.entity_context.home
    return LlmClient(config, home, endpoint.read_api_key(home, config), raise_if_cancelled)
