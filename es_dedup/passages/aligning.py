"""Which units of a text were taken from which units of a source.

`judging.alignment` says how two copies differ, and pairs each unit of a keeper once. Here most of
a text is the writer's own, a passage may recur, and its words may be replaced or moved.

The text is read once, from start to end. A unit that is paired with one of the source earns its
weight, which is high for a rare word. Starting to copy has a cost, and so have a unit that the
source lacks and a move in the source. The reading with the highest total wins (Viterbi's
algorithm). The figures were tuned with `benchmarks/passages`, on pairs that it does not report on.
"""

from typing import NamedTuple

import numpy as np

from es_dedup.keys import Hashes, Ints
from es_dedup.passages.terms import RUN, TERM_BITS, Floats, Terms
from es_dedup.support.compiled import brief, inner
from es_dedup.text.folding import Codes

GAP_COST = 0.16  # for the size of what the source lacks

_LEAST, _MOST_IN_RUN = 0.9, 2.0  # what a unit earns for its size. In a run, the next is expected
_REACH = 1500  # units around a shared key that are read
_FARTHEST = 256  # units; a longer move in the source is a new start
_MOVE_COSTS = 5.25 + 1.2 * np.log1p(np.arange(2 * _FARTHEST))  # by the units that it skips
_BACK_COST = 1.5
_PLACES = 8  # a term with more places in the source is looked up with the terms after it
_REPEAT_COSTS = 0.7 * np.log(np.maximum(np.arange(_PLACES + 2), 1))  # by its number of places
_SETTLED = 32  # units; so long a run is followed to its end, with no search for others
_RECALLED = 128  # earlier steps that a step may follow

# Two paired units; what the pair earns; the total of the best reading that ends with it; and the
# number of the step before it in that reading.
_Step = tuple[int, int, float, float, int]


class Match(NamedTuple):
    """Units `[start:end]` of the text, which say what `[source_start:source_end]` say."""

    start: int
    end: int
    source_start: int
    source_end: int
    weight: float
    cosine: float = 0.0  # of two sentences that match by meaning, and not unit for unit

    def within(self, start: int, end: int) -> "Match":
        """What it has of these units of the text, which it must overlap."""
        start, end = max(start, self.start), min(end, self.end)
        weight = self.weight * (end - start) / (self.end - self.start)
        if self.cosine:
            return self._replace(start=start, end=end, weight=weight)
        shift = self.source_start - self.start
        return Match(start, end, start + shift, end + shift, weight)


def matches(text: Terms, source: Terms, places: Ints, sure: float) -> list[Match]:
    """The runs that the best reading takes from the source, in the order of the text.

    A shared run of the size `sure` is always among them. Only the text around `places`, which
    ascend, is read, and the source is searched, so a book costs no more than a page.
    """
    reach, opening = min(2 * len(source), _REACH), _LEAST * sure - 0.5
    own = text.stems, text.runs, text.weights, text.sizes
    runs, weights = _best_reading(*own, source.stems, *source.sorted_runs, places, reach, opening)
    found = zip(runs.tolist(), weights.tolist(), strict=True)
    return [Match(i, i + size, j, j + size, weight) for (i, j, size), weight in found]


