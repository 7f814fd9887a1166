"""What an editor looks at to tell a version from a lookalike, as numbers.

Each measure is taken of both texts, and the order of a pair cannot matter.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from es_dedup.judging import tally
from es_dedup.judging.tally import (
    CHARACTER,
    COUPLE,
    DAY,
    FIGURE,
    IN_LEAD,
    IN_OWN,
    IN_SHARED,
    IN_TITLE,
    IS_BORNE_OUT,
    IS_SHARED,
    LEAD,
    LISTS,
    PASSAGE,
    REFILL,
    REST,
    SLOTS,
    TITLE,
    WORD,
    Counts,
    Slots,
)
from es_dedup.keys import Ints
from es_dedup.support.compiled import compiled

Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
Side = tuple[str, str]  # a title and a text


class _Measure(NamedTuple):
    kinds: Sequence[int]
    parts: Sequence[int]
    has: int = 0  # one of these marks, if any is named
    lacks: int = 0  # all of these

    def cells(self) -> Counts:
        marks, cells = np.arange(tally.SHAPE[-1]), np.zeros(tally.SHAPE, np.float32)
        is_wanted = (marks & self.has > 0) | (not self.has)
        cells[np.ix_(self.kinds, self.parts)] = is_wanted & (marks & self.lacks == 0)
        return cells.ravel()


_WORDS = CHARACTER, WORD
_TOP, _TEXT, _WHOLE = (TITLE, LEAD), (LEAD, REST), (TITLE, LEAD, REST)
_KNOWN = IN_TITLE | IN_OWN | IN_SHARED  # to the other text

# Each is a share of all of its kinds in its parts.
_SHARES = {
    "text that is shared": _Measure([COUPLE], _TEXT, IS_SHARED),
    "text in other order": _Measure([COUPLE], _TEXT, _KNOWN),
    "text that retells the other's own": _Measure([COUPLE], _TEXT, IN_OWN | IN_TITLE, IS_SHARED),
    "lead that is shared": _Measure([COUPLE], [LEAD], IS_SHARED),
    "lead's words that are known": _Measure(_WORDS, [LEAD], _KNOWN),
    "lead's couples in the other's": _Measure([COUPLE], [LEAD], IN_TITLE | IN_LEAD),
    **{
        f"title's {name} {where}": _Measure(kinds, [TITLE], *marks)
        for name, kinds in (("words", _WORDS), ("couples", [COUPLE]))
        for where, marks in {
            "that are known": [_KNOWN],
            "in the other's": [IN_TITLE],
            "in the other's lead": [IN_TITLE | IN_LEAD],
            "in what is shared": [IN_SHARED],
            "in what is shared alone": [IN_SHARED, IN_OWN],
            "that only its own text bears out": [IS_BORNE_OUT, _KNOWN],
        }.items()
    },
    "figures that are known": _Measure([FIGURE], _WHOLE, _KNOWN),
    "new figures with a rival in their place": _Measure([REFILL], _WHOLE, _KNOWN),
}
_COUNTS = {
    "shared": _Measure([COUPLE], _TEXT, IS_SHARED),
    "length": _Measure([COUPLE], _TEXT),
    "title": _Measure([*_WORDS, FIGURE, DAY], [TITLE]),
    "Chinese characters": _Measure([CHARACTER], [LEAD]),
    "passages": _Measure([PASSAGE], _TEXT),
    "new couples": _Measure([COUPLE], _WHOLE, lacks=_KNOWN),
    "new couples at the top": _Measure([COUPLE], _TOP, lacks=IN_TITLE | IN_LEAD),
    "new words": _Measure(_WORDS, _TEXT, lacks=_KNOWN),
    "new figures": _Measure([FIGURE], _WHOLE, lacks=_KNOWN),
    "new figures at the top": _Measure([FIGURE], _TOP, lacks=_KNOWN),
    "new figures in the title": _Measure([FIGURE], [TITLE], lacks=_KNOWN),
    "figures that both give in their own words": _Measure([FIGURE], _WHOLE, IN_OWN, IS_SHARED),
    "refilled places": _Measure([REFILL], _WHOLE, _KNOWN),
    "refilled places at the top": _Measure([REFILL], _TOP, IN_TITLE | IN_LEAD),
    "new days at the top": _Measure([DAY], _TOP, lacks=_KNOWN),
    "days at the top of both": _Measure([DAY], _TOP, IN_TITLE | IN_LEAD),
    "days in what is shared": _Measure([DAY], _TEXT, IS_SHARED),
    "days that both give in their own words": _Measure([DAY], _WHOLE, IN_OWN, IS_SHARED),
}
_EDGES = "alike at the start", "alike at the end", "own opening", "own ending", "own above"
_NAMES = [*_SHARES, *_COUNTS, *_EDGES]

_TOTALS = [_Measure(each.kinds, each.parts) for each in _SHARES.values()]
_CELLS = np.stack([e.cells() for e in (*_SHARES.values(), *_TOTALS, *_COUNTS.values())], axis=1)


class Evidence(NamedTuple):
    """On k pairs."""

    values: Floats  # (k, 2, measures), of the shorter text and of the longer
    words: Slots  # those of each pair, in the lists of `tally`,
    starts: Ints  # and where they start

    @classmethod
    def of(cls, pairs: Sequence[tuple[Side, Side]]) -> Self:
        numbers: dict[Side, int] = {}
        ordered = (sorted(pair, key=lambda side: (len(side[1]), side)) for pair in pairs)
        sides = [numbers.setdefault(each, len(numbers)) for pair in ordered for each in pair]
        units = tally.units_of([*chain.from_iterable(numbers)])
        counts, edges, words, starts = tally.tally(*units, np.array(sides).reshape(-1, 2))
        sums = (counts.reshape(-1, len(_CELLS)) @ _CELLS).reshape(len(pairs), 2, -1)
        found, totals, others = np.split(sums, [len(_SHARES), 2 * len(_SHARES)], axis=2)
        values = np.concatenate([(found + 0.5) / (totals + 1), others, edges], axis=2, dtype=float)
        return cls(values, words, starts)

    @property
    def are_titled(self) -> Flags:
        return self.greater("title") > 0

    def less(self, name: str) -> Floats:
        return np.minimum(self.of_shorter(name), self.of_longer(name))

    def greater(self, name: str) -> Floats:
        return np.maximum(self.of_shorter(name), self.of_longer(name))

    def of_shorter(self, name: str) -> Floats:
        return self.values[:, 0, _NAMES.index(name)]

    def of_longer(self, name: str) -> Floats:
        return self.values[:, 1, _NAMES.index(name)]

    def rows(self) -> Floats:
        """A row for each pair: the less and the greater of each measure; of counts, logarithms."""
        ordered = np.stack([self.values.min(1), self.values.max(1)], axis=1)
        shares, counts = np.split(ordered, [len(_SHARES)], axis=2)
        return np.concatenate([shares, np.log1p(counts)], axis=2).reshape(len(self.values), -1)

    def summed(self, places: Slots, table: Counts) -> Floats:
        """For each pair, the sum of its words' rows. `places` has each slot's row, or 0."""
        return _summed(self.words, self.starts, places, table).astype(float)


@compiled
def _summed(words: Slots, starts: Ints, places: Slots, table: Counts) -> Counts:
    sums = np.zeros((len(starts) - 1, table.shape[1]), np.float32)
    for row in range(len(sums)):
        own, sizes = words[starts[row] : starts[row + 1]], np.ones(LISTS, np.float32)
        for word in own:
            sizes[word // SLOTS] += 1
        weights = 1 / np.sqrt(sizes)  # a word tells less in a long list
        for word in own:
            weight, place = weights[word // SLOTS], places[word]
            for column in range(table.shape[1] * (place > 0)):
                sums[row, column] += weight * table[place, column]
    return sums
