"""Normalisation of a batch of texts: form goes, meaning stays.

What is left is the content characters, with one space wherever two words of an alphabetic script
or two numbers would otherwise run together.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import mmh3
import numpy as np
from numpy.typing import NDArray

from es_dedup.keys import Hashes, Ints, starts_of
from es_dedup.support.compiled import compiled, inner
from es_dedup.text.folding import (
    COMPOSITE,
    DROPPED,
    SPACE,
    Codes,
    fold_all,
    fold_composed,
    from_codes,
    to_codes,
)
from es_dedup.text.markup import plain_text, without_typesetting

# Scripts that part their words with spaces, as a regular expression's character class.
WORD_CHARACTERS = "0-9a-z\u00df-\u00f6\u00f8-\u0dff\u10a0-\u10ff\u1e00-\u1fff"
IS_WORD = np.zeros(0x2001, bool)
for _first, _last in zip(WORD_CHARACTERS[::3], WORD_CHARACTERS[2::3], strict=True):
    IS_WORD[ord(_first) : ord(_last) + 1] = True

_MINUS, _COMMA, _COLON, _SHARP, _ZERO = b"-,:#0"
_ALWAYS, _JOINS_DIGITS = tuple(b"$%&+"), tuple(b".:/*")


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
    return normalise_plain(list(map(plain_text, texts)))


def normalise_bare(texts: Iterable[str]) -> Normalised:
    """Also without line-end hyphens, links and the like."""
    return normalise_plain([without_typesetting(plain_text(text)) for text in texts])


def normalise_plain(plain: Sequence[str]) -> Normalised:
    """For texts that are without markup already."""
    starts = starts_of(list(map(len, plain)))
    folded, _, has_composite = fold_all(to_codes("".join(plain)))
    if has_composite:
        pieces, lengths, done = [], np.diff(starts), 0
        owners = starts.searchsorted(np.flatnonzero(folded == COMPOSITE), "right") - 1
        for number in dict.fromkeys(owners.tolist()):
            pieces += [folded[done : starts[number]], fold_composed(plain[number])]
            lengths[number], done = len(pieces[-1]), starts[number + 1]
        folded, starts = np.concatenate([*pieces, folded[done:]]), starts_of(lengths)
    return Normalised(*_contents(folded, starts, IS_WORD))


def normalise_text(text: str) -> str:
    return from_codes(normalise([text]).codes)


def is_word(codes: Codes) -> NDArray[np.bool_]:
    return IS_WORD.take(codes, mode="clip")


@compiled
def _contents(folded: Codes, starts: Ints, words: NDArray[np.bool_]) -> tuple[Codes, Ints]:
    """What stays of each folded text, and where that starts. `folded` is overwritten."""
    # An unsigned index spares the check for a negative one.
    last, size, one = np.uint32(len(words) - 1), np.uint64(0), np.uint64(1)
    new_starts = np.zeros_like(starts)
    for number in range(len(starts) - 1):
        text, length = folded[starts[number] : starts[number + 1]], np.uint64(0)
        for code in text:
            text[length] = code
            length += np.uint64(code != DROPPED)
        text = text[:length]
        before, in_word, is_parted = SPACE, False, False
        for at in range(len(text)):
            code = text[at]
            if code > last:  # no letter of an alphabet, and no mark
                folded[size], size, in_word = code, size + one, False
            elif code == SPACE or (code == _COMMA and not _is_digit(before)):
                is_parted = True
            elif code > _COLON or _is_digit(code) or _has_meaning(text, at, before, words):
                is_letter = words[code]
                if is_parted and in_word and is_letter:
                    folded[size], size = SPACE, size + one
                folded[size], size, in_word, is_parted = code, size + one, is_letter, False
            elif not (code == _COMMA and _digits_after(text, at) == 3):
                is_parted = True
            before = code
        new_starts[number + 1] = size
    return folded[:size], new_starts


@inner
def _has_meaning(text: Codes, at: int, before: int, words: NDArray[np.bool_]) -> bool:
    """Is this mark part of what the text says, as in -5, 1.5 and C#?"""
    mark = text[at]
    if mark == _SHARP:
        return bool(words[min(before, len(words) - 1)])
    if mark == _MINUS or mark in _JOINS_DIGITS:
        fits = before != _MINUS if mark == _MINUS else _is_digit(before)
        return bool(fits) and _digits_after(text, at) > 0
    return mark in _ALWAYS


@inner
def _digits_after(text: Codes, at: int) -> int:
    """How many digits follow, up to four."""
    count = 0
    while count < 4 and at + count + 1 < len(text) and _is_digit(text[at + count + 1]):
        count += 1
    return count


@inner
def _is_digit(code: int) -> bool:
    return bool(_ZERO <= code <= _ZERO + 9)
