"""A server's access tokens. Only their hashes are stored."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from animawake import clock
from animawake.errors import InvalidInputError, NotFoundError
from animawake.memory.audiences import normalize_audience
from animawake.server import queries
from animawake.server.queries import StoredToken
from animawake.store.store import LOCAL_WORKSPACE, Store, is_valid_name
from animawake.sync.protocol import TokenAccess

SECRET_PREFIX = "aw_"
TOKEN_ID_LENGTH = 12


class Token(TokenAccess):
    id: str  # a prefix of the secret's hash
    label: str | None
    created_at: datetime


class NewToken(Token):
    token: str  # the secret, which is available only at creation


@dataclass(frozen=True)
class TokenStore:
    store: Store

    def create_token(
        self,
        workspace: str,
        *,
        entity: str | None = None,
        audience: str | None = None,
        agent: bool = False,
        label: str | None = None,
    ) -> NewToken:
        """Create a token, and thereby its workspace. One limited to an `entity` or an `audience` is an agent's."""
        workspace = workspace.casefold()
        _validate_name("workspace", workspace)
        if entity is not None:
            _validate_name("entity", entity)
        if workspace == LOCAL_WORKSPACE:
            raise InvalidInputError(
                f"`{LOCAL_WORKSPACE}` is what a device calls its own workspace", "choose another name"
            )
        secret = SECRET_PREFIX + secrets.token_urlsafe(32)
        stored_token = StoredToken(
            hash=_hash_secret(secret),
            workspace=workspace,
            entity=entity,
            agent=bool(agent or entity or audience),
            audience=None if audience is None else normalize_audience(audience),
            label=label,
            created_at=clock.now(),
        )
        queries.insert_tokens(self.store, [stored_token])
        return NewToken(**dict(_build_token(stored_token)), token=secret)

    def find_token(self, secret: str) -> Token | None:
        stored_token = queries.find_token(self.store, _hash_secret(secret))
        return _build_token(stored_token) if stored_token else None

    def list_tokens(self, workspace: str | None = None) -> list[Token]:
        stored_tokens = queries.list_tokens(self.store, workspace.casefold() if workspace else None)
        return [_build_token(stored_token) for stored_token in stored_tokens]

    def revoke_token(self, id_or_secret: str) -> Token:
        """Delete the token, with immediate effect."""
        value = id_or_secret.strip()
        token_id = _hash_secret(value)[:TOKEN_ID_LENGTH] if value.startswith(SECRET_PREFIX) else value.lower()
        token = next((token for token in self.list_tokens() if token.id == token_id), None)
        if not token:  # the message omits the value, which may be a mistyped secret
            raise NotFoundError("There is no such token", "`animawake server token list` shows their ids")
        queries.delete_token(self.store, token.id)
        if self.store.path:
            directory = _get_revocation_directory(self.store.path)
            directory.mkdir(mode=0o700, exist_ok=True)
            (directory / token.id).touch(0o600)
        return token

    def replace_tokens(self, source_store: Store) -> None:
        """Replace this store's tokens with those of `source_store`."""
        with self.store.begin_transaction():
            queries.delete_all_tokens(self.store)
            queries.insert_tokens(self.store, queries.list_tokens(source_store))

    def delete_revoked_tokens(self, store_path: Path) -> None:
        """Delete the tokens that were ever revoked in the store at `store_path`, which may be damaged."""
        for token in self.list_tokens():
            if (_get_revocation_directory(store_path) / token.id).exists():
                queries.delete_token(self.store, token.id)


def _validate_name(parameter: str, name: str) -> None:
    if not is_valid_name(name):
        raise InvalidInputError(
            f"The {parameter} name {name[:70]!r} is invalid",
            "use 1 to 64 letters, digits, dots, dashes or underscores, such as `home`",
        )


def _build_token(stored_token: StoredToken) -> Token:
    return Token(id=stored_token.hash[:TOKEN_ID_LENGTH], **stored_token._asdict())


def _get_revocation_directory(store_path: Path) -> Path:
    """Return the directory with an empty file for each revoked token's id. It survives damage to the store."""
    return store_path.with_name(f"{store_path.stem}-revoked")


def _hash_secret(secret: str) -> str:
    """A secret has 256 random bits, so a fast hash is as safe as a slow one."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
