"""Matches that belong together, and where the passage that they make starts and ends."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

from es_dedup.judging.figures import figures
from es_dedup.passages.aligning import GAP_COST, Match
from es_dedup.passages.citing import QUOTATION_MARKS
from es_dedup.passages.copied import Passage, Source
from es_dedup.passages.spread import ONE_HOLDER, Spread
from es_dedup.passages.terms import Terms
from es_dedup.support.caching import cached_property

PIECE = 12  # the size of a run that is seldom chance

_VERBATIM = _WHOLE = 0.95
_MOST = 0.55
_GAP, _FAR_UNITS = 50, 600  # no passage goes on after a longer gap, or farther off in its source
# Between two long runs less is enough: who copies word for word does not reword what lies between.
_LONG, _EDIT_UNITS, _MOVED_UNITS = 18, 12, 100
_SLIP, _SLIP_UNITS = 5, 4  # the size of an edit that hardly interrupts a run, and its shift
_EDGE_WEIGHT = 30  # what loose words must weigh to be part of a passage that is word for word
# The size of what may be missing from a sentence at either end of a passage.
_LEAST_REST, _REST_IF_ALL_EDITED, _MOST_REST = 3, 100, 25
_OPENING_MARKS = QUOTATION_MARKS + "《〈【([¿¡"


@dataclass(frozen=True)
class Chain:
    """Matches that stand together in both texts. They are in the order of `own`."""

    matches: Sequence[Match]
    own: Terms
    other: Terms
    source: Source
    spread: Spread = ONE_HOLDER

    @property
    def start(self) -> int:
        return self.matches[0].start

    @property
    def end(self) -> int:
        return self.matches[-1].end

    @cached_property
    def source_span(self) -> tuple[int, int]:
        return min(m.source_start for m in self.matches), max(m.source_end for m in self.matches)

    @cached_property
    def sizes(self) -> list[float]:
        return [self.own.size_of(each.start, each.end) for each in self.matches]

    @cached_property
    def size(self) -> float:
        """Of the matches, without the gaps between them."""
        return sum(self.sizes)

    @cached_property
    def gaps(self) -> float:
        return self.own.size_of(self.start, self.end) - self.size

    @cached_property
    def weight(self) -> float:
        return sum(each.weight for each in self.matches) - GAP_COST * self.gaps

    @cached_property
    def is_verbatim(self) -> bool:
        """Is nearly all of it in long runs?"""
        runs = sum(size for size in self.sizes if size >= PIECE)
        return runs >= _VERBATIM * (self.size + self.gaps)

    @cached_property
    def is_whole_copy(self) -> bool:
        """Is it all of both texts? That is a copy, however short or widely shared."""
        matched = sum(each.end - each.start for each in self.matches)
        return matched >= _WHOLE * max(len(self.own), len(self.other), 1)

    @property
    def is_widely_shared(self) -> bool:
        return self.spread.common(self.start, self.end) > 0.5

    def fills_sentences(self) -> bool:
        """Is it most of the sentences that it stands in, in both texts?"""
        sides = (self.own, self.start, self.end), (self.other, *self.source_span)
        return all(self.size > _MOST * u.size_of(*u.sentences_around(*span)) for u, *span in sides)

    def changed_figures(self) -> int:
        """Someone who copies keeps the figures. Where they differ, one form was filled in twice."""
        if len(self.matches) == 1 or not (own := figures(self.own.text(self.start, self.end))):
            return 0
        other = figures(self.other.text(*self.source_span))
        values, others = ({each.value for each in side} for side in (own, other))
        return min(len(values - others), len(others - values))

    def within_each(self, spans: Iterable[tuple[int, int]]) -> list["Chain"]:
        """What it has of each of these spans of the text, if anything."""
        parts = []
        for start, end in spans:
            first = bisect_right(self.matches, start, key=lambda each: each.end)
            last = bisect_left(self.matches, end, key=lambda each: each.start)
            if first < last:
                parts.append(self.of([m.within(start, end) for m in self.matches[first:last]]))
        return parts

    def of(self, matches: Sequence[Match]) -> "Chain":
        return Chain(matches, self.own, self.other, self.source, self.spread)

    def placed(self, low: int, high: int) -> Passage:
        """The passage in characters. It takes in no units outside `[low:high]`."""
        here, there = (self.start, self.end), self.source_span
        if not self.is_verbatim:
            start, end = self._whole_sentences(self.own, *here)
            here = max(start, low), min(end, high)
            there = self._whole_sentences(self.other, *there)
        # Marks that both texts have around the passage are part of it.
        sides = (self.own, *here), (self.other, *there)
        before = _shared_marks(*(u.folded[u.before(start)][::-1] for u, start, _ in sides))
        after = _shared_marks(*(u.folded[u.before(end)] for u, _, end in sides))
        if here[0]:  # those that close what came before are not
            marks = self.own.folded[self.own.before(here[0])]
            before = min(before, len(marks) - len(marks.rstrip(_OPENING_MARKS)))
        (start, end), (source_start, source_end) = (
            units.place(slice(units.starts[first] - before, units.ends[last - 1] + after))
            for units, first, last in sides
        )
        score, is_reworded = self._score(*here)
        name = self.source.name
        return Passage(start, end, name, source_start, source_end, score, is_reworded, self.source)

    def _whole_sentences(self, units: Terms, start: int, end: int) -> tuple[int, int]:
        """The more of a passage was replaced, the more of its first and last words may be."""
        edited = self.gaps / (self.size + self.gaps)
        most = min(_LEAST_REST + _REST_IF_ALL_EDITED * edited, _MOST_REST)
        first, last = units.sentences_around(start, end)
        return (
            first if units.size_of(first, start) <= most else start,
            last if units.size_of(end, last) <= most else end,
        )

    def _score(self, start: int, end: int) -> tuple[float, bool]:
        """The share that is word for word; or the cosine, if most of it matches by meaning."""
        pairs = list(zip(self.matches, self.sizes, strict=True))
        if 2 * sum(size for each, size in pairs if each.cosine) > self.size:
            return round(min(fmean(m.cosine for m in self.matches if m.cosine), 1), 4), True
        equal = 0.0
        for (i, stop, j, source_stop, _, cosine), size in pairs:
            if not cosine:  # a match also takes in words that differ in their endings
                equal += size * (self.own.codes[i:stop] == self.other.codes[j:source_stop]).mean()
        return round(float(equal) / self.own.size_of(start, end), 4), False


def chained(whole: Chain) -> Iterator[Chain]:
    """The parts of a chain that each make one passage."""
    return (_trimmed(whole.of(group)) for group in _groups(whole))


def _groups(whole: Chain) -> list[list[Match]]:
    groups: list[list[Match]] = []
    low = high = 0  # the last group's span in the source
    for number, match in enumerate(whole.matches):
        done = whole.matches[number - 1].end if number else 0
        away = max(match.source_start - high, low - match.source_end)
        is_new = not number or whole.own.size_of(done, match.start) > _GAP or away > _FAR_UNITS
        if not is_new and min(whole.sizes[number - 1 : number + 1]) >= _LONG:
            is_new = match.start - done > _EDIT_UNITS or away > _MOVED_UNITS
        if is_new:
            groups.append([])
            low, high = match.source_start, match.source_end
        groups[-1].append(match)
        low, high = min(low, match.source_start), max(high, match.source_end)
    return groups


def _trimmed(chain: Chain) -> Chain:
    """Beside a passage that is copied word for word, a few words of its source are chance."""
    long = [number for number, size in enumerate(chain.sizes) if size >= PIECE]
    if not long or len(long) == len(chain.matches):
        return chain
    first, last = long[0], long[-1]
    core = chain.of(chain.matches[first : last + 1])
    if not core.is_verbatim or 2 * core.size < chain.size:
        return chain
    first -= _reach(chain.matches[first::-1], chain.own)
    last += _reach(chain.matches[last:], chain.own)
    return chain.of(chain.matches[first : last + 1])


def _reach(outward: Sequence[Match], units: Terms) -> int:
    """How many of the matches after the first belong with it."""
    kept, weight = 0, 0.0
    for number, (last, match) in enumerate(pairwise(outward), 1):
        gap = units.size_of(min(last.end, match.end), max(last.start, match.start))
        shift = abs((match.source_start - match.start) - (last.source_start - last.start))
        weight += match.weight - GAP_COST * gap
        if weight >= _EDGE_WEIGHT or (kept == number - 1 and gap <= _SLIP and shift <= _SLIP_UNITS):
            kept, weight = number, 0.0
    return kept


def _shared_marks(own: str, other: str) -> int:
    """How many characters two runs of marks start alike with, less the spaces that end those."""
    size = next((n for n, (a, b) in enumerate(zip(own, other, strict=False)) if a != b), len(other))
    return len(own[:size].rstrip())
