"""Simhash bands of vectors: each bit is the side of a fixed hyperplane (Charikar, 2002)."""

from functools import cache
from math import acos, comb, pi

import numpy as np

from es_dedup.keys import Hashes
from es_dedup.methods.semantic.vectors import Floats, Stored, scattered

BANDS, BAND_BITS = 192, 13
_MISS = 0.02  # the chance of missing a pair that is just at the threshold


def band_hashes(vectors: Stored) -> Hashes:
    """(n, BANDS). All sums are of small integers, so no machine rounds a bit differently."""
    sides = vectors.astype(np.float32) @ _hyperplanes(vectors.shape[1]) > 0
    bits = sides.reshape(len(vectors), BANDS, BAND_BITS) @ (1 << np.arange(BAND_BITS))
    return np.asarray(bits | np.arange(BANDS) << BAND_BITS, np.uint64)


@cache
def bands_needed(cosine: float) -> int:
    """How many bands two vectors at this cosine can be trusted to share."""
    agree = (1 - acos(cosine) / pi) ** BAND_BITS
    chance_of_fewer = 0.0
    for count in range(BANDS):
        chance_of_fewer += comb(BANDS, count) * agree**count * (1 - agree) ** (BANDS - count)
        if chance_of_fewer > _MISS:
            return max(count, 1)
    return BANDS


@cache
def _hyperplanes(width: int) -> Floats:
    return scattered(0, width * BANDS * BAND_BITS).reshape(width, -1)
