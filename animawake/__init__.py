"""Lasting memory for AI agents, which gets better while its owner sleeps."""

from typing import TYPE_CHECKING

from animawake.errors import AnimawakeError

if TYPE_CHECKING:
    from animawake.api.workspace import Animawake

__all__ = ["Animawake", "AnimawakeError"]
__version__ = "0.1.0"


def __getattr__(name: str) -> type[Animawake]:
    """Export `Animawake` lazily, so that `--help` and the hooks don't import the store."""
    if name != "Animawake":
        raise AttributeError(f"module 'animawake' has no attribute {name!r}")
    from animawake.api.workspace import Animawake

    return Animawake
