"""The link stage: from keys to the earlier documents that hold enough of a document's.

A document is known by its position. Of a key's holders only the first few count, so a document
costs the same however many share its keys.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from es_dedup.keys import (
    KEY_BITS,
    MAX_BATCH,
    Hashes,
    Ints,
    Keys,
    distinct,
    first_of_run,
    held,
    spans,
    starts_of,
)
from es_dedup.support.compiled import compiled
from es_dedup.support.shelf import Held, Shelf

Flags = NDArray[np.bool_]
Numbers = NDArray[np.int32]

_LOW_BITS = np.uint64(64 - KEY_BITS)
_FEW_HOLDERS = 32
_CLOSED = np.iinfo(np.int32).max  # for a count of holders: a store has too many, and names none


class Run(NamedTuple):
    """Some documents' keys in ascending order, so that a range of keys is a slice."""

    packed: Hashes  # a key, with an index into `positions` in the low bits
    positions: Ints

    @classmethod
    def of(cls, keys: Keys, positions: Ints) -> "Run":
        return cls.of_rows(keys.values, keys.all_owners(), positions)

    @classmethod
    def of_rows(cls, keys: Hashes, indexes: Ints, positions: Ints) -> "Run":
        packed = keys << _LOW_BITS | indexes.view(np.uint64)
        packed.sort()
        return cls(packed, positions)

    def rows(self, low: int = 0, high: int = (1 << 64) - 1) -> tuple[Hashes, Ints]:
        """The keys within these packed limits, and the position of each one's holder."""
        start = self.packed.searchsorted(np.uint64(low))
        packed = self.packed[start : self.packed.searchsorted(np.uint64(high), "right")]
        return packed >> _LOW_BITS, self.positions[packed.view(np.int64) & MAX_BATCH - 1]


class Order(NamedTuple):
    turns: Ints  # for each position
    positions: Ints  # for each turn


class Table(NamedTuple):
    """The keys of one range that several documents hold. A row is one holder of one key."""

    keys: Numbers  # ascending numbers that stand for them
    holders: Numbers  # within a key, in turn
    is_closed: Flags  # for each key's number


class Postings(NamedTuple):
    """For a range of positions: each key that a document shares with earlier ones."""

    seekers: Numbers
    earlier: Numbers  # how many hold it before the seeker
    firsts: Numbers  # where in `holders` the first of those are
    previous: Numbers  # the last of those
    holders: Numbers


class Linked:
    """The postings of many ranges, end to end, so that a task reads only those of its own."""

    def __init__(self, ranges: Sequence[Sequence[NDArray[np.integer]]]) -> None:
        columns = list(zip(*ranges, strict=True))
        self._columns = [np.concatenate(each, dtype=np.int32, casting="unsafe") for each in columns]
        self._starts = [starts_of(list(map(len, each))) for each in columns]

    def __getitem__(self, number: int) -> Postings:
        """A copy: arrays that are mapped keep their file open, and there may be thousands."""
        both = zip(self._columns, self._starts, strict=True)
        return Postings(*(own[at[number] : at[number + 1]].copy() for own, at in both))


class Proposals(NamedTuple):
    """Pairs in the order of their documents, and for each document the best first."""

    documents: Ints
    keepers: Ints
    is_strong: Flags  # the keeper holds most of those of its keys that few others hold

    def where(self, chosen: Flags | Ints | slice) -> "Proposals":
        return Proposals(self.documents[chosen], self.keepers[chosen], self.is_strong[chosen])

    @property
    def codes(self) -> Hashes:
        """One number for each pair."""
        return (self.documents << 32 | self.keepers).view(np.uint64)

    @classmethod
    def end_to_end(cls, parts: Sequence["Proposals"]) -> "Proposals":
        nothing = cls(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, bool))
        return cls(*map(np.concatenate, zip(nothing, *parts, strict=True)))

    @classmethod
    def join(cls, parts: Sequence["Proposals"]) -> "Proposals":
        """Each pair once, and strong if it is in any part. Earlier parts' pairs come first."""
        joined = cls.end_to_end(parts)
        if len(parts) > 1:
            strong = np.sort(joined.codes[joined.is_strong])
            joined = joined.where(np.sort(np.unique(joined.codes, return_index=True)[1]))
            joined = joined._replace(is_strong=held(joined.codes, strong))
            joined = joined.where(joined.documents.argsort(kind="stable"))
        return joined


