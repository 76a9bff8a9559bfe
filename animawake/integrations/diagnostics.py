"""Runs the health checks of this device and of its clients' configuration."""

import shutil
from collections.abc import Iterator
from functools import partial

from animawake.api.health import HealthCheck, HealthCheckResult, list_health_checks
from animawake.api.workspace import Animawake
from animawake.errors import AnimawakeError, NotFoundError, Problem, RemedyAction
from animawake.integrations.client_config import read_connection
from animawake.integrations.clients import McpClient, list_installed_clients
from animawake.paths import AppPaths
from animawake.settings import load_settings


def run_diagnostics(home: AppPaths) -> list[HealthCheckResult]:
    """Open the workspace at `home`, since that may be what fails, and run each check. Some wait for the network."""
    try:
        load_settings(home)
    except AnimawakeError as error:
        return [HealthCheckResult.from_error("settings", error)]
    results = []
    try:
        with Animawake(home.get_environment().get("ANIMAWAKE_HOME")) as workspace:
            for name, check in _list_checks(workspace):
                results.append(_run_check(name, check))
    except AnimawakeError as error:
        results.append(HealthCheckResult.from_error("store", error))
    return list(dict.fromkeys(results))  # a damaged store can fail both its own check and the listing of checks


def _run_check(name: str, check: HealthCheck) -> HealthCheckResult:
    try:
        status = check()
    except AnimawakeError as error:
        return HealthCheckResult.from_error(name, error)
    return HealthCheckResult(name, True, str(status), problem=status if isinstance(status, Problem) else None)


def _list_checks(workspace: Animawake) -> Iterator[tuple[str, HealthCheck]]:
    yield from list_health_checks(workspace)
    installed_clients = list_installed_clients()
    for client in installed_clients:
        yield client.title, partial(_check_client, workspace, client)
    if not installed_clients:
        hint = Problem("None was found", "`animawake connect CLIENT` sets one up", RemedyAction.CONNECT_AGENT)
        yield "clients", lambda: hint


def _check_client(workspace: Animawake, client: McpClient) -> str | Problem:
    command = f"`animawake connect {client.name}`"
    connection = read_connection(client)
    if not connection:
        return Problem("It is not connected", f"{command} would do that", RemedyAction.CONNECT_AGENT)
    if not shutil.which(connection.program):
        raise NotFoundError(
            f"It starts {connection.program}, which is gone", f"run {command}", action=RemedyAction.CONNECT_AGENT
        )
    if connection.home != workspace.home.get_environment().get("ANIMAWAKE_HOME"):
        return f"It is connected to another home: {connection.home or 'the default one'}."
    try:
        entity = workspace.entity(connection.entity)
    except AnimawakeError:
        raise NotFoundError(
            "It names no entity that is here", f"run {command} with --entity", action=RemedyAction.CONNECT_AGENT
        ) from None
    hooks_suffix = ", with hooks" if connection.hooks else ""
    capture_suffix = ", capturing transcripts" if connection.capture else ""
    return f"It is connected to {entity.name}{hooks_suffix}{capture_suffix}."
