"""Judging on further cores. It is plain Python, which threads cannot share out."""

import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

T = TypeVar("T")


def can_fork() -> bool:
    """A fork copies no other thread, so a lock that one of them holds would never be released."""
    is_alone = threading.active_count() == 1
    return sys.platform == "linux" and is_alone and not multiprocessing.current_process().daemon


@contextmanager
def in_fork(work: Callable[[], Iterable[T]]) -> Iterator[Callable[[], list[T]]]:
    """Run `work` in a copy of this process. Gives a function that waits for its items.

    The list is empty if the copy fails, so use this only for work that can be done again.
    """
    context, parent = multiprocessing.get_context("fork"), os.getpid()
    receiver, sender = context.Pipe(duplex=False)

    def run() -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends it
        receiver.close()
        with suppress(Exception):
            items = []
            for item in work():
                if os.getppid() != parent:
                    return
                items.append(item)
            sender.send(items)

    def collect() -> list[T]:
        with suppress(EOFError, OSError):
            return list(receiver.recv())
        return []

    process = context.Process(target=run, daemon=True)
    # Python warns of BLAS's idle threads, which survive a fork by their own handler.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning), suppress(OSError):
        process.start()
    sender.close()
    try:
        yield collect
    finally:
        receiver.close()
        if process.pid:
            process.kill()
            process.join()
