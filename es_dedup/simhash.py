"""Simhashes of weighted features (Charikar, 2002), and the bands that find near ones."""

from functools import cache
from itertools import combinations
from math import comb

import numpy as np
from numpy.typing import ArrayLike

from es_dedup.keys import Hashes, Ints, Keys, mix

_BAND_BITS = 24  # narrower bands collide by chance in a large corpus
_MOST_BANDS = 40
# (256, 8): for each byte, +1 where a bit is set and -1 where it is not.
_SIGNS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little") * 2.0 - 1


def simhashes(owners: Ints, features: Hashes, weights: ArrayLike, size: int) -> Hashes:
    """A 64-bit simhash for each of `size` documents; feature i belongs to `owners[i]`.

    Give whole-number weights: their sums are exact, so no machine rounds a bit differently.
    """
    octets = np.ascontiguousarray(features, "<u8").view(np.uint8).reshape(-1, 8)
    cells, amounts = owners * 256, np.asarray(weights, np.float64)
    totals = (np.bincount(cells + octets[:, place], amounts, size * 256) for place in range(8))
    # Row by row: one large product would wake the BLAS threads, which costs more than it saves.
    sums = [(total.reshape(size, 1, 256) @ _SIGNS)[:, 0] for total in totals]
    return np.packbits(np.hstack(sums) > 0, axis=1, bitorder="little").view("<u8").ravel()


def hamming(first: int, second: int) -> int:
    return (first ^ second).bit_count()


@cache
def band_masks(distance: int) -> Hashes:
    """Bit masks such that two hashes within `distance` agree under at least one.

    The hash is cut into `distance + spare` blocks. At least `spare` of them are untouched, so every
    choice of `spare` blocks is a band (Manku, Jain and Das Sarma, 2007).
    """
    spare = 1
    while (
        64 * spare // (distance + spare) < _BAND_BITS
        and comb(distance + spare + 1, spare + 1) <= _MOST_BANDS
    ):
        spare += 1
    count = distance + spare
    blocks = [(1 << 64 * (n + 1) // count) - (1 << 64 * n // count) for n in range(count)]
    return np.array([sum(chosen) for chosen in combinations(blocks, spare)], np.uint64)


def bands(hashes: Hashes, owners: Ints, size: int, distance: int) -> Keys:
    """The band keys of `size` documents, of which those in `owners` have the simhashes given."""
    masks = band_masks(distance)
    values = mix(hashes[:, None] & masks) + masks  # the mask tells the bands apart
    return Keys.of(np.repeat(owners, len(masks)), values.ravel(), size)
