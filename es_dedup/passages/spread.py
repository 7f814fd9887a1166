"""How many sources hold each stretch of a text, as far as its keys tell."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from itertools import pairwise

from es_dedup.passages.sources import COMMON

Count = tuple[int, int]  # the unit with a key, and how many sources hold that key

# A unit that n sources hold keeps 1 / n of its weight, but no less than this. So some 30 words are
# a passage, however many hold them.
_LEAST_WORTH = 0.25


class Spread:
    """Of the units `[start:end]`. Each goes by the nearest key among them, as a key outside is
    part of another passage. With no key, one source holds them. `counts` ascend.
    """

    def __init__(self, counts: Sequence[Count] = (), start: int = 0, end: int = 0) -> None:
        inside = counts[bisect_left(counts, (start, 0)) : bisect_left(counts, (end, 0))]
        changes = [(last, count) for last, count in pairwise(inside) if last[1] != count[1]]
        self._borders = [(last[0] + count[0]) / 2 for last, count in changes]
        self._holders = [inside[0][1] if inside else 1, *(count[1] for _, count in changes)]

    def common(self, start: int, end: int) -> float:
        """The share of these units that is widely shared."""
        return self._mean(start, end, lambda holders: holders > COMMON)

    def worth(self, start: int, end: int) -> float:
        """The share of their weight that these units keep."""
        return self._mean(start, end, lambda holders: max(1 / holders, _LEAST_WORTH))

    def _mean(self, start: int, end: int, value: Callable[[int], float]) -> float:
        first, last = bisect_right(self._borders, start), bisect_left(self._borders, end)
        if first >= last:
            return value(self._holders[first])
        parts = enumerate(pairwise([start, *self._borders[first:last], end]), first)
        return sum(value(self._holders[n]) * (b - a) for n, (a, b) in parts) / (end - start)
