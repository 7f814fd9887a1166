"""The command line. Each command is a thin call to the library, imported only when it runs."""

import gc
import os
import signal
import sys
import threading

from es_dedup.errors import DedupError

_GRACE_SECONDS = 2.0  # for cleaning up after Ctrl-C


def main() -> None:
    # NumPy's own threads would only compete with ours, and take time to start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Documents hold no cycles, and the collector would walk them all again and again.
    gc.set_threshold(200_000, 20, 50)
    signal.signal(signal.SIGINT, _interrupt)
    signal.signal(signal.SIGTERM, _interrupt)
    from .commands import app

    try:
        app(prog_name="es-dedup")
    except DedupError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError:
        _fail("out of memory")


def _fail(message: str) -> None:
    from .display import printable

    sys.exit(f"Error: {printable(message)}")


def _interrupt(number: int, _: object) -> None:
    """Unwind, but do not wait long for a thread that is held up by a server or a pipe."""
    deadline = threading.Timer(_GRACE_SECONDS, os._exit, [128 + number])
    deadline.daemon = True
    deadline.start()
    raise KeyboardInterrupt
