"""The one aligner: which units two texts share, in any order.

Long runs are paired first, wherever they stand, and only the gaps beside them are aligned unit by
unit. So paragraphs may move, and the cost stays near linear. `a` is the document and `b` the
keeper. `partners[i]` is the unit of `b` that unit i of `a` is paired with, or -1.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from es_dedup.keys import Hashes, Ints, spans
from es_dedup.support.compiled import brief, compiled, inner, leaf
from es_dedup.text.folding import Codes

Flags = NDArray[np.bool_]
Block = tuple[int, int, int]  # where it starts in `a`, where in `b`, and its size

_SEEDS = (32, 8, 4, 2, 1)  # units in a row that pair two places; longer runs choose first
_MOVED_UNITS = 8  # a shorter run that the keeper has elsewhere is chance
_TRIES = 16  # places with the same seed
_WIDEST = 400  # aligning a gap is quadratic
_STRIDE = 0x9E3779B1
_BOOK_UNITS, _BOOK_TIMES = 30_000, 8  # so much longer a keeper is read only near the document
_PLACES = 4  # in a book, for each run


def align(a: Codes, b: Codes, pauses: NDArray[np.int32], others: NDArray[np.int32]) -> list[Block]:
    """The shared blocks, in the order of `a`. Where there is a choice, they end at pauses."""
    if len(b) < _BOOK_UNITS + _BOOK_TIMES * len(a):
        blocks = _blocks(a, b, pauses, others, _MOVED_UNITS).tolist()
        return [(i, j, size) for i, j, size in blocks if size]
    near = _places_near(a, b)
    part = b[near]
    part[:-1][np.diff(near) > 1] = 0  # no unit, so that no block spans what is left out
    blocks = _blocks(
        a, part, pauses, np.append(others[near], others[len(b)]), _MOVED_UNITS
    ).tolist()
    return [(i, near.item(j), size) for i, j, size in blocks if size]


def _places_near(a: Codes, b: Codes) -> Ints:
    """The stretches of a book around its ends and around the runs that it shares with `a`."""
    index, own = _index_of(_Book(b)), _run_hashes(a).astype(np.uint64) << np.uint64(32)
    firsts = index.searchsorted(own)
    counts = np.minimum(index.searchsorted(own | np.uint64(0xFFFFFFFF), "right") - firsts, _PLACES)
    found = index[spans(firsts, counts)].astype(np.uint32)
    places = np.sort(np.concatenate([[0, len(b)], found]))
    reach = _WIDEST + _MOVED_UNITS + 1
    is_apart = np.diff(places) > 2 * reach
    starts = np.append(0, places[1:][is_apart] - reach)
    return spans(starts, np.append(places[:-1][is_apart] + reach, len(b)) - starts)


@dataclass(frozen=True)
class _Book:
    """An array as the key of a cache."""

    codes: Codes

    def __hash__(self) -> int:
        return id(self.codes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Book) and other.codes is self.codes


@lru_cache(2)
def _index_of(book: _Book) -> Hashes:
    """Each run's hash with its place, ascending."""
    hashes = _run_hashes(book.codes).astype(np.uint64)
    return np.sort(hashes << np.uint64(32) | np.arange(len(hashes), dtype=np.uint64))


@compiled
def _run_hashes(codes: Codes) -> Codes:
    return _seeds(codes, _MOVED_UNITS)


def align_items(a: Sequence[Hashable], b: Sequence[Hashable], shortest: int = 0) -> list[Block]:
    """`align` for words or other tokens. Runs of `shortest` may have moved; with 0, none has."""
    numbers = {item: number for number, item in enumerate(dict.fromkeys([*a, *b]))}
    own, other = (np.array([numbers[item] for item in side], np.uint32) for side in (a, b))
    pauses = np.zeros(max(len(a), len(b)) + 1, np.int32)
    blocks = _blocks(own, other, pauses, pauses, shortest).tolist()
    return [(i, j, size) for i, j, size in blocks if size]


