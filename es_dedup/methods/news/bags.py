"""The words of a batch of texts as hashes with counts, and the simhashes made from them."""

from functools import cache
from typing import NamedTuple

import numpy as np
import rjieba

from es_dedup.keys import Hashes, Ints, first_of_run, held, mix
from es_dedup.text.folding import Codes, from_codes, to_codes
from es_dedup.text.normalise import Normalised, is_word
from es_dedup.text.simhash import simhashes
from es_dedup.text.words import Segmenter, lengths_of

_TEXT_END = ord("\n")  # normalised text holds none
_BEFORE, _SELF = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD6E8FEB86659FD93)
_BITS = 48  # of a word's hash; the rest of 64 number its text
_BANDS, _ROWS = 36, 3
_UNIT = 16  # the weight of a word that the body has once; weights are whole numbers
_TITLE_SHARE = 0.5  # the most that the title's squared weights may come to, of the body's


class Bags(NamedTuple):
    """The k distinct feature words of `size` texts, text by text."""

    owners: Ints  # (k,) the text that each is from
    words: Hashes  # (k,)
    counts: Ints  # (k,) how often that text has it
    size: int


def bags(texts: Normalised) -> Bags:
    """Segment texts. Users' word lists play no part, so keys and models outlast them."""
    codes = np.insert(texts.codes, texts.starts[1:], _TEXT_END)
    ends = _word_ends(codes)
    hashes = _hashes(codes, ends)
    owners = np.cumsum(codes[ends] == _TEXT_END, dtype=np.uint64)
    bits = np.uint64(_BITS)
    packed = np.sort(owners << bits | hashes)
    starts = np.flatnonzero(first_of_run(packed))
    counts = np.diff(starts, append=len(packed))
    owners, words = packed[starts] >> bits, packed[starts] & np.uint64((1 << _BITS) - 1)
    kept = ~held(words, _ignored())
    return Bags(owners[kept].astype(np.int64), mix(words[kept]), counts[kept], len(texts.lengths))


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


def _word_ends(codes: Codes) -> Ints:
    """The last character of each word. jieba decides beside Chinese characters, and only there.

    All texts are cut in one call: a call for each would leave the threads waiting on one another.
    """
    in_word = is_word(codes)
    is_end = np.ones(len(codes), bool)
    is_end[:-1] = ~(in_word[:-1] & in_word[1:])
    by_han = codes - np.uint32(0x3400) < 0xA000 - 0x3400
    if by_han.any():
        by_han[:-1] |= by_han[1:]
        words = rjieba.cut(from_codes(codes))
        is_cut = np.zeros(len(codes), bool)
        is_cut[lengths_of(words).cumsum() - 1] = True
        is_end &= is_cut | ~by_han
    return np.flatnonzero(is_end)


def _hashes(codes: Codes, ends: Ints) -> Hashes:
    """A hash of `_BITS` bits for each word."""
    # Hashing a character with the one before it in its word makes a sum depend on their order.
    values = codes.astype(np.uint64)
    before = values * _BEFORE
    before[ends] = 0
    values[1:] += before[:-1]
    values *= _SELF
    values ^= values >> 29
    values *= _SELF
    sums = np.cumsum(values, out=values)[ends]
    hashes: Hashes = np.diff(sums, prepend=np.uint64(0)) >> np.uint64(64 - _BITS)
    return hashes


@cache
def _ignored() -> Hashes:
    words = [*filter(None, Segmenter().stop_words), chr(_TEXT_END)]
    return np.sort(_hashes(to_codes("".join(words)), lengths_of(words).cumsum() - 1))
