"""Secrets are stored in the OS keyring, never in this program's files.

Backends raise more than `KeyringError`: on Windows, an SSH session or a long secret raises `pywintypes.error`.
"""

import os

from animawake.errors import UnavailableError
from animawake.paths import AppPaths

SERVICE_NAME = "animawake"


def read_secret(home: AppPaths, name: str, environment_variable: str) -> str | None:
    """Return the secret, if any. `environment_variable` takes precedence, and works where there is no keyring."""
    if secret := os.environ.get(environment_variable):
        return secret
    import keyring.errors

    try:
        return keyring.get_password(SERVICE_NAME, _get_account_name(home, name))
    except keyring.errors.NoKeyringError:
        return None
    except Exception:
        raise UnavailableError(
            "The keyring is locked or not answering", f"unlock it, or set {environment_variable}"
        ) from None


def store_secret(home: AppPaths, name: str, environment_variable: str, secret: str) -> None:
    """Store `secret`, or raise an error that offers `environment_variable` as the alternative."""
    import keyring

    account_name = _get_account_name(home, name)
    try:
        keyring.set_password(SERVICE_NAME, account_name, secret)
        is_stored = keyring.get_password(SERVICE_NAME, account_name) == secret  # the null backend discards writes
    except Exception:
        is_stored = False
    if not is_stored:
        raise UnavailableError(
            "No unlocked keyring would keep the secret", f"unlock yours, or set {environment_variable} instead"
        )


def delete_secret(home: AppPaths, name: str, completed_action: str) -> None:
    """Call this last, so that a locked keyring blocks nothing else. The error then begins with `completed_action`."""
    import keyring.errors

    account_name = _get_account_name(home, name)
    try:
        if keyring.get_password(SERVICE_NAME, account_name) is not None:
            keyring.delete_password(SERVICE_NAME, account_name)
    except keyring.errors.NoKeyringError:
        return
    except Exception:
        raise UnavailableError(
            f"{completed_action}, but the keyring is locked or not answering and may still hold the secret",
            f"unlock it, and delete its {SERVICE_NAME} entry {account_name!r}",
        ) from None


def _get_account_name(home: AppPaths, name: str) -> str:
    return f"{name} for {home.data_directory}"
