"""Work on several cores. Threads suffice, as NumPy, rjieba and zlib release the interpreter."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def default_workers() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, 8)


def map_ahead(work: Callable[[T], R], items: Iterable[T], workers: int) -> Iterator[R]:
    """`map` on threads, in order, never far ahead of the caller."""
    pool = ThreadPoolExecutor(workers)
    running: deque[Future[R]] = deque()
    try:
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > 2 * workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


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
