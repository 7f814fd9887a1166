"""What an editor looks at to tell a version from a lookalike, as numbers.

Each measure is taken of both texts, and given as the less and the greater, so order cannot matter.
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
    PASSAGE,
    REFILL,
    REST,
    TITLE,
    WORD,
    Counts,
)
from es_dedup.keys import Ints, spans

Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
Side = tuple[str, str]  # a title and a text

WORD_SLOTS = 8191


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
            "that only its own text bears out": [IS_BORNE_OUT, _KNOWN],
        }.items()
    },
    "figures that are known": _Measure([FIGURE], _WHOLE, _KNOWN),
    "new figures with a rival in their place": _Measure([REFILL], _WHOLE, _KNOWN),
}
_COUNTS = {
    "shared": _Measure([COUPLE], _TEXT, IS_SHARED),
    "length": _Measure([COUPLE], _TEXT),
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
_EDGES = "alike at the start", "alike at the end", "own opening", "own ending"
_NAMES = [*_SHARES, *_COUNTS, *_EDGES]

_TOTALS = [_Measure(each.kinds, each.parts) for each in _SHARES.values()]
_CELLS = np.stack([e.cells() for e in (*_SHARES.values(), *_TOTALS, *_COUNTS.values())], axis=1)


class Evidence(NamedTuple):
    """On k pairs."""

    values: Floats  # (k, 2, measures): the less, and the greater
    words: Ints  # the slot of each word of their titles,
    owners: Ints  # the pair that it is from,
    weights: Floats  # and its weight, which is less in a long title

    @classmethod
    def of(cls, pairs: Sequence[tuple[Side, Side]]) -> Self:
        numbers: dict[Side, int] = {}
        sides = np.array(
            [numbers.setdefault(each, len(numbers)) for pair in pairs for each in pair]
        )
        units = tally.units_of([*chain.from_iterable(numbers)])
        counts, edges = tally.tally(*units, sides.reshape(-1, 2))
        sums = (counts.reshape(-1, len(_CELLS)) @ _CELLS).reshape(len(pairs), 2, -1)
        found, totals, others = np.split(sums, [len(_SHARES), 2 * len(_SHARES)], axis=2)
        values = np.concatenate([(found + 0.5) / (totals + 1), others, edges], axis=2, dtype=float)
        sizes = units.lengths[2 * sides]
        words = units.codes[spans(units.starts[2 * sides], sizes)].astype(np.int64)
        return cls(
            np.stack([values.min(1), values.max(1)], axis=1),
            np.minimum(words, FIGURE << tally.KIND_SHIFT) % WORD_SLOTS,  # all figures are one word
            (np.arange(len(sides)) // 2).repeat(sizes),
            (1 / np.sqrt(sizes + 1)).repeat(sizes),
        )

    @property
    def are_titled(self) -> Flags:
        return np.bincount(self.owners, minlength=len(self.values)) > 0

    def less(self, name: str) -> Floats:
        return self.values[:, 0, _NAMES.index(name)]

    def greater(self, name: str) -> Floats:
        return self.values[:, 1, _NAMES.index(name)]

    def rows(self) -> Floats:
        """A row for each pair, with logarithms for its counts."""
        shares, counts = np.split(self.values, [len(_SHARES)], axis=2)
        return np.concatenate([shares, np.log1p(counts)], axis=2).reshape(len(self.values), -1)
