"""Counting shared keys: which keepers are worth judging a document against."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from es_dedup.keys import Hashes, Ints, KeyField, distinct, held
from es_dedup.methods.base import Retrieval
from es_dedup.stores.base import Holder, Store
from es_dedup.stores.memory import MemoryStore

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
        self._holders: dict[int, list[Keeper]] = {}
        self._common: set[int] = set()

    def suspects(self, turns: Ints) -> NDArray[np.bool_]:
        """The documents that may have a candidate. All others are keepers without more ado."""
        keys = self._keys
        self._shared = shared = self._batch.shared(self._field)
        starts, lengths = shared.runs()
        turn = turns[shared.owners]
        is_later = turn > np.repeat(np.minimum.reduceat(turn, starts), lengths)
        may_be_common = np.repeat(lengths > self.retrieval.common, lengths)
        seen = np.bincount(shared.owners[is_later | may_be_common], minlength=len(keys))
        suspect: NDArray[np.bool_] = seen >= keys.needed
        # Not `suspect` alone: a footer makes a suspect of every page of a site.
        is_rare = np.repeat(lengths > 1, lengths) & ~may_be_common
        rare = np.bincount(shared.owners[is_rare], minlength=len(keys))
        self.likely_judged = suspect & (2 * rare >= keys.needed)
        if self._store:
            # Where a few keys make a candidate, a sample could miss them all.
            most = np.where(
                keys.needed <= _FEW_KEYS, keys.counts, self.retrieval.probes or keys.counts
            )
            probes = keys.take(np.arange(len(keys)), most)
            self.ask(probes.values)
            found = np.fromiter(chain(self._holders, self._common), np.uint64)
            hit = probes.owners(np.flatnonzero(np.isin(probes.values, found)))
            hits = np.bincount(hit, minlength=len(keys))
            suspect |= hits >= np.maximum((probes.needed * _PROBE_SLACK).round(), 1)
        return suspect

    def load(self, suspect: NDArray[np.bool_]) -> None:
        """Learn who holds the suspects' keys, among the documents that are surely keepers."""
        wanted = self._keys.take(np.flatnonzero(suspect)).values
        self.ask(wanted)
        shared = self._shared
        starts, lengths = shared.runs()
        is_suspect = suspect[shared.owners]
        is_wanted = np.repeat(np.logical_or.reduceat(is_suspect, starts), lengths)
        sure = shared.where(is_wanted & ~is_suspect)
        for key, owner in zip(sure.keys.tolist(), sure.owners.tolist(), strict=True):
            self._hold(key, (owner,))
        # Only a key that another document of the batch holds is worth remembering for a keeper.
        self._contested = shared.keys[starts[lengths > 1]]
        del self._shared

    def ask(self, keys: Hashes) -> None:
        """Learn who holds these keys in the store."""
        if not self._store:
            return
        keys = np.setdiff1d(distinct(keys), self._asked, assume_unique=True)
        self._asked = np.concatenate([self._asked, keys])
        found = self._store.holders(self._field, keys, self.retrieval.common, self._hidden)
        for key, holders in found.items():
            if holders is None:
                self._common.add(key)
            else:
                self._hold(key, holders)

    def keep(self, document: int) -> None:
        """A suspect has turned out to be a keeper."""
        keys = self._keys[document]
        for key in keys[held(keys, self._contested)].tolist():
            self._hold(key, (document,))

    def drop(self, document: int) -> None:
        """A keeper has turned out to be a duplicate after all."""
        for holders in filter(None, map(self._holders.get, self._keys[document].tolist())):
            if document in holders:
                holders.remove(document)

    def neighbours(self, document: int) -> list[int]:
        """The batch's keepers that hold any of a document's keys."""
        return [
            keeper
            for keeper in self._counts(self._keys[document].tolist())
            if isinstance(keeper, int)
        ]

    def common(self, document: int) -> set[int]:
        return self._common.intersection(self._keys[document].tolist())

    def proposals(self, document: int, *, both_ways: bool = False) -> list[Keeper]:
        """The keepers that hold enough of a document's keys, those that hold most first.

        `both_ways` adds stored keepers of whose keys the document holds enough.
        """
        keys = self._keys[document].tolist()
        counts = self._counts(keys)
        if not counts:
            return []
        usable = len(keys) - len(self._common.intersection(keys))
        needed = int(self._keys.share[document] * usable)
        enough = [
            (-count, isinstance(keeper, int), keeper)
            for keeper, count in counts.items()
            if count >= needed
            or (both_ways and isinstance(keeper, Holder) and count >= keeper.needed)
        ]
        return [keeper for _, _, keeper in sorted(enough)]

    def _counts(self, keys: list[int]) -> Counter[Keeper]:
        return Counter(chain.from_iterable(filter(None, map(self._holders.get, keys))))

    def _hold(self, key: int, keepers: Iterable[Keeper]) -> None:
        if key in self._common:
            return
        holders = self._holders.setdefault(key, [])
        holders += keepers
        if len(holders) > self.retrieval.common:
            self._common.add(key)
            del self._holders[key]


def stored_ids(keepers: Sequence[Keeper]) -> list[str]:
    return [keeper.id for keeper in keepers if isinstance(keeper, Holder)]
