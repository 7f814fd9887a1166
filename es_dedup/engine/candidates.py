"""Counting shared keys: which keepers are worth judging a document against."""

from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from es_dedup.engine.memory import MemoryStore
from es_dedup.keys import KEY_BITS, Hashes, Ints, KeyField, distinct, held, starts_of
from es_dedup.methods.base import Retrieval
from es_dedup.stores.base import Holder, Store
from es_dedup.support.compiled import brief, compiled

# A keeper is a position in the batch, or one of the store's.
Keeper = int | Holder

Slots = NDArray[np.int32]  # for each key of the batch, its place in the table, or -1

_SORTED_AT_ONCE = 4_000_000
_FEW_KEYS = 4
_NUMBER = 0xFFFFFFFF  # the half of a count that is a keeper's number
_PROBE_SLACK = 0.5  # a few probes estimate the share of keys roughly


class Count(NamedTuple):
    """What a document's keys propose."""

    keepers: list[Keeper]  # those that hold most first
    common: int  # how many of its keys are common


class KeyCounter:
    """For one key field: the keepers, in the batch and in the store, that hold each key.

    Each key that two documents hold has a place in `_table`: its count of keepers, which stops at
    one more than `common`, and then their numbers. Stored keepers are numbered after the batch.
    """

    _slots: Slots
    _starts: Ints  # of each document's slots
    _tallies: NDArray[np.int32]

    def __init__(
        self,
        batch: MemoryStore,
        field: KeyField,
        retrieval: Retrieval,
        store: Store | None = None,
        hidden: Collection[str] = (),
    ) -> None:
        self.retrieval = retrieval
        self.keys, self._field = batch.keys(field), field
        self._store, self._hidden = store, hidden
        self._asked: Hashes = np.empty(0, np.uint64)
        self._found: dict[int, Sequence[Holder] | None] = {}

    def suspects(self, turns: Ints) -> NDArray[np.bool_]:
        """The documents that may have a candidate. All others are keepers without more ado."""
        keys = self.keys
        self._number(_repeated(keys.values))
        seen = _seen_before(self._numbers, keys.starts, self._lengths, turns, self.retrieval.common)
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
        if self._store and len(found := self._ask(self.keys.take(suspect.nonzero()[0]).values)):
            self._number(distinct(np.concatenate([self._shared, found])))
        self._lay_out()
        _keep_all(self._table, self._slots, self._starts, ~suspect, self.retrieval.common)
        counts = self.keys.counts  # the others' slots, mostly nine in ten, are needed no more
        self._slots = self._slots[suspect.repeat(counts)]
        self._starts = starts_of(counts * suspect)

    def foresee(self, suspects: Ints, may_stay: NDArray[np.bool_], turns: Ints) -> None:
        """Guess each suspect's candidates before any verdict, as if all stay that `may_stay`."""
        keys, (common, most, *_) = self.keys, self.retrieval
        arrays = self._table.copy(), self._slots, self._starts, self._tallies, np.array(keys.share)
        numbers, spans = _foresee(*arrays, suspects, may_stay, turns, common, most)
        self._foreseen = numbers.data, spans[0].data, spans[1].data

    def foreseen(self, document: int) -> list[Keeper]:
        numbers, starts, ends = self._foreseen
        return self._keepers(numbers[starts[document] : ends[document]].tolist())

    def load_stored(self) -> None:
        """Learn who holds the documents' keys in the store. None of the batch is a keeper."""
        self._number(self._ask(self.keys.values))
        self._lay_out()

    def keep(self, document: int) -> None:
        """A suspect has turned out to be a keeper."""
        _keep(self._table, self._slots, self._starts, document, self.retrieval.common)

    def count(self, document: int, *, both_ways: bool = False) -> Count:
        """The keepers that hold enough of a document's keys.

        `both_ways` adds stored keepers of whose keys the document holds enough.
        """
        numbers, common = _count(
            self._table,
            self._slots_of(document),
            self._tallies,
            self._needs if both_ways else self._needs[:0],
            self._shares[document],
            self.retrieval.common,
        )
        if not len(numbers):
            return Count([], common)
        return Count(self._keepers([each & _NUMBER for each in sorted(numbers.tolist())]), common)

    def common(self, document: int) -> list[int]:
        """Those of a document's keys that too many keepers hold."""
        common: list[int] = self.keys[document][self._is_common(document)].tolist()
        return common

    def common_in_store(self, document: int) -> list[int]:
        return [key for key in self.keys[document].tolist() if self._found.get(key, ()) is None]

    def most_common(self, document: int) -> int:
        """How many of a document's keys would be common if all of the batch were kept."""
        return int(held(self.keys[document], self._crowding).sum())

    def first_holders(self, document: int) -> list[Keeper]:
        """The keepers that held a document's common keys before those became common."""
        slots = self._slots_of(document)
        places = slots[self._is_common(document), None] + np.arange(1, self.retrieval.common + 2)
        return self._keepers(sorted(set(self._table[places].ravel().tolist()) - {-1}))

    def _slots_of(self, document: int) -> Slots:
        return self._slots[self._starts.item(document) : self._starts.item(document + 1)]

    def _is_common(self, document: int) -> NDArray[np.bool_]:
        slots = self._slots_of(document)
        is_common: NDArray[np.bool_] = (slots >= 0) & (self._table[slots] > self.retrieval.common)
        return is_common

    def _keepers(self, numbers: list[Any]) -> list[Keeper]:
        if not self._stored:
            return numbers
        size = len(self._shares)
        return [number if number < size else self._stored[number - size] for number in numbers]

    def _number(self, shared: Hashes) -> None:
        """Give each key of the batch its position among these ascending ones, or -1."""
        self._shared = shared
        self._numbers, self._lengths = _positions(self.keys.values, shared)

    def _lay_out(self) -> None:
        size, most = len(self.keys), self.retrieval.common
        self._stored = sorted({each for holders in self._found.values() for each in holders or ()})
        numbers = {holder: number for number, holder in enumerate(self._stored, size)}
        rows = [
            [most + 1, *[-1] * (most + 1)] if each is None else [len(each), *map(numbers.get, each)]
            for each in self._found.values()
        ]
        at = self._shared.searchsorted(np.fromiter(self._found, np.uint64))
        self._lengths[at] += np.array([row[0] for row in rows], np.int32)
        self._crowding = self._shared[self._lengths > most]
        places = starts_of(np.minimum(self._lengths, most + 1) + 1)
        self._table = np.zeros(places[-1] + 1, np.int32)
        for place, row in zip(places[at].tolist(), rows, strict=True):
            self._table[place : place + len(row)] = row
        places[-1] = -1
        self._slots = _replace_by_places(self._numbers, places)
        del self._numbers
        self._needs = np.array([holder.needed for holder in self._stored], np.int32)
        self._tallies = np.zeros(size + len(self._stored), np.int32)
        self._starts, self._shares = self.keys.starts, self.keys.share.data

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


