"""Normalisation of a batch of texts: form goes, meaning stays.

What is left is the content characters, with one space wherever two words of an alphabetic script
or two numbers would otherwise run together.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import mmh3
import numpy as np
from numpy.typing import NDArray

from es_dedup.keys import Hashes, Ints, starts_of
from es_dedup.text.folding import (
    COMPOSITE,
    DROPPED,
    SPACE,
    Codes,
    fold,
    fold_composed,
    from_codes,
    to_codes,
)
from es_dedup.text.markup import plain_text

_END = 0  # closes each text while they lie in one array

# Scripts that part their words with spaces, as a regular expression's character class.
WORD_CHARACTERS = "0-9a-z\u00df-\u00f6\u00f8-\u0dff\u10a0-\u10ff\u1e00-\u1fff"
_IS_WORD = np.zeros(0x2001, bool)
for _first, _last in zip(WORD_CHARACTERS[::3], WORD_CHARACTERS[2::3], strict=True):
    _IS_WORD[ord(_first) : ord(_last) + 1] = True

_ALWAYS, _JOINS_DIGITS = 1, 2
_ROLES = np.zeros(128, np.uint8)
_ROLES[list(b"$%&+")], _ROLES[list(b".:/*")] = _ALWAYS, _JOINS_DIGITS
_NEIGHBOURS = np.arange(-1, 5)[:, None]


class Normalised(NamedTuple):
    """n texts as code points. Text i is `codes[starts[i] : starts[i + 1]]`."""

    codes: Codes
    starts: Ints  # (n + 1,)

    @property
    def lengths(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]

    def texts(self) -> list[str]:
        whole, starts = from_codes(self.codes), self.starts.tolist()
        return [whole[start:end] for start, end in pairwise(starts)]

    def digests(self) -> Hashes:
        """A hash of each whole text."""
        data, starts = self.codes.data, self.starts.tolist()
        hashed = [mmh3.mmh3_x64_128_digest(data[start:end]) for start, end in pairwise(starts)]
        return np.frombuffer(b"".join(hashed), "<u8")[::2]


def normalise(texts: Sequence[str]) -> Normalised:
    folded = _fold_all([plain_text(text) for text in texts])
    codes = folded[content_mask(folded)]
    is_end = codes == _END
    ends = np.flatnonzero(is_end)
    return Normalised(codes[~is_end], np.concatenate([[0], ends - np.arange(len(ends))]))


def normalise_text(text: str) -> str:
    return from_codes(normalise([text]).codes)


def is_word(codes: Codes) -> NDArray[np.bool_]:
    return _IS_WORD.take(codes, mode="clip")


def _fold_all(texts: Sequence[str]) -> Codes:
    ends = starts_of([len(text) + 1 for text in texts])[1:] - 1
    folded = fold(to_codes(" ".join([*texts, ""])))
    folded[ends] = _END
    if folded.max(initial=0) == COMPOSITE:
        pieces, done = [], 0
        composite = np.searchsorted(ends, np.flatnonzero(folded == COMPOSITE))
        for number in sorted(set(composite.tolist())):
            text, end = texts[number], ends[number]
            pieces += [folded[done : end - len(text)], fold_composed(text)]
            done = end
        folded = np.concatenate([*pieces, folded[done:]])
    dropped = folded == DROPPED
    return folded[~dropped] if dropped.any() else folded


def content_mask(folded: Codes) -> NDArray[np.bool_]:
    """Which folded characters stay. Marks that turn out to be form are blanked in place."""
    marks = np.flatnonzero((folded - np.uint32(ord("#")) <= ord(":") - ord("#")) & ~_digit(folded))
    # (6, m): each mark's neighbours, from one before it to four after.
    near = folded.take(marks + _NEIGHBOURS, mode="clip")
    digit, (before, mark) = _digit(near), near[:2]
    role = _ROLES.take(mark)
    in_number = digit[0] & digit[2]
    meaningful = (
        (role == _ALWAYS)
        | ((role == _JOINS_DIGITS) & in_number)
        | ((mark == ord("-")) & digit[2] & (before != ord("-")))
        | ((mark == ord("#")) & is_word(before))
    )
    thousands = (mark == ord(",")) & in_number & digit[3] & digit[4] & ~digit[5]
    folded[marks[~meaningful]] = SPACE

    keep: NDArray[np.bool_] = folded != SPACE
    edges = np.flatnonzero(keep[1:] != keep[:-1])  # the last position of each run
    gaps = edges[1:] if len(keep) and not keep[0] else edges
    left, right = gaps[:-1:2], gaps[1::2] + 1  # the characters on either side of each gap
    keep[left[is_word(folded[left]) & is_word(folded[right])] + 1] = True
    keep[marks[thousands]] = False
    return keep


def _digit(codes: Codes) -> NDArray[np.bool_]:
    return codes - np.uint32(ord("0")) < 10
