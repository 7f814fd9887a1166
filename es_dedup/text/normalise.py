"""Normalisation of a batch of texts: form goes, meaning stays.

What is left is the content characters, with one space wherever two words of an alphabetic script
or two numbers would otherwise run together.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import count, pairwise
from typing import NamedTuple

import mmh3
import numpy as np
from numpy.typing import NDArray

from es_dedup.keys import Hashes, Ints, starts_of
from es_dedup.support.compiled import compiled, inner, leaf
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
from es_dedup.text.markup import SIGN_PAIRS, SIGNS, plain_text, without_typesetting

# Scripts that part their words with spaces, as a regular expression's character class.
WORD_CHARACTERS = "0-9a-z\u00df-\u00f6\u00f8-\u0dff\u10a0-\u10ff\u1e00-\u1fff"
IS_WORD = np.zeros(0x2001, bool)
for _first, _last in zip(WORD_CHARACTERS[::3], WORD_CHARACTERS[2::3], strict=True):
    IS_WORD[ord(_first) : ord(_last) + 1] = True

_MINUS, _COMMA, _COLON, _SHARP, _ZERO = b"-,:#0"
# Kinds of folded characters. A mark may stay or be a gap, and a pause is a gap unless in a number.
_LETTER, _DIGIT, _GAP, _MARK, _PAUSE = 1, 2, 4, 8, 16
_KINDS = IS_WORD.astype(np.uint8)
_KINDS[:_ZERO], _KINDS[_ZERO:_COLON], _KINDS[_COLON] = _MARK, _LETTER | _DIGIT, _MARK
_KINDS[SPACE], _KINDS[_COMMA] = _GAP, _GAP | _PAUSE
_ALWAYS, _JOINS_DIGITS = tuple(b"$%&+"), tuple(b".:/*")
_SIGNS, _SIGN_PAIRS = to_codes(SIGNS), to_codes("".join(SIGN_PAIRS)).reshape(-1, 2)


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
    return _normalised(*_rewritten(texts, plain_text)[:2])


def normalise_bare(texts: Iterable[str]) -> Normalised:
    """Also without line-end hyphens, links and the like."""
    return _normalised(*_rewritten(list(texts), lambda t: without_typesetting(plain_text(t)))[:2])


def normalise_plain(plain: Sequence[str]) -> Normalised:
    """For texts that are without markup already."""
    return _normalised(plain, _joined(plain))


def with_bare_forms(texts: Sequence[str]) -> tuple[Normalised, dict[int, str]]:
    """`normalise`, and by their numbers the plain texts that `without_typesetting` changes."""
    plain, joined, marked = _rewritten(texts, plain_text)
    bare = {n: text for n in marked if (text := without_typesetting(plain[n])) != plain[n]}
    return _normalised(plain, joined), bare


def _joined(texts: Sequence[str]) -> Normalised:
    return Normalised(to_codes("".join(texts)), starts_of(list(map(len, texts))))


def _rewritten(
    texts: Sequence[str], rewrite: Callable[[str], str]
) -> tuple[Sequence[str], Normalised, list[int]]:
    """The new texts, those joined, and the few that have a sign of markup: no other is touched."""
    joined = _joined(texts)
    marked = _holding(*joined, _SIGNS, _SIGN_PAIRS).tolist()
    if changed := {n: text for n in marked if (text := rewrite(texts[n])) != texts[n]}:
        texts = list(map(changed.get, count(), texts))
        joined = _joined(texts)
    return texts, joined, marked


def _normalised(plain: Sequence[str], joined: Normalised) -> Normalised:
    (folded, has_dropped, has_composite), starts = fold_all(joined.codes), joined.starts
    if has_composite:
        pieces, lengths, done = [], np.diff(starts), 0
        owners = starts.searchsorted(np.flatnonzero(folded == COMPOSITE), "right") - 1
        for number in dict.fromkeys(owners.tolist()):
            pieces += [folded[done : starts[number]], fold_composed(plain[number])]
            lengths[number], done = len(pieces[-1]), starts[number + 1]
        folded, starts = np.concatenate([*pieces, folded[done:]]), starts_of(lengths)
    if has_dropped or has_composite:
        folded, starts = _without_dropped(folded, starts)
    return Normalised(*_contents(folded, starts, _KINDS))


def normalise_text(text: str) -> str:
    return from_codes(normalise([text]).codes)


def is_word(codes: Codes) -> NDArray[np.bool_]:
    return IS_WORD.take(codes, mode="clip")


@compiled
def _holding(codes: Codes, starts: Ints, signs: Codes, pairs: Codes) -> Ints:
    """The texts with one of the `signs`, or with two characters in a row as in `pairs`, (k, 2)."""
    found, size = np.empty(len(starts) - 1, np.int64), 0
    for number in range(len(found)):
        text, hits = codes[starts[number] : starts[number + 1]], np.uint32(0)
        for sign in signs:
            for at in range(len(text)):
                hits |= np.uint32(text[at] == sign)
        for row in range(len(pairs)):
            first, second = pairs[row, 0], pairs[row, 1]
            for at in range(len(text) - 1):
                hits |= np.uint32((text[at] == first) & (text[at + 1] == second))
        found[size], size = number, size + (1 if hits else 0)
    return found[:size]


@compiled
def _without_dropped(folded: Codes, starts: Ints) -> tuple[Codes, Ints]:
    """`folded` is overwritten."""
    new_starts, size = np.zeros_like(starts), np.uint64(0)
    for number in range(len(starts) - 1):
        for code in folded[starts[number] : starts[number + 1]]:
            folded[size] = code
            size += np.uint64(code != DROPPED)
        new_starts[number + 1] = size
    return folded[:size], new_starts


@compiled
def _contents(folded: Codes, starts: Ints, kinds: NDArray[np.uint8]) -> tuple[Codes, Ints]:
    """What stays of each folded text, and where that starts.

    Kinds are bits and the index is unsigned, so that only the rare marks need a branch.
    """
    last, size = np.uint32(len(kinds) - 1), np.uint64(0)
    kept, new_starts = np.empty(len(folded) + 1, np.uint32), np.zeros_like(starts)
    for number in range(len(starts) - 1):
        text = folded[starts[number] : starts[number + 1]]
        in_word = is_parted = kind = 0
        for at in range(len(text)):
            unclear = _MARK | (kind & _DIGIT) // _DIGIT * _PAUSE
            kind = int(kinds[min(text[at], last)]) & 0xFF
            if kind & unclear:
                if kind & _PAUSE and _digits_after(text, at) == 3:  # it parts thousands
                    continue
                before = text[at - 1] if at else SPACE
                kind = 0 if _has_meaning(text, at, before, kinds) else _GAP
            is_letter, is_gap = kind & _LETTER, (kind & _GAP) // _GAP
            kept[size] = SPACE
            size += np.uint64(is_parted & in_word & is_letter)
            kept[size] = text[at]
            size += np.uint64(1 - is_gap)
            in_word, is_parted = is_letter | is_gap & in_word, is_gap
        new_starts[number + 1] = size
    return kept[:size], new_starts


@leaf
def _has_meaning(text: Codes, at: int, before: int, kinds: NDArray[np.uint8]) -> bool:
    """Is this mark part of what the text says, as in -5, 1.5 and C#?"""
    mark = text[at]
    if mark == _SHARP:
        return bool(kinds[min(before, len(kinds) - 1)] & _LETTER)
    if mark == _MINUS or mark in _JOINS_DIGITS:
        fits = before != _MINUS if mark == _MINUS else _is_digit(before)
        return bool(fits) and _digits_after(text, at) > 0
    return mark in _ALWAYS


@leaf
def _digits_after(text: Codes, at: int) -> int:
    """How many digits follow, up to four."""
    count = 0
    while count < 4 and at + count + 1 < len(text) and _is_digit(text[at + count + 1]):
        count += 1
    return count


@inner
def _is_digit(code: int) -> bool:
    return bool(np.uint32(code - _ZERO) <= 9)
