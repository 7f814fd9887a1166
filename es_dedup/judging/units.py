"""A text as the units that are aligned: Chinese characters, words, numbers and symbols."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from es_dedup.support.caching import cached_property
from es_dedup.support.compiled import brief, leaf
from es_dedup.text.folding import SPACE, Codes, fold_in_place, from_codes, to_codes
from es_dedup.text.markup import FILLER, plain_text, without_typesetting
from es_dedup.text.normalise import IS_WORD

Table = NDArray[np.int32]

CLAUSE, SENTENCE = 1, 2  # the pause before a unit
START, END, PAUSE, SIGNS, CAPITALS = range(5)  # the rows of a `Table`

_LONGEST_WORD = 64  # a longer run of letters is compared letter by letter
_SIGN = 4  # a mark's role is its pause, plus this if it can carry meaning
_ROLES = np.zeros(0x3100, np.uint8)
for _marks, _role in (
    (",、—–…", CLAUSE),
    ("。;.\n", SENTENCE),
    ("*/^_#@\\-`{}", _SIGN),
    (":()[]|【】", _SIGN + CLAUSE),
    ("!?", _SIGN + SENTENCE),
):
    _ROLES[to_codes(_marks)] = _role
_NEWLINE, _COMMA, _DOT, _COLON, _ZERO, _NINE, _CAPITAL_A, _CAPITAL_Z, _A, _Z = b"\n,.:09AZaz"
_PAUSE = re.compile(b"[^\0]")
_BETWEEN = tuple(b" #*,-./:")  # all that folding leaves of the marks between units


class Units:
    """A text's n units. Unit i is `folded[starts[i] : ends[i]]`, and `plain` has the same places.

    Column i of `table` also describes what stands before the unit, and column n the text's end.
    """

    def __init__(self, given: str) -> None:
        self.given = given
        masked = without_typesetting(plain_text(given, FILLER))
        self.folded_codes, self._plain, self.origins = fold_in_place(masked)
        if isinstance(self.origins, range):
            self.plain = masked
        self.codes, self.table, words = _cut(self.folded_codes, self._plain, IS_WORD, _ROLES)
        self._count = len(self.codes)
        self.size = self._count + words  # in Chinese characters; a word or number counts as two
        self.starts, self.ends = self.table[START].data, self.table[END].data

    def __len__(self) -> int:
        return self._count

    @cached_property
    def folded(self) -> str:
        """Width, case and script folded, with the punctuation."""
        return from_codes(self.folded_codes)

    @cached_property
    def plain(self) -> str:
        return from_codes(self._plain)

    @cached_property
    def pauses(self) -> bytes:
        return bytes(self.table[PAUSE].astype(np.uint8).data)

    @cached_property
    def has_traditional(self) -> bool:
        """Did folding simplify a Chinese character?"""
        changed = self._plain[self._plain != self.folded_codes]
        return bool(((changed >= 0x3400) & (changed < 0xA000)).any())

    def is_number(self, unit: int) -> bool:
        return "0" <= self.folded[self.starts[unit]] <= "9"

    def without(self, marks: bytearray) -> str:
        """The plain text without the marked units."""
        return "\n".join(
            self.plain[self.starts[run.start()] : self.starts[run.end()]]
            for run in re.finditer(b"\0+", marks)
        )

    def sentences_around(self, start: int, end: int) -> tuple[int, int]:
        return self.pauses.rfind(SENTENCE, 0, start + 1), self.pauses.find(SENTENCE, end)

    def clauses_around(self, start: int, end: int) -> tuple[int, int]:
        pause = _PAUSE.search(self.pauses, end)
        return self.clause_at(self.starts[start]), pause.start() if pause else len(self)

    def clause_at(self, character: int) -> int:
        """The first unit of the clause that a character is in."""
        end = bisect_right(self.starts, character)
        return max(self.pauses.rfind(pause, 0, end) for pause in (CLAUSE, SENTENCE))

    def whole_clauses(self, start: int, end: int) -> list[str]:
        """The folded clauses that lie wholly among these units."""
        edges = [found.start() for found in _PAUSE.finditer(self.pauses, start, end + 1)]
        return [self.text(*each) for each in pairwise(edges)]

    def sentences(self, start: int, end: int) -> Iterator[tuple[bytes, int]]:
        """The codes of each sentence between two pauses, and where it starts."""
        while start < end:
            stop = self.pauses.find(SENTENCE, start + 1)
            yield self.codes[start:stop].tobytes(), start
            start = stop

    def span(self, start: int, end: int) -> slice:
        """The characters of these units."""
        return slice(self.starts[start], self.ends[end - 1] if end > start else self.starts[start])

    def text(self, start: int, end: int) -> str:
        """Folded. The units may reach past either end of the text."""
        start, end = start if start > 0 else 0, end if end < self._count else self._count
        return self.folded[self.starts[start] : self.ends[end - 1]] if end > start else ""

    def before(self, unit: int) -> slice:
        """The marks and spaces before a unit."""
        return slice(self.ends[unit - 1] if unit else 0, self.starts[unit])

    def signs(self, unit: int) -> slice:
        """`before` without the spaces at its ends."""
        marks = self.folded[span := self.before(unit)]
        start = span.stop - len(marks.lstrip())
        return slice(start, start + len(marks.strip()))

    def place(self, characters: slice) -> tuple[int, int]:
        """Where these characters are in the text as given."""
        start, end = (
            self.origins[at] if at < len(self.origins) else len(self.given)
            for at in (characters.start, characters.stop)
        )
        if characters.stop == characters.start:
            return start, start
        last = self.origins[characters.stop - 1] + 1
        return start, last if self.given[last:end].isascii() else end  # with combining marks


@brief
def _cut(
    folded: Codes, plain: Codes, words: NDArray[np.bool_], roles: NDArray[np.uint8]
) -> tuple[Codes, Table, int]:
    """Each unit's code, the table, and how many are words. Punctuation goes back into `folded`."""
    size, count, at, word_count = len(folded), 0, 0, 0
    codes, table = np.empty(size, np.uint32), np.empty((5, size + 1), np.int32)
    pause, signs, spelt_until = SENTENCE, 0, 0
    while at < size:
        code = folded[at]
        if code <= _COLON and code in _BETWEEN:
            if code == SPACE:
                folded[at] = code = plain[at] - (0xFEE0 if 0xFF00 < plain[at] < 0xFF5F else 0)
            role = roles[min(code, len(roles) - 1)]
            signs = (signs * 31 + code) & 0xFFFFFF if role & _SIGN else signs
            after = plain[at + 1] if at + 1 < size else SPACE
            is_inside = code in (_NEWLINE, _DOT) and _A <= after <= _Z
            if code == _DOT and count and table[CAPITALS, count - 1]:  # an initial, or as in BARC.L
                is_inside |= at - table[START, count - 1] == 1 or _CAPITAL_A <= after <= _CAPITAL_Z
            pause = max(pause, 0 if is_inside else role & 3)
            if code == SPACE and after >= 0x3000:  # Chinese has spaces only between phrases
                pause = max(pause, CLAUSE)
            at += 1
            continue
        table[START, count], table[PAUSE, count], table[SIGNS, count] = at, pause, signs
        end, capitals = at + 1, 0
        if at >= spelt_until and words[min(code, len(words) - 1)]:
            code, end, capitals = _word(folded, plain, at, words)
            if end - at > _LONGEST_WORD:
                code, spelt_until, end, capitals = folded[at], end, at + 1, 0
        codes[count], table[END, count], table[CAPITALS, count] = code, end, capitals
        count, at, pause, signs, word_count = count + 1, end, 0, 0, word_count + (code >> 31)
    table[START, count] = table[END, count] = size
    table[PAUSE, count], table[SIGNS, count], table[CAPITALS, count] = SENTENCE, signs, 0
    return codes[:count].copy(), table[:, : count + 1].copy(), int(word_count)


@leaf
def _word(folded: Codes, plain: Codes, start: int, words: NDArray[np.bool_]) -> tuple[int, ...]:
    """The code of the word or number that starts here, its end, and a bit for each capital."""
    is_number, code, capitals, at = folded[start] <= _NINE, 0, 0, start
    while at < len(folded):
        each = folded[at]
        if not words[min(each, len(words) - 1)] or (each <= _NINE) != is_number:
            goes_on = at + 1 < len(folded) and _ZERO <= folded[at + 1] <= _NINE
            is_mark = each in (_DOT, _COLON) or plain[at] == _COMMA
            if not (is_number and goes_on and is_mark):
                break
        code = (code * 0x01000193 ^ each) * 0x2545F491 >> 7 & 0x7FFFFFFF
        capitals |= (_CAPITAL_A <= plain[at] <= _CAPITAL_Z) << min(at - start, 30)
        at += 1
    return code | 1 << 31, at, capitals
