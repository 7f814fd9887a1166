"""Sampled shingle hashes of normalised texts, with no segmentation.

A unit is one Chinese character, or one whole word or number. A shingle is a run of units. The
sample is by winnowing (Schleimer, Wilkerson and Aiken, 2003): the least hash of every window of
shingles is kept, so two texts that share `size + window` units in a row share a key.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from es_dedup.keys import Hashes, Ints
from es_dedup.text.folding import SPACE
from es_dedup.text.normalise import Normalised, is_word

Words = NDArray[np.uint32]  # 32 bits, as NumPy works on these four at a time

_BEFORE, _SELF = np.uint32(0x9E3779B1), np.uint32(0x85EBCA6B)


class Shingles(NamedTuple):
    """The k sampled shingles of n texts, in reading order."""

    hashes: Hashes  # (k,)
    owners: Ints  # (k,) the text that each is from
    offsets: Ints  # (k,) where in that text its first unit ends
    units: Ints  # (n,) each text's length in units


def shingles(texts: Normalised, size: int, window: int, least: int) -> Shingles:
    """Winnow the shingles of `size` units. A short text gets about `least` of them all the same."""
    sums, ends = _unit_sums(texts)
    starts = np.searchsorted(ends, texts.starts)
    units = np.diff(starts)

    # A shingle's hash also depends on the character before it, so a text's first unit opens none.
    order = sums[size:] - sums[: max(len(sums) - size, 0)]
    counts = np.maximum(units - size, 0)
    bounds = np.minimum(least / np.maximum(counts, 1) * 2.0**32, 2**32 - 1).astype(np.uint32)
    chosen = order <= np.repeat(bounds, units)[: len(order)]
    if len(order) >= window:
        chosen |= order == _winning(order, window, starts[1:], size)

    positions = np.flatnonzero(chosen)
    owners = np.searchsorted(starts, positions, side="right") - 1
    whole = positions + size < starts[owners + 1]
    positions, owners = positions[whole], owners[whole]
    # The hash of a shingle's first half gives the other 32 bits.
    halves = sums[positions + (size + 1) // 2] - sums[positions]
    hashes = order[positions].astype(np.uint64) << np.uint64(32) | halves
    return Shingles(hashes, owners, ends[positions] - texts.starts[owners], units)


def _unit_sums(texts: Normalised) -> tuple[Words, Ints]:
    """The running sum of character hashes at the end of each unit, and where each unit ends."""
    codes = texts.codes
    # Hashing a character with the one before it makes a sum depend on their order.
    values = codes * _SELF
    values ^= values >> np.uint32(15)
    values[1:] += values[:-1] * _BEFORE
    values ^= values >> np.uint32(13)
    values *= _SELF
    np.cumsum(values, dtype=np.uint32, out=values)

    in_word = is_word(codes)
    closes = codes != SPACE
    closes[:-1] &= ~(in_word[:-1] & in_word[1:])
    closes[texts.starts[1:][texts.lengths > 0] - 1] = True
    ends = np.flatnonzero(closes)
    return values.take(ends, mode="wrap"), ends


def _winning(order: Words, window: int, ends: Ints, size: int) -> Words:
    """For each shingle, the greatest of the minima of the windows that hold it."""
    minima = _running(np.minimum, order, window)
    crossing = (ends[:, None] - np.arange(1, window + size)).ravel()  # these leave their text
    minima[crossing[(crossing >= 0) & (crossing < len(minima))]] = 0
    margin = np.zeros(window - 1, np.uint32)
    return _running(np.maximum, np.concatenate([margin, minima, margin]), window)


def _running(pick: np.ufunc, values: Words, window: int) -> Words:
    """`pick` over every `window` values in a row, in a logarithmic number of passes."""
    covered, picked = 1, values.copy() if window == 1 else values
    while covered < window:
        step = min(covered, window - covered)
        picked = pick(picked[:-step], picked[step:])
        covered += step
    return picked
