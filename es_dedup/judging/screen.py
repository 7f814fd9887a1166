"""Turning away, many at a time, the pairs whose keeper holds too little of the document.

Runs of units estimate the score, with no segmenting.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count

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


def may_reach(pairs: TextPairs, score: float, run: int) -> list[bool]:
    """Whether each pair may have this score, if need be without the document's furniture."""
    needed = score - _SLACK
    shares, sizes = estimates(pairs, run)
    passed = shares >= needed
    least = np.maximum(needed * (1 - FURNITURE_UNITS / np.maximum(sizes, 1)), _LEAST_STORY)
    near = {n: pairs[n] for n in np.flatnonzero(~passed & (shares >= least)).tolist()}
    # Few of these stories are read again, and a cache of them would push out those that are.
    stories = map(Story, {text for text, _ in near.values()})
    texts = {each.given: each.bare for each in stories if 1 in each.furniture}
    if bare := {n: (texts[text], other) for n, (text, other) in near.items() if text in texts}:
        passed[list(bare)] = estimates(list(bare.values()), run)[0] >= needed
    flags: list[bool] = passed.tolist()
    return flags


def estimates(pairs: TextPairs, run: int) -> tuple[NDArray[np.float64], Ints]:
    """The share of each document's runs that its keeper holds, and its length in units."""
    numbers = defaultdict[str, int](count().__next__)
    both = np.fromiter(map(numbers.__getitem__, chain.from_iterable(pairs)), np.int64)
    own, others = both.reshape(-1, 2).T
    units, order = unit_codes(normalise_bare(numbers)), others.argsort()
    shares = np.empty(len(pairs))
    shares[order] = coverages(units.codes, units.starts, own[order], others[order], run)
    return shares, units.lengths[own]
