"""Work on further cores where it is plain Python, which threads cannot share out."""

import gc
import mmap
import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, NoReturn, TypeVar

T = TypeVar("T")


def can_fork() -> bool:
    """A fork copies no other thread, so a lock that one of them holds would never be released."""
    is_alone = threading.active_count() == 1
    return sys.platform == "linux" and is_alone and not multiprocessing.current_process().daemon


@contextmanager
def in_forks(work: Callable[[int], T], tasks: int, forks: int) -> Iterator[Iterator[T | None]]:
    """Run `work` for each number below `tasks` in copies of this process. Gives results in order.

    Once a copy has failed, results are None, so use this only for work that can be done again.
    """
    taken, parent = mmap.mmap(-1, tasks), os.getpid()

    def run(sender: "Connection[Any, Any]") -> None:
        # Two copies may take one task, which wastes only time. A lock could be left held.
        task = 0
        while os.getppid() == parent and (task := taken.find(b"\0", task)) >= 0:
            taken[task] = 1
            sender.send((task, work(task)))
        sender.send(None)

    def results(receivers: list[Any]) -> Iterator[T | None]:
        done: dict[int, T] = {}
        for task in range(tasks):
            try:
                while receivers and task not in done:
                    ready: list[Any] = wait(receivers)
                    for receiver in ready:
                        if message := receiver.recv():
                            done.update([message])
                        else:
                            receivers.remove(receiver)
            except (EOFError, OSError):
                receivers.clear()
            yield done.pop(task, None)

    with taken, ExitStack() as stack:
        yield results([stack.enter_context(_fork(run)) for _ in range(forks)])


@contextmanager
def _fork(run: Callable[[Any], None]) -> Iterator[Any]:
    """Call `run` in a copy, with the sending end of a pipe. Gives the other end."""
    import fcntl

    receiver, sender = Pipe(duplex=False)
    with suppress(OSError):  # so that the copy seldom waits for the parent to read
        fcntl.fcntl(sender, fcntl.F_SETPIPE_SZ, 1 << 20)
    process = 0
    try:
        # Python warns of threads, such as BLAS's and a reader's, of which the copy needs nothing.
        quiet = warnings.catch_warnings(action="ignore", category=DeprecationWarning)
        with sender, _signals_put_off(), quiet, suppress(OSError):
            # Not a `Process`: that closes standard input, whose lock a reader may be holding.
            if not (process := os.fork()):
                _live(run, sender, receiver)
        yield receiver
    finally:
        receiver.close()
        if process:
            with suppress(ProcessLookupError, ChildProcessError):  # where SIGCHLD is ignored
                os.kill(process, signal.SIGKILL)
                os.waitpid(process, 0)


def _live(run: Callable[[Any], None], sender: Any, receiver: Any) -> NoReturn:
    """The whole life of a copy. It says nothing, and cleans up nothing of its parent's."""

    def quietly() -> None:
        with suppress(BaseException):
            run(sender)

    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends it
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        receiver.close()
        gc.freeze()
        # A new thread gets a heap of its own. Filling gaps in the parent's would copy its pages.
        thread = threading.Thread(target=quietly)
        thread.start()
        thread.join()
    finally:
        os._exit(0)


@contextmanager
def _signals_put_off() -> Iterator[None]:
    """Python runs hooks around a fork and ignores their exceptions, a `KeyboardInterrupt` too."""
    given = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    handlers = {int(number): handler for number, handler in given.items() if callable(handler)}
    caught: list[int] = []
    for number in handlers:
        signal.signal(number, lambda number, _: caught.append(number))
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for number in caught:
            handlers[number](number, None)
