"""The steps' local state that is also cleared from outside a dream, when a source is removed."""

from animawake.store.keys import LocalKey

CHECKPOINT_KEY = LocalKey[int]("checkpoint")  # suffix: the step, or `gaps:SOURCE`; a change log position
UNSAFE_REPAIRS_KEY = LocalKey[list[str]]("unsafe")  # suffix: the source; the ids of repairs that can't be built
SOURCE_PAUSE_KEY = LocalKey[float]("paused")  # suffix: the source; the timestamp at which its rate limit ends
