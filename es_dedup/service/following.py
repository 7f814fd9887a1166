"""Keeping the index up to date with the source, beside the searches."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from es_dedup.existing.attachment import Report, follow
from es_dedup.index.api import DedupIndex

_INTERVAL = 2.0  # seconds between passes
_FAREWELL = 4.0  # seconds for a pass to end; the next writer finishes one that is cut short

_log = logging.getLogger("es_dedup.service")


@contextmanager
def following(index: DedupIndex, source: str) -> Iterator[None]:
    """A fault in the first pass, such as a wrong field, is raised. Later ones are outlasted."""
    stopping = threading.Event()

    def passes() -> Iterator[Report]:
        return follow(
            index, source, interval=0, on_reject=lambda bad: _log.warning("%s", bad.message)
        )

    def keep_up(reports: Iterator[Report]) -> None:
        while not stopping.wait(_INTERVAL):
            try:
                next(reports)
            except Exception as error:
                _log.warning("following %s failed, and starts again: %s", source, error)
                reports = passes()

    next(first := passes())
    thread = threading.Thread(target=keep_up, args=[first], daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join(_FAREWELL)
