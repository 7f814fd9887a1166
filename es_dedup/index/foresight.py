"""Planning the next batch while the server writes the last.

The plan reads the index as it will be, and holds if no other writer comes in between.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import NamedTuple

import numpy as np

from es_dedup.index.adding import Addition
from es_dedup.index.applying import with_sources
from es_dedup.index.book import Book
from es_dedup.index.changes import Plan
from es_dedup.index.planning import plan
from es_dedup.index.profile import Profile
from es_dedup.keys import KEY_BITS, MAX_BATCH, Hashes, Ints, KeyField, held, spans
from es_dedup.stores.base import FAMILY_KEY, Holder, Holders
from es_dedup.stores.opensearch.entries import Entry
from es_dedup.stores.opensearch.lease import Lease
from es_dedup.stores.opensearch.store import LastPlace, OpenSearchStore

_MOST_KEYS = 4_000_000  # that are remembered; some 90,000 articles have as many
_LOW_BITS = np.uint64(64 - KEY_BITS)


class Known(NamedTuple):
    """An index under one lease. It is still so under the next, if that `follows`."""

    lease: Lease
    book: Book
    last: LastPlace

    @property
    def is_new(self) -> bool:
        """Nobody has written to the index before."""
        return self.lease.number == 1 and self.last == LastPlace()

    def after(self, written: Plan) -> "Known":
        return self._replace(last=self.last.after(written.batch.documents))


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
        self._store = _Expecting(store)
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
        store.expect(written, before, self._judge.retrieval)
        addition = Addition(list(batch), self._judge, may_postpone=False)
        addition.read(store)
        cases = addition.cases(store, known.last, known.lease.number + 1, shared=True)
        if not cases or any(case.out_of_turn for case in cases):
            return batch, None
        planned = with_sources(
            plan(self._judge, store, known.book, cases), self._judge, self._fields
        )
        return batch, Foreseen(addition, planned, known)


def _only_adds(written: Plan) -> bool:
    return bool(written.changes) and not any(change.before for change in written.changes)


class _Expecting(OpenSearchStore):
    """A store with new documents that are on their way, some of which may have arrived.

    While this run has written all that the index holds, the server is not asked about any key.
    """

    def __init__(self, store: OpenSearchStore) -> None:
        super().__init__(store.transport)
        self._store = store
        self._lease: Lease | None = None
        self._on_their_way: dict[str, Entry] = {}
        self._written = _Written()

    def expect(self, written: Plan, before: Known, fields: Iterable[KeyField]) -> None:
        goes_on = self.is_at_hand and self._lease and before.lease.follows(self._lease)
        if not goes_on or self._written.size > _MOST_KEYS:
            self._written, self.is_at_hand = _Written(), before.is_new
        self._lease = before.lease
        self._on_their_way = {c.id: c.after for c in written.changes if c.after.has_keys}
        self._written.add(written, fields)

    def holders(
        self,
        field: KeyField,
        keys: Hashes,
        common: int,
        hidden: Collection[str] = (),
        without: int | None = None,
    ) -> Holders:
        own = self._written.holders(field, keys, common, in_families=without is None)
        if self.is_at_hand:
            return own
        found = dict(self._store.holders(field, keys, common, hidden, without))
        for key, holders in own.items():
            if (others := found.get(key, ())) is not None:
                both = holders and list(dict.fromkeys([*others, *holders]))
                found[key] = both if both and len(both) <= common else None
        return found

    def entries(self, ids: Collection[str]) -> dict[str, Entry]:
        own = {name: self._on_their_way[name] for name in ids if name in self._on_their_way}
        may_be_stored = self._written.ids.intersection(ids) if self.is_at_hand else ids
        return own | self._store.entries([name for name in may_be_stored if name not in own])


class _Written:
    """The ids of some plans' documents, and the keys of their keepers."""

    def __init__(self) -> None:
        self.ids: set[str] = set()
        self._rows: dict[KeyField, Hashes] = {}  # ascending: a key, then its holder's number
        self._holders: dict[KeyField, list[Holder]] = {}

    @property
    def size(self) -> int:
        return len(self.ids) + sum(map(len, self._rows.values()))

    def add(self, written: Plan, fields: Iterable[KeyField]) -> None:
        self.ids.update(change.id for change in written.changes)
        positions = [n for n, change in enumerate(written.changes) if change.after.has_keys]
        keepers = [written.changes[n].after for n in positions]
        for field in fields:
            keys, holders = (
                written.batch.keys(field).take(positions),
                self._holders.setdefault(field, []),
            )
            rows = [keys.values << _LOW_BITS | (keys.all_owners() + len(holders)).view(np.uint64)]
            for position, entry, needed in zip(
                positions, keepers, keys.needed.tolist(), strict=True
            ):
                if field == "signatures" and (family := written.batch.family_keys.get(position)):
                    own = np.array(family, np.uint64)
                    rows.append(own[own != FAMILY_KEY] << _LOW_BITS | np.uint64(len(holders)))
                holders.append(Holder(entry.document.id, needed, entry.in_family))
            self._rows[field] = np.concatenate([self._rows.get(field, rows[0][:0]), *rows])
            self._rows[field].sort()

    def holders(self, field: KeyField, keys: Hashes, common: int, *, in_families: bool) -> Holders:
        rows, holders = self._rows[field], self._holders[field]
        if not in_families:
            rows = rows[np.array([not each.in_family for each in holders], bool)[_numbers(rows)]]
        keys = keys[held(keys, rows >> _LOW_BITS)]
        starts = rows.searchsorted(keys << _LOW_BITS)
        counts = rows.searchsorted(keys << _LOW_BITS | np.uint64(MAX_BATCH - 1), "right") - starts
        counts[counts > common] = 0
        listed = map(holders.__getitem__, _numbers(rows[spans(starts, counts)]).tolist())
        both = zip(keys.tolist(), counts.tolist(), strict=True)
        return {key: list(islice(listed, count)) or None for key, count in both}


def _numbers(rows: Hashes) -> Ints:
    return rows.view(np.int64) & MAX_BATCH - 1