@compiled
def coverages(
    codes: Codes, starts: Ints, own: Ints, others: Ints, size: int
) -> NDArray[np.float64]:
    """For pairs of texts, the share of the first's runs of `size` units that the other has too.

    The texts lie end to end. A share errs a little upwards. It is quickest with `others` in order.
    """
    seeds, shares = _seeds(codes, size), np.ones(len(own))
    held, mask = np.zeros(0, np.bool_), np.uint32(0)
    for pair in range(len(own)):
        first, other = own[pair], others[pair]
        if not pair or other != others[pair - 1]:
            mask = np.uint32(_mask_for(16 * (starts[other + 1] - starts[other])))
            held = np.zeros(mask + 1, np.bool_)
            for at in range(starts[other], starts[other + 1] - size + 1):
                held[seeds[at] & mask] = True
        found, count = 0, starts[first + 1] - starts[first] - size + 1
        for at in range(starts[first], starts[first] + count):
            found += held[seeds[at] & mask]
        if count > 0:
            shares[pair] = found / count
    return shares


@brief
def _blocks(
    a: Codes, b: Codes, pauses: NDArray[np.int32], others: NDArray[np.int32], shortest: int
) -> Ints:
    """(k, 3): the blocks, of which some may be empty."""
    moves = shortest > 0
    partners, taken = np.full(len(a), -1, np.int64), np.zeros(len(b), np.bool_)
    for i, j, step in ((0, 0, 1), (len(a) - 1, len(b) - 1, -1)):  # most pairs differ in one place
        size = _equal_length(a, b, partners, taken, i, j, step)
        if size >= _MOVED_UNITS or not moves:
            for n in range(size):
                partners[i + n * step], taken[j + n * step] = j + n * step, True
    for size in _SEEDS:
        if size >= shortest if moves else size >= _MOVED_UNITS and len(a) - _count(taken) > _WIDEST:
            _pair_runs(a, b, partners, taken, size, moves)
    for i, j, size in _listed(partners):
        _pair_gap(a, b, partners, taken, i + size, j + size, 1)
    for i, j, _ in _listed(partners):
        _pair_gap(a, b, partners, taken, i - 1, j - 1, -1)
    _pair_gap(a, b, partners, taken, 0, 0, 1)
    _pair_gap(a, b, partners, taken, len(a) - 1, len(b) - 1, -1)
    blocks = _listed(partners)
    if moves:
        _end_at_pauses(a, b, blocks, pauses, others)
    return blocks


@inner
def _pair_runs(a: Codes, b: Codes, partners: Ints, taken: Flags, size: int, moves: bool) -> None:
    """Pair the unpaired runs of `size` units or more, each with its longest counterpart."""
    if min(len(a), len(b)) - _count(taken) < size:
        return
    own, other, mask = _seeds(a, size), _seeds(b, size), _mask_for(2 * len(b))
    firsts, following = np.full(mask + 1, -1, np.int32), np.empty(len(other), np.int32)
    for at in range(len(other) - 1, -1, -1):
        if not (taken[at] or taken[at + size - 1]):
            following[at], firsts[other[at] & mask] = firsts[other[at] & mask], at
    i = shift = reached = 0
    while i < len(own):
        if partners[i] < 0:
            slot = own[i] & mask
            while firsts[slot] >= 0 and (taken[firsts[slot]] or firsts[slot] < reached):
                firsts[slot] = following[firsts[slot]]
            best, j = max(i + shift, reached), firsts[slot]  # going on in order wins a tie
            longest = _equal_length(a, b, partners, taken, i, best, 1)
            for _ in range(_TRIES):
                if j < 0:
                    break
                length = _equal_length(a, b, partners, taken, i, j, 1)
                if length > longest:
                    best, longest = j, length
                j = following[j]
            if longest >= size and (moves or _next_taken(partners, i) >= best + longest):
                for n in range(longest):
                    partners[i + n], taken[best + n] = best + n, True
                i += longest - 1
        if partners[i] >= 0:
            shift, reached = partners[i] - i, 0 if moves else partners[i] + 1
        i += 1


