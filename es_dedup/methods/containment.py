"""How much of one text another holds, in slices of feature words (patent CN104636319)."""

from collections.abc import Iterable, Set
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from es_dedup.caching import TextCache
from es_dedup.keys import Hashes, Keys, distinct, to_keys
from es_dedup.methods.base import Retrieval
from es_dedup.text.normalise import Normalised, normalise
from es_dedup.text.shingles import shingles
from es_dedup.text.words import Segmenter

Flags = NDArray[np.bool_]

# Seven units are about one slice. Any 39 units in a row that two texts share give a shared key.
SHINGLE_UNITS, WINDOW, LEAST_KEYS = 7, 32, 12
KEY_SETTINGS = {"shingle_units": SHINGLE_UNITS, "window": WINDOW, "least_keys": LEAST_KEYS}
RETRIEVAL = Retrieval(common=8, candidates=8, probes=10)

FEW_SLICES = 16  # less than a sentence or two
_BOILERPLATE_KEYS = 3  # common keys in a row; fewer are a stock phrase
_STRIDE = np.uint64(0x9E3779B97F4A7C15)


def sign(texts: Normalised, threshold: float, salts: Hashes | None = None) -> Keys:
    """Sampled shingles of each text, a hash of all of it, and that hash mixed with its salt."""
    size = len(texts.starts) - 1
    sample = shingles(texts, SHINGLE_UNITS, WINDOW, LEAST_KEYS)
    filled = np.flatnonzero(texts.lengths)
    digests = texts.digests()[filled]
    salted = digests if salts is None else digests ^ salts[filled]
    # A longer text holds only the winnowed keys of a short one, not the extra ones.
    winnowed = np.maximum(sample.units - SHINGLE_UNITS - WINDOW, 0) * 2 / (WINDOW + 1)
    # At a score of 0.8 a copy holds some 0.7 of the keys; asking for 0.29 allows for bad luck.
    share = 0.45 * threshold**2 * np.minimum(winnowed / LEAST_KEYS, 1)
    owners = np.concatenate([sample.owners, filled, filled])
    return Keys.of(owners, np.concatenate([sample.hashes, digests, salted]), size, share)


class Sliced(NamedTuple):
    """A text ready for comparison."""

    given: str
    text: str  # normalised
    slices: Hashes  # in reading order; slice i begins at feature word i
    distinct: Hashes  # ascending


@dataclass(frozen=True, slots=True)
class Measure:
    """A document's text measured against a keeper's."""

    own: Sliced
    other: Sliced
    shared: Flags  # for each of the document's slices: does the keeper have it?
    plain_score: float  # the share of the document's distinct slices that the keeper has
    score: float  # the same, with boilerplate left out
    contains: float  # the share of the keeper's distinct slices that the document has

    @property
    def equal(self) -> bool:
        return bool(self.own.text) and self.own.text == self.other.text


class Containment:
    def __init__(self, segmenter: Segmenter, slice_words: int) -> None:
        self.segmenter = segmenter
        self.slice_words = slice_words
        self._cache: TextCache[Sliced] = TextCache(self._slice_all)

    def prepare(self, texts: Iterable[str]) -> None:
        self._cache.fill(texts)

    def sliced(self, text: str) -> Sliced:
        return self._cache[text]

    def measure(self, text: str, other_text: str, common: Set[int] = frozenset()) -> Measure:
        own, other = self._cache[text], self._cache[other_text]
        shared = held(own.slices, other.distinct)
        if own.text and own.text == other.text:
            return Measure(own, other, shared, 1.0, 1.0, 1.0)
        count = len(distinct(own.slices[shared]))
        score = plain_score = count / max(len(own.distinct), 1)
        if count and len(common) >= _BOILERPLATE_KEYS:
            counted = self._evidence(own, shared, common)
            if not counted.all():
                evidence = len(distinct(own.slices[counted & shared]))
                total = len(distinct(own.slices[counted]))
                # What little is left may be the boilerplate's own fringe.
                score = evidence / max(total, 1 if shared.all() else FEW_SLICES)
        return Measure(own, other, shared, plain_score, score, count / max(len(other.distinct), 1))

    def _slice_all(self, texts: list[str]) -> list[Sliced]:
        sliced = []
        for given, text in zip(texts, normalise(texts).texts(), strict=True):
            words = self.segmenter.words(text)
            # Python's hash differs between runs, but these hashes never leave the process.
            hashes = np.fromiter(map(hash, words), np.int64, len(words)).view(np.uint64)
            count = max(len(words) - self.slice_words + 1, 0)
            slices = hashes[:count]
            for offset in range(1, self.slice_words):
                slices = slices * _STRIDE + hashes[offset : offset + count]
            sliced.append(Sliced(given, text, slices, distinct(slices)))
        return sliced

    def _evidence(self, own: Sliced, shared: Flags, common: Set[int]) -> Flags:
        """Which slices count: all but those in passages that many keepers share.

        Keys are a sample, so a passage's exact ends are unknown. A shared slice is left out if it
        may be inside. An unshared one is left out only in a long stretch that surely is, so that a
        name or a figure filled into a template still counts against the copy.
        """
        sample = shingles(normalise([own.given]), SHINGLE_UNITS, WINDOW, LEAST_KEYS)
        is_common = np.array([key in common for key in to_keys(sample.hashes).tolist()], bool)
        passages = [(a, b) for a, b in runs(is_common) if b - a >= _BOILERPLATE_KEYS]
        counted = np.ones(len(shared), bool)
        if not passages:
            return counted
        # For the text's start, each key and the text's end: the first slice from there on.
        at = [0, *np.searchsorted(self._word_offsets(own.text), sample.offsets), len(shared)]
        surely = np.zeros(len(shared), bool)
        for first, end in passages:
            reach = SHINGLE_UNITS // 2
            maybe = slice(max(at[first] - self.slice_words, 0), at[end + 1] + reach)
            counted[maybe] &= ~shared[maybe]
            surely[at[first + 1] : at[end] + reach] = True
        for start, end in runs(surely & ~shared):
            counted[start:end] = end - start < FEW_SLICES
        return counted

    def _word_offsets(self, text: str) -> list[int]:
        offsets, at = [], 0
        for word in self.segmenter.cut(text):
            at = text.index(word, at)
            if word not in self.segmenter.stop_words:
                offsets.append(at)
            at += len(word)
        return offsets


def held(values: Hashes, ascending: Hashes) -> Flags:
    """Which of the values are among the ascending ones."""
    if not len(ascending):
        return np.zeros(len(values), bool)
    return np.equal(ascending.take(np.searchsorted(ascending, values), mode="clip"), values)


def runs(flags: Flags) -> list[tuple[int, int]]:
    """The start and end of each run of true values."""
    padded = np.concatenate([[False], flags, [False]])
    edges = np.flatnonzero(padded[1:] != padded[:-1]).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
