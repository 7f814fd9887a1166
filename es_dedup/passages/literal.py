"""From a text's alignments with its sources to passages, each credited to one source."""

import heapq
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from es_dedup.judging.alignment import Block, align, align_items
from es_dedup.judging.units import PAUSE, Units
from es_dedup.keys import Ints, starts_of
from es_dedup.passages.copied import Passage, Source
from es_dedup.passages.stock import Stock

WORD = 2.5  # sizes are in Chinese characters, and a word or a number counts as so many

_PIECE = 12  # the least size of a passage that stands near a longer one from its source
_WORD_RUN = 4  # words in a row that pair two places
_EDIT_UNITS = 12  # an edit puts in no more
_EDIT_COST, _UNIT_COST = 1.0, 0.35  # what a match must outweigh to be joined across an edit
_NEAR_UNITS = 120
_SCATTERED = 1.5  # pieces near each other count once they have this many times the least size
_REACH = 1500  # units around a shared key that are aligned
_ROUNDS = 50
_FIGURE = re.compile(r"\d[\d.,:]*")


class Chain(NamedTuple):
    """Blocks that follow each other in both texts."""

    blocks: list[Block]
    source: Source
    other: Units

    @property
    def start(self) -> int:
        return self.blocks[0][0]

    @property
    def end(self) -> int:
        return self.blocks[-1][0] + self.blocks[-1][2]


