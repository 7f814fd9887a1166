"""What a writer knows of an index without asking, for as long as no other writer comes."""

from collections.abc import Collection
from itertools import islice
from typing import NamedTuple

import numpy as np

from es_dedup.index.book import Book
from es_dedup.index.changes import Plan
from es_dedup.keys import KEY_BITS, MAX_BATCH, Hashes, Ints, KeyField, spans
from es_dedup.stores.base import FAMILY_KEY, Holder, Holders, joined
from es_dedup.stores.opensearch.entries import Entry
from es_dedup.stores.opensearch.lease import Lease
from es_dedup.stores.opensearch.store import LastPlace, OpenSearchStore

_MOST_BYTES, _ID_BYTES = 32 << 20, 200  # the keys and ids of some 60,000 articles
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


class Expecting(OpenSearchStore):
    """A store with new documents that are on their way, some of which may have arrived.

    While this run has written all that the index holds, the server is not asked about any key.
    """

    def __init__(self, store: OpenSearchStore, fields: Collection[KeyField]) -> None:
        super().__init__(store.transport)
        self._store, self._fields = store, fields
        self._lease: Lease | None = None
        self._on_their_way: dict[str, Entry] = {}
        self._ids: set[str] = set()
        self._keepers: dict[KeyField, _Keepers] = {}

    def expect(self, written: Plan, before: Known) -> None:
        goes_on = self.is_at_hand and self._lease and before.lease.follows(self._lease)
        size = _ID_BYTES * len(self._ids) + sum(e.rows.nbytes for e in self._keepers.values())
        if not goes_on or size > _MOST_BYTES:
            self._ids, self.is_at_hand = set(), before.is_new
            self._keepers = {field: _Keepers(field) for field in self._fields}
        self._lease = before.lease
        self._on_their_way = {c.id: c.after for c in written.changes if c.after.has_keys}
        self._ids.update(change.id for change in written.changes)
        for keepers in self._keepers.values():
            keepers.add(written)

    def holders(
        self,
        field: KeyField,
        keys: Hashes,
        common: int,
        hidden: Collection[str] = (),
        without: int | None = None,
    ) -> Holders:
        own = self._keepers[field].holders(keys, common, in_families=without is None)
        if self.is_at_hand:
            return own
        return joined(self._store.holders(field, keys, common, hidden, without), own, common)

    def entries(self, ids: Collection[str]) -> dict[str, Entry]:
        own = {name: self._on_their_way[name] for name in ids if name in self._on_their_way}
        may_be_stored = self._ids.intersection(ids) if self.is_at_hand else ids
        return own | self._store.entries([name for name in may_be_stored if name not in own])


class _Keepers:
    """The keys that some plans store in one field."""

    def __init__(self, field: KeyField) -> None:
        self.rows: Hashes = np.empty(0, np.uint64)  # ascending: a key, then its holder's number
        self._field = field
        self._holders: list[Holder] = []

    def add(self, written: Plan) -> None:
        positions = [n for n, change in enumerate(written.changes) if change.after.has_keys]
        keys, first = written.batch.keys(self._field).take(positions), len(self._holders)
        families = written.batch.family_keys if self._field == "signatures" else {}
        rows = [self.rows, keys.values << _LOW_BITS | (keys.all_owners() + first).view(np.uint64)]
        for position, needed in zip(positions, keys.needed.tolist(), strict=True):
            if position in families:
                own = np.array(families[position], np.uint64)
                rows.append(own[own != FAMILY_KEY] << _LOW_BITS | np.uint64(len(self._holders)))
            entry = written.changes[position].after
            self._holders.append(Holder(entry.document.id, needed, entry.in_family))
        self.rows = np.concatenate(rows)
        self.rows.sort()

    def holders(self, keys: Hashes, common: int, *, in_families: bool) -> Holders:
        rows, lowest = self.rows, keys << _LOW_BITS
        if not in_families:
            is_counted = np.array([not each.in_family for each in self._holders], bool)
            rows = rows[is_counted[_numbers(rows)]]
        starts = rows.searchsorted(lowest)
        counts = rows.searchsorted(lowest | np.uint64(MAX_BATCH - 1), "right") - starts
        keys, starts, counts = keys[is_held := counts > 0], starts[is_held], counts[is_held]
        counts[counts > common] = 0
        listed = map(self._holders.__getitem__, _numbers(rows[spans(starts, counts)]).tolist())
        both = zip(keys.tolist(), counts.tolist(), strict=True)
        return {key: list(islice(listed, count)) or None for key, count in both}


def _numbers(rows: Hashes) -> Ints:
    return rows.view(np.int64) & MAX_BATCH - 1
