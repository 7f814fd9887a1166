"""What lies between the blocks that two texts share."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from es_dedup.judging.alignment import Block, align
from es_dedup.judging.story import Story
from es_dedup.judging.units import CAPITALS, PAUSE, SENTENCE, SIGNS, Table
from es_dedup.support.caching import cached_property
from es_dedup.support.compiled import brief

CONTEXT = 6  # units on either side of a gap, enough to complete a word or a date
_SMALL = 8  # units; a gap of no more is one change, and a block of fewer may be chance


class Gap(NamedTuple):
    """Units of the document, and those of the keeper in their place. Either may be empty."""

    start: int
    end: int
    other_start: int
    other_end: int
    before: int = 0  # how many shared units lead up to it in both texts, up to CONTEXT
    after: int = 0

    def is_in_place(self, own: Story, other: Story) -> bool:
        """Does it lie between shared words or breaks? Else its sides may meet by chance."""
        opens = self.before or (own.has_break(self.start) and other.has_break(self.other_start))
        closes = self.after or (own.has_break(self.end) and other.has_break(self.other_end))
        return bool(opens and closes)


class Alignment:
    def __init__(self, own: Story, other: Story) -> None:
        self.own, self.other = own, other
        self.blocks = align(own.codes, other.codes, own.table[PAUSE], other.table[PAUSE])
        self._firm = blocks = [b for b in self.blocks if b[2] >= _SMALL or not self._is_chance(*b)]
        self._starts = [*sorted([j for _, j, _ in blocks]), len(other)]
        self._ends = [0, *sorted([j + size for _, j, size in blocks])]

    def gaps(self) -> Iterator[Gap]:
        for first, second in self._neighbours():
            for gap in self._between(first, second):
                if gap.start < gap.end or gap.other_start < gap.other_end:
                    yield gap

    @cached_property
    def seams(self) -> list[int]:
        """Where the document joins, inside a sentence, what the keeper has apart."""
        spans = [(first[0] + first[2], second[0]) for first, second in self._out_of_order]
        return [start for start, end in spans if self.own.pauses.find(SENTENCE, start, end + 1) < 0]

    @property
    def junctions(self) -> int:
        """Places where the document leaves the keeper's order."""
        return len(self._out_of_order)

    def swapped_numbers(self) -> Iterator[Gap]:
        """The gaps with one number on either side. The others need not be worked out for this."""
        own, other = self.own, self.other
        for first, second in pairwise(self._firm):
            i, j = first[0] + first[2], first[1] + first[2]
            if (i + 1, j + 1) == second[:2] and own.is_number(i) and other.is_number(j):
                yield from self._between(first, second)

    def is_paired(self, other_unit: int) -> bool:
        return bisect_left(self._starts, other_unit + 1) == bisect_left(self._ends, other_unit + 1)

    def unequal_forms(self) -> Iterator[tuple[bool, int, int]]:
        """Paired units with other capitals (True), or with other signs before them (False)."""
        own, other = self.own, self.other
        for i, j, size in self.blocks:
            first = 0 if i == j == 0 else 1
            last = size + (i + size == len(own) and j + size == len(other))
            for row, start, end in ((SIGNS, first, last), (CAPITALS, 0, size)):
                while (start := _next_unequal(own.table, other.table, row, i, j, start, end)) < end:
                    yield row == CAPITALS, i + start, j + start
                    start += 1

    def _is_chance(self, i: int, j: int, size: int) -> bool:
        """One unit between two gaps, or a few in furniture, such as a dateline's day."""
        own, other = self.own, self.other
        if size == 1 and (i, j) not in ((0, 0), (len(own) - 1, len(other) - 1)):
            return True
        return 0 not in own.furniture[i : i + size] or 0 not in other.furniture[j : j + size]

    def _neighbours(self) -> Iterator[tuple[Block, Block]]:
        return pairwise([(0, 0, 0), *self._firm, (len(self.own), len(self.other), 0)])

    @cached_property
    def _out_of_order(self) -> list[tuple[Block, Block]]:
        return [both for both in self._neighbours() if not self._is_in_order(*both)]

    def _is_in_order(self, first: Block, second: Block) -> bool:
        """Is the second block the keeper's next one too?"""
        return self._starts[bisect_left(self._starts, first[1] + first[2])] == second[1]

    def _between(self, first: Block, second: Block) -> Iterator[Gap]:
        """The rest of the first block's sentence, whole sentences, and the opening of the next."""
        (i, j, size), (end, other_end, next_size) = first, second
        start, other_start = i + size, j + size
        before, after = min(size, CONTEXT), min(next_size, CONTEXT)
        # The keeper's unpaired units after the first block, and before the second.
        free_end = self._starts[bisect_left(self._starts, other_start)]
        free_start = self._ends[bisect_left(self._ends, other_end + 1) - 1]
        is_in_order = self._is_in_order(first, second)
        head = self.own.pauses.find(SENTENCE, start, end + 1)
        other_head = self.other.pauses.find(SENTENCE, other_start, free_end + 1)
        sizes = end - start, other_end - other_start
        is_small = 0 < sizes[0] <= _SMALL and 0 < sizes[1] <= _SMALL
        if is_in_order and (is_small or (other_head < 0 and (sizes[1] or head < 0))):
            yield Gap(start, end, other_start, other_end, before, after)
            return
        tail = self.own.pauses.rfind(SENTENCE, start, end + 1)
        other_tail = self.other.pauses.rfind(SENTENCE, free_start, other_end + 1)
        if other_head < 0:
            other_head, other_tail = free_end, other_end if is_in_order else other_tail
        other_tail = free_start if other_tail < 0 else other_tail
        if head < 0:
            head = tail = end if other_head > other_start or other_tail == other_end else start
        yield Gap(start, head, other_start, other_head, before, 0)
        yield Gap(head, tail, other_head, other_tail if is_in_order else other_head)
        yield Gap(tail, end, other_tail, other_end, 0, after)


@brief
def _next_unequal(own: Table, other: Table, row: int, i: int, j: int, start: int, end: int) -> int:
    while start < end and own[row, i + start] == other[row, j + start]:
        start += 1
    return start
