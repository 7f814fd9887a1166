"""Work on threads, for what releases the interpreter: NumPy, rjieba, zlib and waiting."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import chain, islice
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def cores() -> int:
    """Those that this process may use, in a container too."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with suppress(OSError, ValueError), open("/sys/fs/cgroup/cpu.max") as file:
        quota, period = map(int, file.read().split())
        return min(count or 1, -(-quota // period))
    return count or 1


@cache
def default_workers() -> int:
    """Threads share the interpreter lock, so more would gain nothing."""
    return min(cores(), 8)


def map_ahead(work: Callable[[T], R], items: Iterable[T], workers: int) -> Iterator[R]:
    """`map` on threads, in order, never far ahead of the caller."""
    items = iter(items)
    first = list(islice(items, 2))
    if len(first) < 2:  # not worth a thread
        yield from map(work, first)
        return
    pool = ThreadPoolExecutor(workers)
    running: deque[Future[R]] = deque()
    try:
        for item in chain(first, items):
            running.append(pool.submit(work, item))
            if len(running) > 2 * workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def read_ahead(items: Iterator[T]) -> Iterator[T]:
    """The same items, with each after the first made on a thread while the caller works."""
    item = next(items, None)
    with ThreadPoolExecutor(1) as pool:
        while item is not None:
            following = pool.submit(next, items, None)
            yield item
            item = following.result()


def batched(
    items: Iterable[T], most: int, weigh: Callable[[T], int] | None = None, heaviest: int = 0
) -> Iterator[list[T]]:
    """Lists of at most `most` items, each closed early once its items weigh `heaviest`."""
    batch: list[T] = []
    weight = 0
    for item in items:
        batch.append(item)
        weight += weigh(item) if weigh else 0
        if len(batch) >= most or (weigh and weight >= heaviest):
            yield batch
            batch, weight = [], 0
    if batch:
        yield batch
