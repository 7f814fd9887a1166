"""Sampled shingle hashes of normalised texts, with no segmentation.

A unit is one Chinese character, or one whole word or number. A shingle is a run of units. The
sample is by winnowing (Schleimer, Wilkerson and Aiken, 2003): the least hash of every window of
shingles is kept, so two texts that share `size + window` units in a row share a key.

The loops over characters avoid branches and negative indexes, which would double their time.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from es_dedup.keys import Hashes, Ints
from es_dedup.support.compiled import compiled, inner
from es_dedup.text.folding import SPACE, Codes
from es_dedup.text.normalise import IS_WORD, Normalised

_BEFORE, _SELF = np.uint32(0x9E3779B1), np.uint32(0x85EBCA6B)
_HIGHEST = np.uint32(0xFFFFFFFF)
_ENDLESS = 1 << 40


class Shingles(NamedTuple):
    """The k sampled shingles of n texts, in reading order."""

    hashes: Hashes  # (k,)
    owners: Ints  # (k,) the text that each is from
    units: Ints  # (n,) each text's length in units


def shingles(texts: Normalised, size: int, window: int, least: int) -> Shingles:
    """Winnow the shingles of `size` units. A short text gets about `least` of them all the same."""
    return Shingles(*_sample(texts.codes, texts.starts, IS_WORD, size, window, least))


def every_shingle(texts: Normalised, size: int) -> Shingles:
    return shingles(texts, size, _ENDLESS, _ENDLESS)


def unit_codes(texts: Normalised) -> Normalised:
    """The texts with one code for each unit."""
    return Normalised(*_unit_codes(texts.codes, texts.starts, IS_WORD))


@compiled
def _unit_codes(codes: Codes, starts: Ints, words: NDArray[np.bool_]) -> tuple[Codes, Ints]:
    units, new_starts = np.empty(len(codes), np.uint32), np.zeros_like(starts)
    count, last = np.uint64(0), np.uint32(len(words) - 1)
    for number in range(len(starts) - 1):
        in_word, unit = False, np.uint32(0)
        for code in codes[starts[number] : starts[number + 1]]:
            is_letter = words[min(code, last)]
            goes_on = in_word & is_letter
            count -= np.uint64(goes_on)
            units[count] = unit = np.uint32(unit * _BEFORE * goes_on + code)
            count, in_word = count + np.uint64(code != SPACE), is_letter
        new_starts[number + 1] = count
    return units[:count], new_starts


@compiled
def _sample(
    codes: Codes, starts: Ints, words: NDArray[np.bool_], size: int, window: int, least: int
) -> tuple[Hashes, Ints, Ints]:
    sums, firsts = _unit_sums(codes, starts, words)
    # A shingle's hash also depends on the character before it, so the first unit opens none.
    order, ends = np.zeros(len(sums), np.uint32), sums[size:]
    for at in range(len(ends)):
        order[at] = ends[at] - sums[at]
    for end in firsts[1:]:  # a window that holds a zero chooses nothing else
        order[max(end - size, 0) : end] = 0
    chosen, places = winnowed(order, window), np.empty(len(order) + 1, np.int64)
    units, counts, found = np.zeros(len(starts) - 1, np.int64), np.zeros_like(starts), np.uint64(0)
    for number in range(len(units)):
        first, units[number] = firsts[number], firsts[number + 1] - firsts[number]
        own, is_chosen, count = order[first:], chosen[first:], units[number] - size
        bound = np.uint32(min(least / max(count, 1) * 2.0**32, 2.0**32 - 1))
        for at in range(count):
            places[found] = first + at
            found += np.uint64(is_chosen[at] | (own[at] <= bound))
        counts[number + 1] = found
    hashes, owners = np.empty(found, np.uint64), np.empty(found, np.int64)
    for number in range(len(units)):
        for row in range(counts[number], counts[number + 1]):
            # The hash of a shingle's first half gives the other 32 bits.
            half = np.uint32(sums[places[row] + (size + 1) // 2] - sums[places[row]])
            hashes[row] = np.uint64(order[places[row]]) << np.uint64(32) | np.uint64(half)
            owners[row] = number
    return hashes, owners, units


@inner
def _unit_sums(codes: Codes, starts: Ints, words: NDArray[np.bool_]) -> tuple[Codes, Ints]:
    """The running sum of character hashes at the end of each unit, and each text's first unit."""
    sums, hashes = np.zeros(len(codes) + 1, np.uint32), np.empty(len(codes), np.uint32)
    for at in range(len(codes)):
        value = np.uint32(codes[at] * _SELF)
        sums[at + 1] = value ^ value >> np.uint32(15)
    for at in range(len(codes)):
        # Hashing a character with the one before it makes a sum depend on their order.
        value = np.uint32(sums[at + 1] + sums[at] * _BEFORE)
        hashes[at] = np.uint32(value ^ value >> np.uint32(13)) * _SELF
    firsts, count, last = np.zeros_like(starts), np.uint64(0), np.uint32(len(words) - 1)
    for number in range(len(starts) - 1):
        text, own = codes[starts[number] : starts[number + 1]], hashes[starts[number] :]
        total, is_open, in_word = np.uint32(0), False, False
        for at in range(len(text)):
            is_letter = words[min(text[at], last)]
            count += np.uint64(is_open & (not (in_word & is_letter)))
            sums[count] = total = np.uint32(total + own[at])
            is_open, in_word = text[at] != SPACE, is_letter
        firsts[number + 1] = count = count + np.uint64(len(text) > 0)
    return sums[:count], firsts


@compiled
def winnowed(order: Codes, window: int) -> NDArray[np.bool_]:
    """Which values are the least of some `window` in a row.

    Such a value is the greatest of the least values of the windows that it is in.
    """
    chosen, edge = np.zeros(len(order), np.bool_), window - 1
    if len(order) > edge >= 0:
        inverted, least = np.full(len(order) + edge, _HIGHEST), _window_minima(order.copy(), window)
        inside = inverted[edge:]
        for at in range(len(least)):
            inside[at] = ~least[at]
        greatest = _window_minima(inverted, window)
        for at in range(len(order)):
            chosen[at] = order[at] == np.uint32(~greatest[at])
    return chosen


@inner
def _window_minima(values: Codes, window: int) -> Codes:
    """The least of each `window` in a row, by doubling the window. `values` is overwritten."""
    spare, width, count = np.empty_like(values), 1, len(values)
    while width < window:
        step = min(width, window - width)
        width, count = width + step, count - step
        _put_minima(spare[:count], values, values[step:])
        values, spare = spare, values
    return values[:count]


@inner
def _put_minima(minima: Codes, values: Codes, others: Codes) -> None:
    for at in range(len(minima)):
        value, other = values[at], others[at]
        minima[at] = value if value < other else other
