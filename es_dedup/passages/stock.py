"""Which stretches of a text are stock phrases or boilerplate, by their keys."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from es_dedup.judging.units import SENTENCE, Units
from es_dedup.passages.probes import Probes
from es_dedup.text.shingles import winnowed


class Lookup(NamedTuple):
    probes: Probes
    window: int
    is_common: NDArray[np.bool_]  # for each probe


class Stock:
    """Every document that holds a stretch has the keys that are the least inside it.

    So those keys, and no others, say how many documents share the stretch.
    """

    def __init__(self, units: Units, lookups: Sequence[Lookup], is_wordy: bool) -> None:
        self._units, self._lookup = units, lookups[-1 if is_wordy else 0]

    def rare_share(self, spans: Iterable[tuple[int, int]]) -> float:
        """The share of the keys in these runs of units that few documents hold."""
        common = np.concatenate([self._common(start, end) for start, end in spans])
        return 1 - int(np.count_nonzero(common)) / len(common) if len(common) else 0.5

    def trimmed(self, start: int, end: int) -> tuple[int, int]:
        """Without the lines of boilerplate at either end. Inside a passage they are part of it."""
        if not self._common(start, end).any():
            return start, end
        breaks = self._line_breaks(start, end)
        lines = [self._common(*line) for line in zip([start, *breaks], [*breaks, end], strict=True)]
        # A line too short for a key goes with its neighbours.
        own = [number for number, common in enumerate(lines) if not common.all()]
        if not own:
            return (start, start) if any(map(len, lines)) else (start, end)
        bounds = [start, *breaks, end]
        first = max((n + 1 for n in range(own[0]) if len(lines[n])), default=0)
        last = min((n for n in range(own[-1] + 1, len(lines)) if len(lines[n])), default=len(lines))
        return (
            bounds[first] if self._is_whole(bounds, 0, first) else start,
            bounds[last] if self._is_whole(bounds, len(lines), last) else end,
        )

    def _is_whole(self, bounds: list[int], outer: int, inner: int) -> bool:
        """Is there more than part of a line, which one stock phrase could make look common?"""
        return abs(outer - inner) > 1 or self._opens_line(bounds[outer])

    def _common(self, start: int, end: int) -> NDArray[np.bool_]:
        probes, window, is_common = self._lookup
        inside = slice(probes.firsts.searchsorted(start), probes.lasts.searchsorted(end))
        order = probes.order[inside]
        if window == 1 or not len(order):
            return is_common[inside]
        return is_common[inside][winnowed(order, min(window, len(order)))]

    def _line_breaks(self, start: int, end: int) -> list[int]:
        breaks, at = [], start
        while (at := self._units.pauses.find(SENTENCE, at + 1)) < end:
            if self._opens_line(at):
                breaks.append(at)
        return breaks

    def _opens_line(self, unit: int) -> bool:
        units = self._units
        return unit in (0, len(units)) or "\n" in units.plain[units.before(unit)]