class Finder:
    """Is shown one text's likely sources, and then says which passage comes from which."""

    def __init__(self, units: Units, stock: Stock, shortest: float) -> None:
        self._units, self._stock, self._shortest = units, stock, shortest
        self._sums: list[float] = (
            starts_of(units.codes >> 31) * (WORD - 1) + np.arange(len(units) + 1)
        ).tolist()
        self._chains: list[Chain] = []
        self._copies: set[str] = set()  # sources that are the whole text and little else
        self.found = np.zeros(len(units), bool)  # units in a passage that can stand alone

    def consider(self, source: Source, other: Units, places: Ints) -> None:
        """Align the text with a source around `places`, the ascending units with its keys."""
        chains = [Chain(blocks, source, other) for blocks in self._aligned(other, places)]
        shared = sum(size for chain in chains for _, _, size in chain.blocks)
        if shared >= 0.95 * max(len(self._units), len(other)):
            self._copies.add(source.name)
        for chain in chains:
            for kept in self._without_stock(chain):
                self._chains.append(kept)
                if self._evidence(kept) >= self._shortest:
                    self.found[kept.start : kept.end] = True

    def passages(self) -> list[Passage]:
        by_source: dict[str, list[Chain]] = defaultdict(list)
        for chain in sorted(self._credited(), key=lambda chain: chain.start):
            by_source[chain.source.name].append(chain)
        chains = [chain for own in by_source.values() for chain in self._supported(own)]
        passages: list[Passage] = []
        for chain in sorted(chains, key=lambda chain: chain.start):
            passages.append(self._placed(chain, passages[-1].end if passages else 0))
        return passages

    def _aligned(self, other: Units, places: Ints) -> Iterator[list[Block]]:
        """The aligner pairs a source's unit once, so a passage that recurs takes further rounds."""
        own, regions = self._units, _regions(places, len(self._units), len(other))
        for _ in range(_ROUNDS):
            left = []
            for start, end in regions:
                codes = own.codes[start:end]
                if 2 * np.count_nonzero(codes >> 31) > len(codes):
                    blocks = align_items(codes.tolist(), other.codes.tolist(), _WORD_RUN)
                else:
                    pauses = np.ascontiguousarray(own.table[PAUSE, start : end + 1])
                    blocks = align(codes, other.codes, pauses, other.table[PAUSE])
                chains = list(self._chained([(i + start, j, n) for i, j, n in blocks]))
                yield from chains
                if any(self._size(chain) >= self._shortest for chain in chains):
                    ends = [start, *(chain[-1][0] + chain[-1][2] for chain in chains)]
                    for low, high in zip(ends, [*(c[0][0] for c in chains), end], strict=True):
                        if self._sums[high] - self._sums[low] >= self._shortest:
                            inside = places[slice(*places.searchsorted([low, high]))]
                            left += [(low, high)] * bool(len(inside))
            if not (regions := left):
                return

    def _chained(self, blocks: Iterable[Block]) -> Iterator[list[Block]]:
        """Join blocks across light edits, as far as what they share outweighs the edits."""
        chain: list[Block] = []
        merit = best = 0.0
        kept = 0  # how many of the chain's blocks give its best merit
        least, unit_size = min(_PIECE, self._sums[-1]), self._sums[-1] / len(self._units)
        for block in [*blocks, (1 << 60, 0, 0)]:
            i, j, size = block
            if chain:
                last_i, last_j, last_size = chain[-1]
                added, cut = i - last_i - last_size, j - last_j - last_size
                cost = _EDIT_COST + _UNIT_COST * max(added, cut) * unit_size
                merit = merit - cost if cut >= 0 and added <= _EDIT_UNITS and cost < _PIECE else 0
                if merit <= 0:
                    if self._size(chain[:kept]) >= least:
                        yield chain[:kept]
                    chain, merit, best = [], 0.0, 0.0
            if size:
                chain.append(block)
                merit += self._sums[i + size] - self._sums[i]
                if merit > best:
                    best, kept = merit, len(chain)

    def _size(self, blocks: Iterable[Block]) -> float:
        return sum(self._sums[i + size] - self._sums[i] for i, _, size in blocks)

    def _evidence(self, chain: Chain) -> float:
        if chain.source.name in self._copies:
            return self._shortest
        blocks = chain.blocks
        if len(blocks) > 2 and self._has_other_figures(chain):  # one template, filled in twice
            blocks = [max(blocks, key=lambda block: block[2])]
        return self._size(blocks) * self._stock.rare_share((i, i + n) for i, _, n in blocks)

    def _has_other_figures(self, chain: Chain) -> bool:
        def figures(start: int, end: int) -> int:
            return len(_FIGURE.findall(self._units.text(start, end)))

        shared = sum(figures(i, i + size) for i, _, size in chain.blocks)
        return figures(chain.start, chain.end) - shared >= max(shared / 2, 2)

    def _without_stock(self, chain: Chain) -> Iterator[Chain]:
        start, end = self._stock.trimmed(chain.start, chain.end)
        if (start, end) == (chain.start, chain.end) or chain.source.name in self._copies:
            return iter([chain])
        return self._within(chain, start, end)

    def _within(self, chain: Chain, start: int, end: int) -> Iterator[Chain]:
        clipped = (
            (low, j + low - i, high - low)
            for i, j, size in chain.blocks
            if (low := max(i, start)) < (high := min(i + size, end))
        )
        return (chain._replace(blocks=blocks) for blocks in self._chained(clipped))

    def _credited(self) -> Iterator[Chain]:
        """The largest chains choose first; of equal ones, that of the source with most in all."""
        totals: dict[str, float] = defaultdict(float)
        for chain in self._chains:
            totals[chain.source.name] += self._size(chain.blocks)
        turns = count()

        def ranked(chain: Chain) -> tuple[float, float, int, Chain]:
            return -self._size(chain.blocks), -totals[chain.source.name], next(turns), chain

        waiting, taken = sorted(map(ranked, self._chains)), bytearray(len(self._units))
        while waiting:
            chain = heapq.heappop(waiting)[-1]
            start, end = chain.start, chain.end
            if taken.find(1, start, end) < 0:
                taken[start:end] = b"\1" * (end - start)
                yield chain
                continue
            while (start := taken.find(0, start, end)) >= 0:
                stop = end if (stop := taken.find(1, start, end)) < 0 else stop
                for rest in self._within(chain, start, stop):
                    heapq.heappush(waiting, ranked(rest))
                start = stop

    def _supported(self, chains: Sequence[Chain]) -> Iterator[Chain]:
        """Of one source's chains, those that are evidence alone or with the ones near them."""
        groups: list[list[Chain]] = []
        for chain in chains:
            if groups and chain.start - groups[-1][-1].end <= _NEAR_UNITS:
                groups[-1].append(chain)
            else:
                groups.append([chain])
        for group in groups:
            evidence = list(map(self._evidence, group))
            if max(evidence) >= self._shortest or sum(evidence) >= _SCATTERED * self._shortest:
                yield from (chain for chain, own in zip(group, evidence, strict=True) if own)

    def _placed(self, chain: Chain, least_start: int) -> Passage:
        own, other, (_, j, size) = self._units, chain.other, chain.blocks[-1]
        spans = own.span(chain.start, chain.end), other.span(chain.blocks[0][1], j + size)
        # Marks that both texts have around the passage are part of it.
        sides = (own, chain.start, chain.end), (other, chain.blocks[0][1], j + size)
        before = _shared_marks(*(u.folded[u.before(start)][::-1] for u, start, _ in sides))
        after = _shared_marks(*(u.folded[u.before(end)] for u, _, end in sides))
        if chain.start:  # those that close what came before are not
            before = _opening_marks(own.folded[spans[0].start - before : spans[0].start])
        (start, end), (source_start, source_end) = (
            units.place(slice(span.start - before, span.stop + after))
            for units, span in zip((own, other), spans, strict=True)
        )
        if (overlap := least_start - start) > 0:
            start, source_start = least_start, source_start + overlap
        score = self._size(chain.blocks) / (self._sums[chain.end] - self._sums[chain.start])
        source = chain.source
        return Passage(
            start, end, source.name, source_start, source_end, round(score, 4), False, source
        )


def _regions(places: Ints, units: int, source_units: int) -> list[tuple[int, int]]:
    """The stretches around these places. None is far longer than the source, so time is linear."""
    reach = min(_REACH, source_units + _NEAR_UNITS)
    regions: list[tuple[int, int]] = []
    for place in places.tolist():
        start, end = max(place - reach, 0), min(place + reach, units)
        if (
            regions
            and start <= regions[-1][1]
            and end - regions[-1][0] <= 4 * (source_units + reach)
        ):
            regions[-1] = regions[-1][0], end
        else:
            regions.append((start, end))
    return regions


def _shared_marks(own: str, other: str) -> int:
    """How many characters two runs of marks start alike with, less the spaces that end those."""
    size = next((n for n, (a, b) in enumerate(zip(own, other, strict=False)) if a != b), len(other))
    return len(own[:size].rstrip())


def _opening_marks(marks: str) -> int:
    return len(marks) - len(marks.rstrip('“‘「『《〈【(["¿¡'))