@inner
def _pair_gap(a: Codes, b: Codes, partners: Ints, taken: Flags, i: int, j: int, step: int) -> None:
    """Pair the unpaired units from `i` and `j` on, by their longest common subsequence."""
    n = m = 0
    while n < _WIDEST and 0 <= i + n * step < len(a) and partners[i + n * step] < 0:
        n += 1
    while m < _WIDEST and 0 <= j + m * step < len(b) and not taken[j + m * step]:
        m += 1
    if not (n and m):
        return
    rows, columns = min(n, 3 * m + 8), min(m, 3 * n + 8)
    lengths = np.zeros((rows + 1, columns + 1), np.int16)
    for x in range(rows - 1, -1, -1):
        for y in range(columns - 1, -1, -1):
            diagonal = lengths[x + 1, y + 1] + (a[i + x * step] == b[j + y * step])
            lengths[x, y] = max(diagonal, lengths[x + 1, y], lengths[x, y + 1])
    found, x, y = np.full(rows, -1, np.int64), 0, 0
    while x < rows and y < columns:
        if a[i + x * step] == b[j + y * step]:
            found[x], x, y = y, x + 1, y + 1
        elif (lengths[x + 1, y], rows - x) >= (lengths[x, y + 1], columns - y):
            x += 1
        else:
            y += 1
    # A short run that lies far from any other is chance.
    runs, done, other_done = _listed(found), 0, 0
    for number, (x, y, size) in enumerate(runs):
        next_x, next_y = (
            (runs[number + 1, 0], runs[number + 1, 1]) if number + 1 < len(runs) else (n, m)
        )
        if size * size >= min(max(x - done, y - other_done), max(next_x - x, next_y - y) - size):
            for at in range(size):
                partners[i + (x + at) * step] = j + (y + at) * step
                taken[j + (y + at) * step] = True
        done, other_done = x + size, y + size


@inner
def _end_at_pauses(
    a: Codes, b: Codes, blocks: Ints, pauses: NDArray[np.int32], others: NDArray[np.int32]
) -> None:
    """Slide each cut, insertion and move as far as equal units allow, to the longest pauses."""
    for number in range(len(blocks) - 1):
        first, second = blocks[number], blocks[number + 1]
        i, j, next_i, next_j = first[0] + first[2], first[1] + first[2], second[0], second[1]
        if i < next_i and j != next_j:
            continue
        shift = 0
        while -shift < min(first[2], next_j) and (a[next_i + shift - 1] == b[next_j + shift - 1]):
            shift -= 1
        best, longest = 0, -1
        while True:
            pause = pauses[i + shift] + pauses[next_i + shift]
            pause = 2 * (pause + others[j + shift] + others[next_j + shift]) + (shift == 0)
            if pause > longest:
                best, longest = shift, pause
            if shift >= min(second[2], len(b) - j) or a[i + shift] != b[j + shift]:
                break
            shift += 1
        first[2] += best
        second[0], second[1], second[2] = next_i + best, next_j + best, second[2] - best


@leaf
def _equal_length(
    a: Codes, b: Codes, partners: Ints, taken: Flags, i: int, j: int, step: int
) -> int:
    size = 0
    while 0 <= i < len(a) and 0 <= j < len(b) and a[i] == b[j] and partners[i] < 0 and not taken[j]:
        i, j, size = i + step, j + step, size + 1
    return size


@leaf
def _next_taken(partners: Ints, i: int) -> int:
    while i < len(partners) and partners[i] < 0:
        i += 1
    j: int = partners[i] if i < len(partners) else 1 << 62
    return j


@inner
def _listed(partners: Ints) -> Ints:
    """(k, 3): the blocks that these pairs form."""
    blocks, count = np.empty((len(partners), 3), np.int64), 0
    for i, j in enumerate(partners):
        if j > 0 and count and partners[i - 1] == j - 1:
            blocks[count - 1, 2] += 1
        elif j >= 0:
            blocks[count, 0], blocks[count, 1], blocks[count, 2] = i, j, 1
            count += 1
    return blocks[:count]


@inner
def _seeds(codes: Codes, size: int) -> Codes:
    """A hash of each run of `size` units."""
    seeds, power, total = np.empty(max(len(codes) - size + 1, 0), np.uint32), 1, 0
    for at, code in enumerate(codes):
        total = (total + code) * _STRIDE & 0xFFFFFFFF
        if at < size:
            power = power * _STRIDE & 0xFFFFFFFF
        if at >= size - 1:
            seeds[at - size + 1] = total ^ total >> 15
            total -= codes[at - size + 1] * power
    return seeds


@inner
def _mask_for(slots: int) -> int:
    mask = 63
    while mask < slots:
        mask = 2 * mask + 1
    return mask


@leaf
def _count(flags: Flags) -> int:
    """`sum` would make each run import numba's mathematics, and SciPy with it."""
    count = 0
    for flag in flags:
        count += flag
    return count
