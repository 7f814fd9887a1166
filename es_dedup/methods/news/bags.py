"""The words of a batch of texts as hashes with counts, and the simhashes made from them."""

from collections.abc import Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from es_dedup.keys import KEY_BITS, Hashes, Ints, first_of_run, mix
from es_dedup.methods.containment import held
from es_dedup.simhash import simhashes
from es_dedup.text.folding import to_codes
from es_dedup.text.words import Segmenter

_WORD_END, _TEXT_END = "\0", "\1"  # normalised text holds neither
_BEFORE, _SELF = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD6E8FEB86659FD93)
_BITS = np.uint64(KEY_BITS)
_BANDS, _ROWS = 36, 3
_UNIT = 16  # the weight of a word that the body has once; weights are whole numbers
_TITLE_SHARE = 0.5  # the most that the title's squared weights may come to, of the body's


class Bags(NamedTuple):
    """The k distinct feature words of `size` texts, text by text."""

    owners: Ints  # (k,) the text that each is from
    words: Hashes  # (k,)
    counts: Ints  # (k,) how often that text has it
    size: int


def bags(texts: Sequence[str]) -> Bags:
    """Segment normalised texts. Users' word lists play no part, so keys and models outlast them."""
    cut = _segmenter().cut
    hashes = _hashes([_WORD_END.join(cut(text)) + _WORD_END + _TEXT_END for text in texts])
    is_end = hashes == _hashes([_TEXT_END])
    packed = np.sort(np.cumsum(is_end, dtype=np.uint64) << _BITS | hashes)
    starts = np.flatnonzero(first_of_run(packed))
    counts = np.diff(starts, append=len(packed))
    owners, words = packed[starts] >> _BITS, packed[starts] & np.uint64((1 << KEY_BITS) - 1)
    kept = ~held(words, _ignored())
    return Bags(owners[kept].astype(np.int64), mix(words[kept]), counts[kept], len(texts))


def weighted_simhashes(titles: Bags, bodies: Bags, title_repeats: int) -> Hashes:
    """The simhash of each body with its title repeated before it.

    A word weighs one unit more each time its count doubles. Before a short body the title is
    repeated less, or the title alone would decide every bit.
    """
    size = bodies.size
    body_weights = np.frexp(bodies.counts)[1].astype(np.int64) * _UNIT
    body_energy = np.bincount(bodies.owners, body_weights**2, size)
    title_words = np.maximum(np.bincount(titles.owners, minlength=size), 1)
    most = np.floor(np.sqrt(_TITLE_SHARE * body_energy / title_words))
    title_weights = np.minimum(title_repeats * _UNIT, most)[titles.owners]
    return simhashes(
        np.concatenate([titles.owners, bodies.owners]),
        np.concatenate([titles.words, bodies.words]),
        np.concatenate([title_weights, body_weights]),
        size,
    )


def minhash_bands(titles: Bags) -> tuple[Ints, Hashes]:
    """Owners and bands, of which two texts with a Jaccard similarity of 0.5 share one in 99%."""
    starts = np.flatnonzero(np.diff(titles.owners, prepend=-1))
    seeds = mix(np.arange(1, _BANDS * _ROWS + 1))
    least = np.minimum.reduceat(mix(titles.words[:, None] ^ seeds), starts)
    values = least.reshape(len(starts), _BANDS, _ROWS).sum(axis=2)
    return np.repeat(titles.owners[starts], _BANDS), values.ravel()


def _hashes(words: Sequence[str]) -> Hashes:
    """A hash of `KEY_BITS` bits for each word. An item may be several, parted by `_WORD_END`."""
    codes = to_codes(_WORD_END.join(chain(words, [""])))
    # Hashing a character with the one before it makes a sum depend on their order.
    values = codes.astype(np.uint64)
    values[1:] += values[:-1] * _BEFORE
    values *= _SELF
    values ^= values >> np.uint64(29)
    values *= _SELF
    sums = np.cumsum(values, out=values)[np.flatnonzero(codes == ord(_WORD_END))]
    hashes: Hashes = np.diff(sums, prepend=np.uint64(0)) >> np.uint64(64 - KEY_BITS)
    return hashes


@cache
def _segmenter() -> Segmenter:
    return Segmenter()


@cache
def _ignored() -> Hashes:
    return np.sort(_hashes([*_segmenter().stop_words, "", _TEXT_END]))