def key_ranges(count: int) -> list[tuple[int, int]]:
    """The least and the greatest packed key of each."""
    bounds = [(n << KEY_BITS) // count << int(_LOW_BITS) for n in range(count + 1)]
    return [(low, high - 1) for low, high in pairwise(bounds)]


def merge(runs: Sequence[tuple[Held[Run], int]], shelf: Shelf) -> Held[Run]:
    """A task: many runs as one, since each task that tabulates reads a slice of every run."""
    packed, positions, count = [], [], 0
    for each, offset in runs:
        run = each.get()
        packed.append(run.packed + np.uint64(count))
        positions.append(run.positions + offset)
        count += len(run.positions)
    merged = np.concatenate(packed)
    merged.sort()
    return shelf.put(Run(merged, np.concatenate(positions)))


def tabulate(
    limits: tuple[int, int],
    runs: Sequence[tuple[Held[Run], int]],
    order: Held[tuple[int, Order | None]],
    closed: Hashes,
    shelf: Shelf,
) -> Held[Table]:
    """A task. Each run comes with what to add to its positions. `closed` is ascending."""
    keys, owners = [np.empty(0, np.uint64)], [np.empty(0, np.int32)]
    for each, offset in runs:
        values, positions = each.get().rows(*limits)
        keys.append(values)
        owners.append((positions + offset).astype(np.int32))
    values, holders = np.concatenate(keys), np.concatenate(owners)
    del keys, owners
    ordered = np.concatenate([values, closed])
    ordered.sort()
    shared = distinct(ordered[1:][ordered[1:] == ordered[:-1]])
    del ordered
    numbers = _positions(values, shared)
    numbers, holders = numbers[is_shared := numbers >= 0], holders[is_shared]
    # A store's keepers have the positions after all others, and the turns before them.
    size, ranked = order.get()
    is_own = holders < size
    if ranked:
        holders[is_own] = ranked.turns[holders[is_own]]
    rows = numbers.astype(np.int64) << 32 | is_own.astype(np.int64) << 31 | holders
    rows.sort()
    holders = (rows & (1 << 31) - 1).astype(np.int32)
    if ranked:
        is_own = holders < size
        holders[is_own] = ranked.positions[holders[is_own]]
    return shelf.put(Table((rows >> 32).astype(np.int32), holders, held(shared, closed)))


def link(
    table: Held[Table], state: Held[tuple[Flags, Flags]], bounds: Ints, common: int, shelf: Shelf
) -> Held[Linked]:
    """A task. `state` says who is kept so far, and who seeks a keeper. `bounds` cuts positions.

    The last of each kind of flag stands for all stored keepers.
    """
    (keys, holders, is_closed), (is_kept, seeks) = table.get(), state.get()
    keys, holders = keys[stays := is_kept.take(holders, mode="clip")], holders[stays]
    starts = np.flatnonzero(is_first := first_of_run(keys))
    sizes, groups = np.diff(starts, append=len(keys)), is_first.cumsum() - 1
    rows = np.flatnonzero(seeks.take(holders, mode="clip") & (~is_first | is_closed[keys]))
    ranges = (bounds.searchsorted(holders[rows], "right") - 1).astype(np.uint16)
    cuts = np.bincount(ranges, minlength=len(bounds) - 1).cumsum()[:-1]
    found = []
    for own in np.split(rows[ranges.argsort(kind="stable")], cuts):
        is_new = first_of_run(group := groups[own])
        lengths = np.minimum(sizes[group[is_new]], common)
        firsts = (lengths.cumsum() - lengths)[is_new.cumsum() - 1]
        earlier = np.where(is_closed[keys[own]], _CLOSED, own - starts[group])
        listed = holders[spans(starts[group[is_new]], lengths)]
        found.append((holders[own], earlier, firsts, holders[own - 1], listed))
    return shelf.put(Linked(found))


def propose(
    postings: Sequence[Postings],
    first: int,
    counts: Ints,
    shares: NDArray[np.float64],
    limits: tuple[int, int],
    *,
    by_common: bool,
    by_previous: bool = False,
) -> tuple[Proposals, Flags]:
    """The candidates of the documents from position `first` on, and which of those are crowded.

    `counts` and `shares` are those of their `Keys`; `limits` are `common` and `candidates`.
    A document is crowded if half of its keys are common. Those then propose their first holders,
    if `by_common`, as a flood of copies has no other keys. With `by_previous`, the rarest of them
    also proposes its last holder, which leads to the latest keeper.
    """
    offsets = np.cumsum([0, *(len(each.holders) for each in postings)])
    firsts = np.concatenate([e.firsts + n for e, n in zip(postings, offsets, strict=False)])
    seekers, earlier, _, previous, holders = map(np.concatenate, zip(*postings, strict=True))
    rows = seekers.astype(np.int64) << 32 | np.arange(len(seekers))
    rows.sort()
    rows &= 0xFFFFFFFF
    ends = np.bincount(seekers - first, minlength=len(counts)).cumsum()
    arrays = ends, earlier[rows], firsts[rows], holders, np.array(counts, np.int64), shares.copy()
    pairs, crowded = _tally(*arrays, *limits, by_common)
    found = Proposals(pairs[:, 0] + first, pairs[:, 1].copy(), pairs[:, 2] > 0)
    if by_common and by_previous:
        rows = np.flatnonzero(
            crowded[seekers - first] & (earlier > limits[0]) & (earlier < _CLOSED)
        )
        rows = rows[np.lexsort((earlier[rows], seekers[rows]))]
        rows = rows[first_of_run(seekers[rows])]
        last = Proposals(seekers[rows], previous[rows], np.ones(len(rows), bool))
        found = Proposals.join([found, last])
    return found, crowded


@compiled
def _positions(values: Hashes, wanted: Hashes) -> Numbers:
    """Each value's position among the wanted, or -1."""
    mask = 63
    while mask < 4 * len(wanted):
        mask = 2 * mask + 1
    table = np.full(mask + 1, -1, np.int32)  # keys are hashes, so their low bits spread them
    for position in range(len(wanted)):
        at = np.int64(wanted[position]) & mask
        while table[at] >= 0:
            at = (at + 1) & mask
        table[at] = position
    positions = np.empty(len(values), np.int32)
    for number in range(len(values)):
        at = np.int64(values[number]) & mask
        while table[at] >= 0 and wanted[table[at]] != values[number]:
            at = (at + 1) & mask
        positions[number] = table[at]
    return positions


@compiled
def _tally(
    ends: Ints,
    earlier: Numbers,
    firsts: Ints,
    holders: Numbers,
    counts: Ints,
    shares: NDArray[np.float64],
    common: int,
    most: int,
    by_common: bool,
) -> tuple[Ints, Flags]:
    """(k, 3): a document, a keeper and whether that is strong. Then which documents are crowded.

    The keeper with most keys that are not common is best, and then the one with the rarest key.
    """
    pairs = np.empty((min(len(ends) * most, len(earlier) * common), 3), np.int64)
    crowded, found, end, few = np.zeros(len(ends), np.bool_), 0, 0, min(common, _FEW_HOLDERS)
    # For each keeper that a document meets: its number, its rare keys, all, the rarest, its slot,
    # and its keys that few hold.
    met, slots = np.empty((32, 6), np.int64), np.full(64, -1, np.int64)
    for document in range(len(ends)):
        start, end, commons, votes, scarce = end, ends[document], 0, 0, counts[document]
        for row in range(start, end):
            commons += earlier[row] > common
            scarce -= earlier[row] > few
            votes += min(earlier[row], common)
        crowded[document] = commons > 0 and 2 * commons >= counts[document]
        leans, mask, size = crowded[document] and by_common, 63, 0
        while mask < 2 * min(votes, len(holders)):
            mask = 2 * mask + 1
        if mask >= len(slots):
            met, slots = np.empty((mask // 2 + 1, 6), np.int64), np.full(mask + 1, -1, np.int64)
        for row in range(start, start + 2 * (end - start)):  # the rare keys, then the common ones
            if row == end and (not leans or (size >= most and shares[document] == 0)):
                break
            key = row if row < end else row - end + start
            count = earlier[key]
            if count == _CLOSED or (count > common) != (row >= end):
                continue
            for keeper in holders[firsts[key] : firsts[key] + min(count, common)]:
                at = keeper * 0x9E3779B1 >> 16 & mask
                while slots[at] >= 0 and met[slots[at], 0] != keeper:
                    at = (at + 1) & mask
                if slots[at] < 0:
                    slots[at], met[size, 0], met[size, 3], met[size, 4] = size, keeper, count, at
                    met[size, 1] = met[size, 2] = met[size, 5] = 0
                    size += 1
                met[slots[at], 1] += count <= common
                met[slots[at], 2] += 1
                met[slots[at], 5] += count <= few
                met[slots[at], 3] = min(met[slots[at], 3], count)
        rare, share, passing = counts[document] - commons, shares[document], 0
        for each in range(size):
            slots[met[each, 4]] = -1
            if met[each, 1] >= max(int(share * rare), 1) or (
                leans and met[each, 2] >= int(share * counts[document])
            ):
                merit = met[each, 1] << 32 | _CLOSED - met[each, 3]
                met[passing, 0], met[passing, 1], met[passing, 5] = (
                    met[each, 0],
                    merit,
                    met[each, 5],
                )
                passing += 1
        # Among so many relatives, a tie may cut its own keeper off.
        crowded[document] |= 4 * commons >= counts[document] and passing > most
        for _ in range(min(passing, most)):
            best = 0
            for each in range(passing):
                best = each if met[each, 1] > met[best, 1] else best
            pairs[found, 0], pairs[found, 1] = document, met[best, 0]
            pairs[found, 2] = 2 * met[best, 5] > scarce or not rare
            met[best, 1], found = -1, found + 1
    return pairs[:found], crowded
