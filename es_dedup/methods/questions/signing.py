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

from es_dedup.judging.lexicons import longest_of
from es_dedup.keys import Hashes, Ints, Keys, first_of_run, mix, starts_of
from es_dedup.methods.base import Signed
from es_dedup.methods.questions.cleaning import END, OPTION
from es_dedup.methods.questions.idf import pair_weights
from es_dedup.methods.questions.tables import with_capitals
from es_dedup.text.folding import SPACE, Codes, to_codes
from es_dedup.text.normalise import Normalised, is_word
from es_dedup.text.numerals import NUMERAL, value_of
from es_dedup.text.shingles import Shingles, shingles
from es_dedup.text.simhash import band_masks, simhashes
from es_dedup.text.words import word_hashes

_NUMBER_BIT = 1 << 31  # a number is one code: this bit, and a hash of its value
_NUMBER_MARK = "\3"
_FORM = ",，、.。;:?!\"'《》·()_=为"
_IS_OPERATOR = np.isin(np.arange(0x2400), to_codes("+-×÷^√<>≤≥|"))
_SHINGLE, _WINDOW, _LEAST = 3, 64, 12
_SHORT = 14  # units
_OTHER_WEIGHT = 8  # of a word that the IDF table cannot have: about that of a common noun
_PARTS, _WHOLE_PARTS, _LEAST_WEIGHT = 4, 3, 30
# (parts, choices): each column picks the parts that make one band.
_CHOICES = np.array(
    [
        [part in chosen for chosen in combinations(range(_PARTS), _WHOLE_PARTS)]
        for part in range(_PARTS)
    ],
    np.uint64,
)
_FAMILY_SPLITS = np.array([1, 8, 64, 512, 4096], np.uint64)


class Signature(NamedTuple):
    """What is known of n questions without their texts. Each array is (n,)."""

    digests: Hashes  # of all that is left after cleaning
    numbers: Hashes  # of the numbers, in any order; 0 if there are none
    simhashes: Hashes


class Words(NamedTuple):
    """The k words of a batch. One that occurs twice is listed twice. Each array is (k,)."""

    owners: Ints
    hashes: Hashes
    weights: NDArray[np.uint8]  # IDF


class Signer:
    def __init__(self, stop_words: Collection[str], number_weight: int, distance: int) -> None:
        self._number_weight, self._distance = number_weight, distance
        single = {word for word in stop_words if len(word) == 1 and not word.isascii()}
        self._stop_words = re.compile(longest_of(with_capitals({*stop_words, "多少"} - single)))
        self._is_form = np.zeros(0x10001, bool)
        self._is_form[np.minimum(to_codes("".join([_FORM, *single])), 0xFFFF)] = True

    def sign(self, cleaned: str) -> tuple[Signed, Signature]:
        codes = self._content(cleaned)
        lengths = np.diff(np.flatnonzero(codes == ord(END)), prepend=-1)
        size = len(lengths)
        owners = np.repeat(np.arange(size), lengths)
        has_content = np.maximum.reduceat(codes, starts_of(lengths)[:-1]) > SPACE

        places = np.flatnonzero(codes >= _NUMBER_BIT)
        # 一 is more often the article, and m^2 may be spelled 平方米.
        counted = places[(codes[places] != _number_code("1")) & (codes[places - 1] != ord("^"))]
        numbers = _sums(owners[counted], mix(codes[counted]), size)
        # What variants have in common beside their words: where the operators and numbers stand.
        marks = np.flatnonzero(_IS_OPERATOR.take(codes, mode="clip") | (codes >= _NUMBER_BIT))
        masked = np.minimum(codes[marks], _NUMBER_BIT).astype(np.uint64)
        turns = (
            np.arange(len(marks)) - np.searchsorted(owners[marks], np.arange(size))[owners[marks]]
        )
        layouts = _sums(owners[marks], mix(masked << np.uint64(32) | turns.astype(np.uint64)), size)

        lowered = _lowered(codes)
        words = _words(lowered, owners)
        weights = np.full(len(counted), self._number_weight, np.uint8)
        hashes = _simhashes([words, Words(owners[counted], mix(codes[counted]), weights)], size)
        signature = Signature(_digests(codes, owners, size), numbers, hashes)

        sampled = _shingles(lowered)
        # A very short question can lose every shingle to synonyms, so its numbers alone are a key.
        short = np.flatnonzero((sampled.units <= _SHORT) & (numbers != 0))
        key_owners = np.concatenate([np.arange(size), sampled.owners, short])
        salted = sampled.hashes + numbers[sampled.owners]
        keys = np.concatenate([signature.digests, salted, numbers[short]])
        shares = _shares(sampled.units, numbers)
        kept = has_content[key_owners]
        return {
            "signatures": Keys.of(key_owners[kept], keys[kept], size, shares),
            "bands": self._bands(signature, layouts, words, has_content),
        }, signature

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
        content: Codes = codes[~is_gap]
        return content

    def _bands(
        self, signature: Signature, layouts: Hashes, words: Words, has_content: NDArray[np.bool_]
    ) -> Keys:
        """Bands of the simhash, and of the wording without the numbers' values."""
        size = len(layouts)
        masks = band_masks(self._distance)
        near = mix(signature.simhashes[:, None] & masks) + masks

        # The words fall into parts by hash, so a changed word leaves the other parts as they were.
        cells = words.owners * _PARTS + (words.hashes >> np.uint64(40)).astype(np.int64) % _PARTS
        sums = _sums(cells, words.hashes, size * _PARTS).reshape(size, _PARTS)
        weights = _sums(cells, words.weights.astype(np.uint64), size * _PARTS).reshape(size, _PARTS)
        reworded = sums @ _CHOICES + layouts[:, None]

        # A family of variants that is too large to propose anybody is split until it is not.
        splits = mix(mix(signature.numbers)[:, None] % _FAMILY_SPLITS + _FAMILY_SPLITS)
        families = (sums.sum(axis=1) + layouts)[:, None] + splits
        is_family = has_content & (signature.numbers != 0)

        chosen = np.hstack(
            [
                np.repeat((weights.sum(axis=1) >= 3 * _LEAST_WEIGHT)[:, None], len(masks), axis=1),
                weights @ _CHOICES >= _LEAST_WEIGHT,
                np.repeat(is_family[:, None], len(_FAMILY_SPLITS), axis=1),
            ]
        )
        return Keys.of(np.nonzero(chosen)[0], np.hstack([near, reworded, families])[chosen], size)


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


