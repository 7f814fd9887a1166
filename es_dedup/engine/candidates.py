"""Counting shared keys: which keepers are worth judging a document against."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from es_dedup.engine.bundles import bundle
from es_dedup.engine.memory import MemoryStore, Postings
from es_dedup.keys import Hashes, Ints, KeyField, distinct, held
from es_dedup.methods.base import Retrieval
from es_dedup.stores.base import Holder, Store

# A keeper is a position in the batch, or one of the store's.
Keeper = int | Holder

_FEW_KEYS = 4
_PROBE_SLACK = 0.5  # a few probes estimate the share of keys roughly


class KeyCounter:
    """For one key field: the keepers, in the batch and in the store, that hold each key."""

    def __init__(
        self,
        batch: MemoryStore,
        field: KeyField,
        retrieval: Retrieval,
        store: Store | None = None,
        hidden: Collection[str] = (),
    ) -> None:
        self.retrieval = retrieval
        self._batch, self._field = batch, field
        self._keys = batch.keys(field)
        self._store, self._hidden = store, hidden
        self._asked: Hashes = np.empty(0, np.uint64)
        self._found: dict[int, Sequence[Holder] | None] = {}

    def suspects(self, turns: Ints) -> NDArray[np.bool_]:
        """The documents that may have a candidate. All others are keepers without more ado."""
        keys = self._keys
        self._repeated = self._batch.repeated(self._field)
        self._shared = shared = self._batch.postings(self._field, self._repeated)
        starts, lengths = shared.runs()
        turn = turns[shared.owners]
        is_later = turn > np.repeat(np.minimum.reduceat(turn, starts), lengths)
        may_be_common = np.repeat(lengths > self.retrieval.common, lengths)
        seen = np.bincount(shared.owners[is_later | may_be_common], minlength=len(keys))
        suspect: NDArray[np.bool_] = seen >= keys.needed
        if self._store:
            # Where a few keys make a candidate, a sample could miss them all.
            most = np.where(
                keys.needed <= _FEW_KEYS, keys.counts, self.retrieval.probes or keys.counts
            )
            probes = keys.take(np.arange(len(keys)), most)
            hit = probes.owners(np.flatnonzero(held(probes.values, self._ask(probes.values))))
            hits = np.bincount(hit, minlength=len(keys))
            suspect |= hits >= np.maximum((probes.needed * _PROBE_SLACK).round(), 1)
        return suspect

    def load(self, suspect: NDArray[np.bool_]) -> None:
        """Learn who holds the suspects' keys, among the documents that are surely keepers."""
        postings = self._shared
        if self._store and len(found := self._ask(self._keys.take(suspect.nonzero()[0]).values)):
            postings = self._batch.postings(self._field, np.concatenate([self._repeated, found]))
        del self._repeated, self._shared
        self._bundle(postings, suspect)

    def load_stored(self) -> None:
        """Learn who holds the documents' keys in the store. None of the batch is a keeper."""
        postings = self._batch.postings(self._field, self._ask(self._keys.values))
        self._bundle(postings, np.ones(len(self._keys), bool))

    def keep(self, document: int) -> None:
        """A suspect has turned out to be a keeper."""
        holders, most = self._holders, self.retrieval.common
        for each in self._bundles_of(document):
            if len(holders[each]) <= most:  # one more, and the key is common for good
                holders[each] += (document,)

    def drop(self, document: int) -> None:
        """A keeper has turned out to be a duplicate after all."""
        holders = self._holders
        for each in self._bundles_of(document):
            if len(holders[each]) <= self.retrieval.common:
                holders[each] = tuple(keeper for keeper in holders[each] if keeper != document)

    @contextmanager
    def supposing(self, documents: Iterable[int]) -> Iterator[None]:
        """For a while, count these suspects as keepers too, but make no key common."""
        holders, most = self._holders, self.retrieval.common
        before: dict[int, tuple[int, ...]] = {}
        for document in documents:
            for each in self._bundles_of(document):
                if len(holders[each]) < most:
                    before.setdefault(each, holders[each])
                    holders[each] += (document,)
        yield
        for each, keepers in before.items():
            holders[each] = keepers

    def neighbours(self, document: int) -> list[int]:
        """The batch's keepers that hold any of a document's keys."""
        return [keeper for keeper in self._count(document)[0] if keeper >= 0]

    def common(self, document: int) -> frozenset[int]:
        holders, most = self._holders, self.retrieval.common
        keys: list[int] = []
        for each in self._bundles_of(document):
            if len(holders[each]) > most:
                keys += self._bundles.keys.at(each)
        return frozenset(keys)

    def proposals(self, document: int, *, both_ways: bool = False) -> list[Keeper]:
        """The keepers that hold enough of a document's keys, those that hold most first.

        `both_ways` adds stored keepers of whose keys the document holds enough.
        """
        counts, usable = self._count(document)
        if not counts:
            return []
        needed, stored = int(self._shares[document] * usable), self._bundles.stored
        enough = [
            keeper
            for keeper, count in counts.items()
            if count >= needed or (both_ways and keeper < 0 and count >= stored[keeper].needed)
        ]
        enough.sort()
        enough.sort(key=counts.__getitem__, reverse=True)
        return [stored[keeper] if keeper < 0 else keeper for keeper in enough]

    def most_held(self, document: int) -> float:
        """The greatest share of a document's keys that one keeper holds."""
        return max(self._count(document)[0].values(), default=0) / max(self._counts[document], 1)

    def _count(self, document: int) -> tuple[dict[int, int], int]:
        """How many of a document's keys each keeper holds, and how many are not common."""
        holders, sizes, usable = self._holders, self._bundles.sizes, self._counts[document]
        most = self.retrieval.common
        once: list[int] = []  # often thousands, which `Counter` takes far faster than a loop
        heavy: list[int] = []
        for each in self._bundles_of(document):
            if len(holders[each]) > most:
                usable -= sizes[each]
            elif sizes[each] == 1:
                once += holders[each]
            else:
                heavy.append(each)
        counts: dict[int, int] = Counter(once) if once else {}
        for each in heavy:
            for keeper in holders[each]:
                counts[keeper] = counts.get(keeper, 0) + sizes[each]
        return counts, usable

    def _bundle(self, postings: Postings, suspect: NDArray[np.bool_]) -> None:
        self._bundles = bundles = bundle(postings, suspect, self._found, self.retrieval.common)
        self._holders, self._bundles_of = bundles.holders, bundles.of_documents.at
        self._counts, self._shares = self._keys.counts.data, self._keys.share.data

    def _ask(self, keys: Hashes) -> Hashes:
        """Learn who holds these keys in the store. Returns all that it has so far, ascending."""
        assert self._store
        keys = np.setdiff1d(distinct(keys), self._asked, assume_unique=True)
        self._asked = np.concatenate([self._asked, keys])
        self._found.update(
            self._store.holders(self._field, keys, self.retrieval.common, self._hidden)
        )
        return np.sort(np.fromiter(self._found, np.uint64))


def stored_ids(keepers: Iterable[Keeper]) -> list[str]:
    return [keeper.id for keeper in keepers if isinstance(keeper, Holder)]
