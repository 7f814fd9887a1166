"""What two texts share and where they differ, marked on the texts as their authors wrote them.

The texts are compared in units of their normal form: a Chinese character, a word or a number. Long
shared runs are paired first, wherever they stand, and only the gaps beside them are aligned unit by
unit. So paragraphs may move, and the cost stays near linear.
"""

import unicodedata
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import count, pairwise
from typing import Literal, NamedTuple

import numpy as np
from rapidfuzz.distance import LCSseq, Levenshtein

from es_dedup.keys import Hashes, Ints, first_of_run, mix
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
from es_dedup.text.normalise import content_mask, is_word

Kind = Literal["shared", "moved", "differs"]
_KINDS: tuple[Kind, ...] = ("shared", "moved", "differs")
_SHARED, _MOVED, _DIFFERS = range(3)

_SEEDS = (32, 8)  # units in a row that pair two places; longer runs choose first
_WIDEST_GAP = 2000  # aligning a gap is quadratic
_FEW_EDITS = 8
_LONGEST_WORD = 32  # a longer run of letters is compared letter by letter
_WORD_CODES = range(0x40000, 0xE0000)  # unassigned code points, which stand for whole words


class Span(NamedTuple):
    start: int
    end: int
    kind: Kind


class Marked(NamedTuple):
    """A text without its markup, and spans that cover it."""

    text: str
    spans: list[Span]
    passage: str  # the longest run that the other text has too

    def of_kind(self, kind: Kind) -> list[str]:
        return [self.text[span.start : span.end] for span in self.spans if span.kind == kind]


class _Units(NamedTuple):
    """A text's n units. Unit i stands for `text[starts[i] : ends[i]]`."""

    codes: Codes
    starts: Ints
    ends: Ints


class _Run(NamedTuple):
    """`size` equal units, from position `a` of one text and `b` of the other."""

    a: int
    b: int
    size: int


def mark_differences(first: str, second: str) -> tuple[Marked, Marked]:
    """Mark both texts. What differs only in form counts as shared."""
    one, other = readable(first), readable(second)
    if one == other:
        whole = Marked(one, [Span(0, len(one), "shared")] if one else [], one)
        return whole, whole
    words: defaultdict[str, int] = defaultdict(count().__next__)
    a, b = _units(one, words), _units(other, words)
    runs = _Pairing(a.codes, b.codes).runs()
    return (
        _marked(one, a, [(run.a, run.size, kind) for run, kind in runs]),
        _marked(other, b, [(run.b, run.size, kind) for run, kind in runs]),
    )


def readable(text: str) -> str:
    """A text without markup, indentation and empty lines."""
    return "\n".join(filter(None, map(str.strip, plain_text(text).splitlines())))


def _marked(text: str, units: _Units, runs: list[tuple[int, int, int]]) -> Marked:
    kinds = np.full(len(units.codes), _DIFFERS, np.uint64)
    for start, size, kind in runs:
        kinds[start : start + size] = kind
    edges = [*np.flatnonzero(first_of_run(kinds)).tolist(), len(kinds)]
    spans, done = [], 0
    for first, stop in pairwise(edges):
        start, end = max(int(units.starts[first]), done), int(units.ends[stop - 1])
        if kinds[first] != _SHARED and start < end:
            spans += [Span(done, start, "shared"), Span(start, end, _KINDS[kinds[first]])]
            done = end
    spans.append(Span(done, len(text), "shared"))
    first, size, _ = max(runs, key=lambda run: run[1], default=(0, 0, 0))
    passage = text[units.starts[first] : units.ends[first + size - 1]] if size else ""
    return Marked(text, [span for span in spans if span.start < span.end], passage)


def _units(text: str, words: defaultdict[str, int]) -> _Units:
    """`words` numbers the words of both texts."""
    folded, starts, ends = _folded(text + " ")  # the space closes the text, as `normalise` does
    present = np.flatnonzero(folded != DROPPED)
    folded = folded[present]
    kept = content_mask(folded)
    codes, origins = folded[kept], present[kept]

    in_word = np.concatenate([[False], is_word(codes), [False]])
    edges = np.flatnonzero(in_word[1:] != in_word[:-1]).reshape(-1, 2)
    lengths = edges[:, 1] - edges[:, 0]
    edges = edges[(lengths > 1) & (lengths <= _LONGEST_WORD)]
    normal = from_codes(codes)
    numbers = np.array([words[normal[start:end]] for start, end in edges.tolist()], np.int64)
    depth = np.zeros(len(codes) + 1, np.int64)  # its running sum is 1 past a word's first letter
    depth[edges[:, 0] + 1], depth[edges[:, 1]] = 1, -1
    opens = (depth.cumsum()[:-1] == 0) & (codes != SPACE)
    codes[edges[:, 0]] = _WORD_CODES.start + numbers % len(_WORD_CODES)
    last = origins.copy()
    last[edges[:, 0]] = origins[edges[:, 1] - 1]
    return _Units(codes[opens], starts[origins[opens]], ends[last[opens]])


