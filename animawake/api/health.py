"""Health checks of this device. Each returns a status sentence, or raises the error that a user would meet later."""

import shutil
import sys
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial
from typing import Annotated

from pydantic import Field
from pydantic.dataclasses import dataclass

from animawake import clock, credentials
from animawake.api.entity import Entity
from animawake.api.workspace import Animawake
from animawake.device.schedule import get_next_dream_time
from animawake.dream.runs import DreamStatus
from animawake.errors import AnimawakeError, NotFoundError, Problem, RemedyAction, UnavailableError, format_period
from animawake.memory.stored_secrets.scanning import scan_incrementally
from animawake.store import backups

MAX_TIME_WITHOUT_DREAM = timedelta(days=3)
MIN_FREE_DISK_BYTES = 500 * 2**20
MAX_SCANNED_MEMORIES = 10_000  # for secrets, per entity and per run
MAX_CHECKED_DREAMS = 100

type HealthCheck = Callable[[], str | Problem]  # a returned `Problem` is a hint, and the check still passes


@dataclass(frozen=True)
class HealthCheckResult:
    name: str
    ok: bool
    detail: str
    remedy: str | None = None
    problem: Annotated[Problem | None, Field(exclude=True)] = None  # for the window; not serialized

    @classmethod
    def from_error(cls, name: str, error: AnimawakeError) -> HealthCheckResult:
        problem = error.problem
        remedy = format_period(problem.remedy[0].upper() + problem.remedy[1:]) if problem.remedy else None
        return cls(name, False, format_period(problem.cause), remedy, problem)


def list_health_checks(workspace: Animawake) -> Iterator[tuple[str, HealthCheck]]:
    """Yield each check with the name under which it is reported."""
    yield "store", partial(_check_store, workspace)
    yield "backups", partial(_check_backups, workspace)
    yield "secrets", partial(_check_secrets, workspace)
    yield "model", partial(_check_embedder, workspace)
    yield "judge", _check_nli_model
    yield "language model", partial(_check_llm, workspace)
    yield "keyring", partial(_check_keyring, workspace)
    yield "server", partial(_check_server, workspace)
    yield "schedule", partial(_check_schedule, workspace)
    for entity in workspace.list_entities():
        yield f"dreams of {entity.name}", partial(_check_dreams, entity)
        for source in entity.sources.list():
            yield f"source {source.name}", partial(_check_source, entity, source.name)


def _check_store(workspace: Animawake) -> str:
    store_path = workspace.home.store_path
    data_directory = workspace.home.data_directory
    if not backups.is_valid_store(store_path):
        raise workspace.store.create_corruption_error()
    file_status = store_path.stat()
    if sys.platform != "win32" and file_status.st_mode & 0o077:
        raise UnavailableError(
            f"Other users may be able to read {store_path}", f"run `chmod -R go= '{data_directory}'`"
        )
    if shutil.disk_usage(data_directory).free < max(MIN_FREE_DISK_BYTES, file_status.st_size):
        raise UnavailableError(f"The disk of {data_directory} is nearly full", "free some space")
    return f"{store_path} is sound ({file_status.st_size / 1e6:,.1f} MB)."


def _check_backups(workspace: Animawake) -> str:
    backup_paths = backups.list_backups(workspace.home.store_path)
    if not backup_paths:
        return "None yet: the first dream makes one."
    latest_path = backup_paths[0]
    if not backups.is_valid_store(latest_path):
        raise UnavailableError(
            f"The latest backup, {latest_path}, is damaged", "run `animawake backup`", action=RemedyAction.CHECK_HEALTH
        )
    return f"{len(backup_paths)} kept, the latest from {clock.format_date(backups.get_backup_time(latest_path))}."


def _check_secrets(workspace: Animawake) -> str | Problem:
    results = {
        entity.name: scan_incrementally(entity.entity_context.entity_store, MAX_SCANNED_MEMORIES)
        for entity in workspace.list_entities(archived=True)
    }
    if entity_names := [name for name, result in results.items() if result]:
        raise UnavailableError(
            f"Passwords, keys or tokens are stored in the memory of {', '.join(entity_names)}",
            "run `animawake secrets erase`, which lists them and asks first",
            action=RemedyAction.CHECK_HEALTH,
        )
    if all(result.is_complete for result in results.values()):
        return "None was found in the store."
    return Problem(
        "None was found in the memories checked so far",
        "run `animawake secrets scan` to check them all",
        RemedyAction.CHECK_HEALTH,
    )


