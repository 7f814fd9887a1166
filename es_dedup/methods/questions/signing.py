"""Steps 2 and 3: the keys of a cleaned batch of questions.

A copy has the same numbers, so every signature is mixed with the question's numbers: among hundreds
of variants only the copy shares them. The bands find the variants.
"""

import re
from collections.abc import Collection
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import mmh3
import numpy as np
from numpy.typing import NDArray

from es_dedup.keys import Hashes, Ints, Keys, mix
from es_dedup.methods.base import Signed
from es_dedup.methods.questions.cleaning import END, OPTION
from es_dedup.methods.questions.idf import pair_weights
from es_dedup.methods.questions.tables import longest_of, with_capitals
from es_dedup.simhash import band_masks, simhashes
from es_dedup.text.folding import SPACE, Codes, to_codes
from es_dedup.text.normalise import Normalised, is_word
from es_dedup.text.numerals import NUMERAL, value_of
from es_dedup.text.shingles import shingles

_NUMBER_BIT = 1 << 31  # a number is one code: this bit, and a hash of its value
_NUMBER_MARK = "\3"
_FORM = ",，、.。;:?!\"'《》·()_"
_SHINGLE, _WINDOW, _LEAST = 3, 64, 14
_OTHER_WEIGHT = 8  # of a word that the IDF table cannot have: about that of a common noun
_PARTS = 4
_HALVES = np.array(
    [[part in half for half in combinations(range(_PARTS), 2)] for part in range(_PARTS)], np.uint64
)
_FAMILY_SPLITS = np.array([8, 64, 512, 4096], np.uint64)


class Signature(NamedTuple):
    """What is known of n questions without their texts. Each array is (n,)."""

    digests: Hashes  # of all that is left after cleaning
    numbers: Hashes  # of the numbers, in any order; 0 if there are none
    simhashes: Hashes


class Signer:
    def __init__(self, stop_words: Collection[str], number_weight: int, distance: int) -> None:
        self._number_weight, self._distance = number_weight, distance
        single = {word for word in stop_words if len(word) == 1 and not word.isascii()}
        self._stop_words = re.compile(longest_of(with_capitals(set(stop_words) - single)))
        self._is_form = np.zeros(0x10001, bool)
        self._is_form[np.minimum(to_codes("".join([_FORM, *single])), 0xFFFF)] = True

    def sign(self, cleaned: str) -> tuple[Signed, Signature]:
        codes = self._content(cleaned)
        is_end = codes == ord(END)
        ends = np.flatnonzero(is_end)
        size, owners = len(ends), np.cumsum(is_end) - is_end
        has_content = np.bincount(owners[codes > SPACE], minlength=size) > 0
        present = np.flatnonzero(has_content)

        # 一 is left out, as it is more often the article.
        places = np.flatnonzero(codes >= _NUMBER_BIT)
        counted = places[codes[places] != _number_code("1")]
        numbers = _sums(owners[counted], mix(codes[counted]), size)
        digests = _digests(codes, owners, size)

        lowered = _lowered(codes)
        word_owners, words, weights = _words(lowered, owners)
        hashes = simhashes(
            np.concatenate([word_owners, owners[places]]),
            np.concatenate([words, mix(codes[places])]),
            np.concatenate([weights, np.full(len(places), self._number_weight)]),
            size,
        )

        shingle_owners, sampled = _shingles(lowered)
        kept = has_content[shingle_owners]
        shingle_owners, sampled = shingle_owners[kept], sampled[kept]
        signatures = Keys.of(
            np.concatenate([present, shingle_owners]),
            np.concatenate([digests[present], sampled + numbers[shingle_owners]]),
            size,
            _shares(np.diff(ends, prepend=-1), numbers),
        )
        bands = self._bands(hashes, numbers, word_owners, words)
        return {"signatures": signatures, "bands": bands}, Signature(digests, numbers, hashes)

    def _content(self, cleaned: str) -> Codes:
        """Without punctuation and stop words, and with each number as one code."""
        pieces = NUMERAL.split(self._stop_words.sub(" ", cleaned))
        codes = to_codes(_NUMBER_MARK.join(pieces[::2])).copy()
        codes[codes == ord(_NUMBER_MARK)] = np.fromiter(map(_number_code, pieces[1::2]), np.uint32)
        is_gap = self._is_form.take(codes, mode="clip") | (codes == SPACE)
        # One space stays between words of an alphabet.
        places = np.flatnonzero(~is_gap)
        is_letter = is_word(codes[places] | np.uint32(32))
        parted = places[:-1][is_letter[:-1] & is_letter[1:] & (np.diff(places) > 1)] + 1
        codes[parted], is_gap[parted] = SPACE, False
        return codes[~is_gap]

    def _bands(self, hashes: Hashes, numbers: Hashes, owners: Ints, words: Hashes) -> Keys:
        """Bands of the simhash, and of the wording without the numbers."""
        size = len(hashes)
        masks = band_masks(self._distance)
        # The words fall into four parts by hash. Two changed words leave some pair of parts whole.
        parts = (words % np.uint64(_PARTS)).astype(np.int64)
        sums = _sums(owners * _PARTS + parts, words, size * _PARTS).reshape(size, _PARTS)
        counts = np.bincount(owners * _PARTS + parts, minlength=size * _PARTS).reshape(size, _PARTS)
        # A family of variants that is too large to propose anybody is split until it is not.
        shares = mix(mix(numbers)[:, None] % _FAMILY_SPLITS + _FAMILY_SPLITS)
        wording = sums.sum(axis=1)[:, None]
        columns = [mix(hashes[:, None] & masks) + masks, sums @ _HALVES, wording + shares]
        has_words = counts.any(axis=1)[:, None]
        wanted = [
            np.repeat(has_words, len(masks), axis=1),
            counts @ _HALVES >= 5,
            np.repeat((numbers != 0)[:, None], len(_FAMILY_SPLITS), axis=1),
            (numbers != 0)[:, None] | has_words,
        ]
        chosen = np.hstack(wanted)
        return Keys.of(np.nonzero(chosen)[0], np.hstack([*columns, wording])[chosen], size)


