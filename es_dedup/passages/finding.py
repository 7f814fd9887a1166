"""From a text's matches with its sources to passages, each credited to one source."""

import heapq
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np

from es_dedup.keys import Ints
from es_dedup.passages.aligning import Match, matches
from es_dedup.passages.chains import PIECE, Chain, chained
from es_dedup.passages.citing import QUOTATION_MARKS, quotations, reference_lists
from es_dedup.passages.copied import Passage, Reason, Source
from es_dedup.passages.evidence import SURE, Evidence
from es_dedup.passages.spread import Counts
from es_dedup.passages.terms import Terms
from es_dedup.text.markup import FILLER, plain_text

_MOSTLY = 0.8
_OWN, _REFERENCES, _TEMPLATE = range(3)  # what a unit is part of

_Piece = tuple[Chain, Reason | None]


class Link(NamedTuple):
    """Two sentences that mean the same, by their characters in the text and in a source."""

    start: int
    end: int
    source_start: int
    source_end: int
    cosine: float


class Finder:
    """Is shown one text's likely sources, and then says which passage comes from which."""

    def __init__(self, units: Terms, counts: Counts, shortest: float) -> None:
        self._units, self._counts, self._shortest = units, counts, shortest
        self._evidence = Evidence(shortest)
        self._chains: list[Chain] = []
        self._given: list[_Piece] = []
        self._parts, self._quoted = bytearray(len(units)), bytearray(len(units))
        self.found = np.zeros(len(units), bool)  # the units known to be copied word for word

    def set_aside(self, template: Source, other: Terms) -> None:
        """An answer may echo a few of its words, so only whole clauses and long runs are its."""
        own = self._units
        for match in matches(own, other, np.arange(len(own)), min(PIECE, len(other))):
            is_clause = other.pauses[match.source_start] and other.pauses[match.source_end]
            if is_clause or own.size_of(match.start, match.end) >= min(self._shortest, SURE):
                free = _runs_of(_OWN, self._parts, match.start, match.end)
                for chain in Chain([match], own, other, template).within_each(free):
                    _mark(self._parts, chain.start, chain.end, _TEMPLATE)
                    self._given.append((chain, "template"))

    def consider(self, source: Source, other: Terms, places: Ints, links: Sequence[Link]) -> None:
        """Align the text with a source around `places`, the ascending units with its keys."""
        own = self._units
        found = matches(own, other, places, min(self._shortest, SURE, own.sizes[-1]))
        if links:
            found = self._with_links(found, links, other)
        for part in chained(Chain(found, own, other, source)):
            spread = self._counts.within(part.start, part.end)
            for chain in self._evidence.standing(replace(part, spread=spread)):
                self._chains.append(chain)
                if chain.is_verbatim:
                    self.found[chain.start : chain.end] = True

    def passages(self) -> tuple[list[Passage], list[Passage]]:
        """Those that count as copied, and those that do not."""
        if not (self._chains or self._given):
            return [], []
        own, shown = self._units, plain_text(self._units.given, FILLER)
        for start, end in reference_lists(shown):
            for run in _runs_of(_OWN, self._parts, own.unit_at(start), own.unit_at(end)):
                _mark(self._parts, *run, _REFERENCES)
        for start, end in quotations(shown):
            _mark(self._quoted, own.unit_at(start), own.unit_at(end))
        pieces = self._given + [each for chain in self._credited() for each in self._pieces(chain)]
        pieces.sort(key=lambda piece: piece[0].start)
        limits = [*(chain.start for chain, _ in pieces), len(own)][1:]
        passages, done = [], 0
        for (chain, reason), limit in zip(pieces, limits, strict=True):
            passage = chain.placed(own.unit_at(done), limit)
            start, done = max(passage.start, done), passage.end
            quoted = self._quoted.count(1, chain.start, chain.end) / (chain.end - chain.start)
            passages.append(
                replace(
                    passage,
                    start=start,
                    quoted=quoted >= _MOSTLY,
                    widely_shared=chain.is_widely_shared,
                    reason=reason,
                )
            )
        return [p for p in passages if not p.reason], [p for p in passages if p.reason]

    def _with_links(self, found: list[Match], links: Sequence[Link], other: Terms) -> list[Match]:
        """A sentence matches by its meaning, unless most of its words match."""
        own, by_meaning = self._units, []
        matched, linked = bytearray(len(own)), bytearray(len(own))
        for match in found:
            _mark(matched, match.start, match.end)
        for link in links:
            start, end = own.unit_at(link.start), own.unit_at(link.end)
            there = other.unit_at(link.source_start), other.unit_at(link.source_end)
            if matched.count(1, start, end) < _MOSTLY * (end - start) and there[0] < there[1]:
                by_meaning.append(Match(start, end, *there, own.size_of(start, end), link.cosine))
                _mark(linked, start, end)
        rest = (m.within(*run) for m in found for run in _runs_of(0, linked, m.start, m.end))
        return sorted([*by_meaning, *rest])

    def _standing(self, whole: Chain) -> Iterator[Chain]:
        return (each for chain in chained(whole) for each in self._evidence.standing(chain))

    def _credited(self) -> Iterator[Chain]:
        """The largest chains choose first; of equal ones, the fullest or the first source's."""
        totals: Counter[str] = Counter()
        for chain in self._chains:
            totals[chain.source.name] += round(chain.size)
        turns = count()

        def ranked(chain: Chain) -> tuple[float, float, int, int, Chain]:
            name, document = chain.source
            return -chain.size, -totals[name], document.arrival, next(turns), chain

        waiting, taken = sorted(map(ranked, self._chains)), bytearray(len(self._units))
        while waiting:
            chain = heapq.heappop(waiting)[-1]
            if taken.find(1, chain.start, chain.end) < 0:
                _mark(taken, chain.start, chain.end)
                yield chain
                continue
            for rest in chain.within_each(_runs_of(0, taken, chain.start, chain.end)):
                for each in self._standing(rest):
                    heapq.heappush(waiting, ranked(each))

    def _pieces(self, chain: Chain) -> Iterator[_Piece]:
        """A chain without the template's words, and with what does not count cut off from it."""
        own, listed = (
            chain.within_each(_runs_of(part, self._parts, chain.start, chain.end))
            for part in (_OWN, _REFERENCES)
        )
        yield from ((each, "references") for each in listed)
        evidence, together = self._evidence, chain.of([m for each in own for m in each.matches])
        if len(own) > 1 and evidence.counts(together):  # such as short answers in a form
            yield from ((each, None) for each in own)
            return
        parts = [part for each in own for part in self._cut_at_quotations(each)]
        for part in (part for each in parts for part in evidence.cut_at_common_lines(each)):
            if evidence.counts(part):
                yield part, None
            elif evidence.long_runs(part):
                yield part, "boilerplate"

    def _cut_at_quotations(self, chain: Chain) -> list[Chain]:
        """A quotation is a passage of its own, unless its marks were copied with it."""
        edges = {chain.start, chain.end}
        for start, end in _runs_of(1, self._quoted, chain.start, chain.end):
            for part in chain.within_each([(start, end)]):
                marks = chain.other.folded[chain.other.before(part.matches[0].source_start)]
                is_added = part.start == start and not set(marks) & set(QUOTATION_MARKS)
                if is_added and part.is_verbatim and part.size >= self._shortest:
                    edges |= {start, end}
        if len(edges) == 2:
            return [chain]
        parts = chain.within_each(pairwise(sorted(edges)))
        return [each for part in parts for each in self._standing(part)]


def _mark(marks: bytearray, start: int, end: int, value: int = 1) -> None:
    marks[start:end] = bytes([value]) * (end - start)


def _runs_of(value: int, marks: bytearray, start: int, end: int) -> list[tuple[int, int]]:
    """Where `marks[start:end]` has this value."""
    return [run.span() for run in re.compile(b"%c+" % value).finditer(marks, start, end)]
