"""Planning the next batch while the server writes the last.

The plan reads the index as it will be, and holds if no other writer comes in between.
"""

from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from es_dedup.engine.judge import Judge
from es_dedup.engine.linking import Flags
from es_dedup.index.adding import Addition
from es_dedup.index.book import Book
from es_dedup.index.changes import Plan
from es_dedup.index.planning import plan
from es_dedup.keys import Hashes, KeyField, first_of_run, held
from es_dedup.stores.base import Holder, Holders
from es_dedup.stores.opensearch.entries import Entry
from es_dedup.stores.opensearch.lease import Lease
from es_dedup.stores.opensearch.store import OpenSearchStore

OnWrite = Callable[[Plan, Book, Lease], None]


class Foreseen(NamedTuple):
    addition: Addition
    plan: Plan
    after: Lease  # under which the batch before it is written


Next = tuple[list[Entry] | None, Foreseen | None]


class Foresight:
    """Gives each batch with its plan, where `on_write` was told of the one before."""

    def __init__(
        self, batches: Iterator[list[Entry]], judge: Judge, store: OpenSearchStore
    ) -> None:
        self._batches, self._judge, self._store = batches, judge, store
        self._pool = ThreadPoolExecutor(1)
        self._next: Future[Next] | None = None

    def close(self) -> None:
        self._pool.shutdown()

    def take(self) -> Next:
        begun, self._next = self._next, None
        return begun.result() if begun else (next(self._batches, None), None)

    def on_write(self, written: Plan, book: Book, lease: Lease) -> None:
        if self._next is None and lease.is_alone and _only_adds(written):
            self._next = self._pool.submit(self._foresee, written, book, lease)

    def _foresee(self, written: Plan, book: Book, lease: Lease) -> Next:
        """Only new documents that displace no keeper, and that no decision names."""
        batch = next(self._batches, None)
        if not batch or any(entry.document.id in book.ties for entry in batch):
            return batch, None
        store = _Expecting(self._store, written)
        addition = Addition(list(batch), self._judge, may_postpone=False)
        addition.read(store)
        cases = addition.cases(store, lease.number + 1, shared=True)
        if not cases or any(case.out_of_turn for case in cases):
            return batch, None
        return batch, Foreseen(addition, plan(self._judge, store, book, cases), lease)


def _only_adds(written: Plan) -> bool:
    return bool(written.changes) and not any(change.before for change in written.changes)


class _Expecting(OpenSearchStore):
    """A store with new documents that are on their way, some of which may have arrived."""

    def __init__(self, store: OpenSearchStore, written: Plan) -> None:
        super().__init__(store.transport)
        self._store, self._batch = store, written.batch
        self._entries = [change.after for change in written.changes]
        self._keepers = {each.document.id: each for each in self._entries if each.has_keys}

    def holders(
        self,
        field: KeyField,
        keys: Hashes,
        common: int,
        hidden: Collection[str] = (),
        without: int | None = None,
    ) -> Holders:
        found = dict(self._store.holders(field, keys, common, hidden, without))
        counted = [e.has_keys and (without is None or not e.in_family) for e in self._entries]
        for key, own in self._holding(field, np.sort(keys), np.array(counted), common):
            if (others := found.get(key, ())) is not None:
                both = own and list(dict.fromkeys([*others, *own]))
                found[key] = both if both and len(both) <= common else None
        return found

    def entries(self, ids: Collection[str]) -> dict[str, Entry]:
        own = {name: self._keepers[name] for name in ids if name in self._keepers}
        return own | self._store.entries([name for name in ids if name not in own])

    def last_place(self) -> tuple[float, int]:
        (rank, arrival), documents = self._store.last_place(), self._batch.documents
        return min(rank, *(d.rank for d in documents)), max(
            arrival, *(d.arrival for d in documents)
        )

    def _holding(
        self, field: KeyField, wanted: Hashes, counted: Flags, common: int
    ) -> Iterator[tuple[int, list[Holder] | None]]:
        """Each wanted key that any of the `counted` documents hold: with those, unless too many."""
        keys = self._batch.keys(field)
        values, owners = keys.values, keys.all_owners()
        if field == "signatures" and (family := self._batch.family_keys):
            values = np.concatenate([values, *(np.array(k, np.uint64) for k in family.values())])
            owners = np.append(owners, np.repeat(list(family), list(map(len, family.values()))))
        hits = np.flatnonzero(held(values, wanted) & counted[owners])
        hits = hits[values[hits].argsort(kind="stable")]
        values, owners = values[hits], owners[hits]
        entries = zip(self._entries, keys.needed.tolist(), strict=True)
        holders = [Holder(entry.document.id, needed, entry.in_family) for entry, needed in entries]
        for start, end in pairwise([*np.flatnonzero(first_of_run(values)).tolist(), len(values)]):
            is_few = end - start <= common
            yield values.item(start), [holders[n] for n in owners[start:end]] if is_few else None
