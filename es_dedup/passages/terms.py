"""A text as the aligner of passages reads it, worked out once for all the pairs that it is in."""

from bisect import bisect_left
from functools import cache

import numpy as np
from numpy.typing import NDArray

from es_dedup.judging import lexicons
from es_dedup.judging.story import Story
from es_dedup.judging.units import END, START, Table, Units
from es_dedup.keys import Hashes, Ints, held, starts_of
from es_dedup.support.caching import cached_property
from es_dedup.support.compiled import brief
from es_dedup.text.folding import Codes

Floats = NDArray[np.float64]

WORD = 2.5  # sizes are in Chinese characters, and a word or a number counts as so many
RUN, TERM_BITS = 4, 16  # a source is searched by runs of so many units, packed in one number

_STEM = 5  # words that start with so many equal letters count as one: `replace`, `replacing`
_NINE = ord("9")
# How often a unit is expected in any text. A longer word is rarer.
_WORD_RATES = np.exp(-4 - 0.7 * np.arange(10))  # by its letters
_FUNCTION_WORD_RATE, _CHARACTER_RATE = 0.008, 0.002
_TRUSTED_UNITS = 300  # in a longer text, its own rates count for more than those
_CHARACTER_SHARE = 0.5  # a Chinese character is about half a word, and suggests the other half


class Terms(Story):
    """A text's n units."""

    @cached_property
    def stems(self) -> Codes:
        """(n,): each unit's code, without the ending of a word."""
        return _stems(self.codes, self.folded_codes, self.table)

    @cached_property
    def runs(self) -> Hashes:
        """(n,): the stems from each unit on. Runs that start alike sort side by side."""
        return _runs(self.stems)

    @cached_property
    def sorted_runs(self) -> tuple[Hashes, Ints]:
        """The runs in ascending order, and the unit that each starts at."""
        order = self.runs.argsort(kind="stable")
        return self.runs[order], order

    @cached_property
    def sizes(self) -> Floats:
        """(n + 1,): the size of all the units before each."""
        return starts_of(self.codes >> 31) * (WORD - 1) + np.arange(len(self) + 1)

    @cached_property
    def weights(self) -> Floats:
        """(n,): how surprising each unit is. The words of the text's own subject are not."""
        is_word, letters = self.codes >> 31 > 0, (self.table[END] - self.table[START])[:-1]
        expected = np.where(is_word, _WORD_RATES.take(letters, mode="clip"), _CHARACTER_RATE)
        expected[held(self.codes, _function_words())] = _FUNCTION_WORD_RATE
        elsewhere = _occurrences(self.runs >> np.uint64(64 - TERM_BITS)) - 1
        rates = (elsewhere + _TRUSTED_UNITS * expected) / (len(self) + _TRUSTED_UNITS)
        return np.asarray(-np.log(rates) * np.where(is_word, 1, _CHARACTER_SHARE))

    def size_of(self, start: int, end: int) -> float:
        return float(self.sizes.item(end) - self.sizes.item(start))

    def unit_at(self, offset: int) -> int:
        """The first unit that starts at this character of the given text, or after it."""
        return bisect_left(self.starts, bisect_left(self.origins, offset))


@cache
def _function_words() -> Codes:
    english = filter(str.isascii, lexicons.words("function_words"))
    return np.sort(Units(" ".join(english)).codes)


@brief
def _stems(codes: Codes, folded: Codes, table: Table) -> Codes:
    stems = codes.copy()
    for unit in range(len(codes)):
        start = table[START, unit]
        if table[END, unit] - start >= _STEM and folded[start] > _NINE:
            stem = 0
            for letter in folded[start : start + _STEM]:
                stem = (stem * 131 + letter) % 0x7FFFFFFF
            stems[unit] = stem | 1 << 31
    return stems


@brief
def _occurrences(terms: Hashes) -> Ints:
    """How often each is among them. Of the table, only their own places are ever touched."""
    counts, found = np.empty(1 << TERM_BITS, np.int32), np.empty(len(terms), np.int64)
    for term in terms:
        counts[term] = 0
    for term in terms:
        counts[term] += 1
    for at, term in enumerate(terms):
        found[at] = counts[term]
    return found


@brief
def _runs(stems: Codes) -> Hashes:
    runs, run = np.empty(len(stems), np.uint64), np.uint64(0)
    for unit in range(len(stems) - 1, -1, -1):
        term = np.uint64((stems[unit] * 0x2545F491 & 0xFFFFFFFF) >> 32 - TERM_BITS)
        runs[unit] = run = term << np.uint64(64 - TERM_BITS) | run >> np.uint64(TERM_BITS)
    return runs