def _folded(text: str) -> _Units:
    """The folded characters, each with the place in `text` that it comes from."""
    folded = fold(to_codes(text))
    starts = np.arange(len(text))
    ends = starts + 1
    clusters: dict[int, int] = {}  # characters that expand or combine: from where to where
    start = 0
    for at in np.flatnonzero(folded == COMPOSITE).tolist():
        if not _combines(text[at]):
            start = at
        elif clusters.get(start) != at:
            start = max(at - 1, 0)
        clusters[start] = at + 1
    if not clusters:
        return _Units(folded, starts, ends)
    counts = np.ones(len(text), np.int64)
    pieces, done = [], 0
    for start, end in clusters.items():
        pieces += [folded[done:start], _fold_cluster(text[start:end])]
        counts[start + 1 : end], counts[start], ends[start], done = 0, len(pieces[-1]), end, end
    whole = np.concatenate([*pieces, folded[done:]])
    return _Units(whole, starts.repeat(counts), ends.repeat(counts))


_fold_cluster = lru_cache(4096)(fold_composed)


@lru_cache(4096)
def _combines(character: str) -> bool:
    first = unicodedata.normalize("NFKC", character)[0]
    return unicodedata.category(first)[0] == "M" or "\u1160" <= first <= "\u11ff"


class _Pairing:
    """Pairs each unit of one text with at most one of the other."""

    # A paired unit is overwritten with its side's code, which equals nothing in the other text.
    _TAKEN_A, _TAKEN_B = 2, 3

    def __init__(self, a: Codes, b: Codes) -> None:
        self._a, self._b = a.copy(), b.copy()

    def runs(self) -> list[tuple[_Run, int]]:
        """The shared runs, each either in order or moved."""
        a, b = self._a, self._b
        if np.array_equal(a, b):
            return [(_Run(0, 0, len(a)), _SHARED)]
        if max(len(a), len(b)) <= _WIDEST_GAP:
            edits = Levenshtein.distance(from_codes(a), from_codes(b), score_cutoff=_FEW_EDITS)
            if edits <= _FEW_EDITS:  # nothing has moved, however much the text repeats itself
                return [(run, _SHARED) for run in _aligned(a, b)]
        anchors = sorted(run for size in _SEEDS for run in self._long_runs(size))
        in_order = _heaviest_chain(anchors)
        runs = [(run, _SHARED if run in in_order else _MOVED) for run in anchors]
        for run, kind in sorted(runs, key=lambda each: each[1]):  # those in order choose first
            beside = self._before(run.a, run.b) + self._after(run.a + run.size, run.b + run.size)
            runs += [(each, kind) for each in beside]
        return runs + [(run, _SHARED) for run in self._after(0, 0) + self._before(len(a), len(b))]

    def _long_runs(self, size: int) -> Iterator[_Run]:
        a, b = self._a, self._b
        starts, partners = _partners(_seeds(a, size, self._TAKEN_A), _seeds(b, size, self._TAKEN_B))
        seed = 0
        while seed < len(starts):
            i, j = int(starts[seed]), int(partners[seed])
            seed += 1
            if a[i] == b[j] and (ahead := _equal_length(a[i:], b[j:])) >= size:
                behind = _equal_length(a[:i][::-1], b[:j][::-1])
                yield self._take(_Run(i - behind, j - behind, behind + ahead))
                seed = int(starts.searchsorted(i + ahead))

    def _after(self, i: int, j: int) -> list[_Run]:
        one, other = self._gaps(self._a[i:], self._b[j:])
        return [self._take(_Run(i + x, j + y, size)) for x, y, size in _aligned(one, other)]

    def _before(self, i: int, j: int) -> list[_Run]:
        one, other = self._gaps(self._a[:i][::-1], self._b[:j][::-1])
        runs = _aligned(one, other)
        return [self._take(_Run(i - x - size, j - y - size, size)) for x, y, size in runs]

    def _gaps(self, a: Codes, b: Codes) -> tuple[Codes, Codes]:
        """The unpaired units that each side starts with, cut to comparable lengths."""
        if not (len(a) and len(b)) or a[0] == self._TAKEN_A or b[0] == self._TAKEN_B:
            return a[:0], b[:0]
        one, other = (
            len(from_codes(side[:_WIDEST_GAP]).partition(chr(taken))[0])
            for side, taken in ((a, self._TAKEN_A), (b, self._TAKEN_B))
        )
        most = 3 * min(one, other) + _FEW_EDITS
        return a[: min(one, most)], b[: min(other, most)]

    def _take(self, run: _Run) -> _Run:
        self._a[run.a : run.a + run.size] = self._TAKEN_A
        self._b[run.b : run.b + run.size] = self._TAKEN_B
        return run


