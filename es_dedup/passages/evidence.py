"""Whether a chain of matches shows copying, rather than chance, set phrases or a shared form."""

from itertools import pairwise

import numpy as np

from es_dedup.judging.units import SENTENCE
from es_dedup.keys import Ints, starts_of
from es_dedup.passages.chains import Chain
from es_dedup.passages.sources import COMMON
from es_dedup.passages.terms import Terms

SURE = 25  # Chinese characters, or ten words: a shared run of this size is no chance

_VERBATIM_WEIGHT, _DISGUISED_WEIGHT = 30, 55  # what a passage must weigh
_FIGURE_COST = 30
# A unit that n sources hold keeps 1 / n of its weight, but no less than this. So some 30 words are
# a passage, however many hold them.
_LEAST_WORTH = 0.25
_COMMON_LINE = 0.9


class Evidence:
    def __init__(self, units: Terms, holders: Ints, shortest: float) -> None:
        """`holders` says how many sources hold each of the text's units."""
        self._units, self._shortest = units, shortest
        self._common = starts_of(holders > COMMON)
        self._worth = np.append(0, np.maximum(1 / holders, _LEAST_WORTH).cumsum())

    def is_weighty(self, chain: Chain) -> bool:
        """Does it stand as a whole, edits and all?"""
        if chain.is_whole_copy or any(each.cosine for each in chain.matches):
            return True
        if chain.size < self._shortest:
            return False
        needed = _VERBATIM_WEIGHT if chain.is_verbatim else _DISGUISED_WEIGHT
        spare = chain.weight - needed * min(self._shortest / SURE, 1)
        for start, end, _, _, weight, _ in chain.matches:
            worth = (self._worth.item(end) - self._worth.item(start)) / (end - start)
            spare -= max(weight, 0) * (1 - worth)
        return spare >= 0 and spare >= _FIGURE_COST * chain.changed_figures()

    def long_runs(self, chain: Chain) -> list[Chain]:
        """Its matches that stand alone. They are shown, whether or not they count."""
        sized = zip(chain.matches, chain.sizes, strict=True)
        return [chain.of([each]) for each, size in sized if size >= self._shortest]

    def counts(self, chain: Chain) -> bool:
        """Is it copied, and no set phrase or site's footer?"""
        if self.is_widely_shared(chain):
            start, end = chain.source_span
            is_furniture = 2 * chain.other.furniture.count(1, start, end) > end - start
            return chain.is_whole_copy or (not is_furniture and self.is_weighty(chain))
        sized = zip(chain.matches, chain.sizes, strict=True)
        rare = (size * (1 - self._common_share(each.start, each.end)) for each, size in sized)
        return max(rare) >= self._shortest or self.is_weighty(chain)

    def is_widely_shared(self, chain: Chain) -> bool:
        return self._common_share(chain.start, chain.end) > 0.5

    def cut_at_common_lines(self, chain: Chain) -> list[Chain]:
        """Lines of boilerplate at either end stand apart. Inside a passage they are part of it."""
        units, start, end = self._units, chain.start, chain.end
        if chain.is_whole_copy or not self._common_share(start, end):
            return [chain]
        stops = (at for at in range(start + 1, end) if units.pauses[at] == SENTENCE)
        breaks = [start, *(at for at in stops if "\n" in units.plain[units.before(at)]), end]
        rare = [line for line in pairwise(breaks) if self._common_share(*line) < _COMMON_LINE]
        if not rare:
            return [chain]
        edges = {start, end}
        for span in ((start, rare[0][0]), (rare[-1][1], end)):
            lines = chain.within_each([span]) if span[0] < span[1] else []
            if lines and self.long_runs(lines[0]) and not self.counts(lines[0]):
                edges.update(span)
        return chain.within_each(pairwise(sorted(edges)))

    def _common_share(self, start: int, end: int) -> float:
        return float(self._common.item(end) - self._common.item(start)) / (end - start)