def _check_embedder(workspace: Animawake) -> str:
    from animawake.models import embedder

    model_name = workspace.settings.models.embedder
    embedder.load_embedder(model_name, download=False).embed_texts(["A test."])
    return f"{model_name} works."


def _check_nli_model() -> str:
    from animawake.models import nli

    if not nli.is_downloaded():
        return "The first dream that compares two memories will download it."
    nli.load_nli_model()
    return f"{nli.MODEL_NAME} works."


def _check_llm(workspace: Animawake) -> str:
    status = workspace.llm.get_status()
    if status.settings.engine == "none":
        return "None is set, and none is needed."
    return f"It answered a made-up question in {workspace.llm.test_connection().seconds} s. {status.notice}"


def _check_keyring(workspace: Animawake) -> str:
    import keyring

    credentials.read_secret(workspace.home, "doctor", "ANIMAWAKE_TOKEN")  # raises if the keyring is locked
    if keyring.get_keyring().priority > 0:
        return f"Tokens and keys are kept in {keyring.get_keyring().name}."
    return "There is none, so tokens and keys can only come from environment variables."


def _check_server(workspace: Animawake) -> str:
    status = workspace.server.get_status()
    if not status:
        return "None is linked, and none is needed."
    workspace.server.list_entities()  # raises if the server is unreachable, or rejects the token
    return f"{status.url} answers, and takes the token. Changes still to send: {status.unsent:,}."


def _check_schedule(workspace: Animawake) -> str:
    if not workspace.list_entities():
        raise NotFoundError(
            "There is no entity yet",
            "run `animawake connect`, or `animawake entity create NAME`",
            action=RemedyAction.CONNECT_AGENT,
        )
    if not workspace.device.get_deployment_times():
        raise NotFoundError(
            "No entity is deployed here, so none dreams",
            "run `animawake entity deploy NAME`",
            action=RemedyAction.DEPLOY_ENTITY,
        )
    due_at = get_next_dream_time(clock.now(), workspace.settings.dream.at).astimezone()
    return f"The next dream is due on {clock.format_date(due_at)} at {due_at:%H:%M}."


def _check_dreams(entity: Entity) -> str | Problem:
    entity_store = entity.entity_context.entity_store
    dreams = entity.dreams.list(limit=MAX_CHECKED_DREAMS)
    if entity_store.is_paused():
        return Problem("They are paused", "`animawake dream resume` lets them go on", RemedyAction.RESUME_DREAMING)
    if any(dream.requested_at > clock.get_max_valid_time() for dream in dreams):
        raise UnavailableError(
            "A dream is dated in the future", "check the clock of this machine, and of any other device"
        )
    latest = next((dream for dream in dreams if dream.finished_at and dream.status != DreamStatus.MISSED_STALE), None)
    if latest and latest.has_failed:
        raise UnavailableError(
            "The latest dream did not complete",
            f"`animawake dream show {latest.id[:8]}` says why",
            action=RemedyAction.INSPECT_DREAMS,
        )
    succeeded_at = next((dream.finished_at for dream in dreams if dream.has_succeeded), None)
    deployed_at = entity_store.get_deployed_at()
    if deployed_at and clock.now() - max(deployed_at, succeeded_at or deployed_at) > MAX_TIME_WITHOUT_DREAM:
        raise UnavailableError(
            f"None has completed since {clock.format_date(succeeded_at or deployed_at)}",
            "run `animawake run --once`, and keep the tray app or a connected agent running",
            action=RemedyAction.INSPECT_DREAMS,
        )
    if succeeded_at:
        return f"The latest completed on {clock.format_date(succeeded_at)}."
    return "There has been none yet."


def _check_source(entity: Entity, source_name: str) -> str:
    [result] = entity.sources.check_sources(source_name)
    if problem := result.problem_detail:
        raise UnavailableError(problem.cause, problem.remedy, action=problem.action)
    return f"{result.where} can be read."