def _aligned(a: Codes, b: Codes) -> list[_Run]:
    """The runs of a longest common subsequence, but for short ones that lie far from any other."""
    if not (len(a) and len(b)):
        return []
    blocks = LCSseq.editops(from_codes(a), from_codes(b)).as_matching_blocks()
    runs = [_Run(0, 0, 0), *(_Run(block.a, block.b, block.size) for block in blocks)]
    gaps = [max(after.a - run.a, after.b - run.b) - run.size for run, after in pairwise(runs)]
    between = zip(runs[1:], gaps, gaps[1:], strict=False)
    return [run for run, before, after in between if run.size**2 >= min(before, after)]


def _seeds(codes: Codes, size: int, taken: int) -> tuple[Ints, Hashes]:
    """Where `size` unpaired units stand in a row, and their hash. `size` is a power of two."""
    free = np.flatnonzero(codes != taken)
    hashes = mix(codes[free])
    for step in (1 << power for power in range(size.bit_length() - 1)):
        hashes = hashes[:-step] * np.uint64(0x9E3779B97F4A7C15 + 2 * step) + hashes[step:]
    starts = free[: len(hashes)]
    unbroken = free[size - 1 :] - starts == size - 1
    return starts[unbroken], hashes[unbroken]


def _partners(own: tuple[Ints, Hashes], other: tuple[Ints, Hashes]) -> tuple[Ints, Ints]:
    """Pair a seed's nth occurrence in one text with its nth in the other, in reading order."""
    (starts, hashes), (other_starts, other_hashes) = own, other
    if not (len(starts) and len(other_starts)):
        return starts[:0], starts[:0]
    order, other_order = hashes.argsort(kind="stable"), other_hashes.argsort(kind="stable")
    hashes, other_hashes = hashes[order], other_hashes[other_order]
    nth = np.arange(len(hashes)) - hashes.searchsorted(hashes)
    at = other_hashes.searchsorted(hashes) + nth
    found = (at < len(other_hashes)) & (other_hashes.take(at, mode="clip") == hashes)
    partners = np.full(len(starts), -1)
    partners[order[found]] = other_starts[other_order[at[found]]]
    return starts[partners >= 0], partners[partners >= 0]


def _equal_length(a: Codes, b: Codes) -> int:
    """How many units both start with. The cost follows the answer, not the arrays' length."""
    done, step, most = 0, 256, min(len(a), len(b))
    while done < most:
        end = min(done + step, most)
        unequal = a[done:end] != b[done:end]
        if unequal[first := int(unequal.argmax())]:
            return done + first
        done, step = end, step * 2
    return most


def _heaviest_chain(runs: list[_Run]) -> set[_Run]:
    """Of runs sorted by `a`, those that cover most units while their `b` ascends too."""
    ends, weights = [-1], [0]  # the best chains so far; both lists ascend
    lasts: list[_Run | None] = [None]
    previous: dict[_Run, _Run | None] = {}
    for run in runs:
        at = bisect_left(ends, run.b)
        weight, previous[run] = weights[at - 1] + run.size, lasts[at - 1]
        beaten = slice(at, bisect_right(weights, weight, at))
        ends[beaten], weights[beaten], lasts[beaten] = [run.b], [weight], [run]
    chain, last = set(), lasts[-1]
    while last:
        chain.add(last)
        last = previous[last]
    return chain
