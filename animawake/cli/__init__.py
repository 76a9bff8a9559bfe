"""The command line. Its modules import the rest of the product inside their commands, so that it starts fast."""

import gc
import os
import sys
import threading
from contextlib import suppress

from animawake.cli.streams import INTERRUPTED_EXIT_CODE, sanitize_standard_streams
from animawake.errors import AnimawakeError, format_os_error
from animawake.text.decoding import validate_text
from animawake.text.sanitization import sanitize_text


def main() -> None:
    gc.set_threshold(50_000)  # at the default threshold, collection takes a tenth of start-up and of a large import
    previous_hook = threading.excepthook
    threading.excepthook = _report_thread_error
    try:
        with sanitize_standard_streams():
            from animawake.cli.app import app

            for number, argument in enumerate(sys.argv[1:], 1):
                if not os.path.exists(argument):  # noqa: PTH110 - a file's name may be any bytes
                    validate_text(argument, f"Argument {number}")
            # On Windows, Typer expands wildcards, `~` and %VARIABLES% in every argument, which would rewrite a memory.
            takes_paths = sys.argv[1:2] in (["import"], ["export"], ["restore"])
            app(prog_name="animawake", windows_expand_args=takes_paths)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED_EXIT_CODE)
    except BrokenPipeError:  # the reader has exited, as `head` does
        sys.exit(1)
    except Exception as error:
        sys.exit(sanitize_text(_format_error(error)))
    finally:
        threading.excepthook = previous_hook


def _report_thread_error(arguments: threading.ExceptHookArgs) -> None:
    if isinstance(arguments.exc_value, Exception):
        print(_format_error(arguments.exc_value), file=sys.stderr)


def _format_error(error: Exception) -> str:
    """Return one sentence. An unexpected error is logged, and its message is omitted, since it may quote a memory."""
    from animawake import log
    from animawake.paths import AppPaths

    if isinstance(error, AnimawakeError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return format_os_error(error)
    summary = f"animawake failed with an unexpected {type(error).__name__}"
    with suppress(AnimawakeError, OSError, RuntimeError):  # RuntimeError: the user has no home directory
        home = AppPaths.from_environment()
        log.configure_logging(home)
        log.log_unexpected_error("A command", error)
        return f"{summary}; report it with the last entry of {home.get_data_path(log.LOG_FILE_NAME)}."
    return f"{summary}, and can't write its log; check the data directory and ANIMAWAKE_HOME."
