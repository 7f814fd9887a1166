"""A pool of processes for tasks."""

import os
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from contextlib import nullcontext, suppress
from functools import partial
from pickle import PicklingError
from typing import Any, Protocol
from weakref import WeakSet

from es_dedup.errors import DedupError, spelled
from es_dedup.support.runtime import tune_memory
from es_dedup.support.signals import uninterrupted

_may_fork = _is_worker = False
_pools: "WeakSet[Pool]" = WeakSet()


def allow_fork() -> None:
    """For a program that runs tasks from its main thread, and knows all its others.

    Forked workers start with everything loaded."""
    global _may_fork
    _may_fork = sys.platform == "linux"


def bytes_worth_a_process() -> int:
    """A process that is not forked takes a second to start."""
    return 1 << 20 if _may_fork else 48 << 20


class Workers(Protocol):
    count: int

    def submit(self, call: Callable[[], Any]) -> Callable[[], Any]:
        """Start a task. Returns a function that waits for its result."""

    def stop(self) -> None:
        """Drop the tasks that are left."""


class Pool:
    def __init__(self, count: int, scratch: str | None) -> None:
        """If the caller is killed, the workers remove the folder `scratch`, and end."""
        self.count, self.scratch = count, scratch
        self._executor: Any = None
        _pools.add(self)

    def submit(self, call: Callable[[], Any]) -> Callable[[], Any]:
        # The first task starts the workers. One that is only half started could not be stopped.
        with uninterrupted() if _may_fork and not self._executor else nullcontext():
            self._executor = self._executor or self._start()
            return partial(_unless_broken, _unless_broken(self._executor.submit, call).result)

    def stop(self) -> None:
        executor, self._executor = self._executor, None
        if executor and _may_fork:
            for process in list(executor._processes.values()):  # `kill_workers` from Python 3.14
                process.kill()
            executor.shutdown()
        elif executor:
            executor.shutdown(kill_workers=True)

    def _start(self) -> Any:
        how: dict[str, Any] = {"initializer": _enter, "initargs": (os.getpid(), self.scratch)}
        if _may_fork:
            from concurrent.futures import ProcessPoolExecutor
            from fcntl import F_SETPIPE_SZ, fcntl
            from multiprocessing import get_context

            tune_memory()  # this process too, which may unpack for them all
            executor: Any = ProcessPoolExecutor(self.count, get_context("fork"), **how)
            # A task may carry megabytes of input, which would pass in turns of 64 KB.
            with suppress(OSError):  # over the system's limit
                fcntl(executor._call_queue._writer, F_SETPIPE_SZ, 1 << 20)
            return executor
        import loky  # unlike multiprocessing, it does not run the caller's script again

        # loky would take a method's caches for a leak, and replace the worker with a warning.
        env = {"LOKY_MAX_MEMORY_LEAK_SIZE": str(1 << 40), "OPENBLAS_NUM_THREADS": "1"}
        return loky.ProcessPoolExecutor(self.count, env=env, **how)


def abandon_pools() -> None:
    """For a program that is about to end without unwinding."""
    for pool in list(_pools):
        pool.stop()
        if pool.scratch:
            shutil.rmtree(pool.scratch, ignore_errors=True)


def _unless_broken(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except BrokenExecutor as error:
        raise DedupError(
            f"a worker process died, most likely for lack of memory. Try fewer {spelled('workers')}"
        ) from error
    except PicklingError as error:
        raise DedupError(
            f"a record cannot be sent to another process, as it does not pickle. Pass "
            f"{spelled('workers', 1)}"
        ) from error


def become_worker() -> None:
    """For a process that runs nothing but our tasks."""
    global _is_worker
    _is_worker = True
    tune_memory()


def is_worker() -> bool:
    """Then the other cores are busy, and a further thread gains nothing."""
    return _is_worker


def _enter(parent: int, scratch: str | None) -> None:
    become_worker()
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the caller's to handle
    signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        if scratch:
            shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)

    if os.name == "posix":  # on Windows a launcher may stand between the two
        threading.Thread(target=watch, daemon=True).start()