@brief
def _best_reading(
    stems: Codes,
    runs: Hashes,
    weights: Floats,
    sizes: Floats,
    others: Codes,
    sorted_runs: Hashes,
    order: Ints,
    places: Ints,
    reach: int,
    opening: float,
) -> tuple[Ints, Floats]:
    """(k, 3): each run's start in the text and in the source, and its units; (k,): its weight."""
    steps = [(-1, -1, 0.0, 0.0, 0)]
    best, oldest, place = 0, 1, 0  # from `oldest` on, a step may still be better than a new start
    partners = np.empty(3 * _PLACES, np.int64)
    i = last = unbroken = 0
    while i < len(stems):
        fresh = steps[best][3] - opening
        while oldest < len(steps) and _total_at(i, steps[oldest], sizes) <= fresh:
            oldest += 1
        while place < len(places) and places[place] + reach < i:
            place += 1
        wanted = places[place] - reach if place < len(places) else len(stems)
        if oldest == len(steps) and i < wanted:
            i = wanted
            continue
        count = repeats = 0
        if unbroken >= _SETTLED:
            count = _partners_of(i, stems[i], others, order[:0], steps, partners)
        if count:
            oldest = max(oldest, last)  # only the steps of the unit before are worth following
        else:
            low, high, repeats = _places_of(runs[i], sorted_runs, 1 if stems[i] >> 31 else 2)
            count = _partners_of(i, stems[i], others, order[low:high], steps, partners)
        size, leader, last = sizes[i + 1] - sizes[i], best, len(steps)
        alone = max(weights[i] - _REPEAT_COSTS[repeats], _LEAST * size)
        for j in partners[:count]:
            earned, highest, follows = alone, fresh + alone, leader
            for before in range(last - 1, max(oldest, last - _RECALLED) - 1, -1):
                here, there = i - steps[before][0], j - steps[before][1]
                if here == there == 1:
                    gain = min(alone, _MOST_IN_RUN * size)
                elif there and max(here, abs(there)) < _FARTHEST:
                    gain = alone - _MOVE_COSTS[abs(there - here)] - _BACK_COST * (there < 0)
                else:
                    continue
                total = _total_at(i, steps[before], sizes) + gain
                if total > highest:
                    earned, highest, follows = gain, total, before
            steps.append((i, j, earned, highest, follows))
            if highest > steps[best][3]:
                best = len(steps) - 1
        goes_on = steps[best][0] - steps[leader][0] == steps[best][1] - steps[leader][1] == 1
        i, unbroken = i + 1, (unbroken + 1) * goes_on
    return _runs_of(steps, best, stems, others, sizes)


@inner
def _total_at(unit: int, step: _Step, sizes: Floats) -> float:
    """A reading's total when it reaches this unit with nothing paired since its last step."""
    total: float = step[3] - GAP_COST * (sizes[unit] - sizes[step[0] + 1])
    return total


@inner
def _places_of(run: np.uint64, sorted_runs: Hashes, shortest: int) -> tuple[int, int, int]:
    """The range of the runs that start like this one, for as many terms as leave few of them.

    Also how many start with its `shortest` terms, counted to just over `_PLACES`.
    """
    low = repeats = 0
    for terms in range(shortest, RUN + 1):
        shift = np.uint64(TERM_BITS * (RUN - terms))
        high = len(sorted_runs)
        while low < high:
            middle = (low + high) // 2
            if sorted_runs[middle] >> shift < run >> shift:
                low = middle + 1
            else:
                high = middle
        while high < min(len(sorted_runs), low + _PLACES + 1):
            if sorted_runs[high] >> shift != run >> shift:
                break
            high += 1
        repeats = max(repeats, high - low)
        if high - low <= _PLACES:
            return low, high, repeats
    return low, low + _PLACES, repeats


@inner
def _partners_of(
    unit: int, stem: int, others: Codes, found: Ints, steps: list[_Step], partners: Ints
) -> int:
    """Put the source's units that this one may pair with into `partners`, and count them."""
    count, first = 0, len(steps)
    while first > 1 and steps[first - 1][0] == unit - 1:
        first -= 1
    for number in range(first, len(steps)):  # a run goes on, however frequent its next word
        following = steps[number][1] + 1
        if following < len(others) and others[following] == stem and count < 2 * _PLACES:
            partners[count], count = following, count + 1
    going_on = count
    for each in found:
        is_new = others[each] == stem
        for number in range(going_on):
            is_new = is_new and partners[number] != each
        if is_new:
            partners[count], count = each, count + 1
    return count


@inner
def _runs_of(
    steps: list[_Step], last: int, stems: Codes, others: Codes, sizes: Floats
) -> tuple[Ints, Floats]:
    """The reading that ends with this step, as `_best_reading` gives it."""
    runs, weights, at = np.empty((len(steps), 3), np.int64), np.zeros(len(steps)), len(steps)
    while last:
        i, j, gain, _, last = steps[last]
        if at == len(steps) or runs[at, 0] != i + 1 or runs[at, 1] != j + 1:
            at -= 1
            runs[at, 2] = 0
        runs[at, 2] += 1
        # Units before a run may be equal too, but were too frequent to be looked up.
        while i - 1 > steps[last][0] and j and stems[i - 1] == others[j - 1]:
            i, j, gain = i - 1, j - 1, gain + _LEAST * (sizes[i] - sizes[i - 1])
            runs[at, 2] += 1
        runs[at, 0], runs[at, 1] = i, j
        weights[at] += gain
    return runs[at:], weights[at:]
