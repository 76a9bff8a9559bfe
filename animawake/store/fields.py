"""The keys that the store itself reads, or that several features share. A feature declares its other keys itself."""

from typing import NotRequired, TypedDict

from animawake.store.keys import DetailKey, LocalKey, StateKey


class StatusAssertionData(TypedDict):
    """`merge.StatusAssertion` as JSON."""

    status: str
    successor: str | None
    at: str
    actor: str
    twins: list[str]
    undo: NotRequired[bool]  # an undo archived the memory


class SyncStateData(TypedDict):
    """How far an entity on a device has synced with the server."""

    server: str
    sent: int
    pulled: int
    seen: dict[str, int] | None


class ProgressData(TypedDict):
    dream: str
    step: str
    done: int
    total: int


# Fields of a memory
MEMORY_STATUS_FIELD = StateKey[StatusAssertionData]("status")
PINNED_FIELD = StateKey[bool]("pinned")
ACCEPTED_FIELD = StateKey[bool]("accepted")  # a person accepted its outside text
SALIENCE_FIELD = StateKey[float]("salience")
TAG_FIELD = StateKey[bool]("tag")  # suffix: the tag
CONFLICT_FIELD = StateKey[bool]("conflict")  # suffix: the id of the conflicting memory
EVIDENCE_FIELD = StateKey[bool]("evidence")  # suffix: the id of the supporting memory

# Fields of a record
RECORD_STATUS_FIELD = StateKey[str]("status")
DESCRIPTION_FIELD = StateKey[str]("description")  # of the entity record
PAUSED_FIELD = StateKey[bool]("paused")  # of the entity record

AUDIENCE_DETAIL = DetailKey[str]("audience")  # comma-separated
PLAIN_TEXT_DETAIL = DetailKey[str]("plain")  # what a dream would have written with no language model
NOTE_SOURCE_DETAIL = DetailKey[str]("source")  # the name of the notes source
NOTE_PATH_DETAIL = DetailKey[str]("file")

SYNC_STATE_KEY = LocalKey[SyncStateData]("shared")  # set only while the entity syncs
PROGRESS_KEY = LocalKey[ProgressData]("progress")
