"""Among few sources, those that a text may have reworded.

A sentence that is reworded throughout shares no key with its source, but it keeps a few short
phrases close together. Among many sources, too many texts would have those by chance.
"""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from es_dedup.keys import Hashes, distinct, mix, spans
from es_dedup.passages.sources import COMMON, FEW_SOURCES
from es_dedup.passages.terms import TERM_BITS, Terms

_NUMBERS = np.uint64(
    (1 << FEW_SOURCES.bit_length()) - 1
)  # the bits of an entry that tell its source
_TOGETHER, _REACH = 4, 50  # so many phrases within so many units


class Seeds:
    def __init__(self, sources: Iterable[Terms]) -> None:
        entries = [_phrases(each) | np.uint64(number) for number, each in enumerate(sources)]
        self._entries = distinct(np.concatenate(entries))

    def places(self, text: Terms) -> dict[int, list[int]]:
        """By the numbers of sources, the units where several of their phrases stand together."""
        if not len(self._entries):
            return {}
        phrases = _phrases(text)
        starts = self._entries.searchsorted(phrases)
        units = np.flatnonzero(self._entries.take(starts, mode="clip") & ~_NUMBERS == phrases)
        counts = self._entries.searchsorted(phrases[units] | _NUMBERS, "right") - starts[units]
        counts[counts > COMMON] = 0
        owners = self._entries[spans(starts[units], counts)] & _NUMBERS
        hits = np.sort(owners.astype(np.int64) << 32 | units.repeat(counts))
        firsts = hits[: 1 - _TOGETHER]
        found = defaultdict(list)
        for hit in firsts[hits[_TOGETHER - 1 :] - firsts <= _REACH].tolist():
            found[hit >> 32].append(hit & 0xFFFFFFFF)
        return found


def _phrases(text: Terms) -> Hashes:
    """From each unit on, three words or four Chinese characters."""
    return mix(text.runs >> (text.stems >> 31).astype(np.uint64) * np.uint64(TERM_BITS)) & ~_NUMBERS
