"""How many sources hold each stretch of a text, as far as its keys tell."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from es_dedup.passages.sources import COMMON

# A unit that n sources hold keeps 1 / n of its weight, but no less than this. So some 30 words are
# a passage, however many hold them.
_LEAST_WORTH = 0.25


class Counts:
    """For the units of a text that have a telling key, how many sources hold that key."""

    def __init__(self, by_unit: Mapping[int, int]) -> None:
        self._units = sorted(by_unit)
        self._holders = [by_unit[unit] for unit in self._units]

    def within(self, start: int, end: int) -> "Spread":
        """Each unit goes by the nearest key among these, as one outside is another passage's."""
        first, last = bisect_left(self._units, start), bisect_left(self._units, end)
        if first == last:
            return ONE_HOLDER
        units, holders = self._units, self._holders
        changes = [n for n in range(first + 1, last) if holders[n] != holders[n - 1]]
        borders = [(units[n - 1] + units[n]) / 2 for n in changes]
        return Spread(borders, [holders[n] for n in (first, *changes)])


class Spread(NamedTuple):
    """A passage's k stretches."""

    borders: Sequence[float]  # (k - 1,) in units of the text
    holders: Sequence[int]  # (k,)

    def common(self, start: int, end: int) -> float:
        """The share of these units that is widely shared."""
        return self._mean(start, end, lambda holders: holders > COMMON)

    def worth(self, start: int, end: int) -> float:
        """The share of their weight that these units keep."""
        return self._mean(start, end, lambda holders: max(1 / holders, _LEAST_WORTH))

    def _mean(self, start: int, end: int, value: Callable[[int], float]) -> float:
        first, last = bisect_right(self.borders, start), bisect_left(self.borders, end)
        if first >= last:
            return value(self.holders[first])
        parts = enumerate(pairwise([start, *self.borders[first:last], end]), first)
        return sum(value(self.holders[n]) * (b - a) for n, (a, b) in parts) / (end - start)


ONE_HOLDER = Spread((), (1,))
