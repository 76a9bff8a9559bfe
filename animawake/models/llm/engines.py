"""Sends one request to one engine. These are coroutines, so that a deadline or a cancelled dream can abort them.

The providers' clients read keys, URLs and headers from the environment. Those are other programs', and are ignored.
"""

import asyncio
import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from animawake.models.llm import endpoint
from animawake.models.llm.errors import LlmError, LlmErrorCode
from animawake.settings import LlmSettings

MAX_COMMAND_OUTPUT_BYTES = 1 << 20
PIPE_CLOSE_TIMEOUT_SECONDS = 2
CREATE_NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)
PLACEHOLDER_API_KEY = "none"  # local servers ignore the key, but the clients require one
ALLOWED_HEADERS = {
    "host",
    "accept",
    "accept-encoding",
    "content-type",
    "content-length",
    "user-agent",
    "anthropic-version",
}

HTTP_STATUS_CODES = {
    401: LlmErrorCode.UNAUTHORIZED,
    402: LlmErrorCode.RATE_LIMITED,
    403: LlmErrorCode.UNAUTHORIZED,
    404: LlmErrorCode.NOT_FOUND,
    429: LlmErrorCode.RATE_LIMITED,
}
OPENAI_FINISH_CODES = {"length": LlmErrorCode.TRUNCATED, "content_filter": LlmErrorCode.DECLINED}
ANTHROPIC_STOP_CODES: dict[str | None, LlmErrorCode | None] = {
    "end_turn": None,
    "max_tokens": LlmErrorCode.TRUNCATED,
    "model_context_window_exceeded": LlmErrorCode.TRUNCATED,
    "refusal": LlmErrorCode.DECLINED,
}


@dataclass(frozen=True)
class LlmRequest:
    stage: str
    system_prompt: str
    user_prompt: str
    schema: dict[str, Any]
    max_tokens: int


@dataclass(frozen=True)
class LlmReply:
    text: str = ""
    token_count: int | None = None  # of the prompt and the reply together, if the engine reports it
    error_code: LlmErrorCode | None = None


MALFORMED_REPLY = LlmReply(error_code=LlmErrorCode.MALFORMED)


async def send_request(config: LlmSettings, api_key: str | None, request: LlmRequest) -> LlmReply:
    if config.engine == "command":
        return await _run_command(config, request)
    send_over_http = _send_to_anthropic if config.engine == "anthropic" else _send_to_openai
    try:
        return await send_over_http(config, api_key or PLACEHOLDER_API_KEY, request)
    except ValueError, TypeError, AttributeError, LookupError:
        # The clients don't validate replies, and a wrong URL can return status 200 with any body.
        return MALFORMED_REPLY


async def _send_to_openai(config: LlmSettings, api_key: str, request: LlmRequest) -> LlmReply:
    import openai

    # OpenAI's reasoning models reject `max_tokens`, and it is the only limit that Ollama and LM Studio document.
    options: dict[str, Any] = {"max_tokens": request.max_tokens}
    if endpoint.get_hostname(config).endswith(("api.openai.com", ".openai.azure.com")):
        options = {"max_completion_tokens": request.max_tokens, "store": False}
    elif endpoint.is_local(config):
        options["temperature"] = 0.2  # local servers default to 0.8; some hosted models reject any value
    http_client = _create_http_client(openai.DefaultAsyncHttpxClient, config, api_key, request.stage)
    base_url = endpoint.get_base_url(config)
    async with openai.AsyncOpenAI(api_key=api_key, base_url=base_url, http_client=http_client) as client:
        try:
            completion = await client.chat.completions.create(
                model=config.model,
                messages=[
                    {"role": "system", "content": request.system_prompt},
                    {"role": "user", "content": request.user_prompt},
                ],
                response_format={
                    "type": "json_schema",
                    "json_schema": {"name": request.stage, "schema": request.schema, "strict": True},
                },
                **options,
            )
        except openai.APIResponseValidationError:
            return MALFORMED_REPLY
        except openai.APIError as error:
            raise LlmError(request.stage, _classify_api_error(error)) from None
    choice = completion.choices[0]
    return LlmReply(
        text=str(choice.message.content or ""),
        token_count=int(completion.usage.total_tokens) if completion.usage else None,
        error_code=LlmErrorCode.DECLINED if choice.message.refusal else OPENAI_FINISH_CODES.get(choice.finish_reason),
    )


