"""Turning away, many at a time, the pairs whose keeper holds too little of the document.

Runs of units estimate the score, with no segmenting.
"""

from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from es_dedup.judging.alignment import coverages
from es_dedup.judging.story import Story
from es_dedup.keys import Ints
from es_dedup.text.normalise import normalise_bare
from es_dedup.text.shingles import unit_codes

# Furniture is costly to find, so it is looked for only where this much of it could explain a low
# score, and where the keeper holds this share of the whole text.
FURNITURE_UNITS, _LEAST_STORY = 300, 0.25
_SLACK = 0.1  # for the estimate's error

TextPairs = Sequence[tuple[str, str]]


def may_reach(
    pairs: TextPairs, score: float, run: int, story: Callable[[str], Story]
) -> list[bool]:
    """Whether each pair may have this score, if need be without the document's furniture."""
    needed = score - _SLACK
    shares, sizes = estimates(pairs, run)
    passed = shares >= needed
    least = np.maximum(needed * (1 - FURNITURE_UNITS / np.maximum(sizes, 1)), _LEAST_STORY)
    bare = {
        number: (own.bare, pairs[number][1])
        for number in np.flatnonzero(~passed & (shares >= least)).tolist()
        if 1 in (own := story(pairs[number][0])).furniture
    }
    if bare:
        passed[list(bare)] = estimates(list(bare.values()), run)[0] >= needed
    flags: list[bool] = passed.tolist()
    return flags


def estimates(pairs: TextPairs, run: int) -> tuple[NDArray[np.float64], Ints]:
    """The share of each document's runs that its keeper holds, and its length in units."""
    numbers: dict[str, int] = {}
    both = [numbers.setdefault(text, len(numbers)) for text in chain.from_iterable(pairs)]
    own, others = np.array(both, np.int64).reshape(-1, 2).T
    units, order = unit_codes(normalise_bare(numbers)), others.argsort()
    shares = np.empty(len(pairs))
    shares[order] = coverages(units.codes, units.starts, own[order], others[order], run)
    return shares, units.lengths[own]
