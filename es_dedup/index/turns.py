"""Making changes to an index, each in a turn of its own."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from es_dedup.engine.engine import Engine
from es_dedup.index.changes import Change, Settlement
from es_dedup.stores.opensearch.lease import NO_JOURNAL, Courtesy, Journal, Lease, LeaseLost
from es_dedup.stores.opensearch.store import OpenSearchStore
from es_dedup.stores.opensearch.transport import TooLarge

T = TypeVar("T")
R = TypeVar("R")
OnChange = Callable[[list[Change]], None]

_TRIES = 3  # for a change that keeps losing its lease


@dataclass
class Turns:
    engine: Engine
    store: OpenSearchStore
    filter_fields: list[str]
    courtesy: Courtesy
    check: Callable[[], None]  # raises if the index is no longer the one that the run began on

    def each(
        self,
        batches: Iterable[list[T]],
        change: Callable[[list[T], Settlement], R],
        journal: Callable[[list[T]], Journal] = lambda _: NO_JOURNAL,
        on_mended: OnChange | None = None,
    ) -> Iterator[R]:
        """A turn for each batch, or for each half of one whose journal the server will not take."""
        for batch in batches:
            try:
                result = self.take(partial(change, batch), journal(batch), on_mended)
            except TooLarge:
                if not (half := len(batch) // 2):
                    raise
                yield from self.each([batch[:half], batch[half:]], change, journal, on_mended)
            else:
                yield result
                del result  # or it is held through the next turn

    def take(
        self,
        change: Callable[[Settlement], R],
        journal: Journal = NO_JOURNAL,
        on_mended: OnChange | None = None,
    ) -> R:
        """Hold the lease for one change, having mended whatever the last writer left undone.

        A change that loses the lease is made again, as a rerun would make it.
        """

        def attempt() -> R:
            self.check()
            with Lease(self.store, journal) as lease:
                settlement = partial(Settlement, self.engine, self.store, lease, self.filter_fields)
                if lease.inherited is not None:
                    mended = settlement().mend(lease.inherited)
                    if on_mended:
                        on_mended(mended)
                    lease.begin(journal)
                return change(settlement())

        with self.courtesy.turn():
            for _ in range(_TRIES - 1):
                with suppress(LeaseLost):
                    return attempt()
            return attempt()
