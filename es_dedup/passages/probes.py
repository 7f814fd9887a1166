"""A checked text as the keys that are looked up: every shingle, with its place."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from es_dedup.judging.units import END
from es_dedup.keys import Hashes, Ints, starts_of, to_keys
from es_dedup.passages.lookalikes import with_plain_letters
from es_dedup.passages.terms import Terms
from es_dedup.text.folding import SPACE, Codes, fold_in_place
from es_dedup.text.markup import FILLER, plain_text, without_typesetting
from es_dedup.text.normalise import is_word, normalise_plain
from es_dedup.text.shingles import every_shingle, winnowed

LETTER = 0.4  # of a Chinese character, where sizes are counted by character


class Sampling(NamedTuple):
    """Which of a source's shingles are its keys: the least of every `window` in a row."""

    size: int
    window: int


class Probes(NamedTuple):
    """A text's k shingles of one size, in reading order."""

    keys: Hashes  # (k,)
    places: Ints  # (k,) the unit in the middle of each
    # (k,) which are sampled in this text, and so in all that share the stretch around them
    are_least: NDArray[np.bool_]


class Text:
    def __init__(self, given: str, ignore: Sequence[re.Pattern[str]] = ()) -> None:
        self.units = units_of(given, ignore)
        self._bare = without_typesetting(plain_text(self.units.given, FILLER))
        self._normalised = normalise_plain([self._bare])
        self.key = to_keys(self._normalised.digests())  # (1,) of the whole
        self._places = self._unit_places()

    def probes(self, sampling: Sampling) -> Probes:
        hashes = every_shingle(self._normalised, sampling.size).hashes
        order = (hashes >> np.uint64(32)).astype(np.uint32)
        middles = (self._places[: len(hashes)] + self._places[sampling.size :]) // 2
        are_least = winnowed(order, max(min(sampling.window, len(order)), 1))
        return Probes(to_keys(hashes), middles, are_least)

    def _unit_places(self) -> Ints:
        """Shingles count `3.5` as three units, and `Units` as one. Letters and digits link them."""
        codes, folded = self._normalised.codes, fold_in_place(self._bare)[0]
        places = np.flatnonzero(_is_content(folded))
        starts = unit_starts(codes)
        if not len(places):
            return np.zeros(len(starts), np.int64)
        at = places.take(starts_of(_is_content(codes))[starts], mode="clip")
        units: Ints = self.units.table[END].searchsorted(at, "right")
        return np.minimum(units, len(self.units) - 1)


def units_of(given: str, ignore: Sequence[re.Pattern[str]]) -> Terms:
    return Terms(with_plain_letters(masked(given, ignore)))


def masked(given: str, ignore: Sequence[re.Pattern[str]]) -> str:
    """With FILLER for each character that a pattern matches."""
    for pattern in ignore:
        given = pattern.sub(lambda found: FILLER * len(found[0]), given)
    return given


def unit_starts(codes: Codes) -> Ints:
    """Where each unit of a normalised text starts. Its shingle i starts at unit i."""
    words, opens = is_word(codes), codes != SPACE
    opens[1:] &= ~(words[1:] & words[:-1])
    return np.flatnonzero(opens)


def _is_content(codes: Codes) -> NDArray[np.bool_]:
    return np.asarray((codes >= ord("0")) & (codes != ord(":")))
