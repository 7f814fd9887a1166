"""Simhashes of weighted features (Charikar, 2002), and the bands that find near ones."""

from functools import cache
from itertools import combinations
from math import comb

import numpy as np
from numpy.typing import ArrayLike

from es_dedup.keys import Hashes, Ints, Keys, mix

_BAND_BITS = 24  # narrower bands collide by chance in a large corpus
_MOST_BANDS = 40
_MANY_FEATURES = 100  # for each document


def simhashes(owners: Ints, features: Hashes, weights: ArrayLike, size: int) -> Hashes:
    """A 64-bit simhash for each of `size` documents; feature i belongs to `owners[i]`.

    Give whole-number weights: their sums are exact, so no machine rounds a bit differently.
    """
    # Weights are summed by the value of several bits at once. Each value costs every document.
    width = 8 if len(features) > _MANY_FEATURES * size else 4
    values, amounts = features.view(np.int64), np.asarray(weights, np.float64)
    halves = np.bincount(owners, amounts, size) / 2
    hashes = np.zeros(size, np.uint64)
    for shift in range(0, 64, width):
        cells = (values >> shift & (1 << width) - 1) * size + owners
        totals = np.bincount(cells, amounts, size << width).reshape(1 << width, size)
        for bit in reversed(range(width)):
            clear, having = totals[: 1 << bit], totals[1 << bit :]
            hashes |= (having.sum(axis=0) > halves).astype(np.uint64) << np.uint64(shift + bit)
            totals = clear + having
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
