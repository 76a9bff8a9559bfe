"""`animawake secrets`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from animawake.cli.context import open_workspace
from animawake.cli.options import JsonOption, YesOption, create_command_group
from animawake.cli.output import confirm_action, print_result
from animawake.errors import InvalidInputError
from animawake.text.formatting import format_counter

if TYPE_CHECKING:
    from animawake.api.stored_secrets import StoredSecret

app = create_command_group("Find and erase passwords, keys and tokens that are already stored.")

EntityFilter = Annotated[str | None, typer.Option("--entity", "-e", metavar="NAME", help="Only this entity.")]
_NO_SECRETS_MESSAGE = "No stored secret was found."


@app.command("scan")
def scan_secrets(entity_name: EntityFilter = None, as_json: JsonOption = False) -> None:
    """List what holds a secret, as it would read after `erase`. The secrets are never printed."""
    with open_workspace() as workspace:
        secrets = workspace.secrets.scan(entity_name)
    summary = f"Found secrets in {format_counter(len(secrets), 'items')}; `animawake secrets erase` erases them."
    print_result(
        secrets, as_json, lambda _: f"{_format_secrets(secrets)}\n{summary}" if secrets else _NO_SECRETS_MESSAGE
    )


@app.command("erase")
def erase_secrets(
    ids: Annotated[list[str] | None, typer.Argument(help="Ids from `scan`; all of them if none is given.")] = None,
    assume_yes: YesOption = False,
    entity_name: EntityFilter = None,
    as_json: JsonOption = False,
) -> None:
    """Erase the secrets from the store, its backups and synced stores, and keep the rest of each memory."""
    from animawake.api.stored_secrets import select_secrets

    with open_workspace() as workspace:
        if not assume_yes:
            secrets = workspace.secrets.scan(entity_name)
            if ids:
                secrets = select_secrets(secrets, ids)
            if secrets:
                print(_format_secrets(secrets), file=sys.stderr)
                if not confirm_action("Erase these secrets for good?"):
                    raise InvalidInputError("Nothing was erased", "since it can't be undone, add --yes")
            ids = [secret.id for secret in secrets]
        erased_secrets = workspace.secrets.erase(entity_name, ids)
    item_count = format_counter(len(erased_secrets), "items")
    summary = f"Erased the secrets in {item_count}. Change them too: earlier exports still hold them."
    print_result(erased_secrets, as_json, lambda _: summary if erased_secrets else _NO_SECRETS_MESSAGE)


def _format_secrets(secrets: list[StoredSecret]) -> str:
    return "\n".join(
        f"{secret.id[:8]:8}  {secret.entity}  {secret.kind} ({', '.join(secret.fields)})  {secret.excerpt}".rstrip()
        for secret in secrets
    )
