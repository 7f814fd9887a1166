"""Planning the next batch while the server writes the last.

The plan reads the index as it will be, and holds if no other writer comes in between.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from es_dedup.index.adding import Addition
from es_dedup.index.applying import with_sources
from es_dedup.index.changes import Plan
from es_dedup.index.knowing import Expecting, Known
from es_dedup.index.planning import plan
from es_dedup.index.profile import Profile
from es_dedup.stores.opensearch.entries import Entry
from es_dedup.stores.opensearch.store import OpenSearchStore

OnWrite = Callable[[Plan, Known], None]


class Foreseen(NamedTuple):
    addition: Addition
    plan: Plan
    after: Known  # once the batch before it is written


Next = tuple[list[Entry] | None, Foreseen | None]


class Foresight:
    """Gives each batch with its plan, where `on_write` was told of the one before."""

    def __init__(
        self, batches: Iterator[list[Entry]], profile: Profile, store: OpenSearchStore
    ) -> None:
        self._batches, self._judge, self._fields = batches, profile.judge, profile.filter_fields
        self._store = Expecting(store, self._judge.retrieval)
        self._pool = ThreadPoolExecutor(1)
        self._next: Future[Next] | None = None

    def close(self) -> None:
        self._pool.shutdown()

    def take(self) -> Next:
        begun, self._next = self._next, None
        return begun.result() if begun else (next(self._batches, None), None)

    def on_write(self, written: Plan, before: Known) -> None:
        if self._next is None and before.lease.is_alone and _only_adds(written):
            self._next = self._pool.submit(self._foresee, written, before)

    def _foresee(self, written: Plan, before: Known) -> Next:
        """Only new documents that displace no keeper, and that no decision names."""
        batch, store, known = next(self._batches, None), self._store, before.after(written)
        if not batch or any(entry.document.id in known.book.ties for entry in batch):
            return batch, None
        store.expect(written, before)
        addition = Addition(list(batch), self._judge, may_postpone=False)
        addition.read(store)
        cases = addition.cases(store, known.last, known.lease.number + 1, shared=True)
        if not cases or any(case.out_of_turn for case in cases):
            return batch, None
        planned = plan(self._judge, store, known.book, cases)
        planned = with_sources(planned, self._judge, self._fields)
        return batch, Foreseen(addition, planned, known)


def _only_adds(written: Plan) -> bool:
    return bool(written.changes) and not any(change.before for change in written.changes)