@lru_cache(maxsize=1 << 16)
def _number_code(numeral: str) -> int:
    return mmh3.hash(value_of(numeral), signed=False) | _NUMBER_BIT


def _sums(owners: Ints, hashes: Hashes, size: int) -> Hashes:
    sums = np.zeros(size, np.uint64)
    np.add.at(sums, owners, hashes)
    return sums


def _digests(codes: Codes, owners: Ints, size: int) -> Hashes:
    """A hash of each question that does not depend on the order of its options."""
    closers = np.flatnonzero(codes <= ord(OPTION))
    parts = Normalised(codes * (codes > ord(OPTION)), np.append(0, closers + 1))
    return _sums(owners[closers], parts.digests(), size)


def _lowered(codes: Codes) -> Codes:
    """In lower case, and with a letter that may be an option's label turned into OPTION."""
    is_capital = codes - np.uint32(ord("A")) < 26
    is_label = codes - np.uint32(ord("A")) < 5
    is_label[:-1] &= codes[1:] - np.uint32(ord("a")) >= 26
    lowered = codes | is_capital * np.uint32(32)
    lowered[is_label] = ord(OPTION)
    return lowered


def _words(codes: Codes, owners: Ints) -> tuple[Ints, Hashes, NDArray[np.uint8]]:
    """Each word's owner, hash and IDF. A word that occurs twice is listed twice."""
    weights = pair_weights(codes)
    pairs = np.flatnonzero(weights)
    chinese = codes[pairs].astype(np.uint64) << np.uint64(32) | codes[pairs + 1]

    letters = np.flatnonzero(is_word(codes))
    firsts = np.flatnonzero(np.diff(letters, prepend=-2) > 1)
    offsets = np.arange(len(letters)) - np.repeat(firsts, np.diff(firsts, append=len(letters)))
    spelled = mix(codes[letters] + (offsets.astype(np.uint64) << np.uint64(32)))
    others = np.add.reduceat(spelled, firsts)
    return (
        owners[np.concatenate([pairs, letters[firsts]])],
        mix(np.concatenate([chinese, others])),
        np.concatenate([weights[pairs], np.full(len(firsts), _OTHER_WEIGHT, np.uint8)]),
    )


def _shingles(codes: Codes) -> tuple[Ints, Hashes]:
    """Sampled shingles and their owners. Padding keeps each inside one option."""
    is_closer = codes <= ord(OPTION)
    padded = np.repeat(np.maximum(codes, ord(OPTION)), np.where(is_closer, _SHINGLE, 1))
    ends = np.flatnonzero(codes[is_closer] == ord(END))
    starts = np.flatnonzero(is_closer)[ends] + 1 + (ends + 1) * (_SHINGLE - 1)
    found = shingles(Normalised(padded, np.append(0, starts)), _SHINGLE, _WINDOW, _LEAST)
    return found.owners, found.hashes


def _shares(lengths: Ints, numbers: Hashes) -> NDArray[np.float64]:
    """One changed word costs a short question more of its shingles. Equal numbers vouch for it."""
    return np.where(numbers != 0, 0.15, np.clip(lengths / 100, 0.15, 0.5))
