"""Sampled shingle hashes of normalised texts, with no segmentation.

A unit is one Chinese character, or one whole word or number. A shingle is a run of units. The
sample is by winnowing (Schleimer, Wilkerson and Aiken, 2003): the least hash of every window of
shingles is kept, so two texts that share `size + window` units in a row share a key.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from es_dedup.keys import Hashes, Ints
from es_dedup.support.compiled import compiled, inner
from es_dedup.text.folding import SPACE, Codes
from es_dedup.text.normalise import IS_WORD, Normalised

_BEFORE, _SELF = np.uint32(0x9E3779B1), np.uint32(0x85EBCA6B)


class Shingles(NamedTuple):
    """The k sampled shingles of n texts, in reading order."""

    hashes: Hashes  # (k,)
    owners: Ints  # (k,) the text that each is from
    units: Ints  # (n,) each text's length in units


def shingles(texts: Normalised, size: int, window: int, least: int) -> Shingles:
    """Winnow the shingles of `size` units. A short text gets about `least` of them all the same."""
    return Shingles(*_sample(texts.codes, texts.starts, IS_WORD, size, window, least))


def unit_codes(texts: Normalised) -> Normalised:
    """The texts with one code for each unit."""
    return Normalised(*_unit_codes(texts.codes, texts.starts, IS_WORD))


@compiled
def _unit_codes(codes: Codes, starts: Ints, words: NDArray[np.bool_]) -> tuple[Codes, Ints]:
    units, new_starts = np.empty(len(codes), np.uint32), np.zeros_like(starts)
    count, last = 0, np.uint32(len(words) - 1)
    for number in range(len(starts) - 1):
        in_word = False
        for code in codes[starts[number] : starts[number + 1]]:
            is_letter = words[min(code, last)]
            if in_word and is_letter:
                units[count - 1] = units[count - 1] * _BEFORE + code
            elif code != SPACE:
                units[count], count = code, count + 1
            in_word = is_letter
        new_starts[number + 1] = count
    return units[:count], new_starts


@compiled
def _sample(
    codes: Codes, starts: Ints, words: NDArray[np.bool_], size: int, window: int, least: int
) -> tuple[Hashes, Ints, Ints]:
    hashes, owners = np.empty(len(codes), np.uint64), np.empty(len(codes), np.int64)
    units, found = np.zeros(len(starts) - 1, np.int64), 0
    for number in range(len(units)):
        sums = _unit_sums(codes[starts[number] : starts[number + 1]], words)
        units[number] = len(sums)
        # A shingle's hash also depends on the character before it, so the first unit opens none.
        order = sums[size:] - sums[: max(len(sums) - size, 0)]
        chosen = winnowed(order, window)
        bound = np.uint32(min(least / max(len(order), 1) * 2.0**32, 2.0**32 - 1))
        for at in range(len(order)):
            if chosen[at] or order[at] <= bound:
                # The hash of a shingle's first half gives the other 32 bits.
                half = np.uint32(sums[at + (size + 1) // 2] - sums[at])
                hashes[found] = np.uint64(order[at]) << np.uint64(32) | np.uint64(half)
                owners[found] = number
                found += 1
    return hashes[:found].copy(), owners[:found].copy(), units


@inner
def _unit_sums(text: Codes, words: NDArray[np.bool_]) -> Codes:
    """The running sum of character hashes at the end of each unit."""
    sums, count, last = np.empty(len(text) + 1, np.uint32), 0, len(words) - 1
    total, before, is_open, in_word = np.uint32(0), np.uint32(0), False, False
    for code in text:
        is_letter = words[min(code, last)]
        count += is_open & (not (in_word & is_letter))
        # Hashing a character with the one before it makes a sum depend on their order.
        own = np.uint32(code * _SELF)
        own = np.uint32(own ^ own >> 15)
        value = np.uint32(own + before * _BEFORE)
        sums[count] = total = np.uint32(total + np.uint32(value ^ value >> 13) * _SELF)
        before, is_open, in_word = own, code != SPACE, is_letter
    return sums[: count + (len(text) > 0)]


@compiled
def winnowed(order: Codes, window: int) -> NDArray[np.bool_]:
    """Which values are the least of some `window` in a row."""
    chosen, least = np.zeros(len(order), np.bool_), -1
    for end in range(window - 1, len(order)):
        if least <= end - window:  # it has left the window
            lowest = order[end]
            for at in range(end - window + 1, end):
                lowest = min(lowest, order[at])
            for at in range(end - window + 1, end + 1):
                if order[at] == lowest:
                    chosen[at], least = True, at
        elif order[end] <= order[least]:
            chosen[end], least = True, end
    return chosen
