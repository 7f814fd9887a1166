"""The command line. Each command is a thin call to the library, imported only when it runs."""

import atexit
import os
import signal
import socket
import sys
import threading
import time
from contextlib import suppress

from es_dedup.errors import DedupError, speak_of_options
from es_dedup.support.runtime import collect_seldom, on_roomy_stack
from es_dedup.support.workers import abandon_pools, allow_fork

_GRACE_SECONDS = 2.0  # for cleaning up after Ctrl-C


def main() -> None:
    # NumPy's own threads would only compete with ours, and take time to start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # it would read each package's metadata
    collect_seldom()
    # Where aiohttp is installed, opensearch-py takes 0.2 s to import a client that we never use.
    for unused in ("_extra_imports", "client"):
        sys.modules.setdefault(f"opensearchpy._async.{unused}", None)  # type: ignore[arg-type]
    _stop_on_signals()
    speak_of_options()
    allow_fork()
    try:
        on_roomy_stack(_run)
    except SystemExit as end:
        if not end.code:
            _leave_at_once()
        raise


def _run() -> None:
    from .commands import app

    # typer builds the options of every command, which only the help needs.
    chosen = [each for each in app.registered_commands if [each.name] == sys.argv[1:2]]
    if chosen:
        app.registered_commands, app.registered_groups = chosen, []
    try:
        app(prog_name="es-dedup")
    except DedupError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError:
        _fail("out of memory")


def _leave_at_once() -> None:
    """Python would take a twentieth of a second to free the objects of every module."""
    atexit._run_exitfuncs()
    with suppress(OSError, AttributeError):  # a closed stream is left to Python
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(0)


def _fail(message: str) -> None:
    from .display import printable

    sys.exit(f"Error: {printable(message)}")


def _stop_on_signals() -> None:
    """Unwind, but do not wait long for a thread that is held up by a server or a pipe."""
    # No handler runs while the main thread is in a long call, but Python writes here at once.
    heard, told = socket.socketpair()
    told.setblocking(False)
    signal.set_wakeup_fd(told.detach())

    def watch() -> None:
        while (number := heard.recv(1)[0]) not in (signal.SIGINT, signal.SIGTERM):
            pass
        time.sleep(_GRACE_SECONDS)
        (cleaning := threading.Thread(target=abandon_pools, daemon=True)).start()
        cleaning.join(_GRACE_SECONDS)
        os._exit(128 + number)

    threading.Thread(target=watch, daemon=True).start()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
