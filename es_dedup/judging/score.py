"""How much of one text another holds, in slices of feature words (patent CN104636319)."""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from es_dedup.keys import Hashes, Ints, Keys, distinct, held
from es_dedup.support.caching import TextCache
from es_dedup.support.compiled import brief, compiled
from es_dedup.text.folding import Codes, to_codes
from es_dedup.text.normalise import normalise_bare
from es_dedup.text.words import END, Segmenter, lengths_of

_END = ord(END)
_STRIDE = np.uint64(0x9E3779B97F4A7C15)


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
        words = [*filter(None, segmenter.stop_words)]
        hashes, _ = _slices(to_codes("".join(words)), lengths_of(words), np.zeros(1, np.uint64), 1)
        self._stop_words = distinct(hashes)
        self._normal: TextCache[str] = TextCache(lambda texts: normalise_bare(texts).texts())
        self._slices: TextCache[Hashes] = TextCache(self._slice_all)

    def prepare(self, texts: Iterable[str]) -> None:
        """Texts that differ only in form are most likely a pair, which needs no slices."""
        self._normal.fill(given := set(texts))
        counts = Counter(map(self._normal.__getitem__, given))
        self._slices.fill(text for text, count in counts.items() if count == 1)

    def score(self, text: str, other_text: str) -> Score:
        if text == other_text:
            return _EQUAL
        text, other_text = self._normal[text], self._normal[other_text]
        if text and text == other_text:
            return _EQUAL
        own, other = self._slices[text], self._slices[other_text]
        is_excerpt = len(other) > 100 * len(own)  # then searching is quicker than merging
        count = int(held(own, other).sum()) if is_excerpt else _count_shared(own, other)
        return Score(count / max(len(own), 1), count / max(len(other), 1), len(own))

    def _slice_all(self, texts: list[str]) -> list[Hashes]:
        """Each normalised text's slices, distinct and ascending."""
        codes, lengths = to_codes(END.join([*texts, ""])), self.segmenter.lengths(texts)
        slices, owners = _slices(codes, lengths, self._stop_words, self.slice_words)
        keys = Keys.of(owners, slices, len(texts))
        return [keys.values[start:end] for start, end in pairwise(keys.starts.tolist())]


def exceeds(score: float, threshold: float) -> bool:
    return score > threshold or score == 1


@compiled
def _slices(codes: Codes, lengths: Ints, stop_words: Hashes, size: int) -> tuple[Hashes, Ints]:
    """A hash of each run of `size` feature words, and the number of the text that it is from."""
    slices, owners = np.empty(len(lengths), np.uint64), np.empty(len(lengths), np.int64)
    recent, found, text, count, end = np.zeros(size, np.uint64), 0, 0, 0, 0
    for length in lengths:
        word, end = np.uint64(0), end + length
        for at in range(end - length, end):
            word = (word + codes[at]) * _STRIDE
            word ^= word >> np.uint64(29)
        if codes[end - 1] == _END:
            text, count = text + 1, 0
            continue
        low, high = 0, len(stop_words) - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if stop_words[middle] < word else (low, middle)
        if stop_words[low] != word:
            for step in range(size - 1, 0, -1):  # `recent[n]` stands for the last n + 1 words
                recent[step] = recent[step - 1] * _STRIDE + word
            recent[0], count = word, count + 1
            slices[found], owners[found] = recent[size - 1], text
            found += count >= size
    return slices[:found], owners[:found]


@brief
def _count_shared(own: Hashes, other: Hashes) -> int:
    """Both are distinct and ascending."""
    count = i = j = 0
    while i < len(own) and j < len(other):
        count += own[i] == other[j]
        i, j = i + (own[i] <= other[j]), j + (own[i] >= other[j])
    return count
