"""The endpoint that receives memory text, and its API key."""

from urllib.parse import urlsplit

from animawake import credentials, urls
from animawake.errors import InvalidInputError, RemedyAction
from animawake.paths import AppPaths
from animawake.settings import LlmSettings

API_KEY_VARIABLE = "ANIMAWAKE_LLM_KEY"
HTTP_ENGINES = ("openai", "anthropic")
DEFAULT_ANTHROPIC_URL = "https://api.anthropic.com"


def validate_endpoint(config: LlmSettings) -> None:
    """Raise InvalidInputError unless `config` determines where text is sent.

    No message quotes `config.url`, which may hold a credential.
    """
    if config.engine == "command" and not config.command:
        raise InvalidInputError(
            "The `command` engine needs a program, but `llm.command` is empty",
            "name one with `animawake llm set command --command`",
            action=RemedyAction.CONFIGURE_MODELS,
        )
    if config.engine not in HTTP_ENGINES:
        return
    if not config.model:
        raise InvalidInputError(
            "The language model has no name: `llm.model` is empty",
            "give one with `animawake llm set --model`",
            action=RemedyAction.CONFIGURE_MODELS,
        )
    url_parts = urls.parse_url(get_base_url(config))
    if not url_parts or url_parts.scheme not in ("http", "https"):
        raise InvalidInputError(
            "The language model needs an address in `llm.url`, such as http://localhost:11434/v1",
            "give it with `--url`",
        )
    if url_parts.username or url_parts.query:
        raise InvalidInputError(
            "The language model's address in `llm.url` may hold no login or query", "give a key with `--key` instead"
        )


def get_base_url(config: LlmSettings) -> str:
    """Return `config.url` without the operation's path, which providers often show and their clients append."""
    url = config.url.strip().rstrip("/")
    if config.engine == "anthropic":
        return url.removesuffix("/messages").removesuffix("/v1") or DEFAULT_ANTHROPIC_URL
    return url.removesuffix("/chat/completions")


def get_hostname(config: LlmSettings) -> str:
    return urlsplit(get_base_url(config)).hostname or ""


def is_local(config: LlmSettings) -> bool:
    return urls.is_loopback(get_base_url(config))


def format_privacy_notice(config: LlmSettings) -> str:
    if config.engine == "none":
        return "No language model is set, so no memory text is sent to one."
    if config.engine == "command":
        return f"Memory text is sent to the program {''.join(config.command[:1])}, and to wherever that sends it."
    base_url = get_base_url(config)
    if is_local(config):
        return f"Memory text is sent to {base_url}, on this machine, and to wherever that server sends it."
    warning = ", unencrypted" if urlsplit(base_url).scheme == "http" else ""
    return f"Memory text leaves this machine: it is sent to {base_url}{warning}."


def read_api_key(home: AppPaths, config: LlmSettings) -> str | None:
    if config.engine not in HTTP_ENGINES:
        return None
    return credentials.read_secret(home, _get_secret_name(config), API_KEY_VARIABLE)


def store_api_key(home: AppPaths, config: LlmSettings, api_key: str) -> None:
    """Store `api_key` in the keyring, or delete the stored key if `api_key` is empty."""
    if config.engine not in HTTP_ENGINES:
        if api_key:
            raise InvalidInputError(
                f"Only the `openai` and `anthropic` engines take a key, and `llm.engine` is `{config.engine}`",
                "choose one of them, or omit the key",
            )
    elif not (api_key := api_key.strip()):
        credentials.delete_secret(home, _get_secret_name(config), "No setting was changed")
    elif not (api_key.isascii() and api_key.isprintable()):
        raise InvalidInputError("The key has characters outside printable ASCII", "copy it from the provider again")
    else:
        credentials.store_secret(home, _get_secret_name(config), API_KEY_VARIABLE, api_key)


def _get_secret_name(config: LlmSettings) -> str:
    """Return a name per origin, so that changing `config.url` never sends one provider's key to another."""
    url_parts = urlsplit(get_base_url(config))
    return f"language model key at {url_parts.scheme}://{url_parts.netloc}"
