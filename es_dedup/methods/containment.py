"""How much of one text another holds, in slices of feature words (patent CN104636319)."""

import re
from collections.abc import Iterable, Set
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from es_dedup.keys import Hashes, Ints, Keys, distinct, held, starts_of, to_keys
from es_dedup.methods.base import Retrieval
from es_dedup.support.caching import TextCache
from es_dedup.text.folding import to_codes
from es_dedup.text.normalise import Normalised, normalise
from es_dedup.text.shingles import shingles
from es_dedup.text.words import Segmenter, hashes_of, lengths_of, word_hashes

Flags = NDArray[np.bool_]

# Seven units are about one slice. Any 47 units in a row that two texts share give a shared key.
SHINGLE_UNITS, WINDOW, LEAST_KEYS = 7, 40, 16
KEY_SETTINGS = {"shingle_units": SHINGLE_UNITS, "window": WINDOW, "least_keys": LEAST_KEYS}
RETRIEVAL = Retrieval(common=8, candidates=8, probes=10)

FEW_SLICES = 16  # less than a sentence or two
_BOILERPLATE_KEYS = 3  # common keys in a row; fewer are a stock phrase
_RUN, _PASSAGE = re.compile(b"\1+"), re.compile(b"\1{%d,}" % _BOILERPLATE_KEYS)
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
    # At a score of 0.8 a copy holds some 0.7 of the keys. Asking for 0.42, and for less of a
    # small sample, allows for bad luck.
    share = 0.65 * threshold**2 * np.minimum(np.sqrt(winnowed / (1.75 * LEAST_KEYS)), 1)
    owners = np.concatenate([sample.owners, filled, filled])
    return Keys.of(owners, np.concatenate([sample.hashes, digests, salted]), size, share)


class Sliced(NamedTuple):
    """A text ready for comparison."""

    given: str
    text: str  # normalised
    words: Hashes  # its feature words
    slices: Hashes  # in reading order; slice i begins at feature word i
    distinct: Hashes  # ascending
    keys: Hashes  # its sampled shingles, in reading order
    key_slices: Ints  # for each of them, the first slice from there on

    def count_distinct(self, chosen: Flags) -> int:
        if len(self.distinct) == len(self.slices):
            return int(np.count_nonzero(chosen))
        return len(distinct(self.slices[chosen]))


class Measure(NamedTuple):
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
        self._stop_words = distinct(hashes_of(segmenter.stop_words - {""}))
        self._cache: TextCache[Sliced] = TextCache(self._slice_all)

    def prepare(self, texts: Iterable[str]) -> None:
        self._cache.fill(texts)

    def sliced(self, text: str) -> Sliced:
        return self._cache[text]

    def measure(self, text: str, other_text: str, common: Set[int] = frozenset()) -> Measure:
        own, other = self._cache[text], self._cache[other_text]
        if own.text and own.text == other.text:
            return Measure(own, other, np.ones(len(own.slices), bool), 1.0, 1.0, 1.0)
        shared = held(own.slices, other.distinct)
        count = own.count_distinct(shared)
        score = plain_score = count / max(len(own.distinct), 1)
        if count and len(common) >= _BOILERPLATE_KEYS:
            counted = self._evidence(own, shared, common)
            if counted is not None:
                # What little is left may be the boilerplate's own fringe.
                least = 1 if count == len(own.distinct) else FEW_SLICES
                score = own.count_distinct(counted & shared) / max(
                    own.count_distinct(counted), least
                )
        return Measure(own, other, shared, plain_score, score, count / max(len(other.distinct), 1))

    def _slice_all(self, given: list[str]) -> list[Sliced]:
        """Texts that differ only in form are sliced once."""
        texts = normalise(given).texts()
        unique = list(dict.fromkeys(texts))
        sliced = dict(zip(unique, self._slice_normal(unique), strict=True))
        return [Sliced(each, text, *sliced[text]) for each, text in zip(given, texts, strict=True)]

    def _slice_normal(self, texts: list[str]) -> list[tuple[Hashes, Hashes, Hashes, Hashes, Ints]]:
        """All texts lie end to end here, and are cut apart at the last step."""
        normalised = Normalised(to_codes("".join(texts)), starts_of(lengths_of(texts)))
        lengths = np.concatenate([lengths_of(self.segmenter.cut(text)) for text in texts])
        hashes = word_hashes(normalised.codes, lengths)
        features = np.flatnonzero(~held(hashes, self._stop_words))
        offsets = starts_of(lengths)[features]
        slices = words = hashes[features]
        for step in range(1, self.slice_words):
            slices = slices[:-1] * _STRIDE + words[step:]

        sample = shingles(normalised, SHINGLE_UNITS, WINDOW, LEAST_KEYS)
        keys = to_keys(sample.hashes)
        first_words = offsets.searchsorted(normalised.starts)
        key_words = offsets.searchsorted(sample.offsets + normalised.starts[sample.owners])
        key_slices = key_words - first_words[sample.owners]
        word_spans = pairwise(first_words.tolist())
        key_spans = pairwise(sample.owners.searchsorted(np.arange(len(texts) + 1)).tolist())
        return [  # copies, or one text in the cache would keep the arrays of all
            (words[start:end].copy(), own, distinct(own), keys[a:b], key_slices[a:b])
            for (start, end), (a, b) in zip(word_spans, key_spans, strict=True)
            for own in [slices[start : max(end - self.slice_words + 1, start)].copy()]
        ]

    def _evidence(self, own: Sliced, shared: Flags, common: Set[int]) -> Flags | None:
        """Which slices count: all but those in passages that many keepers share. None for all.

        Keys are a sample, so a passage's exact ends are unknown. A shared slice is left out if it
        may be inside. An unshared one is left out only in a long stretch that surely is, so that a
        name or a figure filled into a template still counts against the copy.
        """
        is_common = bytes(map(common.__contains__, own.keys.tolist()))
        passages = [found.span() for found in _PASSAGE.finditer(is_common)]
        if not passages:
            return None
        counted = np.ones(len(shared), bool)
        at = [0, *own.key_slices.tolist(), len(shared)]  # the text's start, each key, its end
        surely = np.zeros(len(shared), bool)
        for first, end in passages:
            reach = SHINGLE_UNITS // 2
            maybe = slice(max(at[first] - self.slice_words, 0), at[end + 1] + reach)
            counted[maybe] &= ~shared[maybe]
            surely[at[first + 1] : at[end] + reach] = True
        for start, end in runs(surely & ~shared):
            counted[start:end] = end - start < FEW_SLICES
        return counted


def runs(flags: Flags) -> list[tuple[int, int]]:
    """The start and end of each run of true values."""
    return [found.span() for found in _RUN.finditer(flags.tobytes())]
