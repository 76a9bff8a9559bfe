"""Triggers and cancels dreams on the server, and syncs before a dream."""

import time
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import quote

from animawake.device.http_client import ServerUnreachableError
from animawake.device.server_link import BRIEF_TIMEOUT_SECONDS, ServerLink
from animawake.dream.runs import Dream
from animawake.errors import AnimawakeError

SYNC_TIME_LIMIT_SECONDS = 2  # before and after a request


def trigger_remote_dream(link: ServerLink, entity_name: str) -> Dream:
    link.sync_entities(time_limit_seconds=SYNC_TIME_LIMIT_SECONDS)  # so that the dream reads what was just stored
    return _post_and_sync(link, f"/entities/{quote(entity_name, safe='')}/dreams")


def cancel_remote_dream(link: ServerLink, dream_id: str) -> Dream:
    return _post_and_sync(link, f"/dreams/{dream_id}/cancel")


def try_brief_sync(link: ServerLink, retry_delays_seconds: Sequence[float] = ()) -> None:
    """Sync, retrying while the server is unreachable. A failure isn't raised, but `link.sync_status` records it."""
    if not link.get_unsent_counts():
        return
    for delay_seconds in (*retry_delays_seconds, 0):
        try:
            link.sync_entities(time_limit_seconds=BRIEF_TIMEOUT_SECONDS)
        except ServerUnreachableError:
            time.sleep(delay_seconds)
        except AnimawakeError:
            return
        else:
            return


def _post_and_sync(link: ServerLink, path: str) -> Dream:
    dream = link.get_client().send_request("POST", path, Dream, timeout_seconds=BRIEF_TIMEOUT_SECONDS)
    with suppress(AnimawakeError):
        link.sync_entities(time_limit_seconds=SYNC_TIME_LIMIT_SECONDS)
    return dream
