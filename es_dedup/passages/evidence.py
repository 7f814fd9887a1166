"""Whether a chain of matches shows copying, rather than chance, set phrases or a shared form."""

from itertools import pairwise

from es_dedup.judging.units import SENTENCE
from es_dedup.passages.chains import Chain

SURE = 25  # Chinese characters, or ten words: a shared run of this size is no chance

# What a passage must weigh. Words that two texts share by chance seldom fill their sentences.
_VERBATIM_WEIGHT, _SENTENCES_WEIGHT, _SCATTERED_WEIGHT = 30, 40, 55
_FIGURE_COST = 30
_COMMON_LINE = 0.9


class Evidence:
    def __init__(self, shortest: float) -> None:
        self._shortest = shortest

    def standing(self, chain: Chain) -> list[Chain]:
        """Of a chain that weighs too little with its edits, the long runs remain."""
        return [chain] if self.is_weighty(chain) else self.long_runs(chain)

    def is_weighty(self, chain: Chain) -> bool:
        """Does it stand as a whole, edits and all?"""
        if chain.is_whole_copy or any(each.cosine for each in chain.matches):
            return True
        if chain.size < self._shortest:
            return False
        if chain.is_verbatim:
            needed = _VERBATIM_WEIGHT
        else:
            needed = _SENTENCES_WEIGHT if chain.fills_sentences() else _SCATTERED_WEIGHT
        spare = chain.weight - needed * min(self._shortest / SURE, 1)
        for start, end, _, _, weight, _ in chain.matches:
            spare -= max(weight, 0) * (1 - chain.spread.worth(start, end))
        return spare >= 0 and spare >= _FIGURE_COST * chain.changed_figures()

    def long_runs(self, chain: Chain) -> list[Chain]:
        """Its matches that stand alone. They are shown, whether or not they count."""
        sized = zip(chain.matches, chain.sizes, strict=True)
        return [chain.of([each]) for each, size in sized if size >= self._shortest]

    def counts(self, chain: Chain) -> bool:
        """Is it copied, and no set phrase or site's footer?"""
        if chain.is_widely_shared:
            start, end = chain.source_span
            is_furniture = 2 * chain.other.furniture.count(1, start, end) > end - start
            return chain.is_whole_copy or (not is_furniture and self.is_weighty(chain))
        sized = zip(chain.matches, chain.sizes, strict=True)
        rare = (size * (1 - chain.spread.common(each.start, each.end)) for each, size in sized)
        return max(rare) >= self._shortest or self.is_weighty(chain)

    def cut_at_common_lines(self, chain: Chain) -> list[Chain]:
        """Lines of boilerplate at either end stand apart. Inside a passage they are part of it."""
        units, start, end = chain.own, chain.start, chain.end
        if chain.is_whole_copy or not chain.spread.common(start, end):
            return [chain]
        stops = (at for at in range(start + 1, end) if units.pauses[at] == SENTENCE)
        breaks = [start, *(at for at in stops if "\n" in units.plain[units.before(at)]), end]
        rare = [line for line in pairwise(breaks) if chain.spread.common(*line) < _COMMON_LINE]
        if not rare:
            return [chain]
        edges = {start, end}
        for span in ((start, rare[0][0]), (rare[-1][1], end)):
            lines = chain.within_each([span]) if span[0] < span[1] else []
            if lines and self.long_runs(lines[0]) and not self.counts(lines[0]):
                edges.update(span)
        return chain.within_each(pairwise(sorted(edges)))