def _simhashes(features: list[Words], size: int) -> Hashes:
    """By TF-IDF. The TF is logarithmic, or one repeated word would decide every bit."""
    owners, hashes, weights = (
        np.concatenate(each).astype(np.uint64) for each in zip(*features, strict=True)
    )
    packed = np.sort(owners << np.uint64(48) | hashes >> np.uint64(24) << np.uint64(8) | weights)
    firsts = np.flatnonzero(first_of_run(packed))
    _, frequencies = np.frexp(np.diff(firsts, append=len(packed)))  # 1 + the whole part of log2
    packed = packed[firsts]
    return simhashes(
        (packed >> np.uint64(48)).astype(np.int64),
        mix(packed << np.uint64(16)),
        (packed & np.uint64(255)).astype(np.int64) * frequencies,
        size,
    )


def _lowered(codes: Codes) -> Codes:
    """In lower case, and with a letter that may be an option's label turned into OPTION."""
    is_capital = codes - np.uint32(ord("A")) < 26
    is_label = codes - np.uint32(ord("A")) < 5
    is_label[:-1] &= codes[1:] - np.uint32(ord("a")) >= 26
    lowered = codes | is_capital * np.uint32(32)
    lowered[is_label] = ord(OPTION)
    return lowered


def _words(codes: Codes, owners: Ints) -> Words:
    weights = pair_weights(codes)
    pairs = np.flatnonzero(weights)
    chinese = codes[pairs].astype(np.uint64) << np.uint64(32) | codes[pairs + 1]

    letters = np.flatnonzero(is_word(codes))
    firsts = np.flatnonzero(np.diff(letters, prepend=-2) > 1)
    others = word_hashes(codes[letters], np.diff(firsts, append=len(letters)))
    return Words(
        owners[np.concatenate([pairs, letters[firsts]])],
        mix(np.concatenate([chinese, others])),
        np.concatenate([weights[pairs], np.full(len(firsts), _OTHER_WEIGHT, np.uint8)]),
    )


def _shingles(codes: Codes) -> Shingles:
    """Sampled shingles. Padding keeps each inside one option or numbered item."""
    is_end = codes == ord(END)
    is_closer = (codes <= ord(OPTION)) | (codes - np.uint32(ord("①")) < 20)
    repeats = np.where(is_closer, _SHINGLE, 1)
    repeats[is_closer & np.append(True, is_closer[:-1])] = 0
    starts = np.append(0, np.cumsum(repeats)[is_end])
    padded = np.repeat(np.where(is_closer, np.uint32(ord(OPTION)), codes), repeats)
    return shingles(Normalised(padded, starts), _SHINGLE, _WINDOW, _LEAST)


def _shares(units: Ints, numbers: Hashes) -> NDArray[np.float64]:
    """One changed word costs a short question more of its shingles. Equal numbers vouch for it."""
    return np.clip(units / np.where(numbers != 0, 160, 80), 0.1, 0.6)
