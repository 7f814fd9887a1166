"""Simhashes of weighted features (Charikar, 2002), and the bands that find near ones."""

from functools import cache
from itertools import combinations
from math import comb

import numpy as np
from numpy.typing import ArrayLike, NDArray

from es_dedup.keys import Hashes, Ints, Keys, mix
from es_dedup.support.compiled import compiled

_BAND_BITS = 24  # narrower bands collide by chance in a large corpus
_MOST_BANDS = 40
_BITS = np.uint32(1) << np.arange(32, dtype=np.uint32)


def simhashes(owners: Ints, features: Hashes, weights: ArrayLike, size: int) -> Hashes:
    """A 64-bit simhash for each of `size` documents; feature i belongs to `owners[i]`.

    Give whole-number weights: their sums are exact, so no machine rounds a bit differently.
    """
    return _simhashes(owners, features, np.asarray(weights, np.int32), size)


@compiled
def _simhashes(owners: Ints, features: Hashes, weights: NDArray[np.int32], size: int) -> Hashes:
    totals, having = np.zeros(size, np.int64), np.zeros((size, 2, 32), np.uint32)
    for at in range(len(features)):
        owner, weight = owners[at], np.uint32(weights[at])
        totals[owner] += weight
        for half in range(2):  # in 32 bits, which the processor takes four at a time
            bits, sums = np.uint32(features[at] >> np.uint64(32 * half)), having[owner, half]
            for bit in range(32):
                sums[bit] += weight if bits & _BITS[bit] else np.uint32(0)
    hashes = np.zeros(size, np.uint64)
    for owner in range(size):
        for bit in range(64):
            if 2 * np.int64(having[owner, bit // 32, bit % 32]) > totals[owner]:
                hashes[owner] |= np.uint64(1) << np.uint64(bit)
    return hashes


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
