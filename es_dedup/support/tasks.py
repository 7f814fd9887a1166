"""Running tasks: in line for a small input, in a pool of processes for a large one, or on Ray."""

import io
import logging
import os
import pickle
import shutil
import tempfile
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import suppress
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self, TypeVar

import mmh3

from es_dedup import errors
from es_dedup.errors import SettingsError, spelled
from es_dedup.support.cluster import RayCluster
from es_dedup.support.parallel import cores
from es_dedup.support.runtime import on_roomy_stack
from es_dedup.support.shelf import Shelf
from es_dedup.support.workers import Pool, Workers, bytes_worth_a_process

_HELD_BYTES = 64 << 20  # a larger stream waits on disk, even with one worker
_MOST_AHEAD = 192 << 20  # an input of this size gets every worker

log = logging.getLogger("es_dedup")


class _Weighed(Protocol):
    @property
    def weight(self) -> int:
        """About its bytes, unpacked."""

    @property
    def most_workers(self) -> int | None:
        """That its reader can keep busy."""


P = TypeVar("P", bound=_Weighed)
R = TypeVar("R")


class Tasks:
    """One run's workers and files. Leaving `with` ends the workers; `map` starts them again."""

    def __init__(
        self,
        workers: int | None = None,
        *,
        ray: str | None = None,
        work_dir: str | Path | None = None,
    ) -> None:
        self.resumed = 0  # tasks that an earlier run had finished
        self.shelf = Shelf()
        self._asked = workers
        self._workers: Workers | None = None
        if work_dir is not None:
            if "://" in str(work_dir):
                raise SettingsError(f"{spelled('work_dir')} must be on a disk, local or shared")
            os.makedirs(work_dir, 0o700, exist_ok=True)
            self.shelf = Shelf(os.path.abspath(work_dir), lasts=True)
        elif ray not in (None, "local"):
            raise SettingsError(
                f"{spelled('ray', ray)} needs {spelled('work_dir')}, a folder that all nodes share"
            )
        if ray:
            self._use_disk()
            self._workers = RayCluster(ray, workers)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._workers:
            self._workers.stop()

    @property
    def workers(self) -> int:
        return self._workers.count if self._workers else 1

    def sized(self, pieces: Iterable[P], *shared: Any, is_held: bool = False) -> Iterator[P]:
        """The same pieces, after a look at the first, by which the number of workers is chosen.

        What does not pickle, `shared` included, stays in this process. So may what `is_held`
        by the caller, as holding it costs nothing more.
        """
        rest, ahead, size, each = iter(pieces), deque[P](), 0, bytes_worth_a_process()
        most, enough = (usable := cores()), 1
        while not self._workers and size < enough and (piece := next(rest, None)) is not None:
            ahead.append(piece)
            size += piece.weight
            most = self._asked or min(usable, piece.most_workers or usable)
            enough = min(most * each, _MOST_AHEAD) if most > 1 else _HELD_BYTES
        count = most if size >= _MOST_AHEAD else min(size // each, most)
        if (count > 1 or size >= _HELD_BYTES) and _pickles((ahead[0], shared)):
            if count > 1 and _can_start_processes():
                self._workers = Pool(count, self._use_disk())
            elif not is_held:
                self._use_disk()
        return chain((ahead.popleft() for _ in range(len(ahead))), rest)

    def map(
        self, function: Callable[..., R], jobs: Iterable[Any], *shared: Any, remember: bool = True
    ) -> Iterator[R]:
        """`function(job, *shared)` for each job, in order.

        With a work folder, a result is kept under a hash of the arguments, if `remember`.
        """
        if not (self._workers or self.shelf.lasts):
            yield from (on_roomy_stack(partial(function, job, *shared)) for job in jobs)
            return
        # Jobs in a list cost no more memory while they wait. Those of a stream do.
        window = self.workers * (64 if isinstance(jobs, Sized) else 3) if self._workers else 0
        waiting: deque[Callable[[], _Done]] = deque()
        for job in jobs:
            waiting.append(self._start(partial(function, job, *shared), remember))
            if len(waiting) > window:
                yield waiting.popleft()().told()
        while waiting:
            yield waiting.popleft()().told()

    def _start(self, call: "partial[Any]", remember: bool) -> Callable[[], "_Done"]:
        name = _name_of(call) if remember and self.shelf.lasts else None
        if name and (finished := self.shelf.read(name)):
            self.resumed += 1
            return partial(pickle.loads, finished)
        task = partial(_run, call, self.shelf, name, os.getcwd(), errors.speaks_of_options())
        return self._workers.submit(task) if self._workers else task

    def _use_disk(self) -> str | None:
        """Returns the folder if it is a temporary one, which goes when this object does."""
        if self.shelf.folder:
            return None
        self.shelf = Shelf(folder := tempfile.mkdtemp(prefix="es-dedup-"))
        weakref.finalize(self, _remove, folder, os.getpid())
        return folder


class _Done(NamedTuple):
    result: Any
    warnings: list[str]

    def told(self) -> Any:
        for warning in self.warnings:
            log.warning("%s", warning)
        return self.result


def _run(call: Callable[[], Any], shelf: Shelf, name: str | None, cwd: str, is_cli: bool) -> _Done:
    """A task as if the caller ran it: from its folder, in its words, and with its warnings."""
    with suppress(OSError):  # another machine may lack the folder
        os.chdir(cwd)
    errors.speak_of_options(is_cli)
    warnings: list[str] = []

    def hold_back(record: logging.LogRecord) -> bool:
        warnings.append(record.getMessage())
        return False

    log.addFilter(hold_back)
    try:
        done = _Done(on_roomy_stack(call), warnings)
    finally:
        log.removeFilter(hold_back)
    if name:
        shelf.write([pickle.dumps(done, 5)], name)
    return done


def _name_of(call: "partial[Any]") -> str:
    pickler = pickle.Pickler(written := io.BytesIO(), 5)
    pickler.fast = True  # equal values give equal bytes, whichever of them are one object
    pickler.dump((_code_stamp(), os.getcwd(), call.func, call.args))
    return mmh3.mmh3_x64_128_digest(written.getbuffer()).hex() + ".task"


@cache
def _code_stamp() -> bytes:
    """Another version's tasks may have other results."""
    files = sorted(Path(errors.__file__).parent.rglob("*.*"))
    sources = (each for each in files if each.suffix in (".py", ".txt", ".tsv"))
    return mmh3.mmh3_x64_128_digest(b"".join(map(Path.read_bytes, sources)))


def _can_start_processes() -> bool:
    from multiprocessing import current_process

    return not current_process().daemon


def _pickles(value: Any) -> bool:
    try:
        pickle.dumps(value, 5)
    except (pickle.PicklingError, TypeError, AttributeError):
        return False
    return True


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:  # not a fork of it
        shutil.rmtree(folder, ignore_errors=True)