def _repeated(values: Hashes) -> Hashes:
    """The keys that occur twice or more, ascending. A range at a time, to save memory."""
    found, ranges = [], len(values) // _SORTED_AT_ONCE + 1
    for low, high in pairwise((n << KEY_BITS) // ranges for n in range(ranges + 1)):
        ordered = _in_range(values, np.uint64(low), np.uint64(high))
        ordered.sort()
        found.append(distinct(ordered[1:][ordered[1:] == ordered[:-1]]))
    return np.concatenate(found)


@compiled
def _in_range(values: Hashes, low: np.uint64, high: np.uint64) -> Hashes:
    chosen, size = np.empty(len(values) + 1, np.uint64), 0  # pages that stay unwritten cost nothing
    for value in values:
        chosen[size] = value
        size += (low <= value) & (value < high)
    return chosen[:size]


@compiled
def _replace_by_places(numbers: Slots, places: Ints) -> Slots:
    for at, number in enumerate(numbers):
        numbers[at] = places[number]
    return numbers


@compiled
def _positions(values: Hashes, wanted: Hashes) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Each value's position among the wanted, or -1; and how many values each of those has."""
    mask = 63
    while mask < 4 * len(wanted):
        mask = 2 * mask + 1
    table = np.full(mask + 1, -1, np.int32)  # keys are hashes, so their low bits spread them
    for position in range(len(wanted)):
        at = np.int64(wanted[position]) & mask
        while table[at] >= 0:
            at = (at + 1) & mask
        table[at] = position
    positions, lengths = np.empty(len(values), np.int32), np.zeros(len(wanted) + 1, np.int32)
    for number in range(len(values)):
        at = np.int64(values[number]) & mask
        while table[at] >= 0 and wanted[table[at]] != values[number]:
            at = (at + 1) & mask
        positions[number] = table[at]
        lengths[table[at]] += 1
    return positions, lengths[:-1]


@compiled
def _seen_before(
    slots: NDArray[np.int32], starts: Ints, lengths: NDArray[np.int32], turns: Ints, common: int
) -> Ints:
    """How many of each document's keys an earlier one holds, or so many that they may be common."""
    firsts, seen = np.full(len(lengths), len(turns)), np.zeros(len(turns), np.int64)
    for document, turn in enumerate(turns):
        for slot in slots[starts[document] : starts[document + 1]]:
            if slot >= 0:
                firsts[slot] = min(firsts[slot], turn)
    for document, turn in enumerate(turns):
        for slot in slots[starts[document] : starts[document + 1]]:
            if slot >= 0 and (firsts[slot] < turn or lengths[slot] > common):
                seen[document] += 1
    return seen


@brief
def _keep(table: NDArray[np.int32], slots: Slots, starts: Ints, document: int, common: int) -> None:
    for slot in slots[starts[document] : starts[document + 1]]:
        if slot >= 0 and table[slot] <= common:  # one more, and the key is common for good
            table[slot] += 1
            table[slot + table[slot]] = document


@compiled
def _keep_all(
    table: NDArray[np.int32], slots: Slots, starts: Ints, kept: NDArray[np.bool_], common: int
) -> None:
    for document in range(len(kept)):
        if kept[document]:
            _keep(table, slots, starts, document, common)


@compiled
def _foresee(
    table: NDArray[np.int32],
    slots: Slots,
    starts: Ints,
    tallies: NDArray[np.int32],
    shares: NDArray[np.float64],
    suspects: Ints,
    may_stay: NDArray[np.bool_],
    turns: Ints,
    common: int,
    most: int,
) -> tuple[Ints, Ints]:
    """The `most` best earlier keepers of each suspect, and (2, n): where each document's are."""
    numbers, size = np.empty(min(len(suspects) * most, len(slots) * common), np.int64), 0
    spans = np.zeros((2, len(turns)), np.int64)
    for document in suspects:
        own = slots[starts[document] : starts[document + 1]]
        met, _ = _count(table, own, tallies, tallies[:0], shares[document], common)
        spans[0, document] = first = size
        for end in range(len(met) - 1, -1, -1):
            best = 0
            for at in range(end + 1):
                best = at if met[at] < met[best] else best
            keeper, met[best] = met[best] & _NUMBER, met[end]
            if keeper >= len(turns) or turns[keeper] < turns[document]:
                numbers[size], size = keeper, size + 1
            if size - first == most:
                break
        spans[1, document] = size
        if may_stay[document]:
            _keep(table, slots, starts, document, common)
    return numbers[:size], spans


@brief
def _count(
    table: NDArray[np.int32],
    slots: Slots,
    tallies: NDArray[np.int32],
    needs: NDArray[np.int32],
    share: float,
    common: int,
) -> tuple[Ints, int]:
    """The keepers that hold enough of these keys, and how many are common. `tallies` is left 0.

    A keeper's number has its tally, negated, in the upper half, so that sorting ranks them.
    """
    size, skipped = 0, 0
    for slot in slots:
        if slot >= 0:
            skipped += table[slot] > common
            size += table[slot]
    met, size = np.empty(size, np.int64), 0
    for slot in slots:
        if slot >= 0 and table[slot] <= common:
            for keeper in table[slot + 1 : slot + 1 + table[slot]]:
                met[size] = keeper
                size += tallies[keeper] == 0
                tallies[keeper] += 1
    needed, first_stored, found = int(share * (len(slots) - skipped)), len(tallies) - len(needs), 0
    for keeper in met[:size]:
        tally, tallies[keeper] = tallies[keeper], 0
        if tally >= needed or (keeper >= first_stored and tally >= needs[keeper - first_stored]):
            met[found] = keeper - (np.int64(tally) << 32)
            found += 1
    return met[:found], skipped
