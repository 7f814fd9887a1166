"""The terms by which texts are compared word for word, beside their vectors.

A term is a unit (a Chinese character, a word or a number) or two units in a row. Pairs need no
dictionary, and find a technical name however a segmenter would split it. Single characters find
what a rewording keeps of it. An index stores terms, so they must not change.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from es_dedup.keys import Hashes, Ints, first_of_run, held
from es_dedup.text.normalise import normalise
from es_dedup.text.shingles import unit_codes

_UNIT_BITS = np.uint64(32)
_K1, _B = 1.2, 0.75  # BM25's usual constants


class Terms(NamedTuple):
    values: Hashes  # distinct and ascending, so the single units come first
    counts: Ints


def terms_of(texts: Sequence[str]) -> list[Terms]:
    codes, starts = unit_codes(normalise(texts))
    each = (codes[start:end].astype(np.uint64) for start, end in pairwise(starts.tolist()))
    both = (np.concatenate([units, units[:-1] << _UNIT_BITS | units[1:]]) for units in each)
    return list(map(_counted, both))


def _counted(terms: Hashes) -> Terms:
    """As `np.unique` does, in half the time for a short text."""
    terms.sort()
    is_first = first_of_run(terms)
    return Terms(terms[is_first], np.bincount(is_first.cumsum())[1:])


class Pool:
    """Texts that compete for a query. A term that few of them have counts most."""

    def __init__(self, texts: Sequence[Terms]) -> None:
        self._values, self._counts = map(np.concatenate, zip(*texts, strict=True))
        self._owners = np.repeat(np.arange(len(texts)), [len(each.values) for each in texts])
        self._lengths = np.bincount(self._owners, self._counts, len(texts))

    def scores(self, query: Terms) -> NDArray[np.float64]:
        """Each text's BM25 score, so that all the query's units give 1, as do its pairs."""
        size, is_shared = len(self._lengths), held(self._values, query.values)
        places = query.values.searchsorted(self._values[is_shared])
        holders = np.bincount(places, minlength=len(query.values))
        weights = np.log1p((size - holders + 0.5) / (holders + 0.5))
        is_pair = (query.values >> _UNIT_BITS > 0).astype(np.intp)
        weights /= np.bincount(is_pair, weights)[is_pair]
        # A text is not long if the query is as long.
        lengths = self._lengths / max(self._lengths.mean(), query.counts.sum(), 1)
        counts, owners = self._counts[is_shared], self._owners[is_shared]
        gains = counts * (_K1 + 1) / (counts + _K1 * (1 - _B + _B * lengths[owners]))
        return np.asarray(np.bincount(owners, weights[places] * gains, size), np.float64)