async def _send_to_anthropic(config: LlmSettings, api_key: str, request: LlmRequest) -> LlmReply:
    import anthropic

    http_client = _create_http_client(anthropic.DefaultAsyncHttpxClient, config, api_key, request.stage)
    async with anthropic.AsyncAnthropic(
        api_key=api_key, base_url=endpoint.get_base_url(config), http_client=http_client, open_telemetry=False
    ) as client:
        try:
            message = await client.messages.create(
                model=config.model,
                max_tokens=request.max_tokens,
                system=request.system_prompt,
                messages=[{"role": "user", "content": request.user_prompt}],
                output_config={"format": {"type": "json_schema", "schema": anthropic.transform_schema(request.schema)}},
                timeout=config.seconds_per_call,  # without one, the client rejects a large `max_tokens`
            )
        except anthropic.APIResponseValidationError:
            return MALFORMED_REPLY
        except anthropic.APIError as error:
            raise LlmError(request.stage, _classify_api_error(error)) from None
    usage = message.usage
    cached_tokens = (usage.cache_creation_input_tokens or 0) + (usage.cache_read_input_tokens or 0)
    return LlmReply(
        text=next((str(block.text) for block in reversed(message.content) if block.type == "text"), ""),
        token_count=usage.input_tokens + usage.output_tokens + cached_tokens,
        error_code=ANTHROPIC_STOP_CODES.get(message.stop_reason, LlmErrorCode.MALFORMED),
    )


def _create_http_client[T](client_class: Callable[..., T], config: LlmSettings, api_key: str, stage: str) -> T:
    """Return a client that sends only to the configured URL: it follows no redirect, and uses no proxy for loopback."""
    import httpx2

    async def restrict_headers(request: httpx2.Request) -> None:
        for name in set(request.headers) - ALLOWED_HEADERS:
            del request.headers[name]
        request.headers["authorization"] = f"Bearer {api_key}"

    try:
        return client_class(
            event_hooks={"request": [restrict_headers]},
            follow_redirects=False,
            trust_env=not endpoint.is_local(config),
            timeout=config.seconds_per_call + 1,
        )
    except ImportError, ValueError, httpx2.InvalidURL:  # a proxy variable is malformed, or has an unsupported scheme
        raise LlmError(stage, LlmErrorCode.INVALID_PROXY) from None


def _classify_api_error(error: Exception) -> LlmErrorCode:
    status: int | None = getattr(error, "status_code", None)
    if status is None:
        return LlmErrorCode.UNREACHABLE
    if status in HTTP_STATUS_CODES:
        return HTTP_STATUS_CODES[status]
    if status >= 500:
        return LlmErrorCode.SERVER_ERROR
    return LlmErrorCode.BAD_REQUEST if status >= 400 else LlmErrorCode.NOT_FOUND


async def _run_command(config: LlmSettings, request: LlmRequest) -> LlmReply:
    program, *arguments = config.command
    with tempfile.TemporaryDirectory(prefix="animawake-", ignore_cleanup_errors=True) as working_directory:
        try:
            process = await asyncio.create_subprocess_exec(
                shutil.which(program) or program,  # Windows doesn't resolve the `.cmd` files that npm installs
                *arguments,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                cwd=working_directory,
                env={name: value for name, value in os.environ.items() if not name.startswith("ANIMAWAKE_")},
                start_new_session=True,
                creationflags=CREATE_NO_WINDOW,
            )
        except OSError:
            raise LlmError(request.stage, LlmErrorCode.UNREACHABLE) from None
        assert process.stdin and process.stdout
        try:
            process.stdin.write(f"{request.system_prompt}\n\n{request.user_prompt}\n".encode())
            process.stdin.close()
            output = b""
            while chunk := await process.stdout.read(MAX_COMMAND_OUTPUT_BYTES):
                output += chunk
                if len(output) > MAX_COMMAND_OUTPUT_BYTES:
                    return LlmReply(error_code=LlmErrorCode.TRUNCATED)
            if await process.wait():
                raise LlmError(request.stage, LlmErrorCode.COMMAND_FAILED)
            return LlmReply(output.decode(errors="replace"))
        finally:
            _kill_process_tree(process)
            with contextlib.suppress(TimeoutError):  # a child that left the process group can hold the pipe open
                await asyncio.wait_for(process.communicate(), PIPE_CLOSE_TIMEOUT_SECONDS)


def _kill_process_tree(process: asyncio.subprocess.Process) -> None:
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    elif process.returncode is None:
        command = ["taskkill", "/F", "/T", "/PID", str(process.pid)]
        subprocess.run(command, capture_output=True, check=False, creationflags=CREATE_NO_WINDOW)
