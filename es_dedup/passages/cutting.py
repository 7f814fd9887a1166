"""Which of one text's repeated pieces go, and the text without them."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from es_dedup.keys import Ints, first_of_run
from es_dedup.passages.edges import without_title
from es_dedup.passages.layout import Layout, is_menu, is_sentence
from es_dedup.passages.lines import shown_text, spans_of
from es_dedup.passages.repeats import (
    COMMON,
    EVERYWHERE,
    IN_BLOCK,
    KIN,
    OWN,
    REPEATED,
    SENTENCE,
    Grades,
)
from es_dedup.passages.terms import Terms
from es_dedup.text.markup import TAG, split_hidden

_TELLING = 8  # a shorter line is as likely a heading or a caption
_PASSAGE = 40  # part of a line goes only with so much
_LEFT = 15  # less than this is a byline, and the text was its repeated lines
_SECTIONS = 2  # with more stretches of its own, a text follows a pattern
_HEADING = re.compile(
    r"[:：]$|^(?:#{1,6} |[(（第]?(?:[一二三四五六七八九十]{1,3}|\d{1,2})[、.:：)）](?!\d))"
)
_ENTITY = re.compile(r"&[#\w;]*;")


class Piece(NamedTuple):
    number: int  # among the text's pieces, blank ones included
    start: int
    end: int
    line: int
    size: float
    grade: int
    is_in_block: bool


class Cutter:
    """`sizes` and `grades` have a value for each of the text's lines, or for each sentence."""

    def __init__(
        self, text: str, sizes: Sequence[float], grades: Sequence[int], by_sentence: bool
    ) -> None:
        self._text = text
        self._shown = shown = shown_text(text)
        ends = list(accumulate(len(line) + 1 for line in shown.split("\n")))
        self._pieces = [
            Piece(
                n,
                *span,
                bisect_right(ends, span[0]),
                sizes[n],
                grades[n] % IN_BLOCK,
                grades[n] > IN_BLOCK,
            )
            for n, span in enumerate(spans_of(shown, by_sentence))
            if span
        ]
        self._filled = [piece for piece in self._pieces if piece.size]
        self._is_own = [False] * len(ends)
        for piece in self._pieces:
            self._is_own[piece.line] |= piece.grade == OWN and piece.size > 0
        self._layout = Layout(text, shown, self._is_own)

    def passages(self) -> list[Piece]:
        """The sentences that go, in order."""
        return [piece for run in self._runs() for piece in self._passage(run)]

    def boilerplate(self, title: str) -> list[Piece]:
        """The lines that go, in order."""
        return [piece for run in self._runs() for piece in self._boilerplate(run, title)]

    def would_empty(self, going: Sequence[Piece]) -> bool:
        left = sum(piece.size for piece in self._pieces) - sum(piece.size for piece in going)
        return left < 0.1 or (left < _LEFT and any(piece.size >= 2 * SENTENCE for piece in going))

    def shown(self, piece: Piece) -> str:
        return self._shown[piece.start : piece.end]

    def without(self, going: Sequence[Piece]) -> str:
        numbers, pieces, text = {piece.number for piece in going}, self._pieces, self._text
        kept, done = [], 0
        for goes, group in groupby(range(len(pieces)), lambda n: pieces[n].number in numbers):
            if goes:
                places = list(group)
                for start, end, left in self._edits(places[0], places[-1] + 1):
                    kept += [text[done:start], left]
                    done = end
        return "".join(kept) + text[done:]

    def _may_go(self, piece: Piece) -> bool:
        if piece.grade == OWN or self._layout.is_fixed(piece.line):
            return False
        return piece.grade == EVERYWHERE or not self._layout.is_program

    def _runs(self) -> list[list[Piece]]:
        """Of repeated pieces in a row."""
        return [list(run) for may_go, run in groupby(self._filled, self._may_go) if may_go]

    def _boilerplate(self, run: list[Piece], title: str) -> list[Piece]:
        is_top, is_bottom = run[0] is self._filled[0], run[-1] is self._filled[-1]
        is_edge = is_top or is_bottom
        if not is_edge:
            run = [piece for piece in run if piece.grade != KIN]
        # A label or a heading belongs to the text under it.
        while run and not is_bottom and _HEADING.search(self.shown(run[-1])):
            run.pop()
        run = self._whole_sentences(run, is_edge)
        # A short line that is far rarer than those beside it is there by chance.
        rarer = [piece for piece in run if piece.grade == REPEATED]
        if _size(rarer) < _TELLING and any(piece.grade >= COMMON for piece in run):
            run = [piece for piece in run if piece.grade != REPEATED]
        is_marginal = is_edge and any(p.grade >= COMMON or p.grade == KIN for p in run)
        if not (is_marginal or _size(run) >= _TELLING):
            return []
        if not is_edge:
            return [piece for piece in run if self._is_aside(piece, title)]
        inner = 0 if is_bottom else -1
        while run and is_top != is_bottom and self._belongs_to_text(run[inner], title):
            run.pop(inner)
        return run

    def _is_aside(self, piece: Piece, title: str) -> bool:
        """Between the page's own lines, a repeated one is content unless it shows otherwise."""
        if is_menu(self.shown(piece)) or (piece.is_in_block and self._is_in_margin(piece)):
            return True
        return self._is_furniture(piece, title)

    def _belongs_to_text(self, piece: Piece, title: str) -> bool:
        """Is this line, on the inner side of a head or a foot, the text's own first or last?"""
        line = self.shown(piece)
        if not is_sentence(line) or is_menu(line):
            return False
        is_stock = piece.grade == REPEATED and not piece.is_in_block
        return (is_stock or self._has_sections) and not self._is_furniture(piece, title)

    def _is_in_margin(self, piece: Piece) -> bool:
        """Is all the page's own prose on one side of it? A title may be on the other."""
        sides = {
            each.number < piece.number
            for each in self._filled
            if each.grade == OWN and (each.size >= SENTENCE or is_sentence(self.shown(each)))
        }
        return len(sides) == 1

    @cached_property
    def _has_sections(self) -> bool:
        """Do repeated lines part its own, as in a recipe or a form? Then it has stock content."""
        runs = [is_own for is_own, _ in groupby(self._filled, lambda each: each.grade == OWN)]
        return sum(runs) > _SECTIONS

    def _is_furniture(self, piece: Piece, title: str) -> bool:
        if without_title(self.shown(piece), title or self.shown(self._filled[0])):
            return piece in self._filled[-2:]
        marks = self._story.furniture[
            self._story.unit_at(piece.start) : self._story.unit_at(piece.end)
        ]
        return 2 * marks.count(1) > len(marks)

    @cached_property
    def _story(self) -> Terms:
        return Terms(self._text)

    def _passage(self, run: list[Piece]) -> list[Piece]:
        run = self._whole_sentences(run)
        if _size(run) >= _PASSAGE:
            return run
        lines = [piece for piece in run if not self._is_own[piece.line]]
        return lines if _size(lines) >= _TELLING else []

    def _whole_sentences(self, run: list[Piece], is_margin: bool = False) -> list[Piece]:
        """Without the lines at either end that a wrapped sentence joins to one that stays."""
        layout, start, end = self._layout, 0, len(run)

        def is_joined(piece: Piece, line: int) -> bool:
            is_loose = (is_margin and piece.grade == EVERYWHERE) or self._is_own[piece.line]
            return not is_loose and 0 <= line < len(layout.lines) - 1 and layout.runs_on(line)

        while start < end and is_joined(run[start], run[start].line - 1):
            start += 1
        while start < end and is_joined(run[end - 1], run[end - 1].line):
            end -= 1
        return run[start:end]

    def _edits(self, first: int, stop: int) -> Iterator[tuple[int, int, str]]:
        """For pieces in a row that go: spans of the text, each with what is left of it."""
        pieces, text = self._pieces, self._text
        start, end = pieces[first].start, self._end(pieces[stop - 1])
        low = self._end(pieces[first - 1]) if first else 0
        high = pieces[stop].start if stop < len(pieces) else len(text)
        before, after = text[low:start], text[end:high]
        if text[low:high] != self._shown[low:high] and "<" in text[low:high]:
            for piece in pieces[first:stop]:  # markup stays, so that the page stays whole
                yield piece.start, self._end(piece), _markup(text[piece.start : self._end(piece)])
            return
        # Of the breaks on both sides the larger stays, and the next line keeps its indent.
        indent = after[max(map(after.rfind, "\r\n")) + 1 :]
        breaks = [gap[: max(map(gap.rfind, "\r\n")) + 1] for gap in (before, after)]
        if stop == len(pieces):
            left = after if first else ""
        elif not first:
            left = indent if breaks[1] else before
        elif not breaks[1]:
            left = before
        else:
            left = max(breaks, key=lambda gap: (gap.count("\n"), bool(gap))) + indent
        yield low, high, left

    def _end(self, piece: Piece) -> int:
        """An entity shows as its first character."""
        is_changed = (
            self._text[piece.end - 1 : piece.end + 1] != self._shown[piece.end - 1 : piece.end + 1]
        )
        entity = _ENTITY.match(self._text, piece.end - 1) if is_changed else None
        return entity.end() if entity else piece.end


def may_lose_some(starts: Ints, sizes: NDArray[np.float32], grades: Grades) -> Ints:
    """The documents that are worth a `Cutter`. `starts` are those of each one's pieces."""
    filled = np.flatnonzero(sizes)
    owners, own = starts.searchsorted(filled, "right") - 1, grades[filled] % IN_BLOCK
    is_first = first_of_run(owners)
    is_edge = is_first | np.roll(is_first, -1)
    runs = np.cumsum(is_first | first_of_run(own == OWN))
    is_telling = np.bincount(runs, sizes[filled]) >= _TELLING
    is_marginal = (np.bincount(runs, is_edge) > 0) & (np.bincount(runs, own != REPEATED) > 0)
    return np.unique(owners[(own != OWN) & (is_telling | is_marginal)[runs]])


def _size(pieces: Sequence[Piece]) -> float:
    return sum(piece.size for piece in pieces)


def _markup(text: str) -> str:
    parts = split_hidden(text)
    parts[::2] = ["".join(tag[0] for tag in TAG.finditer(part)) for part in parts[::2]]
    return "".join(parts)
