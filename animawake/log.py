"""The log file. It contains counts and ids, never memory text."""

import logging
import traceback
from contextlib import suppress

from animawake.paths import AppPaths
from animawake.text.sanitization import sanitize_text

LOG_FILE_NAME = "animawake.log"
MAX_LOG_BYTES = 1_000_000


class _SanitizingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return sanitize_text(super().format(record))


def configure_logging(home: AppPaths) -> None:
    """Send the log to its file. Several processes append to that, so it is rotated only when one starts."""
    path = home.get_data_path(LOG_FILE_NAME)
    logger = logging.getLogger("animawake")
    with suppress(OSError):  # Windows won't move a file that another process has open
        if path.stat().st_size > MAX_LOG_BYTES:
            path.replace(path.with_suffix(".log.1"))
    with suppress(OSError):
        path.touch(0o600)
        handler = logging.FileHandler(path, encoding="utf-8", delay=True)
        handler.setFormatter(_SanitizingFormatter("%(asctime)s %(process)d %(levelname)s %(message)s"))
        logger.handlers = [handler]
        logger.propagate = False
        logger.setLevel(logging.INFO)


def log_unexpected_error(operation: str, error: BaseException) -> None:
    """Log the type and traceback of `error`, but not its message, which may quote a memory."""
    stack_trace = "".join(traceback.format_tb(error.__traceback__))
    logging.getLogger("animawake").error("%s raised %s\n%s", operation, type(error).__name__, stack_trace)
