"""Two titled texts side by side, counted: what each has, in which part, and where the other has it.

It needs no alignment and no segmenting. Its units are not those of `Units`: words are cut to their
stems, as a headline inflects them, and a whole batch is cut at once.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from es_dedup.keys import Hashes, Ints
from es_dedup.support.compiled import compiled, inner
from es_dedup.text.folding import SPACE, Codes
from es_dedup.text.normalise import IS_WORD, Normalised, normalise_bare

Marks = NDArray[np.uint8]
Marked = tuple[Marks, Marks, Marks]
Counts = NDArray[np.float32]
Slots = NDArray[np.uint16]

# What is counted. The first four are the kinds of unit, and the top bits of a unit's code.
CHARACTER, WORD, FIGURE, DAY = range(4)
COUPLE = 4  # two units in a row
REFILL = 5  # the place of a figure that the other text lacks, known by the units around it
PASSAGE = 6  # the end of a shared one
# The part of a text in which it stands.
TITLE, LEAD, REST = range(3)
# Its marks: the other text has it in its title, its lead, its own words, or a shared passage;
IN_TITLE, IN_LEAD, IN_OWN, IN_SHARED = 1, 2, 4, 8
# it stands in a shared passage itself; its own text has it below the title.
IS_SHARED, IS_BORNE_OUT = 16, 32
SHAPE = 7, 3, 64
# Units: alike at the start, and at the end; before the first passage, and after the last; and the
# text's own ones above the middle of those that it shares.
EDGES = 5
# A pair's words are listed four times: those of its titles, of its leads, of what its leads do not
# share, and of its texts. Each list has slots of its own.
LISTS, SLOTS = 4, 8191

KIND_SHIFT = 30
_MOST_UNITS = 20_000  # a longer text is known by its start
_STEM = 5  # letters
_RUN, _PASSAGE = 4, 12  # units in a row that are shared, and that are no stock phrase
_LEAD_SIZE = 130  # in Chinese characters; a word or a figure counts as two
_ZERO, _NINE, _DOT, _DAY_SIGN = map(ord, "09.日")
_STRIDE = np.uint64(0x9E3779B97F4A7C15)


def units_of(texts: Sequence[str]) -> Normalised:
    """A code for each Chinese character, for the stem of each word, and for each figure."""
    return Normalised(*_cut(*normalise_bare(texts), IS_WORD))


@compiled
def _cut(codes: Codes, starts: Ints, words: NDArray[np.bool_]) -> tuple[Codes, Ints]:
    units, firsts, count = np.empty(len(codes), np.uint32), np.zeros_like(starts), 0
    for number in range(len(starts) - 1):
        last = value = size = 0
        for code in codes[starts[number] : starts[number + 1]]:
            is_digit = _ZERO <= code <= _NINE or (last == FIGURE and code == _DOT)
            kind = FIGURE if is_digit else WORD * words[min(code, len(words) - 1)]
            if last == FIGURE and code == _DAY_SIGN:
                units[count - 1] = DAY << KIND_SHIFT | value
            if kind == CHARACTER or kind != last:
                count, value, size = count + (code != SPACE), 0, 0
            if code != SPACE and (is_digit or size < _STEM):  # a leading zero adds nothing
                value = (value * 1009 + code - _ZERO * is_digit) % (1 << KIND_SHIFT)
                units[count - 1] = kind << KIND_SHIFT | value
            last, size = kind, size + 1
            if count - firsts[number] == _MOST_UNITS:
                break
        firsts[number + 1] = count
    return units[:count], firsts


@compiled
def tally(units: Codes, starts: Ints, pairs: Ints) -> tuple[Counts, Counts, Slots, Ints]:
    """For each pair and side, the counts, of `SHAPE`, and the `EDGES`; and the slots of each
    pair's words, end to end, with where they start.

    Text 2n of `units` is the title of text 2n + 1, and `pairs`, (k, 2), has such numbers n.
    """
    counts = np.zeros((len(pairs), 2, *SHAPE), np.float32)
    edges = np.zeros((len(pairs), 2, EDGES), np.float32)
    words = np.empty(len(pairs) * LISTS * SLOTS, np.uint16)  # of which little is touched
    firsts = np.zeros(len(pairs) + 1, np.int64)
    for row in range(len(pairs)):
        own, other = starts[2 * pairs[row, 0] :], starts[2 * pairs[row, 1] :]
        both = np.concatenate((units[own[0] : own[2]], units[other[0] : other[2]]))
        split = own[2] - own[0]
        bounds = 0, own[1] - own[0], split, split + other[1] - other[0], len(both)
        marked = _marked(both, bounds)
        _count(both, bounds, marked, counts[row], edges[row])
        firsts[row + 1] = firsts[row] + _list(both, marked[1], words[firsts[row] :])
    return counts, edges, words[: firsts[-1]], firsts


@inner
def _list(units: Codes, marks: Marks, words: Slots) -> int:
    """Write each slot once, and give their number. All figures are one word."""
    listed, size = np.zeros(SLOTS, np.uint8), 0
    for at in range(len(units)):
        slot, mark = min(units[at], FIGURE << KIND_SHIFT) % SLOTS, marks[at]
        is_lead, is_own = mark & IN_LEAD > 0, mark & IN_OWN > 0
        lists = 1 if mark == IN_TITLE else 2 * is_lead + 4 * (is_lead and is_own) + 8
        new = lists & ~np.int64(listed[slot])
        listed[slot] |= lists
        for number in range(LISTS):
            if new >> number & 1:
                words[size], size = number * SLOTS + slot, size + 1
    return size


@inner
def _count(
    units: Codes, bounds: tuple[int, ...], marked: Marked, counts: Counts, edges: Counts
) -> None:
    """`bounds` are those of a title, its text, the other title and the other text."""
    split, texts = bounds[2], (units[bounds[1] : bounds[2]], units[bounds[3] :])
    parts, marks, has_next = marked
    singles = _held(_runs(units, 1), marks, split)
    couples = _held(_runs(units, 2), has_next, split)
    places, is_new = np.zeros(len(units), np.uint64), np.zeros(len(units), np.uint8)
    for at in range(len(units)):
        if units[at] >> KIND_SHIFT >= FIGURE and has_next[at] and not couples[0, at]:
            before = units[at - 1] if at and has_next[at - 1] else np.uint32(0)
            places[at], is_new[at] = before * _STRIDE + units[at + 1], marks[at]
    refills = _held(places, is_new, split)
    for at in range(len(units)):
        own, part, is_shared = counts[int(at >= split)], parts[at], marks[at] & IN_SHARED > 0
        own[units[at] >> KIND_SHIFT, part, _cell(singles, at, is_shared)] += 1
        own[COUPLE, part, _cell(couples, at, is_shared)] += has_next[at] > 0
        own[REFILL, part, _cell(refills, at, is_shared)] += is_new[at] > 0
        own[PASSAGE, part, 0] += is_shared and not (has_next[at] and marks[at + 1] & IN_SHARED)
    for side in range(2):
        text = marks[bounds[2 * side + 1] : bounds[2 * side + 2]]
        edges[side, 0], edges[side, 1] = _alike(*texts), _alike(texts[0][::-1], texts[1][::-1])
        edges[side, 2], edges[side, 3] = _before_passage(text), _before_passage(text[::-1])
        edges[side, 4] = _own_above(text)


@inner
def _marked(units: Codes, bounds: tuple[int, ...]) -> Marked:
    """Each unit's part, the marks that it gives, and those again if it is not its piece's last."""
    marked = np.zeros((3, len(units)), np.uint8)
    parts, marks, has_next = marked[0], marked[1], marked[2]
    for piece in range(4):
        size, end = 0, bounds[piece + 1]
        for at in range(bounds[piece], end):
            size += 1 + (units[at] >> KIND_SHIFT != CHARACTER)
            parts[at] = TITLE if piece % 2 == 0 else LEAD if size <= _LEAD_SIZE else REST
            marks[at], has_next[at] = parts[at] != TITLE and at + _RUN <= end, at + 1 < end
    opens_shared_run, shared_until = _held(_runs(units, _RUN), marks, bounds[2])[0], 0
    for at in range(len(units)):
        shared_until = at + _RUN if opens_shared_run[at] else shared_until
        in_text = (IN_SHARED if at < shared_until else IN_OWN) | IN_LEAD * (parts[at] == LEAD)
        marks[at] = IN_TITLE if parts[at] == TITLE else in_text
        has_next[at] *= marks[at]
    return parts, marks, has_next


@inner
def _runs(units: Codes, size: int) -> Hashes:
    """For each unit, a hash of so many from it on."""
    keys = np.zeros(len(units), np.uint64)
    for step in range(min(size, len(units))):
        later = units[step:]
        for at in range(len(later)):
            keys[at] = keys[at] * _STRIDE + later[at]
    return keys


@inner
def _held(keys: Hashes, marks: Marks, split: int) -> Marks:
    """(2, n): for each marked key, all its marks in the other text, and those in its own."""
    mask = 63
    while mask < 2 * len(keys):
        mask = 2 * mask + 1
    firsts, numbers = np.full(mask + 1, -1, np.int32), np.empty(len(keys), np.int32)
    joined, found = np.zeros((2, len(keys)), np.uint8), np.zeros((2, len(keys)), np.uint8)
    for at in range(len(keys)):
        if marks[at]:
            slot = np.int64(keys[at] * _STRIDE >> np.uint64(40)) & mask
            while firsts[slot] >= 0 and keys[firsts[slot]] != keys[at]:
                slot = slot + 1 & mask
            numbers[at] = firsts[slot] = at if firsts[slot] < 0 else firsts[slot]
            joined[int(at >= split), numbers[at]] |= marks[at]
    for at in range(len(keys)):
        if marks[at]:
            side = int(at >= split)
            found[0, at], found[1, at] = joined[1 - side, numbers[at]], joined[side, numbers[at]]
    return found


@inner
def _cell(held: Marks, at: int, is_shared: bool) -> int:
    is_borne_out = held[1, at] & (IN_OWN | IN_SHARED) > 0
    return int(held[0, at] | IS_SHARED * is_shared | IS_BORNE_OUT * is_borne_out)


@inner
def _alike(units: Codes, others: Codes) -> int:
    size = 0
    while size < min(len(units), len(others)) and units[size] == others[size]:
        size += 1
    return size


@inner
def _before_passage(marks: Marks) -> int:
    start = 0
    for at, mark in enumerate(marks):
        start = start if mark & IN_SHARED else at + 1
        if at + 1 - start == _PASSAGE:
            break
    return start


@inner
def _own_above(marks: Marks) -> int:
    shared = own = 0
    for mark in marks:
        shared += mark & IN_SHARED > 0
    for at, mark in enumerate(marks):
        if 2 * (at - own) >= shared:
            break
        own += mark & IN_OWN > 0
    return own
