"""Keep rotating backups of the store: one per night, however many entities dream, and one per week for longer."""

from datetime import date
from pathlib import Path

from animawake import clock
from animawake.dream.context import StepContext, StepSkippedError
from animawake.dream.counters import StepCounter, StepCounters
from animawake.store import backups
from animawake.store.backups import BackupReason


def run_step(context: StepContext) -> StepCounters:
    database = context.entity_store.database
    tonight = clock.get_current_night()
    if not database.path:
        raise StepSkippedError(
            "A preview makes no backup" if context.is_preview else "PostgreSQL has backup tools of its own"
        )
    with backups.get_backup_lock(database.path):
        weekly_nights = _list_backup_nights(database.path, BackupReason.WEEKLY)
        if tonight in weekly_nights or tonight in _list_backup_nights(database.path, BackupReason.NIGHTLY):
            return {}
        has_weekly_backup = any(0 <= (tonight - night).days < 7 for night in weekly_nights)
        backups.create_backup(database.path, BackupReason.NIGHTLY if has_weekly_backup else BackupReason.WEEKLY)
    # A memory may have been forgotten during the copy, or an earlier purge may have been interrupted.
    database.purge_forgotten_text()
    return {StepCounter.BACKUP_MADE: 1}


def _list_backup_nights(store_path: Path, reason: BackupReason) -> list[date]:
    return [clock.get_night(backups.get_backup_time(path)) for path in backups.list_backups(store_path, reason)]
