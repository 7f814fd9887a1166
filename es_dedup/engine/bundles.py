"""Keys that the very same documents hold are counted as one bundle.

A copy shares dozens of keys with its keeper, and they make only a few bundles.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from es_dedup.engine.memory import Postings
from es_dedup.keys import Hashes, Ints, first_of_run, held, mix, spans, starts_of
from es_dedup.stores.base import Holder, Holders

_NOBODY = 1 << 62  # stands for a holder of a common key, whose name is never read


class Lists(NamedTuple):
    """n lists of numbers, end to end. A memoryview is read several times faster than an array."""

    values: memoryview
    starts: memoryview  # (n + 1,)

    @classmethod
    def of(cls, values: Ints | Hashes, counts: Ints) -> "Lists":
        return cls(values.data, starts_of(counts).data)

    def at(self, number: int) -> memoryview:
        return self.values[self.starts[number] : self.starts[number + 1]]


class Bundles(NamedTuple):
    """The b bundles that suspects have. A stored keeper is numbered from the end of `stored`."""

    of_documents: Lists  # for each document of the batch; none unless it is a suspect
    keys: Lists  # (b,)
    sizes: list[int]  # (b,) how many keys each has
    holders: list[tuple[int, ...]]  # (b,) the sure keepers
    stored: list[Holder]  # ascending


def bundle(postings: Postings, suspect: NDArray[np.bool_], found: Holders, common: int) -> Bundles:
    """Bundle the suspects' keys that another document holds, in `postings` or in the store."""
    starts, lengths = postings.runs()
    keys = postings.keys[starts]
    is_stored = held(keys, np.sort(np.fromiter(found, np.uint64)))
    stored = sorted({holder for holders in found.values() for holder in holders or ()})
    numbers = {holder: number for number, holder in enumerate(stored, -len(stored))}
    # Each distinct list of stored keepers gets a number, which tells its keys from others.
    lists: dict[tuple[Holder, ...] | None, int] = {(): 0}
    listed = np.zeros(len(keys), np.int64)
    listed[is_stored] = [
        lists.setdefault(None if holders is None else tuple(holders), len(lists))
        for holders in map(found.__getitem__, keys[is_stored].tolist())
    ]

    prints = np.add.reduceat(mix(postings.owners + 1), starts) + mix(-listed)
    is_wanted = np.logical_or.reduceat(suspect[postings.owners], starts)
    runs = np.flatnonzero(is_wanted & (is_stored | (lengths > 1)))
    runs = runs[np.argsort(prints[runs])]
    firsts = np.flatnonzero(first_of_run(prints[runs]))
    sizes = np.diff(firsts, append=len(runs))
    samples = runs[firsts]  # one key speaks for each bundle

    owners = postings.owners[spans(starts[samples], lengths[samples])]
    bundles = np.repeat(np.arange(len(samples)), lengths[samples])
    is_suspect = suspect[owners]
    sure = owners[~is_suspect].tolist()
    bounds = starts_of(np.bincount(bundles[~is_suspect], minlength=len(samples))).tolist()
    crowd = (_NOBODY,) * (common + 1)
    in_store = [crowd if each is None else tuple(map(numbers.__getitem__, each)) for each in lists]
    holders = [
        (*in_store[number], *sure[start:end]) if end - start <= common else crowd
        for number, (start, end) in zip(listed[samples].tolist(), pairwise(bounds), strict=True)
    ]

    owners, bundles = owners[is_suspect], bundles[is_suspect]
    by_owner = np.sort(owners << 32 | bundles) & 0xFFFFFFFF
    return Bundles(
        Lists.of(by_owner, np.bincount(owners, minlength=len(suspect))),
        Lists.of(keys[runs], sizes),
        sizes.tolist(),
        holders,
        stored,
    )
