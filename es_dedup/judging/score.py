"""How much of one text another holds, in slices of feature words (patent CN104636319)."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from es_dedup.keys import Hashes, distinct, held, starts_of
from es_dedup.support.caching import TextCache
from es_dedup.support.compiled import compiled
from es_dedup.text.markup import plain_text, without_typesetting
from es_dedup.text.normalise import normalise_plain
from es_dedup.text.words import Segmenter, hashes_of, lengths_of, word_hashes

_STRIDE = np.uint64(0x9E3779B97F4A7C15)


class Sliced(NamedTuple):
    text: str  # normalised
    slices: Hashes  # distinct and ascending


class Score(NamedTuple):
    """A document's text measured against a keeper's."""

    value: float  # the share of the document's slices that the keeper has
    contains: float  # the share of the keeper's slices that the document has
    slices: int  # how many the document has
    equal: bool = False


class Scorer:
    def __init__(self, segmenter: Segmenter, slice_words: int) -> None:
        self.segmenter, self.slice_words = segmenter, slice_words
        self._stop_words = distinct(hashes_of(segmenter.stop_words - {""}))
        self._cache: TextCache[Sliced] = TextCache(self._slice_all)

    def prepare(self, texts: Iterable[str]) -> None:
        self._cache.fill(texts)

    def score(self, text: str, other_text: str) -> Score:
        own, other = self._cache[text], self._cache[other_text]
        size = len(own.slices)
        if own.text and own.text == other.text:
            return Score(1.0, 1.0, size, equal=True)
        count = _count_shared(own.slices, other.slices)
        return Score(count / max(size, 1), count / max(len(other.slices), 1), size)

    def _slice_all(self, given: list[str]) -> list[Sliced]:
        """All texts lie end to end here, and are cut apart at the last step."""
        normalised = normalise_plain([without_typesetting(plain_text(text)) for text in given])
        texts = normalised.texts()
        lengths = np.concatenate([lengths_of(self.segmenter.cut(text)) for text in texts])
        hashes = word_hashes(normalised.codes, lengths)
        features = np.flatnonzero(~held(hashes, self._stop_words))
        slices = words = hashes[features]
        for step in range(1, self.slice_words):
            slices = slices[:-1] * _STRIDE + words[step:]
        spans = pairwise(starts_of(lengths)[features].searchsorted(normalised.starts).tolist())
        return [
            Sliced(text, distinct(slices[start : max(end - self.slice_words + 1, start)]))
            for text, (start, end) in zip(texts, spans, strict=True)
        ]


def exceeds(score: float, threshold: float) -> bool:
    return score > threshold or score == 1


@compiled
def _count_shared(own: Hashes, other: Hashes) -> int:
    """Both are distinct and ascending."""
    count = i = j = 0
    while i < len(own) and j < len(other):
        count += own[i] == other[j]
        i, j = i + (own[i] <= other[j]), j + (own[i] >= other[j])
    return count
