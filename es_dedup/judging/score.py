"""How much of one text another holds, in slices of feature words (patent CN104636319)."""

from collections.abc import Iterable
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from es_dedup.keys import Hashes, Ints, distinct
from es_dedup.support.caching import TextCache
from es_dedup.support.compiled import brief, compiled
from es_dedup.text.markup import plain_text, without_typesetting
from es_dedup.text.normalise import normalise_plain
from es_dedup.text.words import Segmenter, hashes_of, lengths_of, word_hashes

_STRIDE = np.uint64(0x9E3779B97F4A7C15)


class Sliced(NamedTuple):
    digest: int  # of the normalised text; 0 if that is empty
    slices: Hashes  # distinct and ascending


class Score(NamedTuple):
    """A document's text measured against a keeper's."""

    value: float  # the share of the document's slices that the keeper has
    contains: float  # the share of the keeper's slices that the document has
    slices: int  # how many the document has, unless the two are equal
    equal: bool = False


_EQUAL = Score(1.0, 1.0, 0, equal=True)


class Scorer:
    def __init__(self, segmenter: Segmenter, slice_words: int) -> None:
        self.segmenter, self.slice_words = segmenter, slice_words
        self._stop_words = distinct(hashes_of(segmenter.stop_words - {""}))
        self._cache: TextCache[Sliced] = TextCache(self._slice_all)

    def prepare(self, texts: Iterable[str]) -> None:
        self._cache.fill(texts)

    def score(self, text: str, other_text: str) -> Score:
        if text == other_text:
            return _EQUAL
        own, other = self._cache[text], self._cache[other_text]
        if own.digest and own.digest == other.digest:
            return _EQUAL
        size = len(own.slices)
        count = _count_shared(own.slices, other.slices)
        return Score(count / max(size, 1), count / max(len(other.slices), 1), size)

    def _slice_all(self, given: list[str]) -> list[Sliced]:
        """All texts lie end to end here, and are cut apart at the last step."""
        normalised = normalise_plain([without_typesetting(plain_text(text)) for text in given])
        words = list(map(self.segmenter.cut, normalised.texts()))
        hashes = word_hashes(normalised.codes, lengths_of(list(chain.from_iterable(words))))
        counts = np.array(list(map(len, words)))
        slices, ends = _slices(hashes, counts, self._stop_words, self.slice_words)
        return [
            Sliced(digest, distinct(slices[start:end]))
            for digest, (start, end) in zip(
                normalised.digests().tolist(), pairwise([0, *ends.tolist()]), strict=True
            )
        ]


def exceeds(score: float, threshold: float) -> bool:
    return score > threshold or score == 1


@compiled
def _slices(words: Hashes, counts: Ints, stop_words: Hashes, size: int) -> tuple[Hashes, Ints]:
    """A hash of each run of `size` feature words, and where each text's end. Overwrites `words`."""
    ends, found, start = np.empty(len(counts), np.int64), 0, 0
    for text, count in enumerate(counts):
        first = last = found
        for word in words[start : start + count]:
            low, high = 0, len(stop_words) - 1
            while low < high:
                middle = (low + high) // 2
                low, high = (middle + 1, high) if stop_words[middle] < word else (low, middle)
            words[last] = word
            last += stop_words[low] != word
        for found in range(first, last - size + 1):
            for step in range(1, size):
                words[found] = words[found] * _STRIDE + words[found + step]
        ends[text] = found = max(last - size + 1, first)
        start += count
    return words, ends


@brief
def _count_shared(own: Hashes, other: Hashes) -> int:
    """Both are distinct and ascending."""
    count = i = j = 0
    while i < len(own) and j < len(other):
        count += own[i] == other[j]
        i, j = i + (own[i] <= other[j]), j + (own[i] >= other[j])
    return count
